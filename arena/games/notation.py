"""The human-readable notation for a turn, such as `ih: da→dc→bc, da+4 dc+1`.

The notation gives the place chosen on the game's compass, the character's route, and the number of markers put on each
cell. Places and cells are written with the coordinate letters that are drawn around the compass and the board.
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
    """A complete or partial turn, split into its stages. `str` gives its notation.

    Attributes:
        place: The compass place that the side chose. A pass has only this part.
        rotation: The place to which Plague's token was rotated, if Doctor chose the centre.
        route: The character's starting cell, followed by the cell of each step.
        markers: The cell of each marker, in the order played.
        is_pass: Whether the turn is a pass.
    """

    place: int
    rotation: int | None
    route: tuple[int, ...]
    markers: tuple[int, ...]
    is_pass: bool

    def _along_route(self, marked: tuple[int, int]) -> int:
        """Return the sort key that orders (cell, marker count) pairs along the route."""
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
    """Split a turn's actions into its stages. `start` is the position at the start of that turn."""
    game, by_stage = start, {stage: list[int]() for stage in Stage}
    for count, action in enumerate(actions, 1):
        by_stage[game.stage].append(action)
        game = Game(start.tiles, start.history + bytes(actions[:count]))
    route = (*by_stage[Stage.CHARACTER], *by_stage[Stage.STEP])
    rotation = next(iter(by_stage[Stage.ROTATION]), None)
    return TurnParts(actions[0], rotation, route, tuple(by_stage[Stage.MARKER]), not route and not game.is_mid_turn)


def describe_turn(start: Game, actions: Actions) -> str:
    """Return the notation for a complete or partial turn that is played from the position `start`.

    Set-up actions are written as their coordinate letters alone.
    """
    return str(parts_of(start, actions)) if start.turn and actions else " ".join(map(letters, actions))


def describe_line(game: Game, actions: Actions) -> str:
    """Return the notation for a sequence of turns played from `game`, each preceded by its side's name.

    If `game` is in the middle of a turn, the notation also includes that turn's earlier actions.
    """
    return "; ".join(
        f"{str(start.to_move).title()} {describe_turn(start, own)}" for start, own in _turns(game, actions)
    )


def _turns(game: Game, actions: Actions) -> Iterator[tuple[Game, bytes]]:
    """Split actions played from `game` into turns, and yield each turn's starting position and actions."""
    start, game = start_of_turn(game), game.copy()
    for count, action in enumerate(actions, 1):
        game.play(action)
        if not game.is_mid_turn or count == len(actions):
            yield start, game.history[start.ply :]
            start = game.copy()
