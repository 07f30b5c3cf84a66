"""The compiled side of `Game`: play that checks each action first."""

from referee.rules.bits import has
from referee.rules.geometry import BOARD
from referee.rules.legal import is_legal, legal_actions, tolerated_actions
from referee.rules.play import play
from referee.rules.state import HUMANITY, OVER, UNDERWORLD, Array
from referee.support.compile_cache import kernel
from referee.types import ACTIONS, CELLS


@kernel
def lay_tiles(states: Array, tiles: bytes) -> None:
    humanity = 0
    for cell in range(CELLS):
        humanity |= (tiles[cell] & 1) << cell
    states[0].worlds[HUMANITY], states[0].worlds[UNDERWORLD] = humanity, BOARD & ~humanity


@kernel
def play_checked(states: Array, actions: bytes, tolerant: bool, turn_lengths: Array) -> tuple[int, int, int, int]:
    """Play up to the first action that is not allowed, counting each in `turn_lengths[turn]`.

    Returns how many were played, then the stage, the mover and the turn.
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
    return legal_actions(states[0])
