"""Printing the Elo table and the cross-table."""

from collections.abc import Sequence
from functools import partial

from arena.cli.output import print_line, print_note
from arena.cli.tables import Cell, escape_markdown, print_results, print_table
from arena.ratings.results import EloRow, EloTable
from arena.results import Result
from arena.text import percent


def print_ratings(table: EloTable, style: str = "table", is_ranking: bool = True) -> None:
    """Without `is_ranking`, the rows are a selection, so they get no rank and no comparison with the next."""
    if style == "csv":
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
        ranks = {row.name: rank for rank, row in enumerate(rows, 1)} if is_ranking else {}
        print_results(rows, partial(_columns, ranks, table.anchor), style)
        print_line()
    for note in table.notes:
        print_line(f"- {escape_markdown(note)}" if style == "md" else note)


def print_cross_table(table: EloTable, style: str) -> None:
    assert table.cross_table is not None
    if style == "csv":
        _print_csv(table.cross_table)
        return
    cells = {(cell.name, cell.opponent): f"{cell.score:.0%} ({cell.games})" for cell in table.cross_table}
    names = [row.name for row in table.players]
    lines: list[list[Cell]] = [
        [number, name, *(cells.get((name, other)) for other in names)] for number, name in enumerate(names, 1)
    ]
    print_table(["#", "Score (games) of", *(f"v {number}" for number in range(1, len(names) + 1))], lines, style)


def _columns(ranks: dict[str, int], anchor: str | None, row: EloRow) -> dict[str, Cell]:
    columns: dict[str, Cell] = {
        "#": ranks.get(row.name),
        "Name": row.name,
        "Gen": row.generation,
        "Elo": round(row.elo),
        "95%": None if row.name == anchor and row.bound else row.rating.spread,
        "Games": row.games,
        "Score": percent(row.score),
    }
    if row.side_ratings:
        for side, rating in zip(("Doctor Elo", "Plague Elo"), row.side_ratings, strict=True):
            columns[side] = f"{round(rating.elo)} {rating.spread}" if rating else None
    else:
        columns |= {"Doctor": percent(row.doctor_score), "Plague": percent(row.plague_score)}
    chance = row.better_than_next if ranks else None
    return columns | {"Better than next": None if chance is None else f"{chance:.0%}", "Flag": row.flag}


def _print_csv(results: Sequence[Result]) -> None:
    rows = [result.to_dict() for result in results]
    rounded = [[round(value, 4) if isinstance(value, float) else value for value in row.values()] for row in rows]
    print_table(list(rows[0]) if rows else [], rounded, "csv")
