"""Starting scheduled games (fixtures).

Each fixture is assigned to the processes that play for its two entrants, as soon as both have room for another game.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, islice

from arena.execution.external_clients import ExternalClients
from arena.execution.pool import ProcessPool
from arena.execution.schedule import Fixture, Pairing, Schedule
from arena.execution.types import ResolvedEntrants
from arena.execution.worker_slots import WorkerSlot
from referee.server import control
from referee.types import SETUP_ACTIONS, SIDES

_MAX_PAIRINGS_TRIED = 1000


@dataclass(frozen=True, slots=True)
class ActiveGame:
    """A fixture that the referee is running.

    Attributes:
        clients: The id of the client that plays for each of the two entrants.
        slots: The worker of each entrant that is hosted.
    """

    fixture: Fixture
    clients: dict[str, str]
    slots: dict[str, WorkerSlot]


class CannotSetUp(Exception):
    """Raised when an external entrant's next game includes the set-up phase, which that entrant has not offered to
    play.
    """

    def __init__(self, name: str) -> None:
        self.name = name


class Dispatcher:
    """Takes fixtures from `schedule`, finds a client for both seats, and tells the referee to start the game.

    Attributes:
        active: The games in progress, by the referee's game id.
        external: The clients of the entrants that no worker hosts.
        clocks: Each entrant's seconds for a turn, or None if it plays without a clock.
    """

    def __init__(self, entrants: ResolvedEntrants, turn_time: float | None, pool: ProcessPool) -> None:
        self.schedule = Schedule()
        self.active: dict[int, ActiveGame] = {}
        self.external = ExternalClients(name for name, entrant in entrants.items() if not entrant.is_hosted)
        self.clocks = {name: turn_time if entrant.has_clock else None for name, entrant in entrants.items()}
        self._pool, self._slots = pool, pool.slots
        self._adjourning: set[int] = set()
        self._adjourned: dict[Fixture, bytes] = {}
        # Starting from the current time keeps a later call from reusing an id.
        self._ids = count(time.time_ns() // 1000)

    @property
    def games_left(self) -> int:
        return len(self.schedule) + len(self.active)

    def next_pairings(self) -> list[Pairing]:
        """Return the first pairings that have fixtures waiting, in the order of the schedule."""
        return list(islice(self.schedule.pairings(), _MAX_PAIRINGS_TRIED))

    def fill(self) -> None:
        """Start every game that there is room for.

        Raises:
            CannotSetUp: If an external entrant cannot play its next fixture.
        """
        while self._start_a_wave():
            pass
        if not len(self.schedule) and not self._adjourning:
            self._rebalance()

    def requeue(self, adjourned: control.Adjourned) -> None:
        """Put an adjourned game back in the schedule. It will continue from the position where it stopped."""
        if game := self.finish(adjourned.game):
            self._adjourned[game.fixture] = adjourned.history
            self.schedule.put_back(game.fixture)

    def finish(self, game_id: int) -> ActiveGame | None:
        """Free a game's seats and return the game, or return None if it had already been voided."""
        self._adjourning.discard(game_id)
        if game := self.active.pop(game_id, None):
            self._count(game, -1)
        return game

    def void(self, is_affected: Callable[[ActiveGame], bool] = lambda _game: True) -> int:
        """Cancel the affected games, by default all, and put their fixtures back in the schedule. Return
        their number.
        """
        games = {game_id: game for game_id, game in self.active.items() if is_affected(game)}
        for game_id in reversed(games):
            self.finish(game_id)
            self.schedule.put_back(games[game_id].fixture)
        self._pool.referee.send(control.Cancel(list(games)))
        return len(games)

    def _start_a_wave(self) -> bool:
        """Make one pass over the next pairings in the schedule, and start the games that each has due, if they fit.

        Return whether another pass is worthwhile: at least one game was started, and the workers are not yet full.
        """
        workers_are_full, before = False, len(self.active)
        for pairing in self.next_pairings():
            is_ordinary = self._slots.suspects.isdisjoint(pairing) and not self.external.among([pairing])
            if is_ordinary and workers_are_full:
                continue  # Starting later pairings would only make each network's batches smaller.
            has_room = all(self._start_next(pairing) for _ in range(self.schedule.due_now(pairing)))
            workers_are_full |= is_ordinary and not has_room
        return len(self.active) > before and not workers_are_full

    def _rebalance(self) -> None:
        """Move games from the fullest worker to the others, which would otherwise idle at the end of a schedule."""
        slot, surplus = self._slots.surplus()
        if surplus:
            newest = reversed(self.active.items())
            movable = (game_id for game_id, game in newest if list(game.slots.values()) == [slot, slot])
            self._adjourning.update(islice(movable, surplus))
            if self._adjourning:
                self._pool.referee.send(control.Adjourn(list(self._adjourning)))

    def _start_next(self, pairing: Pairing) -> bool:
        """Start a pairing's next fixture if both entrants have room, and return whether it was started."""
        hosted = [name for name in pairing if name not in self.external]
        free = {name: self.external.free_client(name) for name in pairing if name not in hosted}
        slots = None if None in free.values() else self._slots.find(hosted, None if free else self.games_left)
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
        self._pool.referee.send(control.Start(game_id, fixture.start.tiles, history, doctor, plague, fixture.one_turn))
        return True

    def _load(self, slot: WorkerSlot, names: set[str]) -> None:
        """Make sure that a worker hosts these entrants, unloading idle ones if it needs the memory."""
        if slot.games and names <= slot.loaded:
            return
        to_unload, to_load = self._slots.make_room(slot, names)
        for name in to_unload:
            self._pool.unload(slot, name)
        for name in to_load:
            self._pool.load(slot, name)

    def _count(self, game: ActiveGame, change: int) -> None:
        self._slots.count_game(game.slots, change)
        for name in game.clients.keys() - game.slots.keys():
            self.external.count_game(name, game.clients[name], change)
