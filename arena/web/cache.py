"""A cache for results that are slow to compute from the database. They are recomputed when the database changes."""

import threading
import time
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, TypeVar

from records.db.database import Store, open_store
from records.files.database_files import log_of

T = TypeVar("T")

MAX_ENTRIES = 8
PATIENCE_SECONDS = 0.5
"""How long a page waits for a fresh result before it shows the previous one, or says that it is being computed."""
FIRST_PATIENCE_SECONDS = 2.0
"""The longer wait that `WaitFor.FIRST_IF_SOON` allows when there is no previous result."""
_QUICK_SECONDS, _REST_FACTOR = 0.3, 3
"""A computation that takes more than `_QUICK_SECONDS` of CPU time is not repeated for `_REST_FACTOR` times as long as
it took. This leaves the cores to a tournament that keeps changing the database.
"""


class WaitFor(Enum):
    """How long `ResultCache.get` waits for a running computation, beyond its usual `PATIENCE_SECONDS`."""

    NONE = auto()
    """Do not wait any longer."""
    FIRST_IF_SOON = auto()
    """If there is no result yet, wait up to `FIRST_PATIENCE_SECONDS` for the first."""
    ANY = auto()
    """If there is no result yet, wait for the first, however long it takes."""
    FRESH = auto()
    """Wait for a result that reflects the current database, however long it takes."""


@dataclass(slots=True)
class _Entry:
    """The cache's state for one key.

    Attributes:
        version: The database version at the time `job` was submitted.
        job: The latest computation, which may still be running.
        finished: The last computation that is known to have completed.
        rests_until: The `time.monotonic()` value before which only `WaitFor.FRESH` starts a new computation.
    """

    version: object = None
    job: Future[Any] | None = None
    finished: Future[Any] | None = None
    rests_until: float = 0.0


class ResultCache:
    """A stale-while-revalidate cache that computes in background threads, so that a page never waits long.

    It keeps the results for the keys in `always_kept`, and for the `MAX_ENTRIES` most recently used other keys.
    """

    def __init__(self, database: Path, always_kept: Collection[Hashable] = ()) -> None:
        self._database, self._always_kept, self._lock = database, always_kept, threading.Lock()
        self._entries: dict[Hashable, _Entry] = {}
        self._pool = ThreadPoolExecutor(2)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def get(self, key: Hashable, compute: Callable[[Store], T], wait_for: WaitFor = WaitFor.NONE) -> T | None:
        """Return the cached result for `key`, and start recomputing it if the database has changed.

        Args:
            key: Identifies the result.
            compute: Computes the result from the open database. It runs in a background thread, and any exception that
                it raises is raised again here.
            wait_for: What to wait for beyond `PATIENCE_SECONDS`.

        Returns:
            The newest available result, which may be out of date, or None if there is none yet.
        """
        with self._lock:
            entry = self._entries[key] = self._entries.pop(key, _Entry())
            for least_recent in [each for each in self._entries if each not in self._always_kept][:-MAX_ENTRIES]:
                del self._entries[least_recent]
            is_idle = entry.job is None or entry.job.done()
            if is_idle:
                entry.finished = entry.job
            may_start = wait_for is WaitFor.FRESH or (is_idle and time.monotonic() >= entry.rests_until)
            has_failed = is_idle and entry.job is not None and entry.job.exception() is not None
            if may_start and ((version := self._version()) != entry.version or has_failed):
                entry.version, entry.job = version, self._pool.submit(copy_context().run, self._run, entry, compute)
            job, finished = entry.job, entry.finished
        assert job is not None
        must_wait = wait_for is WaitFor.FRESH or (wait_for is WaitFor.ANY and finished is None)
        is_patient = wait_for is WaitFor.FIRST_IF_SOON and finished is None
        wait([job], None if must_wait else FIRST_PATIENCE_SECONDS if is_patient else PATIENCE_SECONDS)
        newest = job if job.done() else finished
        result: T | None = newest.result() if newest else None
        return result

    def is_behind(self, key: Hashable) -> bool:
        """Return whether the cached result for `key` is stale: the database has changed, or a computation
        is running.
        """
        with self._lock:
            entry = self._entries.get(key)
            return bool(entry and entry.job and (entry.version != self._version() or not entry.job.done()))

    def _run(self, entry: _Entry, compute: Callable[[Store], T]) -> T:
        began = time.thread_time()
        with open_store(self._database) as store:
            result = compute(store)
        if (seconds := time.thread_time() - began) > _QUICK_SECONDS:
            entry.rests_until = time.monotonic() + _REST_FACTOR * seconds
        return result

    def _version(self) -> object:
        """Return a value that changes whenever the database is written to.

        The value holds the inode, size and modification time of the database file and of its write-ahead log. An empty
        log is ignored, because readers create one too.
        """
        facts = []
        for file in (self._database, log_of(self._database)):
            with suppress(OSError):
                stat = file.stat()
                if stat.st_size:
                    facts.append((stat.st_ino, stat.st_size, stat.st_mtime_ns))
        return facts
