"""Putting weights into the cluster. Each file goes through the scheduler once, and from then on from peer to peer."""

from concurrent.futures import Future
from typing import Any, NamedTuple

from arena.execution.cluster.connection import SchedulerConnection
from arena.execution.cluster.pinned_task import TaskFailed
from arena.execution.cluster.workers import ClusterWorker
from records.db.weights import Weights

MAX_UPLOADS = 8
"""The most files in transit at once, which bounds the memory of this process and of the scheduler."""


class _Upload(NamedTuple):
    """A file on its way to a worker. The result of `sending` is the Dask future of its contents."""

    worker: ClusterWorker
    sending: Future[Any]


class Uploads:
    """The weights files that are in the cluster's memory, or on their way there.

    Dask copies a file from worker to worker when a task depends on it. A file is uploaded again if it is lost.
    """

    def __init__(self, connection: SchedulerConnection) -> None:
        self._connection = connection
        self._uploads: dict[tuple[str, ClusterWorker | None], _Upload] = {}
        self._in_transit: list[Future[Any]] = []

    def contents(self, weights: Weights, worker: ClusterWorker, *, own_copy: bool) -> Any:
        """Return the Dask future of a file's contents, or None while it is being uploaded.

        Args:
            weights: The file.
            worker: The worker that needs it. If the cluster has no copy yet, this worker gets the first.
            own_copy: Whether to upload a copy for this worker in any case, because it cannot reach its peers.

        Raises:
            TaskFailed: If the upload to this worker failed.
            ArenaError: If the stored file is missing or altered.
        """
        key = (weights.file_sha256, worker if own_copy else None)
        if (upload := self._uploads.get(key)) is None:
            self._in_transit = [sending for sending in self._in_transit if not sending.done()]
            if len(self._in_transit) < MAX_UPLOADS:
                self._in_transit.append(self._connection.upload(weights.read(), worker.address))
                self._uploads[key] = _Upload(worker, self._in_transit[-1])
        elif upload.sending.done():
            if not (error := upload.sending.exception()) and upload.sending.result().status == "finished":
                return upload.sending.result()
            del self._uploads[key]
            if error and upload.worker is worker:
                raise TaskFailed(error)
        return None

    def forget_file(self, checksum: str) -> None:
        """Have a file uploaded anew when it is next needed. Tasks that already depend on the old copy keep it."""
        if (upload := self._uploads.get((checksum, None))) and upload.sending.done():
            del self._uploads[checksum, None]

    def forget_worker(self, worker: ClusterWorker) -> None:
        """Give up the uploads to a worker that has left or frozen."""
        for key, upload in list(self._uploads.items()):
            if upload.worker is worker:
                self._uploads.pop(key).sending.cancel()

    def close(self) -> None:
        for upload in self._uploads.values():
            if not upload.sending.cancel() and not upload.sending.exception():
                upload.sending.result().release()
