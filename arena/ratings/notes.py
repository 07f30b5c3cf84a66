"""The notes under an Elo table. They are part of its JSON, so they read the same in every front end."""

from collections import Counter

from arena.ratings.standings import Standings, describe_left_out
from arena.ratings.table import Table
from arena.text import plural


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
    if left_out := describe_left_out(standings.left_out, "--{} {}".format):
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
