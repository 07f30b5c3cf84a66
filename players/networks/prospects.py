"""What each side could do from here: facts that are cheap to compute and slow for a network to learn."""

from players.compiler import inline, inner
from referee.rules.bits import lowest
from referee.rules.geometry import ORDERS, X, Y
from referee.rules.routes import follow
from referee.rules.state import COLONY, NOWHERE, Array, State, sign
from referee.terms import CELLS

BLOCKED = 40


@inner
def route_cells(s: State, side: int, cell: int, dx: int, dy: int) -> tuple[int, int]:
    """Over all routes from `cell` for this vector: the cells left behind, and the cells ended on."""
    trails = ends = 0
    orders = ORDERS[abs(dx), abs(dy)]
    while orders:
        behind, end = follow(s, side, cell, dx, dy, lowest(orders))
        if end != NOWHERE:
            trails |= behind
            ends |= 1 << end
        orders &= orders - 1
    return trails, ends


@inner
def vector_cells(s: State, side: int, dx: int, dy: int) -> tuple[int, int]:
    """`route_cells` for both of a side's characters."""
    trails = ends = 0
    for world in range(2):
        if s.characters[side, world] != NOWHERE:
            behind, last = route_cells(s, side, s.characters[side, world], dx, dy)
            trails, ends = trails | behind, ends | last
    return trails, ends


@inner
def reply_cells(s: State, origin: int, places: int, known: Array) -> tuple[int, int]:
    """The cells that the opponent could mark next, and how many of `places` it has a route for.

    This takes the board as it stands, and ignores rotations. `known` caches by vector, −1 where unknown.
    """
    cells = choices = 0
    while places:
        dx, dy = X[lowest(places)] - X[origin], Y[lowest(places)] - Y[origin]
        vector = (dx + 4) * 9 + dy + 4
        if known[vector] < 0:
            known[vector] = vector_cells(s, 1 - s.mover, dx, dy)[0]
        cells |= known[vector]
        choices += known[vector] != 0
        places &= places - 1
    return cells, choices


@inline
def _relax(costs: Array, distances: Array, cell: int) -> bool:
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
def connection_costs(s: State, side: int, work: Array) -> int:
    """The fewest markers with which `side` could link opposite edges; `work[0]` gets that through each cell."""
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
