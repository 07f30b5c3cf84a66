"""One run of a tournament: having fixtures played, and storing what comes back."""

import datetime
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from arena.entrants import roster
from arena.entrants.run_options import complete_run_options
from arena.errors import UsageError
from arena.events import Emit, Fault, GameFinished, Notice, ProgressReporter, Standing, TournamentStarted
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Schedule
from arena.execution.time_left import TimeLeft
from arena.execution.types import Executor, ExecutorEvent, PlayedFixture, ResolvedEntrants, RunOptions
from arena.scheduler.books import read_book
from arena.scheduler.fixtures import flags_of
from arena.scheduler.live import leading_rows
from arena.scheduler.spec import TournamentSpec, get_or_create
from arena.text import plural
from records import cpu_times, games, tournaments
from records.record import Record
from records.store import Store
from records.tournaments import Plan, Tournament
from referee.control import CpuUsed
from referee.runtime.clock import RunningClock
from referee.runtime.wording import option
from referee.types import Side

_STORE_SECONDS = 0.2
_ESTIMATE_SECONDS = 1.0
_STANDING_SECONDS, _MAX_STANDING_SECONDS, _STANDING_SHARE = 2.0, 6.0, 0.03
"""The standing is worked out at intervals in this range, so that it takes about this share of the time."""
_LOPSIDED, _MIN_GAMES_FOR_ADVICE = 0.7, 20


class Session:
    """A tournament while this process holds its lock. It is the only writer of results.

    Its executor starts with the first fixture, and serves every call of `play` until the session ends.
    """

    def __init__(
        self,
        store: Store,
        tournament: Tournament,
        entrants: ResolvedEntrants,
        options: RunOptions,
        emit: Emit,
        stack: ExitStack,
    ) -> None:
        self.store, self.tournament, self.entrants, self.emit = store, tournament, entrants, emit
        self.played = 0
        self.withdrawn: list[str] = []
        self.began = time.monotonic()
        self.first_result_at: float | None = None
        self.executor: Executor | None = None
        self.live_figures: Callable[[], Standing | None] = partial(leading_rows, store, tournament.name)
        self._next_standing = self.began + _STANDING_SECONDS
        self._options, self._stack = options, stack
        self._unstored: list[tuple[Record, str | None]] = []
        self._cpu_seconds: defaultdict[str, float] = defaultdict(float)
        self._wins: Counter[Side | None] = Counter()
        self._cpu_turns: Counter[str] = Counter()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def pairs_in_flight(self) -> int:
        """How many pairs keep the workers busy. A cluster's tasks are slow to start, so it takes far more."""
        return 1000 if self._options.cluster else 20 * self._options.cores

    @property
    def total(self) -> int:
        """All the tournament's fixtures that have been played, by any run."""
        return games.count(self.store, games.Filter(tournaments=(self.tournament.name,), fixtures_only=True))

    def announce(self, games_due: int, pairs: int, can_stop_early: bool = False) -> None:
        """Say who plays and how much, before play, since a forgotten argument can mean thousands of games."""
        if not games_due:
            return
        self.emit(TournamentStarted(self.tournament.name, list(self.entrants), games_due, can_stop_early))
        setups = read_book(self.tournament.book) if self.tournament.book else self.tournament.setups
        if setups and len(setups) < pairs and not (can_stop_early and self.tournament.book):
            counts = f"{plural(len(setups), 'set-up')} for {plural(pairs, 'pair')}"
            self.emit(Notice(f"With {counts}, they are reused with new seeds."))

    def play(
        self,
        schedule: Schedule,
        *,
        on_game: Callable[[Record], None] = lambda _record: None,
        should_stop: Callable[[], bool] = lambda: False,
        show_total: bool = True,
        status: Callable[[], str] = lambda: "",
    ) -> None:
        """Play until the schedule is empty, or until `should_stop` says so. `status` is shown beside the progress."""
        if not len(schedule):
            return
        executor, total, before = self._start_executor(), len(schedule), self.played
        costs, clock = {name: entrant.seconds_per_game for name, entrant in self.entrants.items()}, RunningClock()
        time_left, seconds_left = TimeLeft(clock.now(), schedule.work(costs)), None
        stored_at = estimated_at = 0.0
        with ProgressReporter(self.emit, self.tournament.name) as progress:
            try:
                for events in executor.play(schedule):
                    self._handle(events, on_game)
                    now = clock.now()
                    if show_total and now - estimated_at > _ESTIMATE_SECONDS:
                        estimated_at = now
                        seconds_left = time_left.estimate(now, schedule.work(costs) + executor.work_in_progress())
                    if now - stored_at > _STORE_SECONDS:
                        stored_at = now
                        self._store()
                        progress.report(self.played - before, total if show_total else None, status(), seconds_left)
                        self._report_standing()
                    if should_stop():
                        break
            finally:
                self._store()
            progress.report(self.played - before, total if show_total else None, status(), None)

    def advise_on_openings(self) -> None:
        """Where one side nearly always wins, most pairs split 1–1 and tell little."""
        side = max(Side, key=self._wins.__getitem__)
        share = self._wins[side] / max(self.played, 1)
        is_dealt = not (self.tournament.book or self.tournament.setups or self.tournament.play_setup)
        if share > _LOPSIDED and self.played >= _MIN_GAMES_FOR_ADVICE and is_dealt:
            advice = f"{option('openings', 'balanced')} would need fewer games to tell these players apart"
            advice += ", in a tournament or match of its own"
            self.emit(Notice(f"{side.title()} won {share:.0%} of these games; {advice}."))

    def _report_standing(self) -> None:
        if self.played and (began := time.monotonic()) > self._next_standing:
            if standing := self.live_figures():
                self.emit(standing)
            pause = min((time.monotonic() - began) / _STANDING_SHARE, _MAX_STANDING_SECONDS)
            self._next_standing = began + max(_STANDING_SECONDS, pause)

    def _start_executor(self) -> Executor:
        if self.executor is None:
            ensure_compiled(self.emit, self.entrants.values())
            if self._options.cluster:
                from arena.execution.dask_executor import DaskExecutor  # Dask is an extra.

                self.executor = self._stack.enter_context(DaskExecutor(self.entrants, self._options))
            else:
                self.executor = self._stack.enter_context(LocalExecutor(self.entrants, self._options))
        return self.executor

    def _handle(self, events: list[ExecutorEvent], on_game: Callable[[Record], None]) -> None:
        today = datetime.date.today().isoformat()
        for event in events:
            if isinstance(event, PlayedFixture):
                flags = flags_of(self.tournament, event.fixture)
                record = event.record(self.entrants, self.tournament.name, today, flags, self.tournament.family)
                self._unstored.append((record, event.device))
                on_game(record)
            elif isinstance(event, CpuUsed):
                self._cpu_seconds[event.entrant] += event.seconds
                self._cpu_turns[event.entrant] += event.turns
            elif isinstance(event, Fault):
                self._store_fault(event)
            elif isinstance(event, Notice):
                self.emit(event)

    def _store(self) -> None:
        if not self._unstored:
            self.store.check_in_place()
            return
        self.first_result_at = self.first_result_at or time.monotonic()
        records, devices = zip(*self._unstored, strict=True)
        with self.store.transaction():
            ids = games.add(self.store, self.tournament.name, records, fixtures=True, devices=devices)
            for name, seconds in self._cpu_seconds.items():
                cpu_times.add(self.store, self.tournament.name, name, seconds, self._cpu_turns[name])
        for stored in (self._unstored, self._cpu_seconds, self._cpu_turns):
            stored.clear()
        for game, record in zip(ids, records, strict=True):
            if game is not None:
                self.played += 1
                self._wins[record.outcome.winner if record.outcome else None] += 1
                self.emit(GameFinished(game, self.tournament.name, record))

    def _store_fault(self, fault: Fault) -> None:
        tournaments.add_fault(
            self.store, self.tournament.name, fault.entrant, fault.voids, fault.withdrawn, fault.cause
        )
        if fault.withdrawn and fault.entrant:
            self.withdrawn.append(fault.entrant)
        self.emit(fault)


