"""Which starting position each pair of a tournament gets. Stored tournaments depend on this, so it never changes.

An entrant's results on one opening are alike against all its opponents, so each pairing has an order of its own. The
order depends on nothing but the seed and the two entrants, and so stays the same when others join or leave.
"""

import hashlib
import json
import math
from itertools import count


def opening_index(seed: int, entrants: tuple[str, str], number: int, size: int) -> int:
    """The place in a list of `size` starting positions, such as a book, for pair `number` of these two entrants.

    `entrants` are two identities that renaming does not change, in either order. A pairing goes through the whole list
    before it repeats. Pairings are independent, so of an entrant's N pairs about N / (2 × size) meet a position again.
    """
    strides = (_drawn(seed, entrants, f"stride {attempt}") for attempt in count())
    stride = next(stride for stride in strides if math.gcd(stride, size) == 1)
    return (_drawn(seed, entrants, "first") + stride * number) % size


def setup_number(seed: int, entrants: tuple[str, str], number: int) -> int:
    """The number of the dealt set-up for pair `number` of these two entrants. In effect no other pair has it."""
    return (_drawn(seed, entrants, "first") + number) % 2**63


def _drawn(seed: int, entrants: tuple[str, str], purpose: str) -> int:
    """A 64-bit number that depends on just these arguments, and is the same on every machine."""
    digest = hashlib.sha256(json.dumps([seed, sorted(entrants), purpose]).encode()).digest()
    return int.from_bytes(digest[:8], "big")
