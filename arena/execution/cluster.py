"""The connection to a Dask cluster: sending it weights and jobs. Tournaments and self-play both use it."""

import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from arena.events import Fault
from arena.execution.types import ResolvedEntrant, ResolvedEntrants, RunOptions
from players.agents.specs import NetworkSpec
from records.files import atomic_write
from referee.errors import ArenaError, one_line

try:
    import distributed
except ImportError:
    raise ArenaError("a cluster needs the `dask` extra: pip install 'dask[distributed]'") from None

logger = logging.getLogger(__name__)

MAX_FAILURES = 3

Job = Callable[[ResolvedEntrants, Callable[[], bool]], Any]
"""Runs on a Dask worker. It is given the entrants with that worker's copy of their weights, and a function that says
whether it has been cancelled: Dask cannot stop a thread, so a job has to look for itself."""


class _WeightsPlugin(distributed.WorkerPlugin):
    """Puts a model's file on each Dask worker. Dask sends a plugin once to each, even those that join or restart."""

    def __init__(self, sha256: str, data: bytes) -> None:
        self._sha256, self._data = sha256, data

    def setup(self, worker: Any) -> None:
        atomic_write(_weights_path(worker, self._sha256), self._data, durable=False)
        self._data = b""


def _weights_path(worker: Any, sha256: str) -> Path:
    return Path(worker.local_directory, "arena-weights", sha256)


def _with_local_weights(entrant: ResolvedEntrant, worker: Any) -> ResolvedEntrant:
    if not isinstance(agent := entrant.agent, NetworkSpec):
        return entrant
    weights = msgspec.structs.replace(agent.weights, path=str(_weights_path(worker, agent.weights.file_sha256)))
    return replace(entrant, agent=msgspec.structs.replace(agent, weights=weights))


def _run(job: Job, entrants: ResolvedEntrants, wanted_version: str) -> Any:
    if version("pathogen-arena") != wanted_version:
        raise ArenaError(f"a worker has pathogen-arena {version('pathogen-arena')}, not {wanted_version}")
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return job(
        {name: _with_local_weights(e, worker) for name, e in entrants.items()}, lambda: task.state == "cancelled"
    )


class Cluster:
    """A client of a Dask scheduler. Each model's weights are sent once, and closing it cancels what is unfinished."""

    def __init__(self, address: str | None) -> None:
        self.address = address
        self._futures: set[Any] = set()
        self._plugins: dict[str, str] = {}
        self._failures = 0
        self._task_numbers = count()
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ArenaError(f"cannot reach a Dask scheduler at {address} ({one_line(error, 100)})") from None

    def close(self) -> None:
        with suppress(Exception):  # The cluster may be gone, and then there is nothing to tidy.
            if self._client.status == "running":
                self._client.cancel(list(self._futures))
                for plugin in self._plugins.values():
                    self._client.unregister_worker_plugin(plugin)
            self._client.close(timeout=1)

    def count_threads(self) -> int:
        with suppress(OSError):
            if self._client.status == "running":
                return sum(self._client.nthreads().values())
        raise ArenaError(f"lost the Dask scheduler at {self.address}; run the same again to go on")

    def options_for_a_task(self, options: RunOptions) -> RunOptions:
        """A task has one worker. Tasks take a machine's GPUs in turn, and keep no logs, as its disk may not be ours."""
        return replace(options, workers=1, cluster=None, logs=None, first_gpu=next(self._task_numbers))

    def submit(self, job: Job, entrants: ResolvedEntrants) -> Any:
        """Returns Dask's future, for `result`."""
        for entrant in entrants.values():
            if (weights := entrant.weights) and weights.file_sha256 not in self._plugins:
                name = self._plugins[weights.file_sha256] = f"arena-{self._client.id}-{weights.file_sha256}"
                self._client.register_plugin(_WeightsPlugin(weights.file_sha256, weights.read()), name=name)
        # Given as arguments, a job's fixtures would be walked one by one in search of futures.
        call = partial(_run, job, entrants, version("pathogen-arena"))
        self._futures.add(future := self._client.submit(call, key=f"arena-{secrets.token_hex(8)}", pure=False))
        return future

    def result(self, future: Any) -> Any:
        """What a finished job returned, or a `Fault` if it is to be run again. Raises if that keeps happening."""
        self._futures.remove(future)
        try:
            result = future.result()
        except Exception as error:
            logger.debug("a task failed on the cluster", exc_info=True)
            self._failures += 1
            if self._failures == MAX_FAILURES:
                raise ArenaError(f"{MAX_FAILURES} tasks in a row failed on the cluster: {one_line(error)}") from None
            return Fault(None, f"a task failed on the cluster ({one_line(error)}); it will be run again")
        self._failures = 0
        return result
