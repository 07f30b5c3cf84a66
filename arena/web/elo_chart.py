"""The chart of the ratings: each run's checkpoints with its trend, and the built-ins as level lines."""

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
"""A run with more checkpoints has no bar for each, as they would hide its trend."""
_TREND_POINTS = 49


def elo_chart(standings: Standings) -> Chart:
    """By generation or step where there are any, and else by rank. Only the first group can share a scale."""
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
    caption = ["Dots are ratings, and any bars their 95% intervals."]
    if any(each.has_band for each in series):
        caption.append("A line is a run's trend, and its band the trend's 95% interval.")
    if falls:
        caption.append("▼ marks a checkpoint that is surely weaker than its parent.")
    if verdict := conclusions.best_run(group):
        caption.append(verdict.text)
    if len(every_run) > MAX_SERIES:
        caption.append(f"These are the {MAX_SERIES} strongest of {len(every_run)} runs.")
    if unplaced := [row.name for row in conclusions.rows if row.name in names and row.name not in positions]:
        caption.append(f"Not drawn, for lack of a {axis}: {listed(unplaced, 3)}.")
    if standings.rows[-1].group != group:
        caption.append(f"Only group {group} is drawn, as the others never met it.")
    if off_the_chart:
        caption.append(f"Off the chart: {listed(off_the_chart, 5)}.")
    return Chart(axis.title(), y_label, series, levels, " ".join(caption))


def _common_axis(runs: dict[str | None, list[Generation]]) -> tuple[Axis, dict[str, float]]:
    """Return the axis on which most checkpoints have a place, and their places on it. Generations win a tie."""
    positions: dict[Axis, dict[str, float]] = {"generation": {}, "step": {}, "descent": {}}
    for rows in runs.values():
        for axis, progress in progress_of(rows).items():
            positions[axis] |= progress
    # A long run that is all one generation is spread out only by its steps.
    spread = Counter({axis: len(places) for axis, places in positions.items()})
    if len({row.generation for rows in runs.values() for row in rows} - {None}) == 1:
        spread["step"] += spread["step"] == spread["generation"]
    axis = max(positions, key=spread.__getitem__)
    return axis, positions[axis]


def _trend_series(colour: int, trend: Trend, axis: Axis) -> list[ChartSeries]:
    if (span := trend.span(axis)) is None or len(trend.fitted) < 2 or span[0] == span[1]:
        return []
    xs = np.linspace(*span, _TREND_POINTS)
    values = trend.ratings(trend.weights_at(axis, xs))
    points = [Point(float(x), value.elo, value.low, value.high) for x, value in zip(xs, values, strict=True)]
    return [ChartSeries("", colour, points, has_band=True)]


def _point(row: Generation, x: float, best: Generation, is_labelled: bool, has_bar: bool) -> Point:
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
    """The lines of those who belong to no run, and the names of any so far off that they would squeeze the runs."""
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
    """After a sweep, an end that the games do not give is not drawn."""
    return (
        rating.elo if rating.bound in ("upper", "neither") else rating.low,
        rating.elo if rating.bound in ("lower", "neither") else rating.high,
    )
