"""Pentanomial statistics of a match, as in fishtest, Stockfish's testing framework.

A *pair* is two games from one starting position with the sides swapped. The *pentanomial counts* are the numbers of
pairs in which the first entrant scored 0, ½, 1, 1½ and 2 points, and a *cell* is an index into them.

    score            a pair's points / 2, from 0 to 1
    t-value          (mean score − ½) / standard deviation of the score
    normalized Elo   t-value × 800 / (ln 10 × √2)
    logistic Elo     400 log₁₀(mean score / (1 − mean score))
"""

import math
from collections.abc import Sequence

from scipy import special

from arena.ratings.fit.estimates import Rating

SCORES = (0.0, 0.25, 0.5, 0.75, 1.0)
NORMALIZED_ELO = 800 / math.log(10) / math.sqrt(2)
"""The factor that converts a t-value to normalized Elo."""
_EMPTY_CELL = 1e-3
"""The pseudo-count that replaces a pentanomial count of zero in a likelihood, as in fishtest."""


def mean_and_sd(pairs: Sequence[float]) -> tuple[float, float]:
    """Return the mean and standard deviation of a game pair's score.

    The five counts, of pairs that scored 0, ½, 1, 1½ and 2 points, must not all be zero.
    """
    mean = _mean(pairs, SCORES)
    return mean, math.sqrt(_mean(pairs, [(score - mean) ** 2 for score in SCORES]))


def normalized_elo(pairs: Sequence[int], starts: int | None = None) -> Rating | None:
    """Compute normalized Elo (fishtest's nElo) and its 95% confidence interval.

    fishtest takes the variance of the t-value to be 1 / pairs. In a lopsided match the error of the standard deviation
    matters too, so the delta method's variance is used where that is larger.

    Args:
        pairs: The numbers of pairs in which the first entrant scored 0, ½, 1, 1½ and 2 points.
        starts: The number of distinct starting positions. If given, it replaces the number of pairs as the sample size,
            since pairs from one position are not independent.

    Returns:
        The first entrant's lead, or None if there are no pairs or all pairs have the same score.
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
    """Return the expected score, from 0 to 1, of a player that leads by this much logistic Elo."""
    return 1 / (1 + 10 ** (-elo / 400))


def elo_of_score(score: float) -> float | None:
    """Return the logistic Elo lead that gives this mean score, or None if the score is 0 or 1."""
    return 400 * math.log10(score / (1 - score)) if 0 < score < 1 else None


def log_likelihood(pairs: Sequence[float], elo: float, normalized: bool = False) -> float:
    """Compute the profile log-likelihood of an Elo lead, relative to the unconstrained maximum.

    Args:
        pairs: The numbers of pairs in which the first entrant scored 0, ½, 1, 1½ and 2 points.
        elo: The first entrant's lead under the hypothesis.
        normalized: Whether `elo` is normalized Elo rather than logistic Elo.

    Returns:
        The log-likelihood of the likeliest score distribution with this Elo, minus that of the observed frequencies.
    """
    counts = [max(count, _EMPTY_CELL) for count in pairs]
    if normalized:
        candidates = [_divisors_at_t_value(counts, elo / NORMALIZED_ELO, cell) for cell in (0, 1)]
    else:
        candidates = [_divisors(counts, [score - expected_score(elo) for score in SCORES])]
    return max(-sum(counts) * _mean(counts, list(map(math.log, divisors))) for divisors in candidates)


def _divisors_at_t_value(counts: list[float], t_value: float, cell: int) -> list[float]:
    """Return what to divide each observed frequency by, to get the likeliest distribution with this t-value.

    The constraint is not linear, so it is linearised at the previous solution and solved by `_divisors`, until it
    converges. The result can be a local maximum, so the caller tries several starting points.

    Args:
        counts: The five pentanomial counts, all positive.
        t_value: The required (mean score − ½) / standard deviation.
        cell: 0 or 1. The iteration starts from the distribution with this t-value on cells `cell` and `4 - cell`.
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
    """Return what to divide each observed frequency by, to get the likeliest distribution where `values` has mean 0.

    Each divisor is 1 + λ·value, where the Lagrange multiplier λ makes the probabilities sum to 1 (Owen's empirical
    likelihood).
    """
    from scipy.optimize import brentq  # Slow to import, and most commands never need it.

    def mean(multiplier: float) -> float:
        return sum(count * value / (1 + multiplier * value) for count, value in zip(counts, values, strict=True))

    # Bracket the root: no probability can exceed 1, so no divisor is below the smallest observed frequency.
    limit = 1 - min(counts) / sum(counts) / 2
    multiplier = brentq(mean, -limit / max(values), -limit / min(values), xtol=1e-15, maxiter=500)
    return [1 + multiplier * value for value in values]


def _mean(weights: Sequence[float], values: Sequence[float]) -> float:
    return sum(weight * value for weight, value in zip(weights, values, strict=True)) / sum(weights)
