"""Printing of tables as aligned text, Markdown or CSV. Cells are escaped, so they never act as markup or formulas."""

import csv
import re
import sys
from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

import tabulate

from arena.base.results import Result
from arena.base.text import for_spreadsheet
from arena.cli.output import print_note
from arena.columns import Cell, Column, DisplayTable
from players.option import Option
from records.files.writing import printable

R = TypeVar("R", bound=Result)
Format = Annotated[Literal["table", "md", "csv", "json"], Option("Output format.")]

_FIGURE = re.compile(r"[±≥≤]?[-+]?[0-9][0-9.,]*%?")
_SPACED = tabulate.DataRow("", "  ", "")
_PLAIN = tabulate.TableFormat(None, tabulate.Line("", "─", "  ", ""), None, None, _SPACED, _SPACED, 0, None)
tabulate.MIN_PADDING = 0  # Add no padding to the headers, so that the Elo table fits 80 characters.


def print_table(headers: Sequence[str], rows: Sequence[Sequence[Cell]], format: Format = "table") -> None:
    """Print a table. Cells are never truncated or wrapped to fit the terminal, so the output can be piped."""
    if format == "csv":
        safe = ([for_spreadsheet(cell) if isinstance(cell, str) else cell for cell in row] for row in (headers, *rows))
        csv.writer(sys.stdout, lineterminator="\n").writerows(safe)
        return
    texts = [["" if cell is None else printable(cell) for cell in row] for row in (headers, *rows)]
    alignment = [
        "right" if all(not text or _FIGURE.fullmatch(text.split()[0]) for text in column[1:]) else "left"
        for column in zip(*texts, strict=True)
    ]
    if format == "md":
        texts = [[escape_markdown(text) for text in row] for row in texts]
    form = "pipe" if format == "md" else _PLAIN
    print(tabulate.tabulate(texts[1:], texts[0], form, colalign=alignment if rows else None, disable_numparse=True))


def print_results(results: Sequence[R], columns: Sequence[Column[R]], format: Format, empty: str = "") -> None:
    """Print a list of results as a table.

    Args:
        results: The rows.
        columns: The columns for the formats `table` and `md`. CSV has every field of a result instead.
        format: The output format. For `json` nothing is printed, since `@command` prints the JSON.
        empty: The note to print if there are no results.
    """
    if format == "json":
        return
    if not results:
        print_note(empty)
    elif format == "csv":
        rows = [result.to_dict() for result in results]
        print_table(list(rows[0]), [[_one_cell(value) for value in row.values()] for row in rows], format)
    else:
        table = DisplayTable.of(columns, results)
        cells = [[column.cell(row) for column in table.columns] for row in table.rows]
        print_table([column.title for column in table.columns], cells, format)


def _one_cell(value: Cell | list[Cell]) -> Cell:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)
