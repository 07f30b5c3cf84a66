"""The games in progress: seating each fixture as soon as both its players have room."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, islice

from arena.execution.external_clients import ExternalClients
from arena.execution.schedule import Fixture, Pairing, Schedule
from arena.execution.supervisor import Supervisor
from arena.execution.types import ResolvedEntrants, RunOptions
from arena.execution.worker_pool import WorkerPool, WorkerSlot
from records.entrants import EntrantKind
from referee import control
from referee.types import SETUP_ACTIONS, SIDES

_PAIRINGS_IN_VIEW = 1000


@dataclass(frozen=True, slots=True)
class ActiveGame:
    fixture: Fixture
    clients: dict[str, str]
    lanes: dict[str, WorkerSlot]
    """For those of its two entrants that our own processes host."""


class CannotSetUp(Exception):
    def __init__(self, name: str) -> None:
        self.name = name


class Dispatcher:
    def __init__(self, contenders: ResolvedEntrants, options: RunOptions, supervisor: Supervisor) -> None:
        self.schedule = Schedule()
        self.lanes = WorkerPool(contenders, options.workers, supervisor.device == "cuda")
        self.outsiders = ExternalClients(name for name, c in contenders.items() if not c.entrant.is_ours)
        self._supervisor, self._live = supervisor, dict[int, ActiveGame]()
        self._adjourning: set[int] = set()
        self._histories: dict[Fixture, bytes] = {}
        self._clocks = {
            name: None if c.entrant.is_ours or c.entrant.kind is EntrantKind.PERSON else options.turn_time
            for name, c in contenders.items()
        }
        # Counting from the time keeps ids from being reused by a later run.
        self._ids = count(time.time_ns() // 1000)

    @property
    def games_left(self) -> int:
        return len(self.schedule) + len(self._live)

    def missed(self) -> list[str]:
        """The outsiders that have games due, but no host."""
        wanted = self.outsiders.among(self._in_view())
        return [name for name in self.outsiders.absent() if name in wanted]

    def fill(self) -> None:
        """Start every game that there is room for. Raises `CannotSetUp` if an outsider cannot play its next."""
        lanes_are_full = False
        for pairing in self._in_view():
            is_ordinary = self.lanes.suspects.isdisjoint(pairing) and not self.outsiders.among([pairing])
            if is_ordinary and lanes_are_full:
                continue  # Going on to later pairings would only spread the batches thin.
            while pairing in self.schedule and self._start_next(pairing):
                pass
            lanes_are_full |= is_ordinary and pairing in self.schedule
        if not len(self.schedule) and not self._adjourning:
            self._even_out()

    def reseat(self, game: int, history: bytes) -> None:
        """Queue a game that was adjourned, to go on from `history`."""
        if live := self.finish(game):
            self._histories[live.fixture] = history
            self.schedule.put_back(live.fixture)

    def finish(self, game: int) -> ActiveGame | None:
        """None for a game that was voided meanwhile."""
        self._adjourning.discard(game)
        if live := self._live.pop(game, None):
            self._count(live, -1)
        return live

    def void(self, is_hit: Callable[[ActiveGame], bool] = bool) -> int:
        """Cancel these games, by default all, and queue their fixtures again. Returns their number."""
        games = {game: live for game, live in self._live.items() if is_hit(live)}
        for game in reversed(games):
            self.finish(game)
            self.schedule.put_back(games[game].fixture)
        self._supervisor.referee.send(control.Cancel(list(games)))
        return len(games)

    def _even_out(self) -> None:
        """Games differ in length, so at the end one process would idle while another still has many."""
        lane, surplus = self.lanes.surplus()
        if surplus:
            newest = reversed(self._live.items())
            movable = (game for game, live in newest if list(live.lanes.values()) == [lane, lane])
            self._adjourning.update(islice(movable, surplus))
            if self._adjourning:
                self._supervisor.referee.send(control.Adjourn(list(self._adjourning)))

    def _in_view(self) -> list[Pairing]:
        return list(islice(self.schedule.pairings(), _PAIRINGS_IN_VIEW))

    def _start_next(self, pairing: Pairing) -> bool:
        ours = [name for name in pairing if name not in self.outsiders]
        free = {name: self.outsiders.free_client(name) for name in pairing if name not in ours}
        found = None if None in free.values() else self.lanes.find(ours, None if free else self.games_left)
        if found is None:
            return False
        fixture = self.schedule.take(pairing)
        if len(fixture.start.history) < SETUP_ACTIONS and (unable := self.outsiders.cannot_set_up & free.keys()):
            raise CannotSetUp(min(unable))
        lanes = dict(zip(ours, found, strict=True))
        for lane in set(found):
            names = {name for name in ours if lanes[name] is lane}
            if not lane.games or not names <= lane.seats.keys():
                self._supervisor.load(self.lanes, lane, names)
        clients = {name: lanes[name].client if name in lanes else free[name] or "" for name in pairing}
        game = next(self._ids)
        self._live[game] = ActiveGame(fixture, clients, lanes)
        self._count(self._live[game], 1)
        doctor, plague = (
            control.Seat(name, clients[name], fixture.seat_seed(side), self._clocks[name])
            for side, name in zip(SIDES, (fixture.doctor, fixture.plague), strict=True)
        )
        history = self._histories.pop(fixture, fixture.start.history)
        self._supervisor.referee.send(control.Start(game, fixture.start.tiles, history, doctor, plague))
        return True

    def _count(self, live: ActiveGame, change: int) -> None:
        for name, client in live.clients.items():
            if name in live.lanes:
                live.lanes[name].seats[name] += change
            else:
                self.outsiders.seats[name, client] += change
        for lane in set(live.lanes.values()):
            lane.games += change
