"""The chart of an experiment: each run's or network's curve in its group's colour, and each group's mean."""

import numpy as np

from arena.ratings.experiments.curves import StrengthCurve
from arena.ratings.experiments.experiment import Experiment
from arena.ratings.fit.model import Array
from arena.web.charts import MAX_SERIES, Chart, ChartSeries, Point
from arena.web.rating_marks import CURVE_POINTS, MAX_BARS, curve_points, elo_label, rating_point

_TOO_FEW_FOR_A_BAND = 2
"""The interval of the mean of two runs is over 12 standard errors each way, and its band would cover the chart."""


def experiment_chart(experiment: Experiment, at: float | None = None) -> Chart:
    """Build the chart that compares groups of training runs or networks, with each group's Elo curves in one colour.

    Args:
        experiment: The runs or networks, grouped by a setting such as the learning rate.
        at: The x value at which the groups are compared, if any. A vertical line marks it.
    """
    ratings, series = {row.name: row.rating for row in experiment.table.rows}, []
    peaks = {group: max(curve.curve.mean.max() for curve in own) for group, own in experiment.groups.items()}
    strongest = sorted(peaks, key=lambda group: -peaks[group])[:MAX_SERIES]
    drawn = {group: own for group, own in experiment.groups.items() if group in strongest}
    covering = {} if at is None else experiment.covering(at)
    for colour, (group, own) in enumerate(drawn.items()):
        averaged = covering.get(group, own)
        if len(xs := _shared_points(experiment, averaged)):
            mean, has_band = curve_points(xs, experiment.mean_at(averaged, xs)), len(averaged) != _TOO_FEW_FOR_A_BAND
            series.append(ChartSeries("", colour, mean if has_band else _without_band(mean), has_band=has_band))
        for curve in own:
            if len(own) > 1 and len(xs := _shared_points(experiment, [curve])):
                series.append(ChartSeries("", colour, _without_band(curve_points(xs, curve.ratings_at(xs))), "thin"))
        has_bars = len(own) == 1 and len(own[0].points) <= MAX_BARS
        dots = [rating_point(name, x, ratings[name], has_bars) for curve in own for name, x in curve.points.items()]
        series.append(ChartSeries(experiment.label(group), colour, dots, "none"))

    unit = "network" if experiment.axis.is_budget else "run"
    caption = ["Dots are ratings, and bars are their 95% intervals."]
    if any(len(own) > 1 for own in drawn.values()):
        caption = [
            f"Dots are ratings, and a thin line is one {unit}'s trend. A thick line is a group's mean, and its band the"
            f" mean's 95% interval, which includes the spread between {unit}s if there are several."
            f" The mean of two {unit}s has no band."
        ]
    else:
        caption.append(f"A line is a {unit}'s trend, and its band the trend's 95% interval.")
    if at is not None:
        caption.append("The vertical line marks the point of comparison.")
    if len(peaks) > MAX_SERIES:
        caption.append(f"These are the {MAX_SERIES} strongest of {len(peaks)} groups.")
    axis, y_label = experiment.axis, elo_label(experiment.table)
    return Chart(axis.label, y_label, series, caption=" ".join(caption), is_log_x=axis.is_budget, marker=at)


def _without_band(points: list[Point]) -> list[Point]:
    return [Point(point.x, point.y) for point in points]


def _shared_points(experiment: Experiment, curves: list[StrengthCurve]) -> Array:
    """Return evenly spaced x values across the range that all these curves cover, or none if there is no such range."""
    start, end = max(curve.span[0] for curve in curves), min(curve.span[1] for curve in curves)
    space = np.geomspace if experiment.axis.is_budget else np.linspace
    points: Array = space(start, end, CURVE_POINTS if start < end else 0)
    return points
