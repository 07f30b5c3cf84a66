"""The Elo chart: each training run's checkpoints and trend, with other entrants as horizontal lines."""

from collections.abc import Set
from dataclasses import replace
from itertools import cycle

import numpy as np

from arena.base.text import listed
from arena.ratings.experiments.experiment import experiment_of
from arena.ratings.tables.standings import Standings
from arena.ratings.tables.table import RatingTable, Row
from arena.ratings.trends.axes import BUDGETS, XAxis, progress_axis
from arena.ratings.trends.comparisons import top_checkpoint
from arena.ratings.trends.conclusions import Conclusions
from arena.ratings.trends.generations import Generation, elo_of, rows_by_run
from arena.ratings.trends.trend import Trend
from arena.web.charts import COLOURS, MAX_POINTS, MAX_SERIES, Chart, ChartSeries, Level, Point
from arena.web.comparison_chart import experiment_chart
from arena.web.rating_marks import CURVE_POINTS, MAX_BARS, curve_points, elo_label, rating_level, rating_point
from records.db.entrants import EntrantKind
from referee.support.errors import ArenaError
from referee.support.suggestions import command

_MAX_LEVELS, _MAX_LABELS, _MAX_CHECKPOINTS = 6, 12, 2000


def ratings_chart(standings: Standings, x: str | None = None, by: str | None = None) -> Chart:
    """Build the chart of the rows that the standings show, on any axis and with any grouping.

    Args:
        standings: The ratings, after calls to `Standings.with_gates` and `Standings.with_details`.
        x: The name of the quantity on the x axis, such as `sims`. If None, it is the generation or the training step.
        by: The attribute whose value gives each run its colour, or None for a colour for each run.
    """
    if by is None and x not in BUDGETS:
        return elo_chart(standings, None if x is None else progress_axis(standings.lineages, x))
    names, lineages = {row.name for row in standings.rows}, standings.lineages
    runs = {each.run for name, each in lineages.items() if each.run and name in names}
    chosen = None if standings.selection is None else names if x in BUDGETS else runs
    experiment = experiment_of(standings, chosen, by, x)
    chart, drawn = experiment_chart(experiment), experiment.curves[0].table_group
    elos = [point.y for series in chart.series for point in series.points]
    built_ins = [row for row in standings.rows if standings.entrants[row.name].kind is EntrantKind.BUILTIN]
    levels, notes = _levels(standings, [row for row in built_ins if row.group == drawn], elos)
    notes += [f"Not drawn: {listed(list(experiment.left_out), 5)}."] if experiment.left_out else []
    return replace(chart, levels=levels, caption=" ".join([chart.caption, *notes]))


def elo_chart(
    standings: Standings, axis: XAxis | None = None, runs: Set[str] = frozenset(), has_verdict: bool = True
) -> Chart:
    """Build the chart of Elo against training progress, or against rank if no checkpoint's progress is known.

    A *group* is a set of entrants that are connected by games. Different groups have no common Elo scale, so only one
    is drawn: the first, unless `runs` selects another.

    Args:
        standings: The ratings, with the rows to draw.
        axis: The x axis, a measure of training progress such as the generation. If None, it is the measure for which
            the most checkpoints have a value.
        runs: The runs to draw, in the first group that has one of them. If empty, the `MAX_SERIES` strongest are drawn.
        has_verdict: Whether the caption says which of the drawn runs is the best.

    Raises:
        ArenaError: If `axis` is given, and no checkpoint to draw has a value on it.
    """
    table, lineages = standings.table, standings.lineages
    chosen = (row for row in standings.rows if row.name in lineages and lineages[row.name].run in runs)
    group = next(chosen, standings.rows[0]).group
    shown = [row for row in standings.rows if row.group == group]
    every_run = list(dict.fromkeys(lineages[row.name].run for row in shown if row.name in lineages))
    drawn = {run for run in every_run if run in runs} or set(every_run[:MAX_SERIES])
    checkpoints = [row.name for row in shown if row.name in lineages and lineages[row.name].run in drawn]
    names = set(checkpoints[:_MAX_CHECKPOINTS])
    conclusions = Conclusions(table, lineages, standings.gates, drawn, axis)
    positions = conclusions.axis.values
    if not (rows := [row for row in conclusions.rows if row.name in names and row.name in positions]):
        if axis:
            raise ArenaError(f"none of the rated checkpoints to draw has {axis.key}; {command('players')} lists them")
        return _rank_chart(table, [row for row in shown if row.name in names] if runs else shown)

    axis, trends = conclusions.axis, {trend.run: trend for trend in conclusions.trends if trend.group == group}
    falls, best, series = sum(row.flag == "regression" for row in rows), top_checkpoint(table, rows), []
    for colour, (run, own) in zip(cycle(range(COLOURS)), rows_by_run(rows).items()):
        if run in trends:
            series += _trend_series(colour, trends[run], axis)
        points = [_point(row, positions[row.name], best, falls <= _MAX_LABELS, len(own) <= MAX_BARS) for row in own]
        series.append(ChartSeries(run or "", colour, points, "none"))
    others = [row for row in shown if row.name not in standings.lineages]
    levels, notes_on_levels = _levels(standings, others, [elo_of(row) for row in rows])
    caption = ["Dots are ratings, and bars are their 95% intervals."]
    if any(each.has_band for each in series):
        caption.append("A line is a run's trend, and its band the trend's 95% interval.")
    if falls:
        caption.append("▼ marks a checkpoint that is significantly weaker than its parent.")
    if has_verdict and (verdict := conclusions.best_run(group)):
        caption.append(verdict.text)
    if not runs and len(every_run) > MAX_SERIES:
        caption.append(f"These are the {MAX_SERIES} strongest of {len(every_run)} runs.")
    if len(checkpoints) > _MAX_CHECKPOINTS:
        caption.append(f"Dots are drawn for the {_MAX_CHECKPOINTS:,} strongest of {len(checkpoints):,} checkpoints.")
    if undrawn := [row.name for row in conclusions.rows if row.name in names and row.name not in positions]:
        caption.append(f"Not drawn, for lack of a {axis.key}: {listed(undrawn, 3)}.")
    if standings.rows[0].group != standings.rows[-1].group:
        caption.append(f"Only group {group} is drawn, because no games connect it to the other groups.")
    return Chart(axis.label, elo_label(table), series, levels, " ".join([*caption, *notes_on_levels]))


