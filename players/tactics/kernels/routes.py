"""The table of every route that a character can take on a board, with statistics that the alpha-beta evaluation uses.

It extends the table of `referee.rules.route_table`.
"""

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
"""The number of bits in a cell's *traffic*, a value from 0 to 7 that measures how often Doctor can mark the cell.

Traffic is a tenth of the number of (starting cell, opponent's token) pairs from which a trail of Doctor's crosses the
cell, capped at 7.
"""

ROUTE_TABLE = np.dtype(
    [
        ("range", "i8", (2, CELLS)),  # by side and cell: the union of `reach` over the opponent's nine inner places
        ("traffic", "i8", TRAFFIC_BITS),  # bit planes: entry k is a bitmask of the cells whose traffic has bit k set
        *ROUTE_FIELDS,
    ],
    align=True,
)


@inline
def _summarise(table: Struct) -> None:
    """Compute the `range` and `traffic` fields of a route table from its `reach` field."""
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
    """Fill a `ROUTE_TABLE` record for one board.

    Args:
        s: A state that has tiles, but no markers or characters.
        by_vector: Scratch array of shape `PATHS_SHAPE` and dtype `PATHS`.
        table: The record to overwrite.
    """
    fill_routes(s, by_vector, table)
    _summarise(table)


@kernel
def _fill_first_table(states: Array, by_vector: Array, tables: Array) -> None:
    """Call `fill_table` from Python, with the state and the table each wrapped in an array of shape [1]."""
    fill_table(states[0], by_vector, tables[0])


@lru_cache(maxsize=64)
def route_table(tiles: bytes) -> Array:
    """Return the route table for a board, with shape [1] and dtype `ROUTE_TABLE`. Do not modify this cached array."""
    tables = np.empty(1, ROUTE_TABLE)
    _fill_first_table(search_state(Game(tiles)), np.empty(PATHS_SHAPE, PATHS), tables)
    return tables
