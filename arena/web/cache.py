"""Results that take long to work out from the database, kept until it changes."""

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
"""How long a page waits for a fresh result, before it shows the last one or says that it is being worked out."""
FIRST_PATIENCE_SECONDS = 2.0
_QUICK_SECONDS, _REST_FACTOR = 0.3, 3
"""Anything slower is followed by a rest of this many times as long, which leaves a running tournament its cores."""


class Need(Enum):
    """What a caller waits for, beyond `PATIENCE_SECONDS`."""

    NONE = auto()
    FIRST_IF_SOON = auto()
    """The first result, for up to `FIRST_PATIENCE_SECONDS`."""
    ANY = auto()
    """Some result, however long it takes."""
    FRESH = auto()
    """One for the database as it is now."""


@dataclass(slots=True)
class _Entry:
    """The newest job for one key, with the version of the database that it reads, and the last that was finished."""

    version: object = None
    job: Future[Any] | None = None
    finished: Future[Any] | None = None
    rests_until: float = 0.0


class ResultCache:
    """Works results out in threads of its own, so that a page never waits long for one.

    It keeps the results for the keys in `always_kept`, and for the `MAX_ENTRIES` others that were used last.
    """

    def __init__(self, database: Path, always_kept: Collection[Hashable] = ()) -> None:
        self._database, self._always_kept, self._lock = database, always_kept, threading.Lock()
        self._entries: dict[Hashable, _Entry] = {}
        self._pool = ThreadPoolExecutor(2)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def get(self, key: Hashable, compute: Callable[[Store], T], need: Need = Need.NONE) -> T | None:
        """The result, perhaps a little out of date, or None if there is none yet."""
        with self._lock:
            entry = self._entries[key] = self._entries.pop(key, _Entry())
            for least_recent in [each for each in self._entries if each not in self._always_kept][:-MAX_ENTRIES]:
                del self._entries[least_recent]
            is_idle = entry.job is None or entry.job.done()
            if is_idle:
                entry.finished = entry.job
            may_start = need is Need.FRESH or (is_idle and time.monotonic() >= entry.rests_until)
            has_failed = is_idle and entry.job is not None and entry.job.exception() is not None
            if may_start and ((version := self._version()) != entry.version or has_failed):
                entry.version, entry.job = version, self._pool.submit(copy_context().run, self._run, entry, compute)
            job, finished = entry.job, entry.finished
        assert job is not None
        must_wait = need is Need.FRESH or (need is Need.ANY and finished is None)
        is_patient = need is Need.FIRST_IF_SOON and finished is None
        wait([job], None if must_wait else FIRST_PATIENCE_SECONDS if is_patient else PATIENCE_SECONDS)
        newest = job if job.done() else finished
        result: T | None = newest.result() if newest else None
        return result

    def is_behind(self, key: Hashable) -> bool:
        """Whether the database has changed since the result that `get` gives."""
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
        """Every write changes the database or its log. Readers leave only an empty log."""
        facts = []
        for file in (self._database, log_of(self._database)):
            with suppress(OSError):
                stat = file.stat()
                if stat.st_size:
                    facts.append((stat.st_ino, stat.st_size, stat.st_mtime_ns))
        return facts
