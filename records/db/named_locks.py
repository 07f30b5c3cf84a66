"""Named inter-process locks, which show that a tournament, a training run or an entrant is in use."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from records.files import locks
from referee.support.errors import ArenaError

_PROBE_SECONDS = 0.2
"""How long to retry a lock, because `is_running` and `is_in_use` also take it for a moment."""


class NamedLocks:
    """The named locks of one database. The operating system releases a lock if its process dies.

    A lock's name is a phrase such as `the tournament 'league'`, which also appears in messages.

    Args:
        folder: The folder of the lock files. It is created when a lock is first taken.
        tell: Called with a message before waiting for a lock.
    """

    def __init__(self, folder: Path, tell: Callable[[str], object]) -> None:
        self._lock_folder, self._tell = folder, tell

    @contextmanager
    def exclusive(self, what: str, *, wait: bool = False) -> Iterator[None]:
        """Hold the lock named `what` exclusively during the block.

        Raises:
            ArenaError: If another process holds the lock and `wait` is False, or the file system has no locks.
        """
        with self._open_lock(what) as file:
            if not locks.lock(file, timeout=_PROBE_SECONDS):
                if not wait:
                    raise ArenaError(f"{what} is already running elsewhere; wait for it to end")
                self._tell(f"Waiting for {what}, which is running elsewhere.")
                locks.lock(file)
            yield

    @contextmanager
    def sharing(self, what: str) -> Iterator[None]:
        """Hold the lock named `what` in shared mode during the block, which `is_in_use` detects."""
        with self._open_lock(what) as file:
            locks.lock(file, shared=True)
            yield

    def is_running(self, what: str) -> bool:
        """Return whether any process holds the lock named `what` exclusively. This neither blocks nor writes."""
        return locks.is_locked(self._lock_path(what), exclusively=True)

    def is_in_use(self, what: str) -> bool:
        """Return whether any process holds the lock named `what`, in shared or exclusive mode."""
        return locks.is_locked(self._lock_path(what))

    def _lock_path(self, what: str) -> Path:
        return self._lock_folder / hashlib.sha256(what.encode()).hexdigest()[:16]

    def _open_lock(self, what: str) -> IO[bytes]:
        self._lock_folder.mkdir(parents=True, exist_ok=True)
        return locks.open_lockable(self._lock_path(what))
