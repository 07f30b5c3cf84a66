"""Legal action generation. Sets of actions are bitmasks, in which bit k stands for action k."""

from referee.rules.bits import count, has, lowest
from referee.rules.geometry import BOARD, COLUMN, COMPASS_PLACES, INNER_PLACES, QUADRANT, ROTATIONS, ROW
from referee.rules.routes import can_travel, has_route, step
from referee.rules.state import (
    CHARACTER,
    COMPASS,
    DOCTOR,
    FIRST_CHARACTERS,
    FIRST_MARKERS,
    FIRST_TOKEN,
    MARKER,
    NOWHERE,
    PLAGUE,
    ROTATION,
    STEP,
    State,
    character_cells,
    world_of,
)
from referee.support.compile_cache import inline, inner
from referee.types import CENTRE


@inline
def first_marker_cells(s: State) -> int:
    """Return a bitmask of the cells that share no row, column or quadrant with Plague's set-up markers so far."""
    cells, marked = BOARD, s.held[PLAGUE]
    while marked:
        cell = lowest(marked)
        cells &= ~(ROW[cell] | COLUMN[cell] | QUADRANT[cell])
        marked &= marked - 1
    return cells


@inline
def first_character_cells(s: State) -> int:
    """Return a bitmask of the cells where the side to move may put its next character during the set-up."""
    own = character_cells(s, s.mover)
    cells: int = BOARD & ~(s.held[PLAGUE] | own | character_cells(s, 1 - s.mover))
    if count(own) == 1:
        cells &= ~s.worlds[world_of(s, lowest(own))]
    return cells


@inline
def places_in_reach(side: int, own_token: int, other_token: int) -> int:
    """Return a bitmask of the compass places that a side's token may move to, without checking that a route exists."""
    confined = side == DOCTOR or other_token == CENTRE
    return (INNER_PLACES if confined else COMPASS_PLACES) & ~((1 << own_token) | (1 << other_token))


@inner
def rotations(s: State) -> int:
    """Return a bitmask of the compass places that Doctor may rotate Plague's token to after choosing the centre.

    When Doctor moves its own token to the centre of the compass, it also turns Plague's token about the centre by a
    multiple of 90°.
    """
    legal, places = 0, ROTATIONS[s.tokens[PLAGUE]]
    while places:
        if can_travel(s, lowest(places), CENTRE):
            legal |= places & -places
        places &= places - 1
    return legal


@inline
def place_has_route(s: State, place: int) -> bool:
    """Return whether choosing this compass place gives either of the mover's characters a legal route."""
    if s.mover == DOCTOR and place == CENTRE:
        return rotations(s) != 0
    return can_travel(s, s.tokens[1 - s.mover], place)


@inner
def compass_places(s: State) -> int:
    """Return a bitmask of the legal compass places. If none has a route, return the mover's current place: a pass."""
    legal, places = 0, places_in_reach(s.mover, s.tokens[s.mover], s.tokens[1 - s.mover])
    while places:
        if place_has_route(s, lowest(places)):
            legal |= places & -places
        places &= places - 1
    return legal if legal else 1 << int(s.tokens[s.mover])


@inline
def movable_characters(s: State) -> int:
    """Return a bitmask of the cells of the mover's characters that have a legal route for this turn's vector."""
    legal = 0
    for world in range(2):
        cell = s.characters[s.mover, world]
        if has_route(s, cell, s.dx, s.dy):
            legal |= 1 << cell
    return legal


@inline
def towards_zero(steps: int) -> int:
    """Return a signed, non-zero step count with its magnitude reduced by one."""
    return steps - 1 if steps > 0 else steps + 1


@inline
def landings(s: State) -> int:
    """Return a bitmask of the cells that the moving character's next step may land on and still complete its route."""
    legal, here, dx, dy = 0, s.route[s.route_length - 1], s.dx, s.dy
    for axis in range(2):
        along_x = axis == 0
        direction = dx if along_x else dy
        cell = step(s, s.mover, here, along_x, direction) if direction else NOWHERE
        if cell != NOWHERE and has_route(
            s, cell, towards_zero(dx) if along_x else dx, dy if along_x else towards_zero(dy)
        ):
            legal |= 1 << cell
    return legal


@inline
def open_cells(s: State) -> int:
    """Return a bitmask of the *open* cells: those on the moved character's trail that can take another marker.

    The trail is the cells that the character left behind in this turn. A cell is closed if it is a colony, or if it has
    five of the mover's markers and the mover already has a colony in its quadrant.
    """
    full = s.fives & s.held[s.mover] & s.settled[s.mover]
    return int(s.trail & ~(s.colonies[DOCTOR] | s.colonies[PLAGUE] | full))


@inline
def marker_cells(s: State) -> int:
    """Return a bitmask of the cells where the next marker is legal.

    Only the cells in `open_cells` qualify. Among them, Doctor must choose one that has Plague's markers, if there is
    one. Plague must choose one of those on which it has placed the fewest markers in this turn.
    """
    cells = open_cells(s)
    first: int = cells & (s.held[PLAGUE] if s.mover == DOCTOR else s.unspread)
    return first if first else cells


@inner
def legal_actions(s: State) -> int:
    """Return a bitmask of the legal actions, which is 0 once the game is over."""
    if s.stage == MARKER:
        return marker_cells(s)
    if s.stage == STEP:
        return landings(s)
    if s.stage == CHARACTER:
        return movable_characters(s)
    if s.stage == COMPASS:
        return compass_places(s)
    if s.stage == ROTATION:
        return rotations(s)
    if s.stage == FIRST_MARKERS:
        return first_marker_cells(s)
    if s.stage == FIRST_CHARACTERS:
        return first_character_cells(s)
    return INNER_PLACES if s.stage == FIRST_TOKEN else 0


@inline
def tolerated_actions(s: State) -> int:
    """Return a bitmask of the actions that are accepted in a game record even where the rules forbid them.

    These are a pass while a move exists, and a set-up marker that shares a row, column or quadrant with another.
    """
    if s.stage == COMPASS:
        return 1 << int(s.tokens[s.mover])
    return int(BOARD & ~s.held[PLAGUE]) if s.stage == FIRST_MARKERS else 0


@inline
def is_legal(s: State, action: int) -> bool:
    """Return whether one action is legal. For a compass place, this skips the route search for the other places."""
    if s.stage == COMPASS and has(places_in_reach(s.mover, s.tokens[s.mover], s.tokens[1 - s.mover]), action):
        return place_has_route(s, action)
    return has(legal_actions(s), action)
