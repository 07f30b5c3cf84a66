"""The loop that runs tasks on a Dask cluster, and retries the work of those that fail."""

import logging
import pickle
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Generic

from arena.base.events import Notice
from arena.base.execution_options import ExecutionSettings
from arena.execution.cluster.attempt import Attempt
from arena.execution.cluster.connection import SchedulerConnection
from arena.execution.cluster.demand import Demand
from arena.execution.cluster.membership import Membership
from arena.execution.cluster.pinned_task import TaskFailed
from arena.execution.cluster.tasks import Finished, Job, Task, TaskSource
from arena.execution.cluster.uploads import Uploads
from arena.execution.cluster.workers import ClusterWorker, TaskNeeds, WorkerTable
from arena.execution.events import Fault
from arena.execution.types import ResolvedEntrants
from referee.support.errors import ArenaError

logger = logging.getLogger(__name__)

TICK_SECONDS, _SURVEY_SECONDS = 0.02, 1.0
_OVERDUE = 3
"""The multiple of the longest task so far after which a running task is also started on a second worker.

The stall timeout is added. For example, with a longest task of 20 s and a timeout of 60 s, the limit is 120 s.
"""


@dataclass(eq=False)
class _OpenTask(Generic[Task]):
    """A task that has no result yet, with its attempts (executions on a worker).

    There is no attempt while the task waits for a thread, and usually one after that. A second is started if the first
    takes too long.
    """

    task: Task
    job: Job
    entrants: ResolvedEntrants
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def needs(self) -> TaskNeeds:
        files = {weights.file_sha256 for entrant in self.entrants.values() for weights in entrant.all_weights}
        return TaskNeeds(self.entrants.keys(), files)


