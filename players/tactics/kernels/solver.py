"""Exhaustive depth-first AND/OR search over whole turns, with a transposition table and the history heuristic.

The search keeps an explicit stack of frames instead of recursing, so that it can pause and resume.

`plies` is the number of turns left to search at a node, and the attacker always plays the last one. If it is odd, the
side to move is the attacker, and *succeeds* by winning. If it is even, that side is the defender, and succeeds by not
losing. In both cases a node succeeds if one of its turns leads to a node that fails.
"""

import numpy as np

from players.tactics.kernels.decorators import inline, inner, kernel
from players.tactics.kernels.state import exact_key
from players.tactics.kernels.turns import (
    HISTORY_SHAPE,
    MAX_ROUTES,
    NO_TURN,
    TURN_MASK,
    add_turns,
    list_routes,
    make_turn,
    take_best,
    update_history,
)
from players.tactics.kernels.wins import winning_turn
from referee.rules.placements import MAX_PLACEMENTS
from referee.rules.rng import mix
from referee.rules.state import Array, State, Struct
from referee.types import TURN_LIMIT

FAILURE, SUCCESS, UNFINISHED = range(3)

HEADER = np.dtype(
    [
        ("nodes", "i8"),
        ("ply", "i8"),
        ("history", "i8", HISTORY_SHAPE),
        ("work", "i8", MAX_PLACEMENTS + 1),
    ]
)
"""The state of a search as a whole: its node count, its current ply, its history table, and a scratch array."""
FRAME = np.dtype(
    [
        ("plies", "i8"),
        ("key", "i8", 4),
        ("slot", "i8"),
        ("turn", "i8"),  # the turn being searched, and after a success the turn that succeeded
        ("route_count", "i8"),
        ("visits", "i8"),  # each route is visited twice: for its first marker placement, then for the others
        ("size", "i8"),
        ("taken", "i8"),
        ("routes", "i8", MAX_ROUTES),
        ("turns", "i8", MAX_PLACEMENTS + 1),
    ]
)
"""One frame of the search stack, which holds the state of one node."""
ENTRY = np.dtype([("key", "i8", 4), ("result", "i8")])
"""One transposition-table entry. The key is the whole position and the plies left, so there are no false hits."""


@inner
def _enter(h: Struct, table: Struct, s: State, f: Struct, plies: int, entries: Array, is_root: bool) -> int:
    """Start a node in the frame `f`, and probe the transposition table.

    Returns:
        `SUCCESS` or `FAILURE` if the result is known at once, or `UNFINISHED` if the node's turns must be searched.
    """
    h.nodes += 1
    if s.turn > TURN_LIMIT:
        return FAILURE if plies & 1 else SUCCESS
    f.turn = winning_turn(table, s, h.work)
    if f.turn != NO_TURN:
        return SUCCESS
    if plies == 1:
        return FAILURE
    if plies > 2:
        f.key[0], f.key[1], f.key[2] = exact_key(s)
        f.key[3] = plies << 8 | s.turn
        f.slot = mix(mix(mix(f.key[0], f.key[1]), f.key[2]), f.key[3]) & len(entries) - 1
        entry, difference = entries[f.slot], 0
        for k in range(4):
            difference |= entry.key[k] ^ f.key[k]
        if difference == 0 and not is_root:
            return int(entry.result)
    f.plies, f.visits, f.size, f.taken = plies, 0, 0, 0
    f.route_count = list_routes(table, s, h.history, f.routes)
    return UNFINISHED


@inline
def _choose_turn(table: Struct, s: State, f: Struct) -> bool:
    """Set `f.turn` to the frame's next turn to search. Return False if no turn is left."""
    while f.taken >= f.size:
        if f.visits == 2 * f.route_count:
            return False
        is_first = f.visits < f.route_count
        if is_first:
            bare_turn = take_best(f.routes, f.visits, f.route_count)
        else:
            bare_turn = f.routes[f.visits - f.route_count] & TURN_MASK
        size = add_turns(table, s, bare_turn, False, f.turns, 0)
        f.taken, f.size = (0, 1) if is_first else (1, size)
        f.visits += 1
    f.turn = f.turns[f.taken]
    f.taken += 1
    return True


@inline
def _store_result(f: Struct, result: int, entries: Array) -> None:
    """Store a node's result in the transposition table, if the node has more than two plies left."""
    if f.plies > 2:
        entry = entries[f.slot]
        for k in range(4):
            entry.key[k] = f.key[k]
        entry.result = result


@kernel
def advance(headers: Array, tables: Array, states: Array, frames: Array, entries: Array, plies: int, nodes: int) -> int:
    """Start or resume a search. To start a new one, set the header's `ply` to −1.

    Args:
        headers: Shape [1], dtype `HEADER`.
        tables: Shape [1], dtype `ROUTE_TABLE`.
        states: Dtype `SEARCH_STATE`. The stack of positions, one per ply, with the root in `states[0]`.
        frames: Dtype `FRAME`. The search stack, of the same length as `states`.
        entries: Dtype `ENTRY`. The transposition table, whose length is a power of two.
        plies: The search depth, counting the turns of both sides.
        nodes: Pause when the total number of positions visited reaches this number.

    Returns:
        `SUCCESS`, `FAILURE`, or `UNFINISHED` if the search paused. After `SUCCESS`, `frames[0].turn` is the packed turn
        that succeeds.
    """
    h, table, ply = headers[0], tables[0], headers[0].ply
    while h.nodes < nodes:
        if ply < 0 or _choose_turn(table, states[ply], frames[ply]):
            if ply >= 0:
                states[ply + 1] = states[ply]
                make_turn(table, states[ply + 1], frames[ply].turn)
            ply += 1
            result = _enter(h, table, states[ply], frames[ply], plies - ply, entries, ply == 0)
        else:
            result = FAILURE
            _store_result(frames[ply], result, entries)
        if result == FAILURE and ply > 0:
            ply, result = ply - 1, SUCCESS
            _store_result(frames[ply], result, entries)
            update_history(table, states[ply].mover, frames[ply].turn, 64, h.history)
        if result != UNFINISHED:
            if ply == 0:
                return result
            ply -= 1
            if frames[ply].visits <= frames[ply].route_count:
                update_history(table, states[ply].mover, frames[ply].turn, -32, h.history)
    h.ply = ply
    return UNFINISHED
