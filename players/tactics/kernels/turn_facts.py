"""What the rest of the mover's turn can lead to, as inputs for a network. They are part of the encoding `planes-2`.

Each way to finish the turn is scored by the evaluation, or as a win, or as a loss if the opponent could then win at
once. Nothing looks further: searching is left to the tree. Saved networks depend on every number here.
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
"""Filling a route table takes as long as scoring twenty positions, so each thread keeps those of its latest tiles."""

_WORK = np.dtype(
    [
        ("tables_filled", "i8"),
        ("tiles", "i8", _KEPT_TABLES),  # of each kept table, as its cells of Humanity
        ("best_score", "i8"),
        ("best_turn", "i8"),
        ("route_count", "i8"),
        ("safe_route_count", "i8"),
        ("scores", "i8", ACTIONS),
        ("history", "i8", HISTORY_SHAPE),  # all zero
        ("routes", "i8", MAX_ROUTES),
        ("turns", "i8", MAX_PLACEMENTS + 1),
        ("placements", "i8", MAX_PLACEMENTS + 1),
    ]
)
_EMPTY, _START, _END = range(3)
"""The states that the kernel works on: bare tiles, the start of the turn, and its end."""


class TurnFacts(NamedTuple):
    """float32 arrays for N positions, from the mover's side. All are zero in the set-up and after the game."""

    actions: Array
    """[N, 61, `ACTION_FACTS`]: about the best turn that goes on with each action."""
    cells: Array
    """[N, 36, `CELL_FACTS`]: each cell's traffic, and how the board stands after the best turn."""
    position: Array
    """[N, `POSITION_FACTS`]: the best turn's score, and how many routes do not lose at once."""


@inline
def _table_for(now: State, tables: Array, work: Struct, states: Array, paths: Array) -> Struct:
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
    """Make `s` the search's state at the start of its turn."""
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
    """Fill in the scores of `work`, over the turns that begin as the one in `now` has."""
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
    for action in range(ACTIONS):
        score = work.scores[action]
        if score != UNSCORED:
            facts[action, NEAR_BEST] = math.exp((score - work.best_score) / 40)
            facts[action, BELOW_BEST] = max(-2, (score - work.best_score) / 200)
            facts[action, LOSES], facts[action, SCORE] = score == -_WIN, math.tanh(score / 400)


@inline
def _write_cells(table: Struct, now: State, end: State, facts: Array) -> None:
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
    """The kernel's memory, which each thread has to itself. The system provides it only as the tables fill."""

    def __init__(self) -> None:
        states = np.zeros(3, SEARCH_STATE)
        states[:1] = search_states(empty_state())
        self.arrays = np.empty(_KEPT_TABLES, ROUTE_TABLE), np.zeros(1, _WORK), states, np.empty(PATHS_SHAPE, PATHS)


_memory = _Memory()


def turn_facts(states: Array) -> TurnFacts:
    shapes = ((ACTIONS, ACTION_FACTS), (CELLS, CELL_FACTS), (POSITION_FACTS,))
    facts = TurnFacts(*(np.zeros((len(states), *shape), np.float32) for shape in shapes))
    _write_facts(search_states(states), WEIGHTS, *_memory.arrays, *facts)
    return facts
