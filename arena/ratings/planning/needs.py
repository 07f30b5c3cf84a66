"""Which intervals are still too wide, and which of those no further games would narrow."""

import numpy as np
from scipy import sparse, special

from arena.ratings.fit.contrasts import Contrasts
from arena.ratings.fit.model import ELO, Array, components
from arena.ratings.planning.belief import Belief
from arena.ratings.planning.candidates import Candidates
from arena.ratings.planning.goal import Goal, Obstacle
from arena.ratings.tables.table import ZERO, RatingTable

LINK_ERROR = 5.0
"""An entrant that needs only a rough rating may have this many times the goal's error."""
MARGIN_PER_SD = float(special.ndtri(0.975)) * ELO
"""A 95% interval's reach in Elo, for a standard error of one in log-odds."""
_RELIABLE = 2.5
"""An interval is too noisy to plan by while independent games would give over this many times the error."""
_FEW_STARTS, _SETTLED = 3.0, 50.0
"""An interval is held up by its few starting positions if it is `_FEW_STARTS` times as wide as independent games would
give, although those would be within ± `_SETTLED`."""
_EARLY_GAMES = 200
"""Until a target has this many games, its weight in the table's reference says little about its final one."""
_NEAR_LEAST, _GIVE_UP = 1.25, 1.5
"""No variance is aimed below `_NEAR_LEAST` times the least that endless games could give. If the goal is below that,
the entrant is given up once it is within `_GIVE_UP` times the least."""


def too_wide(goal: Goal, measured: dict[str, float]) -> dict[str, float]:
    """The entrants that need more games, each with the widest interval, ± Elo, that it may keep."""
    errors = dict.fromkeys(goal.linked, LINK_ERROR * goal.error) | dict.fromkeys(goal.targets, goal.error)
    return {name: error for name, error in errors.items() if measured.get(name, np.inf) > error}


def measured_margins(goal: Goal, table: RatingTable | None) -> dict[str, float]:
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


def _held_up_by_starts(table: RatingTable, errors: dict[str, float]) -> list[str]:
    """Those of these entrants whose intervals no longer narrow, because their starting positions keep coming back."""
    independent = MARGIN_PER_SD * np.sqrt(table.contrasts.variances(table.fit.covariance))
    return [
        name
        for i, name in enumerate(table.names)
        if name in errors
        and table.estimates.bound[i] is None
        and independent[i] < min(_SETTLED, table.estimates.below[i] / _FEW_STARTS)
    ]


