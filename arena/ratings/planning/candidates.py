"""The candidate pairings that the planner chooses from, with their cost and Fisher information.

A pairing's *gap* is the estimated difference in strength between its two entrants, in natural log-odds. The information
in a pair of games is averaged over the uncertainty of the gap by MacKay's approximation.
"""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import minimum_spanning_tree

from arena.ratings.fit.model import ELO, Array
from arena.ratings.planning.belief import Belief
from arena.ratings.planning.goal import Goal, Pairing

LOPSIDED_GAP = 450.0
"""A pairing with a wider Elo gap is *lopsided*. It is played only if no chain of closer pairings can replace it."""
HOPELESS_GAP = 550.0
"""A pairing is *hopeless* if its Elo gap exceeds this by a standard error. The weaker entrant then scores under 4%."""
_NEIGHBOUR_GROWTH = 1.15
"""The factor by which the distance in rank grows from one of an entrant's possible opponents to the next.

An entrant may thus meet those 1, 2, ..., 14 ranks away, but then only those 16, 18, 20, 23, ... ranks away.
"""


@dataclass(frozen=True, slots=True)
class Candidates:
    """The pairings (two entrants each) that the planner may give games to, as arrays of shape [candidates].

    Attributes:
        first: The index in `Belief.names` of one entrant.
        second: The index of the other entrant.
        gap: The estimated strength of `first` minus that of `second`, in log-odds.
        room: How many more pairs of games the pairing may play. It may be infinite.
        cost: The cost of one game, relative to a game between two targets of median cost.
    """

    first: Array
    second: Array
    gap: Array
    room: Array
    cost: Array

    def variances(self, covariance: Array) -> Array:
        """Compute the variance of the strength difference within each candidate pairing.

        Args:
            covariance: Shape [entrants, entrants]. The covariance of the strengths.

        Returns:
            Shape [candidates], in the unit of `covariance`.
        """
        own = covariance.diagonal()
        variances: Array = np.maximum(own[self.first] + own[self.second] - 2 * covariance[self.first, self.second], 0)
        return variances

    def information(self, gap_variances: Array | float) -> Array:
        """Compute the Fisher information in one pair of games, averaged over the uncertainty of the rating gap.

        The average uses MacKay's approximation.

        Args:
            gap_variances: Shape [candidates], or a scalar. The variance of each gap, in squared log-odds.

        Returns:
            Shape [candidates].
        """
        flattening = 1 / np.sqrt(1 + np.pi / 8 * gap_variances)
        expected = special.expit(flattening * self.gap)
        information: Array = 2 * flattening * expected * (1 - expected)
        return information

    def are_hopeless(self, covariance: Array) -> Array:
        """Return which pairings' rating gaps exceed `HOPELESS_GAP` by more than a standard error.

        Args:
            covariance: Shape [entrants, entrants]. The covariance of the strengths, in squared log-odds.

        Returns:
            Shape [candidates], bool.
        """
        hopeless: Array = np.abs(self.gap) - np.sqrt(self.variances(covariance)) > HOPELESS_GAP / ELO
        return hopeless

    @property
    def are_lopsided(self) -> Array:
        """Shape [candidates], bool. Whether each pairing's rating gap is wider than `LOPSIDED_GAP`."""
        lopsided: Array = np.abs(self.gap) > LOPSIDED_GAP / ELO
        return lopsided

    def only(self, chosen: Array) -> Self:
        """Return the candidates that a boolean mask of shape [candidates] selects."""
        return type(self)(*(getattr(self, column.name)[chosen] for column in fields(self)))

    def without_needless_gaps(self, entrants: int) -> Self:
        """Drop the pairings with a very wide Elo gap, except the closest ones needed to keep the entrants connected.

        Args:
            entrants: The total number of entrants.
        """
        if not self.are_lopsided.any():
            return self
        ends = (self.first.astype(np.int32), self.second.astype(np.int32))  # Older SciPy needs 32-bit indices.
        tree = minimum_spanning_tree(sparse.csr_array((1 + np.abs(self.gap), ends), (entrants, entrants)))
        return self.only(~self.are_lopsided | (sparse.csr_array(tree + tree.T)[ends] > 0))


def candidates_for(goal: Goal, belief: Belief) -> Candidates:
    """Return the pairings in `goal.pairs_left` if that is given, and otherwise pairings of similar strength."""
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


def candidates_among(pairings: Iterable[Pairing], belief: Belief) -> Candidates:
    """Return exactly these pairings as candidates, with equal costs and no limit on their number of games."""
    first, second = np.array([[belief.number[name] for name in each] for each in pairings], int).reshape(-1, 2).T
    gap = belief.strengths[first] - belief.strengths[second]
    return Candidates(first, second, gap, np.full(len(gap), np.inf), np.ones(len(gap)))


def _neighbours(entrants: Array, strengths: Array) -> tuple[Array, Array]:
    """Pair each entrant with its neighbours in order of strength, and more sparsely with distant entrants.

    Args:
        entrants: Shape [k], int. The indices of the entrants that may play.
        strengths: Shape [all entrants], in log-odds.

    Returns:
        The smaller and the larger entrant index of each pairing, each of shape [candidates].
    """
    ranked = entrants[np.argsort(strengths[entrants].round(3), kind="stable")]
    lower, higher, distance = [ranked[:0]], [ranked[:0]], 1
    while distance < len(ranked):
        lower.append(ranked[:-distance])
        higher.append(ranked[distance:])
        distance = max(distance + 1, int(distance * _NEIGHBOUR_GROWTH))
    first, second = np.sort([np.concatenate(lower), np.concatenate(higher)], 0)
    return first, second


def _relative_costs(goal: Goal, names: list[str]) -> Array:
    """Return each entrant's time per game, divided by the median of the entrants to rate. The shape is [len(names)].

    No value is below 1, so the planner avoids slow opponents but does not seek out fast ones. Otherwise generations
    would be compared only through one cheap built-in, and rated by how well they exploit it.
    """
    known = [goal.costs[name] for name in goal.targets if goal.costs.get(name)]
    if not known:
        return np.ones(len(names))
    costs: Array = np.maximum(np.array([goal.costs.get(name, 0.0) for name in names]) / np.median(known), 1)
    return costs
