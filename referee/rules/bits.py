"""Sets of cells or actions, held as the bits of one integer."""

from collections.abc import Iterable
from typing import Any

from numba import types
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numba.extending import intrinsic

from referee.support.compile_cache import inline


def mask_of(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def members_of(mask: int) -> list[int]:
    members = []
    while mask:
        members.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return members


def _population(_context: Any, _mask: Any) -> Any:
    return types.int64(types.int64), lambda _target, builder, _signature, values: builder.ctpop(values[0])


count = intrinsic(_population)


@inline
def has(mask: int, member: int) -> bool:
    return (mask >> member) & 1 != 0


@inline
def lowest(mask: int) -> int:
    return int(trailing_zeros(mask))


@inline
def highest(mask: int) -> int:
    return 63 - int(leading_zeros(mask))
