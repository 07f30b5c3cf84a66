"""Creating or resuming the record of a human game, and saving it to the database as it is played."""

import datetime
from contextlib import ExitStack
from dataclasses import replace

from arena.base.defaults import seed_or_drawn
from records.db import ongoing_games
from records.db.database import Store
from records.record import GameFlags, Record
from referee import ArenaError, Game, Side, random_setup
from referee.types import SETUP_ACTIONS, Outcome

TOURNAMENT = "people"


class SavedGame:
    """The database row of a human game in progress.

    The row is locked, so that no other caller can resume the game until the `locks` stack is closed.

    Attributes:
        start: The record as it was when the game was started or resumed, with its metadata.
        id: The game's id in the database, or None until it is first saved.
    """

    def __init__(
        self, store: Store, locks: ExitStack, names: dict[Side, str], loaded: Record | None, seed: int | None
    ) -> None:
        """Resume `loaded` if it is a stored unfinished game between these players, or else start a new game from it.

        Args:
            store: The database.
            locks: Holds the lock on the game's row.
            names: The players' names, keyed by side.
            loaded: The record to continue from, or None to start from an empty board.
            seed: The game's seed. If None, a resumed game keeps its seed, and a new game draws one.

        Raises:
            ArenaError: If the stored game was continued elsewhere after `loaded` was read.
        """
        self._store, self._locks = store, locks
        is_theirs = loaded and (loaded.doctor.name, loaded.plague.name) == (names[Side.DOCTOR], names[Side.PLAGUE])
        self.id = ongoing_games.find(store, loaded) if loaded and is_theirs else None
        if loaded and self.id is not None:
            self._lock(self.id)
            if ongoing_games.find(store, loaded) != self.id:
                raise ArenaError(f"game {self.id} has been continued elsewhere since it was loaded; load it again")
            self.start = replace(loaded, seed=seed_or_drawn(loaded.seed if seed is None else seed))
        else:
            self.start = _new_game(loaded, seed_or_drawn(seed))
        self._saved: tuple[bytes, Outcome | None] = (self.start.history, None)

    def save(self, game: Game, outcome: Outcome | None) -> None:
        """Store the game's actions and outcome, unless they are unchanged since the last save."""
        if (game.history, outcome) == self._saved:
            return
        record = self.start.with_play(game, outcome)
        with self._store.transaction():
            if self.id is None or not ongoing_games.update(self._store, self.id, record):
                self.id = ongoing_games.begin(self._store, TOURNAMENT, record)
                self._lock(self.id)
        self._saved = (game.history, outcome)

    def _lock(self, game: int) -> None:
        self._locks.enter_context(self._store.exclusive(ongoing_games.lock_name(game)))


def borrowed_start(record: Record) -> Record | None:
    """Return the starting position of a human game as a record if the game is flagged `UNRATED`, or else None.

    The flag marks a start that was loaded ("borrowed") from another game or a supplied position; see `_new_game`.
    """
    if GameFlags.UNRATED not in record.kind:
        return None
    opening = record.opening or 0
    return Record.of(Game(record.tiles, record.history[:opening]), kind=GameFlags.UNRATED, opening=opening)


def _new_game(loaded: Record | None, seed: int) -> Record:
    """Return the record for a new human game, which starts from `loaded` or from an empty board with random tiles.

    If `loaded` already contains turns, the new game is unrated, unless those turns are an opening from a book.
    """
    given = loaded or Record(tiles=random_setup(seed).tiles, history=b"")
    plies = len(given.history)
    family = given.family if given.opening == plies else None
    kind = GameFlags.PERSON | given.kind & GameFlags.UNRATED
    if plies < SETUP_ACTIONS:
        kind |= GameFlags.PLAYED_SETUP
    elif plies > SETUP_ACTIONS and family is None:
        kind |= GameFlags.UNRATED
    opening = plies if plies > SETUP_ACTIONS or GameFlags.UNRATED in kind else None
    date = datetime.date.today().isoformat()
    return Record.of(given.game(), event=TOURNAMENT, date=date, seed=seed, kind=kind, family=family, opening=opening)
