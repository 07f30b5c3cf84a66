"""State transitions: functions that apply an action to a state in place. They assume that the action is legal."""

from referee.rules.bits import count
from referee.rules.geometry import BOARD, BOTTOM, LEFT, QUADRANT, RIGHT, TOP, X, Y
from referee.rules.legal import marker_cells, open_cells, towards_zero
from referee.rules.state import (
    CHARACTER,
    COLONY,
    COMPASS,
    DOCTOR,
    FIRST_CHARACTERS,
    FIRST_MARKERS,
    FIRST_TOKEN,
    MARKER,
    NOBODY,
    NOWHERE,
    OVER,
    PLAGUE,
    ROTATION,
    STEP,
    State,
    character_cells,
    sign,
    world_of,
)
from referee.support.compile_cache import inline, inner
from referee.types import CENTRE, TURN_LIMIT


@inline
def set_markers(s: State, cell: int, markers: int) -> None:
    """Set a cell's signed marker count, and update the bitmasks derived from it. The cell must not be a colony yet."""
    bit = 1 << cell
    s.markers[cell] = markers
    # Multiplying by the comparison avoids a branch. This code is in the innermost loop of every search.
    s.held[DOCTOR] = s.held[DOCTOR] & ~bit | (markers > 0) * bit
    s.held[PLAGUE] = s.held[PLAGUE] & ~bit | (markers < 0) * bit
    s.fives = s.fives & ~bit | (abs(markers) == 5) * bit
    if abs(markers) == COLONY:
        side = DOCTOR if markers > 0 else PLAGUE
        s.colonies[side] |= bit
        s.settled[side] |= QUADRANT[cell]


@inline
def set_up(s: State, action: int) -> None:
    """Apply one set-up action.

    Depending on the stage, the action places one of Plague's first markers, places a character on its starting cell, or
    chooses the compass place on which both sides' tokens start.
    """
    if s.stage == FIRST_MARKERS:
        set_markers(s, action, sign(s.mover))
        if count(s.held[PLAGUE]) == 4:
            s.stage, s.mover = FIRST_CHARACTERS, DOCTOR
    elif s.stage == FIRST_CHARACTERS:
        s.characters[s.mover, world_of(s, action)] = action
        if s.mover == PLAGUE and count(character_cells(s, s.mover)) == 2:
            s.stage = FIRST_TOKEN
        s.mover = 1 - s.mover
    else:
        s.tokens[DOCTOR] = s.tokens[PLAGUE] = action
        s.stage, s.mover, s.turn = COMPASS, PLAGUE, 1


@inline
def set_vector(s: State, origin: int) -> None:
    """Set this turn's movement vector: the chosen compass place minus `origin`, the place of the opponent's token."""
    s.origin = origin
    s.dx, s.dy = X[s.place] - X[origin], Y[s.place] - Y[origin]
    s.stage = CHARACTER


@inline
def choose_place(s: State, place: int) -> bool:
    """Apply the choice of a compass place, and return whether it ends the turn, which only a pass does."""
    s.place = place
    if place == s.tokens[s.mover]:  # a pass
        s.origin = s.tokens[1 - s.mover]
        return True
    if s.mover == DOCTOR and place == CENTRE:
        s.stage = ROTATION
    else:
        set_vector(s, s.tokens[1 - s.mover])
    return False


@inline
def extend_route(s: State, cell: int) -> bool:
    """Select the character on `cell`, or move the selected character one step to `cell`. Return whether the
    turn ends.
    """
    if s.stage == STEP:
        left = s.route[s.route_length - 1]
        s.trail |= (1 << left) & ~character_cells(s, 1 - s.mover)
        if Y[cell] == Y[left]:
            s.dx = towards_zero(s.dx)
        else:
            s.dy = towards_zero(s.dy)
    s.route[s.route_length] = cell
    s.route_length += 1
    s.stage = STEP if s.dx or s.dy else MARKER
    return bool(s.stage == MARKER and open_cells(s) == 0)


@inline
def quota(side: int) -> int:
    """Return the maximum number of markers that a side places in one turn."""
    return 5 if side == DOCTOR else 4


@inline
def place_marker(s: State, cell: int) -> bool:
    """Place one of the mover's markers on `cell`, and return whether this action ends the turn."""
    s.unspread = marker_cells(s) & ~(1 << cell)
    set_markers(s, cell, s.markers[cell] + sign(s.mover))
    s.marked[s.marked_count] = cell
    s.marked_count += 1
    return bool(s.marked_count == quota(s.mover) or open_cells(s) == 0)


@inline
def act(s: State, action: int) -> bool:
    """Apply one action of a turn, and return whether it was the turn's last. If so, the caller calls `end_turn`."""
    if s.stage == MARKER:
        return place_marker(s, action)
    if s.stage >= CHARACTER:
        return extend_route(s, action)
    if s.stage == COMPASS:
        return choose_place(s, action)
    set_vector(s, action)
    return False


@inline
def with_neighbours(cells: int) -> int:
    """Return the bitmask `cells` together with the orthogonal neighbours of those cells."""
    return (cells | cells << 6 | cells >> 6 | (cells & ~BOTTOM) << 1 | (cells & ~TOP) >> 1) & BOARD


@inline
def joined(cells: int, start: int) -> int:
    """Flood-fill the bitmask `cells` orthogonally from the bitmask `start`, and return the cells reached."""
    reached, before = cells & start, 0
    while reached != before:
        reached, before = with_neighbours(reached) & cells, reached
    return reached


@inline
def links_opposite_edges(cells: int) -> bool:
    """Return whether the bitmask `cells` contains an orthogonal path between two opposite edges of the board."""
    return joined(cells, LEFT) & RIGHT != 0 or joined(cells, TOP) & BOTTOM != 0


@inline
def end_turn(s: State) -> None:
    """Move the tokens and the character, check for a win or the turn limit, and hand the turn to the opponent."""
    side = s.mover
    s.tokens[side], s.tokens[1 - side] = s.place, s.origin
    if s.route_length:
        s.characters[side, world_of(s, s.route[0])] = s.route[s.route_length - 1]
    s.place = s.origin = NOWHERE
    s.trail = s.unspread = s.route_length = s.marked_count = 0
    s.mover = 1 - side
    if count(s.colonies[side]) == 4 or links_opposite_edges(s.held[side]):
        s.winner = side
    if s.winner != NOBODY or s.turn == TURN_LIMIT:
        s.stage = OVER
    else:
        s.stage = COMPASS
        s.turn += 1


@inner
def play(s: State, action: int) -> None:
    """Apply one legal action at any stage, and end the turn if the action completes it."""
    if s.stage < COMPASS:
        set_up(s, action)
    elif act(s, action):
        end_turn(s)
