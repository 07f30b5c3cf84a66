"""The sequential probability ratio test over pairs of games, in logistic or normalized Elo."""

import math
from collections.abc import Sequence
from enum import StrEnum

from arena.errors import UsageError
from arena.ratings.pentanomial import log_likelihood
from records.tournaments import SprtBounds
from referee.runtime.wording import option

MAX_BOUND = 2000
MAX_NORMALIZED_BOUND = 500
MIN_ERROR_RATE = 1e-9


class Verdict(StrEnum):
    """What a match concluded about its first entrant."""

    BETTER = "better"
    NOT_BETTER = "not-better"
    UNDECIDED = "undecided"


def check_bounds(bounds: SprtBounds) -> SprtBounds:
    """Return `bounds` if a test can be run with them, and raise `UsageError` if not."""
    limit = MAX_NORMALIZED_BOUND if bounds.normalized else MAX_BOUND
    if not -limit <= bounds.elo0 < bounds.elo1 <= limit:
        raise UsageError(
            f"{option('sprt')} needs ELO0 below ELO1, both within ±{limit}, not {bounds.elo0:g} and {bounds.elo1:g}"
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
    return log_likelihood(pairs, bounds.elo1, bounds.normalized) - log_likelihood(pairs, bounds.elo0, bounds.normalized)


class SequentialTest:
    """Counts the pairs of a match as its games finish, and decides it when the ratio first crosses a threshold.

    Pairs count in the order scheduled, because short games finish first and would bias the test. With no `bounds`
    it only counts. `counts` holds the pairs that scored 0, ½, 1, 1½ and 2, and `ratio` is their log-likelihood ratio.
    `path` has that ratio after each pair.
    """

    def __init__(self, bounds: SprtBounds | None) -> None:
        self.bounds = bounds
        self.counts = [0] * 5
        self.ratio = 0.0
        self.path = [0.0]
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
            self.path.append(self.ratio)
            lower, upper = thresholds(self.bounds)
            if not lower < self.ratio < upper:
                self.verdict = Verdict.BETTER if self.ratio >= upper else Verdict.NOT_BETTER
