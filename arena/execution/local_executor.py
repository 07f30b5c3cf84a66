"""Playing a queue of scheduled games on this machine, and recovering from crashes and freezes.

A game that such a fault interrupts is *void*: it is played again, and nobody loses it. See docs/failures.md.
"""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from arena.base.events import Event, Notice
from arena.base.execution_options import ExecutionSettings
from arena.base.pool_cache import PoolCache
from arena.execution.dispatcher import CannotSetUp, Dispatcher
from arena.execution.events import Fault
from arena.execution.fault_policy import FaultPolicy
from arena.execution.pool import ProcessPool
from arena.execution.processes import MAX_LOADING_SECONDS, ChildProcess, Exited
from arena.execution.programs import EXIT_SECONDS, Programs
from arena.execution.schedule import Schedule
from arena.execution.time_left import GameLength
from arena.execution.types import Absent, ExecutorEvent, PlayedFixture, ResolvedEntrants, played_on
from arena.execution.watchdog import Watchdog
from referee.server import control
from referee.support.errors import ArenaError

_TICK_SECONDS = 0.02
_MAX_SERVER_RESTARTS = 2


class LocalExecutor:
    """Plays fixtures in a process pool for the length of one call, and restarts any process that fails.

    Use it as a context manager. Leaving the block normally puts the pool back in `pools`, and an exception ends it.

    Args:
        entrants: Everyone who may play in this call.
        settings: The call's execution options.
        pools: Where to find an idle pool. If there is none, a new one is started.

    Attributes:
        inference_statistics: The latest report of each inference server, by device.
    """

    def __init__(self, entrants: ResolvedEntrants, settings: ExecutionSettings, pools: PoolCache | None = None) -> None:
        self._entrants, self._settings, self._pools = entrants, settings, pools or PoolCache(0)
        self.pool, notices = _take_pool(self._pools), list[Event]()
        try:
            self.pool.admit(entrants, settings, notices.append)
        except BaseException:
            self.pool.close()
            raise
        self.programs = Programs(self.pool, entrants, settings)
        self.inference_statistics: dict[str, control.InferenceStatistics] = {}
        self._policy = FaultPolicy(can_isolate=len(self.pool.devices.workers) > 1)
        self.pool.slots.suspects = self._policy.suspects
        self._dispatcher = Dispatcher(entrants, settings["turn_time"], self.pool)
        self._watchdog = Watchdog(self.pool, self._dispatcher, settings)
        self._external, self._clock = self._dispatcher.external, self.pool.clock
        self._events: list[ExecutorEvent] = [notice for notice in notices if isinstance(notice, Notice)]
        self._warnings: set[str] = set()
        self._awaited_since: dict[str, float] = {}
        self._overdue: set[str] = set()
        self._game_length = GameLength()
        self._seconds_per_game = {name: entrant.seconds_per_game for name, entrant in entrants.items()}
        self._servers_lost = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_error: object) -> None:
        is_paused = False
        try:
            try:
                if kind is None:
                    self.dismiss_external()
            finally:
                self.programs.stop_all()
            if kind is None:
                self.pool.pause()
                is_paused = True
        finally:
            if is_paused and all(child in self.pool.children for child in (*self.pool.workers, *self.pool.servers)):
                self._pools.put(self.pool)
            else:
                self.pool.close()

    @property
    def evaluations(self) -> int:
        """The number of positions that the running workers have given to networks since they started."""
        return sum(worker.heartbeat.evaluations for worker in self.pool.workers)

    @property
    def lookups(self) -> int:
        """The number of evaluations that the running workers have needed, including those found in a cache."""
        return sum(worker.heartbeat.lookups for worker in self.pool.workers)

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        """Play until the schedule is empty. See `Executor.play`."""
        self._dispatcher.schedule = schedule
        self._watchdog.restart()
        for name in self._policy.withdrawn:
            schedule.withdraw(name)
        while self._dispatcher.games_left:
            if self.pool.referee_is_ready and self._external:  # A program started sooner might give up on the referee.
                self._await_external()
            try:
                self._dispatcher.fill()
            except CannotSetUp as unable:
                self._apply(self._policy.withdraw(unable.name, "its `hello` does not say that it can play the set-up"))
            next_tick = time.monotonic() + _TICK_SECONDS
            for child, event in self.pool.poll(_TICK_SECONDS):
                self._handle(child, event)
            self._check_health()
            events, self._events = self._events, []
            yield events
            # Waking for every message would take a share of a core from the workers.
            if all(isinstance(event, control.CpuUsed) for event in events):
                time.sleep(max(0.0, next_tick - time.monotonic()))

    def work_in_progress(self) -> float:
        """Return the estimated CPU seconds that the games in progress still need."""
        active = self._dispatcher.active.values()
        work = sum(self._seconds_per_game[name] for game in active for name in game.clients)
        return work * self._game_length.share_left(len(active), self.pool.referee.heartbeat.open_actions)

    def has_joined(self, name: str) -> bool:
        return name not in self._external.absent()

    def can_set_up(self, name: str) -> bool:
        return name not in self._external.cannot_set_up

    def dismiss_external(self, seconds: float = EXIT_SECONDS) -> None:
        """Cancel all games, tell the external clients `done`, and wait up to `seconds` for them to hear it and exit."""
        clients, deadline = self._external.clients(), self._clock.now() + seconds
        for name, _client in clients:
            self._external.leave(name)
        self._dispatcher.void()
        self.pool.referee.send(control.Finish(self._external.absent()))
        while (clients or self.programs.launchers) and self._clock.now() < deadline:
            for child, event in self.pool.poll(_TICK_SECONDS):
                if isinstance(event, control.Dismissed):
                    clients.discard((event.name, event.client))
                elif isinstance(event, Exited):
                    self.programs.launchers.pop(child, None)

    def restart_games(self) -> None:
        """Cancel the games in progress, and put their fixtures back into the schedule."""
        self._dispatcher.void()

    def restart_referee(self) -> int:
        """Replace the referee, and return the number of games that this voids."""
        voids = self._dispatcher.void()
        self.pool.stop(self.pool.referee)
        for name, _client in self._external.clients():
            self._external.leave(name)
        for name in list(self.programs.launchers.values()):
            if self._entrants[name].is_program:  # Left running, it might not cope, which would count as its crash.
                self.programs.stop(name)
        self._awaited_since.clear()
        self.pool.restart_referee()
        return voids

    def _await_external(self) -> None:
        """Start the programs that have games due, and report the entrants whose absence is holding games up."""
        now, due = self._clock.now(), self._dispatcher.next_pairings()
        playing = {name for game in self._dispatcher.active.values() for name in game.clients}
        for name in self.programs.adjust(due, playing):
            self._external.leave(name)
        wanted = self._external.among(due)
        self._awaited_since = {
            name: self._awaited_since.get(name, now)
            for name in self._external.absent()
            if name in wanted and (not self._entrants[name].is_program or self.programs.is_running(name))
        }
        overdue = {}
        for name, since in list(self._awaited_since.items()):
            if self._entrants[name].is_program and now - since > MAX_LOADING_SECONDS:
                self._program_failed(name, f"its program did not say `hello` within {MAX_LOADING_SECONDS:.0f} s")
            elif words := self._entrants[name].waiting_message(now - since, self.pool.listen):
                overdue[name] = words
        if overdue.keys() - self._overdue:
            self._events.append(Notice(f"Waiting for {', '.join(overdue.values())}."))
        if overdue.keys() != self._overdue:
            self._events.append(Absent(frozenset(name for name in overdue if self._entrants[name].joins_itself)))
        self._overdue = set(overdue)

    # Events from the processes

    def _handle(self, child: ChildProcess, event: control.Event | Exited) -> None:
        if isinstance(event, control.Ended):
            self._game_ended(event)
        elif isinstance(event, control.CpuUsed):
            if event.entrant in self._entrants:  # Otherwise it is a late report from the pool's previous call.
                self._events.append(event)
        elif isinstance(event, control.Adjourned):
            self._dispatcher.requeue(event)
        elif isinstance(event, control.Ready):
            self._referee_ready(child, event)
        elif isinstance(event, control.Joined):
            self._client_joined(event)
        elif isinstance(event, control.Silent):
            self._client_fell_silent(event)
        elif isinstance(event, control.RefusalReport):
            self._events.append(event)
        elif isinstance(event, control.InferenceStatistics):
            if device := self.pool.servers.get(child):
                self.inference_statistics[device] = event
        elif isinstance(event, control.Warned):
            if event.text not in self._warnings:
                self._events.append(Notice(event.text, logging.WARNING))
            self._warnings.add(event.text)
        elif isinstance(event, control.Failed):
            self._failure_reported(child, event)
        elif isinstance(event, Exited):
            self._process_lost(child, event.how)
        elif not isinstance(event, control.Admitted | control.Dismissed):
            raise TypeError(f"the scheduler has no handler for the event {type(event).__name__}")

    def _game_ended(self, ended: control.Ended) -> None:
        if game := self._dispatcher.finish(ended.game):
            self._policy.game_finished(game.clients)
            self._game_length.add(len(ended.history) - len(game.fixture.start.history))
            seats = [(self._entrants[name], slot.device) for name, slot in game.slots.items()]
            self._events.append(PlayedFixture(game.fixture, ended, played_on(seats)))

    def _referee_ready(self, child: ChildProcess, ready: control.Ready) -> None:
        self.pool.referee_is_ready = child is self.pool.referee
        if ready.listening:
            self.pool.listen = ready.listening  # A port that the system chose stays the same after a restart.
            self._events.append(Notice(f"Listening on {ready.listening}."))

    def _client_joined(self, joined: control.Joined) -> None:
        if joined.name in self._external and not self.programs.is_leaving(joined.name):
            is_new = self._external.join(joined.name, joined.client, joined.capacity, joined.setup)
            if is_new and self._entrants[joined.name].joins_itself:
                self._events.append(Notice(f"{joined.name} has joined."))

    # Faults

    def _check_health(self) -> None:
        for child, trouble in self._watchdog.stalled_processes():
            self.pool.stop(child)
            self._process_lost(child, trouble)
        if self._watchdog.has_lost_socket():
            voids = self.restart_referee()
            if self.pool.servers:  # Their sockets were in the same folder.
                self._restart_workers()
            self._apply(self._policy.arena_failed("the referee's socket was removed from the temporary folder", voids))
        if seconds := self._watchdog.standstill(is_waiting=bool(self._awaited_since)):
            voids = self.restart_referee()
            self._restart_workers()
            cause = f"no game has moved for {seconds:.0f} s, so every process is restarted"
            self._apply(self._policy.arena_failed(cause, voids))

    def _client_fell_silent(self, silent: control.Silent) -> None:
        if (silent.name, silent.client) not in self._external.clients():
            return
        if self.programs.is_running(silent.name):
            self._program_failed(silent.name, "its program stopped asking for its turns")
        else:
            self._external.leave(silent.name, silent.client)
            voids = self._dispatcher.void(lambda game: game.clients.get(silent.name) == silent.client)
            self._events.append(Fault(silent.name, "it stopped asking for its turns", voids))

    def _failure_reported(self, child: ChildProcess, failed: control.Failed) -> None:
        name, slot = failed.entrant, self.pool.workers.get(child)
        if child in self.pool.servers:
            self._gpu_failed(failed.message)
        elif name is None:
            if slot or child is self.pool.referee or child in self.programs.launchers:  # It was not yet replaced.
                raise ArenaError(failed.message)
        elif child in self.programs.launchers:
            self._program_failed(name, failed.message)
        elif slot and name in slot.loaded:
            voids = self._dispatcher.void(lambda game: game.slots.get(name) is slot)
            self.pool.slots.unload(slot, name)
            self._apply(self._policy.entrant_failed(name, failed.message, voids))

    def _process_lost(self, child: ChildProcess, how: str) -> None:
        if child is self.pool.referee:
            self._apply(self._policy.arena_failed(f"the referee {how}{child.stderr_tail()}", self.restart_referee()))
        elif child in self.programs.launchers:
            self._program_failed(self.programs.launchers[child], f"its process {how}")
        elif device := self.pool.servers.get(child):
            self._server_lost(f"the inference server of {device} {how}{child.stderr_tail()}")
        elif child in self.pool.workers:
            self._worker_lost(child, child.heartbeat.entrant, f"a worker {how}{child.stderr_tail()}")

    def _gpu_failed(self, cause: str) -> None:
        """Continue on the CPU if `auto` chose the GPU. Raise `ArenaError` if the user asked for it."""
        if self._settings["device"] != "auto":
            raise ArenaError(cause)
        self._events.append(Notice(f"{cause}; using the CPU", logging.WARNING))
        self._dispatcher.void(lambda game: bool(game.slots))
        self.pool.fall_back_to_cpu()

    def _server_lost(self, cause: str) -> None:
        """Restart an inference server that died or froze. If that keeps happening, treat its GPU as failed."""
        self._servers_lost += 1
        if self._servers_lost > _MAX_SERVER_RESTARTS:
            self._gpu_failed(cause)
        else:
            self._apply(self._policy.arena_failed(cause, self._restart_workers()))

    def _restart_workers(self) -> int:
        """Replace every worker and inference server, and return the number of games that this voids."""
        voids = self._dispatcher.void(lambda game: bool(game.slots))
        self.pool.restart_workers()
        return voids

    def _worker_lost(self, worker: ChildProcess, working_for: str | None, cause: str) -> None:
        slot = self.pool.workers.pop(worker)
        loaded, playing = slot.loaded, slot.playing
        voids = self._dispatcher.void(lambda game: slot in game.slots.values())
        self.pool.slots.replace(slot)
        self._apply(self._policy.worker_lost(loaded, playing, working_for, cause, voids))

    def _program_failed(self, name: str, cause: str) -> None:
        was_dismissed = self.programs.is_leaving(name)
        self.programs.stop(name)
        self._external.leave(name)
        self._awaited_since.pop(name, None)
        if not was_dismissed:
            voids = self._dispatcher.void(lambda game: name in game.clients)
            self._apply(self._policy.entrant_failed(name, cause + self.programs.last_output(name), voids))

    def _apply(self, fault: Fault) -> None:
        """Report a fault as an event. If the policy withdrew the entrant, cancel its games and drop its fixtures."""
        name = fault.entrant
        if fault.withdrawn and name is not None:
            fault = replace(fault, voids=fault.voids + self._dispatcher.void(lambda game: name in game.clients))
            self._dispatcher.schedule.withdraw(name)
            self.programs.stop(name)
        elif name in self._policy.withdrawn:
            return
        self._events.append(fault)


def _take_pool(pools: PoolCache) -> ProcessPool:
    """Return an idle pool that is still in working order, or else a new one."""
    while isinstance(pool := pools.take(), ProcessPool):
        if pool.is_reusable():
            return pool
        pool.close()
    return ProcessPool()
