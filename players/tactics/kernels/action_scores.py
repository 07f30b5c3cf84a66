"""Conversion of the scores of whole turns to scores of single actions, which are what a network's policy ranks."""

from players.tactics.kernels.decorators import inline, inner, kernel
from players.tactics.kernels.turns import PRIORITY, TURN_MASK, route_of
from referee.rules.bits import lowest
from referee.rules.geometry import BOARD, X, Y
from referee.rules.route_table import end_of, markable_cells, origin_of, place_of, start_of
from referee.rules.state import CHARACTER, COMPASS, ROTATION, STEP, Array, State
from referee.types import ACTIONS, CELLS

UNSCORED = -(2**20)
"""The sentinel for an action that has no score. It is lower than every real score."""


@inline
def _nearest(cells: int, to: int) -> int:
    """Return the cell in the bitmask `cells` that is closest to the cell `to`, by Manhattan distance."""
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
    """Return a bitmask of the `cells` that still need a marker to complete the packed `placement`.

    The result is 0 if one of the `cells` has already received more markers in this turn than the placement gives it.
    """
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
    """Return a bitmask of the next actions that continue a partly played turn towards a given complete turn.

    Args:
        s: The current state, a `STATE` record at any point in the turn.
        route: The complete turn's packed route.
        markable: The bitmask from `markable_cells` at the start of the turn.
        placement: The complete turn's packed marker placement.

    Returns:
        The bitmask, which is 0 if the actions played so far do not match the complete turn.
    """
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
    """Give each action the score of the best turn that continues with it, or `UNSCORED` if no turn does.

    Args:
        tables: Shape [1], dtype `ROUTE_TABLE`.
        starts: Dtype `SEARCH_STATE`. `starts[0]` is the state at the start of the turn.
        scored_turns: Shape [T], int64. Each entry is `score << PRIORITY | turn`.
        states: Shape [1], dtype `STATE`. The current state, at any point in the turn.
        scores: Shape [61], int64. Receives the result.
    """
    for action in range(ACTIONS):
        scores[action] = UNSCORED
    for scored in scored_turns:
        turn = scored & TURN_MASK
        actions = next_actions(states[0], route_of(tables[0], turn), markable_cells(starts[0]), turn)
        while actions:
            scores[lowest(actions)] = max(scores[lowest(actions)], scored >> PRIORITY)
            actions &= actions - 1
