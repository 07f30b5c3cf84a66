"""The tournament format that gives every pairing of entrants the same number of game pairs.

It serves a round-robin, and a gauntlet, which plays only the pairings that include certain entrants.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from arena.execution.schedule import Pairing, pairing_of
from arena.scheduler.formats.base import Capacity, FixtureBlock, Format, GameScore, PlayedNumbers

_WAVE_GROWTH = 1.15
"""The factor by which each pairing's total number of games grows in one wave (a pass over all the pairings).

For example, a wave takes every pairing from 40 game pairs to about 46. Playing in waves keeps any pairing from being
far ahead of the others when a tournament is stopped.
"""


class FixedPairs(Format):
    """A tournament format that gives every pairing the same number of game pairs, and schedules them all at once.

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
    """Return the numbers of the game pairs to play in each wave (one pass over all the pairings)."""
    ends = [0]
    while ends[-1] < pairs:
        ends.append(min(pairs, max(ends[-1] + 1, math.floor(_WAVE_GROWTH * ends[-1]))))
    return [range(first, last) for first, last in pairwise(ends)]
