"""Classifying a training run from its smoothed Elo curve: still improving, stopped improving (a plateau), or past its
peak.

A difference is *significant* if its 95% interval excludes zero. "Trends and conclusions" in docs/ratings.md gives the
rule for each sentence, and its simulated error rate.
"""

from dataclasses import replace

from arena.base.text import plural
from arena.ratings.fit.estimates import Rating
from arena.ratings.tables.table import RatingTable
from arena.ratings.trends.findings import DOUBT, NEGLIGIBLE, Claim, Conclusion, in_words
from arena.ratings.trends.generations import Generation, elo_of
from arena.ratings.trends.trend import Trend

FINAL_STRETCH = 0.15
"""The last fraction of a run's progress that counts as "near its end". It always spans at least the last two
checkpoints.
"""
PLATEAU_SHARE = 0.2
"""The largest further gain that still counts as a plateau, as a fraction of a training run's earlier rise in Elo.

For example, after a rise of 500 Elo, the upper confidence limit of the gain since then must be below 100 Elo. A limit
below `NEGLIGIBLE` Elo is always small enough.
"""
_MIN_PLATEAU = 3
"""The fewest checkpoints that make a plateau."""
_PEAK_CAUTION = 1.25
"""The multiple of its margin of error that a drop in Elo must exceed to show that a training run has peaked.

It is above 1 because the peak is the maximum of many noisy points, and so is biased upwards.
"""


def course_of(table: RatingTable, trend: Trend, run: list[Generation]) -> Conclusion | None:
    """Return a conclusion on how a training run's strength has developed, or None if the trend has only one point.

    Args:
        table: The ratings.
        trend: The trend of the run, or of the part of the run that lies in one group.
        run: All the run's checkpoints, rated or not. They show whether the trend reaches the run's start and end.
    """
    if trend.x(trend.rows[-1]) == trend.x(trend.line[0]):
        return None
    is_at_end = trend.rows[-1].name == run[-1].name
    return (
        _final_regression(table, trend, is_at_end)
        or _peak(trend, is_at_end)
        or _unchanged_champion(trend)
        or _improvement(table, trend, is_at_end and trend.last is trend.rows[-1])
        or _plateau(table, trend)
        or _no_gain(
            table, trend, is_whole=trend.fitted[0].name == run[0].name and trend.fitted[-1].name == run[-1].name
        )
    )


def _peaked(peak: Generation, last: Generation, fall: Rating, is_at_end: bool) -> Conclusion:
    ending = "ends" if is_at_end else f"at {last.position_label} is"
    text = f"It peaked at {peak.position_label}, and {ending} {in_words(fall)} below that."
    return Conclusion(Claim.PEAKED, text, (peak.name, last.name))


def _final_regression(table: RatingTable, trend: Trend, is_at_end: bool) -> Conclusion | None:
    """Return a "peaked" conclusion if the run ends in a regression significantly below its peak, or else None.

    The trend is fitted without regressions, so this uses the last checkpoint's own rating.
    """
    last = trend.line[-1]
    if last is trend.fitted[-1]:
        return None
    peak = _top_of(trend)
    fall = table.difference(peak.name, last.name)
    is_sure = fall.chance_positive[0] > 1 - DOUBT / len(trend.fitted)
    return _peaked(peak, last, fall.rating(), is_at_end) if is_sure else None


def _top_of(trend: Trend) -> Generation:
    """Return the checkpoint at which the run's smoothed Elo curve is highest."""
    heights = [rating.elo for rating in trend.at(trend.fitted)]
    return trend.fitted[heights.index(max(heights))]


def _peak(trend: Trend, is_at_end: bool) -> Conclusion | None:
    """Return a "peaked" conclusion if the run's smoothed Elo ends clearly below its highest point, or else None."""
    peak, last = _top_of(trend), trend.fitted[-1]
    (fall,) = trend.gains([last], peak)
    if fall.elo > max(NEGLIGIBLE, _PEAK_CAUTION * fall.margin):
        return _peaked(peak, last, fall, is_at_end)
    return None


def _unchanged_champion(trend: Trend) -> Conclusion | None:
    """Return a conclusion if the run's latest checkpoints all failed their promotion matches, or else None.

    Such a run is not improving, however steeply it rose before. A single rejection soon after the champion is not
    enough to say so.
    """
    head = trend.line[-1]
    rejected = [row for row in trend.rows if trend.x(row) > trend.x(head)]
    if not rejected or (len(rejected) == 1 and len(trend.fitted) > 1 and trend.x(head) > _final_stretch_start(trend)):
        return None
    text = (
        f"Training has not moved on from {head.name}, after {plural(len(rejected), 'later candidate')}"
        " that did not replace it."
    )
    return Conclusion(Claim.CHAMPION, text, (head.name,))


def _final_stretch_start(trend: Trend) -> float:
    """Return the training progress at which the final part of a run's smoothed Elo curve begins.

    That part covers the fraction `FINAL_STRETCH` of the curve's range of progress.
    """
    end = trend.x(trend.last)
    return end - FINAL_STRETCH * (end - trend.x(trend.fitted[0]))


def _improvement(table: RatingTable, trend: Trend, is_at_end: bool) -> Conclusion | None:
    """Return a "still improving" conclusion if the Elo gain near the end of the run is significant, or else None."""
    last, limit = trend.fitted[-1], _final_stretch_start(trend)
    if not (earlier := [row for row in trend.fitted if trend.x(row) < trend.x(last)]):
        return None
    start = min(earlier, key=lambda row: abs(trend.x(row) - limit))
    (gain,) = trend.gains([start], last)
    # After a sweep the errors are far from Gaussian, so the sweep's lower bound is more informative than the trend.
    if (measured := table.difference(last.name, start.name).rating()).bound == "lower":
        gain = measured
    if gain.low <= 0:
        return None
    when = "near its end" if is_at_end else f"at {last.position_label}"
    size = "" if gain.high > NEGLIGIBLE else ", which is too small to matter"
    text = f"It was still improving {when}: {in_words(gain, '+')} since {start.position_label}{size}."
    return Conclusion(Claim.IMPROVING, text, (start.name, last.name))


