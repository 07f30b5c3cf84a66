"""A training run's trend: its smoothed Elo as a function of progress, with intervals for differences in it.

`smoothing.py` has the Gaussian process regression and its notation. `descent.py` chooses the checkpoints to fit.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import special

from arena.ratings.fit.estimates import Rating
from arena.ratings.fit.model import Array
from arena.ratings.tables.table import RatingTable
from arena.ratings.trends.axes import COUNTERS, XAxis
from arena.ratings.trends.descent import Axis, line_of_descent, progress_of, without_regressions
from arena.ratings.trends.generations import Generation, elo_of, rows_by_run
from arena.ratings.trends.smoothing import Curve, fit_curve
from records.db.lineage import Lineage

Z_95 = float(special.ndtri(0.975))


@dataclass(frozen=True)
class Trend:
    """The smoothed Elo curve of one training run, over checkpoints that are connected by games.

    Attributes:
        run: The run's name.
        group: The number of the Elo table's group (a set of entrants that games connect) that holds these checkpoints.
        rows: The run's rated checkpoints in this group whose progress is known, in order.
        line: The checkpoints of `rows` on the line of descent, which leaves out rejected candidates.
        fitted: The checkpoints of `line` that the curve is fitted to, which leaves out regressions.
        progress: The checkpoints' training progress, keyed by axis and then by name.
        curve: The posterior of the trend, as a function of the first axis of `progress`.
    """

    run: str
    group: int
    rows: list[Generation]
    line: list[Generation]
    fitted: list[Generation]
    progress: dict[Axis, dict[str, float]]
    curve: Curve

    def x(self, row: Generation) -> float:
        """Return a checkpoint's training progress, on the axis that the curve was fitted on."""
        return next(iter(self.progress.values()))[row.name]

    @property
    def last(self) -> Generation:
        """The last checkpoint that the smoothed Elo curve covers.

        If the run ends with checkpoints that failed their promotion matches, the curve is extended over them as a flat
        line.
        """
        return self.rows[-1] if self.fitted[-1] is self.line[-1] else self.fitted[-1]

    def span(self, axis: Axis) -> tuple[float, float] | None:
        """Return the first and last progress that the trend covers, or None if it has no value on this axis."""
        known, first, last = self.progress.get(axis, {}), self.x(self.fitted[0]), self.x(self.last)
        covered = [known[row.name] for row in self.rows if row.name in known and first <= self.x(row) <= last]
        return (covered[0], covered[-1]) if covered else None

    def weights_at(self, axis: Axis, values: Array | float) -> Array:
        """Return the weights on the curve's knots that evaluate the trend at some values of progress.

        Args:
            axis: The axis of `values`, which may be any key of `progress`.
            values: Shape [points], or a scalar for one point.

        Returns:
            Shape [points, knots].
        """
        known = [(self.progress[axis][row.name], self.x(row)) for row in self.rows if row.name in self.progress[axis]]
        on_axis, on_own_axis = np.array(sorted(known)).T
        return self.curve.weights_at(np.interp(values, on_axis, on_own_axis))

    def ratings(self, weights: Array) -> list[Rating]:
        """Evaluate weighted sums of the trend's values at the knots.

        Args:
            weights: Shape [k, knots].

        Returns:
            The k sums in Elo, each with its 95% interval.
        """
        return ratings_on(self.curve, weights)

    def at(self, rows: Sequence[Generation]) -> list[Rating]:
        """Return the trend's Elo and 95% interval at each of these checkpoints."""
        return self.ratings(self._weights(rows))

    def gains(self, starts: Sequence[Generation], end: Generation) -> list[Rating]:
        """Return the trend's rise in Elo, with its 95% interval, from each checkpoint in `starts` to `end`."""
        return self.ratings(self._weights([end]) - self._weights(starts))

    def _weights(self, rows: Sequence[Generation]) -> Array:
        """Return the weights, of shape [len(rows), knots], that evaluate the trend at these checkpoints."""
        return self.curve.weights_at(np.array([self.x(row) for row in rows]))


def ratings_on(curve: Curve, weights: Array) -> list[Rating]:
    """Return weighted sums of a curve's knots in Elo, with their 95% intervals. `weights` has shape [k, knots]."""
    return [_rating(mean, sd) for mean, sd in zip(*curve.estimate(weights), strict=True)]


