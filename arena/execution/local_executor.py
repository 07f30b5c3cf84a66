"""Playing a schedule on this machine. A fault voids games and never decides one: see docs/failures.md."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Self

from arena.execution.dispatcher import CannotSetUp, Dispatcher
from arena.execution.processes import LOADING_SECONDS, ChildProcess, Exited
from arena.execution.schedule import Schedule
from arena.execution.supervisor import Supervisor
from arena.execution.types import ExecutorEvent, Fault, Notice, PlayedFixture, ResolvedEntrants, RunOptions
from records.entrants import EntrantKind
from referee import control
from referee.errors import ArenaError
from referee.types import SIDES, Reason

STRIKES = 3
FRUITLESS_RESTARTS = 10
"""Failures that are no entrant's, with no game finished between them, before the run gives up."""
_TICK = 0.02
_FAREWELL_SECONDS = 3.0


class LocalExecutor:
    def __init__(self, contenders: ResolvedEntrants, options: RunOptions) -> None:
        self._contenders, self._options = contenders, options
        self.supervisor = Supervisor(contenders, options)
        self._floor = Dispatcher(contenders, options, self.supervisor)
        self._lanes, self._outsiders = self._floor.lanes, self._floor.outsiders
        self._news: list[ExecutorEvent] = []
        self._strikes: Counter[str] = Counter()
        self._unproven_strikes: Counter[str] = Counter()
        self._withdrawn: set[str] = set()
        self._fruitless_restarts = 0
        self._awaited: dict[str, float] = {}
        self._announced: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_error: object) -> None:
        try:
            if kind is None:
                self.dismiss_outsiders()
                self._let_the_referee_finish()
        finally:
            self.supervisor.__exit__()

    @property
    def evaluations(self) -> int:
        return sum(worker.beat.evaluations for worker in self.supervisor.workers)

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        self._floor.schedule = schedule
        for name in self._withdrawn:
            schedule.withdraw(name)
        while self._floor.games_left:
            if (
                not self.supervisor.referee.beat.loading
            ):  # A program need not be patient with a referee that is not there.
                self._await(self._floor.missed())
            try:
                self._floor.fill()
            except CannotSetUp as unable:
                self._withdraw(unable.name, "its `hello` does not say that it can play the set-up")
            next_tick = time.monotonic() + _TICK
            for child, event in self.supervisor.poll(_TICK):
                self._hear(child, event)
            self._check_stalls()
            news, self._news = self._news, []
            yield news
            # Waking for every message would take a share of a core from the players.
            if not news:
                time.sleep(max(0.0, next_tick - time.monotonic()))

    def has_joined(self, name: str) -> bool:
        return name not in self._outsiders.absent()

    def can_set_up(self, name: str) -> bool:
        return name not in self._outsiders.cannot_set_up

    def dismiss_outsiders(self, seconds: float = _FAREWELL_SECONDS) -> None:
        """Tell them that they are done, and return them a moment to hear it and to exit."""
        hosts, deadline = self._outsiders.hosts(), time.monotonic() + seconds
        for name, _client in hosts:
            self._outsiders.leave(name)
        self._floor.void()
        self.supervisor.referee.send(control.Finish())
        while (hosts or self.supervisor.programs) and time.monotonic() < deadline:
            for child, event in self.supervisor.poll(_TICK):
                if isinstance(event, control.Dismissed):
                    hosts.discard((event.name, event.client))
                elif isinstance(event, Exited):
                    self.supervisor.programs.pop(child, None)

    def _let_the_referee_finish(self) -> None:
        """If it were killed at once, a remote player might never get the reply that says it is done."""
        if self._options.listen and self.supervisor.referee in self.supervisor.children:
            self.supervisor.referee.send(control.Close())
            self.supervisor.referee.flush()
            self.supervisor.end(self.supervisor.referee, grace=_FAREWELL_SECONDS)

    # Waiting for outsiders

    def _await(self, absent: list[str]) -> None:
        now = time.monotonic()
        self._awaited = {name: self._awaited.get(name, now) for name in absent}
        overdue = []
        for name, since in list(self._awaited.items()):
            self.supervisor.launch(name)
            kind = self._contenders[name].entrant.kind
            if kind is EntrantKind.COMMAND and now - since > LOADING_SECONDS:
                self._program_failed(name, f"its program did not say `hello` within {LOADING_SECONDS:.0f} s")
            elif kind is not EntrantKind.PERSON and now - since > (10 if kind is EntrantKind.COMMAND else 1):
                overdue.append(name)
        if set(overdue) - set(self._announced):
            self._news.append(Notice(f"Waiting for {', '.join(map(self._how_to_join, overdue))}."))
        self._announced = overdue

    def _how_to_join(self, name: str) -> str:
        entrant = self._contenders[name].entrant
        if entrant.ports:
            ports = (f"{side.title()} on port {port}" for side, port in zip(SIDES, entrant.ports, strict=True) if port)
            return f"{name} ({', '.join(ports)})"
        return (
            f"{name} to join at {self.supervisor.listen}"
            if entrant.kind is EntrantKind.REMOTE
            else f"{name} to say hello"
        )

    # Hearing from the processes

    def _hear(self, child: ChildProcess, event: control.Event | Exited) -> None:
        if isinstance(event, control.Ended):
            self._ended(event)
        elif isinstance(event, control.Ready) and event.listening:
            self.supervisor.listen = event.listening  # A port that the system chose stays the same after a restart.
            self._news.append(Notice(f"Listening on {event.listening}."))
        elif isinstance(event, control.Joined) and event.name in self._outsiders:
            self._joined(event)
        elif isinstance(event, control.Silent):
            self._fell_silent(event)
        elif isinstance(event, control.RefusalReport):
            self._news.append(event)
        elif isinstance(event, control.Failed):
            self._failed(child, event)
        elif isinstance(event, Exited):
            self._lost(child, event.how)

    def _ended(self, ended: control.Ended) -> None:
        if ended.reason is Reason.VOID:
            self._floor.reseat(ended.game, ended.history)
        elif live := self._floor.finish(ended.game):
            self._lanes.suspects -= live.clients.keys()
            for name in self._unproven_strikes.keys() & live.clients.keys():
                self._strikes[name] -= self._unproven_strikes.pop(name)
            self._fruitless_restarts = 0
            self._news.append(PlayedFixture(live.fixture, ended))

    def _joined(self, joined: control.Joined) -> None:
        is_new = self._outsiders.join(joined.name, joined.client, joined.capacity, joined.setup)
        if is_new and self._contenders[joined.name].entrant.kind in (EntrantKind.REMOTE, EntrantKind.TCP):
            self._news.append(Notice(f"{joined.name} has joined."))

    def _check_stalls(self) -> None:
        for child in (self.supervisor.referee, *self.supervisor.workers):
            if trouble := child.stall(self._options.stall_timeout):
                self.supervisor.dismiss(child)
                self._lost(child, trouble)

    # Faults

    def _fell_silent(self, silent: control.Silent) -> None:
        if (silent.name, silent.client) not in self._outsiders.hosts():
            return
        if silent.name in self.supervisor.programs.values():
            self._program_failed(silent.name, "its program stopped asking for its turns")
        else:
            self._outsiders.leave(silent.name, silent.client)
            voids = self._floor.void(lambda live: live.clients.get(silent.name) == silent.client)
            self._news.append(Fault(silent.name, "it stopped asking for its turns", voids))

    def _failed(self, child: ChildProcess, failed: control.Failed) -> None:
        name = failed.entrant
        if name is None:
            raise ArenaError(failed.message)
        if child in self.supervisor.programs:
            self._program_failed(name, failed.message)
        elif self.supervisor.device == "cuda" and child in self.supervisor.workers:
            self.supervisor.dismiss(child)  # One CUDA error can spoil the device for the whole process.
            self._worker_lost(child, name, failed.message)
        elif (lane := self.supervisor.workers.get(child)) and name in lane.seats:
            voids = self._floor.void(lambda live: live.lanes.get(name) is lane)
            del lane.seats[name]
            self._strike(name, failed.message, voids)

    def _lost(self, child: ChildProcess, how: str) -> None:
        if child is self.supervisor.referee:
            self._nobodys_fault(f"the referee {how}{child.stderr_tail()}", self.restart_referee())
        elif child in self.supervisor.programs:
            self._program_failed(self.supervisor.programs[child], f"its process {how}")
        elif child in self.supervisor.workers:
            self._worker_lost(child, child.beat.entrant, f"a player process {how}{child.stderr_tail()}")

    def _worker_lost(self, worker: ChildProcess, working_for: str | None, cause: str) -> None:
        lane = self.supervisor.workers.pop(worker)
        self._lanes.replace(lane)
        name = next(iter(lane.seats)) if len(lane.seats) == 1 else working_for
        is_to_blame = name is not None and name in lane.busy()
        voids = self._floor.void(lambda live: lane in live.lanes.values())
        if name is None or not is_to_blame:
            self._nobodys_fault(cause, voids)
        elif len(lane.seats) == 1:
            self._strike(name, cause, voids)
        elif self._options.workers == 1:
            # It cannot be hosted alone, so these count only until it next finishes a game.
            self._unproven_strikes[name] += 1
            self._strike(name, cause, voids)
        else:
            self._lanes.suspects.add(name)
            self._news.append(Fault(name, cause, voids))

    def _program_failed(self, name: str, cause: str) -> None:
        child = self.supervisor.stop_program(name)
        self._outsiders.leave(name)
        self._awaited.pop(name, None)
        self._strike(
            name, cause + (child.stderr_tail() if child else ""), self._floor.void(lambda live: name in live.clients)
        )

    def restart_referee(self) -> int:
        """Returns the number of games that this voids."""
        voids = self._floor.void()
        self.supervisor.dismiss(self.supervisor.referee)
        for name, _client in self._outsiders.hosts():
            self._outsiders.leave(name)
            if self._contenders[name].entrant.kind is EntrantKind.COMMAND:
                self.supervisor.stop_program(name)  # Whether it would cope is no reason to withdraw it.
        self.supervisor.start_referee()
        return voids

    def _nobodys_fault(self, cause: str, voids: int) -> None:
        self._fruitless_restarts += 1
        if self._fruitless_restarts == FRUITLESS_RESTARTS:
            raise ArenaError(f"gave up after {FRUITLESS_RESTARTS} failures with no game finished: {cause}")
        self._news.append(Fault(None, cause, voids))

    def _strike(self, name: str, cause: str, voids: int) -> None:
        self._strikes[name] += 1
        if self._strikes[name] == STRIKES:
            self._withdraw(name, f"it crashed {STRIKES} times; the last time, {cause}", voids)
        elif name not in self._withdrawn:
            self._news.append(Fault(name, cause, voids))

    def _withdraw(self, name: str, cause: str, voids: int = 0) -> None:
        voids += self._floor.void(lambda live: name in live.clients)
        self._withdrawn.add(name)
        self._lanes.suspects.discard(name)
        self._floor.schedule.withdraw(name)
        self.supervisor.stop_program(name)
        self._news.append(Fault(name, cause, voids, withdrawn=True))
