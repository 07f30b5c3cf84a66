"""The one way that a turn is written for a person: `ih: da→dc→bc, da+4 dc+1`.

That is its compass place, its character's route, and the markers that each cell got, in the letters around the board.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from players.tactics.actions import start_of_turn
from referee import Game
from referee.types import Stage, letters

Actions = bytes | Sequence[int]


@dataclass(frozen=True, slots=True)
class TurnParts:
    """A turn, or its beginning, taken apart. A pass has only its `place`."""

    place: int
    rotation: int | None
    """Where Plague's token was put, if Doctor chose the centre."""
    route: tuple[int, ...]
    markers: tuple[int, ...]
    is_pass: bool

    def _along_route(self, marked: tuple[int, int]) -> int:
        return self.route.index(marked[0])

    def __str__(self) -> str:
        if self.is_pass:
            return "pass"
        place = letters(self.place) + ("" if self.rotation is None else f" (Plague to {letters(self.rotation)})")
        markers = " ".join(
            f"{letters(cell)}+{count}" for cell, count in sorted(Counter(self.markers).items(), key=self._along_route)
        )
        rest = ", ".join(filter(None, ["→".join(map(letters, self.route)), markers]))
        return f"{place}: {rest}" if rest else place


def parts_of(start: Game, actions: Actions) -> TurnParts:
    """`start` is the position at the start of the turn."""
    game, by_stage = start, {stage: list[int]() for stage in Stage}
    for count, action in enumerate(actions, 1):
        by_stage[game.stage].append(action)
        game = Game(start.tiles, start.history + bytes(actions[:count]))
    route = (*by_stage[Stage.CHARACTER], *by_stage[Stage.STEP])
    rotation = next(iter(by_stage[Stage.ROTATION]), None)
    return TurnParts(actions[0], rotation, route, tuple(by_stage[Stage.MARKER]), not route and not game.is_mid_turn)


def describe_turn(start: Game, actions: Actions) -> str:
    """A turn, or as much of one as has been played. An action of the set-up is just its letters."""
    return str(parts_of(start, actions)) if start.turn and actions else " ".join(map(letters, actions))


def describe_line(game: Game, actions: Actions) -> str:
    """The turns that these actions make from a position, each after its side. One that has begun is given whole."""
    return "; ".join(
        f"{str(start.to_move).title()} {describe_turn(start, own)}" for start, own in _turns(game, actions)
    )


def _turns(game: Game, actions: Actions) -> Iterator[tuple[Game, bytes]]:
    start, game = start_of_turn(game), game.copy()
    for count, action in enumerate(actions, 1):
        game.play(action)
        if not game.is_mid_turn or count == len(actions):
            yield start, game.history[start.ply :]
            start = game.copy()
