"""Comparing checkpoints by their ratings, and training runs by their smoothed Elo curves at equal progress.

All the checkpoints in one comparison must be connected by games, directly or through other entrants.
"""

from collections.abc import Iterator, Mapping, Sequence

from arena.base.text import listed
from arena.ratings.fit.estimates import Rating
from arena.ratings.tables.table import RatingTable
from arena.ratings.trends.axes import point_in_words
from arena.ratings.trends.descent import Axis
from arena.ratings.trends.findings import DOUBT, NEGLIGIBLE, Claim, Conclusion, in_words
from arena.ratings.trends.generations import Generation, elo_of, rows_by_run
from arena.ratings.trends.trend import Trend, lead_at

_MAX_POINTS = 4
"""The largest number of points on one axis at which runs are compared."""
_MANY, _CAUTION = 4, 1.25
"""The number of checkpoints from which the winner's curse is allowed for, and the factor that allows for it.

The top-rated of many checkpoints has probably been lucky. So when asking how much stronger another checkpoint might
really be, the margin of error of their difference is multiplied by `_CAUTION`.
"""


def rivals_of(table: RatingTable, top: str, others: Sequence[str], doubt: float = DOUBT) -> list[str]:
    """Return the entrants that are not significantly weaker than `top`.

    Args:
        table: The ratings.
        top: The name of the leading entrant.
        others: The names of the entrants to test against it. The result keeps their order.
        doubt: The one-sided significance level of each test.
    """
    if not others:
        return []
    chances = table.differences([(top, other) for other in others]).chance_positive
    return [other for other, chance in zip(others, chances, strict=True) if chance < 1 - doubt]


def top_checkpoint(table: RatingTable, rows: Sequence[Generation]) -> Generation:
    """Return the highest-rated checkpoint, preferring those whose rating is certain enough to have a rank."""
    ranked = {row.name for row in table.rows if row.rank}
    return max(rows, key=lambda row: (row.name in ranked, elo_of(row)))


def _challengers(
    table: RatingTable, top: Generation, others: list[Generation], among: int
) -> tuple[list[str], list[str]]:
    """Find the checkpoints that may really be stronger than the top-rated one.

    The top checkpoint was selected for its rating, so the significance level is divided among all the checkpoints that
    it was selected from (Bonferroni correction).

    Args:
        table: The ratings.
        top: The top-rated checkpoint.
        others: The checkpoints to test against it.
        among: The number of checkpoints that `top` was selected from.

    Returns:
        The names of those that may be stronger, and of those that may be stronger by more than `NEGLIGIBLE` Elo. Both
        lists have the highest-rated first.
    """
    names = [row.name for row in sorted(others, key=elo_of, reverse=True)]
    if not (rivals := rivals_of(table, top.name, names, min(DOUBT, 2 * DOUBT / among))):
        return [], []
    leads = table.differences([(rival, top.name) for rival in rivals])
    possible = [leads.rating(k) for k in range(len(rivals))]
    caution = 1 if among < _MANY else _CAUTION
    may_matter = [
        lead.elo + caution * (lead.high - lead.elo) > NEGLIGIBLE or lead.bound in ("lower", "neither")
        for lead in possible
    ]
    return rivals, [rival for rival, matters in zip(rivals, may_matter, strict=True) if matters]


def best_checkpoint(table: RatingTable, rows: Sequence[Generation]) -> Conclusion:
    """Return a conclusion on which of one run's rated checkpoints is best. Its text is printed after the run's name."""
    top = top_checkpoint(table, rows)
    if len(rows) == 1:
        return Conclusion(Claim.UNKNOWN, f"only {top.name} is rated, at {elo_of(top):.0f} Elo.")
    rivals, serious = _challengers(table, top, [row for row in rows if row is not top], len(rows))
    if not rivals:
        text = f"the best checkpoint is {top.name}, at {elo_of(top):.0f} Elo."
        return Conclusion(Claim.BEST_CHECKPOINT, text, (top.name,))
    lead = f"the top checkpoint is {top.name}, at {elo_of(top):.0f} Elo"
    if not serious:
        text = f"{lead}. {listed(rivals, 4)} may be better, but by under {NEGLIGIBLE:.0f} Elo: too small to matter."
        return Conclusion(Claim.NEAR_BEST, text, (top.name,))
    text = f"{lead}, though the games cannot tell it from {listed(rivals, 4)}."
    return Conclusion(Claim.BEST_CHECKPOINT, text, (top.name, *rivals), unsettled=(top.name, *serious))


