"""Printing of tables as aligned text, Markdown, LaTeX or CSV. Cells never act as markup or formulas."""

import csv
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar

import tabulate

from arena.base.results import Result
from arena.base.text import for_spreadsheet
from arena.cli.latex import latex_table
from arena.cli.output import print_line, print_note
from arena.columns import Cell, Column, DisplayTable
from players.option import Option
from records.files.writing import printable

R = TypeVar("R", bound=Result)
Format = Annotated[Literal["table", "md", "latex", "csv", "json"], Option("Output format.")]

_FIGURE = re.compile(r"[<>]?[±≥≤]?[-+]?[0-9][0-9.,]*%?")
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
    if format == "latex":
        print(latex_table(texts[0], texts[1:], [side == "right" for side in alignment]))
        return
    if format == "md":
        texts = [[escape_markdown(text) for text in row] for row in texts]
    form = "pipe" if format == "md" else _PLAIN
    print(tabulate.tabulate(texts[1:], texts[0], form, colalign=alignment if rows else None, disable_numparse=True))


def print_results(
    results: Sequence[R],
    columns: Sequence[Column[R]],
    format: Format,
    empty: str = "",
    extra_fields: Callable[[R], Mapping[str, object]] = lambda _result: {},
) -> None:
    """Print a list of results as a table.

    Args:
        results: The rows.
        columns: The columns for the formats `table`, `md` and `latex`. CSV has every field of a result instead.
        format: The output format. For `json` nothing is printed, since `@command` prints the JSON.
        empty: The note to print if there are no results.
        extra_fields: A function that returns a result's additional CSV cells, keyed by column name.
    """
    if format == "json":
        return
    if not results:
        print_note(empty)
    elif format == "csv":
        print_csv([{**result.to_dict(), **extra_fields(result)} for result in results])
    else:
        table = DisplayTable.of(columns, results)
        cells = [[column.cell(row) for column in table.columns] for row in table.rows]
        print_table([column.title for column in table.columns], cells, format)


def print_csv(rows: Sequence[Mapping[str, Any]]) -> None:
    """Print rows in CSV format. All the rows must have the same keys, which become the columns.

    The dict under the key `attributes` is flattened into one column per attribute, after the other columns. An
    attribute whose name is that of another column gets the prefix `attributes.`.
    """
    fields = [key for key in (rows[0] if rows else ()) if key != "attributes"]
    attributes = sorted({key for row in rows for key in row.get("attributes", {})})
    cells = [
        [*(_one_cell(row[key]) for key in fields), *(row["attributes"].get(key) for key in attributes)] for row in rows
    ]
    print_table([*fields, *(f"attributes.{key}" if key in fields else key for key in attributes)], cells, "csv")


def _one_cell(value: Cell | list[Cell]) -> Cell:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


def print_heading(text: str, format: Format) -> None:
    """Print the heading of one of several tables. In LaTeX it is a comment."""
    print_line(f"% {printable(text)}" if format == "latex" else text)
    print_line()


def print_remark(text: str, format: Format) -> None:
    """Print a sentence below a table: as a list item in Markdown, a comment in LaTeX, and to standard error for CSV."""
    if format == "csv":
        print_note(text)
    else:
        print_line({"md": f"- {escape_markdown(text)}", "latex": f"% {printable(text)}"}.get(format, text))


def print_summary(sentences: Sequence[str], format: Format) -> None:
    """Print conclusions below a table, each after a blank line."""
    for sentence in sentences:
        (print_note if format == "csv" else print_line)("")
        print_remark(sentence, format)


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)