class Cluster(Generic[Task]):
    """Runs tasks on the Dask cluster of the `cluster` setting. Each task gives exactly one result, or is put back.

    Closing it cancels the unfinished tasks, and makes the workers delete their weights and end their processes.

    Attributes:
        workers: The cluster's workers, as of the last survey.

    Raises:
        ArenaError: If the scheduler cannot be reached, or has another version of the package.
    """

    def __init__(self, settings: ExecutionSettings) -> None:
        self.workers, self._settings = WorkerTable(), settings
        self._open: list[_OpenTask[Task]] = []
        self._tasks_by_host: Counter[str] = Counter()
        self._longest_task = self._surveyed_at = 0.0
        self._named: set[str] = set()
        self._is_waiting = False
        self._all_excluded_since: float | None = None
        with ExitStack() as stack:
            self._connection = stack.enter_context(closing(SchedulerConnection(settings["cluster"])))
            membership = Membership(self._connection, self.workers, settings["stall_timeout"])
            self._membership = stack.enter_context(closing(membership))
            self._uploads = stack.enter_context(closing(Uploads(self._connection)))
            self._demand = Demand(self._connection)
            stack.callback(self._demand.ask_for, 0)
            list(membership.survey())
            self._stack = stack.pop_all()

    @property
    def tasks(self) -> list[Task]:
        """The tasks in progress, including those that wait for a thread."""
        return [each.task for each in self._open]

    @property
    def threads(self) -> int:
        """The number of threads of the connected workers that are not excluded."""
        return sum(worker.threads for worker in self.workers.not_excluded)

    def run(
        self, source: TaskSource[Task], threads_wanted: Callable[[], int] | None = None
    ) -> Iterator[Finished[Task] | Fault | Notice | None]:
        """Run the source's tasks until it has no more work.

        Args:
            source: The work.
            threads_wanted: Returns how many more threads the work that is not yet in tasks could use. By default, an
                autoscaling (adaptive) cluster is asked to double its threads for as long as there is such work.

        Yields:
            Each finished task, fault and notice, and None on every turn of the loop.

        Raises:
            ArenaError: If the scheduler is lost, or no worker can run the tasks.
        """
        while source.has_work() or self._open:
            next_tick = time.monotonic() + TICK_SECONDS
            self._membership.check_new_workers()
            self._start_tasks(source)
            if time.monotonic() - self._surveyed_at > _SURVEY_SECONDS:
                yield from self._survey(source)
                more = threads_wanted() if threads_wanted else source.has_work() * max(self.threads, 1)
                self._demand.ask_for(more + sum(not each.attempts for each in self._open))
                self._surveyed_at = time.monotonic()
            for each in list(self._open):
                yield from self._poll(each, source)
            yield from self._name_excluded()
            yield None
            time.sleep(max(0.0, next_tick - time.monotonic()))

    def close(self) -> None:
        with self._stack:
            for each in list(self._open):
                self._end(each, each.attempts)

    def _start_tasks(self, source: TaskSource[Task]) -> None:
        """Take new tasks from the source, and give free threads to the waiting tasks and then to the overdue ones."""
        if source.has_work():
            # Workers that are still being checked count too, or the first to be ready would take their share.
            threads = sum(worker.threads for worker in self.workers.not_excluded if worker.is_responsive)
            self._open += [_OpenTask(task, *source.job(task)) for task in source.next_tasks(threads, self.tasks)]
        due = [each for each in self._open if not each.attempts]
        limit = time.monotonic() - _OVERDUE * self._longest_task - self._settings["stall_timeout"]
        due += [each for each in self._open if len(each.attempts) == 1 and each.attempts[0].began < limit]
        if not due:
            return
        for each, worker in zip(due, self.workers.place([each.needs for each in due]), strict=True):
            if worker:
                call = (each.job, each.entrants, self._settings_for(worker))
                lease = self._membership.lease(worker)
                each.attempts.append(Attempt(self._connection, self._uploads, worker, lease, call))

    def _settings_for(self, worker: ClusterWorker) -> ExecutionSettings:
        """Return the execution settings for a task on this worker: one core, and no log files.

        Successive tasks on one machine get different GPUs, in rotation.
        """
        turn = self._tasks_by_host[worker.host]
        self._tasks_by_host[worker.host] += 1
        return {**self._settings, "workers": 1, "cluster": None, "logs": None, "first_gpu": turn}

    def _poll(self, each: _OpenTask[Task], source: TaskSource[Task]) -> Iterator[Finished[Task] | Fault]:
        for attempt in list(each.attempts):
            worker = attempt.worker
            try:
                result = attempt.poll()
            except TaskFailed as failure:
                logger.debug("a task failed on %s", worker, exc_info=failure.error)
                self._abandon(each, [attempt], source)
                worker.files.clear()  # They may be the cause.
                self.workers.task_failed(worker, str(failure))
                yield Fault(None, f"a task failed on {worker} ({failure}); it will be run again")
                continue
            if result is not None:
                self._longest_task = max(self._longest_task, time.monotonic() - attempt.began)
                self._end(each, each.attempts)
                self.workers.task_finished(worker)
                yield Finished(each.task, pickle.loads(result), worker)
                return

    def _survey(self, source: TaskSource[Task]) -> Iterator[Fault | Notice]:
        """Take back the tasks of the workers that have left or frozen, and report if no worker remains."""
        for worker, what_happened in list(self._membership.survey()):
            self._uploads.forget_worker(worker)
            if worker.tasks:
                for each in list(self._open):
                    if lost := [attempt for attempt in each.attempts if attempt.worker is worker]:
                        self._abandon(each, lost, source)
                self.workers.task_failed(worker, f"it {what_happened}")
                yield Fault(None, f"{worker} {what_happened}; its tasks will be run again")
        was_waiting, self._is_waiting = self._is_waiting, not any(w.is_responsive for w in self.workers.not_excluded)
        if self._is_waiting and not was_waiting:
            yield Notice(f"Waiting for workers at {self._connection.address}.")
        self._give_up_if_all_are_excluded()

    def _give_up_if_all_are_excluded(self) -> None:
        """Raise `ArenaError` if every connected worker has been barred from tasks for longer than the stall timeout.

        A worker is barred (excluded) for failing repeatedly, or for having the wrong version of the package.
        """
        workers, now = self.workers, time.monotonic()
        if workers.not_excluded or not workers.connected:
            self._all_excluded_since = None
            return
        self._all_excluded_since = self._all_excluded_since or now
        if now - self._all_excluded_since > self._settings["stall_timeout"]:
            reason = workers.excluded[next(iter(workers.connected.values())).identity]
            raise ArenaError(f"no worker of the cluster can be used: {reason}")

    def _name_excluded(self) -> Iterator[Notice]:
        for identity in sorted(self.workers.excluded.keys() - self._named):
            self._named.add(identity)
            yield Notice(f"A worker is excluded: {self.workers.excluded[identity]}.", logging.WARNING)

    def _abandon(self, each: _OpenTask[Task], attempts: list[Attempt], source: TaskSource[Task]) -> None:
        """End failed attempts. Unless another attempt is still running, the task goes back to its source."""
        self._end(each, attempts)
        if not each.attempts:
            source.put_back(each.task)

    def _end(self, each: _OpenTask[Task], attempts: list[Attempt]) -> None:
        for attempt in list(attempts):
            attempt.release()
            attempt.worker.tasks -= 1
            each.attempts.remove(attempt)
        if not each.attempts:
            self._open.remove(each)
