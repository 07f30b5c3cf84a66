"""The *observation*: a position encoded as an 809-byte network input.

PathogenEngine, the game's reference implementation, defines the format, and docs/rules.md describes it.
"""

from referee.rules.bits import has
from referee.rules.play import act
from referee.rules.state import COLONY, MARKER, NOWHERE, Array, State, character_cells, sign
from referee.support.compile_cache import inner, kernel
from referee.types import CELLS, OBSERVATION_SIZE

PLACES = 25
WORLDS_AT, CHARACTERS_AT, COLONIES_AT, MARKERS_AT = 0, 72, 144, 216
TOKENS_AT, MOVER_AT, PLACE_AT, ORIGIN_AT, ROUTE_AT, MARKED_AT = 288, 338, 363, 388, 413, 629


@inner
def observe(s: State, out: Array) -> None:
    """Write the observation of the state `s` into `out`, a uint8 array of shape [809]."""
    for index in range(OBSERVATION_SIZE):
        out[index] = 0
    for cell in range(CELLS):
        markers = int(s.markers[cell])
        for k in range(s.marked_count):  # Undo this turn's markers, to show the board at the start of the turn.
            if s.marked[k] == cell:
                markers -= sign(s.mover)
        for index in range(2):  # indexes both the worlds and the sides
            at, own = index * CELLS + cell, max(markers * sign(index), 0)
            out[WORLDS_AT + at] = has(s.worlds[index], cell)
            out[CHARACTERS_AT + at] = has(character_cells(s, index), cell)
            out[COLONIES_AT + at] = own == COLONY
            out[MARKERS_AT + at] = own % COLONY
    for side in range(2):
        out[TOKENS_AT + side * PLACES + s.tokens[side] - CELLS] = 1
    out[MOVER_AT + s.tokens[s.mover] - CELLS] = 1
    if s.place != NOWHERE:
        out[PLACE_AT + s.place - CELLS] = 1
    if s.origin != NOWHERE:
        out[ORIGIN_AT + s.origin - CELLS] = 1
    for k in range(6 if s.stage == MARKER else s.route_length):
        out[ROUTE_AT + k * CELLS + s.route[min(k, s.route_length - 1)]] = 1
    for k in range(s.marked_count):
        out[MARKED_AT + k * CELLS + s.marked[k]] = 1


@kernel
def observe_all(states: Array, out: Array) -> None:
    """Write the observations of a batch of states.

    Args:
        states: Shape [N], dtype `STATE`. No state may be in the set-up.
        out: Shape [N, 809], uint8. Overwritten.
    """
    for index in range(len(states)):
        observe(states[index], out[index])


@kernel
def hold_turn_open(states: Array, action: int) -> None:
    """Apply a turn's last action to `states[0]` without ending the turn, so that the whole turn can be observed."""
    act(states[0], action)
