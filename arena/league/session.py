"""One run of a tournament: having fixtures played, and storing what comes back."""

import datetime
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from arena.display.messages import say, warn
from arena.display.progress import Meter
from arena.errors import WrongCall
from arena.league import roster
from arena.league.remote import listening_conditions
from arena.league.terms import Request, kind_of, settle
from arena.running.compiling import ensure_compiled
from arena.running.job import Conditions, Contenders, Fault, Notice, Played, Venue
from arena.running.runner import Runner
from arena.running.schedule import Schedule
from records import games, tournaments
from records.record import Record
from records.store import Store
from records.tournaments import Tournament

_STORE_EVERY = 0.2


class Session:
    """Its processes start with the first fixture, and serve every `play` until the block ends."""

    def __init__(
        self, store: Store, tournament: Tournament, contenders: Contenders, conditions: Conditions, stack: ExitStack
    ) -> None:
        self.store, self.tournament, self.contenders = store, tournament, contenders
        self.played = 0
        self.withdrawn: list[str] = []
        self.began = time.monotonic()
        self.first_result_at: float | None = None
        self.venue: Venue | None = None
        self._conditions, self._stack = conditions, stack
        self._unstored: list[Record] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def lead(self) -> int:
        """How many pairs keep the workers busy. A cluster's tasks are slow to start, so it takes far more."""
        return 1000 if self._conditions.cluster else 20 * self._conditions.workers

    @property
    def total(self) -> int:
        """All the tournament's fixtures that have been played, by any run."""
        return games.count(self.store, games.Filter(tournaments=(self.tournament.name,), fixtures_only=True))

    def play(
        self,
        schedule: Schedule,
        on_game: Callable[[Record], None] = lambda _record: None,
        enough: Callable[[], bool] | None = None,
        detail: Callable[[], str] = str,
    ) -> None:
        """Play until the schedule is empty, or until `enough` says so."""
        if not len(schedule):
            return
        venue, total, before, stored_at = self._open_venue(), len(schedule), self.played, 0.0
        try:
            with Meter(self.tournament.name) as meter:
                for news in venue.play(schedule):
                    today = datetime.date.today().isoformat()
                    for item in news:
                        if isinstance(item, Played):
                            kind = kind_of(self.tournament, item.fixture)
                            self._unstored.append(item.record(self.contenders, self.tournament.name, today, kind))
                            on_game(self._unstored[-1])
                        elif isinstance(item, Fault):
                            self._note(item)
                        elif isinstance(item, Notice):
                            say(item.text)
                    if time.monotonic() - stored_at > _STORE_EVERY:
                        stored_at = time.monotonic()
                        self._store()
                        meter.update(self.played - before, None if enough else total, detail())
                    if enough and enough():
                        break
        finally:
            self._store()

    def _open_venue(self) -> Venue:
        if self.venue is None:
            ensure_compiled(say)
            if self._conditions.cluster:
                from arena.running.cluster import Cluster

                self.venue = self._stack.enter_context(Cluster(self.contenders, self._conditions))
            else:
                self.venue = self._stack.enter_context(Runner(self.contenders, self._conditions))
        return self.venue

    def _store(self) -> None:
        if self._unstored:
            self.first_result_at = self.first_result_at or time.monotonic()
            self.played += len(games.add(self.store, self.tournament.name, self._unstored, fixtures=True))
            self._unstored = []

    def _note(self, fault: Fault) -> None:
        warn(fault)
        tournaments.note_fault(
            self.store, self.tournament.name, fault.entrant, fault.voids, fault.withdrawn, fault.cause
        )
        if fault.withdrawn and fault.entrant:
            self.withdrawn.append(fault.entrant)


@contextmanager
def open_session(
    store: Store, request: Request, names: list[str], conditions: Conditions, curve: bool = False
) -> Iterator[Session]:
    contenders = roster.resolve_all(store, names)
    if len(contenders) < 2:
        raise WrongCall("a tournament needs at least two entrants")
    conditions = listening_conditions(store, contenders, replace(conditions, logs=store.folder / "logs"), curve)
    with store.exclusive(f"the tournament {request.name!r}"), ExitStack() as stack:
        tournament = settle(store, request)
        roster.enrol(store, contenders)
        if tournament.play_setup and not request.play_setup:
            say(f"As when {request.name!r} was started, the players make the set-up.")
        if tournament.sprt and not request.sprt:
            say(f"{request.name!r} is the test {tournament.sprt}; for a match of fixed length, give another --name.")
        yield Session(store, tournament, contenders, conditions, stack)
