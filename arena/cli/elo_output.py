"""The Elo table and the cross-table, for people and for programs."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from arena.cli.output import percent, plural, say, show
from arena.cli.tables import Cell, escape_markdown, show_table
from arena.ratings.standings import Standings, describe_left_out
from arena.ratings.table import Rating, Row, Table

SideRatings = dict[str, tuple[Rating | None, Rating | None]]


def best_per_generation(standings: Standings) -> list[Row]:
    """The top entrant of each generation, in each group, from the first generation on."""
    best: dict[tuple[int, int], Row] = {}
    for row in standings.table.rows:
        if (generation := standings.entrants[row.name].generation) is not None:
            best.setdefault((row.group, generation), row)
    return [best[key] for key in sorted(best)]


def as_json(standings: Standings, rows: list[Row], sides: SideRatings | None, cross: bool) -> dict[str, Any]:
    table = standings.table
    summary = {
        "doctor_advantage": table.advantage.elo,
        "doctor_advantage_low": table.advantage.low,
        "doctor_advantage_high": table.advantage.high,
        "anchor": table.anchor,
        "games": len(table.games.score),
        "players": [_facts(standings, row, sides) for row in rows],
        "notes": notes(standings, sides is not None),
    }
    return summary | ({"cross_table": meetings(table, rows)} if cross else {})


def meetings(table: Table, rows: list[Row]) -> list[dict[str, Any]]:
    index = {name: number for number, name in enumerate(table.names)}
    cells = ((row.name, other.name, (index[row.name], index[other.name])) for row in rows for other in rows)
    return [
        {
            "name": name,
            "opponent": opponent,
            "games": int(table.meetings[at]),
            "score": table.points[at] / table.meetings[at],
        }
        for name, opponent, at in cells
        if table.meetings[at]
    ]


def show_ratings(
    standings: Standings, style: str = "table", rows: list[Row] | None = None, sides: SideRatings | None = None
) -> None:
    is_ranking = rows is None
    rows = standings.table.rows if rows is None else rows
    if style == "csv":
        facts = [_facts(standings, row, sides) for row in rows]
        show_table(list(facts[0]), [[_rounded(value) for value in fact.values()] for fact in facts], style)
        for note in notes(standings, sides is not None):
            say(note)
        return
    groups = sorted({row.group for row in rows})
    for group in groups:
        if standings.table.rows[-1].group > 1:
            show(f"Group {group}")
            show()
        columns = [
            _columns(standings, row, rank, sides, is_ranking)
            for rank, row in enumerate((r for r in rows if r.group == group), 1)
        ]
        headers = [header for header in columns[0] if any(row[header] not in (None, "") for row in columns)]
        show_table(headers, [[row[header] for header in headers] for row in columns], style)
        show()
    for note in notes(standings, sides is not None):
        show(f"- {escape_markdown(note)}" if style == "md" else note)


def show_cross_table(table: Table, rows: list[Row], style: str) -> None:
    cells = {(cell["name"], cell["opponent"]): cell for cell in meetings(table, rows)}
    if style == "csv":
        show_table(
            ["name", "opponent", "games", "score"],
            [list(map(_rounded, cell.values())) for cell in cells.values()],
            style,
        )
        return
    lines: list[list[Cell]] = []
    for number, row in enumerate(rows, 1):
        met = (cells.get((row.name, other.name)) for other in rows)
        lines.append([number, row.name, *(f"{cell['score']:.0%} ({cell['games']})" if cell else "" for cell in met)])
    show_table(["#", "Score (games) of", *(f"v {number}" for number in range(1, len(rows) + 1))], lines, style)


def notes(standings: Standings, by_side: bool = False) -> list[str]:
    """What the ratings are measured against, and what they cannot show."""
    table = standings.table
    advantage = f"{table.advantage.elo:+.0f} ± {table.advantage.margin:.0f}"
    lines = [f"{plural(len(table.games.score), 'game')}. Doctor's advantage is {advantage} Elo.", _scale(table)]
    if (groups := table.rows[-1].group) > 1:
        members = (", ".join(row.name for row in table.rows if row.group == group) for group in range(1, groups + 1))
        lines.append(f"These groups never met, so they are not ranked against each other: {'; '.join(members)}.")
    if swept := [f"{row.name} ({row.sweep})" for row in table.rows if row.sweep]:
        lines.append(f"The games give only a bound for {', '.join(swept)}; how far beyond it is the prior's guess.")
    if by_side and not table.sides_are_linked:
        lines.append("These pairings cannot tell one side's strength from the other's weakness; add a third entrant.")
    if not (table.played * table.played.T).any():
        lines.append("No two entrants swapped sides, so Doctor's advantage is hard to tell from their strength.")
    tallies = {
        "Identical games count once; repeats": standings.repeats,
        "Lost by forfeit": standings.forfeits,
        "Void and not counted": Counter({name or "no entrant's fault": n for name, n in standings.voids.items()}),
    }
    for title, tally in tallies.items():
        if tally:
            lines.append(f"{title}: {', '.join(f'{name} {count:,}' for name, count in tally.most_common())}.")
    if left_out := describe_left_out(standings.left_out):
        lines.append(f"L{left_out[1:]}.")
    return lines


def _scale(table: Table) -> str:
    if table.anchor is None:
        return "Elo and its 95% interval are against the field's mean."
    if table.is_explicit or len(table.rows) == 2:
        return f"Elo and its 95% interval are of the difference from {table.anchor}."
    margin = next(row.rating.margin for row in table.rows if row.name == table.anchor)
    return (
        f"Elo is from {table.anchor}, itself placed to ± {margin:.0f}. The 95% intervals are against the field's mean."
    )


def _facts(standings: Standings, row: Row, sides: SideRatings | None) -> dict[str, Any]:
    facts = {
        "name": row.name,
        "generation": standings.entrants[row.name].generation,
        **asdict(row.rating),
        "games": row.games,
        "score": row.score,
        "doctor_score": row.doctor_score,
        "plague_score": row.plague_score,
        "better_than_next": row.better_than_next,
        "group": row.group,
        "flag": row.sweep,
        "repeats": standings.repeats[row.name],
        "forfeits": standings.forfeits[row.name],
        "voids": standings.voids.get(row.name, 0),
    }
    for side, rating in zip(("doctor", "plague"), sides[row.name] if sides else (), strict=False):
        facts |= {f"{side}_{key}": rating and getattr(rating, key) for key in ("elo", "low", "high")}
    return facts


def _columns(standings: Standings, row: Row, rank: int, sides: SideRatings | None, is_ranking: bool) -> dict[str, Cell]:
    columns: dict[str, Cell] = {
        "#": rank if is_ranking else None,
        "Name": row.name,
        "Gen": standings.entrants[row.name].generation,
        "Elo": round(row.rating.elo),
        "95%": row.rating.spread,
        "Games": row.games,
        "Score": percent(row.score),
    }
    if sides:
        for side, rating in zip(("Doctor Elo", "Plague Elo"), sides[row.name], strict=True):
            columns[side] = f"{round(rating.elo)} {rating.spread}" if rating else None
    else:
        columns |= {"Doctor": percent(row.doctor_score), "Plague": percent(row.plague_score)}
    chance = row.better_than_next if is_ranking else None
    return columns | {"> next": chance and f"{chance:.0%}", "Flag": row.sweep}


def _rounded(value: Cell) -> Cell:
    return round(float(value), 4) if isinstance(value, float) else value
