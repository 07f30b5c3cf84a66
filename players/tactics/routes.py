"""A table of every route that a set of tiles allows, so that listing a turn's routes walks no steps.

A route is one integer: the cells that it leaves behind, then its last cell, its first cell, the compass place, and
the opponent's token after any rotation.
"""

from functools import lru_cache

import numpy as np

from players.tactics.compiler import inline, inner, kernel
from players.tactics.state import Struct, search_state
from referee import Game
from referee.rules.bits import lowest
from referee.rules.geometry import BOARD, COMPASS_PLACES, INNER_PLACES, ORDERS, ROTATIONS, X, Y
from referee.rules.legal import places_in_reach
from referee.rules.routes import follow
from referee.rules.state import DOCTOR, NOWHERE, PLAGUE, Array, State
from referee.types import CELLS, CENTRE

END, START, PLACE, ORIGIN = 36, 42, 48, 53
"""Where each part of a route begins, in bits."""

PASS = 0
"""The index in the table that stands for a pass."""

TRAFFIC_BITS = 3
"""A cell's traffic, from 0 to 7, grows with the number of cells and tokens from which Doctor's trails cover it."""

MAX_TABLE_ROUTES = 20_001
"""With the pass. A board that is all one world has the most routes, and a test counts them."""

ROUTE_TABLE = np.dtype(
    [
        ("first", "i4", (2, 25, CELLS + 1)),  # by side, the opponent's token and the character's cell: where in
        # `routes` its routes begin. They end where the next cell's begin.
        ("reach", "i8", (2, 25, CELLS)),  # likewise: the cells on any of their trails
        ("range", "i8", (2, CELLS)),  # by side and cell: its reach for all of the opponent's inner places together
        ("traffic", "i8", TRAFFIC_BITS),  # for each bit of a cell's traffic, the cells that have it
        ("routes", "i8", MAX_TABLE_ROUTES),
    ],
    align=True,
)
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
def _summarise(table: Struct) -> None:
    """Fill in the ranges and the traffic."""
    for bit in range(TRAFFIC_BITS):
        table.traffic[bit] = 0
    for cell in range(CELLS):
        tokens, doctors, plagues, visits = INNER_PLACES, 0, 0, 0
        while tokens:
            token = lowest(tokens) - CELLS
            tokens &= tokens - 1
            doctors, plagues = doctors | table.reach[DOCTOR, token, cell], plagues | table.reach[PLAGUE, token, cell]
            for start in range(CELLS):
                visits += table.reach[DOCTOR, token, start] >> cell & 1
        table.range[DOCTOR, cell], table.range[PLAGUE, cell] = doctors, plagues
        for bit in range(TRAFFIC_BITS):
            table.traffic[bit] |= (min(7, visits // 10) >> bit & 1) << cell


@inner
def fill_table(s: State, by_vector: Array, table: Struct) -> None:
    """`s` has tiles and nothing on them. `by_vector` is work space."""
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
    _summarise(table)


@kernel
def _fill_first_table(states: Array, by_vector: Array, tables: Array) -> None:
    fill_table(states[0], by_vector, tables[0])


@lru_cache(maxsize=64)
def route_table(tiles: bytes) -> Array:
    """The table for these tiles, as an array of one `ROUTE_TABLE`. It is shared, so do not change it."""
    tables = np.empty(1, ROUTE_TABLE)
    _fill_first_table(search_state(Game(tiles)), np.empty(PATHS_SHAPE, PATHS), tables)
    return tables