def lead_at(table: RatingTable, first: Trend, second: Trend, axis: Axis, value: float) -> Rating:
    """Return the Elo of trend `first` minus that of `second`, at `value` on `axis`. Games must connect the two runs."""
    trends = (first, second)
    weights = [trend.weights_at(axis, value) for trend in trends]
    means, sds = np.array([trend.curve.estimate(w) for trend, w in zip(trends, weights, strict=True)])[:, :, 0].T
    # The two trends are correlated only through the errors of their ratings, which come from one joint fit.
    on_ratings = [w[0] @ trend.curve.smoother for trend, w in zip(trends, weights, strict=True)]
    shared = on_ratings[0] @ table.covariance(_names(first.fitted), _names(second.fitted)) @ on_ratings[1]
    return _rating(means[0] - means[1], np.sqrt(max(sds @ sds - 2 * shared, 0)))


def fit_trends(
    table: RatingTable, rows: Sequence[Generation], lineages: Mapping[str, Lineage], axis: XAxis | None = None
) -> Iterator[Trend]:
    """Yield a smoothed Elo curve for each training run, fitted to its rated checkpoints whose order is known.

    A run whose checkpoints lie in several groups that no games connect gets one curve for each group.

    Args:
        table: The ratings.
        rows: The checkpoints, in each run's order.
        lineages: Their lineages, keyed by name.
        axis: An extra x axis on which the curves can be evaluated, such as an attribute that holds training hours. A
            run gets this axis only if its values never decrease and are not constant. It does not affect the fit.
    """
    for run, own in rows_by_run(rows).items():
        if run is None or not (progress := progress_of(own)):
            continue
        x = next(iter(progress.values()))
        ordered = sorted((row for row in own if row.name in x), key=lambda row: x[row.name])
        if axis and axis.key not in COUNTERS and (values := _rising_values(ordered, axis)):
            progress = progress | {axis.key: values}
        whole_line = line_of_descent(ordered, lineages)
        for group in sorted({row.group for row in whole_line if row.group}):
            line = [row for row in whole_line if row.group == group]
            fitted = without_regressions(line)
            positions, elos = np.array([x[row.name] for row in fitted]), np.array([elo_of(row) for row in fitted])
            curve = fit_curve(positions, elos, table.covariance(_names(fitted), _names(fitted)))
            # Include the candidates after the line of descent only if the whole line ends in this group.
            end = np.inf if line[-1] is whole_line[-1] else x[line[-1].name]
            members = [row for row in ordered if row.group == group and x[row.name] <= end]
            yield Trend(run, group, members, line, fitted, progress, curve)


def _rising_values(ordered: Sequence[Generation], axis: XAxis) -> dict[str, float]:
    """Return the value of each of a run's checkpoints on an x axis, such as training hours, keyed by name.

    The dict is empty if the values cannot measure progress, because they decrease somewhere or are all the same.
    """
    values = {row.name: axis.values[row.name] for row in ordered if row.name in axis.values}
    is_constant = len(values) > 1 and len(set(values.values())) == 1
    return {} if is_constant or any(a > b for a, b in pairwise(values.values())) else values


def with_trends(rows: Sequence[Generation], trends: Sequence[Trend]) -> list[Generation]:
    """Return the rows with the smoothed Elo filled in, for the checkpoints that a run's trend covers.

    Only the run's main chain of parents and children is covered.
    """
    values: dict[str, Rating] = {}
    for trend in trends:
        if len(trend.fitted) > 1:
            covered = [row for row in trend.line if trend.x(row) <= trend.x(trend.fitted[-1])]
            values |= zip(_names(covered), trend.at(covered), strict=True)
    return [
        replace(row, trend=value.elo, trend_low=value.low, trend_high=value.high)
        if (value := values.get(row.name))
        else row
        for row in rows
    ]


def _rating(mean: float, sd: float) -> Rating:
    return Rating(float(mean), float(mean - Z_95 * sd), float(mean + Z_95 * sd))


def _names(rows: Sequence[Generation]) -> list[str]:
    return [row.name for row in rows]
