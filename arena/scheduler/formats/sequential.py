"""The tournament format of a match between two entrants.

It plays pairs of games in order, until a sequential probability ratio test (SPRT) decides or a fixed number has been
played.
"""

from collections.abc import Mapping

from arena.base.text import plural
from arena.execution.schedule import Pairing
from arena.ratings.sprt.sequential import SequentialTest, Verdict, thresholds
from arena.scheduler.formats.base import Capacity, FixtureBlock, Format, GameScore, PlayedNumbers


class SequentialMatch(Format):
    """A tournament format that plays two entrants' game pairs in numbered order.

    The sequential test counts the pairs in that order too, whichever finishes first.

    Args:
        pairing: The candidate and the champion.
        pairs: The length of the match. With SPRT bounds, it is the upper limit.
        played: The games that are already stored.
        test: The test, with the stored games added. If it has no bounds, it only keeps the score.
    """

    def __init__(self, pairing: Pairing, pairs: int, played: PlayedNumbers, test: SequentialTest) -> None:
        self._pairing, self._pairs, self._played, self._test = pairing, pairs, played, test
        self.can_stop_early = test.bounds is not None
        self._unplanned = self._due = len(FixtureBlock.missing(pairing, range(pairs), played))
        self._next_number, self._counted_at_last_plan = 0, -1
        self._update_status()

    @property
    def is_done(self) -> bool:
        test = self._test
        return self._due <= 0 or test.verdict is not Verdict.UNDECIDED or (self.can_stop_early and test.is_exhausted)

    @property
    def can_plan(self) -> bool:
        return not self.is_done and self._unplanned > 0 and self._test.next_number > self._counted_at_last_plan

    def next_fixtures(self, capacity: Capacity) -> list[FixtureBlock]:
        counted = self._counted_at_last_plan = self._test.next_number
        # Pairs far ahead of the count would mostly be wasted when the test stops.
        end = min(counted + max(capacity.pairs, counted // 2) + 1, self._pairs) if self.can_stop_early else self._pairs
        block = FixtureBlock.missing(self._pairing, range(self._next_number, end), self._played)
        self._next_number = max(self._next_number, end)
        self._unplanned -= len(block)
        return [block]

    def add_result(self, score: GameScore) -> None:
        points = score.half_points if score.doctor == self._pairing[0] else 2 - score.half_points
        identity = (score.doctor, score.play_key)
        self._test.add(score.number, points, identity, score.start_key, by_forfeit=points == 2 and score.is_unearned)
        self._due -= 1
        self._update_status()

    def withdraw(self, name: str) -> None:
        self._due = 0

    @property
    def games_later(self) -> Mapping[Pairing, int]:
        return {self._pairing: self._unplanned}

    def standing(self) -> list[str]:
        test = self._test
        if not (pairs := sum(test.counts)):
            return []
        score = sum(points * count for points, count in enumerate(test.counts)) / (4 * pairs)
        line = f"{self._pairing[0]} scores {score:.1%} over {plural(pairs, 'pair')}"
        if test.bounds:
            lower, upper = thresholds(test.bounds)
            line += f"; LLR {test.ratio:+.2f}, which stops at {lower:.2f} or {upper:+.2f}"
        return [line]

    def _update_status(self) -> None:
        if self._test.bounds:
            lower, upper = thresholds(self._test.bounds)
            self.status = f"LLR {self._test.ratio:+.2f} in ({lower:.2f}, {upper:.2f})"
