"""Network input features from a one-turn lookahead. They are part of the input encodings `planes-2` and `lookahead-1`.

Each way to complete the current turn gets a score: a win, a loss if the opponent could then win immediately, or
otherwise the static evaluation. Deeper search is left to the tree search that uses the network. docs/inputs.md defines
the features.

Saved networks depend on these exact values, so do not change them.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from players.tactics.kernels.action_scores import UNSCORED, next_actions
from players.tactics.kernels.decorators import inline, inner, kernel
from players.tactics.kernels.evaluation import MAX_SCORE, evaluate, range_of, reach_of
from players.tactics.kernels.routes import ROUTE_TABLE, TRAFFIC_BITS, fill_table
from players.tactics.kernels.state import SEARCH_STATE, search_states, set_stack
from players.tactics.kernels.turns import (
    HISTORY_SHAPE,
    MAX_ROUTES,
    NO_TURN,
    TURN_MASK,
    add_turns,
    list_routes,
    make_turn,
    route_of,
)
from players.tactics.kernels.wins import has_won, winning_turn
from players.tactics.weights import WEIGHTS
from referee.rules.bits import has, lowest
from referee.rules.geometry import QUADRANT
from referee.rules.placements import MAX_PLACEMENTS
from referee.rules.route_table import PATHS, PATHS_SHAPE, markable_cells
from referee.rules.state import COMPASS, HUMANITY, MARKER, Array, State, Struct, character_cells, empty_state, sign
from referee.types import ACTIONS, CELLS

NEAR_BEST, BELOW_BEST, LOSES, SCORE, ACTION_FACTS = range(5)
TRAFFIC, OWN_RANGE, ENEMY_RANGE, OWN_CHARACTERS, ENEMY_REACH, ADDED, OWN_CELLS, ENEMY_CELLS, CELL_FACTS = range(9)
BEST, BEST_LOGIT, WINS, ALL_LOSE, SAFE_SHARE, SAFE_ROUTES, TURN, IS_TURN_START, POSITION_FACTS = range(9)

_WIN, _MAX_UNPROVEN = 2000, 1500
_ANY_PLACEMENT = 0xFFFFF
_KEPT_TABLES = 512
"""The number of route tables that each thread caches. Building one takes as long as scoring twenty positions."""

_WORK = np.dtype(
    [
        ("tables_filled", "i8"),
        ("tiles", "i8", _KEPT_TABLES),  # the key of each cached table: a bitmask of its board's Humanity cells
        ("best_score", "i8"),
        ("best_turn", "i8"),
        ("route_count", "i8"),
        ("safe_route_count", "i8"),
        ("scores", "i8", ACTIONS),
        ("history", "i8", HISTORY_SHAPE),  # always zero; `list_routes` needs a history table
        ("routes", "i8", MAX_ROUTES),
        ("turns", "i8", MAX_PLACEMENTS + 1),
        ("placements", "i8", MAX_PLACEMENTS + 1),
    ]
)
_EMPTY, _START, _END = range(3)
"""Indices into the kernel's scratch states: the empty board, the start of the turn, and the end of the turn."""


class TurnFacts(NamedTuple):
    """One-turn lookahead features of N positions, from the perspective of the side to move.

    All arrays are float32. They are zero for a position that is in the set-up or whose game is over.

    Attributes:
        actions: Shape [N, 61, `ACTION_FACTS`]. For each action, features of the best turn that continues with it.
        cells: Shape [N, 36, `CELL_FACTS`]. Each cell's traffic (see `TRAFFIC_BITS`), and its state after the best turn.
        position: Shape [N, `POSITION_FACTS`]. The best turn's score, the number and share of routes that avoid an
            immediate loss, the turn number, and whether the turn has just begun.
    """

    actions: Array
    cells: Array
    position: Array


