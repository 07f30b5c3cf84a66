"""The scheduling loop: it asks a tournament format which games to play, and has an executor play them."""

import contextvars
import math
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from functools import partial

from arena.base.events import ProgressReporter
from arena.execution.events import Fault
from arena.execution.schedule import Pairing, Schedule, pairing_of, work_of
from arena.execution.types import Absent, ExecutorEvent, PlayedFixture
from arena.scheduler.events import Standing
from arena.scheduler.fixtures import fixture_of, score_of
from arena.scheduler.formats import Capacity, FixtureBlock, Format
from arena.scheduler.live import leading_rows
from arena.scheduler.progress import TournamentProgress
from arena.scheduler.session import Session
from records.db import games, tournaments

_STORE_SECONDS = 0.2
"""Finished games are stored in one transaction this often."""
_QUICK_PLAN_SECONDS = 0.005
"""The loop waits this long for a plan before it goes back to feeding the executor."""


def play_format(session: Session, format: Format, on_start: Callable[[int], None]) -> None:
    """Play a format until it is done, and store its games.

    Args:
        session: The open tournament.
        format: Decides what is played.
        on_start: Called before the first game with the number of games expected. It is not called if none is due.
    """
    _Loop(session, format).run(on_start)


class _Loop:
    """Passes a format's fixtures to the session's executor, and the results back to the format.

    Choosing the next games for thousands of entrants takes seconds, so the format does that in a background thread
    while the queued games go on. The format is never used by two threads at once: the results, withdrawals and absences
    that arrive meanwhile wait in `_news`.
    """

    def __init__(self, session: Session, format: Format) -> None:
        self._session, self._format, self._schedule = session, format, Schedule()
        self._plan: Future[list[FixtureBlock]] | None = None
        self._news: list[Callable[[], None]] = []
        self._games_queued, self._work_queued = 0, 0.0
        """The games handed out so far, and their estimated CPU seconds."""
        self._games_later: Mapping[Pairing, int] = {}
        self._progress: TournamentProgress | None = None

    def run(self, on_start: Callable[[int], None]) -> None:
        session = self._session
        self._consult_format(timeout=None)
        if self._is_done:
            return
        on_start(self._games_queued + sum(self._games_later.values()))
        session.prepare(self._schedule)
        count_stored = partial(games.count, session.store, games.Filter(tournaments=(session.tournament.name,)))
        stored_by_earlier_calls = count_stored() - session.played
        with ProgressReporter(session.emit, session.tournament.name) as reporter:
            publish = partial(tournaments.save_progress, session.store, session.tournament.name)
            self._progress = progress = TournamentProgress(reporter, session.emit, self._standing, publish)
            self._report_plan()
            try:
                while not self._is_done:
                    self._play_schedule(progress)
                    self._consult_format(timeout=None)
            finally:
                session.store_results()
                # An interrupt may have come after some games were committed, but before the session counted them.
                progress.publish(count_stored() - stored_by_earlier_calls)
            progress.finish(session.played, self._format.status)

    @property
    def _is_done(self) -> bool:
        return self._plan is None and self._format.is_done

    def _play_schedule(self, progress: TournamentProgress) -> None:
        """Play until the format is done or the executor runs out of games."""
        session, stored_at = self._session, 0.0
        if not len(self._schedule):
            raise RuntimeError(f"{type(self._format).__name__} is not done, but has no fixtures to play")
        for events in session.executor.play(self._schedule):
            for event in events:
                self._handle(event)
            self._consult_format(_QUICK_PLAN_SECONDS)
            if time.monotonic() - stored_at > _STORE_SECONDS:
                stored_at = time.monotonic()
                session.store_results()
                progress.update(session.played, self._format.status, self._work_left)
            if self._is_done:
                break

    def _handle(self, event: ExecutorEvent) -> None:
        if isinstance(event, PlayedFixture):
            self._news.append(partial(self._format.add_result, score_of(self._session.add_game(event))))
        elif isinstance(event, Absent):
            self._news.append(partial(self._format.set_absent, event.names))
        else:
            self._session.add_event(event)
            if isinstance(event, Fault) and event.withdrawn and event.entrant:
                self._news.append(partial(self._format.withdraw, event.entrant))

    def _consult_format(self, timeout: float | None) -> None:
        """Pass the pending results, withdrawals and absences to the format, and queue the games that it chooses next.

        The format chooses in a background thread. If that takes more than `timeout` seconds, this method returns, and a
        later call of it collects the games. If `timeout` is None, it waits.
        """
        while True:
            if self._plan:
                if not wait([self._plan], timeout).done:
                    return
                blocks, self._plan = self._plan.result(), None
                self._queue(blocks)
            for tell in self._news:
                tell()
            self._news.clear()
            if not self._format.can_plan:
                return
            self._plan = _in_thread(partial(self._format.next_fixtures, self._capacity()))

    def _queue(self, blocks: list[FixtureBlock]) -> None:
        session, entrants = self._session, self._session.entrants
        for block in blocks:
            fixtures = (fixture_of(session.tournament, entrants[d], entrants[p], number) for d, p, number in block)
            self._schedule.add(pairing_of(*block.pairing), fixtures, len(block), block.wave)
            self._games_queued += len(block)
            self._work_queued += work_of({block.pairing: len(block)}, session.costs)
        self._games_later = self._format.games_later
        if self._progress:
            session.prepare(self._schedule)
            self._report_plan()

    def _report_plan(self) -> None:
        assert self._progress is not None
        total = None if self._format.can_stop_early else self._games_queued + sum(self._games_later.values())
        self._progress.replan(total, self._work_queued, work_of(self._games_later, self._session.costs))

    def _capacity(self) -> Capacity:
        """Return the executor's capacity, and the games that fit into the plan's time limit at the pace so far."""
        session, plan = self._session, self._session.tournament.plan
        if plan is None or plan.seconds is None or not self._games_queued:
            return Capacity(session.pairs_in_flight, math.inf)
        left = self._work_left()
        affordable = (self._work_queued - left) / session.seconds * (plan.seconds - session.seconds) - left
        return Capacity(session.pairs_in_flight, max(affordable, 0) / self._work_queued * self._games_queued)

    def _work_left(self) -> float:
        """Return the estimated CPU seconds that the queued and the unfinished games still need."""
        return self._schedule.work(self._session.costs) + self._session.executor.work_in_progress()

    def _standing(self) -> Standing | None:
        session = self._session
        if self._plan:
            return None
        if (lines := self._format.standing()) is None:
            return leading_rows(session.store, session.tournament)
        return Standing(session.tournament.name, lines) if lines else None


def _in_thread(plan: Callable[[], list[FixtureBlock]]) -> Future[list[FixtureBlock]]:
    """Run `plan`, which chooses the next games, in a daemon thread, and return a future of its result.

    Unlike a `ThreadPoolExecutor`'s thread, a daemon thread does not delay the exit on Ctrl-C.
    """
    future: Future[list[FixtureBlock]] = Future()

    def run() -> None:
        try:
            future.set_result(plan())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return future
