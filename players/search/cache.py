"""The evaluation cache: a hash table of a network's outputs by position, which the compiled search reads directly.

The search builds a new tree for every action of a turn, so it meets many positions that the previous tree has already
evaluated. A network's output for a position does not depend on the rest of its batch, so the cache never changes a
game.
"""

from typing import NamedTuple

import numpy as np

from players.jit import inline, inner
from referee.rules.rng import mix
from referee.rules.state import HUMANITY, PLAGUE, Array, State
from referee.types import ACTIONS, CELLS

NOT_FOUND = -1
"""Returned by `find` when the position is not in the cache."""
READY = -1
"""The value of an entry's `waiting` field once the entry holds its evaluation."""
_BUCKETS_PER_ENTRY = 4

ENTRY = np.dtype(
    [
        ("key", "i8", 2),  # a 124-bit hash, so collisions do not happen in practice
        ("waiting", "i8"),  # READY, or the sequence number of the pending evaluation (the miss count when queued)
        ("value", "f4"),
        ("logits", "f4", ACTIONS),
    ],
    align=True,
)
COUNTS = np.dtype([("lookups", "i8"), ("misses", "i8")])


class EvaluationCache(NamedTuple):
    """The most recent evaluations of one network at one precision. Searches in the same thread may share a cache.

    Attributes:
        entries: `ENTRY` [capacity]. A ring buffer, in which a new entry overwrites the oldest.
        buckets: int32 [4 · capacity]. Maps the low bits of a key to the index of the newest entry with those bits.
        counts: `COUNTS` [1]. The numbers of lookups and misses so far.
    """

    entries: Array
    buckets: Array
    counts: Array


def new_cache(entries: int) -> EvaluationCache:
    """Create an empty cache. The operating system commits its memory only as it fills.

    Args:
        entries: The capacity in evaluations. Must be a power of two.
    """
    return EvaluationCache(
        np.zeros(entries, ENTRY), np.zeros(_BUCKETS_PER_ENTRY * entries, np.int32), np.zeros(1, COUNTS)
    )


@inline
def _add_word(key: tuple[int, int], word: int) -> tuple[int, int]:
    """Return the two-word hash `key` with `word` mixed into it."""
    return mix(key[0], word), mix(key[1] ^ key[0], ~word)


@inline
def _earlier_markers_on_its_cell(s: State, marker: int) -> int:
    """Count the markers that were placed in this turn before marker number `marker`, and on the same cell."""
    earlier = 0
    for other in range(marker):
        earlier += s.marked[other] == s.marked[marker]
    return earlier


@inner
def key_of(s: State, reads_order: bool) -> tuple[int, int]:
    """Return the cache key of a position: a hash of everything that a network can see, ignoring unused state fields.

    Args:
        s: The position.
        reads_order: Whether the network sees the order in which this turn's markers were placed. If False, the order is
            not hashed, so transpositions of the markers share a key.
    """
    key = _add_word((1, 2), s.worlds[HUMANITY])
    for first in range(0, CELLS, 12):
        word = 0
        for cell in range(first, first + 12):
            word = word << 4 | s.markers[cell] & 15
        key = _add_word(key, word)
    word = 0
    for side in range(2):
        word = word << 18 | s.characters[side, 0] << 12 | s.characters[side, 1] << 6 | s.tokens[side]
    key = _add_word(key, word << 24 | s.place << 18 | s.origin << 12 | s.turn << 5 | s.stage << 1 | s.mover)
    word = s.route_length << 3 | s.marked_count
    for step in range(s.route_length):
        word = word << 6 | s.route[step]
    key = _add_word(key, word)
    word = 0
    for marker in range(s.marked_count):
        word ^= mix(s.marked[marker], marker if reads_order else _earlier_markers_on_its_cell(s, marker))
    return _add_word(_add_word(key, word), s.unspread if s.mover == PLAGUE else 0)


@inner
def find(cache: EvaluationCache, key: tuple[int, int], batch_start: int) -> int:
    """Look up a key, and count the lookup.

    Args:
        cache: The cache to search.
        key: The result of `key_of`.
        batch_start: The cache's miss count just before the first position was added to the current network batch.
            It distinguishes entries that are pending in this batch from those left pending by an earlier one.

    Returns:
        The index of the key's entry if its evaluation is ready or is pending in the current batch, else `NOT_FOUND`.
    """
    cache.counts[0].lookups += 1
    index: int = cache.buckets[key[0] & (len(cache.buckets) - 1)]
    entry = cache.entries[index]
    # An entry that is pending from an earlier batch is ignored: if that batch failed, its result never arrives.
    is_usable = entry.waiting == READY or entry.waiting >= batch_start
    return index if entry.key[0] == key[0] and entry.key[1] == key[1] and is_usable else NOT_FOUND


@inner
def add(cache: EvaluationCache, key: tuple[int, int]) -> int:
    """Overwrite the oldest entry with a pending entry for `key`, count a miss, and return the entry's index."""
    counts = cache.counts[0]
    index: int = counts.misses & (len(cache.entries) - 1)
    entry = cache.entries[index]
    entry.key[0], entry.key[1], entry.waiting = key[0], key[1], counts.misses
    cache.buckets[key[0] & (len(cache.buckets) - 1)] = index
    counts.misses += 1
    return index
