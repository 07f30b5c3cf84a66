"""The text output of the Elo table and the cross-table."""

from collections.abc import Sequence

from arena.base.results import Result
from arena.cli.output import print_line, print_note
from arena.cli.tables import Format, escape_markdown, print_results, print_table
from arena.columns import Cell, elo_columns
from arena.ratings.tables.results import EloTable


def print_ratings(table: EloTable, format: Format = "table", is_ranking: bool = True) -> None:
    """Print the Elo table and its notes, with a separate table for each group of entrants connected by games.

    Args:
        table: The ratings.
        format: The output format.
        is_ranking: False if the rows are only a selection. The rank and "Better than next" columns are then left out.
    """
    if format == "csv":
        _print_csv(table.players)
        for note in table.notes:
            print_note(note)
        return
    groups = sorted({row.group for row in table.players})
    for group in groups:
        if groups != [1]:
            print_line(f"Group {group}")
            print_line()
        rows = [row for row in table.players if row.group == group]
        ranks = {row.name: row.rank for row in rows if row.rank} if is_ranking else {}
        print_results(rows, elo_columns(ranks, table.anchor), format)
        print_line()
    for note in table.notes:
        print_line(f"- {escape_markdown(note)}" if format == "md" else note)


def print_cross_table(table: EloTable, format: Format) -> None:
    """Print each entrant's score and number of games against every other entrant."""
    assert table.cross_table is not None
    if format == "csv":
        _print_csv(table.cross_table)
        return
    cells = {(cell.name, cell.opponent): f"{cell.score:.0%} ({cell.games})" for cell in table.cross_table}
    names = [row.name for row in table.players]
    lines: list[list[Cell]] = [
        [number, name, *(cells.get((name, other)) for other in names)] for number, name in enumerate(names, 1)
    ]
    print_table(["#", "Score (games) of", *(f"v {number}" for number in range(1, len(names) + 1))], lines, format)


def _print_csv(results: Sequence[Result]) -> None:
    rows = [result.to_dict() for result in results]
    rounded = [[round(value, 4) if isinstance(value, float) else value for value in row.values()] for row in rows]
    print_table(list(rows[0]) if rows else [], rounded, "csv")
