"""`SEARCH_STATE`, the game state that the alpha-beta search and the solver use.

It is the rules' `STATE`, plus three bitmasks that classify the cells by their number of markers.
"""

import numpy as np

from players.tactics.kernels.decorators import inline, inner, kernel
from referee import Game
from referee.rules.play import set_markers
from referee.rules.state import STATE, Array, State
from referee.types import CELLS

SEARCH_STATE = np.dtype(
    [
        ("twos", "i8"),  # a bitmask of the cells with at least two markers of either side, or a colony
        ("threes", "i8"),
        ("fours", "i8"),
        # The fields of `STATE` come last. Otherwise numba would treat this dtype as a subtype of `STATE`, and warn.
        *((name, STATE[name]) for name in STATE.names or ()),
    ],
    align=True,
)


@inline
def set_stack(s: State, cell: int, markers: int) -> None:
    """Set a cell's signed marker count as `set_markers` does, and update the `twos`, `threes` and `fours` bitmasks."""
    set_markers(s, cell, markers)
    bit, height = 1 << cell, abs(markers)
    # As in `set_markers`, multiplying by the comparison avoids a branch.
    s.twos = s.twos & ~bit | (height >= 2) * bit
    s.threes = s.threes & ~bit | (height >= 3) * bit
    s.fours = s.fours & ~bit | (height >= 4) * bit


@inner
def exact_key(s: State) -> tuple[int, int, int]:
    """Return the transposition-table key of a position at the start of a turn.

    The three integers pack the markers, characters and tokens without loss, so unlike a Zobrist hash the key has no
    collisions. It does not include the tiles, the turn number or the side to move.
    """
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
    """Compute the `twos`, `threes` and `fours` bitmasks of `states[0]` from its marker counts."""
    s = states[0]
    for cell in range(CELLS):
        set_stack(s, cell, s.markers[cell])


def search_states(states: Array) -> Array:
    """Copy a `STATE` array [N] to a `SEARCH_STATE` array [N], leaving `twos`, `threes` and `fours` at zero."""
    rows = np.zeros((len(states), SEARCH_STATE.itemsize), np.uint8)
    rows[:, -STATE.itemsize :] = np.frombuffer(states.tobytes(), np.uint8).reshape(-1, STATE.itemsize)
    return rows.reshape(-1).view(SEARCH_STATE)


def search_state(game: Game) -> Array:
    """Return the game's state as an array of shape [1] and dtype `SEARCH_STATE`, with all bitmasks filled in."""
    states = search_states(game.state())
    _fill_stacks(states)
    return states