@inline
def _table_for(now: State, tables: Array, work: Struct, states: Array, paths: Array) -> Struct:
    """Return the route table for the board of `now` from the FIFO cache `tables`, building it on a miss."""
    for index in range(min(work.tables_filled, _KEPT_TABLES)):
        if work.tiles[index] == now.worlds[HUMANITY]:
            return tables[index]
    index = work.tables_filled % _KEPT_TABLES
    work.tiles[index], work.tables_filled = now.worlds[HUMANITY], work.tables_filled + 1
    for world in range(2):
        states[_EMPTY].worlds[world] = now.worlds[world]
    fill_table(states[_EMPTY], paths, tables[index])
    return tables[index]


@inline
def _take_back_markers(s: State) -> None:
    """Undo the markers placed so far in this turn, and compute the extra bitmasks of the `SEARCH_STATE` record `s`."""
    for marker in range(s.marked_count):
        cell = s.marked[marker]
        if has(s.colonies[s.mover], cell):
            s.colonies[s.mover] &= ~(1 << cell)
            s.settled[s.mover] &= ~QUADRANT[cell]
        s.markers[cell] -= sign(s.mover)
    for cell in range(CELLS):
        set_stack(s, cell, s.markers[cell])


@inner
def _score_turns(table: Struct, now: State, work: Struct, states: Array, weights: Array) -> None:
    """Score the turns that are consistent with the actions already played in `now`.

    This sets the best turn, the per-action scores and the route counts in `work`. `states[_START]` must be the state at
    the start of the turn.
    """
    start, end, markable = states[_START], states[_END], markable_cells(states[_START])
    work.best_score, work.route_count, work.safe_route_count = UNSCORED, 0, 0
    for action in range(ACTIONS):
        work.scores[action] = UNSCORED
    for index in range(list_routes(table, start, work.history, work.routes)):
        bare_turn = work.routes[index] & TURN_MASK
        route, routes_best = route_of(table, bare_turn), UNSCORED
        if route and not next_actions(now, route, markable, _ANY_PLACEMENT):
            continue
        for way in range(add_turns(table, start, bare_turn, now.stage != MARKER, work.turns, 0)):
            actions = next_actions(now, route, markable, work.turns[way])
            if route and not actions:
                continue
            states[_END] = start
            make_turn(table, end, work.turns[way])
            score = _WIN
            if not has_won(end, now.mover):
                score = max(-_MAX_UNPROVEN, min(_MAX_UNPROVEN, -evaluate(table, end, weights, MAX_SCORE)))
                matters = score > routes_best or now.stage == MARKER
                if matters and winning_turn(table, end, work.placements) != NO_TURN:
                    score = -_WIN
            routes_best = max(routes_best, score)
            if score > work.best_score:
                work.best_score, work.best_turn = score, work.turns[way]
            while actions:
                work.scores[lowest(actions)] = max(work.scores[lowest(actions)], score)
                actions &= actions - 1
        work.route_count += 1
        work.safe_route_count += routes_best > -_WIN


@inline
def _write_actions(work: Struct, facts: Array) -> None:
    """Write one position's per-action features into `facts`, of shape [61, `ACTION_FACTS`]."""
    for action in range(ACTIONS):
        score = work.scores[action]
        if score != UNSCORED:
            facts[action, NEAR_BEST] = math.exp((score - work.best_score) / 40)
            facts[action, BELOW_BEST] = max(-2, (score - work.best_score) / 200)
            facts[action, LOSES], facts[action, SCORE] = score == -_WIN, math.tanh(score / 400)


