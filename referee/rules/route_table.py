"""The legal routes of a whole turn, from a table of all that the tiles allow, so that listing them walks no steps.

A route is one integer: the cells that it leaves behind, then its last cell, its first cell, the compass place, and
the opponent's token after any rotation. A legal turn is a route of `route_span` that `is_allowed`, with one of the
`placements` on those of its cells that are `markable_cells`. Only a side with no such route may pass.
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
"""Where each part of a route begins, in bits."""

PASS = 0
"""The index in the table that stands for a pass."""

MAX_TABLE_ROUTES = 20_001
"""The most routes in a table, with the pass. A board that is all one world has that many, and a test counts them."""

ROUTE_FIELDS = (
    # By side, the opponent's token and the character's cell: where in `routes` its routes begin. They end where the
    # next cell's begin.
    ("first", "i4", (2, 25, CELLS + 1)),
    ("reach", "i8", (2, 25, CELLS)),  # likewise: the cells on any of their trails
    ("routes", "i8", MAX_TABLE_ROUTES),
)
"""The fields of a table. A search may keep more of its own in the same record."""
PATHS = np.dtype([("count", "i8"), ("paths", "i8", 10)], align=True)
PATHS_SHAPE = (CELLS, 7, 7)
"""Work space for filling a table: by cell, dx + 3 and dy + 3."""


@inline
def end_of(route: int) -> int:
    return route >> END & 63


@inline
def start_of(route: int) -> int:
    return route >> START & 63


@inline
def place_of(route: int) -> int:
    return CELLS + (route >> PLACE & 31)


@inline
def origin_of(route: int) -> int:
    return CELLS + (route >> ORIGIN & 31)


@inline
def markable_cells(s: State) -> int:
    """The cells that would be open if they were on the mover's trail."""
    side = s.mover
    full = s.fives & s.held[side] & s.settled[side]
    return int(BOARD & ~(s.colonies[DOCTOR] | s.colonies[PLAGUE] | full | character_cells(s, 1 - side)))


@inline
def route_span(table: Struct, s: State, world: int) -> tuple[int, int]:
    """Where in the table the routes of the mover's character in `world` begin and end."""
    side = s.mover
    token, cell = s.tokens[1 - side] - CELLS, s.characters[side, world]
    return table.first[side, token, cell], table.first[side, token, cell + 1]


@inline
def is_allowed(s: State, route: int, world: int) -> bool:
    """Whether the mover's token, the enemy's colonies and the enemy's character leave this route legal."""
    side, end = s.mover, end_of(route)
    unblocked = (route | 1 << end) & s.colonies[1 - side] == 0
    return bool(unblocked & (end != s.characters[1 - side, world]) & (place_of(route) != s.tokens[side]))


@inline
def _find_paths(s: State, cell: int, dx: int, dy: int, found: Struct) -> None:
    orders, found.count = ORDERS[abs(dx), abs(dy)], 0
    while orders:
        behind, end = follow(s, DOCTOR, cell, dx, dy, lowest(orders))
        if end != NOWHERE:
            found.paths[found.count] = behind | end << END | cell << START
            found.count += 1
        orders &= orders - 1


@inline
def fill_routes(s: State, by_vector: Array, table: Struct) -> None:
    """List the routes for the tiles of `s`, which has nothing on them. `by_vector` is work space."""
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
