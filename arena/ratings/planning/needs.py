"""Finding the entrants whose confidence intervals are too wide, and those that more games cannot help.

The method is outlined under "Playing to a target" in docs/ratings.md. Variances are in squared log-odds.

    margin          the half-width of a 95% interval, in Elo
    measured        a margin from the Elo table, whose errors are clustered by set-up
    i.i.d. margin   the margin that the same games would give if they were independent
    error           the largest margin that an entrant may keep
    island          a set of entrants that are connected by pairings still worth playing
"""

import numpy as np
from scipy import sparse, special

from arena.ratings.fit.contrasts import Contrasts
from arena.ratings.fit.model import ELO, Array, components
from arena.ratings.planning.belief import Belief
from arena.ratings.planning.candidates import Candidates
from arena.ratings.planning.goal import Goal, Obstacle
from arena.ratings.tables.table import ZERO, RatingTable

LINK_ERROR = 5.0
"""An entrant that needs only a rough rating may have a margin of this many times the goal's error."""
MARGIN_PER_SD = float(special.ndtri(0.975)) * ELO
"""The half-width in Elo of a 95% interval whose standard error is one unit of log-odds."""
_RELIABLE = 2.5
"""The multiple of the target error below which the planner trusts an entrant's measured margin of error.

The test uses the margin that the entrant's games would give if they were independent. While that is wider, there are so
few games that the measured margin is too noisy to plan by.
"""
_FEW_STARTS, _SETTLED = 3.0, 50.0
"""The thresholds for deciding that an entrant needs more starting positions rather than more games.

Its measured margin of error is compared with the margin that independent games would give. The first must be over
`_FEW_STARTS` times the second, and the second under `_SETTLED` Elo: for example, ±100 against ±30.
"""
_EARLY_GAMES = 200
"""The number of games below which an entrant that is still roughly rated counts as new.

Confidence intervals are measured against a weighted mean of the entrants. A new entrant's present weight in that mean
is a poor guide to its final weight, so the planner assumes full weight.
"""
_NEAR_LEAST, _GIVE_UP = 1.25, 1.5
"""Multiples of the least variance that unlimited games could give. The planner never aims below `_NEAR_LEAST` times
that variance. An entrant whose goal is lower still is given up once it is within `_GIVE_UP` times that variance.
"""


def too_wide(goal: Goal, measured: dict[str, float]) -> dict[str, float]:
    """Return the entrants that need more games, each with the largest margin in Elo that it may keep.

    Args:
        goal: The targets and their error.
        measured: The present margins, from `measured_margins`. An entrant that is missing always needs games.
    """
    errors = dict.fromkeys(goal.linked, LINK_ERROR * goal.error) | dict.fromkeys(goal.targets, goal.error)
    return {name: error for name, error in errors.items() if measured.get(name, np.inf) > error}


def measured_margins(goal: Goal, table: RatingTable | None) -> dict[str, float]:
    """Return the half-widths of the 95% intervals in Elo, keyed by entrant.

    If the entrants form several groups that no games connect, only the group with the most entrants of `goal.targets`
    is included. An entrant is left out if its interval is only a bound from winning or losing every game.
    """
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
    """Return the entrants in `errors` whose intervals have stopped narrowing because starting positions repeat."""
    independent = MARGIN_PER_SD * np.sqrt(table.contrasts.variances(table.fit.covariance))
    return [
        name
        for i, name in enumerate(table.names)
        if name in errors
        and table.estimates.bound[i] is None
        and independent[i] < min(_SETTLED, table.estimates.below[i] / _FEW_STARTS)
    ]


