"""What a person's game starts from, and keeping it stored as it goes on."""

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
    """One game's row in the database. Nobody else can go on with it until `locks` is closed.

    Attributes:
        start: The game as it was taken up, with the details that its record keeps.
        id: None until it is first saved.
    """

    def __init__(
        self, store: Store, locks: ExitStack, names: dict[Side, str], loaded: Record | None, seed: int | None
    ) -> None:
        """Go on with `loaded` if it is these players' own unfinished game. Otherwise begin a new one from there."""
        self._store, self._locks = store, locks
        is_theirs = loaded and (loaded.doctor.name, loaded.plague.name) == (names[Side.DOCTOR], names[Side.PLAGUE])
        self.id = ongoing_games.find(store, loaded) if loaded and is_theirs else None
        if loaded and self.id is not None:
            self._lock(self.id)
            if ongoing_games.find(store, loaded) != self.id:
                raise ArenaError(f"game {self.id} has just gone on elsewhere; load it again")
            self.start = replace(loaded, seed=seed_or_drawn(loaded.seed if seed is None else seed))
        else:
            self.start = _new_game(loaded, seed_or_drawn(seed))
        self._saved: tuple[bytes, Outcome | None] = (self.start.history, None)

    def save(self, game: Game, outcome: Outcome | None) -> None:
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


def _new_game(loaded: Record | None, seed: int) -> Record:
    """Turns that somebody else has played make a game unrated, unless they are just an opening from a book."""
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
