"""The notes under an Elo table. They are part of its JSON, and every front end shows them."""

from collections import Counter
from collections.abc import Iterator

from arena.base.text import listed, plural
from arena.ratings.tables.standings import DEALT, PLAYED_SETUP, Standings, describe_left_out
from arena.ratings.tables.table import RatingTable, Sweep
from referee.support.suggestions import command

_MAX_SWEEPS = _MAX_FAMILIES = _MAX_SURPRISES = 5
_FAMILY_WORDS = {DEALT: "from dealt set-ups", PLAYED_SETUP: "with the set-up played"}


def notes(standings: Standings, by_side: bool = False) -> list[str]:
    """What the ratings are measured against, and what they cannot show."""
    table = standings.table
    lines = [
        f"{plural(len(table.games.score), 'game')}. {_side_worth(standings)}.",
        *_scale(table),
        *_two_references(table),
        *_sweeps(table),
        *_surprises(table),
        *_unranked(standings),
        *_early_stopping(standings),
    ]
    if (groups := table.rows[-1].group) > 1:
        members = (", ".join(row.name for row in table.rows if row.group == group) for group in range(1, groups + 1))
        lines.append(f"These groups never met, so they are not ranked against each other: {'; '.join(members)}.")
    if by_side and not table.sides_are_linked:
        lines.append("These pairings cannot tell one side's strength from the other's weakness; add a third entrant.")
    if not table.sides_were_swapped:
        lines.append("No two entrants swapped sides, so the worth of a side is hard to tell from their strength.")
    tallies = {
        "Identical games count once; repeats": standings.repeats,
        "Lost by forfeit": standings.forfeits,
        "Void and not counted": Counter({name or "no entrant's fault": n for name, n in standings.voids.items()}),
    }
    for title, tally in tallies.items():
        if tally:
            lines.append(f"{title}: {', '.join(f'{name} {count:,}' for name, count in tally.most_common())}.")
    return [*lines, *_left_out(standings)]


def notes_on_games(standings: Standings) -> list[str]:
    """Return the notes on which games count, for a view that shows ratings without the Elo table."""
    return [*_early_stopping(standings), *_left_out(standings)]


def _left_out(standings: Standings) -> Iterator[str]:
    if left_out := describe_left_out(standings.left_out, "--{} {}".format):
        yield f"L{left_out[1:]}."


def _unranked(standings: Standings) -> Iterator[str]:
    if names := [row.name for row in standings.rows if row.rank is None]:
        yield f"Too few games to rank, so listed last: {listed(names, 6)}."


def _two_references(table: RatingTable) -> Iterator[str]:
    """Warn where two parts of the table are known much less well against each other than their intervals suggest."""
    apart = set(table.measured_against_whole_field)
    ordinary = [row for row in table.rows if row.group == 1 and row.rating.bound is None]
    outside, inside = [row for row in ordinary if row.name in apart], [r for r in ordinary if r.name in table.reference]
    if outside and inside:
        first, second = (min(rows, key=lambda row: row.rating.margin) for rows in (outside, inside))
        gap = table.difference(first.name, second.name).rating().margin
        if gap > first.rating.margin + second.rating.margin:
            yield (
                "The active entrants' intervals are relative to each other. Their gap to"
                f" {listed([row.name for row in outside], 3)}, which {command('rate')} does not play, is known only"
                f" to about ±{gap:.0f}."
            )


def _surprises(table: RatingTable) -> Iterator[str]:
    for each in table.surprises[:_MAX_SURPRISES]:
        yield (
            f"Surprise: {each.name} scored {each.score:.0%} in {each.games:,} games against {each.opponent},"
            f" where the ratings expect {each.expected:.0%}."
        )
    if table.surprises:
        more = len(table.surprises) - _MAX_SURPRISES
        unlisted = f"There are {more} more. " if more > 0 else ""
        yield f"{unlisted}One number for each entrant hides a cycle, or a style."


def _early_stopping(standings: Standings) -> Iterator[str]:
    if names := [row.name for row in standings.rows if standings.rests_on_gates(row)]:
        yield (
            f"Marked `gating`: most games of {listed(names, 4)} come from sequential tests. Early stopping biases such"
            " a rating: it exaggerates a candidate's lead or deficit."
        )


