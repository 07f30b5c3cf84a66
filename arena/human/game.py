"""One game with a person in it: who plays, from where, and keeping it afterwards."""

import datetime
import getpass
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from arena.cli.output import say
from arena.entrants import roster
from arena.entrants.keys import listening_conditions
from arena.entrants.registering import check_free_name
from arena.errors import UsageError
from arena.execution.compiling import ensure_compiled
from arena.execution.schedule import Fixture
from arena.execution.types import PlayedFixture, ResolvedEntrant, RunOptions
from arena.human.hints import HintEngine
from arena.human.seat import Seats
from arena.terminal.game_app import GameApp
from records import entrants, games
from records.entrants import Entrant, EntrantKind
from records.record import GameFlags, Record
from records.store import Store
from referee import ArenaError, Side, random_setup
from referee.types import SETUP_ACTIONS, Position

TOURNAMENT = "people"


def seats_for(
    store: Store, opponent: str, side: Side | None, name: str | None, friend: str | None, loaded: Record | None
) -> dict[Side, ResolvedEntrant]:
    person = _person(store, name or _login())
    if side is None:
        side = Side.PLAGUE if loaded and loaded.plague.name == person.entrant.name else Side.DOCTOR
    if friend or (opponent == "human" and not _is_playable(store, opponent)):
        other = _person(store, friend or "friend")
    else:
        other = roster.resolve(store, opponent)
    if other.entrant.name == person.entrant.name:
        raise UsageError("the two people need different names")
    return {side: person, side.other: other}


def _is_playable(store: Store, name: str) -> bool:
    known = entrants.find(store, name)
    return known is not None and known.is_playable


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "you"


def _person(store: Store, name: str) -> ResolvedEntrant:
    if _is_playable(store, check_free_name(name)):
        raise UsageError(f"{name!r} is an entrant's name; give another with --name or --friend")
    return ResolvedEntrant(Entrant(name, EntrantKind.PERSON))


class HumanGame:
    def __init__(
        self, store: Store, seats: dict[Side, ResolvedEntrant], loaded: Record | None, seed: int | None
    ) -> None:
        if loaded and loaded.outcome:
            raise ArenaError(f"that game is over ({loaded.outcome}); `arena show` steps through it")
        ensure_compiled(say)
        seed = secrets.randbelow(10**9) if seed is None else seed
        start = Position(loaded.tiles, loaded.history) if loaded else Position(random_setup(seed).tiles)
        self.stored_as: int | None = None
        self._store, self._names = store, {side: contender.entrant.name for side, contender in seats.items()}
        self._contenders = {contender.entrant.name: contender for contender in seats.values()}
        self._fixture = Fixture(self._names[Side.DOCTOR], self._names[Side.PLAGUE], 0, start, seed)
        self._kind = GameFlags.PERSON | (
            GameFlags.PLAYED_SETUP if len(start.history) < SETUP_ACTIONS else GameFlags.ORDINARY
        )
        self._date = datetime.date.today().isoformat()

    @contextmanager
    def app(self, mode: str) -> Iterator[GameApp]:
        """However the block ends, the game is stored, finished or not."""
        options = listening_conditions(
            self._store, self._contenders, RunOptions(workers=1, logs=self._store.folder / "logs"), False
        )
        opponent = next((c for c in self._contenders.values() if c.entrant.is_ours), None)
        roster.enrol(self._store, self._contenders)
        seats = Seats(self._fixture, self._contenders, options)
        try:
            with seats:
                yield GameApp(seats, self._names, HintEngine(opponent), mode, self._keep_finished)
        finally:
            if self.stored_as is None:
                doctor, plague = (
                    self._contenders[self._names[side]].entrant.seat(self._fixture.seat_seed(side)) for side in Side
                )
                self._keep(
                    Record.of(
                        seats.game, doctor=doctor, plague=plague, event=TOURNAMENT, date=self._date, kind=self._kind
                    )
                )

    def _keep_finished(self, played: PlayedFixture) -> None:
        self._keep(played.record(self._contenders, TOURNAMENT, self._date, self._kind))

    def _keep(self, record: Record) -> None:
        (self.stored_as,) = games.add(self._store, TOURNAMENT, [record])


def play_in_terminal(
    store: Store, seats: dict[Side, ResolvedEntrant], loaded: Record | None, mode: str, seed: int | None
) -> str:
    """Returns a line to part with."""
    sitting = HumanGame(store, seats, loaded, seed)
    with sitting.app(mode) as app:
        app.run()
    if app.outcome:
        return f"Game over: {app.outcome}. `arena show {sitting.stored_as}` steps through it."
    return f"Saved as game {sitting.stored_as}. To go on, add `--load {sitting.stored_as}` to the same command."
