"""One run of a tournament: having fixtures played, and storing what comes back."""

import datetime
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from functools import cached_property, partial

from arena.base.context import Context
from arena.base.events import Notice, ProgressReporter
from arena.base.text import plural
from arena.entrants import roster
from arena.execution.compiling import ensure_compiled
from arena.execution.events import Fault
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Pairing, Schedule, work_of
from arena.execution.types import Executor, ExecutorEvent, PlayedFixture, ResolvedEntrants
from arena.scheduler.events import GameFinished, TournamentStarted
from arena.scheduler.fixtures import flags_of, missing_fixtures
from arena.scheduler.live import leading_rows
from arena.scheduler.progress import TournamentProgress
from arena.scheduler.result import TournamentResult
from records.db import cpu_times, game_writer, games, tournaments
from records.db.tournaments import Tournament
from records.openings.starts import Dealt
from records.record import Record
from referee.server.control import CpuUsed
from referee.support.suggestions import option
from referee.types import Side

_STORE_SECONDS = 0.2
_LOPSIDED, _MIN_GAMES_FOR_ADVICE = 0.7, 20


class Session:
    """A tournament while this process holds its lock. It is the only writer of results.

    Its executor starts with the first fixture, and serves every call of `play` until `stack` is closed.
    `costs` has each entrant's seconds for a game, as the cost model priced it when the session began.
    """

    def __init__(self, context: Context, tournament: Tournament, entrants: ResolvedEntrants, stack: ExitStack) -> None:
        self.context, self.store, self.emit = context, context.store, context.emit
        self.tournament, self.entrants = tournament, entrants
        self.played = 0
        self.withdrawn: list[str] = []
        self.began = time.monotonic()
        self.first_result_at: float | None = None
        self.executor: Executor | None = None
        self._stack = stack
        self.costs = {name: entrant.seconds_per_game for name, entrant in entrants.items()}
        self._unstored: list[tuple[Record, game_writer.PlayedOn]] = []
        self._cpu_seconds: defaultdict[str, float] = defaultdict(float)
        self._cpu_turns: Counter[str] = Counter()
        self._wins: Counter[Side | None] = Counter()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @cached_property
    def progress(self) -> TournamentProgress:
        reporter = self._stack.enter_context(ProgressReporter(self.emit, self.tournament.name))
        return TournamentProgress(reporter, self.emit, partial(leading_rows, self.store, self.tournament))

    def missing(self, pairs: Mapping[Pairing, int], *, in_waves: bool = False) -> Schedule:
        """The fixtures not yet played, if each pairing is to have that many pairs."""
        return missing_fixtures(self.store, self.tournament, self.entrants, pairs, in_waves=in_waves)

    def announce(
        self, games_due: int, names: Iterable[str], *, is_cap: bool = False, is_estimate: bool = False
    ) -> None:
        """Say who plays and how much, before play, since a forgotten argument can mean thousands of games."""
        if games_due:
            self.emit(TournamentStarted(self.tournament.name, list(names), games_due, is_cap, is_estimate))

    def warn_of_few_starts(self, pairs: int) -> None:
        if (size := self.tournament.starts.size) and size < pairs:
            self.emit(
                Notice(f"With {plural(size, 'set-up')} for {plural(pairs, 'pair')}, they are reused with new seeds.")
            )

    def play(
        self,
        schedule: Schedule,
        *,
        later: Mapping[Pairing, int] | None = None,
        on_game: Callable[[Record], None] = lambda _record: None,
        should_stop: Callable[[], bool] | None = None,
    ) -> None:
        """Play until the schedule is empty, or until `should_stop` says so.

        `later` has the games that are expected to follow in later rounds, for the time left.
        """
        if not len(schedule):
            return
        executor, costs, later = self._prepare_for(schedule), self.costs, later or {}
        total = None if should_stop else self.played + len(schedule) + sum(later.values())
        self.progress.begin_round(total, schedule.work(costs), work_of(later, costs))
        stored_at = 0.0
        try:
            for events in executor.play(schedule):
                self._handle(events, on_game)
                if time.monotonic() - stored_at > _STORE_SECONDS:
                    stored_at = time.monotonic()
                    self._store()
                    self.progress.update(self.played, lambda: schedule.work(costs) + executor.work_in_progress())
                if should_stop and should_stop():
                    break
        finally:
            self._store()
        self.progress.end_round(self.played)

    def result(self, reached: bool | None = None) -> TournamentResult:
        assert self.tournament.seed is not None
        return TournamentResult(
            tournament=self.tournament.name,
            seed=self.tournament.seed,
            played=self.played,
            total=games.count(self.store, games.Filter(tournaments=(self.tournament.name,), fixtures_only=True)),
            seconds=round(self.seconds, 3),
            withdrawn=self.withdrawn,
            reached=reached,
        )

    def advise_on_openings(self) -> None:
        """Suggest the balanced book if one side won most games, since most pairs then split 1–1 and tell little."""
        side = max(Side, key=self._wins.__getitem__)
        share = self._wins[side] / max(self.played, 1)
        is_dealt = self.tournament.starts == Dealt() and not self.tournament.play_setup
        if share > _LOPSIDED and self.played >= _MIN_GAMES_FOR_ADVICE and is_dealt:
            advice = f"{option('openings', 'balanced')} would need fewer games to tell these players apart"
            advice += ", in a tournament or match of its own"
            self.emit(Notice(f"{side.title()} won {share:.0%} of these games; {advice}."))

    def _prepare_for(self, schedule: Schedule) -> Executor:
        """Get the executor ready. Only those who really play get a row, and have their searches compiled."""
        players = {name: self.entrants[name] for pairing in schedule.counts for name in pairing}
        roster.enrol(self.store, players)
        ensure_compiled(self.emit, players.values())
        self.executor = self.executor or self._start_executor()
        return self.executor

    def _start_executor(self) -> Executor:
        if self.context.settings["cluster"]:
            from arena.execution.dask_executor import DaskExecutor  # Dask is an extra.

            return self._stack.enter_context(DaskExecutor(self.entrants, self.context.settings))
        return self._stack.enter_context(LocalExecutor(self.entrants, self.context.settings))

    def _handle(self, events: list[ExecutorEvent], on_game: Callable[[Record], None]) -> None:
        today = datetime.date.today().isoformat()
        for event in events:
            if isinstance(event, PlayedFixture):
                flags = flags_of(self.tournament, event.fixture)
                record = event.record(self.entrants, self.tournament.name, today, flags, self.tournament.family)
                self._unstored.append((record, event.played_on))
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
        records, played_on = zip(*self._unstored, strict=True)
        with self.store.transaction():
            ids = game_writer.add(self.store, self.tournament.name, records, fixtures=True, played_on=played_on)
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


def pairs_in_flight(context: Context) -> int:
    """How many pairs keep the workers busy. A cluster's tasks are slow to start, so it takes far more."""
    return 1000 if context.settings["cluster"] else 20 * context.cores