def _side_worth(standings: Standings) -> str:
    """What playing the better side is worth. With several families of starting positions, it is given for each."""
    advantages, parts = standings.table.advantages, []
    for number, advantage in list(advantages.items())[:_MAX_FAMILIES]:
        side = "Doctor" if advantage.elo >= 0 else "Plague"
        name = standings.families[number]
        where = _FAMILY_WORDS.get(name, f"from {name}") if len(advantages) > 1 else ""
        parts.append(f"playing {side} is worth {abs(advantage.elo):.0f} ± {advantage.margin:.0f} Elo {where}".strip())
    return "P" + "; ".join(parts)[1:]


def _scale(table: RatingTable) -> Iterator[str]:
    compare = "Use 'Better than next' to compare two rows."
    if table.has_given_anchor:
        anchors = listed([f"{name} ({elo:g})" for name, elo in table.pins.items()])
        yield f"Ratings and their 95% intervals are relative to {anchors}."
    elif table.anchor is None:
        yield f"Ratings are relative to the field's mean (0), and each interval to the other entrants. {compare}"
    else:
        yield f"Ratings are relative to {table.anchor} (0). {compare}"
        gap = table.field_over_anchor
        if gap and gap.bound == "lower":
            how_far = (
                f"at least {gap.low:.0f} Elo above it"
                if gap.low > 0
                else "too few games to say how far above it they are"
            )
            yield (
                f"{table.anchor} {_how_it_lost(table)}, so all ratings could be higher or lower together:"
                f" {'the others are' if gap.low > 0 else 'there are'} {how_far}."
            )
        elif gap and gap.bound is None and len(table.rows) > 2:
            yield (
                f"Each interval is relative to the other entrants. {table.anchor}'s shows how far all their ratings"
                " could shift together."
            )


def _how_it_lost(table: RatingTable) -> str:
    has_scored = any(row.score for row in table.rows if row.name == table.anchor)
    return "never scored against the main field" if has_scored else "lost every game"


def _sweeps(table: RatingTable) -> Iterator[str]:
    """Who won or lost every game, and against whom. The anchor's sweep has been told with the scale."""
    told = table.anchor if table.field_over_anchor and table.field_over_anchor.bound == "lower" else None
    sentences = [
        f"{row.name} {'won' if row.score else 'lost'} all {plural(row.games, 'game')}"
        for row in table.rows
        if row.sweep and row.name != told
    ]
    alone = {(row.name,) for row in table.rows if row.sweep}
    sentences += [
        f"{listed(part.winners, 6)} won all {plural(part.games, 'game')} against {listed(part.losers, 6)}"
        for sweep in table.sweeps
        if alone.isdisjoint([sweep.winners, sweep.losers])
        for part in _as_played(table, sweep)
    ]
    if sentences:
        more = f"; and {len(sentences) - _MAX_SWEEPS} more" if len(sentences) > _MAX_SWEEPS else ""
        yield f"{'; '.join(sentences[:_MAX_SWEEPS])}{more}."
        yield "A sweep shows that a gap is large, but not how large. Trust the bound (≥ or ≤), not the Elo by it."


def _as_played(table: RatingTable, sweep: Sweep) -> list[Sweep]:
    """Split a sweep between subgroups into parts in which every winner has played every loser."""
    number = {name: i for i, name in enumerate(table.names)}
    losers = [number[name] for name in sweep.losers]
    winners_by_opponents: dict[tuple[int, ...], list[int]] = {}
    for winner in (number[name] for name in sweep.winners):
        if opponents := tuple(losers[k] for k in table.meetings[winner, losers].nonzero()[0]):
            winners_by_opponents.setdefault(opponents, []).append(winner)
    return [
        Sweep(
            winners=tuple(table.names[i] for i in winners),
            losers=tuple(table.names[i] for i in opponents),
            games=int(table.meetings[winners][:, list(opponents)].sum()),
        )
        for opponents, winners in winners_by_opponents.items()
    ]
