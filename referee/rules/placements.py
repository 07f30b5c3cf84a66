"""Enumeration of the legal marker placements of a turn, ignoring the order in which the markers are placed.

A turn ends with putting markers on the *trail*, the cells that the moved character left behind. A cell of the trail is
*open* if it can take another marker. To *cure* is for Doctor to remove a Plague marker, and *spare* markers are those
left after curing.

A *placement* gives the number of markers put on each open cell. It is packed into one integer, with a 4-bit count for
each of up to five cells, lowest cell first. One integer operation can then compare all the counts (SIMD within a
register).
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
"""The maximum number of placements for one route, which is the number of ways to put five markers on five cells."""

_ONES, _SEVENS, _EIGHTS = 0x11111, 0x77777, 0x88888


def _compositions() -> tuple[Array, Array, Array]:
    """Tabulate every way to split up to five markers among one to five cells.

    Returns:
        Three arrays. The first is 1-D, and holds the packed placements, grouped by (number of cells, total markers).
        The second has shape [6, 7], and gives the index at which each group starts. The third has shape [6, 6], and
        gives the index of each group's first uneven placement: one whose counts differ by more than 1.
    """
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
"""`_WAYS[_FIRST[n, total] : _FIRST[n, total + 1]]` lists the placements of `total` markers on n cells, even first."""


@inline
def _nonzero(counts: int) -> int:
    """Replace each non-zero count in a packed placement with 1."""
    return (counts + _SEVENS) >> 3 & _ONES


@inline
def _within(counts: int, limits: int) -> bool:
    """Return whether every 4-bit count in `counts` is at most the corresponding one in `limits`."""
    return ((limits | _EIGHTS) - counts) & _EIGHTS == _EIGHTS


@inner
def _is_legal(s: State, cells: int, placement: int) -> bool:
    """Return whether a placement obeys the rules on colonies, on using every marker, and on Plague spreading evenly.

    The placement must already obey the rule that Doctor cures first. This slower check is needed only when a cell can
    fill up. `cells` is the bitmask of the open cells.
    """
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
        # Plague spreads in rounds of one marker per open cell. A cell with five markers stays open until Plague
        # has a colony in its quadrant.
        rounds = most if is_open else colony_rounds >> lowest(QUADRANT[cell]) & 7
        if side == PLAGUE and added < rounds - 1:
            return False
        rest, counts = rest & rest - 1, counts >> 4
    return True


@inline
def _is_likely(spare: int, unheld: int, room: int) -> bool:
    """Return whether a placement of Doctor's spare markers is promising enough for a selective search to try.

    Spare markers are those left after removing Plague's. A placement is promising if it takes every cell that Doctor
    does not hold yet (as far as the markers go) and piles the rest on one cell, or if it makes a colony with at most
    two piles.

    Args:
        spare: The packed counts of the markers that are left after curing.
        unheld: Packed flags, 1 for each cell that Doctor does not hold.
        room: The packed numbers of spare markers that each cell can take without becoming a colony.
    """
    marked = _nonzero(spare)
    stacks = count(_nonzero(spare - (marked & unheld)))
    if not _within(spare, room):
        return bool(stacks <= 2)
    return bool(stacks == 0 or (stacks == 1 and unheld & ~marked == 0))


@inner
def list_placements(s: State, cells: int, likely_only: bool, tag: int, out: Array, size: int) -> int:
    """Append each legal placement of the mover's markers to `out`. At least one placement is always appended.

    Args:
        s: The state before any of this turn's markers is placed.
        cells: A bitmask of the open cells of the trail.
        likely_only: Whether to omit the unpromising placements of Doctor's spare markers (see `_is_likely`).
        tag: Bits to OR into each entry, above the placement's `PLACEMENT_BITS` bits.
        out: A 1-D int64 array, with room for `MAX_PLACEMENTS` + 1 more entries.
        size: The number of entries already in `out`.

    Returns:
        The new number of entries in `out`.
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
