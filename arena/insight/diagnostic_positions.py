"""The fixed test positions on which `arena diagnose` measures networks, taken from bundled games and puzzles.

Users can open those games and puzzles by the names `diagnostic:N` and `puzzle:N`.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from arena.base.errors import UsageError
from players.tactics.puzzles.puzzle import Puzzle
from players.tactics.puzzles.suite import shipped_suite
from players.tactics.sampling import draw
from records import Record
from records.openings.starts import FromBook
from referee import Game

SHIPPED_GAMES = Path(__file__).with_name("games.msgpack")
"""The output of `make_games()`: a msgpack list with the tiles, the actions and the opening's length of each game."""
STAGES = ("early", "middle", "late")
_GAMES, _NODES, _PUZZLE_STRIDE = 400, 10_000, 7


@dataclass(frozen=True, slots=True)
class LabelledPosition:
    """A test position with at least two legal actions, labelled with the result of its game.

    Attributes:
        number: The number of the shipped game that it comes from, from 1.
        game: The position.
        stage: The third of the game that it was drawn from, one of `STAGES`.
        result: 1 if the side to move went on to win, and −1 if it lost.
    """

    number: int
    game: Game
    stage: str
    result: int


@cache
def labelled_positions() -> list[LabelledPosition]:
    """Return the test positions: one from each third of each shipped game."""
    positions = []
    for number, (tiles, history, opening) in enumerate(_games(), 1):
        winner, length = Game(tiles, history).winner, len(history) - opening
        for third, stage in enumerate(STAGES):
            ply = opening + (third * length + draw(length, number, third)) // len(STAGES)
            while len((game := Game(tiles, history[:ply])).legal_actions()) < 2:
                ply -= 1
            positions.append(LabelledPosition(number, game, stage, 1 if game.to_move is winner else -1))
    return positions


@cache
def diagnostic_puzzles() -> list[Puzzle]:
    """Return the sample of the shipped tactical puzzles that `diagnose` uses."""
    return shipped_suite()[::_PUZZLE_STRIDE]


def shipped_record(name: str) -> Record:
    """Return the record of the shipped game or puzzle that `name`, either `diagnostic:N` or `puzzle:N`, refers to.

    Raises:
        UsageError: If N is out of range.
    """
    kind, _, number = name.partition(":")
    if kind == "puzzle":
        starts = [(puzzle.position.tiles, puzzle.position.history, None) for puzzle in shipped_suite()]
    else:
        starts = _games()
    if not 1 <= int(number) <= len(starts):
        raise UsageError(f"in {kind}:N, N must be from 1 to {len(starts):,}")
    tiles, history, opening = starts[int(number) - 1]
    return Record.of(Game(tiles, history), opening=opening)


def make_games() -> bytes:
    """Generate the contents of `SHIPPED_GAMES`: self-play games of `alphabeta-10` that start from the opening book.

    Games that end in a draw are left out.
    """
    from players.tactics.alphabeta import best_turn  # Imported here, so that `diagnose` does not compile it.

    games: list[tuple[bytes, bytes, int]] = []
    number = 0
    while len(games) < _GAMES:
        start, number = FromBook("balanced-1").position(0, number, None), number + 1
        game = Game(start.tiles, start.history)
        while not game.is_over:
            game.play_move(best_turn(game, number, _NODES).actions)
        if game.winner:
            games.append((game.tiles, game.history, len(start.history)))
    return msgspec.msgpack.encode(games)


@cache
def _games() -> list[Any]:
    return list(msgspec.msgpack.decode(SHIPPED_GAMES.read_bytes()))
