"""The base of adaptive tournament formats, which choose each batch of games from the results so far.

Planning from whichever games have finished would favour short games, and would differ from call to call. Waiting for
all games would leave the executor idle. So the batches are pipelined: `BATCHES_IN_PLAY` of them are handed out at a
time, and when the oldest is complete, its results are counted and the next batch is planned. Batch k + 2 thus depends
on the results of batches 0 to k and on the pairings of batch k + 1, and never on timing.
"""

import math
from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Mapping, Set
from dataclasses import dataclass, field

from arena import ratings
from arena.execution.schedule import Pairing, pairing_of
from arena.scheduler.formats.base import Capacity, FixtureBlock, Format, GameScore, PlayedNumbers

BATCHES_IN_PLAY = 2


@dataclass(slots=True)
class _GameBatch:
    """A batch of scheduled games that were planned together.

    Attributes:
        pairs: The number of pairs of each pairing, rounded up where some of the games were already stored.
        due: The (Doctor, Plague, pair number) of each game that has no result yet.
        scores: The results so far.
    """

    pairs: Counter[Pairing] = field(default_factory=Counter)
    due: set[tuple[str, str, int]] = field(default_factory=set)
    scores: list[GameScore] = field(default_factory=list)

    def split_off(self, names: Set[str]) -> "_GameBatch":
        """Move the scheduled games of these entrants to a new batch, and return it."""
        other = _GameBatch(
            Counter({pairing: count for pairing, count in self.pairs.items() if not names.isdisjoint(pairing)}),
            {game for game in self.due if not names.isdisjoint(game[:2])},
            [score for score in self.scores if not names.isdisjoint(score[:2])],
        )
        self.pairs, self.due = self.pairs - other.pairs, self.due - other.due
        self.scores = [score for score in self.scores if names.isdisjoint(score[:2])]
        return other


class BatchedFormat(Format):
    """A tournament format that plans each batch of games while the previous batch is being played.

    A subclass implements `plan_batch`. The games of an absent remote player are set aside until it joins,
    so that they do not hold up the others.

    Args:
        log: The stored games that count. The results of each complete batch are added to it.
        pairs_begun: The number of each pairing's next new game pair, keyed by the two names in sorted order.
        played: The stored games of each pairing in which an interrupted call left some scheduled games unfinished. The
            unfinished games tend to be the longest, so leaving them out would bias the ratings. They are played first.

    Attributes:
        pairs_begun: As given, and updated as pairs are handed out.
        withdrawn: The entrants that will play no more games in this call.
        absent: The remote players that are not connected.
    """

    is_estimate = True

    def __init__(self, log: "ratings.GameLog", pairs_begun: Mapping[Pairing, int], played: PlayedNumbers) -> None:
        self.log, self.pairs_begun = log, Counter(pairs_begun)
        self.withdrawn: set[str] = set()
        self.absent: Set[str] = frozenset()
        gaps = (
            FixtureBlock.missing(each, range(count), played) for each, count in pairs_begun.items() if each in played
        )
        self._gaps = [block for block in gaps if len(block)]
        self._batches: deque[_GameBatch] = deque()
        self._set_aside: list[_GameBatch] = []
        self._waves = 0
        self._has_news = True

    @abstractmethod
    def plan_batch(self, pending: Mapping[Pairing, int], capacity: Capacity) -> Mapping[Pairing, int]:
        """Choose the games of the next batch.

        Args:
            pending: The pairs of each pairing that were handed out, but whose results have not been counted yet.
            capacity: How much may be asked for. The base class applies `capacity.games_in_time`.

        Returns:
            The number of further pairs for each pairing, in the order of play. If this is empty while nothing is
            pending, the format is done.
        """

    @property
    def is_done(self) -> bool:
        return not (self._has_news or self._batches or self._set_aside)

    @property
    def can_plan(self) -> bool:
        return self._has_news or (bool(self._batches) and not self._batches[0].due)

    def next_fixtures(self, capacity: Capacity) -> list[FixtureBlock]:
        blocks, self._gaps = self._hand_out(self._gaps), []
        while self.can_plan:
            if self._batches and not self._batches[0].due:
                self._count(self._batches.popleft())
            self._has_news = False
            while len(self._batches) < BATCHES_IN_PLAY and (more := self._plan(capacity)):
                blocks += self._hand_out(more)
                capacity = capacity._replace(games_in_time=capacity.games_in_time - sum(map(len, more)))
        return blocks

    def add_result(self, score: GameScore) -> None:
        for batch in (*self._batches, *self._set_aside):
            if score[:3] in batch.due:
                batch.due.remove(score[:3])
                batch.scores.append(score)

    def withdraw(self, name: str) -> None:
        self.withdrawn.add(name)
        for batch in (*self._batches, *self._set_aside):
            batch.due = {game for game in batch.due if name not in game[:2]}
        self._regroup()

    def set_absent(self, names: Set[str]) -> None:
        self.absent = names
        self._regroup()

    def _count(self, batch: _GameBatch) -> None:
        """Add a complete batch's results to the log, sorted so that their order does not depend on timing."""
        scores = sorted(batch.scores)
        self.log.add((each.doctor, each.plague, each.half_points, each.start_key, each.play_key) for each in scores)

    def _regroup(self) -> None:
        """Set aside the games of disconnected remote players, and requeue those of players that have joined."""
        self._batches += self._set_aside
        waiting = (batch.split_off(self.absent - self.withdrawn) for batch in self._batches)
        self._set_aside = [batch for batch in waiting if batch.pairs]
        self._batches = deque(batch for batch in self._batches if batch.pairs)
        self._has_news = True

    def _plan(self, capacity: Capacity) -> list[FixtureBlock]:
        pairs = self.plan_batch(sum((batch.pairs for batch in self._batches), Counter()), capacity)
        share = min(capacity.games_in_time / max(2 * sum(pairs.values()), 1), 1)
        blocks = []
        for pairing, wanted in pairs.items():
            if (count := math.floor(wanted * share)) > 0:
                first = self.pairs_begun[pairing_of(*pairing)]
                self.pairs_begun[pairing_of(*pairing)] += count
                blocks.append(FixtureBlock(pairing, range(first, first + count), self._waves))
        return blocks

    def _hand_out(self, blocks: list[FixtureBlock]) -> list[FixtureBlock]:
        if blocks:
            pairs = Counter({block.pairing: math.ceil(len(block) / 2) for block in blocks})
            self._batches.append(_GameBatch(pairs, {game for block in blocks for game in block}))
            self._waves += 1
        return blocks
