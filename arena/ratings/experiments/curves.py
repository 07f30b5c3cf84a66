"""Strength curves: the Elo of a training run against its progress, or of a network against its search budget."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from arena.ratings.fit.estimates import Rating
from arena.ratings.fit.model import Array
from arena.ratings.tables.standings import Standings
from arena.ratings.trends.axes import XAxis
from arena.ratings.trends.smoothing import Curve, fit_curve
from arena.ratings.trends.trend import Trend, ratings_on
from records.db.entrants import Entrant


@dataclass(frozen=True, eq=False)
class StrengthCurve:
    """The smoothed Elo of one training run or network along an x axis, such as steps or simulations.

    All its entrants are connected by games, so their ratings are on one scale.

    Attributes:
        name: The name of the run or the network.
        table_group: The number of the Elo table's group (a set of entrants that games connect) that holds its entrants.
        points: The x value of each of its rated entrants, keyed by name.
        span: The first and the last x that the curve covers. It is never extrapolated.
        fitted: The entrants whose ratings `curve` was fitted to, in the order of its smoother's columns.
        curve: The posterior of the curve.
        weights_at: Maps x values, of shape [k], to the interpolation weights on the knots of `curve` that give the Elo
            at those values, of shape [k, knots].
        most_sims: For a network, the number of search simulations at its largest budget. None for a training run.
    """

    name: str
    table_group: int
    points: dict[str, float]
    span: tuple[float, float]
    fitted: list[str]
    curve: Curve
    weights_at: Callable[[Array], Array]
    most_sims: int | None = None

    def covers(self, x: float) -> bool:
        return self.span[0] <= x <= self.span[1]

    def ratings_at(self, xs: Array) -> list[Rating]:
        """Return the Elo and its 95% interval at each x value of `xs`, which has shape [k]."""
        return ratings_on(self.curve, self.weights_at(xs))


def run_curves(trends: Sequence[Trend], axis: XAxis) -> Iterator[StrengthCurve]:
    """Yield each training run's smoothed Elo curve along an x axis, such as steps. Skip runs with no x values."""
    for trend in trends:
        if span := trend.span(axis.key):
            points = {row.name: axis.values[row.name] for row in trend.rows if row.name in axis.values}
            fitted, weights_at = [row.name for row in trend.fitted], partial(trend.weights_at, axis.key)
            yield StrengthCurve(trend.run, trend.group, points, span, fitted, trend.curve, weights_at)


def network_curves(standings: Standings, axis: XAxis, chosen: Collection[str] | None = None) -> Iterator[StrengthCurve]:
    """Yield an Elo curve against log(search budget) for each network that is rated at two or more budgets.

    Entrants are one network if they differ only in their simulations, as `NAME` and `NAME@SIMS` do. The curve is named
    after the first of them that was registered.

    Args:
        standings: The ratings.
        axis: An axis of search budget.
        chosen: The names of entrants whose networks are wanted. None takes all networks that are not retired.
    """
    table, networks = standings.table, dict[tuple[object, ...], list[Entrant]]()
    rows = {row.name: row for row in table.rows}
    for entrant in sorted(standings.entrants.values(), key=lambda each: each.is_variant):
        if entrant.model:
            networks.setdefault((entrant.model, entrant.precision, entrant.search, entrant.tuning), []).append(entrant)
    for members in networks.values():
        if chosen is None:
            is_wanted = any(not each.retired and not each.is_variant for each in members)
        else:
            is_wanted = any(each.name in chosen for each in members)
        rated = [each.name for each in members if each.name in rows and each.name in axis.values]
        if not is_wanted or not rated:
            continue
        ((group, _),) = Counter(rows[name].group for name in rated).most_common(1)
        names = sorted((name for name in rated if rows[name].group == group), key=axis.values.__getitem__)
        budgets = np.array([axis.values[name] for name in names])
        if budgets[0] < budgets[-1]:
            elos = np.array([rows[name].rating.elo for name in names])
            curve = fit_curve(np.log2(budgets), elos, table.covariance(names, names))
            points, span = dict(zip(names, budgets.tolist(), strict=True)), (float(budgets[0]), float(budgets[-1]))
            weights_at, most_sims = partial(_log_weights, curve), standings.entrants[names[-1]].sims
            yield StrengthCurve(members[0].name, group, points, span, names, curve, weights_at, most_sims)


def _log_weights(curve: Curve, budgets: Array) -> Array:
    return curve.weights_at(np.log2(budgets))
