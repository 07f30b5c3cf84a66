"""The sequential probability ratio test over pairs of games, in logistic Elo."""

import math
from collections.abc import Sequence
from enum import StrEnum

from arena.errors import UsageError
from records.tournaments import SprtBounds

_SCORES = (0.0, 0.25, 0.5, 0.75, 1.0)
_EMPTY_CELL = 1e-3
MAX_BOUND = 2000


class Verdict(StrEnum):
    BETTER = "better"
    NOT_BETTER = "not-better"
    UNDECIDED = "undecided"


def check_bounds(bounds: SprtBounds) -> SprtBounds:
    if not -MAX_BOUND <= bounds.elo0 < bounds.elo1 <= MAX_BOUND:
        raise UsageError(
            f"--sprt needs ELO0 below ELO1, both within ±{MAX_BOUND}, not {bounds.elo0:g} and {bounds.elo1:g}"
        )
    if not (0 < bounds.alpha < 0.5 and 0 < bounds.beta < 0.5):
        raise UsageError("--alpha and --beta are error rates: each must lie between 0 and 0.5")
    return bounds


def thresholds(bounds: SprtBounds) -> tuple[float, float]:
    """Wald's: the ratios at which `elo0`, and `elo1`, is accepted."""
    return math.log(bounds.beta / (1 - bounds.alpha)), math.log((1 - bounds.beta) / bounds.alpha)


def log_likelihood_ratio(pairs: Sequence[int], bounds: SprtBounds) -> float:
    """The exact generalised ratio, for the counts of pairs that scored 0, ½, 1, 1½ and 2."""
    counts = [count or _EMPTY_CELL for count in pairs]
    return _log_likelihood(counts, bounds.elo1) - _log_likelihood(counts, bounds.elo0)


def _log_likelihood(counts: list[float], elo: float) -> float:
    """Of the likeliest distribution with this expected score, relative to the observed one.

    That is observed / (1 + λ·(score − expected)), where λ makes it sum to one (Owen's empirical likelihood).
    """
    expected = 1 / (1 + 10 ** (-elo / 400))
    cells = [(count, score - expected) for count, score in zip(counts, _SCORES, strict=True)]
    low, high = -1 / (1 - expected), 1 / expected
    for _ in range(70):
        multiplier = (low + high) / 2
        if sum(count * gap / (1 + multiplier * gap) for count, gap in cells) > 0:
            low = multiplier
        else:
            high = multiplier
    return -sum(count * math.log(1 + multiplier * gap) for count, gap in cells)


class SequentialTest:
    """Counts pairs in the order scheduled, since short games finish first, and stops at the first crossing."""

    def __init__(self, bounds: SprtBounds | None) -> None:
        self.bounds = bounds
        self.counts = [0] * 5
        self.ratio = 0.0
        self.verdict = Verdict.UNDECIDED
        self.next_number = 0
        self._waiting: dict[int, list[tuple[int, object]]] = {}
        self._seen: set[frozenset[object]] = set()

    def add(self, number: int, half_points: int, identity: object) -> None:
        """One game of pair `number`. A pair of games whose identities were both in an earlier one adds nothing."""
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
