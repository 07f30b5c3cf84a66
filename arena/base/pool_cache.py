"""A cache that keeps the referee and worker processes (a process pool) alive between calls to `Arena`."""

import os
from contextlib import suppress
from typing import Protocol, Self


class Closable(Protocol):
    """An object with a `close` method. It stands for `arena.execution.pool.ProcessPool`, which is not imported here."""

    def close(self) -> None: ...


class PoolCache:
    """A cache of idle process pools. A call takes a pool out while it plays, so two calls never share one.

    Any thread may use the cache. A copy of it, whether pickled or inherited by `fork`, is empty, because only the
    process that started a pool can talk to it.

    Args:
        size: How many idle pools to keep. With 0, every pool is closed as soon as it is put back.
    """

    def __init__(self, size: int = 1) -> None:
        self.size = size
        self._idle: list[Closable] = []
        self._pid = os.getpid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Self], tuple[int]]:
        return type(self), (0,)

    def take(self) -> Closable | None:
        """Remove and return an idle process pool, or return None if there is none."""
        with suppress(IndexError):
            return self._idle.pop() if self._pid == os.getpid() else None
        return None

    def put(self, pool: Closable) -> None:
        """Keep a process pool for a later call, or close the pool if the cache is full."""
        if len(self._idle) < self.size and self._pid == os.getpid():
            self._idle.append(pool)
        else:
            pool.close()

    def close(self) -> None:
        """Close the idle process pools. A pool that is in use is closed when its call puts it back."""
        self.size = 0
        while pool := self.take():
            pool.close()
