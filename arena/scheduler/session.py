"""One run of a tournament: having fixtures played, and storing what comes back."""

import datetime
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from arena.cli.output import say, warn
from arena.cli.progress import ProgressBar
from arena.entrants import roster
from arena.entrants.keys import listening_conditions
from arena.errors import UsageError
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Schedule
from arena.execution.types import Executor, Fault, Notice, PlayedFixture, ResolvedEntrants, RunOptions
from arena.scheduler.fixtures import TournamentSpec, get_or_create, kind_of
from records import games, tournaments
from records.record import Record
from records.store import Store
from records.tournaments import Tournament

_STORE_EVERY = 0.2


class Session:
    """Its processes start with the first fixture, and serve every `play` until the block ends."""

    def __init__(
        self, store: Store, tournament: Tournament, contenders: ResolvedEntrants, options: RunOptions, stack: ExitStack
    ) -> None:
        self.store, self.tournament, self.contenders = store, tournament, contenders
        self.played = 0
        self.withdrawn: list[str] = []
        self.began = time.monotonic()
        self.first_result_at: float | None = None
        self.venue: Executor | None = None
        self._options, self._stack = options, stack
        self._unstored: list[Record] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def lead(self) -> int:
        """How many pairs keep the workers busy. A cluster's tasks are slow to start, so it takes far more."""
        return 1000 if self._options.cluster else 20 * self._options.workers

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
            with ProgressBar(self.tournament.name) as meter:
                for news in venue.play(schedule):
                    today = datetime.date.today().isoformat()
                    for item in news:
                        if isinstance(item, PlayedFixture):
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

    def _open_venue(self) -> Executor:
        if self.venue is None:
            ensure_compiled(say)
            if self._options.cluster:
                from arena.execution.dask_executor import DaskExecutor

                self.venue = self._stack.enter_context(DaskExecutor(self.contenders, self._options))
            else:
                self.venue = self._stack.enter_context(LocalExecutor(self.contenders, self._options))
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
    store: Store, request: TournamentSpec, names: list[str], options: RunOptions, curve: bool = False
) -> Iterator[Session]:
    contenders = roster.resolve_all(store, names)
    if len(contenders) < 2:
        raise UsageError("a tournament needs at least two entrants")
    options = listening_conditions(store, contenders, replace(options, logs=store.folder / "logs"), curve)
    with store.exclusive(f"the tournament {request.name!r}"), ExitStack() as stack:
        tournament = get_or_create(store, request)
        roster.enrol(store, contenders)
        if tournament.play_setup and not request.play_setup:
            say(f"As when {request.name!r} was started, the players make the set-up.")
        if tournament.sprt and not request.sprt:
            say(f"{request.name!r} is the test {tournament.sprt}; for a match of fixed length, give another --name.")
        yield Session(store, tournament, contenders, options, stack)
