"""Assigning a starting position to each pair of games. Stored tournaments depend on this, so it must never change.

A *pairing* is two entrants (named players) that meet, and a *pair* is two of their games from one position, with the
sides swapped.

An entrant's results from one opening are correlated across its opponents, so each pairing goes through the openings in
a different order. That order depends only on the seed and the two entrants, so it stays the same when other entrants
join or leave.
"""

import hashlib
import json
import math
from itertools import count


def opening_index(seed: int, entrants: tuple[str, str], number: int, size: int) -> int:
    """Return the index of the starting position for one pair of games.

    A pairing (two opponents) uses every position once before repeating any. The orders of different pairings are
    independent, so among an entrant's N pairs of games, a fraction of about N / (2 × size) repeat a position.

    Args:
        seed: The tournament's seed for starting positions.
        entrants: Two identifiers of the entrants that survive renaming, in either order.
        number: The pair's number within the pairing, starting from 0.
        size: The number of available positions, such as the size of an opening book.
    """
    strides = (_drawn(seed, entrants, f"stride {attempt}") for attempt in count())
    stride = next(stride for stride in strides if math.gcd(stride, size) == 1)
    return (_drawn(seed, entrants, "first") + stride * number) % size


def setup_number(seed: int, entrants: tuple[str, str], number: int) -> int:
    """Return the index of the random set-up from which two entrants play one pair of games.

    `number` is the pair's number within their pairing. The index seeds the set-up, and in practice no other pairing or
    pair of games gets the same index.
    """
    return (_drawn(seed, entrants, "first") + number) % 2**63


def _drawn(seed: int, entrants: tuple[str, str], purpose: str) -> int:
    """Hash the arguments into a 64-bit number that is the same on every machine."""
    digest = hashlib.sha256(json.dumps([seed, sorted(entrants), purpose]).encode()).digest()
    return int.from_bytes(digest[:8], "big")