@inline
def _write_cells(table: Struct, now: State, end: State, facts: Array) -> None:
    """Write the per-cell features into `facts` [36, `CELL_FACTS`]. `end` is the state after the best turn."""
    side = now.mover
    own_range, enemy_range = range_of(table, end, side), range_of(table, end, 1 - side)
    characters, enemy_reach = character_cells(end, side), reach_of(table, end, 1 - side)
    for cell in range(CELLS):
        for bit in range(TRAFFIC_BITS):
            facts[cell, TRAFFIC] += (has(table.traffic[bit], cell) << bit) / 4
        facts[cell, OWN_RANGE], facts[cell, ENEMY_RANGE] = has(own_range, cell), has(enemy_range, cell)
        facts[cell, OWN_CHARACTERS], facts[cell, ENEMY_REACH] = has(characters, cell), has(enemy_reach, cell)
        facts[cell, ADDED] = abs(end.markers[cell] - now.markers[cell]) / 2
        facts[cell, OWN_CELLS], facts[cell, ENEMY_CELLS] = has(end.held[side], cell), has(end.held[1 - side], cell)


@inline
def _write_position(now: State, work: Struct, facts: Array) -> None:
    """Write one position's global features into `facts`, of shape [`POSITION_FACTS`]."""
    best, safe = work.best_score, work.safe_route_count
    facts[BEST], facts[BEST_LOGIT] = math.tanh(best / 400), max(-4, min(4, best / 256))
    facts[WINS], facts[ALL_LOSE] = best == _WIN, best == -_WIN
    facts[SAFE_SHARE], facts[SAFE_ROUTES] = safe / work.route_count, min(safe, 12) / 6
    facts[TURN], facts[IS_TURN_START] = min(now.turn, 24) / 12, now.stage == COMPASS


@kernel
def _write_facts(
    positions: Array,
    weights: Array,
    tables: Array,
    works: Array,
    states: Array,
    paths: Array,
    action_facts: Array,
    cell_facts: Array,
    position_facts: Array,
) -> None:
    """Compute the features of N positions.

    Args:
        positions: Shape [N], dtype `SEARCH_STATE`.
        weights: The linear evaluation's weights (see `evaluate`).
        tables: Shape [`_KEPT_TABLES`], dtype `ROUTE_TABLE`. The thread's cache of route tables.
        works: Shape [1], dtype `_WORK`. The cache's index, and scratch space.
        states: Shape [3], dtype `SEARCH_STATE`. Scratch states.
        paths: Shape `PATHS_SHAPE`, dtype `PATHS`. Scratch space for building a route table.
        action_facts: Shape [N, 61, `ACTION_FACTS`], zeroed. Receives the per-action features.
        cell_facts: Shape [N, 36, `CELL_FACTS`], zeroed. Receives the per-cell features.
        position_facts: Shape [N, `POSITION_FACTS`], zeroed. Receives the global features.
    """
    work = works[0]
    for index in range(len(positions)):
        now = positions[index]
        if COMPASS <= now.stage <= MARKER:
            table = _table_for(now, tables, work, states, paths)
            states[_START] = now
            _take_back_markers(states[_START])
            _score_turns(table, now, work, states, weights)
            states[_END] = states[_START]
            make_turn(table, states[_END], work.best_turn)
            _write_actions(work, action_facts[index])
            _write_cells(table, now, states[_END], cell_facts[index])
            _write_position(now, work, position_facts[index])


class _Memory(threading.local):
    """The kernel's thread-local scratch arrays and route-table cache. Unfilled tables use no physical memory."""

    def __init__(self) -> None:
        states = np.zeros(3, SEARCH_STATE)
        states[:1] = search_states(empty_state())
        self.arrays = np.empty(_KEPT_TABLES, ROUTE_TABLE), np.zeros(1, _WORK), states, np.empty(PATHS_SHAPE, PATHS)


_memory = _Memory()


def turn_facts(states: Array) -> TurnFacts:
    """Compute the one-turn lookahead features of `states`, an array of shape [N] and dtype `STATE`."""
    shapes = ((ACTIONS, ACTION_FACTS), (CELLS, CELL_FACTS), (POSITION_FACTS,))
    facts = TurnFacts(*(np.zeros((len(states), *shape), np.float32) for shape in shapes))
    _write_facts(search_states(states), WEIGHTS, *_memory.arrays, *facts)
    return facts
