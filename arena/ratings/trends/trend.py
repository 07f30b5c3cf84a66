"""A run's trend, and the differences in it that conclusions are drawn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from arena.ratings.fit.estimates import Rating
from arena.ratings.fit.model import Array
from arena.ratings.tables.table import RatingTable
from arena.ratings.trends.descent import Axis, line_of_descent, progress_of, without_regressions
from arena.ratings.trends.generations import Generation, elo_of, rows_by_run
from arena.ratings.trends.smoothing import Curve, fit_curve
from records.db.lineage import Lineage

Z_95 = float(special.ndtri(0.975))


@dataclass(frozen=True)
class Trend:
    """The smooth course of one run, within one group of the Elo table.

    Attributes:
        rows: The run's rated checkpoints in this group whose progress is known, in order.
        line: Those on its line of descent.
        fitted: Those of `line` that the curve is fitted to, which leaves out regressions.
        progress: By axis and name, how far training had got. The curve is a function of the first axis.
    """

    run: str
    group: int
    rows: list[Generation]
    line: list[Generation]
    fitted: list[Generation]
    progress: dict[Axis, dict[str, float]]
    curve: Curve

    def x(self, row: Generation) -> float:
        """Return a checkpoint's progress on the curve's own axis."""
        return next(iter(self.progress.values()))[row.name]

    @property
    def last(self) -> Generation:
        """The furthest checkpoint that the trend speaks for. While candidates are rejected, it stays level."""
        return self.rows[-1] if self.fitted[-1] is self.line[-1] else self.fitted[-1]

    def span(self, axis: Axis) -> tuple[float, float] | None:
        """Return the range of progress that the trend covers, or None if it is not known on this axis."""
        known = self.progress.get(axis, {})
        first, last = self.fitted[0].name, self.last.name
        return (known[first], known[last]) if first in known and last in known else None

    def weights_at(self, axis: Axis, values: Array | float) -> Array:
        """Return the weights [points, knots] that give the trend at these values of any axis that it has."""
        known = [(self.progress[axis][row.name], self.x(row)) for row in self.rows if row.name in self.progress[axis]]
        on_axis, on_own_axis = np.array(sorted(known)).T
        return self.curve.weights_at(np.interp(values, on_axis, on_own_axis))

    def ratings(self, weights: Array) -> list[Rating]:
        """Return weighted sums [k, knots] of the trend, each with its 95% interval."""
        return [_rating(mean, sd) for mean, sd in zip(*self.curve.estimate(weights), strict=True)]

    def at(self, rows: Sequence[Generation]) -> list[Rating]:
        """Return the trend at each of these checkpoints."""
        return self.ratings(self._weights(rows))

    def gains(self, starts: Sequence[Generation], end: Generation) -> list[Rating]:
        """Return how far the trend rises from each of some checkpoints to another."""
        return self.ratings(self._weights([end]) - self._weights(starts))

    def _weights(self, rows: Sequence[Generation]) -> Array:
        return self.curve.weights_at(np.array([self.x(row) for row in rows]))


def lead_at(table: RatingTable, first: Trend, second: Trend, axis: Axis, value: float) -> Rating:
    """Return how far one run's trend is above another's at equal progress. Both must be of one group."""
    trends = (first, second)
    weights = [trend.weights_at(axis, value) for trend in trends]
    means, sds = np.array([trend.curve.estimate(w) for trend, w in zip(trends, weights, strict=True)])[:, :, 0].T
    # The two trends are independent but for the errors that their ratings share.
    on_ratings = [w[0] @ trend.curve.smoother for trend, w in zip(trends, weights, strict=True)]
    shared = on_ratings[0] @ table.covariance(_names(first.fitted), _names(second.fitted)) @ on_ratings[1]
    return _rating(means[0] - means[1], np.sqrt(max(sds @ sds - 2 * shared, 0)))


def fit_trends(table: RatingTable, rows: Sequence[Generation], lineages: Mapping[str, Lineage]) -> Iterator[Trend]:
    """Yield a trend for each run, in each group in which it has rated checkpoints of a known order."""
    for run, own in rows_by_run(rows).items():
        if run is None or not (progress := progress_of(own)):
            continue
        x = next(iter(progress.values()))
        ordered = sorted((row for row in own if row.name in x), key=lambda row: x[row.name])
        whole_line = line_of_descent(ordered, lineages)
        for group in sorted({row.group for row in whole_line if row.group}):
            line = [row for row in whole_line if row.group == group]
            fitted = without_regressions(line)
            positions, elos = np.array([x[row.name] for row in fitted]), np.array([elo_of(row) for row in fitted])
            curve = fit_curve(positions, elos, table.covariance(_names(fitted), _names(fitted)))
            # Candidates after the end of the line count only if the line really ends in this group.
            end = np.inf if line[-1] is whole_line[-1] else x[line[-1].name]
            members = [row for row in ordered if row.group == group and x[row.name] <= end]
            yield Trend(run, group, members, line, fitted, progress, curve)


def with_trends(rows: Sequence[Generation], trends: Sequence[Trend]) -> list[Generation]:
    """Return the rows with the trend filled in along each line of descent, as far as the trend reaches."""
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
