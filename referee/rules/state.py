"""`STATE`, the numpy structured dtype that holds a game's state, with its constants and basic accessors."""

from typing import Any, TypeAlias

import numpy as np

from referee.support.compile_cache import inline
from referee.types import CELLS, Stage

DOCTOR, PLAGUE, NOBODY = 0, 1, -1
UNDERWORLD, HUMANITY = 0, 1
NOWHERE = 63
"""The sentinel for "no cell" or "no compass place", such as an unplaced piece. No bitmask of actions has this bit."""
COLONY = 6
"""The marker count that represents a colony, which a cell becomes when one side puts a sixth marker on it."""

FIRST_MARKERS, FIRST_CHARACTERS, FIRST_TOKEN, COMPASS, ROTATION, CHARACTER, STEP, MARKER, OVER = map(int, Stage)

STATE = np.dtype(
    [
        ("worlds", "i8", 2),  # by world: a bitmask of its cells
        ("held", "i8", 2),  # by side: a bitmask of the cells with its markers or colonies
        ("colonies", "i8", 2),  # by side: a bitmask of its colonies
        ("settled", "i8", 2),  # by side: a bitmask of all cells in the quadrants where it has a colony
        ("fives", "i8"),  # a bitmask of the cells with exactly five markers
        ("trail", "i8"),  # a bitmask of the cells left behind in this turn, except those with an enemy character
        ("unspread", "i8"),  # a bitmask of the trail cells on which Plague has placed the fewest markers in this turn
        ("markers", "i1", CELLS),  # by cell: positive for Doctor, negative for Plague, and ±6 for a colony
        ("characters", "i1", (2, 2)),  # by side and world: the character's cell at the start of the turn
        ("tokens", "i1", 2),  # by side: the token's compass place at the start of the turn
        ("turn", "i1"),  # 0 during the set-up
        ("stage", "i1"),
        ("mover", "i1"),
        ("winner", "i1"),
        ("place", "i1"),  # the compass place chosen in this turn
        ("origin", "i1"),  # the compass place of the opponent's token, after any rotation
        ("dx", "i1"),  # dx and dy are the signed numbers of steps that remain along each axis
        ("dy", "i1"),
        ("route", "i1", 6),  # the starting cell, then each cell landed on
        ("route_length", "i1"),
        ("marked", "i1", 5),  # the cell of each marker placed in this turn; `markers` already counts them
        ("marked_count", "i1"),
    ],
    align=True,
)

State: TypeAlias = Any
"""One record of dtype `STATE`. Compiled functions modify it in place."""
Struct: TypeAlias = Any
"""One record of a structured dtype other than `STATE`."""
Array: TypeAlias = np.ndarray[Any, Any]


def empty_state() -> Array:
    """Return the initial state with no tiles laid, as an array of shape [1] and dtype `STATE`."""
    states = np.zeros(1, STATE)
    for field in ("characters", "tokens", "place", "origin"):
        states[field] = NOWHERE
    states["mover"], states["winner"] = PLAGUE, NOBODY
    return states


@inline
def sign(side: int) -> int:
    """Return the sign of a side's marker counts: +1 for Doctor and −1 for Plague."""
    return 1 - 2 * side


@inline
def world_of(s: State, cell: int) -> int:
    """Return which of the two kinds of cell, called worlds, a cell is: `UNDERWORLD` (0) or `HUMANITY` (1)."""
    return int((s.worlds[HUMANITY] >> cell) & 1)


@inline
def character_cells(s: State, side: int) -> int:
    """Return a bitmask of the cells that a side's characters occupied at the start of the turn."""
    return int((1 << s.characters[side, UNDERWORLD]) | (1 << s.characters[side, HUMANITY])) & ((1 << CELLS) - 1)
