"""An experiment: the Elo curves of several training runs or networks, grouped by a setting such as `lr`.

The curves share one x axis, such as training steps, and can be evaluated at any point on it.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import linalg

from arena.ratings.experiments.curves import StrengthCurve, network_curves, run_curves
from arena.ratings.experiments.grouping import (
    group_label,
    grouping_keys,
    network_settings,
    run_settings,
    values_of,
)
from arena.ratings.experiments.seeds import RunEstimates
from arena.ratings.fit.estimates import Rating
from arena.ratings.fit.model import Array
from arena.ratings.tables.standings import Standings
from arena.ratings.tables.table import RatingTable
from arena.ratings.trends.axes import BUDGETS, COUNTERS, XAxis, budget_axis, progress_axis, usual_axis
from arena.ratings.trends.generations import generations_of
from arena.ratings.trends.trend import fit_trends
from records.db.attributes import AttributeValue
from records.db.lineage import order_of
from referee.support.errors import ArenaError
from referee.support.suggestions import command

_SHORT_RUN = 0.5
"""The fraction of its group's median length below which a training run counts as having ended early.

Such a run is ignored when choosing the point at which the groups are compared.
"""


@dataclass(frozen=True)
class Experiment:
    """Training runs, or networks, that are grouped by a setting and whose ratings are on one scale.

    Attributes:
        table: The ratings.
        axis: The x axis of the curves.
        by: The attribute that defines the groups, or None if each curve is a group of its own.
        groups: The curves of each group, keyed by the attribute's value, or by the curve's name.
        left_out: The runs or networks that are in no group, keyed by name, each with the reason as a phrase.
        keys: The attributes by which these runs or networks could be grouped.
        sims: The number of search simulations with which each entrant plays, keyed by name, if it has one.
    """

    table: RatingTable
    axis: XAxis
    by: str | None
    groups: dict[AttributeValue, list[StrengthCurve]]
    left_out: dict[str, str] = field(default_factory=dict)
    keys: Sequence[str] = ()
    sims: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def curves(self) -> list[StrengthCurve]:
        """The Elo curves of all groups, as one list. The estimates from `estimates_at` are in the same order."""
        return [curve for own in self.groups.values() for curve in own]

    def label(self, group: AttributeValue) -> str:
        return group_label(self.by, group)

    def indices(self, curves: Sequence[StrengthCurve]) -> list[int]:
        """Return the index of each given curve in `self.curves`, which is also its index in the runs' Elo estimates."""
        return [self.curves.index(curve) for curve in curves]

    def covering(self, x: float) -> dict[AttributeValue, list[StrengthCurve]]:
        """Return the curves that cover `x`, keyed by group. A group that has none is left out."""
        covering = {group: [curve for curve in own if curve.covers(x)] for group, own in self.groups.items()}
        return {group: own for group, own in covering.items() if own}

    def furthest_shared_point(self) -> float | None:
        """Return the largest x, such as a training step, at which all the groups of runs can be compared.

        A group has reached a point when all its runs have, apart from any that ended very early. If no point is shared
        by all groups, the largest x that the most groups share is returned. The result is None if no two groups
        overlap.
        """
        origin, counted = min(curve.span[0] for curve in self.curves), []
        for own in self.groups.values():
            usual_length = np.median([curve.span[1] - origin for curve in own])
            counted += [curve for curve in own if curve.span[1] - origin >= _SHORT_RUN * usual_length]
        ends = {curve.span[1] for curve in self.curves}
        groups, _, x = max((len(self.covering(x)), sum(curve.covers(x) for curve in counted), x) for x in ends)
        return x if groups >= min(2, len(self.groups)) else None

    def estimates_at(self, x: float) -> RunEstimates:
        """Estimate every curve's Elo at `x`. The value of a curve that does not cover `x` is meaningless."""
        return self._estimates([curve.weights_at(np.array([x]))[0] for curve in self.curves])

    def gains_per_doubling(self) -> RunEstimates:
        """Estimate every curve's mean Elo gain per doubling of the search budget, over the curve's whole range."""
        ends = [(curve.weights_at(np.array(curve.span)), np.log2(curve.span)) for curve in self.curves]
        return self._estimates([(last - first) / (high - low) for (first, last), (low, high) in ends])

    def mean_at(self, curves: Sequence[StrengthCurve], xs: Array) -> list[Rating]:
        """Return the mean of some curves, with its 95% interval across seeds, at each value of `xs` (shape [k])."""
        return [self.estimates_at(x).mean(self.indices(curves)) for x in xs]

    def _estimates(self, weights: list[Array]) -> RunEstimates:
        """Estimate one quantity for each Elo curve, such as its Elo at some x, with the covariance of the estimates.

        Args:
            weights: For each of `self.curves`, an array of shape [knots]. The quantity is the sum of the piecewise
                linear curve's values at its knots, with these weights.
        """
        pairs = list(zip(weights, (each.curve for each in self.curves), strict=True))
        # Different curves are correlated only through the errors of their ratings, which come from one joint fit.
        on_ratings = linalg.block_diag(*(own @ curve.smoother for own, curve in pairs))
        covariance = on_ratings @ self._rating_covariance @ on_ratings.T
        np.fill_diagonal(covariance, [own @ curve.covariance @ own for own, curve in pairs])
        return RunEstimates(np.array([own @ curve.mean for own, curve in pairs]), covariance)

    @cached_property
    def _rating_covariance(self) -> Array:
        names = [name for curve in self.curves for name in curve.fitted]
        return self.table.covariance(names, names)