@contextmanager
def open_session(
    store: Store, spec: TournamentSpec, plan: Plan, options: RunOptions, emit: Emit, *, wait: bool = False
) -> Iterator[Session]:
    """With `wait`, a tournament that is running elsewhere is waited for. Otherwise that is an error."""
    if len(plan.entrants) < 2:
        raise UsageError("a tournament needs at least two entrants")
    with store.exclusive(tournaments.lock_name(spec.name), wait=wait), ExitStack() as stack:
        entrants = roster.resolve_all(store, plan.entrants)
        options = complete_run_options(store, entrants, replace(options, turn_time=plan.turn_time or options.turn_time))
        # Once the plan is stored under the lock, its entrants cannot be renamed or removed.
        with store.transaction():
            tournament = get_or_create(store, spec, plan)
            roster.enrol(store, entrants)
        if tournament.play_setup and not spec.play_setup:
            emit(Notice(f"As when {spec.name!r} was started, the players make the set-up."))
        if tournament.sprt and not spec.sprt:
            emit(Notice(f"{spec.name!r} tests {tournament.sprt}; for a fixed length, give another {option('name')}."))
        if plan.turn_time and not any(entrant.has_clock for entrant in entrants.values()):
            why = "built-ins and networks have a budget of simulations or nodes, not a clock"
            emit(Notice(f"{option('turn_time')} applies to nobody here: {why}", logging.WARNING))
        session = Session(store, tournament, entrants, options, emit, stack)
        yield session
    session.advise_on_openings()
