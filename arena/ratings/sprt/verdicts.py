"""Computing a match's verdict from its stored games."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

import records
from arena.ratings.fit.model import Games
from arena.ratings.sprt.sequential import SequentialTest, Verdict
from arena.ratings.tables.table import RatingTable
from records.db import games
from records.db.database import Store
from records.db.games import StoredGame
from records.db.tournaments import Tournament
from records.record import Record
from referee.types import SETUP_ACTIONS, Reason, Side


def doctor_points(winner: str | None) -> int:
    """Return Doctor's half-points: 2 for a win, 1 for a draw and 0 for a loss."""
    if winner is None:
        return 1
    return 2 if winner == Side.DOCTOR else 0


def is_unearned(record: Record) -> bool:
    """Return whether a game was lost by forfeit: on time, by illegal moves, or by resigning before the first move.

    Many programs resign lost games, so a resignation after the loser has played counts as an ordinary result.
    """
    reason = record.outcome.reason if record.outcome else None
    if reason is not Reason.RESIGNATION:
        return reason in (Reason.TIME, Reason.ILLEGAL)
    played = len(record.history) - (record.opening or SETUP_ACTIONS)
    return played <= (record.turn_lengths[-1] if record.turn_lengths else 0)


@dataclass(frozen=True)
class MatchEvidence:
    """The games that count in a match, and the statistics of its first entrant against its second.

    Attributes:
        first: The name of the entrant that the verdict is about.
        second: The name of its opponent.
        counted: The games of all complete pairs up to the verdict, including repeats of identical games.
        test: The sequential test, after counting those pairs in their scheduled order.
        unearned: The ids of the games that were won by forfeit, as `is_unearned` defines it.
    """

    first: str
    second: str
    counted: list[StoredGame]
    test: SequentialTest
    unearned: set[int]

    @classmethod
    def read(cls, store: Store, match: Tournament, first: str, second: str) -> Self:
        """Load a match's games from the database, and replay its sequential test."""
        which = games.Filter(tournaments=(match.name,), players=(first, second), fixtures_only=True)
        played, test = list(games.select(store, which, with_sgf=False)), SequentialTest(match.sprt)
        unearned = {game.id for game in played if _was_unearned(store, game)}
        for game in played:
            assert game.number is not None
            points = doctor_points(game.winner) if game.doctor == first else 2 - doctor_points(game.winner)
            by_forfeit = points == 2 and game.id in unearned
            test.add(game.number, points, (game.doctor, game.play_key), game.setup_key, by_forfeit)
        return cls(first, second, [game for game in played if (game.number or 0) < test.next_number], test, unearned)

    @cached_property
    def distinct(self) -> list[StoredGame]:
        """The counted games, with repeats of identical games removed."""
        return list({(game.doctor, game.play_key): game for game in self.counted}.values())

    @cached_property
    def table(self) -> RatingTable:
        """The ratings of the two entrants, with the second anchored at 0. Forfeits count as losses here."""
        return self._table_of(self.distinct)

    @cached_property
    def forfeits(self) -> dict[str, Counter[str]]:
        """The number of games lost by forfeit, keyed by the losing entrant and then by the reason."""
        found: dict[str, Counter[str]] = {}
        for game in self.distinct:
            if game.id in self.unearned:
                found.setdefault(_loser(game), Counter())[str(game.reason)] += 1
        return found

    @cached_property
    def verdict(self) -> Verdict:
        """The SPRT's verdict, or for a match of fixed length the verdict from the 95% interval of the Elo lead.

        `better` must also hold without the pairs in which the second entrant forfeited.
        """
        if self.test.bounds:
            return self.test.verdict
        verdict = self._by_interval(self.table)
        if verdict is not Verdict.BETTER or self.second not in self.forfeits:
            return verdict
        spoilt = {game.number for game in self.counted if game.id in self.unearned and _loser(game) == self.second}
        sound = [game for game in self.distinct if game.number not in spoilt]
        is_earned = bool(sound) and self._by_interval(self._table_of(sound)) is Verdict.BETTER
        return Verdict.BETTER if is_earned else Verdict.UNDECIDED

    @property
    def is_withheld(self) -> bool:
        """Whether the verdict is `undecided` because the first entrant's lead comes from its opponent's forfeits."""
        if self.verdict is not Verdict.UNDECIDED or self.second not in self.forfeits:
            return False
        return self.test.is_spoilt_by_forfeits or self._by_interval(self.table) is Verdict.BETTER

    def _by_interval(self, table: RatingTable) -> Verdict:
        lead = table.difference(self.first, self.second).rating()
        return Verdict.BETTER if lead.low > 0 else Verdict.NOT_BETTER if lead.high < 0 else Verdict.UNDECIDED

    def _table_of(self, played: Sequence[StoredGame]) -> RatingTable:
        doctor = np.array([game.doctor == self.second for game in played], int)
        scores = np.array([doctor_points(game.winner) / 2 for game in played])
        setups = np.unique([game.setup_key for game in played], return_inverse=True)[1]
        return RatingTable([self.first, self.second], Games(2, doctor, 1 - doctor, scores, setups), anchor=self.second)


def _was_unearned(store: Store, game: StoredGame) -> bool:
    """Return whether a stored game was won by forfeit: on time, by illegal moves, or by resigning before moving.

    The stored reason is usually enough to tell. For a resignation, the game's moves are read from the database to see
    whether the loser had moved.
    """
    if game.reason == Reason.RESIGNATION:
        return is_unearned(records.read_sgf(games.get(store, game.id).sgf)[0])
    return game.reason in (Reason.TIME, Reason.ILLEGAL)


def _loser(game: StoredGame) -> str:
    return game.plague if game.winner == Side.DOCTOR else game.doctor
