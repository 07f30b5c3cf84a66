"""One attempt to run a task on a worker: delivering the weights that the worker lacks, and then running the job."""

import pickle
import time
from typing import Any

from arena.base.execution_options import ExecutionSettings
from arena.execution.cluster import remote
from arena.execution.cluster.connection import SchedulerConnection
from arena.execution.cluster.pinned_task import PinnedTask
from arena.execution.cluster.tasks import Job
from arena.execution.cluster.uploads import Uploads
from arena.execution.cluster.workers import ClusterWorker
from arena.execution.types import ResolvedEntrants

_MAX_STALLED_DELIVERIES = 2
"""The number of weight transfers in a row that may time out before a worker is assumed unable to reach other workers.

Its weights are then sent through the Dask scheduler instead.
"""


class Attempt:
    """A job that has been given to a worker.

    Args:
        connection: The scheduler.
        uploads: The weights in the cluster.
        worker: The worker.
        lease: The Dask future of the worker's lease.
        call: The job, its entrants and its settings.

    Attributes:
        began: The time at which the attempt was made, by `time.monotonic`.
    """

    def __init__(
        self,
        connection: SchedulerConnection,
        uploads: Uploads,
        worker: ClusterWorker,
        lease: Any,
        call: tuple[Job, ResolvedEntrants, ExecutionSettings],
    ) -> None:
        self.worker, self.began = worker, time.monotonic()
        self._connection, self._uploads, self._lease = connection, uploads, lease
        self._call, self._stall_timeout = pickle.dumps(call), call[2]["stall_timeout"]
        weights = {each.file_sha256: each for entrant in call[1].values() for each in entrant.all_weights}
        self._missing = {checksum: each for checksum, each in weights.items() if checksum not in worker.files}
        self._delivery: PinnedTask | None = None
        self._job: PinnedTask | None = None
        self._submitted_at = self.began

    def poll(self) -> bytes | None:
        """Advance the attempt without blocking. Return the job's pickled result, or None if it has not arrived.

        Raises:
            TaskFailed: If sending the weights to the worker, or the job itself, failed.
        """
        if self._job is None:
            self._submit()
        elif self._job.future.cancelled():  # The only copy of a file was lost with its worker.
            self.release()
        elif result := self._job.poll():
            self._follow_delivery()
            return bytes(result)
        else:
            self._follow_delivery()
        return None

    def release(self) -> None:
        """Cancel this attempt's Dask tasks. A later call of `poll` would submit them again."""
        for task in (self._job, self._delivery):
            if task:
                task.release()
        self._job = self._delivery = None

    def _submit(self) -> None:
        """Submit two Dask tasks: one that copies any missing weights files to the worker, and then the job.

        Nothing is submitted while any of those files is still being uploaded to the cluster.
        """
        worker, key = self.worker, self._lease.key.encode()
        own_copy = worker.stalled_deliveries >= _MAX_STALLED_DELIVERIES
        files = {name: self._uploads.contents(each, worker, own_copy=own_copy) for name, each in self._missing.items()}
        if any(contents is None for contents in files.values()):
            return
        if files:
            self._delivery = PinnedTask(self._connection, worker, "delivery", remote.store_weights, key, files)
        after = self._delivery.future if self._delivery else None
        self._job = PinnedTask(self._connection, worker, "play", remote.run_job, key, self._call, self._lease, after)
        self._submitted_at = time.monotonic()

    def _follow_delivery(self) -> None:
        """Check on the transfer of weights files to the worker, and record the files once they have arrived.

        If the transfer times out, the attempt is cancelled so that it restarts with freshly uploaded files.
        """
        if not (self._missing and self._delivery):
            return
        worker = self.worker
        if self._delivery.future.status == "finished":
            worker.files |= self._missing.keys()
            self._missing = {}
            if worker.stalled_deliveries < _MAX_STALLED_DELIVERIES:
                worker.stalled_deliveries = 0
        elif time.monotonic() - self._submitted_at > self._stall_timeout * 2**worker.stalled_deliveries:
            worker.stalled_deliveries += 1
            for checksum in self._missing:
                self._uploads.forget_file(checksum)
            self.release()
