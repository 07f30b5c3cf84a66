"""Playing scheduled games (fixtures) on a Dask cluster.

Each task plays some games on one Dask worker, in a pool of processes that is kept alive between tasks.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from arena.base.events import Notice, ignore
from arena.base.execution_options import ExecutionSettings
from arena.execution.cluster.remote import warm_pools
from arena.execution.cluster.runner import Cluster
from arena.execution.cluster.task_planner import Task, TaskPlanner
from arena.execution.cluster.tasks import Finished, Job
from arena.execution.cluster.workers import ClusterWorker, WorkerTable
from arena.execution.compiling import ensure_compiled
from arena.execution.events import Fault
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.types import ExecutorEvent, PlayedFixture, ResolvedEntrants


def _play_task(
    fixtures: list[Fixture], entrants: ResolvedEntrants, settings: ExecutionSettings, is_cancelled: Callable[[], bool]
) -> tuple[list[ExecutorEvent], float]:
    """Play fixtures on a Dask worker, and return the executor's events and the elapsed seconds."""
    ensure_compiled(ignore, entrants.values())
    began, found = time.monotonic(), []
    with LocalExecutor(entrants, settings, warm_pools()) as executor:
        for events in executor.play(Schedule(fixtures)):
            found += events
            if is_cancelled():
                break
    return found, time.monotonic() - began


@dataclass(frozen=True, slots=True)
class ScheduleTasks:
    """An adapter that lets `Cluster` take its tasks from a queue of scheduled games.

    The games of entrants that were withdrawn for crashing are dropped, even if a failed task returns them to the queue.
    """

    schedule: Schedule
    entrants: ResolvedEntrants
    planner: TaskPlanner
    workers: WorkerTable
    withdrawn: set[str]

    def has_work(self) -> bool:
        for name in self.withdrawn:
            self.schedule.withdraw(name)
        return len(self.schedule) > 0

    def next_tasks(self, threads: int, running: list[Task]) -> list[Task]:
        if len(running) >= threads:
            return []
        free = [worker.entrants for worker in self.workers.free_threads()[: threads - len(running)]]
        return self.planner.plan(self.schedule, threads, len(running), free, time.monotonic())

    def job(self, task: Task) -> tuple[Job, ResolvedEntrants]:
        return partial(_play_task, task.fixtures), {name: self.entrants[name] for name in task.entrants}

    def put_back(self, task: Task) -> None:
        for fixture in reversed(task.fixtures):
            self.schedule.put_back(fixture)


class DaskExecutor:
    """An executor that splits the scheduled games into tasks, plays them on a Dask cluster, and gathers the results.

    Only entrants that run inside the arena's own worker processes, such as networks and built-in players, can play.
    """

    def __init__(self, entrants: ResolvedEntrants, settings: ExecutionSettings) -> None:
        self._entrants, self._cluster = entrants, Cluster[Task](settings)
        self._planner = TaskPlanner({name: entrant.seconds_per_game for name, entrant in entrants.items()})
        self._withdrawn: set[str] = set()
        self._notices: set[str] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._cluster.close()

    @property
    def threads(self) -> int:
        """The number of threads that the cluster has now."""
        return self._cluster.threads

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        source = ScheduleTasks(schedule, self._entrants, self._planner, self._cluster.workers, self._withdrawn)
        for report in self._cluster.run(source, partial(self._planner.threads_wanted, schedule)):
            if isinstance(report, Finished):
                yield self._events_of(report, schedule)
            else:
                yield [report] if report else []

    def work_in_progress(self) -> float:
        return self._planner.work_left(self._cluster.tasks, time.monotonic())

    def _events_of(self, finished: Finished[Task], schedule: Schedule) -> list[ExecutorEvent]:
        """Return a finished task's events, and put any games that it did not play back into the schedule."""
        events, seconds = finished.result
        if played := {event.fixture for event in events if isinstance(event, PlayedFixture)}:
            self._cluster.workers.entrants_played(finished.worker, {name for each in played for name in each.pairing})
        if unplayed := [fixture for fixture in finished.task.fixtures if fixture not in played]:
            for fixture in reversed(unplayed):
                schedule.put_back(fixture)
        else:
            self._planner.task_finished(finished.task, seconds)
        others = [event for event in events if not isinstance(event, Fault) and self._is_news(event)]
        return [*others, *self._judge([event for event in events if isinstance(event, Fault)], finished.worker)]

    def _judge(self, faults: list[Fault], worker: ClusterWorker) -> Iterator[Fault]:
        """Yield a task's faults, after deciding whether an entrant that kept crashing is at fault or the worker is.

        If the entrant is at fault, it is withdrawn from play. Otherwise other workers will try it. A fault that does
        not withdraw an entrant gets the worker's address added to its message.
        """
        gave_up_on = {fault.entrant for fault in faults if fault.withdrawn}
        for fault in faults:
            name = fault.entrant
            if name is None or name not in gave_up_on | self._withdrawn:
                yield replace(fault, cause=f"on {worker}, {fault.cause}")
            elif fault.withdrawn and name not in self._withdrawn:
                voids = sum(each.voids for each in faults if each.entrant == name)
                if self._cluster.workers.entrant_crashed(worker, name, fault.cause):
                    self._withdrawn.add(name)
                    yield replace(fault, voids=voids)
                else:
                    yield Fault(None, f"{worker} cannot play {name}, so others will try ({fault.cause})", voids)

    def _is_news(self, event: ExecutorEvent) -> bool:
        """Return whether to pass an event on. Repeated notices are dropped, since many tasks emit the same ones."""
        if not isinstance(event, Notice):
            return True
        is_new = event.text not in self._notices
        self._notices.add(event.text)
        return is_new
