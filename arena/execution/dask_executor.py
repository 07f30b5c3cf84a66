"""Playing a schedule on a Dask cluster. Each task plays its fixtures in a process pool on a Dask worker."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

from arena.base.events import ignore
from arena.base.execution_options import ExecutionSettings
from arena.execution.cluster import Cluster, Finished, Job
from arena.execution.compiling import ensure_compiled
from arena.execution.events import Fault
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.task_planner import Task, TaskPlanner
from arena.execution.types import ExecutorEvent, ResolvedEntrants


def _play_task(
    fixtures: list[Fixture], entrants: ResolvedEntrants, settings: ExecutionSettings, is_cancelled: Callable[[], bool]
) -> tuple[list[ExecutorEvent], float]:
    """Play fixtures on a Dask worker, and return the executor's events and the elapsed seconds."""
    began, found = time.monotonic(), []
    ensure_compiled(ignore, entrants.values())
    with LocalExecutor(entrants, settings) as executor:
        for events in executor.play(Schedule(fixtures)):
            found += events
            if is_cancelled():
                break
    return found, time.monotonic() - began


@dataclass(frozen=True, slots=True)
class _ScheduleTasks:
    """Presents a schedule as a `TaskSource`. It drops the fixtures of withdrawn entrants, even from failed tasks."""

    schedule: Schedule
    entrants: ResolvedEntrants
    planner: TaskPlanner
    withdrawn: set[str]

    def has_work(self) -> bool:
        for name in self.withdrawn:
            self.schedule.withdraw(name)
        return len(self.schedule) > 0

    def next_tasks(self, threads: int, running: list[Task]) -> list[Task]:
        slots = self.planner.tasks_wanted(self.schedule, threads)
        return self.planner.plan(self.schedule, slots, running, time.monotonic()) if len(running) < slots else []

    def job(self, task: Task) -> tuple[Job, ResolvedEntrants]:
        needed = {name: self.entrants[name] for fixture in task.fixtures for name in fixture.pairing}
        return partial(_play_task, task.fixtures), needed

    def put_back(self, task: Task) -> None:
        for fixture in reversed(task.fixtures):
            self.schedule.put_back(fixture)


class DaskExecutor:
    """Submits a schedule to a Dask cluster in tasks, and gathers their games. Only hosted entrants can play."""

    def __init__(self, entrants: ResolvedEntrants, settings: ExecutionSettings) -> None:
        self._entrants, self._cluster = entrants, Cluster[Task](settings)
        self._planner = TaskPlanner(entrants)
        self._withdrawn: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._cluster.close()

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        for report in self._cluster.run(_ScheduleTasks(schedule, self._entrants, self._planner, self._withdrawn)):
            if isinstance(report, Finished):
                yield self._events_of(report)
            else:
                yield [report] if report else []

    def work_in_progress(self) -> float:
        return self._planner.work_left(self._cluster.tasks, time.monotonic())

    def _events_of(self, finished: Finished[Task]) -> list[ExecutorEvent]:
        """Return a task's events, without the faults of entrants that an earlier task has already withdrawn."""
        events, seconds = finished.result
        self._planner.task_finished(finished.task, seconds)
        known = set(self._withdrawn)
        self._withdrawn |= {e.entrant for e in events if isinstance(e, Fault) and e.withdrawn and e.entrant}
        return [event for event in events if not (isinstance(event, Fault) and event.entrant in known)]
