"""A precomputed table of every route that a board allows, so that a search can list turns without walking steps.

A route is a character's path in one turn, packed into one integer. From the lowest bit, it holds a bitmask of the cells
left behind, the last cell, the first cell, the chosen compass place, and the opponent's token after any rotation.

A legal turn is a route in `route_span` that passes `is_allowed`, together with a marker placement (see
`referee.rules.placements`) on the route's cells that are in `markable_cells`. A side may pass only if it has no such
route.
"""

import numpy as np

from referee.rules.bits import lowest
from referee.rules.geometry import BOARD, COMPASS_PLACES, INNER_PLACES, ORDERS, ROTATIONS, X, Y
from referee.rules.legal import places_in_reach
from referee.rules.routes import follow
from referee.rules.state import DOCTOR, NOWHERE, PLAGUE, Array, State, Struct, character_cells
from referee.support.compile_cache import inline
from referee.types import CELLS, CENTRE

END, START, PLACE, ORIGIN = 36, 42, 48, 53
"""The bit offsets of the fields of a packed route."""

PASS = 0
"""The index in the route table that stands for a pass, a turn in which no character moves."""

MAX_TABLE_ROUTES = 20_001
"""The maximum number of entries in a board's table of routes (the paths that a character can take in one turn).

One entry stands for passing. The worst case is a board whose cells are all of one kind, and a test checks that such a
board fills the table.
"""

ROUTE_FIELDS = (
    # Indexed by [side, opponent's token, character's cell]: the index in `routes` of that character's first route.
    # Its routes end where those of the next cell begin.
    ("first", "i4", (2, 25, CELLS + 1)),
    ("reach", "i8", (2, 25, CELLS)),  # indexed as `first`: a bitmask of the cells on those routes' trails
    ("routes", "i8", MAX_TABLE_ROUTES),
)
"""The fields of a route table's structured dtype. A search may add its own fields to the same record."""
PATHS = np.dtype([("count", "i8"), ("paths", "i8", 10)], align=True)
PATHS_SHAPE = (CELLS, 7, 7)
"""The shape of the `PATHS` scratch array that `fill_routes` needs, indexed by [cell, dx + 3, dy + 3]."""


@inline
def end_of(route: int) -> int:
    """Return the cell on which a packed route ends."""
    return route >> END & 63


@inline
def start_of(route: int) -> int:
    """Return the cell on which a packed route starts."""
    return route >> START & 63


@inline
def place_of(route: int) -> int:
    """Return the compass place that the mover chooses in a packed route."""
    return CELLS + (route >> PLACE & 31)


@inline
def origin_of(route: int) -> int:
    """Return the compass place of the opponent's token in a packed route, after any rotation."""
    return CELLS + (route >> ORIGIN & 31)


@inline
def markable_cells(s: State) -> int:
    """Return a bitmask of the cells on which the side to move could put a marker, if its character passed over them."""
    side = s.mover
    full = s.fives & s.held[side] & s.settled[side]
    return int(BOARD & ~(s.colonies[DOCTOR] | s.colonies[PLAGUE] | full | character_cells(s, 1 - side)))


@inline
def route_span(table: Struct, s: State, world: int) -> tuple[int, int]:
    """Return the start and stop indices in `table.routes` of the routes for the mover's character in `world`.

    The mover is the side to move. Each side has one character in each of the board's two worlds (kinds of cell).
    """
    side = s.mover
    token, cell = s.tokens[1 - side] - CELLS, s.characters[side, world]
    return table.first[side, token, cell], table.first[side, token, cell + 1]


@inline
def is_allowed(s: State, route: int, world: int) -> bool:
    """Return whether a packed route from the table is legal for the mover's character in `world`.

    The route must not touch an enemy colony, end on the enemy's character, or choose the compass place that the mover's
    token is already on.
    """
    side, end = s.mover, end_of(route)
    unblocked = (route | 1 << end) & s.colonies[1 - side] == 0
    return bool(unblocked & (end != s.characters[1 - side, world]) & (place_of(route) != s.tokens[side]))


@inline
def _find_paths(s: State, cell: int, dx: int, dy: int, found: Struct) -> None:
    """Write every path from `cell` for the vector (dx, dy) into `found`, a `PATHS` record."""
    orders, found.count = ORDERS[abs(dx), abs(dy)], 0
    while orders:
        behind, end = follow(s, DOCTOR, cell, dx, dy, lowest(orders))
        if end != NOWHERE:
            found.paths[found.count] = behind | end << END | cell << START
            found.count += 1
        orders &= orders - 1


@inline
def fill_routes(s: State, by_vector: Array, table: Struct) -> None:
    """Fill a route table for one board.

    Args:
        s: A state that has tiles, but no markers or characters.
        by_vector: Scratch array of shape `PATHS_SHAPE` and dtype `PATHS`.
        table: A record with the fields `ROUTE_FIELDS`. Overwritten.
    """
    size = PASS + 1
    table.routes[PASS] = 0
    for cell in range(CELLS):
        for dx in range(-3, 4):
            for dy in range(-3, 4):
                if 0 < abs(dx) + abs(dy) <= 5:
                    _find_paths(s, cell, dx, dy, by_vector[cell, dx + 3, dy + 3])
    for side in range(2):
        tokens = COMPASS_PLACES if side == DOCTOR else INNER_PLACES
        while tokens:
            token = lowest(tokens)
            tokens &= tokens - 1
            for cell in range(CELLS):
                table.first[side, token - CELLS, cell] = size
                places, reach = places_in_reach(side, NOWHERE, token), 0
                while places:
                    place = lowest(places)
                    places &= places - 1
                    origins = ROTATIONS[token] if side == DOCTOR and place == CENTRE else 1 << token
                    while origins:
                        origin = lowest(origins)
                        origins &= origins - 1
                        found = by_vector[cell, X[place] - X[origin] + 3, Y[place] - Y[origin] + 3]
                        for k in range(found.count):
                            table.routes[size] = found.paths[k] | (place - CELLS) << PLACE | (origin - CELLS) << ORIGIN
                            reach |= found.paths[k] & BOARD
                            size += 1
                table.reach[side, token - CELLS, cell] = reach
            table.first[side, token - CELLS, CELLS] = size
