"""Stateless random numbers, based on SplitMix64.

As in JAX, each draw is a pure function of a key, and `mix` derives new keys. So no game's draws affect another's.
"""

import numpy as np

from referee.rules.bits import count, lowest
from referee.support.compile_cache import inline


@inline
def mix(key: int, salt: int) -> int:
    """Derive a new 62-bit random key from `key` and `salt`, using the SplitMix64 finaliser."""
    z = np.uint64(key) + (np.uint64(salt) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(2))  # type: ignore[return-value]


@inline
def below(key: int, limit: int) -> int:
    """Map a 62-bit random key to an integer in [0, `limit`)."""
    return ((key >> 30) * limit) >> 32


@inline
def uniform(key: int) -> float:
    """Map a 62-bit random key to a float in the open interval (0, 1)."""
    return ((key >> 22) + 0.5) / (1 << 40)


@inline
def pick(mask: int, key: int) -> int:
    """Return the index of a uniformly drawn set bit of a non-zero bitmask."""
    for _ in range(below(key, count(mask))):
        mask &= mask - 1
    return lowest(mask)
