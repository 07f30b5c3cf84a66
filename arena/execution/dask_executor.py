"""Playing a schedule on a Dask cluster. Each task runs a referee and a worker, and returns its games."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

from arena.events import Fault, Notice, ignore
from arena.execution.cluster import Cluster
from arena.execution.compiling import ensure_compiled
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.task_planner import Task, TaskPlanner
from arena.execution.types import ExecutorEvent, ResolvedEntrants, RunOptions

_COUNT_THREADS_SECONDS = 1.0


def _play_task(
    fixtures: list[Fixture], options: RunOptions, entrants: ResolvedEntrants, is_cancelled: Callable[[], bool]
) -> tuple[list[ExecutorEvent], float]:
    """Runs on a Dask worker. Returns what happened, and the seconds that it took."""
    began, found = time.monotonic(), []
    ensure_compiled(ignore, entrants.values())
    with LocalExecutor(entrants, options) as executor:
        for events in executor.play(Schedule(fixtures)):
            found += events
            if is_cancelled():
                break
    return found, time.monotonic() - began


class DaskExecutor:
    """Submits a schedule to a Dask cluster in tasks, and gathers their games. Only hosted entrants can play."""

    def __init__(self, entrants: ResolvedEntrants, options: RunOptions) -> None:
        self._entrants, self._cluster = entrants, Cluster(options.cluster)
        self._options = options
        self._planner = TaskPlanner(entrants)
        self._tasks: dict[Any, Task] = {}
        self._withdrawn: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._cluster.close()

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        had_threads, threads, counted_at = True, 0, 0.0
        while True:
            for name in self._withdrawn:
                schedule.withdraw(name)
            if not len(schedule) and not self._tasks:
                return
            if not self._tasks or time.monotonic() - counted_at > _COUNT_THREADS_SECONDS:
                threads, counted_at = self._cluster.count_threads(), time.monotonic()
            yield [Notice(f"Waiting for workers at {self._cluster.address}.")] if had_threads and not threads else []
            had_threads = threads > 0
            if len(schedule) and len(self._tasks) < (slots := self._planner.tasks_wanted(schedule, threads)):
                for task in self._planner.plan(schedule, slots, list(self._tasks.values()), time.monotonic()):
                    self._submit(task)
            time.sleep(0.1)
            for future in [future for future in self._tasks if future.done()]:
                yield self._collect(future, schedule)

    def work_in_progress(self) -> float:
        return self._planner.work_left(list(self._tasks.values()), time.monotonic())

    def _submit(self, task: Task) -> None:
        needed = {name: self._entrants[name] for fixture in task.fixtures for name in fixture.pairing}
        job = partial(_play_task, task.fixtures, self._cluster.options_for_a_task(self._options))
        self._tasks[self._cluster.submit(job, needed)] = task

    def _collect(self, future: Any, schedule: Schedule) -> list[ExecutorEvent]:
        task = self._tasks.pop(future)
        if isinstance(result := self._cluster.result(future), Fault):
            for fixture in reversed(task.fixtures):
                schedule.put_back(fixture)
            return [result]
        events, seconds = result
        self._planner.task_finished(task, seconds)
        known = set(self._withdrawn)
        self._withdrawn |= {e.entrant for e in events if isinstance(e, Fault) and e.withdrawn and e.entrant}
        return [event for event in events if not (isinstance(event, Fault) and event.entrant in known)]
