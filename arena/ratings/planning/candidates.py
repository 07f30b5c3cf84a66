"""The pairings that the planner chooses from."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import minimum_spanning_tree

from arena.ratings.fit.model import ELO, Array
from arena.ratings.planning.belief import Belief
from arena.ratings.planning.goal import Goal

LOPSIDED_GAP = 450.0
"""A pairing with a wider gap in Elo is played only where no chain of closer ones can do instead."""
HOPELESS_GAP = 550.0
"""A pairing is hopeless if its gap in Elo exceeds this by a standard error. The weaker then scores under 4%."""
_NEIGHBOUR_GROWTH = 1.15
"""In order of strength, an entrant's candidates are its nearest neighbours, then others ever further apart."""


@dataclass(frozen=True, slots=True)
class Candidates:
    """Pairings, as arrays with one entry for each.

    Attributes:
        first, second: the two entrants, by their numbers in the belief.
        gap: how far the first is believed to be above the second, in log-odds.
        room: how many more pairs it may play, which may be infinite.
        cost: of a game, relative to one between two typical targets.
    """

    first: Array
    second: Array
    gap: Array
    room: Array
    cost: Array

    def variances(self, covariance: Array) -> Array:
        """The variance of each gap."""
        own = covariance.diagonal()
        variances: Array = np.maximum(own[self.first] + own[self.second] - 2 * covariance[self.first, self.second], 0)
        return variances

    def information(self, gap_variances: Array | float) -> Array:
        """The Fisher information in one pair, averaged over the uncertainty of the gap (MacKay's approximation)."""
        flattening = 1 / np.sqrt(1 + np.pi / 8 * gap_variances)
        expected = special.expit(flattening * self.gap)
        information: Array = 2 * flattening * expected * (1 - expected)
        return information

    def are_hopeless(self, covariance: Array) -> Array:
        hopeless: Array = np.abs(self.gap) - np.sqrt(self.variances(covariance)) > HOPELESS_GAP / ELO
        return hopeless

    @property
    def are_lopsided(self) -> Array:
        lopsided: Array = np.abs(self.gap) > LOPSIDED_GAP / ELO
        return lopsided

    def only(self, chosen: Array) -> Self:
        return type(self)(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def without_needless_gaps(self, entrants: int) -> Self:
        """The candidates less the lopsided ones, but for the closest that keep the same entrants connected."""
        if not self.are_lopsided.any():
            return self
        ends = (self.first.astype(np.int32), self.second.astype(np.int32))  # Older scipy needs 32 bits here.
        tree = minimum_spanning_tree(sparse.csr_array((1 + np.abs(self.gap), ends), (entrants, entrants)))
        return self.only(~self.are_lopsided | (sparse.csr_array(tree + tree.T)[ends] > 0))


def candidates_for(goal: Goal, belief: Belief) -> Candidates:
    """The goal's own pairings if it lists them, and otherwise pairings of entrants that are near in strength."""
    if goal.pairs_left is None:
        first, second = _neighbours(np.array([belief.number[name] for name in goal.entrants]), belief.strengths)
        room = np.full(len(first), np.inf)
    else:
        playable = set(goal.entrants)
        allowed = [pairing for pairing in goal.pairs_left if playable.issuperset(pairing)]
        first, second = np.array([[belief.number[name] for name in each] for each in allowed], int).reshape(-1, 2).T
        room = np.array([max(goal.pairs_left[pairing], 0) for pairing in allowed], float)
    costs = _relative_costs(goal, belief.names)
    gap = belief.strengths[first] - belief.strengths[second]
    return Candidates(first, second, gap, room, (costs[first] + costs[second]) / 2)


def _neighbours(entrants: Array, strengths: Array) -> tuple[Array, Array]:
    ranked = entrants[np.argsort(strengths[entrants].round(3), kind="stable")]
    lower, higher, distance = [ranked[:0]], [ranked[:0]], 1
    while distance < len(ranked):
        lower.append(ranked[:-distance])
        higher.append(ranked[distance:])
        distance = max(distance + 1, int(distance * _NEIGHBOUR_GROWTH))
    first, second = np.sort([np.concatenate(lower), np.concatenate(higher)], 0)
    return first, second


def _relative_costs(goal: Goal, names: list[str]) -> Array:
    """Each entrant's cost over the median target's, and at least one.

    Slow opponents are avoided, but fast ones are not sought: generations would otherwise be compared only through
    one cheap built-in, and rated by how well they exploit it.
    """
    known = [goal.costs[name] for name in goal.targets if goal.costs.get(name)]
    if not known:
        return np.ones(len(names))
    costs: Array = np.maximum(np.array([goal.costs.get(name, 0.0) for name in names]) / np.median(known), 1)
    return costs
