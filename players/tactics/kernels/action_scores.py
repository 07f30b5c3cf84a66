"""From the scores of whole turns to the scores of the next action, which is what a network's policy ranks."""

from players.tactics.kernels.decorators import inline, inner, kernel
from players.tactics.kernels.turns import PRIORITY, TURN_MASK, route_of
from referee.rules.bits import lowest
from referee.rules.geometry import BOARD, X, Y
from referee.rules.route_table import end_of, markable_cells, origin_of, place_of, start_of
from referee.rules.state import CHARACTER, COMPASS, ROTATION, STEP, Array, State
from referee.types import ACTIONS, CELLS

UNSCORED = -(2**20)


@inline
def _nearest(cells: int, to: int) -> int:
    best, least = 0, CELLS
    while cells:
        cell = lowest(cells)
        distance = abs(X[cell] - X[to]) + abs(Y[cell] - Y[to])
        if distance < least:
            best, least = cell, distance
        cells &= cells - 1
    return best


@inline
def _markers_due(s: State, cells: int, placement: int) -> int:
    """The cells that still lack a marker of this placement; none if the markers so far depart from it."""
    due = 0
    while cells:
        cell, missing = lowest(cells), placement & 15
        for k in range(s.marked_count):
            missing -= s.marked[k] == cell
        if missing < 0:
            return 0
        due |= (missing > 0) << cell
        cells, placement = cells & cells - 1, placement >> 4
    return due


@inner
def next_actions(s: State, route: int, markable: int, placement: int) -> int:
    """The actions with which the turn so far, in `s`, goes on towards this route and placement."""
    if s.stage == COMPASS:
        return 1 << place_of(route)
    if s.place != place_of(route):
        return 0
    if s.stage == ROTATION:
        return 1 << origin_of(route)
    if s.origin != origin_of(route):
        return 0
    if s.stage == CHARACTER:
        return 1 << start_of(route)
    cells, visited = route & BOARD | 1 << end_of(route), 0
    for k in range(s.route_length):
        visited |= 1 << s.route[k]
    if s.route[0] != start_of(route) or visited & ~cells:
        return 0
    if s.stage == STEP:
        return 1 << _nearest(cells & ~visited, s.route[0])
    return _markers_due(s, route & markable, placement)


@kernel
def score_actions(tables: Array, starts: Array, scored_turns: Array, states: Array, scores: Array) -> None:
    """Give each action the score of the best turn that goes on with it, or `UNSCORED`.

    `starts[0]` is the search's state at the start of the turn, and `states[0]` the rules' state within it.
    """
    for action in range(ACTIONS):
        scores[action] = UNSCORED
    for scored in scored_turns:
        turn = scored & TURN_MASK
        actions = next_actions(states[0], route_of(tables[0], turn), markable_cells(starts[0]), turn)
        while actions:
            scores[lowest(actions)] = max(scores[lowest(actions)], scored >> PRIORITY)
            actions &= actions - 1
