"""Confidence intervals for the mean Elo of training runs that share a setting, and for differences of such means.

The model has a random effect for each run:

    y_r = μ_g + u_r + e_r

    y_r   the estimated Elo of run r, which belongs to group g
    μ_g   the mean Elo that the group's setting gives, over all seeds
    u_r   the luck of the run's seed, independent and with the group's own variance s_g²
    e     the errors of the estimates, with a known covariance V

s_g² is the sample variance of the group's y, less the part that V explains, and is at least 0. A weighted sum c·y then
has the variance cᵀVc + Σ_g s_g² / n_g, where the sum is over the groups involved and n_g counts a group's runs.
Intervals use Student's t, with Welch and Satterthwaite's degrees of freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from arena.ratings.fit.estimates import Rating
from arena.ratings.fit.model import Array
from arena.ratings.trends.findings import DOUBT


@dataclass(frozen=True, slots=True)
class Lead:
    """The difference in mean Elo between two groups of training runs.

    Attributes:
        rating: The difference in Elo, with its 95% interval.
        share_of_games: The fraction of its variance that is due to the games, and not to the spread between runs.
    """

    rating: Rating
    share_of_games: float


@dataclass(frozen=True, slots=True)
class RunEstimates:
    """One Elo estimate for each of n training runs, with the covariance of their errors.

    A *group* is a list of indices into them.

    Attributes:
        elo: Shape [n]. The estimates y, in Elo.
        covariance: Shape [n, n]. V, in Elo squared.
    """

    elo: Array
    covariance: Array

    def mean(self, group: Sequence[int]) -> Rating:
        """Return the mean Elo of a group of runs, with its 95% interval.

        For a single run, this is that run's own interval.
        """
        weights = self._weights(group)
        variance = weights @ self.covariance @ weights + self._seed_variance(group) / len(group)
        return _interval(float(weights @ self.elo), _margin(variance, len(group) - 1 or np.inf))

    def spread(self, group: Sequence[int]) -> float | None:
        """Return s_g, the standard deviation in Elo between a group's runs, or None for a single run."""
        return float(np.sqrt(self._seed_variance(group))) if len(group) > 1 else None

    def lead(self, first: Sequence[int], second: Sequence[int]) -> Lead:
        """Estimate the mean of the group `first` minus the mean of the group `second`.

        Welch's interval is too narrow when a small group's runs happen to agree, so the result is the wider of that
        and the interval from the groups' pooled variance. A group of one run adds only the noise of its games.
        """
        weights = self._weights(first) - self._weights(second)
        of_games = max(float(weights @ self.covariance @ weights), 0)
        sizes = np.array([len(first), len(second)])
        seeds = np.array([self._seed_variance(first), self._seed_variance(second)])
        variance = of_games + (seeds / sizes).sum()
        if sizes.min() > 1:
            totals = seeds + np.array([self._noise_within(first), self._noise_within(second)])
            parts, freedom = np.maximum(totals, 1e-9) / sizes, sizes - 1
            welch = _margin(variance, parts.sum() ** 2 / (parts**2 / freedom).sum())
            pooled = _margin(of_games + seeds @ freedom / freedom.sum() * (1 / sizes).sum(), freedom.sum())
            margin = max(welch, pooled)
        else:
            margin = _margin(variance, sizes.max() - 1 or np.inf)
        return Lead(_interval(float(weights @ self.elo), margin), float(of_games / variance) if variance else 1.0)

    def _weights(self, group: Sequence[int]) -> Array:
        """Return the weights, of shape [n], that average a group's runs."""
        return np.bincount(group, minlength=len(self.elo)) / len(group)

    def _noise_within(self, group: Sequence[int]) -> float:
        """Return the variance among a group's Elo estimates that is expected from the randomness of the games alone.

        The group must have at least two training runs.
        """
        own = self.covariance[np.ix_(group, group)]
        return float(own.trace() - own.sum() / len(group)) / (len(group) - 1)

    def _seed_variance(self, group: Sequence[int]) -> float:
        """Return the variance in true Elo between a group's training runs (s_g²), or 0 for a single run.

        It is the sample variance of their estimates, minus the part that the randomness of the games explains.
        """
        if len(group) < 2:
            return 0.0
        return max(float(self.elo[list(group)].var(ddof=1)) - self._noise_within(group), 0)


def _margin(variance: float, degrees_of_freedom: float) -> float:
    """Return half the width of a 95% interval."""
    is_normal = np.isinf(degrees_of_freedom)
    quantile = special.ndtri(1 - DOUBT) if is_normal else special.stdtrit(degrees_of_freedom, 1 - DOUBT)
    return float(quantile * np.sqrt(max(variance, 0)))


def _interval(elo: float, margin: float) -> Rating:
    return Rating(elo, elo - margin, elo + margin)
