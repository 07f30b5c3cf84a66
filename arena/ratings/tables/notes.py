"""The explanatory notes under an Elo table. They are part of the table's JSON, and every front end shows them."""

from collections import Counter
from collections.abc import Iterator

from arena.base.text import listed, plural
from arena.ratings.tables.standings import DEALT, PLAYED_SETUP, Standings, describe_left_out
from arena.ratings.tables.table import RatingTable, Sweep
from referee.support.suggestions import command

_MAX_SWEEPS = _MAX_FAMILIES = _MAX_SURPRISES = 5
_FAMILY_WORDS = {DEALT: "from dealt set-ups", PLAYED_SETUP: "with the set-up played"}


def notes(standings: Standings, by_side: bool = False) -> list[str]:
    """Return the notes under an Elo table, which say what the ratings are relative to and give their caveats.

    Args:
        standings: The ratings.
        by_side: Whether the table also shows separate ratings as Doctor and as Plague.
    """
    table = standings.table
    lines = [
        f"{plural(len(table.games.score), 'game')}. {_side_advantage(standings)}.",
        *_scale(table),
        *_two_baselines(table),
        *_sweeps(table),
        *_surprises(table),
        *_unranked(standings),
        *_early_stopping(standings),
    ]
    if (groups := table.rows[-1].group) > 1:
        members = (", ".join(row.name for row in table.rows if row.group == group) for group in range(1, groups + 1))
        lines.append(f"These groups never met, so they are not ranked against each other: {'; '.join(members)}.")
    if by_side and not table.sides_are_linked:
        lines.append("These games cannot separate strength as Doctor from strength as Plague; add a third entrant.")
    if not table.sides_were_swapped:
        lines.append("No two entrants swapped sides, so a side's advantage is hard to separate from their strengths.")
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
    """Return only the notes on early-stopping bias and omitted games, for views that have no Elo table."""
    return [*_early_stopping(standings), *_left_out(standings)]


def _left_out(standings: Standings) -> Iterator[str]:
    if left_out := describe_left_out(standings.left_out, "--{} {}".format):
        yield f"L{left_out[1:]}."


def _unranked(standings: Standings) -> Iterator[str]:
    if names := [row.name for row in standings.rows if row.rank is None]:
        yield f"Too few games to rank, so listed last: {listed(names, 6)}."


def _two_baselines(table: RatingTable) -> Iterator[str]:
    """Yield a warning if two sets of intervals have different baselines, and the gap between those is poorly known.

    A baseline is the mean rating that an interval is measured against. Entrants that `rate` cannot schedule may have
    their own. Their difference from an active entrant can then be much less certain than the two intervals suggest.
    """
    apart = set(table.measured_against_whole_field)
    ordinary = [row for row in table.rows if row.group == 1 and row.rating.bound is None]
    outside, inside = [row for row in ordinary if row.name in apart], [r for r in ordinary if r.name in table.baseline]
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
        yield (
            f"{unlisted}A single rating for each entrant cannot show a cycle (A beats B, B beats C, C beats A)"
            " or a style that does well against one opponent."
        )


def _early_stopping(standings: Standings) -> Iterator[str]:
    if names := [row.name for row in standings.rows if standings.rests_on_gates(row)]:
        yield (
            f"Marked `gating`: most games of {listed(names, 4)} come from sequential tests. Early stopping biases such"
            " a rating: it exaggerates a candidate's lead or deficit."
        )


def _side_advantage(standings: Standings) -> str:
    """Return a sentence that gives the better side's advantage in Elo, for each source of starting positions."""
    advantages, parts = standings.table.advantages, []
    for number, advantage in list(advantages.items())[:_MAX_FAMILIES]:
        side = "Doctor" if advantage.elo >= 0 else "Plague"
        name = standings.families[number]
        where = _FAMILY_WORDS.get(name, f"from {name}") if len(advantages) > 1 else ""
        parts.append(f"playing {side} is worth {abs(advantage.elo):.0f} ± {advantage.margin:.0f} Elo {where}".strip())
    return "P" + "; ".join(parts)[1:]


def _scale(table: RatingTable) -> Iterator[str]:
    """Yield the notes that say what the ratings are relative to."""
    meaning = "A lead of 100 Elo means scoring about 64%."
    if table.has_given_anchor:
        anchors = listed([f"{name} ({elo:g})" for name, elo in table.pins.items()])
        yield f"Ratings and their 95% intervals are relative to {anchors}."
    elif table.anchor is None:
        yield f"Ratings are relative to the mean of all entrants (0). {meaning}"
    else:
        yield f"Ratings are relative to {table.anchor} (0). {meaning}"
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


def _how_it_lost(table: RatingTable) -> str:
    has_scored = any(row.score for row in table.rows if row.name == table.anchor)
    return "never scored against the main field" if has_scored else "lost every game"


def _sweeps(table: RatingTable) -> Iterator[str]:
    """Yield notes that name the entrants that won or lost every game, and against which opponents.

    If the default anchor, `random`, lost every game, `_scale` reports that, so it is left out here. So are the sweeps
    of entrants that have too few games for a rank, which `_unranked` reports.
    """
    unranked = {row.name for row in table.rows if row.rank is None}
    told = table.anchor if table.field_over_anchor and table.field_over_anchor.bound == "lower" else None
    sentences = [
        f"{row.name} {'won' if row.score else 'lost'} all {plural(row.games, 'game')}"
        for row in table.rows
        if row.sweep and row.name != told and row.name not in unranked
    ]
    alone = {(row.name,) for row in table.rows if row.sweep}
    sentences += [
        f"{listed(part.winners, 6)} won all {plural(part.games, 'game')} against {listed(part.losers, 6)}"
        for sweep in table.sweeps
        if alone.isdisjoint([sweep.winners, sweep.losers])
        for part in _as_played(table, sweep)
        if not (unranked.issuperset(part.winners) or unranked.issuperset(part.losers))
    ]
    if sentences:
        more = f"; and {len(sentences) - _MAX_SWEEPS} more" if len(sentences) > _MAX_SWEEPS else ""
        yield f"{'; '.join(sentences[:_MAX_SWEEPS])}{more}."
        yield (
            "A sweep (winning every game) shows that a gap is large, but not how large."
            " Trust the bound (≥ or ≤), not the Elo beside it."
        )


def _as_played(table: RatingTable, sweep: Sweep) -> list[Sweep]:
    """Split an N–0 result between two sets of entrants into parts in which every winner has played every loser.

    For example, if A beat only X and B beat only Y, "A and B beat X and Y" becomes "A beat X" and "B beat Y".
    """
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
