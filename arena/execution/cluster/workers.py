"""The table of a cluster's workers: which can be used, which is to blame for a failure, and which gets a task.

This is bookkeeping only. Nothing here talks to Dask or reads a clock.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from referee.support.errors import ArenaError

MAX_FAILURES = 3
"""The number of failures at which the cause is taken to be permanent.

A worker gets no more tasks after failing this many in a row. An entrant is withdrawn after crashing on this many
machines that can play other games.
"""
MAX_FAILURES_PER_WORKER = 10
"""The number of failures per worker, with no task finishing in between, at which work on the cluster is abandoned.

A single worker is excluded long before this. The limit is for a cluster that keeps replacing failed workers with new
ones.
"""


@dataclass(eq=False)
class ClusterWorker:
    """The arena's record of one Dask worker process.

    Attributes:
        address: The worker's Dask address.
        host: The machine that it runs on.
        threads: How many tasks it runs at once.
        identity: What its failures are counted under. This is its nanny's address, which survives a restart.
        is_checked: Whether it is known to have the right version of the package.
        is_responsive: Whether it sends heartbeats and accepts tasks.
        tasks: The number of tasks that it has been given and has not finished.
        files: The checksums of the weights files on its disk.
        stalled_deliveries: How many times in a row weights did not reach it from its peers.
        entrants: The entrants of its tasks so far, ending with the most recent.
        crashes: For each entrant, the number of tasks in which it kept crashing here.
        has_played: Whether it has finished a game.
    """

    address: str
    host: str
    threads: int
    identity: str
    is_checked: bool = False
    is_responsive: bool = True
    tasks: int = 0
    files: set[str] = field(default_factory=set)
    stalled_deliveries: int = 0
    entrants: list[str] = field(default_factory=list)
    crashes: Counter[str] = field(default_factory=Counter)
    has_played: bool = False

    def __str__(self) -> str:
        return f"the worker at {self.address}"


class TaskNeeds(NamedTuple):
    """The names of a task's entrants, and the checksums of their weights files."""

    entrants: Collection[str]
    files: Collection[str]


class WorkerTable:
    """The connected workers, and their record of failures.

    Attributes:
        connected: The workers, keyed by Dask's id for the process.
        excluded: The reason why a worker gets no more tasks, keyed by its `identity`.
    """

    def __init__(self) -> None:
        self.connected: dict[str, ClusterWorker] = {}
        self.excluded: dict[str, str] = {}
        self._failures: Counter[str] = Counter()
        self._failures_without_a_result = self._most_workers = 0
        self._entrants_that_played: set[str] = set()

    @property
    def usable(self) -> list[ClusterWorker]:
        return [each for each in self.not_excluded if each.is_checked and each.is_responsive]

    @property
    def not_excluded(self) -> list[ClusterWorker]:
        return [each for each in self.connected.values() if each.identity not in self.excluded]

    def free_threads(self) -> list[ClusterWorker]:
        """Return each usable worker once for each of its free threads, with the least loaded first."""
        free = [(load, each) for each in self.usable for load in range(each.tasks, each.threads)]
        return [worker for _, worker in sorted(free, key=lambda entry: entry[0])]

    def place(self, tasks: Sequence[TaskNeeds]) -> list[ClusterWorker | None]:
        """Assign each task to a worker with a free thread, preferring the one that has most of its weights files.

        Returns:
            The worker of each task, or None for a task that must wait.
        """
        free, holders = dict(enumerate(self.free_threads())), defaultdict[str, list[int]](list)
        for thread, worker in free.items():
            for file in worker.files:
                holders[file].append(thread)
        placed: list[ClusterWorker | None] = []
        for needs in tasks:
            held = Counter(thread for file in needs.files for thread in holders[file] if thread in free)
            ranked = chain(sorted(held, key=lambda thread: (-held[thread], thread)), free)
            chosen = next((thread for thread in ranked if self._suits(free[thread], needs.entrants)), None)
            placed.append(None if chosen is None else _assign(free.pop(chosen), needs))
        return placed

    def task_finished(self, worker: ClusterWorker) -> None:
        self._failures_without_a_result = self._failures[worker.identity] = 0

    def task_failed(self, worker: ClusterWorker, cause: str) -> None:
        """Count a failure against a worker, and exclude it after `MAX_FAILURES` in a row.

        Raises:
            ArenaError: If tasks fail on one new worker after another.
        """
        if worker.identity in self.excluded:
            return
        self._failures[worker.identity] += 1
        if self._failures[worker.identity] == MAX_FAILURES:
            self.excluded[worker.identity] = f"{worker} failed {MAX_FAILURES} times in a row ({cause})"
        self._failures_without_a_result += 1
        self._most_workers = max(self._most_workers, len(self.connected), MAX_FAILURES)
        if (count := self._failures_without_a_result) >= MAX_FAILURES_PER_WORKER * self._most_workers:
            raise ArenaError(f"gave up after {count} failures on the cluster with no task finished: {cause}")

    def entrants_played(self, worker: ClusterWorker, names: Iterable[str]) -> None:
        """Record that these entrants have finished a game on a worker."""
        worker.has_played = True
        self._entrants_that_played.update(names)

    def entrant_crashed(self, worker: ClusterWorker, name: str, cause: str) -> bool:
        """Record that an entrant kept crashing on a worker, and return whether the entrant is to blame.

        A broken machine also crashes entrants that have nothing wrong with them. So the entrant is tried on other
        workers, and is blamed only once it has crashed on every worker, on `MAX_FAILURES` hosts that have finished
        other games, or more times on this worker than the worker has threads.

        The worker is excluded from further tasks once `MAX_FAILURES` different entrants that have finished games in the
        cluster have crashed on it.
        """
        worker.crashes[name] += 1
        if len(worker.crashes.keys() & self._entrants_that_played) >= MAX_FAILURES:
            self.excluded.setdefault(worker.identity, f"{worker} crashes entrants that play elsewhere ({cause})")
        others = [each for each in self.not_excluded if each.is_responsive]
        hosts = {each.host for each in others if each.has_played and name in each.crashes}
        was_last_resort = worker.crashes[name] > worker.threads
        is_everywhere = all(name in each.crashes for each in others)
        return worker in others and (was_last_resort or is_everywhere or len(hosts) >= MAX_FAILURES)

    def _suits(self, worker: ClusterWorker, entrants: Collection[str]) -> bool:
        """Return whether a task with these entrants may run on this worker.

        A worker on which one of the entrants has crashed is avoided, unless the same is true of every available worker.
        """
        return worker.crashes.keys().isdisjoint(entrants) or not any(
            each.is_responsive and each.crashes.keys().isdisjoint(entrants) for each in self.not_excluded
        )


def _assign(worker: ClusterWorker, needs: TaskNeeds) -> ClusterWorker:
    worker.tasks += 1
    worker.entrants = [*(name for name in worker.entrants if name not in needs.entrants), *needs.entrants]
    return worker
