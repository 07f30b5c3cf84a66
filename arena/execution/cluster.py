"""Running tasks on a Dask cluster: checking package versions, sending weights, and keeping the workers busy."""

import logging
import pickle
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from arena.base.events import Notice
from arena.base.execution_options import ExecutionSettings
from arena.execution.events import Fault
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from records.files.writing import atomic_write
from referee.support.errors import ArenaError, one_line

try:
    import distributed
except ImportError:
    raise ArenaError("a cluster needs the `dask` extra: pip install 'dask[distributed]'") from None

logger = logging.getLogger(__name__)

MAX_FAILURES = 3
_PACKAGE = "pathogen-arena"
_TICK_SECONDS, _SURVEY_SECONDS = 0.1, 1.0

Job = Callable[[ResolvedEntrants, ExecutionSettings, Callable[[], bool]], Any]
"""The function that a task runs on a Dask worker. Its arguments are the entrants, with the paths of that worker's
copies
of their weights; the task's settings; and a function that returns whether the task was cancelled, since Dask cannot
stop a thread.
"""

Task = TypeVar("Task")


class TaskSource(Protocol[Task]):
    """Work that can be cut into tasks, such as a schedule or the games of self-play."""

    def has_work(self) -> bool:
        """Return whether any work remains that has not been put into a task."""

    def next_tasks(self, threads: int, running: list[Task]) -> list[Task]:
        """Return the tasks to submit now, given the cluster's number of threads and the tasks in progress.

        An adaptive cluster grows only while tasks are waiting, so this may return more tasks than there are free
        threads.
        """

    def job(self, task: Task) -> tuple[Job, ResolvedEntrants]:
        """Return the function that carries out a task, and the entrants that it needs."""

    def put_back(self, task: Task) -> None:
        """Take back the work of a failed task, so that it goes into a later one."""


@dataclass(frozen=True)
class Finished(Generic[Task]):
    """A completed task and the value that its job returned."""

    task: Task
    result: Any


class _WeightsPlugin(distributed.WorkerPlugin):
    """Writes a model's file to each Dask worker's disk. Dask also sends a plugin to workers that join or
    restart later.
    """

    def __init__(self, client: str, sha256: str, data: bytes) -> None:
        self._client, self._sha256, self._data = client, sha256, data

    def setup(self, worker: Any) -> None:
        atomic_write(_weights_path(worker, self._client, self._sha256), self._data, durable=False)
        self._data = b""

    def teardown(self, worker: Any) -> None:
        _weights_path(worker, self._client, self._sha256).unlink(missing_ok=True)


def _weights_path(worker: Any, client: str, sha256: str) -> Path:
    """Return the path of a model's file on a worker. Each client has its own copy, which it deletes when it is done."""
    return Path(worker.local_directory, "arena-weights", f"{client}-{sha256}")


def _with_local_weights(entrant: ResolvedEntrant, worker: Any, client: str) -> ResolvedEntrant:
    if entrant.agent is None:
        return entrant
    return replace(
        entrant, agent=entrant.agent.with_weights_at(lambda each: str(_weights_path(worker, client, each.file_sha256)))
    )


def _run(wanted_version: str, client: str, job: Job, entrants: ResolvedEntrants, settings: ExecutionSettings) -> Any:
    if version(_PACKAGE) != wanted_version:
        raise ArenaError(f"a worker has {_PACKAGE} {version(_PACKAGE)}, not {wanted_version}")
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    local_entrants = {name: _with_local_weights(entrant, worker, client) for name, entrant in entrants.items()}
    return job(local_entrants, settings, lambda: task.state == "cancelled")


class _SealedCall:
    """A call of `_run` that happens when it is unpickled, so that the task itself is just `pickle.loads` on bytes.

    Dask unpickles a task in its own event loop, where an error is not reported to the client. With this wrapper, a
    worker
    that has another version of the package and cannot unpickle the call produces an ordinary failed task instead.
    """

    def __init__(self, *arguments: object) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[object, ...]]:
        return _run, self._arguments


