"""The state that the searches work on: the rules' record, with three more sets of cells."""

import numpy as np

from players.tactics.kernels.decorators import inline, inner, kernel
from referee import Game
from referee.rules.play import set_markers
from referee.rules.state import STATE, Array, State
from referee.types import CELLS

SEARCH_STATE = np.dtype(
    [
        ("twos", "i8"),  # cells with at least two markers of either side, or a colony
        ("threes", "i8"),
        ("fours", "i8"),
        # These come last, or numba would take this record for a subtype of the rules' and warn.
        *((name, STATE[name]) for name in STATE.names or ()),
    ],
    align=True,
)


@inline
def set_stack(s: State, cell: int, markers: int) -> None:
    """The rules' `set_markers`, which also keeps the added sets of cells in step."""
    set_markers(s, cell, markers)
    bit, height = 1 << cell, abs(markers)
    # As in `set_markers`, multiplying by the comparison avoids a branch.
    s.twos = s.twos & ~bit | (height >= 2) * bit
    s.threes = s.threes & ~bit | (height >= 3) * bit
    s.fours = s.fours & ~bit | (height >= 4) * bit


@inner
def exact_key(s: State) -> tuple[int, int, int]:
    """Three numbers that tell apart any two starts of a turn on the same tiles."""
    first = second = third = 0
    for cell in range(CELLS // 3):
        first = first << 4 | s.markers[cell] & 15
        second = second << 4 | s.markers[cell + 12] & 15
        third = third << 4 | s.markers[cell + 24] & 15
    first = first << 12 | s.characters[0, 0] << 6 | s.characters[0, 1]
    second = second << 12 | s.characters[1, 0] << 6 | s.characters[1, 1]
    tokens = (s.tokens[0] - CELLS) * 25 + s.tokens[1] - CELLS
    return first, second, third << 10 | tokens


@kernel
def _fill_stacks(states: Array) -> None:
    s = states[0]
    for cell in range(CELLS):
        set_stack(s, cell, s.markers[cell])


def search_states(states: Array) -> Array:
    """Copies of the rules' states as `SEARCH_STATE`, with the added sets of cells still empty."""
    rows = np.zeros((len(states), SEARCH_STATE.itemsize), np.uint8)
    rows[:, -STATE.itemsize :] = np.frombuffer(states.tobytes(), np.uint8).reshape(-1, STATE.itemsize)
    return rows.reshape(-1).view(SEARCH_STATE)


def search_state(game: Game) -> Array:
    """The game's state as an array of one `SEARCH_STATE`."""
    states = search_states(game.state())
    _fill_stacks(states)
    return states
