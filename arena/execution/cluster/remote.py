"""The code that runs in Dask's scheduler and workers.

Dask imports this module inside their event loops, where an error is not reported to the client and a slow import
stops the heartbeats. So it imports little, and a job travels as bytes that are unpickled in the task's own thread.
"""

import asyncio
import pickle
import shutil
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import dask
import distributed
from distributed.metrics import time
from distributed.scheduler import heartbeat_interval

from arena.base.pool_cache import PoolCache

_lock = threading.Lock()
_workspaces: dict[str, "_Workspace"] = {}
_this_thread = threading.local()


class WorkerReport(NamedTuple):
    """What the scheduler knows of a worker. See `ClusterWorker` for the first four fields.

    Attributes:
        is_running: Whether it starts tasks. It does not while it is short of memory, or about to be retired.
        overdue_seconds: How late its next heartbeat is.
    """

    address: str
    host: str
    threads: int
    identity: str
    is_running: bool
    overdue_seconds: float


def worker_states(dask_scheduler: Any) -> dict[str, WorkerReport]:
    """Report on every worker, keyed by Dask's id for its process. This runs in the scheduler."""
    due = time() - heartbeat_interval(len(dask_scheduler.workers))
    return {
        each.server_id: WorkerReport(
            each.address,
            each.host,
            each.nthreads,
            each.nanny or each.address,
            each in dask_scheduler.running,
            due - each.last_seen,
        )
        for each in dask_scheduler.workers.values()
    }


def expect_long_tasks(prefix: str) -> None:
    """Make an adaptive cluster want a thread for each task with this prefix. This runs in the scheduler."""
    dask.config.set({f"distributed.scheduler.default-task-durations.{prefix}": "1h"})


class _Workspace(distributed.WorkerPlugin):
    """The weights files and running process pools that a Dask worker keeps for one client.

    They are discarded when the client releases its lease, a Dask future that it holds for this purpose. The workspace
    is a plugin that is added only to this worker. `Client.register_plugin` would wait for every worker, and fail if any
    one did.
    """

    def __init__(self, worker: Any, lease: str) -> None:
        self.folder = Path(worker.local_directory, "arena-weights", lease)
        self.pools = PoolCache(worker.state.nthreads)
        self.is_closed = False
        self._worker, self._lease = worker, lease

    def setup(self, worker: Any) -> None:
        if self._lease not in worker.data:
            self.transition(self._lease, "memory", "released")

    def transition(self, key: object, start: str, finish: str, **_details: object) -> None:
        if key == self._lease and start == "memory":
            self._worker.loop.add_callback(self._worker.plugin_remove, self._lease)

    async def teardown(self, worker: Any) -> None:
        with _lock:
            self.is_closed = True
            _workspaces.pop(self._lease, None)
        await asyncio.to_thread(self.clear)

    def clear(self) -> None:
        self.pools.close()
        shutil.rmtree(self.folder, ignore_errors=True)


def _workspace(lease: bytes) -> _Workspace:
    """Return the weights files and process pools that this worker keeps for one client.

    `lease` is the Dask key of the future that keeps them alive. It is passed as bytes, because Dask would replace a
    string key with that task's result.
    """
    key, worker = lease.decode(), distributed.get_worker()
    with _lock:
        if key not in _workspaces:
            _workspaces[key] = _Workspace(worker, key)
            worker.loop.add_callback(worker.plugin_add, _workspaces[key], key)
        return _workspaces[key]


def store_weights(lease: bytes, files: dict[str, bytes]) -> None:
    """Write weights files to this worker's disk, given their contents by checksum."""
    from records.files.writing import atomic_write

    workspace = _workspace(lease)
    for checksum, data in files.items():
        atomic_write(workspace.folder / checksum, data, durable=False)
    if workspace.is_closed:
        workspace.clear()


def run_job(lease: bytes, call: bytes, *_dependencies: object) -> bytes:
    """Run a pickled `(job, entrants, settings)` with this worker's copies of the weights, and pickle its result."""
    worker, workspace = distributed.get_worker(), _workspace(lease)
    task = worker.state.tasks[worker.get_current_task()]
    job, entrants, settings = pickle.loads(call)
    for name, entrant in entrants.items():
        if entrant.agent:
            agent = entrant.agent.with_weights_at(lambda weights: str(workspace.folder / weights.file_sha256))
            entrants[name] = replace(entrant, agent=agent)
            for weights in agent.all_weights:
                Path(weights.path).stat()  # A file that was cleaned away is this worker's failure, not the entrant's.
    _this_thread.pools = workspace.pools
    return pickle.dumps(job(entrants, settings, lambda: task.state == "cancelled"))


def warm_pools() -> PoolCache:
    """Return the process pools that this worker keeps between tasks. Only a running job may call this."""
    pools: PoolCache = _this_thread.pools
    return pools
