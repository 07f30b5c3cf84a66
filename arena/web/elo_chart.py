"""The Elo chart: each training run's checkpoints and trend, with other entrants as horizontal lines."""

from collections import Counter
from dataclasses import replace

import numpy as np

from arena.base.text import listed
from arena.ratings.fit.estimates import Rating
from arena.ratings.tables.standings import Standings
from arena.ratings.tables.table import Row
from arena.ratings.trends.comparisons import top_checkpoint
from arena.ratings.trends.conclusions import Conclusions
from arena.ratings.trends.descent import Axis, progress_of
from arena.ratings.trends.generations import Generation, elo_of, rows_by_run
from arena.ratings.trends.trend import Trend
from arena.web.charts import MAX_POINTS, MAX_SERIES, Chart, ChartSeries, Level, Point
from records.db.entrants import EntrantKind

_MAX_LEVELS, _MAX_LABELS, _MAX_CHECKPOINTS = 6, 12, 2000
_MAX_BARS = 40
"""A training run with more checkpoints than this is drawn without error bars, which would hide its trend."""
_TREND_POINTS = 49


def elo_chart(standings: Standings) -> Chart:
    """Build the chart of Elo against training progress, or against rank if no checkpoint has a run position.

    Only the first group of entrants is drawn, because groups that no games connect have no common Elo scale.
    """
    table, group = standings.table, standings.rows[0].group
    shown = [row for row in standings.rows if row.group == group]
    y_label = "Elo, with " + (
        f"{table.anchor} at {table.pins.get(table.anchor, 0):g}" if table.anchor else "the mean at 0"
    )
    names = {row.name for row in shown[:_MAX_CHECKPOINTS]}
    every_run = list(dict.fromkeys(standings.lineages[row.name].run for row in shown if row.name in standings.lineages))
    conclusions = Conclusions(table, standings.lineages, standings.gates, set(every_run[:MAX_SERIES]))
    by_run = rows_by_run(conclusions.rows)
    axis, positions = _common_axis(by_run)
    rows = [row for row in conclusions.rows if row.name in names and row.name in positions]
    if not rows:
        ranked = [row for row in shown if row.rank][:MAX_POINTS]
        points = [_ranked_point(rank, row, len(ranked)) for rank, row in enumerate(ranked or shown[:MAX_POINTS], 1)]
        return Chart("Rank", y_label, [ChartSeries("", 0, points, "none")], caption="Bars are 95% intervals.")

    trends = {trend.run: trend for trend in conclusions.trends if trend.group == group}
    falls, best, series = sum(row.flag == "regression" for row in rows), top_checkpoint(table, rows), []
    for colour, (run, own) in enumerate(rows_by_run(rows).items()):
        if run in trends:
            series += _trend_series(colour, trends[run], axis)
        points = [_point(row, positions[row.name], best, falls <= _MAX_LABELS, len(own) <= _MAX_BARS) for row in own]
        series.append(ChartSeries(run or "", colour, points, "none"))
    levels, off_the_chart = _levels(standings, [row for row in shown if row.name not in standings.lineages], rows)
    caption = ["Dots are ratings, and bars are their 95% intervals."]
    if any(each.has_band for each in series):
        caption.append("A line is a run's trend, and its band the trend's 95% interval.")
    if falls:
        caption.append("▼ marks a checkpoint that is surely weaker than its parent.")
    if verdict := conclusions.best_run(group):
        caption.append(verdict.text)
    if len(every_run) > MAX_SERIES:
        caption.append(f"These are the {MAX_SERIES} strongest of {len(every_run)} runs.")
    if undrawn := [row.name for row in conclusions.rows if row.name in names and row.name not in positions]:
        caption.append(f"Not drawn, for lack of a {axis}: {listed(undrawn, 3)}.")
    if standings.rows[-1].group != group:
        caption.append(f"Only group {group} is drawn, because no games connect it to the other groups.")
    if off_the_chart:
        caption.append(f"Off the chart: {listed(off_the_chart, 5)}.")
    return Chart(axis.title(), y_label, series, levels, " ".join(caption))


