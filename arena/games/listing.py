"""Stored games as `Arena.games` returns them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import records
import referee
from arena.base.results import Result
from records import Record
from records.db import games
from records.db.database import Store, open_store


@dataclass(frozen=True)
class GameInfo(Result):
    """A stored game. Its record is read from the database only when it is first used."""

    id: int
    tournament: str
    doctor: str
    plague: str
    winner: str | None
    """`doctor` or `plague`, and None for a draw or an unfinished game."""
    reason: str | None
    """None for an unfinished game."""
    turns: int
    _database: ClassVar[Path]

    @cached_property
    def sgf(self) -> str:
        with open_store(self._database) as store:
            return games.get(store, self.id).sgf

    @cached_property
    def record(self) -> Record:
        return records.read_sgf(self.sgf)[0]

    def position(self, ply: int | None = None) -> "referee.Game":
        """The game after that many actions, the nine of the set-up included. By default, the final position."""
        return referee.Game(self.record.tiles, self.record.history[:ply])

    def positions(self) -> "Iterator[referee.Game]":
        """Every position, from the empty board to the last. Each is a copy of its own."""
        return map(self.position, range(len(self.record.history) + 1))


def list_games(store: Store, which: games.Filter, limit: int | None) -> list[GameInfo]:
    return [
        GameInfo(
            game.id,
            game.tournament,
            game.doctor,
            game.plague,
            game.winner,
            game.reason,
            game.turns,
        ).carrying(_database=store.path)
        for game in games.select(store, which, last=limit, with_sgf=False)
    ]
