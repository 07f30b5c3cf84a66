"""The games in progress: starting each fixture as soon as both its players have room."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, islice

from arena.execution.external_clients import ExternalClients
from arena.execution.schedule import Fixture, Pairing, Schedule
from arena.execution.supervisor import Supervisor
from arena.execution.types import ResolvedEntrants
from arena.execution.worker_pool import WorkerPool, WorkerSlot
from referee.server import control
from referee.types import SETUP_ACTIONS, SIDES

_MAX_PAIRINGS_TRIED = 1000


@dataclass(frozen=True, slots=True)
class ActiveGame:
    """A fixture that the referee is running, with the client that plays for each entrant."""

    fixture: Fixture
    clients: dict[str, str]
    slots: dict[str, WorkerSlot]
    """The worker of each of its entrants that is hosted."""


class CannotSetUp(Exception):
    """An external entrant's next game begins with the set-up, which it has not offered to play."""

    def __init__(self, name: str) -> None:
        self.name = name


class Dispatcher:
    """Takes fixtures from `schedule`, finds each a client for both seats, and tells the referee to start it."""

    def __init__(
        self, entrants: ResolvedEntrants, turn_time: float | None, supervisor: Supervisor, pool: WorkerPool
    ) -> None:
        self.schedule = Schedule()
        self.active: dict[int, ActiveGame] = {}
        self.external = ExternalClients(name for name, entrant in entrants.items() if not entrant.is_hosted)
        self.clocks = {name: turn_time if entrant.has_clock else None for name, entrant in entrants.items()}
        self._supervisor, self._pool = supervisor, pool
        self._adjourning: set[int] = set()
        self._adjourned: dict[Fixture, bytes] = {}
        # Counting from the time keeps ids from being reused by a later run.
        self._ids = count(time.time_ns() // 1000)

    @property
    def games_left(self) -> int:
        return len(self.schedule) + len(self.active)

    def awaited(self) -> list[str]:
        """The external entrants that have games due, but no client."""
        wanted = self.external.among(self._next_pairings())
        return [name for name in self.external.absent() if name in wanted]

    def fill(self) -> None:
        """Start every game that there is room for. Raises `CannotSetUp`."""
        while self._start_a_wave():
            pass
        if not len(self.schedule) and not self._adjourning:
            self._rebalance()

    def requeue(self, adjourned: control.Adjourned) -> None:
        """Queue an adjourned game, to go on from where it stopped."""
        if game := self.finish(adjourned.game):
            self._adjourned[game.fixture] = adjourned.history
            self.schedule.put_back(game.fixture)

    def finish(self, game_id: int) -> ActiveGame | None:
        """Free a game's seats, and return it. Returns None for a game that was made void meanwhile."""
        self._adjourning.discard(game_id)
        if game := self.active.pop(game_id, None):
            self._count(game, -1)
        return game

    def void(self, is_affected: Callable[[ActiveGame], bool] = lambda _game: True) -> int:
        """Cancel these games, by default all, and queue their fixtures again. Returns their number."""
        games = {game_id: game for game_id, game in self.active.items() if is_affected(game)}
        for game_id in reversed(games):
            self.finish(game_id)
            self.schedule.put_back(games[game_id].fixture)
        self._supervisor.referee.send(control.Cancel(list(games)))
        return len(games)

    def _start_a_wave(self) -> bool:
        """Give each pairing its turn. Returns whether games were started, and there may be room for more."""
        workers_are_full, before = False, len(self.active)
        for pairing in self._next_pairings():
            is_ordinary = self._pool.suspects.isdisjoint(pairing) and not self.external.among([pairing])
            if is_ordinary and workers_are_full:
                continue  # Going on to later pairings would only spread the batches thin.
            has_room = all(self._start_next(pairing) for _ in range(self.schedule.due_now(pairing)))
            workers_are_full |= is_ordinary and not has_room
        return len(self.active) > before and not workers_are_full

    def _rebalance(self) -> None:
        """Move games off the fullest worker. They differ in length, so at the end one would idle beside it."""
        slot, surplus = self._pool.surplus()
        if surplus:
            newest = reversed(self.active.items())
            movable = (game_id for game_id, game in newest if list(game.slots.values()) == [slot, slot])
            self._adjourning.update(islice(movable, surplus))
            if self._adjourning:
                self._supervisor.referee.send(control.Adjourn(list(self._adjourning)))

    def _next_pairings(self) -> list[Pairing]:
        return list(islice(self.schedule.pairings(), _MAX_PAIRINGS_TRIED))

    def _start_next(self, pairing: Pairing) -> bool:
        hosted = [name for name in pairing if name not in self.external]
        free = {name: self.external.free_client(name) for name in pairing if name not in hosted}
        slots = None if None in free.values() else self._pool.find(hosted, None if free else self.games_left)
        if slots is None:
            return False
        fixture = self.schedule.take(pairing)
        if len(fixture.start.history) < SETUP_ACTIONS and (unable := self.external.cannot_set_up & free.keys()):
            raise CannotSetUp(min(unable))
        for slot in set(slots.values()):
            self._load(slot, {name for name in hosted if slots[name] is slot})
        clients = {name: slots[name].client if name in slots else free[name] or "" for name in pairing}
        game_id = next(self._ids)
        self.active[game_id] = ActiveGame(fixture, clients, slots)
        self._count(self.active[game_id], 1)
        doctor, plague = (
            control.SeatAssignment(name, clients[name], fixture.seat_seed(side), self.clocks[name])
            for side, name in zip(SIDES, (fixture.doctor, fixture.plague), strict=True)
        )
        history = self._adjourned.pop(fixture, fixture.start.history)
        self._supervisor.referee.send(
            control.Start(game_id, fixture.start.tiles, history, doctor, plague, fixture.one_turn)
        )
        return True

    def _load(self, slot: WorkerSlot, names: set[str]) -> None:
        if slot.games and names <= slot.loaded:
            return
        to_unload, to_load = self._pool.make_room(slot, names)
        for name in to_unload:
            self._supervisor.unload(slot, name)
        for name in to_load:
            self._supervisor.load(slot, name, self._pool.estimates[name].width)

    def _count(self, game: ActiveGame, change: int) -> None:
        self._pool.count_game(game.slots, change)
        for name in game.clients.keys() - game.slots.keys():
            self.external.count_game(name, game.clients[name], change)
