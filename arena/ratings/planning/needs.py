"""Which intervals are still too wide, and which of those no further games would narrow."""

import numpy as np
from scipy import sparse, special

from arena.ratings.contrasts import Contrasts
from arena.ratings.model import ELO, Array, components
from arena.ratings.planning.belief import Belief
from arena.ratings.planning.candidates import Candidates
from arena.ratings.planning.goal import Goal, Obstacle
from arena.ratings.table import Table

LINK_ERROR = 5.0
"""An entrant that needs only a rough rating may have this many times the goal's error."""
MARGIN_PER_SD = float(special.ndtri(0.975)) * ELO
"""A 95% interval's reach in Elo, for a standard error of one in log-odds."""
_FEW_STARTS = 3.0
"""An interval this many times as wide as independent games would give is held up by its few starting positions."""


def allowed_errors(goal: Goal) -> dict[str, float]:
    """The widest interval, ± Elo, that each entrant of interest may keep."""
    return dict.fromkeys(goal.linked, LINK_ERROR * goal.error) | dict.fromkeys(goal.targets, goal.error)


def measured_margins(goal: Goal, table: Table | None) -> dict[str, float]:
    """The intervals, ± Elo, of the entrants that have an ordinary one and are in the group with most targets."""
    if table is None:
        return {}
    estimates, is_target = table.estimates, np.isin(table.names, list(goal.targets))
    main_group = np.bincount(table.groups, is_target + 1 / (len(table.names) + 1)).argmax()
    return {
        name: max(estimates.interval(i))
        for i, name in enumerate(table.names)
        if table.groups[i] == main_group and estimates.bound[i] is None
    }


class Needs:
    """The entrants whose intervals are too wide, as arrays with one entry for each.

    Attributes:
        names: who they are.
        errors: the interval, ± Elo, that each may keep.
        margins: the interval that it has, or a guess where it has too few games to tell.
        contrasts: its difference from the reference, as that is expected to be when play ends.
        variances: of that difference, were the games independent. Further games shrink it and the margin in step.
        obstacles: by name, why some of them cannot be narrowed enough.
        useful: the candidates that have room and are not hopeless.
    """

    def __init__(self, goal: Goal, table: Table | None, belief: Belief, candidates: Candidates) -> None:
        measured, errors = measured_margins(goal, table), allowed_errors(goal)
        self.names = [name for name, error in errors.items() if measured.get(name, np.inf) > error]
        self.errors = np.array([errors[name] for name in self.names])
        self._belief, self._candidates = belief, candidates
        self._entrants = np.array([belief.number[name] for name in self.names])
        self._hopeless = candidates.are_hopeless(belief.covariance)
        self.useful = candidates.only(~self._hopeless & (candidates.room > 0))
        # A league is a set of entrants that useful pairings connect. Only what lies within one can still be learnt.
        self._league = components(len(belief.names), self.useful.first, self.useful.second)
        self._reference = self._final_reference(goal, table, measured)
        self.contrasts = Contrasts.from_others(self._entrants, np.zeros_like(self._entrants), self._reference[None])
        self.variances = self.contrasts.variances(belief.covariance)
        independent = MARGIN_PER_SD * np.sqrt(self.variances)
        margins = np.array([measured.get(name, np.inf) for name in self.names])
        is_reliable = np.isfinite(margins) & (independent < 2.5 * self.errors)
        self.margins = np.where(is_reliable, margins, np.maximum(independent, 1.5 * self.errors))
        is_blocked = self._least_variances() >= self.variances * (self.errors / self.margins) ** 2
        is_stalled = is_reliable & (independent * _FEW_STARTS < self.errors)
        self.obstacles = {self.names[k]: Obstacle.FEW_STARTS for k in np.flatnonzero(is_stalled)}
        self.obstacles |= {self.names[k]: self.obstacle_to(self.names[k]) for k in np.flatnonzero(is_blocked)}

    def obstacle_to(self, name: str) -> Obstacle:
        """What keeps this entrant's league from learning more about the others."""
        candidates, own = self._candidates, self._league == self._league[self._belief.number[name]]
        crossing = np.flatnonzero(own[candidates.first] != own[candidates.second])
        if not len(crossing):
            return Obstacle.CAP if np.isfinite(candidates.room[own[candidates.first]]).any() else Obstacle.NO_OPPONENT
        if not self._hopeless[crossing].all():
            return Obstacle.CAP
        closest = crossing[np.abs(candidates.gap[crossing]).argmin()]
        is_above = (candidates.gap[closest] > 0) == own[candidates.first[closest]]
        return Obstacle.TOO_STRONG if is_above else Obstacle.TOO_WEAK

    def _final_reference(self, goal: Goal, table: Table | None, measured: dict[str, float]) -> Array:
        """The table's weights, with full weight for each target that is yet to earn it and that can."""
        belief, weights = self._belief, np.zeros(len(self._belief.names))
        if table and measured:
            rated = [belief.number[name] for name in measured]
            weights[rated] = table.weights[rated] / max(table.weights[rated].max(), 1e-300)
        targets = np.array([belief.number[name] for name in goal.targets or goal.entrants])
        is_early = np.array([measured.get(belief.names[i], np.inf) > 2 * goal.error for i in targets])
        promised = weights.copy()
        promised[targets[is_early]] = 1
        main_league = np.bincount(self._league, promised).argmax()
        weights = np.where(self._league == main_league, promised, weights)
        if np.count_nonzero(weights) < 2:  # Nobody is measured against itself, so the nearest other one joins it.
            alone = weights.argmax()
            distances = np.abs(belief.strengths - belief.strengths[alone])
            weights[np.lexsort((distances, self._league != self._league[alone], weights > 0))[0]] = 1
        return weights / float(weights.sum())

    def _least_variances(self) -> Array:
        """The variances that would remain if every useful pairing played without end."""
        leagues, n = int(self._league.max()) + 1, len(self._league)
        if leagues == 1:
            return np.zeros(len(self.names))
        # The entrants of each league would then move as one. Adding one to the covariance only frees their mean.
        members = sparse.csr_array((np.ones(n), (np.arange(n), self._league)))
        precision = members.T @ np.linalg.solve(self._belief.covariance + 1, members.toarray())
        return self.contrasts.variances(members @ (members @ np.linalg.inv(precision)).T)
