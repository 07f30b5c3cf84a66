"""Which actions are legal. Each function gives a set of actions."""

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
    cells, marked = BOARD, s.held[PLAGUE]
    while marked:
        cell = lowest(marked)
        cells &= ~(ROW[cell] | COLUMN[cell] | QUADRANT[cell])
        marked &= marked - 1
    return cells


@inline
def first_character_cells(s: State) -> int:
    own = character_cells(s, s.mover)
    cells: int = BOARD & ~(s.held[PLAGUE] | own | character_cells(s, 1 - s.mover))
    if count(own) == 1:
        cells &= ~s.worlds[world_of(s, lowest(own))]
    return cells


@inline
def places_in_reach(side: int, own_token: int, other_token: int) -> int:
    """The compass places that a side may choose, if it has routes for them."""
    confined = side == DOCTOR or other_token == CENTRE
    return (INNER_PLACES if confined else COMPASS_PLACES) & ~((1 << own_token) | (1 << other_token))


@inner
def rotations(s: State) -> int:
    legal, places = 0, ROTATIONS[s.tokens[PLAGUE]]
    while places:
        if can_travel(s, lowest(places), CENTRE):
            legal |= places & -places
        places &= places - 1
    return legal


@inline
def place_has_route(s: State, place: int) -> bool:
    if s.mover == DOCTOR and place == CENTRE:
        return rotations(s) != 0
    return can_travel(s, s.tokens[1 - s.mover], place)


@inner
def compass_places(s: State) -> int:
    """The places with a route; if there is none, the mover's own place, which is a pass."""
    legal, places = 0, places_in_reach(s.mover, s.tokens[s.mover], s.tokens[1 - s.mover])
    while places:
        if place_has_route(s, lowest(places)):
            legal |= places & -places
        places &= places - 1
    return legal if legal else 1 << int(s.tokens[s.mover])


@inline
def movable_characters(s: State) -> int:
    legal = 0
    for world in range(2):
        cell = s.characters[s.mover, world]
        if has_route(s, cell, s.dx, s.dy):
            legal |= 1 << cell
    return legal


@inline
def towards_zero(steps: int) -> int:
    return steps - 1 if steps > 0 else steps + 1


@inline
def landings(s: State) -> int:
    """The cells that the next step may land on, such that the route can still be finished."""
    legal, here, dx, dy = 0, s.route[s.route_length - 1], s.dx, s.dy
    for axis in range(2):
        along_x = axis == 0
        direction = dx if along_x else dy
        cell = step(s, s.mover, here, along_x, direction) if direction else NOWHERE
        if cell != NOWHERE and has_route(s, cell, towards_zero(dx) if along_x else dx, dy if along_x else towards_zero(dy)):
            legal |= 1 << cell
    return legal


@inline
def open_cells(s: State) -> int:
    full = s.fives & s.held[s.mover] & s.settled[s.mover]
    return int(s.trail & ~(s.colonies[DOCTOR] | s.colonies[PLAGUE] | full))


@inline
def marker_cells(s: State) -> int:
    """Doctor cures first, and Plague spreads evenly."""
    cells = open_cells(s)
    first: int = cells & (s.held[PLAGUE] if s.mover == DOCTOR else s.unspread)
    return first if first else cells


@inner
def legal_actions(s: State) -> int:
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
    """What a record may hold although play forbids it: a needless pass, and misplaced first markers."""
    if s.stage == COMPASS:
        return 1 << int(s.tokens[s.mover])
    return int(BOARD & ~s.held[PLAGUE]) if s.stage == FIRST_MARKERS else 0


@inline
def is_legal(s: State, action: int) -> bool:
    """The same answer as `legal_actions`, without finding routes for the other compass places."""
    if s.stage == COMPASS and has(places_in_reach(s.mover, s.tokens[s.mover], s.tokens[1 - s.mover]), action):
        return place_has_route(s, action)
    return has(legal_actions(s), action)
