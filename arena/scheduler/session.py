"""A tournament while one call has it open: its executor, and the storing of its results."""

import datetime
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, cast

from arena.base.context import Context
from arena.base.events import Notice
from arena.base.text import plural
from arena.entrants import roster
from arena.execution.compiling import ensure_compiled
from arena.execution.events import Fault
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Schedule
from arena.execution.types import Executor, ExecutorEvent, PlayedFixture, ResolvedEntrants
from arena.scheduler.events import GameFinished, TournamentStarted
from arena.scheduler.fixtures import flags_of
from arena.scheduler.formats import Format
from arena.scheduler.result import TournamentResult
from records.db import cpu_times, game_writer, games, tournaments
from records.db.tournaments import Tournament
from records.openings.starts import Dealt
from records.record import Record
from referee.server.control import CpuUsed
from referee.support.suggestions import option
from referee.types import Side

if TYPE_CHECKING:
    from arena.execution.cluster import DaskExecutor

PAIRS_PER_CORE = 20
_LOPSIDED, _MIN_GAMES_FOR_ADVICE = 0.7, 20


class Session:
    """A tournament whose lock this process holds. Only the session writes results to the database.

    Args:
        context: The call's database, event handler and execution options.
        tournament: The stored tournament.
        entrants: Everyone who may play, with their costs.
        stack: Owns the executor, and closes it when the session ends.

    Attributes:
        played: The number of games stored so far in this call.
        withdrawn: The entrants that were withdrawn because they kept crashing.
        costs: Each entrant's estimated CPU seconds for its side of a game.
    """

    def __init__(self, context: Context, tournament: Tournament, entrants: ResolvedEntrants, stack: ExitStack) -> None:
        self.context, self.store, self.emit = context, context.store, context.emit
        self.tournament, self.entrants = tournament, entrants
        self.played = 0
        self.withdrawn: list[str] = []
        self.began = time.monotonic()
        self.first_result_at: float | None = None
        self._prepared: set[str] = set()
        self._stack = stack
        self.costs = {name: entrant.seconds_per_game for name, entrant in entrants.items()}
        self._unstored: list[tuple[Record, game_writer.PlayedOn]] = []
        self._cpu_seconds: defaultdict[str, float] = defaultdict(float)
        self._cpu_turns: Counter[str] = Counter()
        self._wins: Counter[Side | None] = Counter()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def pairs_in_flight(self) -> int:
        """The number of pairs that keep the executor busy. It follows a cluster's size, unless `workers` is given."""
        settings = self.context.settings
        if not settings["cluster"] or settings["workers"]:
            return pairs_in_flight(self.context)
        return PAIRS_PER_CORE * max(cast("DaskExecutor", self.executor).threads, 1)

    @cached_property
    def executor(self) -> Executor:
        """The executor. It is started on first use, and serves until the session ends."""
        return self._start_executor()

    def prepare(self, schedule: Schedule) -> None:
        """Store a row for each entrant that has fixtures in the schedule, and compile the kernels that it needs."""
        names = dict.fromkeys(name for pairing in schedule.counts for name in pairing if name not in self._prepared)
        if players := {name: self.entrants[name] for name in names}:
            roster.enrol(self.store, players)
            ensure_compiled(self.emit, players.values())
            self._prepared |= players.keys()

    def announce(self, format: Format, games_due: int, names: Iterable[str]) -> None:
        """Report who plays and how many games, before play, since a forgotten argument can mean thousands of games."""
        name, names = self.tournament.name, list(names)
        work = games_due * 2 * fmean(self.costs[each] for each in names or self.costs)
        seconds = None if self.context.settings["cluster"] else work / self.context.cores
        self.emit(
            TournamentStarted(
                name, names, games_due, format.can_stop_early, format.is_estimate, format.purpose, seconds
            )
        )

    def warn_of_few_starts(self, pairs: int) -> None:
        """Emit a notice if there are fewer starting positions than pairs, so that positions will repeat."""
        if (size := self.tournament.starts.size) and size < pairs:
            shortage = f"There are too few set-ups ({size:,}) for {plural(pairs, 'pair')} of games"
            self.emit(Notice(f"{shortage}, so the set-ups are reused with new seeds."))

    def add_game(self, played: PlayedFixture) -> Record:
        """Queue a finished game for the next `store_results`, and return its record."""
        tournament, today = self.tournament, datetime.date.today().isoformat()
        flags = flags_of(tournament, played.fixture)
        record = played.record(self.entrants, tournament.name, today, flags, tournament.family)
        self._unstored.append((record, played.played_on))
        return record

    def add_event(self, event: ExecutorEvent) -> None:
        """Handle an executor's event other than a finished game: store a fault or a CPU time, or pass on a notice."""
        if isinstance(event, CpuUsed):
            self._cpu_seconds[event.entrant] += event.seconds
            self._cpu_turns[event.entrant] += event.turns
        elif isinstance(event, Fault):
            self._store_fault(event)
        elif isinstance(event, Notice):
            self.emit(event)

    def result(self, reached: bool | None = None) -> TournamentResult:
        """Return the summary of this call. `reached` says whether a target error was met, if there was one."""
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
        """Suggest the balanced opening book if one side won most games, since pairs that split 1–1 carry no
        information.
        """
        side = max(Side, key=self._wins.__getitem__)
        share = self._wins[side] / max(self.played, 1)
        is_dealt = self.tournament.starts == Dealt() and not self.tournament.play_setup
        if share > _LOPSIDED and self.played >= _MIN_GAMES_FOR_ADVICE and is_dealt:
            advice = f"{option('openings', 'balanced')} would need fewer games to tell these players apart"
            advice += ", in a tournament or match of its own"
            self.emit(Notice(f"{side.title()} won {share:.0%} of these games; {advice}."))

    def _start_executor(self) -> Executor:
        if self.context.settings["cluster"]:
            from arena.execution.cluster import DaskExecutor  # Dask is an extra.

            return self._stack.enter_context(DaskExecutor(self.entrants, self.context.settings))
        return self._stack.enter_context(LocalExecutor(self.entrants, self.context.settings, self.context.pools))

    def store_results(self) -> None:
        """Store the queued games and CPU times in one transaction, and emit `GameFinished` for each game."""
        if not self._unstored:
            self.store.check_in_place()
            return
        self.first_result_at = self.first_result_at or time.monotonic()
        records, played_on = zip(*self._unstored, strict=True)
        with self.store.transaction():
            ids = game_writer.add(self.store, self.tournament.name, records, fixtures=True, played_on=played_on)
            # After an interrupt just past the commit, the next call finds the games stored, and their times with them.
            if any(game is not None for game in ids):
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
    """Return the number of pairs that keep the workers of the `workers` setting busy."""
    return PAIRS_PER_CORE * context.cores
