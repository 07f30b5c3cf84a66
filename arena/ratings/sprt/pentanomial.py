"""Statistics of a match's pairs, counted by their points: 0, ½, 1, 1½ and 2 (the pentanomial counts).

A pair's score is its points over 2. Its t-value is (mean score − ½) / sd of the score, and normalized Elo is that
t-value × 800 / (ln 10 × √2), as fishtest defines it.
"""

import math
from collections.abc import Sequence

from scipy import special

from arena.ratings.fit.estimates import Rating

SCORES = (0.0, 0.25, 0.5, 0.75, 1.0)
NORMALIZED_ELO = 800 / math.log(10) / math.sqrt(2)
"""Normalized Elo in a t-value of one."""
_EMPTY_CELL = 1e-3
"""The pairs that an empty cell counts for in a likelihood, as in fishtest."""


def mean_and_sd(pairs: Sequence[float]) -> tuple[float, float]:
    """The mean and standard deviation of a pair's score. There must be at least one pair."""
    mean = _mean(pairs, SCORES)
    return mean, math.sqrt(_mean(pairs, [(score - mean) ** 2 for score in SCORES]))


def normalized_elo(pairs: Sequence[int], starts: int | None = None) -> Rating | None:
    """Normalized Elo with its 95% interval. None if there are no pairs, or if all scored the same.

    fishtest takes the t-value's variance to be 1 / pairs. In a lopsided match the error of the sd matters too, so we
    use the delta method's variance where that is larger. Where the pairs share fewer `starts`, only those are
    independent.
    """
    if sum(count > 0 for count in pairs) < 2:
        return None
    mean, sd = mean_and_sd(pairs)
    t_value = (mean - 0.5) / sd
    standardized = [(score - mean) / sd for score in SCORES]
    variance = _mean(pairs, [(z - t_value * (z**2 - 1) / 2) ** 2 for z in standardized])
    margin = float(special.ndtri(0.975)) * math.sqrt(max(variance, 1) / (starts or sum(pairs)))
    return Rating(NORMALIZED_ELO * t_value, NORMALIZED_ELO * (t_value - margin), NORMALIZED_ELO * (t_value + margin))


def expected_score(elo: float) -> float:
    """The mean score at this logistic Elo."""
    return 1 / (1 + 10 ** (-elo / 400))


def elo_of_score(score: float) -> float | None:
    """The logistic Elo at which this is the mean score. None for a sweep."""
    return 400 * math.log10(score / (1 - score)) if 0 < score < 1 else None


def log_likelihood(pairs: Sequence[float], elo: float, normalized: bool = False) -> float:
    """The log-likelihood of the likeliest distribution with this Elo, less that of the observed distribution."""
    counts = [max(count, _EMPTY_CELL) for count in pairs]
    if normalized:
        candidates = [_divisors_at_t_value(counts, elo / NORMALIZED_ELO, cell) for cell in (0, 1)]
    else:
        candidates = [_divisors(counts, [score - expected_score(elo) for score in SCORES])]
    return max(-sum(counts) * _mean(counts, list(map(math.log, divisors))) for divisors in candidates)


def _divisors_at_t_value(counts: list[float], t_value: float, cell: int) -> list[float]:
    """As `_divisors`, for a distribution with this t-value.

    That condition is not linear, so it is linearised at the last solution until that stops moving. The result can be
    a local maximum, so the start is a choice: the distribution with this t-value on `cell` and its mirror image.
    """
    shares, total = [0.0] * 5, sum(counts)
    shares[4 - cell] = (1 + t_value / math.hypot(1, t_value)) / 2
    shares[cell] = 1 - shares[4 - cell]
    for _ in range(200):
        mean, sd = mean_and_sd(shares)
        divisors = _divisors(counts, [score - 0.5 - t_value * (sd + (score - mean) ** 2 / sd) / 2 for score in SCORES])
        before, shares = shares, [count / total / divisor for count, divisor in zip(counts, divisors, strict=True)]
        if math.dist(before, shares) < 1e-9:
            break
    return divisors


def _divisors(counts: list[float], values: list[float]) -> list[float]:
    """What to divide each observed share by, to get the likeliest distribution in which `values` has mean zero.

    Each divisor is 1 + λ·value, where λ makes the shares sum to one (Owen's empirical likelihood).
    """
    from scipy.optimize import brentq  # Slow to import, and most commands never need it.

    def mean(multiplier: float) -> float:
        return sum(count * value / (1 + multiplier * value) for count, value in zip(counts, values, strict=True))

    # No share can exceed one, so no divisor is below the smallest observed share.
    limit = 1 - min(counts) / sum(counts) / 2
    multiplier = brentq(mean, -limit / max(values), -limit / min(values), xtol=1e-15, maxiter=500)
    return [1 + multiplier * value for value in values]


def _mean(weights: Sequence[float], values: Sequence[float]) -> float:
    return sum(weight * value for weight, value in zip(weights, values, strict=True)) / sum(weights)
