"""The text output of the Elo table and the cross-table."""

from typing import Any

from arena.base.results import Result
from arena.cli.output import print_line
from arena.cli.tables import Format, print_csv, print_heading, print_remark, print_results, print_table
from arena.columns import Cell, elo_columns, with_run_if_unclear
from arena.ratings.tables.results import EloTable


def print_ratings(table: EloTable, format: Format = "table", is_ranking: bool = True) -> None:
    """Print the Elo table and its notes, with a separate table for each group of entrants connected by games.

    Args:
        table: The ratings.
        format: The output format.
        is_ranking: False if the rows are only a selection. The rank and "Better than next" columns are then left out.
    """
    if format == "csv":
        print_csv([{**_rounded(row), **row.details} for row in table.players])
    groups = [] if format == "csv" else sorted({row.group for row in table.players})
    for group in groups:
        if groups != [1]:
            print_heading(f"Group {group}", format)
        rows = [row for row in table.players if row.group == group]
        ranks = {row.name: row.rank for row in rows if row.rank} if is_ranking else {}
        print_results(rows, with_run_if_unclear(elo_columns(ranks, table.anchor), rows), format)
        print_line()
    for note in table.notes:
        print_remark(note, format)


def print_cross_table(table: EloTable, format: Format) -> None:
    """Print each entrant's score and number of games against every other entrant."""
    assert table.cross_table is not None
    if format == "csv":
        print_csv([_rounded(cell) for cell in table.cross_table])
        return
    cells = {(cell.name, cell.opponent): f"{cell.score:.0%} ({cell.games})" for cell in table.cross_table}
    names = [row.name for row in table.players]
    lines: list[list[Cell]] = [
        [number, name, *(cells.get((name, other)) for other in names)] for number, name in enumerate(names, 1)
    ]
    print_table(["#", "Score (games) of", *(f"v {number}" for number in range(1, len(names) + 1))], lines, format)


def _rounded(result: Result) -> dict[str, Any]:
    return {key: round(value, 4) if isinstance(value, float) else value for key, value in result.to_dict().items()}
