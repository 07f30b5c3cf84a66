"""Tables as aligned text, Markdown or CSV. Whatever a cell holds, it stays text."""

import csv
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import tabulate

from arena.cli.output import print_json, print_note
from arena.results import Result
from arena.text import for_spreadsheet
from records.files import printable

R = TypeVar("R", bound=Result)
Cell = str | int | float | None
_FIGURE = re.compile(r"[±≥≤]?[-+]?[0-9][0-9.,]*%?")
_SPACED = tabulate.DataRow("", "  ", "")
_PLAIN = tabulate.TableFormat(None, tabulate.Line("", "─", "  ", ""), None, None, _SPACED, _SPACED, 0, None)
tabulate.MIN_PADDING = 0  # Columns as narrow as their headers, so that the Elo table fits 80 characters.


def print_table(headers: Sequence[str], rows: Sequence[Sequence[Cell]], style: str = "table") -> None:
    """Nothing is cut or wrapped, however narrow the terminal, so that output can be piped."""
    if style == "csv":
        safe = ([for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row] for row in (headers, *rows))
        csv.writer(sys.stdout, lineterminator="\n").writerows(safe)
        return
    texts = [["" if cell is None else printable(cell) for cell in row] for row in (headers, *rows)]
    alignment = [
        "right" if all(not text or _FIGURE.fullmatch(text.split()[0]) for text in column[1:]) else "left"
        for column in zip(*texts, strict=True)
    ]
    if style == "md":
        texts = [[escape_markdown(text) for text in row] for row in texts]
    form = "pipe" if style == "md" else _PLAIN
    print(tabulate.tabulate(texts[1:], texts[0], form, colalign=alignment if rows else None, disable_numparse=True))


def print_results(results: Sequence[R], columns: Callable[[R], dict[str, Cell]], style: str, empty: str = "") -> None:
    """A table shows the `columns` of each result, less those that are blank throughout. JSON and CSV have every key."""
    if style == "json":
        print_json(results)
    elif not results:
        print_note(empty)
    else:
        rows: list[dict[str, Any]] = [_flat(result) if style == "csv" else columns(result) for result in results]
        headers = [key for key in rows[0] if style == "csv" or any(row[key] not in (None, "") for row in rows)]
        print_table(headers, [[row[key] for key in headers] for row in rows], style)


def _flat(result: Result) -> dict[str, Any]:
    """For CSV, where a list becomes one cell."""
    return {
        key: ", ".join(map(str, value)) if isinstance(value, list) else value for key, value in result.to_dict().items()
    }


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)
