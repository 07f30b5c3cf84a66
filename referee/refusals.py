"""Error messages that name the rule that an illegal action breaks.

This module only explains. The compiled rules in `referee.rules` decide whether an action is legal.
"""

from referee.types import CELLS, CENTRE, Side, Stage, cell_at, coordinates
from referee.view import View


def broken_rule(view: View, action: int) -> str:
    """Return a one-line description of the rule that `action` breaks. The action must be illegal in `view`."""
    if view.stage is Stage.OVER:
        return "the game is over"
    if view.stage in (Stage.FIRST_TOKEN, Stage.COMPASS, Stage.ROTATION):
        if action < CELLS:
            return "the next action must be a compass place, not a board cell"
        return _rotation(view, action) if view.stage is Stage.ROTATION else _place(view, action)
    if action >= CELLS:
        return "the next action must be a board cell, not a compass place"
    explain = {
        Stage.FIRST_MARKERS: _first_marker,
        Stage.FIRST_CHARACTERS: _first_character,
        Stage.CHARACTER: _character,
        Stage.STEP: _step,
        Stage.MARKER: _marker,
    }
    return explain[view.stage](view, action)


def shared_line(cell: int, other: int) -> str | None:
    """Return "quadrant", "column" or "row" if the two cells share one, and None otherwise.

    No two of Plague's four set-up markers may share any of these.
    """
    (x, y), (other_x, other_y) = coordinates(cell), coordinates(other)
    if _quadrant(cell) == _quadrant(other):
        return "quadrant"
    if x == other_x:
        return "column"
    return "row" if y == other_y else None


def _quadrant(cell: int) -> tuple[int, int]:
    x, y = coordinates(cell)
    return x // 3, y // 3


def _first_marker(view: View, cell: int) -> str:
    if view.markers[cell]:
        return "the first four markers must go on four different cells"
    shared = next(filter(None, (shared_line(cell, other) for other in range(CELLS) if view.markers[other])))
    return f"no two of the first four markers may share a {shared}"


def _first_character(view: View, cell: int) -> str:
    if view.markers[cell] or cell in view.characters:
        return "a character must start on a cell with no marker and no character"
    return "a side's two characters must start in different worlds"


def _place(view: View, place: int) -> str:
    x, y = map(abs, coordinates(place))
    if x == y == 2:
        return "the compass has no corners"
    if place == view.tokens.get(view.mover):
        return "the token must move to a new place: passing is allowed only when no place is legal"
    if place == view.tokens.get(view.mover.other):
        return "the opponent's token is already on that compass place"
    if max(x, y) == 2 and view.mover is Side.DOCTOR:
        return "Doctor may choose only the nine inner places of the compass"
    if max(x, y) == 2 and view.tokens[Side.DOCTOR] == CENTRE:
        return "lockdown: while Doctor is on the centre, Plague may choose only inner places"
    return "neither character has a route for the movement that this compass place gives"


def _rotation(view: View, place: int) -> str:
    x, y = coordinates(view.tokens[Side.PLAGUE])
    if coordinates(place) not in ((x, y), (-y, x), (-x, -y), (y, -x)):
        return "a rotation must turn Plague's token about the compass's centre by 0°, 90°, 180° or 270°"
    return "neither character has a route for that rotation"


def _character(view: View, cell: int) -> str:
    if view.characters.get(cell) is not view.mover:
        return f"no character of {view.mover.title()}'s is on that cell"
    return "that character has no route for the movement chosen on the compass"


def _step(view: View, cell: int) -> str:
    here = view.route[-1]
    if view.tiles[cell] != view.tiles[here]:
        return "a character never leaves its world, and that cell is in the other world"
    dx, dy = map(_sign, view.steps_left)
    if cell not in (_nearest(view, here, dx, 0), _nearest(view, here, 0, dy)):
        return "a step must go to the nearest cell of the character's world, in a direction in which steps remain"
    if view.is_colony(cell) and view.owner(cell) is not view.mover:
        return "no step may land on an enemy colony"
    if sum(map(abs, view.steps_left)) == 1:
        return "the last step may not land on the enemy's character"
    return "the route could not be finished from there"


def _sign(number: int) -> int:
    if number == 0:
        return 0
    return 1 if number > 0 else -1


def _nearest(view: View, cell: int, dx: int, dy: int) -> int | None:
    """Return the nearest cell of the same world in the direction (dx, dy), or None if there is no such cell."""
    x, y = coordinates(cell)
    ray = ((x + k * dx, y + k * dy) for k in range(1, 6) if dx or dy)
    ahead = (cell_at(*point) for point in ray if min(point) >= 0 and max(point) < 6)
    return next((other for other in ahead if view.tiles[other] == view.tiles[cell]), None)


def _marker(view: View, cell: int) -> str:
    if cell not in view.trail:
        if cell in view.route[:-1]:
            return "no marker may go on a cell with an enemy character"
        return "markers must go on the trail: the cells of the route, except its last"
    if view.is_colony(cell):
        return "no marker may go on a colony"
    has_five = abs(view.markers[cell]) == 5 and view.owner(cell) is view.mover
    if has_five and _quadrant(cell) in map(_quadrant, view.colonies(view.mover)):
        return "a side may have only one colony in each quadrant"
    if view.mover is Side.DOCTOR:
        return "Doctor cures first: it must choose a cell of the trail that still holds Plague's markers"
    return "Plague spreads evenly: it must choose a cell of the trail that has had fewer markers this turn"
