"""Move generation, move ordering and make-move for whole turns. `referee.rules` defines which turns are legal.

A *packed turn* is the integer `route_index << PLACEMENT_BITS | placement`, where the index refers to the route table
and the placement gives the markers (see `referee.rules.placements`). A *bare turn* has a route but no placement yet.
During move ordering, a priority is stored in the bits from `PRIORITY` up.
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
"""Upper bounds on the routes and turns in one position, allowing for every order of steps and marker placement."""

HISTORY_SHAPE = (2, CELLS, CELLS + 25)
"""The shape of the history heuristic's table: [side, route's first cell, route's last cell or compass place]."""
_MAX_HISTORY = 1024


@inner
def list_routes(table: Struct, s: State, history: Array, out: Array) -> int:
    """Generate the legal routes of the side to move, or the pass if there are none.

    Args:
        table: The board's route table.
        s: A state at the start of a turn.
        history: Shape `HISTORY_SHAPE`, int64. The history heuristic's table.
        out: Shape [`MAX_ROUTES`], int64. Receives each route as a packed turn with a priority but no markers.

    Returns:
        The number of entries written.
    """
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
    """Return the route (a character's path, packed into one integer) that a packed turn refers to in the
    route table.
    """
    return int(table.routes[turn >> PLACEMENT_BITS])


@inline
def add_turns(table: Struct, s: State, bare_turn: int, likely_only: bool, out: Array, size: int) -> int:
    """Append a packed turn to `out` for each legal marker placement on one route, and return the new entry count.

    `bare_turn` is a packed turn that has the route but no markers yet. `out` is a 1-D int64 array whose first `size`
    entries are already in use. With `likely_only`, Doctor's unpromising placements are omitted.
    """
    return list_placements(s, route_of(table, bare_turn) & markable_cells(s), likely_only, bare_turn, out, size)


@inner
def list_turns(table: Struct, s: State, likely_only: bool, history: Array, routes: Array, out: Array) -> int:
    """Generate the legal turns of the side to move, each with a move-ordering priority.

    Args:
        table: The board's route table.
        s: A state at the start of a turn.
        likely_only: Whether to omit Doctor's unpromising marker placements.
        history: Shape `HISTORY_SHAPE`, int64. The history heuristic's table.
        routes: Shape [`MAX_ROUTES`], int64. Scratch space.
        out: Shape [`MAX_LEGAL_TURNS`], int64. Receives the packed turns.

    Returns:
        The number of turns written.
    """
    size = 0
    for k in range(list_routes(table, s, history, routes)):
        begin, size = size, add_turns(table, s, routes[k] & TURN_MASK, likely_only, out, size)
        for j in range(begin, size):
            out[j] += (routes[k] >> PRIORITY) - 64 * (j - begin) << PRIORITY
    return size


@inline
def take_best(items: Array, taken: int, size: int) -> int:
    """Swap the highest-priority turn in `items[taken:size]` to index `taken`, and return it without its priority."""
    best, where = items[taken], taken
    for k in range(taken + 1, size):
        if items[k] > best:
            best, where = items[k], k
    items[where], items[taken] = items[taken], best
    return int(best & TURN_MASK)


@inner
def update_history(table: Struct, side: int, turn: int, bonus: int, history: Array) -> None:
    """Add `bonus`, which may be negative, to the history heuristic's entries for the turn's route.

    The update shrinks as an entry approaches ±`_MAX_HISTORY` (history gravity), which keeps the entries bounded.
    """
    if turn >> PLACEMENT_BITS != PASS:
        route = route_of(table, turn)
        counts = history[side, start_of(route)]
        for column in (end_of(route), place_of(route)):
            counts[column] += bonus - counts[column] * abs(bonus) // _MAX_HISTORY


@inner
def make_turn(table: Struct, s: State, turn: int) -> None:
    """Apply a legal packed turn to `s` in place. The caller must check for a win and for the turn limit."""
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
    """Generate every legal turn of one position, and the state that each turn leads to.

    Args:
        tables: Shape [1], dtype `ROUTE_TABLE`.
        states: Shape [1], dtype `SEARCH_STATE`. A state at the start of a turn.
        history: Shape `HISTORY_SHAPE`, int64. It does not affect the result.
        routes: Shape [`MAX_ROUTES`], int64. Scratch space.
        turns: Shape [`MAX_LEGAL_TURNS`], int64. Receives the packed turns.
        children: Shape [`MAX_LEGAL_TURNS`], dtype `SEARCH_STATE`. Receives the resulting states.

    Returns:
        The number of turns written.
    """
    size = list_turns(tables[0], states[0], False, history, routes, turns)
    for k in range(size):
        turns[k] &= TURN_MASK
        children[k] = states[0]
        make_turn(tables[0], children[k], turns[k])
    return size


@kernel
def open_trail(states: Array) -> int:
    """Return a bitmask of the cells that the moved character left behind and that can take a marker.

    `states[0]` is a `STATE` in which the character has completed its route.
    """
    return open_cells(states[0])