def experiment_of(
    standings: Standings, chosen: Collection[str] | None = None, by: str | None = None, x: str | None = None
) -> Experiment:
    """Fit a curve to each training run, or on an axis of search budget to each network, and group the curves.

    Args:
        standings: The ratings, from `with_gates` and `with_details`.
        chosen: The names of the runs to take, or on an axis of search budget the names of entrants. None takes all that
            are not retired.
        by: The attribute to group by. None or `run` makes each curve a group of its own.
        x: The key of the axis. None takes the generation or the step.

    Raises:
        UsageError: If `by` or `x` does not fit the runs.
        ArenaError: If nothing is rated on that axis.
    """
    by = None if by == "run" else by
    if x in BUDGETS:
        axis = budget_axis(standings, x)
        curves, left_out = _network_curves(standings, axis, chosen, one_for_each_run=by is not None)
        settings = network_settings(standings, [curve.name for curve in curves])
    else:
        axis, curves, left_out = _run_curves(standings, chosen, x)
        names = {curve.name for curve in curves}
        settings = {run: own for run, own in run_settings(standings).items() if run in names}
    values = {name: name for name in settings} if by is None else values_of(settings, by)
    left_out |= {name: f"for lack of the attribute {by}" for name in settings if name not in values}
    ((table_group, _),) = Counter(curve.table_group for curve in curves if curve.name in values).most_common(1)
    linked = {curve.name: curve for curve in curves if curve.table_group == table_group}
    groups: dict[AttributeValue, list[StrengthCurve]] = {}
    for name, value in values.items():
        if name in linked:
            groups.setdefault(value, []).append(linked[name])
        else:
            left_out[name] = f"until {command('rate')} links them to the others by games"
    sims = {name: entrant.sims for name, entrant in standings.entrants.items() if entrant.sims is not None}
    return Experiment(standings.table, axis, by, groups, left_out, grouping_keys(settings), sims)


def _run_curves(
    standings: Standings, chosen: Collection[str] | None, x: str | None
) -> tuple[XAxis, list[StrengthCurve], dict[str, str]]:
    """Return the x axis, the training runs' Elo curves along it, and the reason why any run is left out."""
    table, lineages = standings.table, standings.lineages
    if chosen is None:
        chosen = {each.run for each in lineages.values() if each.run and not each.entrant.retired}
    rows = [row for row in generations_of(table, lineages, standings.gates) if row.run in chosen]
    if not rows:
        raise ArenaError(
            f"there are no active training runs to compare; {command('register')} infers runs from checkpoint paths"
        )
    if not (rated := {row.run for row in rows if row.group}):
        raise ArenaError(f"none of the runs has a rated checkpoint; {command('rate')} rates them")
    axis = usual_axis(rows) if x is None else progress_axis(lineages, x)
    if x is None and (axis.key not in COUNTERS or not axis.values):
        raise ArenaError(f"the runs have no generation or step numbers to compare at; set them with {command('edit')}")
    if not (curves := list(run_curves(list(fit_trends(table, rows, lineages, axis)), axis))):
        raise ArenaError(f"{axis.key} does not increase during any rated run, so it cannot measure progress")
    without_curve = {row.run: None for row in rows if row.run}.keys() - {curve.name for curve in curves}
    reasons = {
        True: f"for lack of a rising {axis.key}",
        False: f"until {command('rate')} rates them",
    }
    return axis, curves, {run: reasons[run in rated] for run in sorted(without_curve)}


def _network_curves(
    standings: Standings, axis: XAxis, chosen: Collection[str] | None, one_for_each_run: bool
) -> tuple[list[StrengthCurve], dict[str, str]]:
    """Return each network's curve of Elo against search budget, and the reason why any network is left out.

    The checkpoints of one training run are not independent samples, so `one_for_each_run` keeps only each run's latest.
    """
    entrants = standings.entrants
    if not (curves := list(network_curves(standings, axis, chosen))):
        candidates = (row.name for row in standings.rows if entrants[row.name].model)
        plain = (name for name in candidates if not entrants[name].is_variant and (chosen is None or name in chosen))
        example = next(plain, "NAME")
        remedy = command("rate", *(f"{example}@{sims}" for sims in (5, 20, 80)))
        done = "rated and timed" if axis.key == "ms_per_turn" else "rated"
        raise ArenaError(f"no network is {done} at two or more numbers of simulations; run, for example, {remedy}")
    if not one_for_each_run:
        return curves, {}
    in_order = sorted(curves, key=lambda each: order_of(entrants[each.name].generation, entrants[each.name].step))
    latest = list({entrants[curve.name].run_name or curve: curve for curve in in_order}.values())
    return latest, {curve.name: "for a later checkpoint of the same run" for curve in curves if curve not in latest}
