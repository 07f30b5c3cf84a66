"""The fault policy: which entrant, if any, is blamed for a failure, and when it is withdrawn. See docs/failures.md."""

from collections import Counter
from collections.abc import Iterable

from arena.execution.events import Fault
from referee.support.errors import ArenaError

MAX_CRASHES = 3
MAX_FAILURES_WITHOUT_A_GAME = 10
"""Play is given up after this many failures of the arena's own processes with no game finished in between."""


class FaultPolicy:
    """Turns each failure into a `Fault` event, which says whether an entrant is withdrawn. It controls no process.

    Args:
        can_isolate: Whether there is more than one worker, so that a suspected entrant can be hosted alone.
    """

    def __init__(self, can_isolate: bool) -> None:
        self.suspects: set[str] = set()
        """The entrants that a shared worker was working for when it died. Each is hosted alone until it finishes a
        game.
        """
        self.withdrawn: set[str] = set()
        self._can_isolate = can_isolate
        self._crashes: Counter[str] = Counter()
        self._suspected_crashes: Counter[str] = Counter()
        self._failures_without_a_game = 0

    def game_finished(self, names: Iterable[str]) -> None:
        """Clear the two entrants of a finished game of any crashes that they were only suspected of."""
        for name in names:
            self.suspects.discard(name)
            self._crashes[name] -= self._suspected_crashes.pop(name, 0)
        self._failures_without_a_game = 0

    def entrant_failed(self, name: str, cause: str, voids: int) -> Fault:
        """Count a crash against an entrant, and withdraw the entrant if it has crashed `MAX_CRASHES` times."""
        self._crashes[name] += 1
        if self._crashes[name] == MAX_CRASHES:
            return self.withdraw(name, f"it crashed {MAX_CRASHES} times; the last time, {cause}", voids)
        return Fault(name, cause, voids)

    def worker_lost(
        self, loaded: set[str], playing: set[str], working_for: str | None, cause: str, voids: int
    ) -> Fault:
        """Decide which entrant, if any, is to blame for a worker that died or froze.

        Args:
            loaded: The entrants that the worker hosted.
            playing: Those of them that had games in progress.
            working_for: The entrant named in the worker's last heartbeat.
            cause: A description of the failure.
            voids: The number of games that the failure voided.
        """
        name = next(iter(loaded)) if len(loaded) == 1 else working_for
        if name is None or name not in playing:
            return self.arena_failed(cause, voids)
        if len(loaded) == 1:
            return self.entrant_failed(name, cause, voids)
        if self._can_isolate:
            self.suspects.add(name)
            return Fault(name, cause, voids)
        # It cannot be hosted alone, so this counts against it, but only until it next finishes a game.
        self._suspected_crashes[name] += 1
        return self.entrant_failed(name, cause, voids)

    def arena_failed(self, cause: str, voids: int) -> Fault:
        """Record a failure for which no entrant is to blame.

        Raises:
            ArenaError: If restarting has not helped, after `MAX_FAILURES_WITHOUT_A_GAME` failures.
        """
        self._failures_without_a_game += 1
        if self._failures_without_a_game == MAX_FAILURES_WITHOUT_A_GAME:
            raise ArenaError(f"gave up after {MAX_FAILURES_WITHOUT_A_GAME} failures with no game finished: {cause}")
        return Fault(None, cause, voids)

    def withdraw(self, name: str, cause: str, voids: int = 0) -> Fault:
        self.withdrawn.add(name)
        self.suspects.discard(name)
        return Fault(name, cause, voids, withdrawn=True)
