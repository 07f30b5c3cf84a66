"""Bitmask operations. A set of cells or actions is an int64 in which bit k is set if k is a member."""

from collections.abc import Iterable
from typing import Any

from numba import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from referee.support.compile_cache import inline


def mask_of(members: Iterable[int]) -> int:
    """Return the bitmask in which the given bit indices are set."""
    return sum(1 << member for member in set(members))


def members_of(mask: int) -> list[int]:
    """Return the indices of the set bits, in ascending order."""
    members = []
    while mask:
        members.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return members


def _population(_context: Any, _mask: Any) -> Any:
    return types.int64(types.int64), lambda _target, builder, _signature, values: builder.ctpop(values[0])


count = intrinsic(_population)
"""`count(mask)` returns the number of set bits (popcount). Only compiled code can call it."""


@inline
def has(mask: int, member: int) -> bool:
    """Return whether bit number `member` of the bitmask is set."""
    return (mask >> member) & 1 != 0


@inline
def lowest(mask: int) -> int:
    """Return the index of the lowest set bit of a non-zero bitmask."""
    return int(trailing_zeros(mask))


@inline
def highest(mask: int) -> int:
    """Return the index of the highest set bit of a non-zero bitmask."""
    return 63 - int(leading_zeros(mask))
