"""Following the workers that join, leave and freeze, and checking the version of the package on each."""

import time
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from arena.execution.cluster import remote
from arena.execution.cluster.connection import SchedulerConnection
from arena.execution.cluster.pinned_task import PinnedTask, TaskFailed
from arena.execution.cluster.workers import ClusterWorker, WorkerTable
from referee.support.errors import ArenaError

_PACKAGE = "pathogen-arena"


class Membership:
    """Keeps a `WorkerTable` in step with the scheduler.

    A new worker's first task returns its version of the package, and uses only the standard library. That task is also
    the worker's *lease*: the worker keeps this call's weights and processes for as long as Dask keeps the result. Dask
    drops it when it is released or when the client disconnects, so even a killed client leaves nothing behind.

    Args:
        connection: The scheduler.
        table: The table to keep up to date.
        stall_timeout: The seconds after which a silent or paused worker counts as frozen.

    Raises:
        ArenaError: If the scheduler has another version of the package.
    """

    def __init__(self, connection: SchedulerConnection, table: WorkerTable, stall_timeout: float) -> None:
        self._connection, self._table, self._stall_timeout = connection, table, stall_timeout
        self._version = version(_PACKAGE)
        self._leases: dict[ClusterWorker, PinnedTask] = {}
        self._running_at: dict[ClusterWorker, float] = {}
        try:
            found = connection.on_scheduler(version, _PACKAGE)
        except PackageNotFoundError:
            found = "none"
        if found != self._version:
            raise ArenaError(self._mismatch(f"the scheduler at {connection.address}", found))

    def lease(self, worker: ClusterWorker) -> Any:
        """Return a worker's lease: a Dask future whose release makes the worker delete its weights and processes."""
        return self._leases[worker].future

    def survey(self) -> Iterator[tuple[ClusterWorker, str]]:
        """Refresh the table of workers from the Dask scheduler.

        Yields:
            Each worker that has left or frozen, with a phrase such as "left the cluster" or "has not responded for 60
            s".
        """
        states, now = self._connection.on_scheduler(remote.worker_states), time.monotonic()
        connected = self._table.connected
        for key, worker in list(connected.items()):
            # A lease is cancelled when the client reconnects to the scheduler, and the worker then starts afresh.
            if key not in states or self.lease(worker).cancelled():
                del connected[key], self._running_at[worker]
                self._leases.pop(worker).release()
                yield worker, "left the cluster"
        for key, state in states.items():
            if key not in connected:
                worker = connected[key] = ClusterWorker(state.address, state.host, state.threads, state.identity)
                self._leases[worker] = PinnedTask(self._connection, worker, "lease", version, _PACKAGE)
            worker = connected[key]
            if state.is_running or worker not in self._running_at:
                self._running_at[worker] = now
            was_responsive = worker.is_responsive
            worker.is_responsive = max(state.overdue_seconds, now - self._running_at[worker]) < self._stall_timeout
            if was_responsive and not worker.is_responsive:
                yield worker, f"has not responded for {self._stall_timeout:g} s"

    def check_new_workers(self) -> None:
        """Admit each new worker that reports the same version of this package, and exclude any that reports another."""
        for worker in self._table.not_excluded:
            if worker.is_checked:
                continue
            try:
                found = self._leases[worker].poll()
            except TaskFailed as failure:
                if not isinstance(failure.error, PackageNotFoundError):
                    self._leases[worker].release()
                    self._leases[worker] = PinnedTask(self._connection, worker, "lease", version, _PACKAGE)
                    self._table.task_failed(worker, str(failure))
                    continue
                found = "none"
            worker.is_checked = found == self._version
            if found and not worker.is_checked:
                self._table.excluded[worker.identity] = self._mismatch(str(worker), found)

    def close(self) -> None:
        """Release each worker's lease (a Dask future), which makes it delete its weights and end its processes."""
        for lease in self._leases.values():
            lease.release()

    def _mismatch(self, process: str, found: str) -> str:
        return (
            f"this is {_PACKAGE} {self._version}, but {process} has {found}; "
            "install the same version on the whole cluster, and restart it"
        )
