"""The interface between `Cluster` and the work that it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from arena.base.execution_options import ExecutionSettings
from arena.execution.cluster.workers import ClusterWorker
from arena.execution.types import ResolvedEntrants

Job = Callable[[ResolvedEntrants, ExecutionSettings, Callable[[], bool]], Any]
"""The function that a task runs on a Dask worker.

Its arguments are the entrants, with the paths of that worker's copies of their weights; the task's settings; and a
function that returns whether the task was cancelled, since Dask cannot stop a thread.
"""

Task = TypeVar("Task")


class TaskSource(Protocol[Task]):
    """Work that can be split into tasks for a cluster, such as a tournament's games or the games of self-play."""

    def has_work(self) -> bool:
        """Return whether any work remains that has not been put into a task."""

    def next_tasks(self, threads: int, running: list[Task]) -> list[Task]:
        """Return the tasks to start now, given the cluster's number of threads and the tasks in progress.

        Tasks beyond the free threads wait for one, and make an adaptive cluster grow.
        """

    def job(self, task: Task) -> tuple[Job, ResolvedEntrants]:
        """Return the function that carries out a task, and the entrants that it needs."""

    def put_back(self, task: Task) -> None:
        """Take back the work of a failed task, so that it goes into a later one."""


@dataclass(frozen=True)
class Finished(Generic[Task]):
    """A completed task, the value that its job returned, and the worker that ran it."""

    task: Task
    result: Any
    worker: ClusterWorker
