"""A position in plain Python, for drawing it and for explaining it."""

from dataclasses import dataclass

from referee.rules.bits import members_of
from referee.rules.state import COLONY, NOWHERE, State
from referee.types import SIDES, Side, Stage


@dataclass(frozen=True, slots=True)
class View:
    """A position as it is drawn. In mid-turn it shows the token, character and markers that have already moved."""

    tiles: bytes
    markers: tuple[int, ...]
    """The number of markers on each cell: positive for Doctor's, negative for Plague's, and ±6 for a colony."""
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
        if self.markers[cell] == 0:
            return None
        return Side.DOCTOR if self.markers[cell] > 0 else Side.PLAGUE

    def is_colony(self, cell: int) -> bool:
        return abs(self.markers[cell]) == COLONY

    def colonies(self, side: Side) -> list[int]:
        return [cell for cell in range(len(self.markers)) if self.is_colony(cell) and self.owner(cell) is side]


def view_of(tiles: bytes, state: State) -> View:
    mover = SIDES[state["mover"]]
    route = tuple(state["route"][: state["route_length"]].tolist())
    characters = {cell: side for side, cells in zip(SIDES, state["characters"].tolist(), strict=True) for cell in cells}
    characters.pop(NOWHERE, None)
    if route and route[-1] not in characters:  # While it passes over the enemy, it is drawn at its start.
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
