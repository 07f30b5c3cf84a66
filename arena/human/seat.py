"""The connection between human players and the referee.

Background threads do all the waiting, so that the user interface never blocks.
"""

import queue
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Self

from arena.base.context import Context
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
    """A one-game schedule that resumes from the current position after a failure, so a person need not start again."""

    def __init__(self, fixture: Fixture, position: Callable[[], Position]) -> None:
        super().__init__([fixture])
        self._position = position

    def put_back(self, fixture: Fixture) -> None:
        super().put_back(replace(fixture, start=self._position()))


class _Closed(Exception):
    """Raised in a background thread to stop it when the game is being closed."""


class HumanSeats:
    """A context manager that runs one game in background threads, and relays human moves to the referee.

    Attributes:
        updates: A queue that receives a `Game` whenever a person is to move, an `ArenaError` if the game cannot
            continue, and the executor's events.
        game: The game up to the last move that the referee has accepted.
    """

    def __init__(self, fixture: Fixture, entrants: ResolvedEntrants, context: Context) -> None:
        self.updates: queue.SimpleQueue[Game | ExecutorEvent | ArenaError] = queue.SimpleQueue()
        self.game = Game(fixture.start.tiles, fixture.start.history)
        self._people = [name for name, entrant in entrants.items() if not entrant.is_playable]
        self._schedule = _ResumingSchedule(fixture, lambda: Position(self.game.tiles, self.game.history))
        self._moves: queue.SimpleQueue[list[int] | None] = queue.SimpleQueue()
        """The human moves that are waiting to be sent to the referee. None stands for a resignation."""
        self._closing, self._going_back = threading.Event(), threading.Event()
        self._executor = LocalExecutor(entrants, context.settings, context.pools)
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
        """Make the referee restart the game from an earlier position. Call this only while a person is to move."""
        self.game = game.copy()
        self._going_back.set()

    def _report_errors(self, job: Callable[[], None]) -> None:
        """Run a background thread's job, and put any failure on `updates`."""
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
        """Run the referee and the opponent's worker, and forward their events to `updates`."""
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
        """Act as the referee's client for each person: announce their turns on `updates`, and send their moves."""
        pool = self._executor.pool
        with Bus(pool.endpoint, self._stop_if_closing) as bus:
            tickets = [
                Ticket(bus, protocol.Hello(protocol.VERSION, name, pool.secrets[name], setup=True))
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
