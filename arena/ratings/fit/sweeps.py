"""Exact binomial confidence bounds on rating differences that rest on sweeps.

A *sweep* is a set of games that one party won without exception. Its likelihood is flat on one side, so an interval
from the curvature (a Wald interval) would put even 40–0 in doubt. Instead, this module finds how far the winners' lead
could fall before the sweep became unlikely. The bounds of several sweeps are combined by Zou and Donner's method of
variance recovery. "Sweeps" in docs/ratings.md has the formula.

    subgroup    a largest set of players that have all scored against each other, directly or through others
    lead        the winners' fitted advantage in the games of a sweep, in log-odds
    fall        how far a lead or a contrast lies below its fitted value
    contrast    a weight vector over the parameters
    influence   the covariance of the parameters times a contrast
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import shortest_path

from arena.ratings.fit.model import ELO, Array, RatingModel

_CHANCES = np.array([0.999, 0.9, 0.7, 0.5, 0.35, 0.25, 0.16, 0.1, 0.05, 0.025, 0.01, 1e-3, 1e-5, 1e-9])
"""The probabilities of a sweep (winning every game) at which bounds are computed.

Bounds at other probabilities are interpolated.
"""
_MEDIAN, _TAIL = list(_CHANCES).index(0.5), list(_CHANCES).index(0.025)
_Z = -special.ndtri(_CHANCES)


@dataclass(frozen=True, slots=True)
class Limit:
    """The lower confidence limits of one contrast (rating difference), at several confidence levels.

    Attributes:
        falls: Shape [len(_CHANCES)]. The distance in Elo from the fitted value down to the limit at each level.
    """

    falls: Array

    @property
    def reach(self) -> float:
        """The distance in Elo from the fitted value down to the lower end of the 95% interval."""
        return max(float(self.falls[_TAIL]), 0.0)

    def confidence(self, fall: float) -> float:
        """Return the confidence that the true rating difference exceeds the fitted one minus `fall`, in Elo.

        For a positive `fall` the result is at least 0.5, since winning every game cannot suggest being weaker.
        """
        confidence = float(special.ndtr(np.interp(fall, self.falls, _Z)))
        return max(confidence, 0.5) if fall > 0 else confidence


class _Sweeps:
    """A batch of sweeps, each a set of pairings that one party won entirely, with the bound that each gives alone.

    Args:
        model: The games.
        odds: Shape [all pairings]. Doctor's fitted log-odds in each pairing of the model.
        pairings: Shape [k], int. The indices of the pairings that belong to the sweeps.
        sweep: Shape [k], int. The index of the sweep that each of those pairings belongs to.
        allowance: An amount added to −log(probability) at every level, which loosens the bounds.

    Attributes:
        falls: Shape [sweeps, len(_CHANCES)]. For each probability in `_CHANCES`, how far the winners' lead must drop
            below its fitted value, in log-odds, for their chance of winning every game to equal that probability.
        leads: Sparse, shape [sweeps, parameters]. The contrast that each sweep bounds: its winners' mean lead.
    """

    def __init__(self, model: RatingModel, odds: Array, pairings: Array, sweep: Array, allowance: float = 0.0) -> None:
        sign = np.where(model.scored[pairings] > 0, 1.0, -1.0)
        lead, weight = sign * odds[pairings], _counted_games(model, pairings, sweep)
        self.falls = np.stack([_fall(lead, weight, sweep, allowance - np.log(chance)) for chance in _CHANCES], 1)
        share = weight * special.expit(self.falls[sweep, _TAIL] - lead)
        share *= sign / np.bincount(sweep, share)[sweep]
        self.leads = sparse.csr_array((share, (sweep, pairings)), (len(self.falls), len(odds))) @ model.design

    def limit(self, contrast: Array, influence: Array, weights: Array, covariance: Array) -> Limit:
        """Return the lower limit of a contrast: a weighted sum of the sweeps' leads, plus a part with Gaussian error.

        The medians add, and the distances from the medians add in quadrature (Zou and Donner's method of variance
        recovery).

        Args:
            contrast: Shape [parameters]. The contrast's weights.
            influence: Shape [parameters]. `covariance` times `contrast`.
            weights: Shape [sweeps]. The weight of each sweep's lead in the contrast.
            covariance: Shape [parameters, parameters], in squared log-odds.
        """
        explained = self.leads.T @ weights
        used = np.flatnonzero(explained)
        variance_of_rest = (contrast - explained) @ (influence - explained[used] @ covariance[used])
        falls = self.falls[weights > 0] * weights[weights > 0, None]
        squares = ((falls - falls[:, [_MEDIAN]]) ** 2).sum(0) + _Z**2 * max(variance_of_rest, 0)
        return Limit(ELO * (falls[:, _MEDIAN].sum() + np.sign(_Z) * np.sqrt(squares)))


class SweepBounds:
    """The lower confidence limits that sweeps (one party winning every game) put on contrasts (rating differences).

    For an upper limit, negate the contrast.

    Args:
        model: The games.
        strengths: Shape [parameters]. The fitted parameters, in log-odds.
        covariance: Shape [parameters, parameters]. Their covariance, in squared log-odds.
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
        """Return (winning subgroup, losing subgroup, number of games) for every two subgroups that met.

        A subgroup is a set of players that have all scored against each other, so between two subgroups one won every
        game.
        """
        games = np.bincount(self._sweep, self._model.played[self._pairings])
        return [(*divmod(int(key), self._count), int(count)) for key, count in zip(self._keys, games, strict=True)]

    def spans_subgroups(self, contrasts: Array) -> Array:
        """Return which contrasts would change if all the ratings of one subgroup shifted together.

        A contrast is a rating difference, and a subgroup is a set of players that have all scored against each other.

        Args:
            contrasts: Shape [contrasts, parameters]. The weights.

        Returns:
            Shape [contrasts], bool.
        """
        return np.array([self._count > 1 and self._by_subgroup(contrast).any() for contrast in contrasts], bool)

    def across_subgroups(self, contrast: Array, influence: Array) -> Limit | None:
        """Compute the lower limit of a rating difference between players that only sweeps (N–0 results) connect.

        Args:
            contrast: Shape [parameters]. The contrast's weights.
            influence: Shape [parameters]. The covariance times `contrast`.

        Returns:
            The limit, or None unless a chain of sweeps leads from every subgroup with a positive total weight down to
            every subgroup with a negative one.
        """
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
        """Compute a lower limit for a player that won every game against some opponents, and lost all the rest.

        The player's wins bound its rating from below, and its losses bound its rating from above.

        Args:
            contrast: Shape [parameters]. The contrast's weights.
            influence: Shape [parameters]. The covariance times `contrast`.
            player: The player's index.

        Returns:
            The limit, or None if the player's results are not of that kind, or have a fitted probability under ½.
        """
        model = self._model
        own = np.flatnonzero((model.doctor == player) | (model.plague == player))
        played, scored = model.played[own], model.scored[own]
        won = (scored > 0) == (model.doctor[own] == player)
        if ((scored > 0) & (scored < played)).any() or won.all() or not won.any():
            return None
        # The wins were selected after seeing the results, so their likelihood is taken relative to the fitted one.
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
        """The predecessor matrix of the shortest paths between subgroups, of shape [subgroups, subgroups].

        Entry [a, b] is the subgroup just before b on the chain of sweeps from a to b that has the tightest bound. It is
        negative if there is no chain.
        """
        ends = np.array(np.divmod(self._keys, self._count), np.int32)  # Older SciPy needs 32-bit indices.
        lengths = np.maximum(self._between_subgroups.falls[:, _TAIL], 1e-6)
        graph = sparse.csr_array((lengths, tuple(ends)), (self._count, self._count))
        previous: Array = shortest_path(graph, "D", return_predecessors=True)[1]
        return previous

    def _chain(self, top: int, bottom: int) -> Array:
        """Return the indices of the sweeps on the tightest chain from subgroup `top` down to subgroup `bottom`.

        A sweep is an N–0 result between two subgroups of players. A chain is a path of them: A swept B, and B swept C.
        """
        keys = []
        while bottom != top:
            above = int(self._previous[top, bottom])
            keys.append(above * self._count + bottom)
            bottom = above
        return np.searchsorted(self._keys, keys)

    def _by_subgroup(self, contrast: Array) -> Array:
        """Sum a contrast's weights (shape [parameters]) over each subgroup's players, giving shape [subgroups]."""
        totals = np.bincount(self._model.subgroup, contrast[: self._model.games.players])
        return np.where(np.abs(totals) > 1e-9, totals, 0)


def _counted_games(model: RatingModel, pairings: Array, sweep: Array) -> Array:
    """Return each pairing's number of games, scaled so that an N–0 result counts at most two games per set-up.

    Args:
        model: The games.
        pairings: Shape [k], int. The indices of the pairings that belong to the sweeps.
        sweep: Shape [k], int. The index of the sweep that each of those pairings belongs to.

    Returns:
        Shape [k], float.
    """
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
    """Solve −log P(sweep) = Σ weight · log(1 + e^(fall − lead)) = `surprise` for the fall of each sweep.

    The sum is convex in the fall, so Newton's method cannot overshoot from a start above the root. SciPy's solver is
    not used, because importing it would noticeably slow every `arena elo` in which `random` lost all its games.

    Args:
        lead: Shape [k]. The winner's fitted log-odds in each pairing.
        weight: Shape [k]. The number of games that each pairing counts for.
        sweep: Shape [k], int. The index of each pairing's sweep.
        surprise: The target value of −log P(sweep).

    Returns:
        Shape [sweeps], in log-odds.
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
