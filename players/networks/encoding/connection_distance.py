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


@inline
def _relax(costs: Array, distances: Array, cell: int) -> bool:
    """Update one cell's distance from its neighbours, and return whether it decreased. Both arrays have shape [36]."""
    nearest = BLOCKED
    if X[cell] > 0:
        nearest = min(nearest, distances[cell - 6])
    if X[cell] < 5:
        nearest = min(nearest, distances[cell + 6])
    if Y[cell] > 0:
        nearest = min(nearest, distances[cell - 1])
    if Y[cell] < 5:
        nearest = min(nearest, distances[cell + 1])
    before = distances[cell]
    distances[cell] = min(before, nearest + costs[cell])
    return bool(distances[cell] < before)


@inner
def distance_by_cell(s: State, side: int, work: Array) -> int:
    """Compute how many more markers a side needs to link opposite edges, both overall and through each cell.

    Args:
        s: The position.
        side: 0 for Doctor, 1 for Plague.
        work: Shape [6, 36], int64. Row 0 receives the cost of the cheapest link through each cell, and the other rows
            are scratch space.

    Returns:
        The cost of the cheapest link in markers, capped at `BLOCKED`.
    """
    costs = work[5]
    for cell in range(CELLS):
        own = s.markers[cell] * sign(side)
        costs[cell] = BLOCKED if own == -COLONY else max(0, 1 - own)
    for edge in range(4):
        distances = work[1 + edge]
        for cell in range(CELLS):
            on_edge = (X[cell] if edge < 2 else Y[cell]) == 5 * (edge % 2)
            distances[cell] = costs[cell] if on_edge else BLOCKED
        backwards, changed = edge % 2, True
        while changed:
            changed = False
            for k in range(CELLS):
                changed |= _relax(costs, distances, CELLS - 1 - k if backwards else k)
            backwards = 1 - backwards
    cheapest = BLOCKED
    for cell in range(CELLS):
        across = min(work[1, cell] + work[2, cell], work[3, cell] + work[4, cell])
        work[0, cell] = min(BLOCKED, across - costs[cell])
        cheapest = min(cheapest, work[0, cell])
    return cheapest


@inner
def _flood_distance(held: int, empty: int, taken: int, limit: int) -> int:
    """Return the fewest markers that link two opposite edges, capped at `limit`, by flood fill.

    The other arguments are bitmasks of cells. A `held` cell costs nothing, an `empty` cell one marker, and a cell
    `taken` by the opponent two, however many markers it has. All other cells are impassable.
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
    """Return how many markers a side still needs to link opposite edges, after placing `left` of them on `cells`.

    `cells` is a bitmask, and the best placement is assumed.

    The result is capped at `FAR`. It is 0 if the markers can win, whether by a connection or by a fourth colony.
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