def _plateau(table: RatingTable, trend: Trend) -> Conclusion | None:
    """Return a conclusion on where a run stopped improving, or on how long it is known to have improved.

    The result is None if the trend has no significant gain from its first checkpoint to its last.
    """
    rows, first, last = trend.fitted, trend.fitted[0], trend.fitted[-1]
    remaining = trend.gains(rows, last)
    if remaining[0].low <= 0:
        return None
    least, total = min(gain.elo for gain in remaining), remaining[0].elo
    near_the_top = [k for k, gain in enumerate(remaining) if k and gain.elo - least <= min(NEGLIGIBLE, total / 10)]
    for k in near_the_top:
        start, since = rows[k], remaining[k]
        (rise,) = trend.gains([first], start)
        before, after = trend.x(start) - trend.x(first), trend.x(last) - trend.x(start)
        is_long = len(rows) - k >= _MIN_PLATEAU and trend.x(start) <= _final_stretch_start(trend)
        is_slower = since.high * before < rise.elo * after / 2
        if is_long and is_slower and since.low <= 0 and since.high < max(NEGLIGIBLE, PLATEAU_SHARE * rise.elo):
            start = _corner_before(trend, k)
            (since,) = trend.gains([start], last)
            text = (
                f"It stopped improving at {start.position_label}. Its trend has moved by {in_words(since, '+')} since."
            )
            return Conclusion(Claim.STOPPED, text, (start.name, last.name))
    # The run is known to have improved just past the last checkpoint from which the remaining gain is significant.
    known = max(k for k, gain in enumerate(remaining) if gain.low > 0)
    start = rows[min(known + 1, max(len(rows) - 2, 1))]
    (rise,), (since,) = trend.gains([first], start), trend.gains([start], last)
    if start is last or rise.low <= 0:
        text = (
            f"It gained {in_words(remaining[0])} up to {last.position_label};"
            " the games cannot tell whether it is still gaining."
        )
        return Conclusion(Claim.IMPROVED, text, (last.name, first.name))
    if since.high < NEGLIGIBLE:
        text = (
            f"It improved up to {start.position_label}. Any gain since is too small to matter: {in_words(since, '+')}."
        )
        return Conclusion(Claim.STOPPED, text, (start.name, last.name))
    if finding := _checkpoints_differ(table, start, last):
        return replace(finding, text=f"It improved up to {start.position_label}. {finding.text}")
    text = (
        f"It improved up to {start.position_label};"
        f" the games cannot tell whether it has improved since: {in_words(since, '+')}."
    )
    return Conclusion(Claim.IMPROVED, text, (start.name, first.name), unsettled=(last.name, start.name))


def _checkpoints_differ(table: RatingTable, earlier: Generation, later: Generation) -> Conclusion | None:
    """Compare two checkpoints by their own ratings, for use when their run's smoothed Elo curve is inconclusive.

    Return a conclusion if their difference is negligible or the later one is significantly stronger, and otherwise
    None.
    """
    lead = table.difference(later.name, earlier.name).rating()
    if lead.bound is None and max(lead.high, -lead.low) < NEGLIGIBLE:
        text = f"From {earlier.name} to {later.name} the change is too small to matter: {in_words(lead, '+')}."
        return Conclusion(Claim.NEAR_EQUAL, text, (later.name, earlier.name))
    if lead.low <= 0 or lead.elo < NEGLIGIBLE:
        return None
    text = f"{later.name} is {in_words(lead)} above {earlier.name}, but it takes more checkpoints to show a trend."
    return Conclusion(Claim.ABOVE, text, (later.name, earlier.name))


def _corner_before(trend: Trend, index: int) -> Generation:
    """Return the checkpoint at which a plateau begins, given the index in `trend.fitted` where the trend levels off.

    Smoothing rounds off the corner after a steep rise, so the previous checkpoint may already be on the plateau.
    """
    if index < 2:
        return trend.fitted[index]
    earlier, before, arrival = trend.fitted[index - 2 : index + 1]
    is_steep = trend.gains([earlier], before)[0].elo > 2 * NEGLIGIBLE
    return before if is_steep and elo_of(before) > trend.at([arrival])[0].elo - NEGLIGIBLE / 2 else arrival


def _no_gain(table: RatingTable, trend: Trend, is_whole: bool) -> Conclusion | None:
    """Return a conclusion for a trend with no significant overall gain, or None if it has only one checkpoint.

    `is_whole` says whether the trend covers the run from its first checkpoint to its last.
    """
    first, last = trend.fitted[0], trend.fitted[-1]
    if first is last:
        return None
    (gain,) = trend.gains([first], last)
    extent = (
        "from its first checkpoint to its last" if is_whole else f"from {first.position_label} to {last.position_label}"
    )
    if max(gain.high, -gain.low) < NEGLIGIBLE:
        text = f"Any change {extent} is too small to matter: {in_words(gain, '+')}."
        return Conclusion(Claim.FLAT, text, (first.name, last.name))
    if finding := _checkpoints_differ(table, first, last):
        return finding
    text = f"It shows no significant gain {extent}: {in_words(gain, '+')}."
    return Conclusion(Claim.UNKNOWN, text, unsettled=(last.name, first.name))
