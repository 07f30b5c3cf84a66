"""Greedy optimal experimental design: choosing the games that most reduce the variances that are too large.

Each step adds pairs of games to the pairings that most reduce a weighted sum of variances per unit of cost, and updates
the covariance by the Woodbury identity. Variances are in squared log-odds. See "Playing to a target" in
docs/ratings.md.

    goal    the variance that a contrast (an entrant's difference from the baseline) should reach
    wide    the contrasts whose variances are above their goals
    share   the number of pairs that one step gives to one pairing
"""

import math
from itertools import count

import numpy as np
from scipy import linalg

from arena.ratings.fit.contrasts import Contrasts
from arena.ratings.fit.model import ELO, Array
from arena.ratings.planning.candidates import Candidates

_SHARES_OF_NEED = 6
"""The number of parts into which an entrant's remaining games are split, so that it meets several opponents."""
_ENTRANTS_PER_PICK = 8
"""The number of entrants needing games for each pairing that one planning step picks: 80 entrants give 10 pairings.

Pairings are picked in batches because the covariance update after each step takes most of the time.
"""
_USUAL_STEPS, _GROWTH = 50, 1.03
"""After `_USUAL_STEPS` steps, the pairs given to each pairing grow by a factor of `_GROWTH` per step. Taking that many
steps means that the number of games needed was underestimated, as happens in a long chain of entrants.
"""
_GOOD_GAP, _GAP_BONUS = 200.0, 0.7
"""The Elo gap at which the planner's bonus for pairing unequal entrants is largest, and the size of that bonus.

The planner values a pairing 45% higher if its entrants are at least 200 Elo apart and both need games. Closer pairings
get a smaller bonus. Pairing only apparent equals would build their luck so far into the pairings, which stretches the
ratings of a large field by 5%.
"""
_MIN_GAIN = 1e-9
"""A reduction in variance below this is treated as rounding error."""


