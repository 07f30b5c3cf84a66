"""Listing whole turns in a good order for a search, and making them. `referee.rules` says which are legal.

A turn is one integer: the index of its route in the route table, above the placement of its markers. In a list that
is being ordered, a priority lies above both.
"""

from players.tactics.kernels.decorators import inline, inner, kernel
from players.tactics.kernels.state import set_stack
from referee.rules.bits import count, lowest
from referee.rules.legal import open_cells
from referee.rules.placements import PLACEMENT_BITS, list_placements
from referee.rules.route_table import (
    PASS,
    end_of,
    is_allowed,
    markable_cells,
    origin_of,
    place_of,
    route_span,
    start_of,
)
from referee.rules.state import Array, State, Struct, sign, world_of
from referee.types import CELLS

NO_TURN = -1
PRIORITY = 36
TURN_MASK = (1 << PRIORITY) - 1
MAX_ROUTES, MAX_LEGAL_TURNS = 160, 5120
"""Upper bounds for one position, from every order of steps and every split of the markers."""

HISTORY_SHAPE = (2, CELLS, CELLS + 25)
"""The history heuristic's counts: by side, a route's first cell, and its last cell or its compass place."""
_MAX_HISTORY = 1024


@inner
def list_routes(table: Struct, s: State, history: Array, out: Array) -> int:
    """Write each legal route, or else the pass, as a turn with a priority and no markers. Returns their number."""
    side, size, markable = s.mover, 0, markable_cells(s)
    unheld, enemy = markable & ~s.held[side], markable & s.held[1 - side]
    for world in range(2):
        first, last = route_span(table, s, world)
        counts = history[side, s.characters[side, world]]
        for index in range(first, last):
            route = table.routes[index]
            gain = 64 * count(route & unheld) + 64 * count(route & enemy)
            priority = gain + counts[end_of(route)] + counts[place_of(route)]
            out[size] = priority << PRIORITY | index << PLACEMENT_BITS
            size += is_allowed(s, route, world)
    if size == 0:
        out[0], size = PASS, 1
    return size


@inline
def route_of(table: Struct, turn: int) -> int:
    return int(table.routes[turn >> PLACEMENT_BITS])


@inline
def add_turns(table: Struct, s: State, bare_turn: int, likely_only: bool, out: Array, size: int) -> int:
    """Append to `out[:size]` the turns that follow the route of `bare_turn`. Returns the new size."""
    return list_placements(s, route_of(table, bare_turn) & markable_cells(s), likely_only, bare_turn, out, size)


@inner
def list_turns(table: Struct, s: State, likely_only: bool, history: Array, routes: Array, out: Array) -> int:
    """Write the turns to `out` and return their number. `routes` is work space."""
    size = 0
    for k in range(list_routes(table, s, history, routes)):
        begin, size = size, add_turns(table, s, routes[k] & TURN_MASK, likely_only, out, size)
        for j in range(begin, size):
            out[j] += (routes[k] >> PRIORITY) - 64 * (j - begin) << PRIORITY
    return size


@inline
def take_best(items: Array, taken: int, size: int) -> int:
    """Swap the item of highest priority in `items[taken:size]` to the front, and return it with no priority."""
    best, where = items[taken], taken
    for k in range(taken + 1, size):
        if items[k] > best:
            best, where = items[k], k
    items[where], items[taken] = items[taken], best
    return int(best & TURN_MASK)


@inner
def update_history(table: Struct, side: int, turn: int, bonus: int, history: Array) -> None:
    """Move the route's counts towards the highest value, or for a negative `bonus` towards the lowest."""
    if turn >> PLACEMENT_BITS != PASS:
        route = route_of(table, turn)
        counts = history[side, start_of(route)]
        for column in (end_of(route), place_of(route)):
            counts[column] += bonus - counts[column] * abs(bonus) // _MAX_HISTORY


@inner
def make_turn(table: Struct, s: State, turn: int) -> None:
    """Play a legal turn. Unlike the rules it does not end the game: callers look for wins and the turn limit."""
    side = s.mover
    if turn >> PLACEMENT_BITS != PASS:
        route = route_of(table, turn)
        cells = route & markable_cells(s)
        while cells:
            cell = lowest(cells)
            set_stack(s, cell, s.markers[cell] + sign(side) * (turn & 15))
            cells, turn = cells & cells - 1, turn >> 4
        s.characters[side, world_of(s, end_of(route))] = end_of(route)
        s.tokens[side], s.tokens[1 - side] = place_of(route), origin_of(route)
    s.mover = 1 - side
    s.turn += 1


@kernel
def expand(tables: Array, states: Array, history: Array, routes: Array, turns: Array, children: Array) -> int:
    """Write every turn from `states[0]` and the state that it leads to. Returns their number."""
    size = list_turns(tables[0], states[0], False, history, routes, turns)
    for k in range(size):
        turns[k] &= TURN_MASK
        children[k] = states[0]
        make_turn(tables[0], children[k], turns[k])
    return size


@kernel
def open_trail(states: Array) -> int:
    """The open cells of a turn whose steps are made. `states[0]` is the rules' own state."""
    return open_cells(states[0])
