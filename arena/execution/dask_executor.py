"""Playing a schedule on a Dask cluster. Each task runs a referee and players, and returns its games."""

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

from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.task_planner import Task, TaskPlanner
from arena.execution.types import ExecutorEvent, Fault, Notice, ResolvedEntrants, RunOptions
from records.files import atomic_write
from referee.errors import ArenaError, one_line

try:
    import distributed
except ImportError:
    raise ArenaError("--cluster needs the `dask` extra: pip install 'dask[distributed]'") from None

MAX_FAILURES = 3
_COUNT_EVERY = 1.0


class _Weights(distributed.WorkerPlugin):
    """Dask sends a plugin once to each worker, including those that join later or restart."""

    def __init__(self, sha256: str, data: bytes) -> None:
        self._sha256, self._data = sha256, data

    def setup(self, worker: Any) -> None:
        atomic_write(_weights_path(worker, self._sha256), self._data, durable=False)
        self._data = b""


def _weights_path(worker: Any, sha256: str) -> Path:
    return Path(worker.local_directory, "arena-weights", sha256)


def _play_task(
    fixtures: list[Fixture], contenders: ResolvedEntrants, options: RunOptions, wanted_version: str
) -> list[ExecutorEvent]:
    if version("pathogen-arena") != wanted_version:
        raise ArenaError(f"a worker has pathogen-arena {version('pathogen-arena')}, not {wanted_version}")
    worker, local = distributed.get_worker(), dict(contenders)
    for name, contender in contenders.items():
        if weights := contender.weights:
            path = str(_weights_path(worker, weights.file_sha256))
            local[name] = replace(contender, weights=msgspec.structs.replace(weights, path=path))
    task, found = worker.state.tasks[worker.get_current_task()], []
    ensure_compiled(lambda _text: None)
    with LocalExecutor(local, options) as runner:
        for news in runner.play(Schedule(fixtures)):
            found += news
            if task.state == "cancelled":  # Dask cannot stop a thread, so the task looks for itself.
                break
    return found


class DaskExecutor:
    def __init__(self, contenders: ResolvedEntrants, options: RunOptions) -> None:
        self._contenders, self._address = contenders, options.cluster
        self._options = replace(options, workers=1, cluster=None, logs=None)
        self._dealer = TaskPlanner(contenders)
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
        had_slots, slots, counted_at = True, 0, 0.0
        while True:
            for name in self._withdrawn:
                schedule.withdraw(name)
            if not len(schedule) and not self._tasks:
                return
            if not self._tasks or time.monotonic() - counted_at > _COUNT_EVERY:
                slots, counted_at = self._slots(), time.monotonic()
            news: list[ExecutorEvent] = (
                [Notice(f"Waiting for workers at {self._address}.")] if had_slots and not slots else []
            )
            had_slots = slots > 0
            if len(schedule) and len(self._tasks) < slots:
                for share in self._dealer.deal(schedule, slots, list(self._tasks.values()), time.monotonic()):
                    self._submit(share)
            time.sleep(0.1)
            for task in [task for task in self._tasks if task.done()]:
                yield self._collect(task, schedule)
            yield news

    def _slots(self) -> int:
        try:
            if self._client.status == "running":
                return sum(self._client.nthreads().values())
        except OSError:
            pass
        raise ArenaError(f"the Dask scheduler at {self._address} has gone; the same command goes on")

    def _submit(self, share: Task) -> None:
        needed = {name: self._contenders[name] for fixture in share.fixtures for name in fixture.pairing}
        self._send_weights(needed)
        # Given as arguments, the fixtures would be walked one by one in search of futures.
        job = partial(_play_task, share.fixtures, needed, self._options, version("pathogen-arena"))
        self._tasks[self._client.submit(job, key=f"arena-{secrets.token_hex(8)}", pure=False)] = share

    def _send_weights(self, contenders: ResolvedEntrants) -> None:
        for contender in contenders.values():
            if (weights := contender.weights) and weights.file_sha256 not in self._plugins:
                name = self._plugins[weights.file_sha256] = f"arena-{self._client.id}-{weights.file_sha256}"
                self._client.register_plugin(_Weights(weights.file_sha256, weights.read()), name=name)

    def _collect(self, task: Any, schedule: Schedule) -> list[ExecutorEvent]:
        share = self._tasks.pop(task)
        try:
            news: list[ExecutorEvent] = task.result()
        except Exception as error:
            self._failures += 1
            if self._failures == MAX_FAILURES:
                raise ArenaError(f"{MAX_FAILURES} tasks in a row failed on the cluster: {one_line(error)}") from None
            for fixture in reversed(share.fixtures):
                schedule.put_back(fixture)
            return [Fault(None, f"a task failed on the cluster ({one_line(error)}); it will be run again")]
        self._failures = 0
        self._dealer.note(share, time.monotonic())
        known = set(self._withdrawn)
        self._withdrawn |= {
            item.entrant for item in news if isinstance(item, Fault) and item.withdrawn and item.entrant
        }
        return [item for item in news if not (isinstance(item, Fault) and item.entrant in known)]
