"""Playing a schedule on this machine. A fault makes games void and never decides one: see docs/failures.md."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from arena.base.events import Event, Notice
from arena.base.execution_options import ExecutionSettings
from arena.execution.devices import DevicePlan, plan_devices
from arena.execution.dispatcher import CannotSetUp, Dispatcher
from arena.execution.events import Fault
from arena.execution.fault_policy import FaultPolicy
from arena.execution.processes import MAX_LOADING_SECONDS, ChildProcess, Exited
from arena.execution.schedule import Schedule
from arena.execution.supervisor import Supervisor
from arena.execution.time_left import GameLength
from arena.execution.types import ExecutorEvent, PlayedFixture, ResolvedEntrants, played_on
from arena.execution.worker_pool import WorkerPool
from referee.server import control
from referee.support.errors import ArenaError

_TICK = 0.02
_EXIT_SECONDS = 3.0
_SOCKET_CHECK_SECONDS = 0.5
_MAX_SERVER_RESTARTS = 2


class LocalExecutor:
    """Runs a referee and workers, hands them a schedule's fixtures, and restarts whichever of them fails."""

    def __init__(self, entrants: ResolvedEntrants, settings: ExecutionSettings) -> None:
        self._entrants, self._settings = entrants, settings
        notices: list[Event] = []
        self._devices = plan_devices(entrants, settings, notices.append)
        self._policy = FaultPolicy(can_isolate=len(self._devices.workers) > 1)
        self._pool = WorkerPool(entrants, self._devices.workers, self._policy.suspects)
        self.supervisor = Supervisor(entrants, settings)
        self.supervisor.start_servers(self._devices)
        self.inference_statistics: dict[str, control.InferenceStatistics] = {}
        """The latest report of each GPU's inference server."""
        self._dispatcher = Dispatcher(entrants, settings["turn_time"], self.supervisor, self._pool)
        self._external, self._clock = self._dispatcher.external, self.supervisor.clock
        self._events: list[ExecutorEvent] = [notice for notice in notices if isinstance(notice, Notice)]
        self._warnings: set[str] = set()
        self._awaited_since: dict[str, float] = {}
        self._announced: set[str] = set()
        self._game_length = GameLength()
        self._seconds_per_game = {name: entrant.seconds_per_game for name, entrant in entrants.items()}
        self._steps, self._stepped_at, self._socket_checked_at = 0, 0.0, 0.0
        self._servers_lost = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_error: object) -> None:
        try:
            if kind is None:
                self.dismiss_external()
                self._close_referee()
        finally:
            self.supervisor.__exit__()

    @property
    def evaluations(self) -> int:
        """The positions that the present workers have given to networks."""
        return sum(worker.heartbeat.evaluations for worker in self.supervisor.workers)

    @property
    def lookups(self) -> int:
        """The positions that their searches asked for, including those that a cache answered."""
        return sum(worker.heartbeat.lookups for worker in self.supervisor.workers)

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        self._dispatcher.schedule, self._stepped_at = schedule, self._clock.now()
        for name in self._policy.withdrawn:
            schedule.withdraw(name)
        while self._dispatcher.games_left:
            if self.supervisor.referee_is_ready:  # A program started sooner might give up on the referee.
                self._await(self._dispatcher.awaited())
            try:
                self._dispatcher.fill()
            except CannotSetUp as unable:
                self._apply(self._policy.withdraw(unable.name, "its `hello` does not say that it can play the set-up"))
            next_tick = time.monotonic() + _TICK
            for child, event in self.supervisor.poll(_TICK):
                self._handle(child, event)
            self._check_heartbeats()
            self._check_socket()
            self._check_progress()
            events, self._events = self._events, []
            yield events
            # Waking for every message would take a share of a core from the workers.
            if all(isinstance(event, control.CpuUsed) for event in events):
                time.sleep(max(0.0, next_tick - time.monotonic()))

    def work_in_progress(self) -> float:
        active = self._dispatcher.active.values()
        work = sum(self._seconds_per_game[name] for game in active for name in game.clients)
        return work * self._game_length.share_left(len(active), self.supervisor.referee.heartbeat.open_actions)

    def has_joined(self, name: str) -> bool:
        return name not in self._external.absent()

    def can_set_up(self, name: str) -> bool:
        return name not in self._external.cannot_set_up

    def dismiss_external(self, seconds: float = _EXIT_SECONDS) -> None:
        """Tell the external clients that they are done, and give them a moment to hear it and to exit."""
        clients, deadline = self._external.clients(), self._clock.now() + seconds
        for name, _client in clients:
            self._external.leave(name)
        self._dispatcher.void()
        self.supervisor.referee.send(control.Finish())
        while (clients or self.supervisor.programs) and self._clock.now() < deadline:
            for child, event in self.supervisor.poll(_TICK):
                if isinstance(event, control.Dismissed):
                    clients.discard((event.name, event.client))
                elif isinstance(event, Exited):
                    self.supervisor.programs.pop(child, None)

    def restart_games(self) -> None:
        """Cancel the games in progress, and put their fixtures back into the schedule."""
        self._dispatcher.void()

    def restart_referee(self) -> int:
        """Replace the referee. Returns the number of games that this makes void."""
        voids = self._dispatcher.void()
        self.supervisor.stop(self.supervisor.referee)
        for name, _client in self._external.clients():
            self._external.leave(name)
        for name in list(self.supervisor.programs.values()):
            if self._entrants[name].is_program:
                # If it could not cope with the restart, that would count against it.
                self.supervisor.stop_program(name)
        self._awaited_since.clear()
        self.supervisor.start_referee()
        return voids

    def _close_referee(self) -> None:
        """Let the referee exit by itself, so that each remote player gets the reply that says it is done."""
        referee = self.supervisor.referee
        if self._settings["listen"] and referee in self.supervisor.children:
            referee.send(control.Close())
            referee.flush()
            self.supervisor.end(referee, grace=_EXIT_SECONDS)

    def _await(self, absent: list[str]) -> None:
        """Start the programs of these external entrants, and say which are keeping the run waiting."""
        now = self._clock.now()
        self._awaited_since = {name: self._awaited_since.get(name, now) for name in absent}
        overdue = {}
        for name, since in list(self._awaited_since.items()):
            self.supervisor.start_program(name)
            if self._entrants[name].is_program and now - since > MAX_LOADING_SECONDS:
                self._program_failed(name, f"its program did not say `hello` within {MAX_LOADING_SECONDS:.0f} s")
            elif words := self._entrants[name].waiting_message(now - since, self.supervisor.listen):
                overdue[name] = words
        if overdue.keys() - self._announced:
            self._events.append(Notice(f"Waiting for {', '.join(overdue.values())}."))
        self._announced = set(overdue)

    # Events from the processes

    def _handle(self, child: ChildProcess, event: control.Event | Exited) -> None:
        if isinstance(event, control.Ended):
            self._game_ended(event)
        elif isinstance(event, control.Adjourned):
            self._dispatcher.requeue(event)
        elif isinstance(event, control.Ready):
            self._referee_ready(child, event)
        elif isinstance(event, control.Joined):
            self._client_joined(event)
        elif isinstance(event, control.Silent):
            self._client_fell_silent(event)
        elif isinstance(event, control.RefusalReport | control.CpuUsed):
            self._events.append(event)
        elif isinstance(event, control.InferenceStatistics):
            if device := self.supervisor.servers.get(child):
                self.inference_statistics[device] = event
        elif isinstance(event, control.Warned):
            if event.text not in self._warnings:
                self._events.append(Notice(event.text, logging.WARNING))
            self._warnings.add(event.text)
        elif isinstance(event, control.Failed):
            self._failure_reported(child, event)
        elif isinstance(event, Exited):
            self._process_lost(child, event.how)
        else:
            raise TypeError(f"the scheduler has no handler for the event {type(event).__name__}")

    def _game_ended(self, ended: control.Ended) -> None:
        if game := self._dispatcher.finish(ended.game):
            self._policy.game_finished(game.clients)
            self._game_length.add(len(ended.history) - len(game.fixture.start.history))
            seats = [(self._entrants[name], slot.device) for name, slot in game.slots.items()]
            self._events.append(PlayedFixture(game.fixture, ended, played_on(seats)))

    def _referee_ready(self, child: ChildProcess, ready: control.Ready) -> None:
        self.supervisor.referee_is_ready = child is self.supervisor.referee
        if ready.listening:
            self.supervisor.listen = ready.listening  # A port that the system chose stays the same after a restart.
            self._events.append(Notice(f"Listening on {ready.listening}."))

    def _client_joined(self, joined: control.Joined) -> None:
        if joined.name in self._external:
            is_new = self._external.join(joined.name, joined.client, joined.capacity, joined.setup)
            if is_new and self._entrants[joined.name].joins_itself:
                self._events.append(Notice(f"{joined.name} has joined."))

    # Noticing faults

    def _check_heartbeats(self) -> None:
        for child in self.supervisor.own_processes:
            if trouble := child.stall(self._settings["stall_timeout"]):
                self.supervisor.stop(child)
                self._process_lost(child, trouble)

    def _check_socket(self) -> None:
        if self._clock.now() - self._socket_checked_at > _SOCKET_CHECK_SECONDS:
            self._socket_checked_at = self._clock.now()
            if self.supervisor.has_lost_socket:
                cause = "the referee's socket was removed from the temporary folder"
                voids = self.restart_referee()
                if self.supervisor.servers:  # Their sockets were in the same folder.
                    self._restart_workers()
                self._apply(self._policy.arena_failed(cause, voids))

    def _check_progress(self) -> None:
        """Restart everything if every process is alive but no game moves, for whatever reason."""
        heartbeats = [child.heartbeat for child in self.supervisor.own_processes]
        steps, now = sum(heartbeat.steps for heartbeat in heartbeats), self._clock.now()
        if steps != self._steps or any(heartbeat.loading for heartbeat in heartbeats):
            self._steps, self._stepped_at = steps, now
        elif (allowed := self._allowed_standstill()) is None:
            self._stepped_at = now
        elif now - self._stepped_at > allowed:
            cause = f"no game has moved for {now - self._stepped_at:.0f} s, so every process is restarted"
            voids = self.restart_referee()
            self._restart_workers()
            self._apply(self._policy.arena_failed(cause, voids))

    def _allowed_standstill(self) -> float | None:
        """How many seconds may pass with no move, or None while the run waits for somebody who is on no clock."""
        # Twice the time-outs, so that a frozen process or a silent client is found first, and named.
        limit, active = 2 * self._settings["stall_timeout"], self._dispatcher.active.values()
        if not active:
            return None if self._awaited_since else limit
        if any(len(game.slots) == 2 for game in active):
            return limit
        clocks = [self._dispatcher.clocks[name] for game in active for name in game.clients if name not in game.slots]
        return None if None in clocks else limit + 2 * (self._settings["turn_time"] or 0)

    # Acting on faults

    def _client_fell_silent(self, silent: control.Silent) -> None:
        if (silent.name, silent.client) not in self._external.clients():
            return
        if silent.name in self.supervisor.programs.values():
            self._program_failed(silent.name, "its program stopped asking for its turns")
        else:
            self._external.leave(silent.name, silent.client)
            voids = self._dispatcher.void(lambda game: game.clients.get(silent.name) == silent.client)
            self._events.append(Fault(silent.name, "it stopped asking for its turns", voids))

    def _failure_reported(self, child: ChildProcess, failed: control.Failed) -> None:
        name, slot = failed.entrant, self.supervisor.workers.get(child)
        if child in self.supervisor.servers:
            self._gpu_failed(failed.message)
        elif name is None:
            if slot or child is self.supervisor.referee or child in self.supervisor.programs:  # It is not replaced yet.
                raise ArenaError(failed.message)
        elif child in self.supervisor.programs:
            self._program_failed(name, failed.message)
        elif slot and name in slot.loaded:
            voids = self._dispatcher.void(lambda game: game.slots.get(name) is slot)
            self._pool.unload(slot, name)
            self._apply(self._policy.entrant_failed(name, failed.message, voids))

    def _process_lost(self, child: ChildProcess, how: str) -> None:
        if child is self.supervisor.referee:
            self._apply(self._policy.arena_failed(f"the referee {how}{child.stderr_tail()}", self.restart_referee()))
        elif child in self.supervisor.programs:
            self._program_failed(self.supervisor.programs[child], f"its process {how}")
        elif device := self.supervisor.servers.get(child):
            self._server_lost(f"the inference server of {device} {how}{child.stderr_tail()}")
        elif child in self.supervisor.workers:
            self._worker_lost(child, child.heartbeat.entrant, f"a worker {how}{child.stderr_tail()}")

    def _gpu_failed(self, cause: str) -> None:
        """Go on with the CPU if the arena chose the GPU. If the user did, the run ends."""
        if self._settings["device"] != "auto":
            raise ArenaError(cause)
        self._events.append(Notice(f"{cause}; using the CPU", logging.WARNING))
        self._devices = DevicePlan.on_cpu(self._settings)
        self._restart_workers()

    def _server_lost(self, cause: str) -> None:
        """Restart a server that died or froze. After `_MAX_SERVER_RESTARTS` restarts, treat its GPU as failed."""
        self._servers_lost += 1
        if self._servers_lost > _MAX_SERVER_RESTARTS:
            self._gpu_failed(cause)
        else:
            self._apply(self._policy.arena_failed(cause, self._restart_workers()))

    def _restart_workers(self) -> int:
        """Replace every worker and inference server. Returns the number of games that this makes void."""
        voids = self._dispatcher.void(lambda game: bool(game.slots))
        self.supervisor.stop_workers_and_servers()
        self._pool.reset(self._devices.workers)
        self.supervisor.start_servers(self._devices)
        return voids

    def _worker_lost(self, worker: ChildProcess, working_for: str | None, cause: str) -> None:
        slot = self.supervisor.workers.pop(worker)
        loaded, playing = slot.loaded, slot.playing
        voids = self._dispatcher.void(lambda game: slot in game.slots.values())
        self._pool.replace(slot)
        self._apply(self._policy.worker_lost(loaded, playing, working_for, cause, voids))

    def _program_failed(self, name: str, cause: str) -> None:
        self.supervisor.stop_program(name)
        self._external.leave(name)
        self._awaited_since.pop(name, None)
        voids = self._dispatcher.void(lambda game: name in game.clients)
        self._apply(self._policy.entrant_failed(name, cause + self.supervisor.program_tail(name), voids))

    def _apply(self, fault: Fault) -> None:
        """Report the policy's decision, and carry out a withdrawal."""
        name = fault.entrant
        if fault.withdrawn and name is not None:
            fault = replace(fault, voids=fault.voids + self._dispatcher.void(lambda game: name in game.clients))
            self._dispatcher.schedule.withdraw(name)
            self.supervisor.stop_program(name)
        elif name in self._policy.withdrawn:
            return
        self._events.append(fault)
