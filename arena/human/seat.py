"""People's seats at a game that the referee runs. Threads do the waiting, so that the screen never does."""

import queue
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Self

from arena.base.execution_options import ExecutionSettings
from arena.execution.events import Fault
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.types import ExecutorEvent, ResolvedEntrants
from players.bus.client import Bus, Ticket
from referee import Game
from referee.server import protocol
from referee.support.errors import ArenaError, one_line
from referee.types import Position

_POLL_SECONDS = 0.02


class _ResumingSchedule(Schedule):
    """After a fault, the game goes on from where it stood: nobody wants to play it again from the start."""

    def __init__(self, fixture: Fixture, position: Callable[[], Position]) -> None:
        super().__init__([fixture])
        self._position = position

    def put_back(self, fixture: Fixture) -> None:
        super().put_back(replace(fixture, start=self._position()))


class _Closed(Exception):
    """Ends a thread once the game is being closed."""


class HumanSeats:
    """Runs one game, and acts for the people in it on the bus.

    `updates` brings a `Game` whenever a person is to move, an error if the game cannot go on, and otherwise the
    executor's events.
    """

    def __init__(self, fixture: Fixture, entrants: ResolvedEntrants, settings: ExecutionSettings) -> None:
        self.updates: queue.SimpleQueue[Game | ExecutorEvent | ArenaError] = queue.SimpleQueue()
        self.game = Game(fixture.start.tiles, fixture.start.history)
        """The game as far as the referee has accepted it."""
        self._people = [name for name, entrant in entrants.items() if not entrant.is_playable]
        self._schedule = _ResumingSchedule(fixture, lambda: Position(self.game.tiles, self.game.history))
        self._moves: queue.SimpleQueue[list[int] | None] = queue.SimpleQueue()
        """The people's moves that are still to be sent. None is a resignation."""
        self._closing, self._going_back = threading.Event(), threading.Event()
        self._executor = LocalExecutor(entrants, settings)
        self._threads = [
            threading.Thread(target=self._report_errors, args=(job,))
            for job in (self._supervise, self._play_for_people)
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def submit(self, actions: list[int]) -> None:
        self._moves.put(actions)

    def resign(self) -> None:
        self._moves.put(None)

    def go_back_to(self, game: Game) -> None:
        """Have the referee start again from an earlier position. Call it only while a person is to move."""
        self.game = game.copy()
        self._going_back.set()

    def _report_errors(self, job: Callable[[], None]) -> None:
        try:
            job()
        except _Closed:
            pass
        except Exception as error:
            self.updates.put(ArenaError(f"the game cannot go on: {one_line(error)}"))

    def _stop_if_closing(self, _seconds: float = 0.0) -> None:
        if self._closing.is_set():
            raise _Closed

    def _supervise(self) -> None:
        with self._executor:
            for events in self._executor.play(self._schedule):
                self._stop_if_closing()
                if self._going_back.is_set():
                    self._going_back.clear()
                    self._executor.restart_games()
                for item in events:
                    self.updates.put(item)
                    if isinstance(item, Fault) and item.withdrawn:
                        raise ArenaError(f"{item.entrant} keeps failing ({item.cause})")

    def _play_for_people(self) -> None:
        supervisor = self._executor.supervisor
        with Bus(supervisor.endpoint, self._stop_if_closing) as bus:
            tickets = [
                Ticket(bus, protocol.Hello(protocol.VERSION, name, supervisor.secrets[name], setup=True))
                for name in self._people
            ]
            due = None
            while not any(ticket.done for ticket in tickets):
                for ticket in tickets:
                    for turn in ticket.new_turns():
                        self.game, due = Game(turn.tiles, turn.history), (ticket, turn)
                        self.updates.put(self.game.copy())
                try:
                    actions = self._moves.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    self._stop_if_closing()
                    continue
                assert due is not None
                ticket, turn = due
                if actions is None:
                    ticket.resign(turn)
                elif any(
                    verdict.code is None for verdict in ticket.move([protocol.Move(turn.game, turn.ply, actions)])
                ):
                    self.game = self.game.after_move(bytes(actions))
