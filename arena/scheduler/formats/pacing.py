"""Choosing how many games go into each batch of a tournament that may have a time limit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from arena.execution.schedule import Pairing
from arena.scheduler.formats.base import Capacity
from arena.scheduler.formats.batched import BATCHES_IN_PLAY

_UNTIMED_SHARE = 0.15
"""The size limit of a batch of games until the speed of play is measured.

It is a fraction of the number of games that are guessed to fit into the time limit.
"""
_TIMED_SHARE = 0.3
"""Once the speed of play is measured, a batch takes at most this share of the games that fit the remaining time.

A wrong measurement can then be corrected by later batches.
"""


@dataclass
class Pacing:
    """Sizes a tournament's batches of games so that they grow with the games played, and shrink as the time runs out.

    The clock affects only the last batches. All those before depend on the seed alone.

    Attributes:
        growth: A batch's size, as a fraction of the pairs handed out before it.
        games_guessed: The cost model's guess of the games that fit into the time limit. Infinite if there is no limit.
        pairs: The pairs handed out so far. The format adds to it.
    """

    growth: float
    games_guessed: float = math.inf
    pairs: int = 0

    def games_left(self, capacity: Capacity) -> float:
        """Return how many more games are expected to fit into the time limit."""
        is_timed = math.isfinite(capacity.games_in_time)
        return max(0, capacity.games_in_time if is_timed else self.games_guessed - 2 * self.pairs)

    def next_size(self, capacity: Capacity, worthwhile: int = 0) -> int:
        """Return the most game pairs for the next batch, which is 0 if the time is up.

        Args:
            capacity: How much may be asked for.
            worthwhile: The fewest pairs that are worth the time of planning them.
        """
        least = max(capacity.pairs // BATCHES_IN_PLAY, worthwhile, 1)
        if math.isfinite(capacity.games_in_time):
            fitting = capacity.games_in_time / 2
            limit = min(fitting, max(_TIMED_SHARE * fitting, least))
        else:
            limit = max(_UNTIMED_SHARE * self.games_guessed / 2, 1)
        return max(0, math.floor(min(max(least, self.growth * self.pairs), limit)))


def at_most(pairs: Mapping[Pairing, int], size: int, random: np.random.Generator) -> dict[Pairing, int]:
    """Return a random selection of the pairings with at most `size` game pairs in all, in their original order."""
    pairings, kept = list(pairs), {}
    for index in random.permutation(len(pairings)):
        kept[pairings[index]] = count = max(0, min(pairs[pairings[index]], size))
        size -= count
    return {pairing: kept[pairing] for pairing in pairings if kept[pairing]}


def in_proportion(pairs: Mapping[Pairing, int], games: float) -> dict[Pairing, int]:
    """Share a number of games among some pairings, in proportion to the number of game pairs that each has."""
    ends = np.cumsum([0, *pairs.values()]) / max(sum(pairs.values()), 1) * games
    return dict(zip(pairs, np.diff(ends.round()).astype(int).tolist(), strict=True))