class Needs:
    """The entrants whose intervals are too wide, as arrays with one entry for each.

    Attributes:
        names: who they are.
        errors: the interval, ± Elo, that each may keep.
        margins: the interval that it has, or a guess where it has too few games to tell.
        contrasts: its difference from the reference, as that is expected to be when play ends.
        variances: of that difference, were the games independent. Further games shrink it and the margin in step.
        obstacles: by name, why some of them cannot be narrowed enough.
        useful: the candidates that have room, and are neither hopeless nor needlessly lopsided.
    """

    def __init__(self, goal: Goal, table: RatingTable | None, belief: Belief, candidates: Candidates) -> None:
        measured = measured_margins(goal, table)
        errors = too_wide(goal, measured)
        self.names, self.errors = list(errors), np.array(list(errors.values()), float)
        self._belief, self._candidates = belief, candidates
        self._entrants = np.array([belief.number[name] for name in self.names])
        self._hopeless = candidates.are_hopeless(belief.covariance)
        self.useful = candidates.only(~self._hopeless & (candidates.room > 0)).without_needless_gaps(len(belief.names))
        # An island is a set of entrants that useful pairings connect. Only what lies within one can still be learnt.
        self._island = components(len(belief.names), self.useful.first, self.useful.second)
        self._reference = self._final_reference(goal, table, measured)
        self.contrasts = Contrasts.from_others(self._entrants, np.zeros_like(self._entrants), self._reference[None])
        self.variances = self.contrasts.variances(belief.covariance)
        independent = MARGIN_PER_SD * np.sqrt(self.variances)
        margins = np.array([measured.get(name, np.inf) for name in self.names])
        is_reliable = np.isfinite(margins) & (independent < _RELIABLE * self.errors)
        self.margins = np.where(is_reliable, margins, np.maximum(independent, 1.5 * self.errors))
        least, goals = self._least_variances(), self.variances * (self.errors / self.margins) ** 2
        self._floors = _NEAR_LEAST * least
        is_blocked = (goals < self._floors) & (self.variances < _GIVE_UP * least)
        self.obstacles = dict.fromkeys(_held_up_by_starts(table, errors) if table else (), Obstacle.FEW_STARTS)
        self.obstacles |= {self.names[k]: self.obstacle_to(self.names[k]) for k in np.flatnonzero(is_blocked)}

    def variances_at(self, margins: Array, chosen: Array) -> Array:
        """The variances at which the chosen would have these margins. Infinite for the rest, and those given up."""
        is_wanted = chosen & ~np.isin(self.names, list(self.obstacles))
        return np.where(is_wanted, np.maximum(self.variances * (margins / self.margins) ** 2, self._floors), np.inf)

    def obstacle_to(self, name: str) -> Obstacle:
        """What keeps this entrant's island from learning more about the others."""
        candidates, own = self._candidates, self._island == self._island[self._belief.number[name]]
        crossing = np.flatnonzero(own[candidates.first] != own[candidates.second])
        if not len(crossing):
            return Obstacle.CAP if np.isfinite(candidates.room[own[candidates.first]]).any() else Obstacle.NO_OPPONENT
        if not self._hopeless[crossing].all():
            return Obstacle.CAP
        closest = crossing[np.abs(candidates.gap[crossing]).argmin()]
        is_above = (candidates.gap[closest] > 0) == own[candidates.first[closest]]
        return Obstacle.TOO_STRONG if is_above else Obstacle.TOO_WEAK

    def _final_reference(self, goal: Goal, table: RatingTable | None, measured: dict[str, float]) -> Array:
        """The table's weights, with full weight for each target that is yet to earn it and that can."""
        belief, weights = self._belief, np.zeros(len(self._belief.names))
        is_rough = np.array([measured.get(name, np.inf) > 2 * goal.error for name in belief.names])
        targets = np.array([belief.number[name] for name in goal.targets or goal.entrants])
        early = [i for i in targets if is_rough[i] and belief.games[i] < _EARLY_GAMES and belief.names[i] != ZERO]
        if table:
            rated = [belief.number[name] for name in measured]
            weights[rated] = table.weights[rated] / table.weights[rated].max(initial=1e-300)
        promised = weights.copy()
        if early:  # Others that are known only roughly will lose their weight as the targets become known.
            promised[is_rough] = 0
        promised[early] = 1
        islands = np.unique(self._island[targets])
        main_island = islands[np.bincount(self._island, promised + weights)[islands].argmax()]
        weights = np.where(self._island == main_island, promised, 0 if early else weights)
        if np.count_nonzero(weights) < 2:  # Nobody is measured against itself.
            weights[self._partner_for(int(weights.argmax()), targets)] = 1
        return weights / float(weights.sum())

    def _partner_for(self, alone: int, targets: Array) -> int:
        """Who will probably share the reference with this entrant: the nearest in its island, a target if any."""
        names, strengths = self._belief.names, self._belief.strengths

        def unsuitability(other: int) -> tuple[bool, bool, bool, float]:
            is_apart = self._island[other] != self._island[alone]
            return is_apart, other not in targets, names[other] == ZERO, abs(strengths[other] - strengths[alone])

        return min((other for other in range(len(names)) if other != alone), key=unsuitability)

    def _least_variances(self) -> Array:
        """The variances that would remain if every useful pairing played without end."""
        islands, n = int(self._island.max()) + 1, len(self._island)
        if islands == 1:
            return np.zeros(len(self.names))
        # The entrants of each island would then move as one. Adding one to the covariance only frees their mean.
        members = sparse.csr_array((np.ones(n), (np.arange(n), self._island)))
        precision = members.T @ np.linalg.solve(self._belief.covariance + 1, members.toarray())
        return self.contrasts.variances(members @ (members @ np.linalg.inv(precision)).T)
