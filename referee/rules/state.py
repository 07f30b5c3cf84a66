"""The state of a game, as one small record."""

from typing import Any, TypeAlias

import numpy as np

from referee.support.compile_cache import inline
from referee.types import CELLS, Stage

DOCTOR, PLAGUE, NOBODY = 0, 1, -1
UNDERWORLD, HUMANITY = 0, 1
NOWHERE = 63
"""Where a piece is before it is placed: no set of cells or places has this bit."""
COLONY = 6

FIRST_MARKERS, FIRST_CHARACTERS, FIRST_TOKEN, COMPASS, ROTATION, CHARACTER, STEP, MARKER, OVER = map(int, Stage)

STATE = np.dtype(
    [
        ("worlds", "i8", 2),  # the cells of each world
        ("held", "i8", 2),  # by side: cells with its markers or its colony
        ("colonies", "i8", 2),  # by side
        ("settled", "i8", 2),  # by side: the quadrants in which it has a colony
        ("fives", "i8"),  # cells with exactly five markers
        ("trail", "i8"),
        ("unspread", "i8"),  # trail cells that Plague has marked least in this turn
        ("markers", "i1", CELLS),  # Doctor's count up and Plague's down; ±6 is a colony
        ("characters", "i1", (2, 2)),  # by side and world, as they stood when the turn began
        ("tokens", "i1", 2),  # by side, as they stood when the turn began
        ("turn", "i1"),  # 0 during the set-up
        ("stage", "i1"),
        ("mover", "i1"),
        ("winner", "i1"),
        ("place", "i1"),  # the compass place chosen in this turn
        ("origin", "i1"),  # the opponent's token, after any rotation
        ("dx", "i1"),  # the steps still to make
        ("dy", "i1"),
        ("route", "i1", 6),  # the starting cell, then each cell landed on
        ("route_length", "i1"),
        ("marked", "i1", 5),  # this turn's markers, which `markers` already includes
        ("marked_count", "i1"),
    ],
    align=True,
)

State: TypeAlias = Any
"""One record of `STATE`. Compiled functions change it in place."""
Struct: TypeAlias = Any
"""One record of any other structured array."""
Array: TypeAlias = np.ndarray[Any, Any]


def empty_state() -> Array:
    """An array of one state, before the tiles are laid."""
    states = np.zeros(1, STATE)
    for field in ("characters", "tokens", "place", "origin"):
        states[field] = NOWHERE
    states["mover"], states["winner"] = PLAGUE, NOBODY
    return states


@inline
def sign(side: int) -> int:
    return 1 - 2 * side


@inline
def world_of(s: State, cell: int) -> int:
    return int((s.worlds[HUMANITY] >> cell) & 1)


@inline
def character_cells(s: State, side: int) -> int:
    return int((1 << s.characters[side, UNDERWORLD]) | (1 << s.characters[side, HUMANITY])) & ((1 << CELLS) - 1)