def _trend_series(colour: int, trend: Trend, axis: XAxis) -> list[ChartSeries]:
    """Return a training run's trend line with its confidence band, or an empty list if it has no extent on `axis`."""
    if (span := trend.span(axis.key)) is None or len(trend.fitted) < 2 or span[0] == span[1]:
        return []
    xs = np.linspace(*span, CURVE_POINTS)
    return [ChartSeries("", colour, curve_points(xs, trend.ratings(trend.weights_at(axis.key, xs))), has_band=True)]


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
    point = rating_point(row.name, x, row.rating, has_bar)
    if row.chance_better is not None:
        chance = f"; {row.chance_better:.0%} likely to be better than {row.previous}"
        point = replace(point, title=point.title + chance + (", its guessed parent" if row.parent_is_guess else ""))
    if row is best:
        return replace(point, mark="best", label="best")
    if row.flag == "regression":
        return replace(point, mark="regression", label="regression" if is_labelled else "")
    return point


def _levels(standings: Standings, others: list[Row], elos: list[float]) -> tuple[list[Level], list[str]]:
    """Build the horizontal lines for entrants that belong to no training run.

    Args:
        standings: The fitted ratings.
        others: The entrants that belong to no run.
        elos: The ratings of the checkpoints that the chart shows.

    Returns:
        The lines, and sentences for the caption. There are up to `_MAX_LEVELS` lines, with built-ins preferred. The
        sentences explain the bars that stand in for the lines of uncertain ratings, and name the entrants that are
        left out because their lines would compress the checkpoints' range too much.
    """
    low, high = min(elos), max(elos)
    reach, entrants = max((high - low) / 2, 300), standings.entrants
    others = [row for row in others if not entrants[row.name].is_variant]
    others.sort(key=lambda row: entrants[row.name].kind is not EntrantKind.BUILTIN)
    near = [row for row in others if low - reach <= row.rating.elo <= high + reach]
    levels = [rating_level(row) for row in sorted(near[:_MAX_LEVELS], key=lambda row: -row.rating.elo)]
    notes = []
    if any(level.interval for level in levels):
        notes.append("A grey bar at the edge is the 95% interval of an entrant that is only roughly rated.")
    if far := [f"{row.name} at {row.rating.elo:.0f}" for row in others if row not in near]:
        notes.append(f"Off the chart: {listed(far, 5)}.")
    return levels, notes


def _rank_chart(table: RatingTable, rows: list[Row]) -> Chart:
    """Build the chart of Elo against rank, for entrants with no known training progress, such as a generation."""
    drawn = ([row for row in rows if row.rank] or rows)[:MAX_POINTS]
    points = [_ranked_point(rank, row, len(drawn)) for rank, row in enumerate(drawn, 1)]
    cut = f" These are the first {len(drawn)} of {len(rows):,} entrants." if len(drawn) < len(rows) else ""
    caption = f"Bars are 95% intervals.{cut}"
    return Chart("Rank", elo_label(table), [ChartSeries("", 0, points, "none")], caption=caption)


def _ranked_point(rank: int, row: Row, count: int) -> Point:
    return replace(rating_point(row.name, rank, row.rating), label=row.name if count <= _MAX_LABELS else "")
