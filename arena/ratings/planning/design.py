"""Greedy experimental design: adding the pairs that most reduce the variances that are still too large."""

import math
from itertools import count

import numpy as np
from scipy import linalg

from arena.ratings.fit.contrasts import Contrasts
from arena.ratings.fit.model import ELO, Array
from arena.ratings.planning.candidates import Candidates

_SHARES_OF_NEED = 3
"""A pairing gets at most about a third of what an entrant still needs, so that each meets several opponents."""
_ENTRANTS_PER_PICK = 8
"""A step picks one pairing for every so many entrants in need, since updating the covariance is what takes time."""
_USUAL_STEPS, _GROWTH = 50, 1.03
"""After this many steps the need was underestimated, as in a long chain, and the shares grow by this factor a step."""
_GOOD_GAP, _GAP_BONUS = 200.0, 0.45
"""Two entrants that both need games are valued higher by this share when so many Elo apart, and by less when closer.
Matching only those that seem equal so far would build their luck into the pairings, and stretch a large field by 5%."""
_MIN_GAIN = 1e-9
"""A smaller gain is a rounding error."""


class Design:
    """Pairs that are planned but not played, and the covariance that the ratings would have after them.

    Attributes:
        pairs: by candidate, the pairs planned so far.
    """

    def __init__(self, covariance: Array, contrasts: Contrasts, candidates: Candidates, min_share: int) -> None:
        """Begin with no pairs. `contrasts` are the differences whose variances matter."""
        self._covariance = covariance.copy()
        self._contrasts, self._candidates, self._min_share = contrasts, candidates, min_share
        self._information = candidates.information(candidates.variances(covariance))
        both_wide = np.isin([candidates.first, candidates.second], contrasts.parameter).all(0)
        spread = both_wide * np.minimum(np.abs(candidates.gap) * ELO / _GOOD_GAP, 1) ** 2
        self._appeal = (1 + _GAP_BONUS * spread) / candidates.cost
        self.pairs = np.zeros(len(candidates.first), int)

    def trust_belief(self) -> None:
        """Value further pairs as if the gaps were known, which suits a forecast of the rounds after the next."""
        self._information = self._candidates.information(gap_variances=0.0)

    def narrow(self, goals: Array, max_pairs: float = math.inf, *, chains: bool = False) -> None:
        """Add pairs until each contrast's variance is within its goal, or until `max_pairs` are planned.

        With `chains`, a pairing is valued by its first game and not by its whole share. Otherwise a chain of close
        pairings would never be begun, since each link is worth little until the others are there.
        """
        picks = 0
        for step in count():
            room = max_pairs - self.pairs.sum()
            variances = self._contrasts.variances(self._covariance)
            if room <= 0 or not len(wide := np.flatnonzero(variances > goals)):
                return
            picks = max(math.ceil(len(wide) / _ENTRANTS_PER_PICK), picks * 3 // 4)
            # An even pair carries an information of a half.
            needed = 2 * float(np.median(1 / goals[wide] - 1 / variances[wide]))
            share = max(needed / _SHARES_OF_NEED, self._min_share) * _GROWTH ** max(step - _USUAL_STEPS, 0)
            share = max(math.ceil(min(share, room / picks)), self._min_share)
            shares = np.minimum(share, self._candidates.room - self.pairs).astype(int)
            # Those furthest from their goals come first, while their opponents still gain from the games too.
            urgency = (1.02 - goals[wide] / variances[wide]) / goals[wide]
            gains = self._gains(wide, urgency, np.zeros_like(shares) if chains else shares)
            if not len(chosen := self._best(np.where(shares > 0, gains, 0), picks)):
                return
            self._add(chosen, shares[chosen])

    def _gains(self, wide: Array, weights: Array, shares: Array) -> Array:
        """By candidate, how much its share would reduce the weighted sum of the wide variances, for a unit of cost."""
        candidates = self._candidates
        influence = (self._contrasts[wide] @ self._covariance * np.sqrt(weights[:, None])).astype(np.float32)
        if len(wide) * len(candidates.first) < self._covariance.size:
            overlap = ((influence[:, candidates.first] - influence[:, candidates.second]) ** 2).sum(0)
        else:  # The same sums, by a matrix product that is quicker when many are wide.
            overlap = candidates.variances(influence.T @ influence)
        diminishing = 1 + shares * self._information * candidates.variances(self._covariance)
        gains: Array = overlap * self._information / diminishing * self._appeal
        return gains

    def _best(self, gains: Array, picks: int) -> Array:
        """Up to that many of the best candidates, with no entrant twice, and none far worse than the first."""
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
        """Plan these pairs, and update the covariance by the Woodbury identity."""
        self.pairs[chosen] += shares
        first, second = self._candidates.first[chosen], self._candidates.second[chosen]
        effects = self._covariance[first] - self._covariance[second]
        noise = np.diag(1 / (shares * self._information[chosen]))
        factor = np.linalg.cholesky(noise + effects[:, first] - effects[:, second])
        explained = linalg.solve_triangular(factor, effects, lower=True, check_finite=False)
        self._covariance -= explained.T @ explained
