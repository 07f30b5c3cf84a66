"""A Dask task that runs on one chosen worker, and whose result is fetched without blocking."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from arena.execution.cluster.connection import SchedulerConnection, new_key
from arena.execution.cluster.workers import ClusterWorker
from referee.support.errors import one_line


class TaskFailed(Exception):
    """Raised when a task on a worker raised `error`, or its result could not be fetched."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(one_line(error))
        self.error = error


class PinnedTask:
    """A Dask task that calls `function(*arguments)` on one chosen worker.

    If that worker leaves the cluster, the task is not moved to another. It stays pending until `release` is called.

    Attributes:
        future: The Dask future.
    """

    def __init__(
        self,
        connection: SchedulerConnection,
        worker: ClusterWorker,
        kind: str,
        function: Callable[..., object],
        *arguments: object,
    ) -> None:
        self._connection = connection
        self.future = connection.submit(new_key(kind), function, *arguments, workers=[worker.address])
        self._download: Future[Any] | None = None

    def poll(self) -> Any:
        """Return the task's result, or None if it has not arrived.

        Raises:
            TaskFailed: If there will be no result.
        """
        if self._download is None:
            if self.future.status == "error":
                raise TaskFailed(self.future.exception())
            if self.future.status == "finished":
                self._download = self._connection.download(self.future)
        elif self._download.done():
            if error := self._download.exception():
                raise TaskFailed(error)
            return self._download.result()
        return None

    def release(self) -> None:
        """Cancel the task if it has not finished, and let Dask forget it."""
        if self._download:
            self._download.cancel()
        self.future.release()
