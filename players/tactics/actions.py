"""Conversion between packed turns, which the search kernels use, and the single actions that `Game` takes.

A *packed turn* is one integer that encodes a whole turn: the route that a character takes, and where the markers go
(see `players.tactics.kernels.turns`).
"""

from collections import Counter
from itertools import accumulate, islice

import numpy as np

from players.tactics.kernels.routes import route_table
from players.tactics.kernels.state import SEARCH_STATE, search_state
from players.tactics.kernels.turns import HISTORY_SHAPE, MAX_LEGAL_TURNS, MAX_ROUTES, expand, open_trail
from referee import Game, Side
from referee.rules.bits import members_of
from referee.rules.geometry import BOARD
from referee.rules.placements import PLACEMENT_BITS
from referee.rules.route_table import END, ORIGIN, PASS, PLACE, START
from referee.rules.state import Array
from referee.types import CELLS, CENTRE, SETUP_ACTIONS, Stage

_NO_HISTORY = np.zeros(HISTORY_SHAPE, np.int64)


def every_turn(game: Game) -> tuple[list[int], Array]:
    """List all legal turns of a game that is at the start of a turn.

    Returns:
        The N packed turns, and the state after each as an array of shape [N] and dtype `SEARCH_STATE`. The states are
        not checked for a win or the turn limit.
    """
    turns, children = np.empty(MAX_LEGAL_TURNS, np.int64), np.empty(MAX_LEGAL_TURNS, SEARCH_STATE)
    routes = np.empty(MAX_ROUTES, np.int64)
    size = expand(route_table(game.tiles), search_state(game), _NO_HISTORY, routes, turns, children)
    return turns[:size].tolist(), children[:size]


def start_of_turn(game: Game) -> Game:
    """Return the game rewound to the start of its current turn, or the same object if it is not partway through one."""
    return Game(game.tiles, game.history[: -game.turn_lengths[-1]]) if game.is_mid_turn else game


def turn_starts(game: Game) -> list[Game]:
    """Return a separate `Game` for the start of each turn, from turn 1 to the current turn."""
    ends = accumulate(game.turn_lengths, initial=SETUP_ACTIONS)
    return [Game(game.tiles, game.history[:end]) for end in islice(ends, game.turn)]


def turn_actions(start: Game, turn: int) -> list[int]:
    """Convert a packed turn (a whole turn as one integer) to its actions.

    The turn must be legal in `start`, a game at the start of a turn.
    """
    actions = finish_turn(start, turn, b"")
    assert actions is not None
    return actions


def finish_turn(start: Game, turn: int, played: bytes) -> list[int] | None:
    """Return the actions that complete a packed turn (a whole turn as one integer), given the actions already played.

    Args:
        start: The game at the start of the turn.
        turn: A packed turn that is legal in `start`.
        played: The actions already played in this turn.

    Returns:
        The remaining actions, or None if `turn` cannot begin with `played`.
    """
    if turn >> PLACEMENT_BITS == PASS:
        return start.legal_actions()
    route = int(route_table(start.tiles)["routes"][0, turn >> PLACEMENT_BITS])
    actions = _route_actions(route, start.to_move is Side.DOCTOR)
    if any(ours != theirs for ours, theirs in zip(actions, played, strict=False)):
        return None
    game = start.after_move(bytes(actions))
    if game.stage is not Stage.MARKER:
        return actions[len(played) :]
    cells = members_of(open_trail(game.state()))
    markers = Counter({cell: turn >> 4 * k & 15 for k, cell in enumerate(cells)})
    for cell in played[len(actions) :]:
        if not markers[cell]:
            return None
        markers[cell] -= 1
        game.play(cell)
    while game.stage is Stage.MARKER:
        # Every legal order reaches the same placement, so take the first legal cell that still needs a marker.
        cell = next(cell for cell in game.legal_actions() if markers[cell])
        markers[cell] -= 1
        game.play(cell)
    return list(game.history[start.ply + len(played) :])


def _route_actions(route: int, is_doctor: bool) -> list[int]:
    """Convert a packed route to actions: the compass place, any rotation, the character's cell, and each step."""
    place, origin = CELLS + (route >> PLACE & 31), CELLS + (route >> ORIGIN & 31)
    first, last = route >> START & 63, route >> END & 63
    cells = [*members_of(route & BOARD), last]
    # A route never reverses along either axis, so sorting by distance from its start gives the order of the steps.
    cells.sort(key=lambda cell: abs(cell // 6 - first // 6) + abs(cell % 6 - first % 6))
    return [place, origin, *cells] if is_doctor and place == CENTRE else [place, *cells]
