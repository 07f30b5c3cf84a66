"""The rules' table of routes for a set of tiles, with the summaries of it that the evaluation reads."""

from functools import lru_cache

import numpy as np

from players.tactics.kernels.decorators import inline, inner, kernel
from players.tactics.kernels.state import search_state
from referee import Game
from referee.rules.bits import lowest
from referee.rules.geometry import INNER_PLACES
from referee.rules.route_table import PATHS, PATHS_SHAPE, ROUTE_FIELDS, fill_routes
from referee.rules.state import DOCTOR, PLAGUE, Array, State, Struct
from referee.types import CELLS

TRAFFIC_BITS = 3
"""A cell's traffic, from 0 to 7, grows with the number of cells and tokens from which Doctor's trails cover it."""

ROUTE_TABLE = np.dtype(
    [
        ("range", "i8", (2, CELLS)),  # by side and cell: its reach for all of the opponent's inner places together
        ("traffic", "i8", TRAFFIC_BITS),  # for each bit of a cell's traffic, the cells that have it
        *ROUTE_FIELDS,
    ],
    align=True,
)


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
    """Fill a `ROUTE_TABLE` for the tiles of `s`, which has nothing on them. `by_vector` is work space."""
    fill_routes(s, by_vector, table)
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