class Design:
    """An experimental design: the pairs of games planned so far, and the covariance expected after playing them.

    Args:
        covariance: Shape [entrants, entrants]. The present covariance of the strengths, in squared log-odds.
        contrasts: The differences whose variances are to be reduced.
        candidates: The pairings to choose from.
        min_share: The fewest pairs to add to a pairing at a time, if it has room for them.

    Attributes:
        pairs: Shape [candidates], int. The number of pairs planned for each candidate, initially zero.
    """

    def __init__(self, covariance: Array, contrasts: Contrasts, candidates: Candidates, min_share: int) -> None:
        self._covariance = covariance.copy()
        self._contrasts, self._candidates, self._min_share = contrasts, candidates, min_share
        self._information = candidates.information(candidates.variances(covariance))
        both_wide = np.isin([candidates.first, candidates.second], contrasts.parameter).all(0)
        spread = both_wide * np.minimum(np.abs(candidates.gap) * ELO / _GOOD_GAP, 1) ** 2
        self._appeal = (1 + _GAP_BONUS * spread) / candidates.cost
        self.pairs = np.zeros(len(candidates.first), int)

    @property
    def variances(self) -> Array:
        """Shape [contrasts]. The variances expected after the pending and planned games, in squared log-odds."""
        return self._contrasts.variances(self._covariance)

    def expect(self, pending: Candidates, pairs: Array) -> None:
        """Update the covariance for pairs of games that are being played, and whose results are not known yet.

        Args:
            pending: The pairings in play. They need not be among the design's candidates.
            pairs: Shape [pending], int. The number of pairs of each.
        """
        involved, ends = np.unique(np.r_[pending.first, pending.second], return_inverse=True)
        weights = np.zeros((len(involved), len(involved)))
        np.add.at(weights, tuple(ends.reshape(2, -1)), pairs * pending.information(pending.variances(self._covariance)))
        weights += weights.T
        # The games add this graph Laplacian to the precision. Woodbury's identity needs only the entrants involved.
        laplacian, effects = np.diag(weights.sum(1)) - weights, self._covariance[involved]
        gain = linalg.solve(np.eye(len(involved)) + laplacian @ effects[:, involved], laplacian, check_finite=False)
        self._covariance -= effects.T @ (gain @ effects)

    def trust_belief(self) -> None:
        """Treat the estimated rating gaps as exact when computing how informative further games would be.

        This is used to forecast later rounds of games, by which time the gaps will be better known.
        """
        self._information = self._candidates.information(gap_variances=0.0)

    def narrow(self, goals: Array, max_pairs: float = math.inf, *, chains: bool = False) -> None:
        """Plan more pairs of games until every rating's variance meets its goal, or until no candidate pairing helps.

        Args:
            goals: Shape [contrasts]. The variances to reach, in squared log-odds. Infinity ignores a contrast.
            max_pairs: Stop once the whole design has this many pairs.
            chains: Whether to score a pairing by the benefit of its first game, ignoring the diminishing returns of
                later ones. This lets the planner connect two distant entrants through a chain of evenly matched
                pairings (A plays B, B plays C, and so on). Otherwise it would never start such a chain, since each link
                is worth little until the others exist.
        """
        picks = 0
        for step in count():
            room = max_pairs - self.pairs.sum()
            variances = self.variances
            if room <= 0 or not len(wide := np.flatnonzero(variances > goals)):
                return
            picks = max(math.ceil(len(wide) / _ENTRANTS_PER_PICK), picks * 3 // 4)
            # One pair of games between equal entrants has a Fisher information of ½.
            needed = 2 * float(np.median(1 / goals[wide] - 1 / variances[wide]))
            share = max(needed / _SHARES_OF_NEED, self._min_share) * _GROWTH ** max(step - _USUAL_STEPS, 0)
            share = max(math.ceil(min(share, room / picks)), self._min_share)
            shares = np.minimum(share, self._candidates.room - self.pairs).astype(int)
            # Favour the contrasts furthest from their goals, so they play while their opponents also need games.
            urgency = (1.02 - goals[wide] / variances[wide]) / goals[wide]
            gains = self._gains(wide, urgency, np.zeros_like(shares) if chains else shares)
            if not len(chosen := self._best(np.where(shares > 0, gains, 0), picks)):
                return
            self._add(chosen, shares[chosen])

    def _gains(self, wide: Array, weights: Array, shares: Array) -> Array:
        """Score each candidate pairing by its reduction of a weighted sum of variances, per game pair and unit of cost.

        Args:
            wide: Shape [k], int. The indices of the contrasts whose variances are above their goals.
            weights: Shape [k]. The weight of each of those variances in the sum.
            shares: Shape [candidates], int. The pairs that each candidate would get, which have diminishing returns.

        Returns:
            Shape [candidates].
        """
        candidates = self._candidates
        influence = (self._contrasts[wide] @ self._covariance * np.sqrt(weights[:, None])).astype(np.float32)
        if len(wide) * len(candidates.first) < self._covariance.size:
            overlap = ((influence[:, candidates.first] - influence[:, candidates.second]) ** 2).sum(0)
        else:  # The same sums as a matrix product, which is quicker when many contrasts are above their goals.
            overlap = candidates.variances(influence.T @ influence)
        diminishing = 1 + shares * self._information * candidates.variances(self._covariance)
        gains: Array = overlap * self._information / diminishing * self._appeal
        return gains

    def _best(self, gains: Array, picks: int) -> Array:
        """Return the indices of up to `picks` candidates with the highest `gains` (shape [candidates]).

        No entrant appears twice, and each chosen gain is more than half of the highest.
        """
        good = np.flatnonzero(gains > max(gains.max(initial=0) / 2, _MIN_GAIN))
        chosen: list[int] = []
        busy: set[int] = set()
        for candidate in good[np.argsort(-gains[good], kind="stable")]:
            entrants = (self._candidates.first[candidate], self._candidates.second[candidate])
            if busy.isdisjoint(entrants):
                busy.update(entrants)
                chosen.append(candidate)
                if len(chosen) == picks:
                    break
        return np.array(chosen, int)

    def _add(self, chosen: Array, shares: Array) -> None:
        """Add pairs of games to the design, and update the covariance by the Woodbury identity.

        Args:
            chosen: Shape [k], int. The indices of the candidates.
            shares: Shape [k], int. The number of pairs to add to each.
        """
        self.pairs[chosen] += shares
        first, second = self._candidates.first[chosen], self._candidates.second[chosen]
        effects = self._covariance[first] - self._covariance[second]
        noise = np.diag(1 / (shares * self._information[chosen]))
        factor = np.linalg.cholesky(noise + effects[:, first] - effects[:, second])
        explained = linalg.solve_triangular(factor, effects, lower=True, check_finite=False)
        self._covariance -= explained.T @ explained
