"""Character movement: single steps, and whether a legal route exists for a movement vector (dx, dy)."""

from referee.rules.bits import has, highest, lowest
from referee.rules.geometry import COLUMN, ORDERS, ROW, X, Y
from referee.rules.state import HUMANITY, NOWHERE, UNDERWORLD, State, world_of
from referee.support.compile_cache import inline


@inline
def step(s: State, side: int, cell: int, along_x: bool, direction: int) -> int:
    """Return the cell that one step from `cell` lands on: the nearest cell of the same world in that direction.

    The step is along x if `along_x` and otherwise along y, with the sign of `direction`. The result is `NOWHERE` if
    there is no such cell, or if that cell is a colony of the opponent of `side`.
    """
    line = (ROW[cell] if along_x else COLUMN[cell]) & s.worlds[world_of(s, cell)]
    ahead = line & (-2 << cell) if direction > 0 else line & ((1 << cell) - 1)
    if ahead == 0:
        return NOWHERE
    landing = lowest(ahead) if direction > 0 else highest(ahead)
    return NOWHERE if has(s.colonies[1 - side], landing) else landing


@inline
def follow(s: State, side: int, cell: int, dx: int, dy: int, order: int) -> tuple[int, int]:
    """Walk the vector (dx, dy) from `cell`, taking the steps in the given `order` (see `ORDERS`).

    Returns:
        A bitmask of the cells left behind, and the final cell. The final cell is `NOWHERE` if the route is illegal.
    """
    behind = 0
    for k in range(abs(dx) + abs(dy)):
        behind |= 1 << cell
        along_x = has(order, k)
        cell = step(s, side, cell, along_x, dx if along_x else dy)
        if cell == NOWHERE:
            return 0, cell
    return behind, NOWHERE if cell == s.characters[1 - side, world_of(s, cell)] else cell


@inline
def has_route(s: State, cell: int, dx: int, dy: int) -> bool:
    """Return whether the mover's character on `cell` has a legal route for the vector (dx, dy)."""
    orders = ORDERS[abs(dx), abs(dy)]
    while orders:
        if follow(s, s.mover, cell, dx, dy, lowest(orders))[1] != NOWHERE:
            return True
        orders &= orders - 1
    return False


@inline
def can_travel(s: State, origin: int, place: int) -> bool:
    """Return whether either of the mover's characters has a legal route for the compass vector `place` − `origin`."""
    for world in range(UNDERWORLD, HUMANITY + 1):
        if has_route(s, s.characters[s.mover, world], X[place] - X[origin], Y[place] - Y[origin]):
            return True
    return False
