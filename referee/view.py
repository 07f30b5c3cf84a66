"""`View`, a snapshot of a position in plain Python values, for drawing the board and explaining illegal actions."""

from dataclasses import dataclass

from referee.rules.bits import members_of
from referee.rules.state import COLONY, NOWHERE, State
from referee.types import SIDES, Side, Stage


@dataclass(frozen=True, slots=True)
class View:
    """A position as it is displayed. Partway through a turn, it includes the effects of the actions played so far.

    Attributes:
        tiles: 36 bytes indexed by cell: 1 for Humanity and 0 for Underworld.
        markers: The marker count of each cell: positive for Doctor, negative for Plague, and ±6 for a colony.
        characters: The side of each character, keyed by its cell.
        tokens: The compass place of each side's token. Empty until the set-up is complete.
        stage: The kind of decision that the next action makes.
        mover: The side to move.
        turn: The turn number, which is 0 during the set-up.
        steps_left: The signed numbers of steps that the moving character has yet to make along x and y.
        route: The cells that the moving character has visited in this turn, beginning with its starting cell.
        trail: The cells that the moving character has left behind, except those with an enemy character.
        markers_left: The maximum number of markers that the mover can still place in this turn.
    """

    tiles: bytes
    markers: tuple[int, ...]
    characters: dict[int, Side]
    tokens: dict[Side, int]
    stage: Stage
    mover: Side
    turn: int
    steps_left: tuple[int, int]
    route: tuple[int, ...]
    trail: tuple[int, ...]
    markers_left: int

    def owner(self, cell: int) -> Side | None:
        """Return the side that has markers or a colony on the cell, or None if neither has."""
        if self.markers[cell] == 0:
            return None
        return Side.DOCTOR if self.markers[cell] > 0 else Side.PLAGUE

    def is_colony(self, cell: int) -> bool:
        return abs(self.markers[cell]) == COLONY

    def colonies(self, side: Side) -> list[int]:
        return [cell for cell in range(len(self.markers)) if self.is_colony(cell) and self.owner(cell) is side]


def view_of(tiles: bytes, state: State) -> View:
    """Build a `View` from the 36 tile bytes and one `STATE` record."""
    mover = SIDES[state["mover"]]
    route = tuple(state["route"][: state["route_length"]].tolist())
    characters = {cell: side for side, cells in zip(SIDES, state["characters"].tolist(), strict=True) for cell in cells}
    characters.pop(NOWHERE, None)
    if route and route[-1] not in characters:  # A character passing over an enemy is drawn at its starting cell.
        characters[route[-1]] = characters.pop(route[0])
    tokens = dict(zip(SIDES, state["tokens"].tolist(), strict=True))
    for side, moved_to in ((mover, state["place"]), (mover.other, state["origin"])):
        if moved_to != NOWHERE:
            tokens[side] = int(moved_to)
    return View(
        tiles=tiles,
        markers=tuple(state["markers"].tolist()),
        characters=characters,
        tokens={side: place for side, place in tokens.items() if place != NOWHERE},
        stage=Stage(state["stage"]),
        mover=mover,
        turn=int(state["turn"]),
        steps_left=(int(state["dx"]), int(state["dy"])),
        route=route,
        trail=tuple(members_of(int(state["trail"]))),
        markers_left=(5 if mover is Side.DOCTOR else 4) - int(state["marked_count"]),
    )