def _common_axis(runs: dict[str | None, list[Generation]]) -> tuple[Axis, dict[str, float]]:
    """Choose the x axis on which the most checkpoints have a value. In a tie, the generation axis is preferred.

    Returns:
        The axis, and each checkpoint's x value on it, keyed by name.
    """
    positions: dict[Axis, dict[str, float]] = {"generation": {}, "step": {}, "descent": {}}
    for rows in runs.values():
        for axis, progress in progress_of(rows).items():
            positions[axis] |= progress
    # If all checkpoints have the same generation, only their steps separate them, so the step axis wins a tie.
    spread = Counter({axis: len(values) for axis, values in positions.items()})
    if len({row.generation for rows in runs.values() for row in rows} - {None}) == 1:
        spread["step"] += spread["step"] == spread["generation"]
    axis = max(positions, key=spread.__getitem__)
    return axis, positions[axis]


def _trend_series(colour: int, trend: Trend, axis: Axis) -> list[ChartSeries]:
    """Return a training run's trend line with its confidence band, or an empty list if it has no extent on `axis`."""
    if (span := trend.span(axis)) is None or len(trend.fitted) < 2 or span[0] == span[1]:
        return []
    xs = np.linspace(*span, _TREND_POINTS)
    values = trend.ratings(trend.weights_at(axis, xs))
    points = [Point(float(x), value.elo, value.low, value.high) for x, value in zip(xs, values, strict=True)]
    return [ChartSeries("", colour, points, has_band=True)]


def _point(row: Generation, x: float, best: Generation, is_labelled: bool, has_bar: bool) -> Point:
    """Return the chart point for one checkpoint.

    Args:
        row: The checkpoint.
        x: Its value on the x axis.
        best: The checkpoint to highlight as the best.
        is_labelled: Whether to write "regression" beside the point if it is one.
        has_bar: Whether to draw an error bar.
    """
    assert row.rating is not None
    title = _title(row.name, row.rating)
    if row.chance_better is not None:
        title += f"; {row.chance_better:.0%} likely to be better than {row.previous}"
        title += ", its guessed parent" if row.parent_is_guess else ""
    low, high = _ends(row.rating) if has_bar else (None, None)
    point = Point(x, row.rating.elo, low, high, title, row.name)
    if row is best:
        return replace(point, mark="best", label="best")
    if row.flag == "regression":
        return replace(point, mark="regression", label="regression" if is_labelled else "")
    return point


def _levels(standings: Standings, others: list[Row], rows: list[Generation]) -> tuple[list[Level], list[str]]:
    """Build the horizontal lines for entrants that belong to no training run.

    Args:
        standings: The fitted ratings.
        others: The entrants that belong to no run.
        rows: The checkpoints that the chart shows.

    Returns:
        Up to `_MAX_LEVELS` lines, with built-ins preferred; and a text such as "random at -900" for each entrant that
        is left out because its line would compress the checkpoints' range too much.
    """
    low, high = min(map(elo_of, rows)), max(map(elo_of, rows))
    reach, entrants = max((high - low) / 2, 300), standings.entrants
    others = [row for row in others if not entrants[row.name].is_variant]
    others.sort(key=lambda row: entrants[row.name].kind is not EntrantKind.BUILTIN)
    near = [row for row in others if low - reach <= row.rating.elo <= high + reach]
    far = [f"{row.name} at {row.rating.elo:.0f}" for row in others if row not in near]
    near = sorted(near[:_MAX_LEVELS], key=lambda row: -row.rating.elo)
    return [Level(row.name, row.rating.elo, _title(row.name, row.rating)) for row in near], far


def _ranked_point(rank: int, row: Row, count: int) -> Point:
    label = row.name if count <= _MAX_LABELS else ""
    return Point(rank, row.rating.elo, *_ends(row.rating), _title(row.name, row.rating), row.name, label=label)


def _title(name: str, rating: Rating) -> str:
    return f"{name}: {rating.elo:.0f} {rating.spread}"


def _ends(rating: Rating) -> tuple[float, float]:
    """Return the lower and upper end of a rating's error bar.

    If an entrant won or lost all its games, they bound its rating on at most one side. On an unbounded side the bar
    stops at the rating itself.
    """
    return (
        rating.elo if rating.bound in ("upper", "neither") else rating.low,
        rating.elo if rating.bound in ("lower", "neither") else rating.high,
    )
