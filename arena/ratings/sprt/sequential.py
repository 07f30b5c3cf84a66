"""The generalised sequential probability ratio test (SPRT) on pairs of games, as used by fishtest.

The test decides between two hypotheses about the first entrant's lead, in logistic or normalized Elo. It stops when the
log-likelihood ratio crosses one of Wald's thresholds. See "The sequential test" in docs/ratings.md.

    elo0, elo1    the lead under the null hypothesis (`not-better`) and under the alternative (`better`)
    alpha, beta   the rates of a false `better` and of a false `not-better`
    half-points   twice the first entrant's points: 0 to 2 for a game, and 0 to 4 for a pair
    start         a starting position
"""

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
"""The mean number of game pairs per starting position above which a match is said to have too few positions.

Pairs from one position count as a single observation, so repeating a position adds little evidence.
"""
_EXHAUSTION = 20
"""The mean number of game pairs per starting position above which a test stops undecided.

Further pairs from the same positions would hardly change the evidence.
"""
_MAX_FORFEITED_PAIRS = 10
"""A test is abandoned once the second entrant has forfeited in this many pairs, and in at least half of all pairs."""


class Verdict(StrEnum):
    """A match's conclusion on whether its first entrant is stronger than its second."""

    BETTER = "better"
    NOT_BETTER = "not-better"
    UNDECIDED = "undecided"


def check_bounds(bounds: SprtBounds) -> SprtBounds:
    """Validate the parameters of an SPRT, and return them unchanged.

    Raises:
        UsageError: If the Elo bounds are out of order or out of range, or an error rate is out of range.
    """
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
    """Return Wald's lower and upper thresholds: the log-likelihood ratios that accept `elo0` and `elo1`."""
    return math.log(bounds.beta / (1 - bounds.alpha)), math.log((1 - bounds.beta) / bounds.alpha)


def log_likelihood_ratio(pairs: Sequence[float], bounds: SprtBounds) -> float:
    """Compute the exact generalised log-likelihood ratio of `bounds.elo1` against `bounds.elo0`.

    Args:
        pairs: The numbers of pairs in which the first entrant scored 0, ½, 1, 1½ and 2 points.
        bounds: The two hypotheses.
    """
    return log_likelihood(pairs, bounds.elo1, bounds.normalized) - log_likelihood(pairs, bounds.elo0, bounds.normalized)


class SequentialTest:
    """An SPRT that is updated as games finish. Its verdict is final once the ratio first crosses a threshold.

    Pairs are counted in their scheduled order, because short games finish first and would bias the test. Pairs from the
    same starting position are not independent, so together they form one observation. A pair in which the second
    entrant forfeited a game is no evidence that the first is better, so the log-likelihood ratio omits it.

    Args:
        bounds: The hypotheses and error rates. With None, pairs are only counted, and there is never a verdict.

    Attributes:
        counts: The numbers of pairs in which the first entrant scored 0, ½, 1, 1½ and 2 points.
        ratio: The present log-likelihood ratio.
        path: The history of the ratio: 0, then its value after each counted pair.
        verdict: The decision so far.
        next_number: The number of the first pair that has not been processed.
        forfeited_pairs: How many of the counted pairs the ratio omits because of a forfeit.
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
        """The number of distinct starting positions among the counted pairs of games."""
        return len(self._counts_by_start)

    @property
    def lacks_starts(self) -> bool:
        """Whether starting positions repeat so often that more games add little evidence."""
        return self.next_number > _REUSE * self.starts

    @property
    def is_exhausted(self) -> bool:
        """Whether to stop undecided, because the starting positions are used up or too many games were forfeited."""
        return self.next_number > _EXHAUSTION * self.starts or self.is_spoilt_by_forfeits

    @property
    def is_spoilt_by_forfeits(self) -> bool:
        """Whether the second entrant forfeits so often that the test should be abandoned."""
        return self.forfeited_pairs >= max(_MAX_FORFEITED_PAIRS, sum(self.counts) / 2)

    def add(self, number: int, half_points: int, identity: Hashable, start: Hashable, by_forfeit: bool = False) -> None:
        """Record one finished game, and count any pairs that are then complete and next in order.

        Args:
            number: The number of the game's pair in the schedule, from 0.
            half_points: The first entrant's result: 2 for a win, 1 for a draw and 0 for a loss.
            identity: A key that is equal for identical games. A pair that repeats an earlier pair is not counted.
            start: A key for the game's starting position.
            by_forfeit: Whether the first entrant won by forfeit.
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
    """Combine the pairs from one starting position into pentanomial counts with a total weight of 1.

    For logistic Elo, the weight is split between the two scores nearest to the pairs' mean. Normalized Elo depends on
    the spread of single pairs, which averaging would hide, so there the weight is split in proportion to `counts`.

    Args:
        counts: The five pentanomial counts of that starting position.
        normalized: Whether the test is in normalized Elo.

    Returns:
        The weights, keyed by a pair's half-points (0 to 4). Empty if there are no pairs.
    """
    if not (pairs := sum(counts)):
        return {}
    if normalized:
        return {cell: Fraction(count, pairs) for cell, count in enumerate(counts) if count}
    cell, rest = divmod(sum(cell * count for cell, count in enumerate(counts)), pairs)
    return {cell: 1 - Fraction(rest, pairs), cell + 1: Fraction(rest, pairs)} if rest else {cell: Fraction(1)}