class Needs:
    """The entrants whose intervals are too wide, with the variances that the planner must reduce.

    Attributes:
        names: The n entrants that need more games.
        errors: Shape [n]. The largest margin that each may keep, in Elo.
        margins: Shape [n]. The present margin in Elo, or an estimate if there are too few games to measure it.
        contrasts: Each entrant's difference from the baseline that is expected when play ends.
        variances: Shape [n]. The variance of that difference in squared log-odds, treating the games as independent.
            Further games are assumed to shrink it in proportion to the squared margin.
        obstacles: The entrants whose intervals cannot be narrowed enough, each with the reason.
        useful: The candidate pairings that may play more, and are neither hopeless nor needlessly lopsided.
    """

    def __init__(self, goal: Goal, table: RatingTable | None, belief: Belief, candidates: Candidates) -> None:
        measured = measured_margins(goal, table)
        errors = too_wide(goal, measured)
        self.names, self.errors = list(errors), np.array(list(errors.values()), float)
        self._belief, self._candidates = belief, candidates
        self._entrants = np.array([belief.number[name] for name in self.names])
        self._hopeless = candidates.are_hopeless(belief.covariance)
        self.useful = candidates.only(~self._hopeless & (candidates.room > 0)).without_needless_gaps(len(belief.names))
        # An island is a connected component of the useful pairings. Games can only refine differences within an island.
        self._island = components(len(belief.names), self.useful.first, self.useful.second)
        self._baseline = self._final_baseline(goal, table, measured)
        self.contrasts = Contrasts.from_others(self._entrants, np.zeros_like(self._entrants), self._baseline[None])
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
        """Convert desired margins of error to the variances that would give them, but no lower than games can reach.

        Args:
            margins: Shape [n]. The desired margin of each entrant in `names`, in Elo.
            chosen: Shape [n], bool. The entrants to plan for.

        Returns:
            Shape [n], in squared log-odds. Infinite for entrants that are not chosen or have been given up.
        """
        is_wanted = chosen & ~np.isin(self.names, list(self.obstacles))
        return np.where(is_wanted, np.maximum(self.variances * (margins / self.margins) ** 2, self._floors), np.inf)

    def obstacle_to(self, name: str) -> Obstacle:
        """Return the reason why more games cannot narrow an entrant's confidence interval.

        The reason is found from the pairings that would link the entrant's connected component to the other entrants.
        For example, it is `TOO_STRONG` if all the outside opponents are far too weak to give informative games.
        """
        candidates, own = self._candidates, self._island == self._island[self._belief.number[name]]
        crossing = np.flatnonzero(own[candidates.first] != own[candidates.second])
        if not len(crossing):
            return Obstacle.CAP if np.isfinite(candidates.room[own[candidates.first]]).any() else Obstacle.NO_OPPONENT
        if not self._hopeless[crossing].all():
            return Obstacle.CAP
        closest = crossing[np.abs(candidates.gap[crossing]).argmin()]
        is_above = (candidates.gap[closest] > 0) == own[candidates.first[closest]]
        return Obstacle.TOO_STRONG if is_above else Obstacle.TOO_WEAK

    def _final_baseline(self, goal: Goal, table: RatingTable | None, measured: dict[str, float]) -> Array:
        """Predict each entrant's final weight in the baseline: the mean rating that intervals are measured against.

        The prediction starts from the table's present weights. An entrant that is being rated and still has few games
        is given full weight, provided that informative pairings connect it to the main body of entrants.

        Returns:
            Shape [entrants]. Weights that sum to 1.
        """
        belief, weights = self._belief, np.zeros(len(self._belief.names))
        is_rough = np.array([measured.get(name, np.inf) > 2 * goal.error for name in belief.names])
        targets = np.array([belief.number[name] for name in goal.targets or goal.entrants])
        # Targets that sweep every built-in become the baseline only once they have about as many games as those.
        enough = max([_EARLY_GAMES, *(belief.games[belief.number[name]] for name in goal.guesses if name in measured)])
        early = [i for i in targets if is_rough[i] and belief.games[i] < enough and belief.names[i] != ZERO]
        # A target that has games but no interval has swept or been swept, and may never join the baseline.
        early = [i for i in early if belief.names[i] in measured or not belief.games[i]] or early
        if table:
            rated = [belief.number[name] for name in measured]
            weights[rated] = table.weights[rated] / table.weights[rated].max(initial=1e-300)
        promised = weights.copy()
        if early:  # Other entrants with rough ratings will lose their weight once the targets are well rated.
            promised[is_rough] = 0
        promised[early] = 1
        islands = np.unique(self._island[targets])
        main_island = islands[np.bincount(self._island, promised + weights)[islands].argmax()]
        weights = np.where(self._island == main_island, promised, 0 if early else weights)
        if np.count_nonzero(weights) < 2:  # An entrant cannot be its own baseline, so add a second member.
            weights[self._partner_for(int(weights.argmax()), targets)] = 1
        return weights / float(weights.sum())

    def _partner_for(self, alone: int, targets: Array) -> int:
        """Return the index of a second entrant for the baseline, the mean rating that intervals are measured against.

        This is needed when entrant `alone` would be the only member. In order of importance, the choice prefers an
        entrant in the same connected component, one of `targets` (an array of indices), one other than `random`, and
        the one nearest in strength.
        """
        names, strengths = self._belief.names, self._belief.strengths

        def unsuitability(other: int) -> tuple[bool, bool, bool, float]:
            is_apart = self._island[other] != self._island[alone]
            return is_apart, other not in targets, names[other] == ZERO, abs(strengths[other] - strengths[alone])

        return min((other for other in range(len(names)) if other != alone), key=unsuitability)

    def _least_variances(self) -> Array:
        """Return the variances, of shape [n], that would remain if every useful pairing played unlimited games."""
        islands, n = int(self._island.max()) + 1, len(self._island)
        if islands == 1:
            return np.zeros(len(self.names))
        # Differences within an island would be exact, so each island acts as one parameter. Adding 1 to the centred
        # covariance gives the overall mean a variance, which makes the matrix invertible and changes no difference.
        members = sparse.csr_array((np.ones(n), (np.arange(n), self._island)))
        precision = members.T @ np.linalg.solve(self._belief.covariance + 1, members.toarray())
        return self.contrasts.variances(members @ (members @ np.linalg.inv(precision)).T)
