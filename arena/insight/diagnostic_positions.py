"""The fixed positions that `diagnose` tries a network on, and the names by which a user can look at one."""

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
"""`make_games()`: for each game its tiles, its history, and the length of its opening."""
STAGES = ("early", "middle", "late")
_GAMES, _NODES, _PUZZLE_STRIDE = 400, 10_000, 7


@dataclass(frozen=True, slots=True)
class Labelled:
    """A position with a choice, from game `number`. `result` is that game's for the side to move: 1 or −1."""

    number: int
    game: Game
    stage: str
    result: int


@cache
def labelled_positions() -> list[Labelled]:
    """One position from each third of each game."""
    positions = []
    for number, (tiles, history, opening) in enumerate(_games(), 1):
        winner, length = Game(tiles, history).winner, len(history) - opening
        for third, stage in enumerate(STAGES):
            ply = opening + (third * length + draw(length, number, third)) // len(STAGES)
            while len((game := Game(tiles, history[:ply])).legal_actions()) < 2:
                ply -= 1
            positions.append(Labelled(number, game, stage, 1 if game.to_move is winner else -1))
    return positions


@cache
def diagnostic_puzzles() -> list[Puzzle]:
    return shipped_suite()[::_PUZZLE_STRIDE]


def shipped_record(name: str) -> Record:
    """The game that `diagnostic:N` or `puzzle:N` stands for."""
    kind, _, number = name.partition(":")
    if kind == "puzzle":
        starts = [(puzzle.position.tiles, puzzle.position.history, None) for puzzle in shipped_suite()]
    else:
        starts = _games()
    if not 1 <= int(number) <= len(starts):
        raise UsageError(f"the N of {kind}:N is from 1 to {len(starts):,}")
    tiles, history, opening = starts[int(number) - 1]
    return Record.of(Game(tiles, history), opening=opening)


def make_games() -> bytes:
    """Decided games of `alphabeta-10` against itself, from the book."""
    from players.tactics.alphabeta import best_turn  # Diagnosing needs no alpha-beta to be compiled.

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
