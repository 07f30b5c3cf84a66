"""The joint Bradley-Terry fit of all ratings, with cluster-robust confidence intervals.

The ratings are the maximum a posteriori (MAP) estimate under a Gaussian prior. Games on one set-up are correlated, so
variances come from the sandwich estimator (Liang and Zeger, 1986), clustered by set-up. "The variance" in
docs/ratings.md has the formulas, in this notation:

    θ   the parameters in log-odds: each player's strength, then Doctor's advantage in each family
    c   a contrast: the weights of a quantity c·θ whose interval is wanted
    u   `influence`: the covariance of θ times c
    h   `leverage`: how far one more point for Doctor in a pairing moves c·θ
    G   `clusters`: the effective number of set-ups behind a contrast
"""

import numpy as np
from scipy import special

from arena.ratings.fit.contrasts import Contrasts
from arena.ratings.fit.estimates import Bound, Estimates
from arena.ratings.fit.model import ELO, Array, Games, Held, RatingModel
from arena.ratings.fit.prior import choose_prior
from arena.ratings.fit.setup_sums import SetupSums
from arena.ratings.fit.sweeps import SweepBounds

FLOOR = 3.0
"""The constant in the lower limit on a rating's variance, which keeps an interval from having zero width.

With G effective starting positions, the variance is at least min(1, FLOOR / G) times what independent games would give.
The limit matters when all starting positions give the same result.
"""
_CONTRASTS_AT_ONCE = 64
"""The batch size for estimating rating differences. It keeps the working arrays in the CPU's cache."""


class Fit:
    """The maximum a posteriori ratings under a Gaussian prior about their mean, and their errors.

    Args:
        games: The results to fit.
        prior: The prior's standard deviation in Elo. None adapts it to the games, and 0 means no prior.
        held: Sets of players whose Elo differences are held fixed.

    Attributes:
        model: The games summed by pairing, with their likelihood.
        prior: The standard deviation that was used, in Elo.
        covariance: Shape [parameters, parameters]. The covariance of the parameters in squared log-odds, computed as if
            the games were independent.
        bounds: Computes the one-sided bounds that sweeps (N–0 results) give.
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
        """Shape [parameters], in Elo: each player's rating about the mean, then Doctor's side advantages.

        There is one advantage for each family (source of starting positions).
        """
        return self._strengths * ELO

    def estimate(self, contrasts: Contrasts) -> Estimates:
        """Return the value and 95% confidence interval of each contrast (weighted sum of parameters), in Elo."""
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
        """Set the one-sided bound of a rating difference that rests on sweeps (one party winning every game).

        If the sweeps give no bound, mark the estimate "neither".

        Args:
            estimates: The batch, which is updated in place.
            index: The contrast's index in the batch.
            contrast: Shape [parameters]. The contrast's weights.
            influence: Shape [parameters]. The covariance times `contrast`.
        """
        if limit := self.bounds.across_subgroups(contrast, influence):
            estimates.bound[index], estimates.below[index] = "lower", limit.reach
            estimates.chance_positive[index] = limit.confidence(estimates.value[index])
        elif limit := self.bounds.across_subgroups(-contrast, -influence):
            estimates.bound[index], estimates.above[index] = "upper", limit.reach
            estimates.chance_positive[index] = 1 - limit.confidence(-estimates.value[index])
        else:
            estimates.bound[index] = "neither"

    def _bound_both_ends(self, estimates: Estimates, index: int, contrast: Array, influence: Array) -> None:
        """Narrow the interval of a player that won every game against some opponents, and lost all the rest.

        Such a player lies in a wide gap, where the sweeps can give tighter limits than the curvature does. The
        arguments are as for `_bound_one_end`.
        """
        players = self.model.games.players
        for player in np.flatnonzero((np.abs(contrast) > 0.5)[:players] & (self._own_information[:players] < 1)):
            for sign, reach in ((1, estimates.below), (-1, estimates.above)):
                limit = self.bounds.within_subgroup(sign * contrast, sign * influence, int(player))
                if limit and limit.reach < reach[index]:
                    estimates.bound[index], reach[index] = "both", limit.reach
                    if (gap := sign * estimates.value[index]) > limit.reach:
                        estimates.chance_positive[index] = 0.5 + sign * (limit.confidence(gap) - 0.5)

    def _errors(self, contrasts: Array, influence: Array, is_open: Array) -> tuple[Array, Array]:
        """Compute each contrast's standard error, clustered by set-up, and its degrees of freedom.

        The variance is the sandwich estimate (Liang and Zeger, 1986), plus the prior's share and an allowance for
        unseen upsets. The degrees of freedom come from the effective number of set-ups behind the contrast, (Σw)² /
        Σw², where w is a set-up's contribution to the variance.

        Args:
            contrasts: Shape [contrasts, parameters]. The weights.
            influence: Shape [parameters, contrasts]. The covariance times the contrasts.
            is_open: Shape [contrasts], bool. Whether each contrast spans subgroups.

        Returns:
            The standard errors in Elo and the degrees of freedom, each of shape [contrasts].
        """
        leverage = (self.model.design @ influence).astype(np.float32)
        leverage_squared = leverage**2
        squares, clusters = self._setups.squared_scores(leverage), self._setups.effective_number(leverage_squared)
        clusters = np.maximum(clusters, 1)
        from_prior = self._precision @ influence**2
        unseen = self._unseen_upset_variance(influence, leverage_squared, is_open)
        sandwich = squares * clusters / np.maximum(clusters - 1, 1) + from_prior + unseen
        independent = np.einsum("ij,ji->i", contrasts, influence)
        variance = np.maximum(sandwich, independent * np.minimum(1, FLOOR / clusters))
        # The prior's share of the variance is known exactly, so it adds degrees of freedom (Satterthwaite, 1946).
        estimated = 1 - from_prior / np.maximum(variance, 1e-300)
        return np.sqrt(variance) * ELO, np.maximum(clusters - 1, 2) / np.maximum(estimated, 0.01) ** 2

    def _unseen_upset_variance(self, influence: Array, leverage_squared: Array, is_open: Array) -> Array:
        """Compute the variance to add for up to one more upset (an unexpected result) per parameter.

        Residuals cannot show an upset that has not happened yet. There are two ways to count one: as moving its
        parameter alone, or as shared among that parameter's pairings. The smaller is used, since the first is far too
        large in a long chain of entrants, where opponents have nearly the same influence. A contrast that a sweep
        leaves open at one end always uses the first, so that the open end stays far from the estimate.

        Args:
            influence: Shape [parameters, contrasts]. The covariance times the contrasts.
            leverage_squared: Shape [pairings, contrasts], float32. The square of the design matrix times `influence`.
            is_open: Shape [contrasts], bool. Whether each contrast spans subgroups.

        Returns:
            Shape [contrasts], in squared log-odds.
        """
        alone = np.minimum(self._own_information, 1) @ influence**2
        shared = self._upsets.astype(np.float32) @ leverage_squared
        unseen: Array = np.where(is_open, alone, np.minimum(alone, shared))
        return unseen
