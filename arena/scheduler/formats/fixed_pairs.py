"""The format of a round-robin or a gauntlet: a fixed number of pairs for each pairing."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from arena.execution.schedule import Pairing, pairing_of
from arena.scheduler.formats.base import Capacity, FixtureBlock, Format, GameScore, PlayedNumbers

_WAVE_GROWTH = 1.15
"""Each wave extends the pairings by this factor, so that none is ever far ahead when a tournament is stopped."""


class FixedPairs(Format):
    """Plays the same number of pairs in every pairing. All fixtures are handed out at once.

    Args:
        pairings: Who meets whom, in the order of play within a wave.
        pairs: The number of pairs for each pairing.
        played: The games that are already stored.
    """

    def __init__(self, pairings: Sequence[Pairing], pairs: int, played: PlayedNumbers) -> None:
        waves = list(enumerate(_waves(pairs)))
        blocks = (FixtureBlock.missing(each, numbers, played, wave) for each in pairings for wave, numbers in waves)
        self._blocks: list[FixtureBlock] = []
        self._due: Counter[Pairing] = Counter()
        for block in blocks:
            if games := len(block):
                self._blocks.append(block)
                self._due[pairing_of(*block.pairing)] += games

    @property
    def is_done(self) -> bool:
        return not self._due

    @property
    def can_plan(self) -> bool:
        return bool(self._blocks)

    def next_fixtures(self, capacity: Capacity) -> list[FixtureBlock]:
        blocks, self._blocks = self._blocks, []
        return blocks

    def add_result(self, score: GameScore) -> None:
        self._due[pairing := pairing_of(score.doctor, score.plague)] -= 1
        if self._due[pairing] <= 0:
            del self._due[pairing]

    def withdraw(self, name: str) -> None:
        self._due = Counter({pairing: games for pairing, games in self._due.items() if name not in pairing})


def _waves(pairs: int) -> list[range]:
    """Return the pair numbers of each wave."""
    ends = [0]
    while ends[-1] < pairs:
        ends.append(min(pairs, max(ends[-1] + 1, math.floor(_WAVE_GROWTH * ends[-1]))))
    return [range(first, last) for first, last in pairwise(ends)]
