"""The evaluation cache: a network's outputs by position, looked up inside the compiled search.

Every action of a turn gets a fresh tree, which asks again about many positions that the last tree saw. A network's
output does not depend on the batch that a position is in, so answering from memory changes no game.
"""

from typing import NamedTuple

import numpy as np

from players.jit import inline, inner
from referee.rules.rng import mix
from referee.rules.state import HUMANITY, PLAGUE, Array, State
from referee.types import ACTIONS, CELLS

NOT_FOUND = -1
"""What `find` returns for a position that is not in the cache."""
READY = -1
"""An entry's `waiting` once its evaluation has arrived."""
_PLACES_PER_ENTRY = 4

ENTRY = np.dtype(
    [
        ("key", "i8", 2),  # 124 bits, so that two positions never share one in practice
        ("waiting", "i8"),  # READY, or else the position's number among all that were sent for evaluation
        ("value", "f4"),
        ("logits", "f4", ACTIONS),
    ],
    align=True,
)
COUNTS = np.dtype([("lookups", "i8"), ("misses", "i8")])


class EvaluationCache(NamedTuple):
    """The newest evaluations of one network at one precision. Searches in one thread may share it.

    `entries` is a ring, in which the oldest is overwritten. `places` leads from a key's low bits to the newest entry
    that has them.
    """

    entries: Array
    places: Array
    counts: Array


def new_cache(entries: int) -> EvaluationCache:
    """An empty cache of `entries` evaluations, a power of two. The system gives it memory only as it fills."""
    return EvaluationCache(
        np.zeros(entries, ENTRY), np.zeros(_PLACES_PER_ENTRY * entries, np.int32), np.zeros(1, COUNTS)
    )


@inline
def _add_word(key: tuple[int, int], word: int) -> tuple[int, int]:
    return mix(key[0], word), mix(key[1] ^ key[0], ~word)


@inline
def _earlier_markers_on_its_cell(s: State, marker: int) -> int:
    earlier = 0
    for other in range(marker):
        earlier += s.marked[other] == s.marked[marker]
    return earlier


@inner
def key_of(s: State, reads_order: bool) -> tuple[int, int]:
    """A position's key in the cache: a hash of all that a network can see, which ignores the state's unused fields.

    Without `reads_order`, the order of this turn's markers is left out, so that their transpositions are found.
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
    """The entry for this key, if it is ready or is waiting in the batch that begins with evaluation `batch_start`."""
    cache.counts[0].lookups += 1
    place: int = cache.places[key[0] & (len(cache.places) - 1)]
    entry = cache.entries[place]
    is_usable = entry.waiting == READY or entry.waiting >= batch_start  # A batch that failed leaves some behind.
    return place if entry.key[0] == key[0] and entry.key[1] == key[1] and is_usable else NOT_FOUND


@inner
def add(cache: EvaluationCache, key: tuple[int, int]) -> int:
    """Make a waiting entry in the place of the oldest, and return that place."""
    counts = cache.counts[0]
    place: int = counts.misses & (len(cache.entries) - 1)
    entry = cache.entries[place]
    entry.key[0], entry.key[1], entry.waiting = key[0], key[1], counts.misses
    cache.places[key[0] & (len(cache.places) - 1)] = place
    counts.misses += 1
    return place
