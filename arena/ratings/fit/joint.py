"""The joint fit of all ratings, and the interval of any difference between them."""

import numpy as np
from scipy import special

from arena.ratings.fit.contrasts import Contrasts
from arena.ratings.fit.estimates import Bound, Estimates
from arena.ratings.fit.model import ELO, Array, Games, Held, RatingModel
from arena.ratings.fit.prior import choose_prior
from arena.ratings.fit.setup_sums import SetupSums
from arena.ratings.fit.sweeps import SweepBounds

FLOOR = 3.0
"""However well G set-ups agree, a variance is at least FLOOR / G of what independent games would give."""
_CONTRASTS_AT_ONCE = 64
"""Contrasts are estimated in batches this small, so that the working arrays stay in the CPU's cache."""


class Fit:
    """The most probable ratings under a Gaussian prior about their mean, and their errors.

    `prior` is the sd in Elo: None adapts it to the field, and 0 means no prior. `held` fixes some differences.

    Attributes:
        prior: the sd that was used.
        covariance: of the parameters in log-odds, as if the games were independent.
    """

    def __init__(self, games: Games, prior: float | None = None, held: Held = ()) -> None:
        self.model = model = RatingModel(games, held)
        self.prior, self._precision = choose_prior(model, prior)
        self._strengths = model.maximise(model.scored, self._precision)
        expected = special.expit(model.design @ self._strengths)
        self._own_information = abs(model.design).T @ model.information(expected)
        self._upsets = model.information(expected) * (abs(model.design) @ (1 / np.maximum(self._own_information, 1)))
        self._setups = SetupSums(model, expected)
        self.covariance: Array = model.covariance(expected, self._precision)
        self.bounds = SweepBounds(model, self._strengths, self.covariance)

    @property
    def elo(self) -> Array:
        """The players' ratings about their mean, followed by Doctor's advantage in each family."""
        return self._strengths * ELO

    def estimate(self, contrasts: Contrasts) -> Estimates:
        """The value and interval of each contrast."""
        starts = range(0, len(contrasts), _CONTRASTS_AT_ONCE)
        return Estimates.joined([self._estimate(contrasts[start : start + _CONTRASTS_AT_ONCE]) for start in starts])

    def _estimate(self, contrasts: Contrasts) -> Estimates:
        value, weights = contrasts @ self.elo, contrasts.dense()
        is_open = self.bounds.spans_subgroups(weights)
        influence = np.ascontiguousarray((contrasts @ self.covariance).T * ~self.model.is_fixed(weights))
        error, freedom = self._errors(weights, influence, is_open)
        reach = special.stdtrit(freedom, 0.975) * error
        chance = special.stdtr(freedom, value / np.maximum(error, 1e-9))
        bounds: list[Bound | None] = [None] * len(contrasts)
        estimates = Estimates(value, reach, reach.copy(), chance, bounds)
        for index, contrast in enumerate(weights):
            if is_open[index]:
                self._bound_one_end(estimates, index, contrast, influence[:, index])
            else:
                self._bound_both_ends(estimates, index, contrast, influence[:, index])
        return estimates

    def _bound_one_end(self, estimates: Estimates, index: int, contrast: Array, influence: Array) -> None:
        """Give a contrast across subgroups the bound that the sweeps between them support, if there is one."""
        if limit := self.bounds.across_subgroups(contrast, influence):
            estimates.bound[index], estimates.below[index] = "lower", limit.reach
            estimates.chance_positive[index] = limit.confidence(estimates.value[index])
        elif limit := self.bounds.across_subgroups(-contrast, -influence):
            estimates.bound[index], estimates.above[index] = "upper", limit.reach
            estimates.chance_positive[index] = 1 - limit.confidence(-estimates.value[index])
        else:
            estimates.bound[index] = "neither"

    def _bound_both_ends(self, estimates: Estimates, index: int, contrast: Array, influence: Array) -> None:
        """Narrow the interval of a player that lies in a wide gap between those it swept and those that swept it."""
        players = self.model.games.players
        for player in np.flatnonzero((np.abs(contrast) > 0.5)[:players] & (self._own_information[:players] < 1)):
            for sign, reach in ((1, estimates.below), (-1, estimates.above)):
                limit = self.bounds.within_subgroup(sign * contrast, sign * influence, int(player))
                if limit and limit.reach < reach[index]:
                    estimates.bound[index], reach[index] = "both", limit.reach
                    if (gap := sign * estimates.value[index]) > limit.reach:
                        estimates.chance_positive[index] = 0.5 + sign * (limit.confidence(gap) - 0.5)

    def _errors(self, contrasts: Array, influence: Array, is_open: Array) -> tuple[Array, Array]:
        """Each contrast's standard error in Elo, clustered by set-up, and the degrees of freedom of that error.

        The variance is the sandwich estimate (Liang and Zeger, 1986) with the prior's share added. Its degrees
        of freedom come from the effective number of set-ups behind that contrast, (Σw)² / Σw².
        `influence` [parameters, contrasts] is the covariance times the contrasts.
        """
        leverage = (self.model.design @ influence).astype(np.float32)
        leverage_squared = leverage**2
        squares, clusters = self._setups.squared_scores(leverage), self._setups.effective_number(leverage_squared)
        clusters = np.maximum(clusters, 1)
        from_prior = self._precision @ influence**2
        unseen = self._unseen(influence, leverage_squared, is_open)
        sandwich = squares * clusters / np.maximum(clusters - 1, 1) + from_prior + unseen
        independent = np.einsum("ij,ji->i", contrasts, influence)
        variance = np.maximum(sandwich, independent * np.minimum(1, FLOOR / clusters))
        # The prior's share of a variance is known, not estimated, so it adds freedom (Satterthwaite, 1946).
        estimated = 1 - from_prior / np.maximum(variance, 1e-300)
        return np.sqrt(variance) * ELO, np.maximum(clusters - 1, 2) / np.maximum(estimated, 0.01) ** 2

    def _unseen(self, influence: Array, leverage_squared: Array, is_open: Array) -> Array:
        """The variance of up to one more upset for each parameter, which residuals cannot show until it happens.

        An upset is counted as moving the parameter alone, or as shared among its pairings, whichever is less. The
        first alone would be far too much in a long chain, where opponents have nearly the same influence. Where
        a sweep leaves a contrast open at one end, the first is kept, so that the open end stays far out.
        """
        alone = np.minimum(self._own_information, 1) @ influence**2
        shared = self._upsets.astype(np.float32) @ leverage_squared
        unseen: Array = np.where(is_open, alone, np.minimum(alone, shared))
        return unseen
