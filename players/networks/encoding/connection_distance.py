"""Connection distance: the fewest further markers that a side must place to win by linking opposite board edges.

`distance_by_cell` computes it for the current board by Bellman-Ford relaxation. `distance_after` estimates it after a
turn's markers by a bitboard flood fill.
"""

from players.jit import inline, inner
from players.search.shortcuts import plague_markers
from referee.rules.bits import count, lowest
from referee.rules.geometry import BOARD, BOTTOM, LEFT, RIGHT, TOP, X, Y
from referee.rules.play import joined, with_neighbours
from referee.rules.state import COLONY, DOCTOR, PLAGUE, Array, State, sign
from referee.types import CELLS

BLOCKED = 40
"""The path cost of a cell that holds an enemy colony, and the distance that means that the edges cannot be linked."""
FAR = 6
"""The cap on the distances that `distance_after` returns."""


_BYTES = 0x01010101
"""A packed integer with 1 in each of four bytes. `distance_by_cell` keeps a cell's four edge distances in that form."""


@inline
def _bytewise_min(first: int, second: int) -> int:
    """Return the minimum of each of the four bytes of two packed integers. Every byte must be below 128."""
    second_is_smaller = ((first | 128 * _BYTES) - second) & 128 * _BYTES
    return first ^ (first ^ second) & (second_is_smaller - (second_is_smaller >> 7))


@inline
def _sweep(costs: Array, distances: Array, step: int) -> bool:
    """Run one Bellman-Ford pass over the board, and return whether any cell's distance to an edge decreased.

    Each cell is relaxed from the two neighbours that the pass visits before it.

    Args:
        costs: Shape [36]. The number of markers that the side must place on each cell to hold it.
        distances: Shape [36]. Each cell's distances to the four edges, one per byte. They are updated in place.
        step: 1 to go through the cells forwards, or −1 to go backwards.
    """
    changes, cell = 0, 0 if step > 0 else CELLS - 1
    for column in range(6):
        previous = BLOCKED * _BYTES
        for _ in range(6):
            nearest = _bytewise_min(previous, distances[cell - 6 * step]) if column else previous
            previous = _bytewise_min(distances[cell], nearest + costs[cell] * _BYTES)
            changes |= previous ^ distances[cell]
            distances[cell] = previous
            cell += step
    return changes != 0


@inner
def distance_by_cell(s: State, side: int, work: Array) -> int:
    """Compute how many more markers a side needs to link opposite edges, both overall and through each cell.

    Args:
        s: The position.
        side: 0 for Doctor, 1 for Plague.
        work: Shape [3, 36], int64. Row 0 receives the cost of the cheapest link through each cell, and the other rows
            are scratch space.

    Returns:
        The cost of the cheapest link in markers, capped at `BLOCKED`.
    """
    distances, costs = work[1], work[2]
    for cell in range(CELLS):
        own = s.markers[cell] * sign(side)
        costs[cell] = BLOCKED if own == -COLONY else max(0, 1 - own)
        edges = (X[cell] == 0) | (X[cell] == 5) << 8 | (Y[cell] == 0) << 16 | (Y[cell] == 5) << 24
        distances[cell] = costs[cell] * edges + BLOCKED * (_BYTES - edges)
    _sweep(costs, distances, 1)
    step = -1
    while _sweep(costs, distances, step):
        step = -step
    cheapest = BLOCKED
    for cell in range(CELLS):
        sums = distances[cell] + (distances[cell] >> 8)
        work[0, cell] = min(BLOCKED, min(sums & 255, sums >> 16 & 255) - costs[cell])
        cheapest = min(cheapest, work[0, cell])
    return cheapest


@inner
def _flood_distance(held: int, empty: int, taken: int, limit: int) -> int:
    """Return the fewest further markers that a side needs to link two opposite edges, capped at `limit`.

    The distance is found by flood fill. `held`, `empty` and `taken` are bitmasks of cells. A cell that the side already
    holds (`held`) costs nothing, and an `empty` cell costs one marker. A cell that the opponent holds (`taken`) costs
    two, however many markers are on it. All other cells are impassable.
    """
    for axis in range(2):
        start, goal = (LEFT, RIGHT) if axis else (TOP, BOTTOM)
        reached, before = joined(held, start), 0
        for markers in range(limit):
            if reached & goal:
                limit = markers
                break
            border = with_neighbours(reached) | start
            reached, before = reached | border & empty | before & taken, border
            reached = joined(reached | held, reached)
    return limit


@inner
def distance_after(s: State, side: int, cells: int, left: int) -> int:
    """Estimate how many more markers a side will need to link opposite edges, once it has placed this turn's markers.

    `left` is the number of markers still to place in this turn, and `cells` is a bitmask of the cells on which they may
    go. The best placement is assumed.

    The result is capped at `FAR`. It is 0 if this turn's markers can win, whether by a connection or by a fourth
    colony.
    """
    held, taken = s.held[side], s.held[1 - side] & ~s.colonies[1 - side]
    if side == DOCTOR:
        cures = plague_markers(s, cells)
        each, spare = 0, max(0, left - cures)
        taken &= ~cells if cures <= left else BOARD
    else:
        each, spare = left // max(1, count(cells)), left % max(1, count(cells))
    optional, rest = 0, cells
    while rest:
        cell, bit = lowest(rest), rest & -rest
        rest ^= bit
        own = max(0, s.markers[cell]) if side == DOCTOR else each - s.markers[cell]
        most = own + (spare if side == DOCTOR else min(1, spare))
        if most >= COLONY and count(s.colonies[side]) == 3 and not bit & s.settled[side]:
            return 0
        if own > 0:
            held |= bit
        elif most > 0:
            optional |= bit
        if side == PLAGUE and own >= 0:
            taken &= ~bit
    empty = BOARD & ~(held | taken | s.colonies[1 - side])
    best, chosen, picks = FAR, optional, min(spare, count(optional))
    while True:
        if count(chosen) == picks:
            best = _flood_distance(held | chosen, empty, taken, best)
        if chosen == 0:
            return best
        chosen = (chosen - 1) & optional
