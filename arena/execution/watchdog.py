"""Noticing faults that no process reports: a freeze, a deleted socket, or a standstill of all games."""

from collections.abc import Iterator

from arena.base.execution_options import ExecutionSettings
from arena.execution.dispatcher import Dispatcher
from arena.execution.pool import ProcessPool
from arena.execution.processes import ChildProcess

_SOCKET_CHECK_SECONDS = 0.5


class Watchdog:
    """Watches a pool's heartbeats and socket. It only reports, and `LocalExecutor` acts."""

    def __init__(self, pool: ProcessPool, dispatcher: Dispatcher, settings: ExecutionSettings) -> None:
        self._pool, self._dispatcher, self._settings, self._clock = pool, dispatcher, settings, pool.clock
        self._steps, self._stepped_at, self._socket_checked_at = 0, 0.0, 0.0

    def restart(self) -> None:
        """Reset the timer that measures how long no game has made a move."""
        self._stepped_at = self._clock.now()

    def stalled_processes(self) -> Iterator[tuple[ChildProcess, str]]:
        """Yield each process whose heartbeats have stopped, with a phrase that describes the stall."""
        for child in self._pool.own_processes:
            if trouble := child.stall(self._settings["stall_timeout"]):
                yield child, trouble

    def has_lost_socket(self) -> bool:
        """Return whether the referee's socket was deleted. The file system is asked only twice a second."""
        if self._clock.now() - self._socket_checked_at < _SOCKET_CHECK_SECONDS:
            return False
        self._socket_checked_at = self._clock.now()
        return self._pool.has_lost_socket

    def standstill(self, is_waiting: bool) -> float | None:
        """Detect a hang in which every process is alive but no game makes a move.

        Return the seconds since the last move if they exceed the allowed time, and otherwise None.

        Args:
            is_waiting: Whether an external entrant that has games due has not joined yet.
        """
        heartbeats = [child.heartbeat for child in self._pool.own_processes]
        steps, now = sum(heartbeat.steps for heartbeat in heartbeats), self._clock.now()
        if steps != self._steps or any(heartbeat.loading for heartbeat in heartbeats):
            self._steps, self._stepped_at = steps, now
        elif (allowed := self._allowed_standstill(is_waiting)) is None:
            self._stepped_at = now
        elif now - self._stepped_at > allowed:
            return now - self._stepped_at
        return None

    def _allowed_standstill(self, is_waiting: bool) -> float | None:
        """Return how many seconds may pass without a move, or None while waiting for a player who has no clock."""
        # Twice the time-outs, so that a frozen process or a silent client is detected, and named, first.
        limit, active = 2 * self._settings["stall_timeout"], self._dispatcher.active.values()
        if not active:
            return None if is_waiting else limit
        if any(len(game.slots) == 2 for game in active):
            return limit
        clocks = [self._dispatcher.clocks[name] for game in active for name in game.clients if name not in game.slots]
        return None if None in clocks else limit + 2 * (self._settings["turn_time"] or 0)
