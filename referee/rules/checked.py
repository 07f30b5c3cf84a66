"""The numba kernels behind `Game`, which check that each action is legal before playing it."""

from referee.rules.bits import has
from referee.rules.geometry import BOARD
from referee.rules.legal import is_legal, legal_actions, tolerated_actions
from referee.rules.play import play
from referee.rules.state import HUMANITY, OVER, UNDERWORLD, Array
from referee.support.compile_cache import kernel
from referee.types import ACTIONS, CELLS


@kernel
def lay_tiles(states: Array, tiles: bytes) -> None:
    """Set the board of the state `states[0]` from 36 bytes indexed by cell: 1 for Humanity and 0 for Underworld."""
    humanity = 0
    for cell in range(CELLS):
        humanity |= (tiles[cell] & 1) << cell
    states[0].worlds[HUMANITY], states[0].worlds[UNDERWORLD] = humanity, BOARD & ~humanity


@kernel
def play_checked(states: Array, actions: bytes, tolerant: bool, turn_lengths: Array) -> tuple[int, int, int, int]:
    """Play actions in order, stopping before the first illegal one.

    Args:
        states: Shape [1], dtype `STATE`. Updated in place.
        actions: The action codes.
        tolerant: Whether to also accept the actions that only a game record may contain (see `tolerated_actions`).
        turn_lengths: Shape [100], uint8. The number of actions in each turn, incremented in place.

    Returns:
        The number of actions played, and the resulting stage, side to move and turn number.
    """
    s, played = states[0], 0
    while played < len(actions):
        action = actions[played]
        if action >= ACTIONS or s.stage == OVER:
            break
        if not (is_legal(s, action) or (tolerant and has(tolerated_actions(s), action))):
            break
        turn_lengths[s.turn] += 1
        play(s, action)
        played += 1
    return played, s.stage, s.mover, s.turn


@kernel
def legal_set(states: Array) -> int:
    """Return a bitmask of the legal actions in the state `states[0]`."""
    return legal_actions(states[0])
