"""Who is to blame for a failure, and what follows from it. docs/failures.md states this policy for users."""

from collections import Counter
from collections.abc import Iterable

from arena.execution.events import Fault
from referee.support.errors import ArenaError

MAX_CRASHES = 3
MAX_FAILURES_WITHOUT_A_GAME = 10
"""Failures that are no entrant's, with no game finished between them, before the run gives up."""


class FaultPolicy:
    """Turns each failure into a `Fault`, which says whether an entrant is withdrawn. It touches no process.

    `can_isolate` is whether there are workers enough to host an entrant by itself.
    """

    def __init__(self, can_isolate: bool) -> None:
        self.suspects: set[str] = set()
        """Entrants that were being served when a shared worker died. Each is hosted alone until it finishes a game."""
        self.withdrawn: set[str] = set()
        self._can_isolate = can_isolate
        self._crashes: Counter[str] = Counter()
        self._suspected_crashes: Counter[str] = Counter()
        self._failures_without_a_game = 0

    def game_finished(self, names: Iterable[str]) -> None:
        """A finished game clears its players of what was only suspected."""
        for name in names:
            self.suspects.discard(name)
            self._crashes[name] -= self._suspected_crashes.pop(name, 0)
        self._failures_without_a_game = 0

    def entrant_failed(self, name: str, cause: str, voids: int) -> Fault:
        """Judge a failure that is certainly this entrant's."""
        self._crashes[name] += 1
        if self._crashes[name] == MAX_CRASHES:
            return self.withdraw(name, f"it crashed {MAX_CRASHES} times; the last time, {cause}", voids)
        return Fault(name, cause, voids)

    def worker_lost(
        self, loaded: set[str], playing: set[str], working_for: str | None, cause: str, voids: int
    ) -> Fault:
        """Judge a worker that died or froze, given the entrants that it held and the one that it last named."""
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
        """Judge a failure that is no entrant's. Raises once restarting has shown itself to be no use."""
        self._failures_without_a_game += 1
        if self._failures_without_a_game == MAX_FAILURES_WITHOUT_A_GAME:
            raise ArenaError(f"gave up after {MAX_FAILURES_WITHOUT_A_GAME} failures with no game finished: {cause}")
        return Fault(None, cause, voids)

    def withdraw(self, name: str, cause: str, voids: int = 0) -> Fault:
        self.withdrawn.add(name)
        self.suspects.discard(name)
        return Fault(name, cause, voids, withdrawn=True)