class Cluster(Generic[Task]):
    """A client of a Dask scheduler. It sends each model's weights once. Closing it cancels the unfinished tasks."""

    def __init__(self, settings: ExecutionSettings) -> None:
        self._settings, self._address, self._version = settings, settings["cluster"], version(_PACKAGE)
        self._running: dict[Any, Task] = {}
        """The submitted tasks, by future."""
        self._held: dict[Any, Task] = {}
        """The tasks that are held back until a first worker's version is checked, by the future of a
        placeholder task.
        """
        self._checked_workers: set[str] = set()
        self._plugins: dict[str, str] = {}
        self._failures = 0
        self._task_numbers = count()
        try:
            self._client = distributed.Client(self._address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ArenaError(f"cannot reach a Dask scheduler at {self._address} ({one_line(error, 100)})") from None

    @property
    def tasks(self) -> list[Task]:
        """The tasks in progress."""
        return [*self._running.values(), *self._held.values()]

    def run(self, source: TaskSource[Task]) -> Iterator[Finished[Task] | Fault | Notice | None]:
        """Run the source's tasks until it has no more work.

        Yields:
            Each finished task, fault and notice. While nothing happens, None is yielded several times a second.
        """
        self._check_scheduler()
        threads, surveyed_at = None, 0.0
        while source.has_work() or self.tasks:
            if threads is None or not self._running or time.monotonic() - surveyed_at > _SURVEY_SECONDS:
                had_threads = threads != 0
                threads, surveyed_at = self._survey_workers(), time.monotonic()
                if had_threads and not threads:
                    yield Notice(f"Waiting for workers at {self._address}.")
            yield None
            self._submit(source, source.next_tasks(threads, self.tasks) if source.has_work() else [])
            time.sleep(_TICK_SECONDS)
            for future in [future for future in self._running if future.done()]:
                yield self._collect(future, source)

    def close(self) -> None:
        with suppress(Exception):  # The cluster may be gone, and then there is nothing to tidy.
            if self._client.status == "running":
                self._client.cancel([*self._running, *self._held])
                for plugin in self._plugins.values():
                    self._client.unregister_worker_plugin(plugin)
            self._client.close(timeout=1)

    def _check_scheduler(self) -> None:
        try:
            found = self._client.run_on_scheduler(version, _PACKAGE)
        except PackageNotFoundError as error:
            found = error
        except OSError:
            raise self._lost() from None
        self._check_versions({f"the scheduler at {self._address}": found})

    def _survey_workers(self) -> int:
        """Check the package version of any new workers, and return the cluster's total number of threads."""
        if self._client.status != "running":
            raise self._lost()
        try:
            threads: dict[str, int] = self._client.nthreads()
            new = sorted(threads.keys() - self._checked_workers)
            answers = self._client.run(version, _PACKAGE, workers=new, on_error="return") if new else {}
        except OSError:
            raise self._lost() from None
        # Any other error is that of a worker that has just left.
        found = {worker: said for worker, said in answers.items() if isinstance(said, str | PackageNotFoundError)}
        self._check_versions({f"the worker at {worker}": said for worker, said in found.items()})
        self._checked_workers |= found.keys()
        return sum(threads.values())

    def _check_versions(self, found: dict[str, str | PackageNotFoundError]) -> None:
        """Raise `ArenaError` unless each of these Dask processes has the same version of the package as this one."""
        differences = [
            f"{process} has {said if isinstance(said, str) else 'none'}"
            for process, said in found.items()
            if said != self._version
        ]
        if differences:
            more = f", and {len(differences) - 3} more differ" if len(differences) > 3 else ""
            raise ArenaError(
                f"this is {_PACKAGE} {self._version}, but {', '.join(differences[:3])}{more}; "
                "install the same version on the whole cluster, and restart it"
            )

    def _lost(self) -> ArenaError:
        return ArenaError(f"lost the Dask scheduler at {self._address}; run the same command again to continue")

    def _submit(self, source: TaskSource[Task], tasks: list[Task]) -> None:
        """Submit these tasks and any held ones. Until a worker is checked, submit placeholders, which make a cluster
        grow.
        """
        if not self._checked_workers:
            self._held |= {self._client.submit(time.sleep, 0, key=_new_key(), pure=False): task for task in tasks}
            return
        tasks, self._held = [*self._held.values(), *tasks], {}
        for task in tasks:
            job, entrants = source.job(task)
            self._send_weights(entrants)
            # A task has one worker. Tasks take a machine's GPUs in turn, and keep no logs, as its disk may not be ours.
            settings: ExecutionSettings = {
                **self._settings,
                "workers": 1,
                "cluster": None,
                "logs": None,
                "first_gpu": next(self._task_numbers),
            }
            call = pickle.dumps(_SealedCall(self._version, self._client.id, job, entrants, settings))
            self._running[self._client.submit(pickle.loads, call, key=_new_key(), pure=False)] = task

    def _send_weights(self, entrants: ResolvedEntrants) -> None:
        for weights in (each for entrant in entrants.values() for each in entrant.all_weights):
            if weights.file_sha256 not in self._plugins:
                name = self._plugins[weights.file_sha256] = f"arena-{self._client.id}-{weights.file_sha256}"
                plugin = _WeightsPlugin(self._client.id, weights.file_sha256, weights.read())
                self._client.register_plugin(plugin, name=name)

    def _collect(self, future: Any, source: TaskSource[Task]) -> Finished[Task] | Fault:
        """Return a task's result, or a `Fault` if it failed and will be retried. Raise after `MAX_FAILURES`
        in a row.
        """
        task = self._running.pop(future)
        try:
            result = future.result()
        except Exception as error:
            logger.debug("a task failed on the cluster", exc_info=True)
            self._survey_workers()  # A worker of another version may have taken the task before it could be checked.
            self._failures += 1
            if self._failures == MAX_FAILURES:
                raise ArenaError(f"{MAX_FAILURES} tasks in a row failed on the cluster: {one_line(error)}") from None
            source.put_back(task)
            return Fault(None, f"a task failed on the cluster ({one_line(error)}); it will be run again")
        self._failures = 0
        return Finished(task, result)


def _new_key() -> str:
    return f"arena-{secrets.token_hex(8)}"
