"""Playing a schedule on a Dask cluster. Each task runs a referee and a worker, and returns its games."""

import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import msgspec

from arena.events import Fault, Notice, ignore
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.task_planner import Task, TaskPlanner
from arena.execution.types import ExecutorEvent, ResolvedEntrant, ResolvedEntrants, RunOptions
from players.agents.specs import NetworkSpec
from records.files import atomic_write
from referee.errors import ArenaError, one_line

try:
    import distributed
except ImportError:
    raise ArenaError("a cluster needs the `dask` extra: pip install 'dask[distributed]'") from None

MAX_FAILURES = 3
_COUNT_THREADS_SECONDS = 1.0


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


def _play_task(
    fixtures: list[Fixture], entrants: ResolvedEntrants, options: RunOptions, wanted_version: str
) -> tuple[list[ExecutorEvent], float]:
    """Runs on a Dask worker. Returns what happened, and the seconds that it took."""
    if version("pathogen-arena") != wanted_version:
        raise ArenaError(f"a worker has pathogen-arena {version('pathogen-arena')}, not {wanted_version}")
    worker, began, found = distributed.get_worker(), time.monotonic(), []
    task = worker.state.tasks[worker.get_current_task()]
    ensure_compiled(ignore, entrants.values())
    with LocalExecutor({name: _with_local_weights(e, worker) for name, e in entrants.items()}, options) as executor:
        for events in executor.play(Schedule(fixtures)):
            found += events
            if task.state == "cancelled":  # Dask cannot stop a thread, so the task looks for itself.
                break
    return found, time.monotonic() - began


class DaskExecutor:
    """Submits a schedule to a Dask cluster in tasks, and gathers their games. Only hosted entrants can play."""

    def __init__(self, entrants: ResolvedEntrants, options: RunOptions) -> None:
        self._entrants, self._address = entrants, options.cluster
        self._options = replace(options, workers=1, cluster=None, logs=None)
        self._planner = TaskPlanner(entrants)
        self._tasks: dict[Any, Task] = {}
        self._plugins: dict[str, str] = {}
        self._withdrawn: set[str] = set()
        self._failures = 0
        try:
            self._client = distributed.Client(self._address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ArenaError(f"cannot reach a Dask scheduler at {self._address} ({one_line(error, 100)})") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        with suppress(Exception):  # The cluster may be gone, and then there is nothing to tidy.
            if self._client.status == "running":
                self._client.cancel(list(self._tasks))
                for plugin in self._plugins.values():
                    self._client.unregister_worker_plugin(plugin)
            self._client.close(timeout=1)

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        had_threads, threads, counted_at = True, 0, 0.0
        while True:
            for name in self._withdrawn:
                schedule.withdraw(name)
            if not len(schedule) and not self._tasks:
                return
            if not self._tasks or time.monotonic() - counted_at > _COUNT_THREADS_SECONDS:
                threads, counted_at = self._count_threads(), time.monotonic()
            yield [Notice(f"Waiting for workers at {self._address}.")] if had_threads and not threads else []
            had_threads = threads > 0
            if len(schedule) and len(self._tasks) < (slots := self._planner.tasks_wanted(schedule, threads)):
                for task in self._planner.plan(schedule, slots, list(self._tasks.values()), time.monotonic()):
                    self._submit(task)
            time.sleep(0.1)
            for future in [future for future in self._tasks if future.done()]:
                yield self._collect(future, schedule)

    def work_in_progress(self) -> float:
        return self._planner.work_left(list(self._tasks.values()), time.monotonic())

    def _count_threads(self) -> int:
        with suppress(OSError):
            if self._client.status == "running":
                return sum(self._client.nthreads().values())
        raise ArenaError(f"the Dask scheduler at {self._address} has gone; the same call goes on")

    def _submit(self, task: Task) -> None:
        needed = {name: self._entrants[name] for fixture in task.fixtures for name in fixture.pairing}
        self._send_weights(needed)
        # Given as arguments, the fixtures would be walked one by one in search of futures.
        job = partial(_play_task, task.fixtures, needed, self._options, version("pathogen-arena"))
        self._tasks[self._client.submit(job, key=f"arena-{secrets.token_hex(8)}", pure=False)] = task

    def _send_weights(self, entrants: ResolvedEntrants) -> None:
        for entrant in entrants.values():
            if (weights := entrant.weights) and weights.file_sha256 not in self._plugins:
                name = self._plugins[weights.file_sha256] = f"arena-{self._client.id}-{weights.file_sha256}"
                self._client.register_plugin(_WeightsPlugin(weights.file_sha256, weights.read()), name=name)

    def _collect(self, future: Any, schedule: Schedule) -> list[ExecutorEvent]:
        task = self._tasks.pop(future)
        try:
            events, seconds = future.result()
        except Exception as error:
            self._failures += 1
            if self._failures == MAX_FAILURES:
                raise ArenaError(f"{MAX_FAILURES} tasks in a row failed on the cluster: {one_line(error)}") from None
            for fixture in reversed(task.fixtures):
                schedule.put_back(fixture)
            return [Fault(None, f"a task failed on the cluster ({one_line(error)}); it will be run again")]
        self._failures = 0
        self._planner.task_finished(task, seconds)
        known = set(self._withdrawn)
        self._withdrawn |= {e.entrant for e in events if isinstance(e, Fault) and e.withdrawn and e.entrant}
        return [event for event in events if not (isinstance(event, Fault) and event.entrant in known)]
