"""The sequential probability ratio test over pairs of games, in logistic or normalized Elo."""

import math
from collections.abc import Hashable, Sequence
from enum import StrEnum
from fractions import Fraction

from arena.base.errors import UsageError
from arena.ratings.sprt.pentanomial import log_likelihood
from records.db.tournaments import SprtBounds
from referee.support.suggestions import option

MAX_BOUND = 2000
MAX_NORMALIZED_BOUND = 500
MIN_ERROR_RATE = 1e-9
_REUSE = 1.25
"""With more pairs than this for each starting position, the positions limit the evidence, and not the pairs."""
_EXHAUSTION = 20
"""After this many pairs for each starting position, more would hardly change the evidence."""
_MAX_FORFEITED_PAIRS = 10
"""A test gives up once the second entrant has forfeited in this many pairs, if those are most of the pairs."""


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


def log_likelihood_ratio(pairs: Sequence[float], bounds: SprtBounds) -> float:
    """The exact generalised ratio, for the counts of pairs that scored 0, ½, 1, 1½ and 2."""
    return log_likelihood(pairs, bounds.elo1, bounds.normalized) - log_likelihood(pairs, bounds.elo0, bounds.normalized)


class SequentialTest:
    """Counts the pairs of a match as its games finish, and decides it when the ratio first crosses a threshold.

    Pairs count in the order scheduled, because short games finish first and would bias the test. Pairs from the same
    starting position are not independent, so together they are one observation. With no `bounds` it only counts.

    A pair in which the second entrant forfeited a game is no evidence that the first is better, so the ratio omits it.

    Attributes:
        counts: the pairs that scored 0, ½, 1, 1½ and 2.
        ratio: the log-likelihood ratio. `path` has it after each pair.
        next_number: the number of the first pair that has not been counted.
        forfeited_pairs: how many of the counted pairs the ratio omits.
    """

    def __init__(self, bounds: SprtBounds | None) -> None:
        self.bounds = bounds
        self.counts = [0] * 5
        self.ratio = 0.0
        self.path = [0.0]
        self.verdict = Verdict.UNDECIDED
        self.next_number = 0
        self.forfeited_pairs = 0
        self._waiting: dict[int, list[tuple[int, Hashable, Hashable, bool]]] = {}
        self._seen: set[frozenset[Hashable]] = set()
        self._counts_by_start: dict[Hashable, list[int]] = {}
        self._observations = [Fraction()] * 5

    @property
    def starts(self) -> int:
        """How many different starting positions the counted pairs had."""
        return len(self._counts_by_start)

    @property
    def lacks_starts(self) -> bool:
        """Whether the same starting positions keep coming back, so that more pairs add little."""
        return self.next_number > _REUSE * self.starts

    @property
    def is_exhausted(self) -> bool:
        """Whether play may as well stop undecided: its starting positions have told all, or it is all forfeits."""
        return self.next_number > _EXHAUSTION * self.starts or self.is_spoilt_by_forfeits

    @property
    def is_spoilt_by_forfeits(self) -> bool:
        """Whether the second entrant forfeits so often that the test should be given up."""
        return self.forfeited_pairs >= max(_MAX_FORFEITED_PAIRS, sum(self.counts) / 2)

    def add(self, number: int, half_points: int, identity: Hashable, start: Hashable, by_forfeit: bool = False) -> None:
        """Record one game of pair `number`, which began from `start`. `by_forfeit` marks a win by forfeit.

        A pair whose two games have the same identities as an earlier pair's is not counted.
        """
        self._waiting.setdefault(number, []).append((half_points, identity, start, by_forfeit))
        while self.verdict is Verdict.UNDECIDED and len(self._waiting.get(self.next_number, ())) == 2:
            points, identities, starts, forfeits = zip(*self._waiting.pop(self.next_number), strict=True)
            self.next_number += 1
            if frozenset(identities) not in self._seen:
                self._seen.add(frozenset(identities))
                self._count(sum(points), starts[0], any(forfeits))

    def _count(self, half_points: int, start: Hashable, has_forfeit: bool) -> None:
        self.counts[half_points] += 1
        before = self._counts_by_start.setdefault(start, [0] * 5)
        if has_forfeit:
            self.forfeited_pairs += 1
            self.path.append(self.ratio)
            return
        after = self._counts_by_start[start] = [count + (cell == half_points) for cell, count in enumerate(before)]
        if self.bounds is None:
            return
        for sign, counts in ((-1, before), (1, after)):
            for cell, share in _as_one_observation(counts, self.bounds.normalized).items():
                self._observations[cell] += sign * share
        self.ratio = log_likelihood_ratio(list(map(float, self._observations)), self.bounds)
        self.path.append(self.ratio)
        lower, upper = thresholds(self.bounds)
        if not lower < self.ratio < upper:
            self.verdict = Verdict.BETTER if self.ratio >= upper else Verdict.NOT_BETTER


def _as_one_observation(counts: list[int], normalized: bool) -> dict[int, Fraction]:
    """The pairs from one starting position as a single pair, which is shared among the five scores by half-points.

    It goes to the two scores nearest to the pairs' mean. Normalized Elo is relative to the spread of single pairs,
    which a mean would hide, so there it is shared as the pairs are.
    """
    if not (pairs := sum(counts)):
        return {}
    if normalized:
        return {cell: Fraction(count, pairs) for cell, count in enumerate(counts) if count}
    cell, rest = divmod(sum(cell * count for cell, count in enumerate(counts)), pairs)
    return {cell: 1 - Fraction(rest, pairs), cell + 1: Fraction(rest, pairs)} if rest else {cell: Fraction(1)}
