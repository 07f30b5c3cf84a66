"""Random numbers without state: every draw is a function of a key, so no game depends on another."""

import numpy as np

from referee.rules.bits import count, lowest
from referee.support.compile_cache import inline


@inline
def mix(key: int, salt: int) -> int:
    """A new 62-bit key, by the SplitMix64 finaliser."""
    z = np.uint64(key) + (np.uint64(salt) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(2))  # type: ignore[return-value]


@inline
def below(key: int, limit: int) -> int:
    return ((key >> 30) * limit) >> 32


@inline
def uniform(key: int) -> float:
    """A number strictly between 0 and 1."""
    return ((key >> 22) + 0.5) / (1 << 40)


@inline
def pick(mask: int, key: int) -> int:
    """One member of a set that is not empty, uniformly."""
    for _ in range(below(key, count(mask))):
        mask &= mask - 1
    return lowest(mask)
