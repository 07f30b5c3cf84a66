"""The legal ways to place a whole turn's markers, each once, whatever their order.

A placement says how many markers go on each open cell of the trail. It has four bits for each, lowest cell first,
so that one integer operation compares all five counts.
"""

from itertools import product

import numpy as np

from referee.rules.bits import count, lowest
from referee.rules.geometry import QUADRANT
from referee.rules.play import quota
from referee.rules.state import COLONY, DOCTOR, PLAGUE, Array, State, sign
from referee.support.compile_cache import inline, inner

PLACEMENT_BITS = 20
MAX_PLACEMENTS = 126
"""The most placements that one route can have: those of five markers on five cells."""

_ONES, _SEVENS, _EIGHTS = 0x11111, 0x77777, 0x88888


def _compositions() -> tuple[Array, Array, Array]:
    packed: list[int] = []
    first, first_uneven = np.zeros((6, 7), np.int64), np.zeros((6, 6), np.int64)
    for cells in range(1, 6):
        every = [counts for counts in product(range(6), repeat=cells) if sum(counts) <= 5]
        for total in range(6):
            ways = sorted((counts for counts in every if sum(counts) == total), key=lambda c: max(c) - min(c))
            first[cells, total] = len(packed)
            first_uneven[cells, total] = len(packed) + sum(max(counts) - min(counts) <= 1 for counts in ways)
            packed += [sum(n << 4 * k for k, n in enumerate(counts)) for counts in ways]
        first[cells, 6] = len(packed)
    return np.array(packed), first, first_uneven


_WAYS, _FIRST, _FIRST_UNEVEN = _compositions()
"""`_WAYS[_FIRST[cells, total] : _FIRST[cells, total + 1]]` splits `total` markers in every way, the even ways first."""


@inline
def _nonzero(counts: int) -> int:
    """1 for each count that is not 0."""
    return (counts + _SEVENS) >> 3 & _ONES


@inline
def _within(counts: int, limits: int) -> bool:
    return ((limits | _EIGHTS) - counts) & _EIGHTS == _EIGHTS


@inner
def _is_legal(s: State, cells: int, placement: int) -> bool:
    """Whether a placement that cures first obeys the other rules. It is needed only where a cell can fill up."""
    side, settled, most, total = s.mover, s.settled[s.mover], 0, 0
    rest, counts, colony_rounds = cells, placement, 0
    while rest:
        cell, added = lowest(rest), counts & 15
        height = s.markers[cell] * sign(side) + added
        if height > COLONY or (height == COLONY and settled & QUADRANT[cell]):
            return False
        if height == COLONY:
            settled |= QUADRANT[cell]
            colony_rounds |= added << lowest(QUADRANT[cell])
        most, total = max(most, added), total + added
        rest, counts = rest & rest - 1, counts >> 4
    rest, counts = cells, placement
    while rest:
        cell, added = lowest(rest), counts & 15
        height = s.markers[cell] * sign(side) + added
        is_open = height < 5 or (height == 5 and not settled & QUADRANT[cell])
        if is_open and total < quota(side):
            return False
        # Plague marks every open cell in each round. A cell of five is open until its quadrant has a colony.
        rounds = most if is_open else colony_rounds >> lowest(QUADRANT[cell]) & 7
        if side == PLAGUE and added < rounds - 1:
            return False
        rest, counts = rest & rest - 1, counts >> 4
    return True


@inline
def _is_likely(spare: int, unheld: int, room: int) -> bool:
    """Whether Doctor's spare markers take all the cells they can and stack the rest on one, or make a colony."""
    marked = _nonzero(spare)
    stacks = count(_nonzero(spare - (marked & unheld)))
    if not _within(spare, room):
        return bool(stacks <= 2)
    return bool(stacks == 0 or (stacks == 1 and unheld & ~marked == 0))


@inner
def list_placements(s: State, cells: int, likely_only: bool, tag: int, out: Array, size: int) -> int:
    """Append `tag | placement` to `out[:size]` for each legal placement on the open `cells`. Returns the new size.

    With `likely_only`, most ways to place Doctor's spare markers are left out. At least one is always listed.
    """
    side, begin, width = s.mover, size, count(cells)
    if cells == 0:
        out[size] = tag
        return size + 1
    cures = cure_total = room = unheld = capacity = shift = 0
    rest, settled = cells, s.settled[side]
    while rest:
        cell = lowest(rest)
        own = s.markers[cell] * sign(side)
        enemy = max(0, -own) if side == DOCTOR else 0
        cures, cure_total = cures | enemy << shift, cure_total + enemy
        room |= min(5, 5 - own - enemy) << shift
        unheld |= (own <= 0) << shift
        capacity += 5 - own + (settled & QUADRANT[cell] == 0)
        settled |= QUADRANT[cell]
        rest, shift = rest & rest - 1, shift + 4
    if cure_total >= 5:
        for k in range(_FIRST[width, 5], _FIRST[width, 6]):
            out[size] = tag | _WAYS[k]
            size += _within(_WAYS[k], cures)
        return size
    spare = min(quota(side), capacity) - cure_total
    first, last = _FIRST[width, spare], _FIRST[width, spare + 1]
    if side == PLAGUE and spare == 4 and _within((width + 3) // width * _ONES & (1 << shift) - 1, room):
        for k in range(first, _FIRST_UNEVEN[width, spare]):
            out[size] = tag | _WAYS[k]
            size += 1
        return size
    fallback = 0
    for k in range(first, last):
        way = _WAYS[k]
        wanted = side == PLAGUE or not likely_only or _is_likely(way, unheld, room)
        if wanted or fallback == 0:
            is_plain = side == DOCTOR and capacity >= 5 and _within(way, room)
            if is_plain or _is_legal(s, cells, cures + way):
                out[size] = fallback = tag | cures + way
                size += wanted
    if size == begin:
        out[size] = fallback
        size += 1
    return size