def best_run(table: RatingTable, rows: Sequence[Generation]) -> Conclusion:
    """Return a conclusion on which run has the best checkpoint, given the rated checkpoints of two or more runs."""
    top, runs = top_checkpoint(table, rows), {row.name: row.run or row.name for row in rows}
    others = [row for row in rows if row.run != top.run]
    rivals, serious = _challengers(table, top, others, len(rows_by_run(rows)[top.run]) + 1)
    if not rivals:
        second = top_checkpoint(table, others)
        lead = in_words(table.difference(top.name, second.name).rating())
        text = f"{top.run} is the best run: its best checkpoint is {lead} above that of {second.run}."
        return Conclusion(Claim.BEST_RUN, text, (runs[top.name],))
    theirs = listed(list(dict.fromkeys(runs[name] for name in rivals)), 5)
    if not serious:
        text = (
            f"{top.run} has the top checkpoint. The best of {theirs} may be better, but by under {NEGLIGIBLE:.0f} Elo:"
            " too small to matter."
        )
        return Conclusion(Claim.NEAR_BEST, text, (top.name, *rivals))
    text = f"{top.run} has the top checkpoint, but the games cannot tell it from the best of {theirs}."
    return Conclusion(Claim.UNKNOWN, text, unsettled=(top.name, *serious))


def at_equal_progress(table: RatingTable, trends: Sequence[Trend], axes: Sequence[Axis]) -> Iterator[Conclusion]:
    """Yield conclusions that compare training runs' smoothed Elo curves (trends) at equal progress.

    For example, take runs that end at steps 900, 600 and 200. The first two are compared at step 600, and then all
    three at step 200. No curve is extrapolated. The axes are tried in order, and a later axis is used only if it brings
    in a run that has not been compared yet.
    """
    compared: set[str] = set()
    for axis in axes:
        spans = {trend.run: span for trend in trends if (span := trend.span(axis))}
        points = 0
        for value in sorted({end for _, end in spans.values()}, reverse=True):
            reaching = {run for run, (start, end) in spans.items() if start <= value <= end}
            present = [trend for trend in trends if trend.run in reaching]
            new = reaching - compared
            if len(present) > 1 and new and points < _MAX_POINTS:
                yield _standing_at(table, present, new, axis, value)
                compared, points = compared | new, points + 1
    if len(trends) > 1 and (left := [trend.run for trend in trends if trend.run not in compared]):
        yield Conclusion(Claim.UNKNOWN, f"Not compared at an equal {' or '.join(axes)}: {listed(left, 5)}.")


def _standing_at(table: RatingTable, trends: list[Trend], new: set[str], axis: Axis, value: float) -> Conclusion:
    """Compare training runs by their smoothed Elo at equal progress, such as step 600, and say which is strongest.

    The conclusion's text names the highest-rated run. It gives that run's Elo lead over the second-highest run, over
    every run that is not significantly weaker, and over every run in `new`.

    Args:
        table: The ratings.
        trends: The smoothed Elo curves of two or more runs, all of which cover `value`.
        new: The names of the runs that no earlier conclusion has compared.
        axis: The measure of training progress, such as `step` or `generation`.
        value: The point on `axis` at which to compare the runs.

    Returns:
        A conclusion whose claim is `AHEAD` if the highest-rated run is significantly stronger than every other. The
        claim is `LEVEL` if some of its leads are not significant, and the 95% intervals of those leads all end below
        `NEGLIGIBLE` Elo. Otherwise it is `UNKNOWN`.
    """
    top, *others = sorted(trends, key=lambda trend: -trend.ratings(trend.weights_at(axis, value))[0].elo)
    leads = {other.run: lead_at(table, top, other, axis, value) for other in others}
    close = [run for run, lead in leads.items() if lead.low <= 0]
    shown = [run for run in leads if run in new or run in close or run == others[0].run]
    is_level = bool(close) and all(leads[run].high < NEGLIGIBLE for run in close)
    where = point_in_words(axis, value)
    text = standing_in_words(where, top.run, {run: leads[run] for run in shown}, close, is_level)
    if not close:
        return Conclusion(Claim.AHEAD, text, (top.run, *leads), value)
    return Conclusion(Claim.LEVEL, text, (top.run, *close), value) if is_level else Conclusion(Claim.UNKNOWN, text)


def standing_in_words(where: str, top: str, leads: Mapping[str, Rating], close: Sequence[str], is_level: bool) -> str:
    """Return a sentence that says which training run leads at one point of training, and whether significantly.

    An example is "At generation 3, big is ahead: by 120 ± 40 Elo over small." Groups of runs can be compared too.

    Args:
        where: The point, such as `generation 3`.
        top: The name of the highest-rated run.
        leads: The Elo by which `top` leads each run that the sentence should mention, keyed by that run's name.
        close: The names of the runs that are not significantly weaker than `top`.
        is_level: Whether the Elo gap between `top` and every run in `close` is known to be too small to matter.
    """
    amounts = {name: f"{in_words(lead)} over {name}" for name, lead in leads.items()}
    narrow = listed([amount for name, amount in amounts.items() if name in close], 5)
    clear = listed([amount for name, amount in amounts.items() if name not in close], 5)
    if not close:
        return f"At {where}, {top} is ahead: by {clear}."
    rest = f" It is clearly ahead by {clear}." if clear else ""
    if is_level:
        level = listed([top, *close], 5)
        return f"At {where}, the difference between {level} is too small to matter: {top} leads by {narrow}.{rest}"
    return f"At {where}, {top} leads, but not significantly: by {narrow}.{rest}"
