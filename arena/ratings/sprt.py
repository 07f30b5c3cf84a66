"""The sequential probability ratio test over pairs of games, in logistic Elo."""

import math
from collections.abc import Sequence
from enum import StrEnum

from arena.errors import UsageError
from records.tournaments import SprtBounds
from referee.runtime.wording import option

_SCORES = (0.0, 0.25, 0.5, 0.75, 1.0)
_EMPTY_CELL = 1e-3
MAX_BOUND = 2000
MIN_ERROR_RATE = 1e-9


class Verdict(StrEnum):
    """What a match concluded about its first entrant."""

    BETTER = "better"
    NOT_BETTER = "not-better"
    UNDECIDED = "undecided"


def check_bounds(bounds: SprtBounds) -> SprtBounds:
    """Return `bounds` if a test can be run with them, and raise `UsageError` if not."""
    if not -MAX_BOUND <= bounds.elo0 < bounds.elo1 <= MAX_BOUND:
        raise UsageError(
            f"{option('sprt')} needs ELO0 below ELO1, both within ±{MAX_BOUND}, not {bounds.elo0:g} and {bounds.elo1:g}"
        )
    if not (MIN_ERROR_RATE <= bounds.alpha < 0.5 and MIN_ERROR_RATE <= bounds.beta < 0.5):
        raise UsageError(
            f"{option('alpha')} and {option('beta')} are error rates: "
            f"each must be at least {MIN_ERROR_RATE:g} and below 0.5"
        )
    return bounds


def thresholds(bounds: SprtBounds) -> tuple[float, float]:
    """Wald's thresholds: the log-likelihood ratio that accepts `elo0`, and the one that accepts `elo1`."""
    return math.log(bounds.beta / (1 - bounds.alpha)), math.log((1 - bounds.beta) / bounds.alpha)


def log_likelihood_ratio(pairs: Sequence[int], bounds: SprtBounds) -> float:
    """The exact generalised ratio, for the counts of pairs that scored 0, ½, 1, 1½ and 2."""
    counts = [count or _EMPTY_CELL for count in pairs]
    return _log_likelihood(counts, bounds.elo1) - _log_likelihood(counts, bounds.elo0)


def _log_likelihood(counts: list[float], elo: float) -> float:
    """The log-likelihood of the likeliest distribution with this Elo, less that of the observed distribution."""
    expected = 1 / (1 + 10 ** (-elo / 400))
    divisors = _divisors(counts, [score - expected for score in _SCORES])
    return -sum(count * math.log(divisor) for count, divisor in zip(counts, divisors, strict=True))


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


class SequentialTest:
    """Counts the pairs of a match as its games finish, and decides it when the ratio first crosses a threshold.

    Pairs count in the order scheduled, because short games finish first and would bias the test. With no `bounds`
    it only counts. `counts` holds the pairs that scored 0, ½, 1, 1½ and 2, and `ratio` is their log-likelihood ratio.
    """

    def __init__(self, bounds: SprtBounds | None) -> None:
        self.bounds = bounds
        self.counts = [0] * 5
        self.ratio = 0.0
        self.verdict = Verdict.UNDECIDED
        self.next_number = 0
        self._waiting: dict[int, list[tuple[int, object]]] = {}
        self._seen: set[frozenset[object]] = set()

    def add(self, number: int, half_points: int, identity: object) -> None:
        """Record one game of pair `number`. A pair whose two identities repeat an earlier pair's is not counted."""
        self._waiting.setdefault(number, []).append((half_points, identity))
        while self.verdict is Verdict.UNDECIDED and len(self._waiting.get(self.next_number, ())) == 2:
            points, identities = zip(*self._waiting.pop(self.next_number), strict=True)
            self.next_number += 1
            if frozenset(identities) not in self._seen:
                self._seen.add(frozenset(identities))
                self._count(sum(points))

    def _count(self, half_points: int) -> None:
        self.counts[half_points] += 1
        if self.bounds is not None:
            self.ratio = log_likelihood_ratio(self.counts, self.bounds)
            lower, upper = thresholds(self.bounds)
            if not lower < self.ratio < upper:
                self.verdict = Verdict.BETTER if self.ratio >= upper else Verdict.NOT_BETTER
