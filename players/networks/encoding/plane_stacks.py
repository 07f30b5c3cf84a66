"""The input encodings `rules-1` and `lookahead-1`, which present the built-in networks' features as 6×6 planes.

All of a position's features are first concatenated into one flat row. Each plane is then gathered from that row by
column index. docs/inputs.md describes each plane.

Saved networks depend on these exact values and on their order. To change either, add a new encoding.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from players.networks.encoding import planes
from players.networks.encoding.grids import SIDE, Grid
from players.tactics.kernels import turn_facts as turn
from referee.rules.state import Array
from referee.types import ACTIONS, CELLS

_LEGAL_PLACES, _OWN_TOKEN, _ENEMY_TOKEN, _CHOSEN_PLACE, _ORIGIN, _COMPASS_FACTS = range(6)
_OWN_TRAILS, _REPLY_TRAILS, _REPLY_PLACES, _OWN_URGENCY, _REPLY_URGENCY = 4, 5, 6, 9, 12
"""Indices into the last axis of the `places` array that `planes.encode` returns."""


def _rules_row(states: Array) -> list[Array]:
    """Return the feature arrays from which the input encoding `rules-1` is built, for a `STATE` array [N].

    There are four arrays: zeros [N], for padding; the board's features [N, 6, 6, 32]; the features of each place on the
    5×5 compass [N, 25, 14]; and flags [N, 25, 5] for each place. The flags show whether the place is legal, holds the
    mover's token, holds the opponent's token, was chosen in this turn, or is the origin of this turn's movement vector.
    """
    board, _, _, places = planes.encode(states)
    tokens, mover, rows = states["tokens"], states["mover"], np.arange(len(states))
    token_places = np.stack([tokens[rows, mover], tokens[rows, 1 - mover], states["place"], states["origin"]], 1)
    is_legal = places[:, :, _OWN_URGENCY, None] > 0
    compass = np.concatenate([is_legal, np.arange(CELLS, ACTIONS)[:, None] == token_places[:, None]], 2)
    return [np.zeros(len(states), np.float32), board, places, compass]


def _lookahead_row(states: Array) -> list[Array]:
    """Return the feature arrays from which the input encoding `lookahead-1` is built, for a `STATE` array [N].

    They are the arrays of `_rules_row`, followed by the one-turn lookahead features of `turn_facts`.
    """
    return [*_rules_row(states), *turn.turn_facts(states)]


def _columns(*shapes: tuple[int, ...]) -> list[Array]:
    """Return the column that each feature has in a position's flat feature row.

    The row is made by flattening and concatenating arrays of the given `shapes`. The result has one integer array of
    each shape, which holds the column indices of that array's elements.
    """
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    return [np.arange(end - math.prod(shape), end).reshape(shape) for shape, end in zip(shapes, ends, strict=True)]


_ZERO, _BOARD, _PLACES, _COMPASS, _ACTIONS, _CELLS, _POSITION = _columns(
    (),
    (CELLS, planes.BOARD_PLANES),
    (planes.PLACES, planes.PLACE_FACTS),
    (planes.PLACES, _COMPASS_FACTS),
    (ACTIONS, turn.ACTION_FACTS),
    (CELLS, turn.CELL_FACTS),
    (turn.POSITION_FACTS,),
)


@dataclass(frozen=True, slots=True)
class _Plane:
    """The definition of one input plane.

    Attributes:
        grid: Whether the plane represents the board or the compass.
        columns: Shape [36] or [25]. For each cell or compass place, the column of the flat feature row to read.
    """

    grid: Grid
    columns: Array


def _on_board(facts: Array, *numbers: int) -> list[_Plane]:
    """Define a board plane for each feature index in `numbers`. `facts` holds column indices [36, features]."""
    return [_Plane(Grid.BOARD, facts[:, number]) for number in numbers]


def _on_compass(facts: Array, *numbers: int) -> list[_Plane]:
    """Define a compass plane for each feature index in `numbers`. `facts` holds column indices [25, features]."""
    return [_Plane(Grid.COMPASS, facts[:, number]) for number in numbers]


def _for_both_sides(*numbers: int) -> list[_Plane]:
    """Define board planes for the given per-side features: first those of the side to move, then the opponent's."""
    return _on_board(_BOARD, *numbers, *(planes.PER_SIDE + number for number in numbers))


def _everywhere(*numbers: int) -> list[_Plane]:
    """Define one input plane for each given global feature of `turn_facts`, with the same value in every board cell."""
    return [_Plane(Grid.BOARD, np.full(CELLS, _POSITION[number])) for number in numbers]


class PlaneStack:
    """A callable encoding that maps a `STATE` array [N] to float32 planes [N, planes, 6, 6].

    A compass plane occupies the first five rows and columns, and is zero elsewhere.

    Args:
        row: A function that maps the states to feature arrays, which are flattened and concatenated into one row per
            position.
        stack: The definition of each plane.
    """

    def __init__(self, row: Callable[[Array], list[Array]], stack: Sequence[_Plane]) -> None:
        self.grids, self._row = [plane.grid for plane in stack], row
        self._columns = np.full((len(stack), SIDE, SIDE), _ZERO)
        for columns, plane in zip(self._columns, stack, strict=True):
            side = plane.grid.side
            columns[:side, :side] = plane.columns.reshape(side, side)

    def __call__(self, states: Array) -> Array:
        parts = [part.reshape(len(states), -1) for part in self._row(states)]
        return np.concatenate(parts, 1, dtype=np.float32).take(self._columns, axis=1)


_FROM_THE_RULES = (
    *_for_both_sides(planes.MARKERS, planes.HELD, planes.COLONIES, planes.FIVES, planes.SETTLED, planes.CHARACTERS),
    *_on_board(_BOARD, planes.WORLD, planes.LEGAL, planes.OPEN, planes.HEAD, planes.MAY_MARK, planes.MAY_END),
    *_on_board(_BOARD, planes.ONES, planes.IS_DOCTOR, planes.MARKERS_LEFT, planes.ON_COMPASS, planes.MARKING),
    *_on_compass(_COMPASS, _LEGAL_PLACES, _OWN_TOKEN, _ENEMY_TOKEN, _CHOSEN_PLACE, _ORIGIN),
)
_FROM_LOOKING_AHEAD = (
    *_for_both_sides(planes.NEARNESS, planes.URGENCY, planes.CHEAPEST),
    *_on_board(_BOARD, planes.BEST, planes.REPLY, planes.BEST_REPLY),
    *_on_compass(_PLACES, _OWN_TRAILS, _OWN_URGENCY, _REPLY_TRAILS, _REPLY_PLACES, _REPLY_URGENCY),
    *_on_board(_ACTIONS[:CELLS], turn.NEAR_BEST, turn.BELOW_BEST, turn.LOSES, turn.SCORE),
    *_on_compass(_ACTIONS[CELLS:], turn.NEAR_BEST, turn.BELOW_BEST, turn.LOSES, turn.SCORE),
    *_on_board(_CELLS, *range(turn.CELL_FACTS)),
    *_everywhere(turn.BEST, turn.BEST_LOGIT, turn.WINS, turn.ALL_LOSE, turn.SAFE_SHARE, turn.TURN),
)

RULES_1 = PlaneStack(_rules_row, _FROM_THE_RULES)
LOOKAHEAD_1 = PlaneStack(_lookahead_row, (*_FROM_THE_RULES, *_FROM_LOOKING_AHEAD))
