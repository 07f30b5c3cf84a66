"""The bounds that sweeps put on differences of rating.

A sweep is a set of games that one party won without exception. Its likelihood is flat on one side, so an interval from
the curvature would put even 40–0 in doubt. Instead we ask how far the winners could fall before the sweep became
unlikely. That is the exact binomial bound, and docs/ratings.md says how several of them are combined.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import shortest_path

from arena.ratings.fit.model import ELO, Array, RatingModel

_CHANCES = np.array([0.999, 0.9, 0.7, 0.5, 0.35, 0.25, 0.16, 0.1, 0.05, 0.025, 0.01, 1e-3, 1e-5, 1e-9])
"""The chances of a sweep at which bounds are computed. Others are interpolated."""
_MEDIAN, _TAIL = list(_CHANCES).index(0.5), list(_CHANCES).index(0.025)
_Z = -special.ndtri(_CHANCES)


@dataclass(frozen=True, slots=True)
class Limit:
    """How far, in Elo, a contrast can lie below its fitted value, at each of several levels of confidence."""

    falls: Array

    @property
    def reach(self) -> float:
        """The distance down to the end of the 95% interval."""
        return max(float(self.falls[_TAIL]), 0.0)

    def confidence(self, fall: float) -> float:
        """The confidence that the truth is less than `fall` below the fitted value.

        A sweep is never evidence against its winners, so for a positive `fall` this is at least a half.
        """
        confidence = float(special.ndtr(np.interp(fall, self.falls, _Z)))
        return max(confidence, 0.5) if fall > 0 else confidence


class _Sweeps:
    """Numbered sets of one-sided pairings, each with the bound that it gives on its own.

    Attributes:
        falls: [sweeps, chances], how far the winners can fall in log-odds before the sweep has only that chance.
        leads: sparse [sweeps, parameters], the contrast that each bounds: the winners' mean lead in those games.
    """

    def __init__(self, model: RatingModel, odds: Array, pairings: Array, sweep: Array, allowance: float = 0.0) -> None:
        """`sweep` numbers the set of each of `pairings`. `allowance` is added to −log(chance)."""
        sign = np.where(model.scored[pairings] > 0, 1.0, -1.0)
        lead, weight = sign * odds[pairings], _counted_games(model, pairings, sweep)
        self.falls = np.stack([_fall(lead, weight, sweep, allowance - np.log(chance)) for chance in _CHANCES], 1)
        share = weight * special.expit(self.falls[sweep, _TAIL] - lead)
        share *= sign / np.bincount(sweep, share)[sweep]
        self.leads = sparse.csr_array((share, (sweep, pairings)), (len(self.falls), len(odds))) @ model.design

    def limit(self, contrast: Array, influence: Array, weights: Array, covariance: Array) -> Limit:
        """The limit on a contrast that is a weighted sum of these sweeps' leads, plus a part with an ordinary error.

        Medians add, and distances from the median add in squares (Zou and Donner's method of variance recovery).
        """
        explained = self.leads.T @ weights
        used = np.flatnonzero(explained)
        variance_of_rest = (contrast - explained) @ (influence - explained[used] @ covariance[used])
        falls = self.falls[weights > 0] * weights[weights > 0, None]
        squares = ((falls - falls[:, [_MEDIAN]]) ** 2).sum(0) + _Z**2 * max(variance_of_rest, 0)
        return Limit(ELO * (falls[:, _MEDIAN].sum() + np.sign(_Z) * np.sqrt(squares)))


class SweepBounds:
    """Finds the lower limit that sweeps put on a contrast. For the upper limit, negate the contrast.

    A contrast is a row of weights over the parameters, and its `influence` is the covariance times that row.
    """

    def __init__(self, model: RatingModel, strengths: Array, covariance: Array) -> None:
        self._model, self._covariance = model, covariance
        self._odds = model.design @ strengths
        self._count = int(model.subgroup.max()) + 1
        doctor, plague = model.subgroup[model.doctor], model.subgroup[model.plague]
        self._pairings = np.flatnonzero(doctor != plague)
        keys = np.where(model.scored > 0, doctor * self._count + plague, plague * self._count + doctor)
        self._keys, self._sweep = np.unique(keys[self._pairings], return_inverse=True)

    def sweeps(self) -> list[tuple[int, int, int]]:
        """For each two subgroups that met: the one that won, the one that lost, and the number of games."""
        games = np.bincount(self._sweep, self._model.played[self._pairings])
        return [(*divmod(int(key), self._count), int(count)) for key, count in zip(self._keys, games, strict=True)]

    def spans_subgroups(self, contrasts: Array) -> Array:
        """For each contrast, whether moving a whole subgroup would change it."""
        return np.array([self._count > 1 and self._by_subgroup(contrast).any() for contrast in contrasts], bool)

    def across_subgroups(self, contrast: Array, influence: Array) -> Limit | None:
        """For a contrast that spans subgroups. None unless sweeps lead from each one added to each one subtracted."""
        if not len(self._keys):
            return None
        totals, weights = self._by_subgroup(contrast), np.zeros(len(self._keys))
        tops, bottoms = np.flatnonzero(totals > 0), np.flatnonzero(totals < 0)
        if not len(tops) or not len(bottoms) or (self._previous[np.ix_(tops, bottoms)] < 0).any():
            return None
        for top in tops:
            for bottom in bottoms:
                weights[self._chain(int(top), int(bottom))] -= totals[top] * totals[bottom] / totals[tops].sum()
        return self._between_subgroups.limit(contrast, influence, weights, self._covariance)

    def within_subgroup(self, contrast: Array, influence: Array, player: int) -> Limit | None:
        """For a contrast that depends on a player who swept some opponents and was swept by all the rest.

        Its wins stop it falling, and its losses stop it rising. None if the player is not of that kind.
        """
        model = self._model
        own = np.flatnonzero((model.doctor == player) | (model.plague == player))
        played, scored = model.played[own], model.scored[own]
        won = (scored > 0) == (model.doctor[own] == player)
        if ((scored > 0) & (scored < played)).any() or won.all() or not won.any():
            return None
        # The wins were picked out after the event, so their chance is judged relative to that of the fit.
        allowance = played @ np.logaddexp(0, np.where(scored > 0, -1, 1) * self._odds[own])
        if allowance > np.log(2):  # The fit did not expect these results, so the gap is not wide.
            return None
        pairings = own[won == (contrast[player] > 0)]
        sweeps = _Sweeps(model, self._odds, pairings, np.zeros(len(pairings), int), allowance)
        return sweeps.limit(contrast, influence, np.abs(contrast[[player]]), self._covariance)

    @cached_property
    def _between_subgroups(self) -> _Sweeps:
        return _Sweeps(self._model, self._odds, self._pairings, self._sweep)

    @cached_property
    def _previous(self) -> Array:
        """[from, to]: the subgroup before `to` on the chain of sweeps with the tightest bound; negative if none."""
        ends = np.array(np.divmod(self._keys, self._count), np.int32)  # Older scipy needs 32 bits here.
        lengths = np.maximum(self._between_subgroups.falls[:, _TAIL], 1e-6)
        graph = sparse.csr_array((lengths, tuple(ends)), (self._count, self._count))
        previous: Array = shortest_path(graph, "D", return_predecessors=True)[1]
        return previous

    def _chain(self, top: int, bottom: int) -> Array:
        """The numbers of the sweeps that lead from subgroup `top` down to `bottom`."""
        keys = []
        while bottom != top:
            above = int(self._previous[top, bottom])
            keys.append(above * self._count + bottom)
            bottom = above
        return np.searchsorted(self._keys, keys)

    def _by_subgroup(self, contrast: Array) -> Array:
        totals = np.bincount(self._model.subgroup, contrast[: self._model.games.players])
        return np.where(np.abs(totals) > 1e-9, totals, 0)


def _counted_games(model: RatingModel, pairings: Array, sweep: Array) -> Array:
    """The games of each pairing, scaled down so that a set-up counts for one pair at most in each sweep."""
    sweep_of_pairing = np.full(len(model.played), -1)
    sweep_of_pairing[pairings] = sweep
    chosen = (sweep_of_pairing >= 0)[model.pairing]
    setup = model.games.setup[chosen]
    span = int(setup.max()) + 1
    setups = np.bincount(np.unique(sweep_of_pairing[model.pairing[chosen]] * span + setup) // span)
    played = model.played[pairings]
    counted: Array = played * np.minimum(1, 2 * setups / np.bincount(sweep, played))[sweep]
    return counted


def _fall(lead: Array, weight: Array, sweep: Array, surprise: float) -> Array:
    """For each sweep, the fall at which −log P(sweep) = Σ weight · log(1 + e^(fall − lead)) equals `surprise`.

    The sum is convex, so Newton's method cannot overshoot from a start above the root. This is not scipy's, whose
    import would add noticeably to every `arena elo` in which `random` lost all its games.
    """
    fall: Array = np.full(sweep.max() + 1, np.inf)
    np.minimum.at(fall, sweep, lead + np.log(np.expm1(np.minimum(surprise / weight, 1))) + surprise / weight)
    for _ in range(100):
        excess = np.bincount(sweep, weight * np.logaddexp(0, fall[sweep] - lead)) - surprise
        step = excess / np.bincount(sweep, weight * special.expit(fall[sweep] - lead))
        fall -= step
        if np.abs(step).max() < 1e-9:
            break
    return fall
