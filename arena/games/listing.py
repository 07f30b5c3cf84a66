"""The listing of stored games that `Arena.games` returns."""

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
    """A summary of one stored game. The full record is read from the database on first use.

    Attributes:
        id: The game's id in the database.
        tournament: The name of the tournament that the game belongs to.
        doctor: The name of the entrant that played Doctor.
        plague: The name of the entrant that played Plague.
        winner: `doctor` or `plague`; None for a draw or an unfinished game.
        reason: Why the game ended, such as `connection` or `resignation`; None for an unfinished game.
        turns: The number of turns played.
    """

    id: int
    tournament: str
    doctor: str
    plague: str
    winner: str | None
    reason: str | None
    turns: int
    _database: ClassVar[Path]

    @cached_property
    def sgf(self) -> str:
        """The game as SGF text."""
        with open_store(self._database) as store:
            return games.get(store, self.id).sgf

    @cached_property
    def record(self) -> Record:
        """The game as a parsed `Record`."""
        return records.read_sgf(self.sgf)[0]

    def position(self, ply: int | None = None) -> "referee.Game":
        """Return the position after a given number of actions.

        Args:
            ply: The number of actions to replay, counting the nine of the set-up. If None, all are replayed.

        Returns:
            A new `Game` at that position.
        """
        return referee.Game(self.record.tiles, self.record.history[:ply])

    def positions(self) -> "Iterator[referee.Game]":
        """Iterate over every position of the game, from the empty board to the final position.

        Returns:
            An iterator that gives an independent `Game` for each ply.
        """
        return map(self.position, range(len(self.record.history) + 1))


def list_games(store: Store, which: games.Filter, limit: int | None) -> list[GameInfo]:
    """Return the stored games that match the filter, or only the newest `limit` of them."""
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
