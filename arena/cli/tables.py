"""Tables as aligned text, Markdown or CSV. Whatever a cell holds, it stays text."""

import csv
import re
import sys
from collections.abc import Sequence

from rich.cells import cell_len

from records.files import printable

Cell = str | int | float | None
_FIGURE = re.compile(r"[±≥≤]?[-+]?[0-9][0-9.,]*%?")


def show_table(headers: Sequence[str], rows: Sequence[Sequence[Cell]], style: str = "table") -> None:
    """Nothing is cut or wrapped, however narrow the terminal, so that output can be piped."""
    if style == "csv":
        csv.writer(sys.stdout, lineterminator="\n").writerows([map(for_spreadsheet, row) for row in (headers, *rows)])
        return
    texts = [["" if cell is None else printable(cell) for cell in row] for row in (headers, *rows)]
    to_right = [
        all(not text or _FIGURE.fullmatch(text.split()[0]) for text in column[1:])
        for column in zip(*texts, strict=True)
    ]
    if style == "md":
        texts = [[escape_markdown(text) for text in row] for row in texts]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    lines = [[_padded(*cell) for cell in zip(row, widths, to_right, strict=True)] for row in texts]
    if style == "md":
        rule = ["-" * max(width - 1, 1) + ("-:"[right]) for width, right in zip(widths, to_right, strict=True)]
        print("\n".join(f"| {' | '.join(line)} |" for line in (lines[0], rule, *lines[1:])))
    else:
        rule = ["─" * width for width in widths]
        print("\n".join("  ".join(line).rstrip() for line in (lines[0], rule, *lines[1:])))


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


def _padded(text: str, width: int, to_right: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if to_right else text + padding


def for_spreadsheet(cell: Cell) -> Cell:
    """A spreadsheet would run text that looks like a formula, unless it begins with an apostrophe."""
    if not isinstance(cell, str):
        return cell
    return "'" * cell.startswith(("=", "+", "-", "@")) + printable(cell)
