"""Cutting a schedule into a cluster's tasks, such that all workers finish together. Nothing here runs one."""

import math
from dataclasses import dataclass, field

from arena.execution.schedule import Fixture, Pairing, Schedule
from arena.execution.types import ResolvedEntrants
from arena.execution.worker_pool import MIN_GAMES

MAX_TASK_SECONDS, MIN_TASK_SECONDS = 90.0, 15.0
"""The range of a task's length. Each starts its own processes, and a lost one is played again from its start."""
MAX_TASK_GAMES = 20_000
MAX_FIRST_TASKS = 8
"""The most tasks to submit to a cluster that has no workers yet."""


@dataclass(slots=True)
class Task:
    """The fixtures that one thread of a cluster plays in one go. `cost` is their seconds by the cost model."""

    began: float
    fixtures: list[Fixture] = field(default_factory=list)
    cost: float = 0.0


class TaskPlanner:
    """Sizes tasks by each entrant's cost, corrected by how long the tasks so far really took."""

    def __init__(self, entrants: ResolvedEntrants) -> None:
        self._costs = {name: entrant.seconds_per_game for name, entrant in entrants.items()}
        self._guessed = self._taken = MIN_TASK_SECONDS

    @property
    def _pace(self) -> float:
        return self._taken / self._guessed

    def task_finished(self, task: Task, seconds: float) -> None:
        self._guessed += task.cost
        self._taken += seconds

    def tasks_wanted(self, schedule: Schedule, threads: int) -> int:
        """How many tasks to keep submitted. An adaptive cluster starts workers only for tasks that are waiting."""
        seconds = schedule.work(self._costs) * self._pace
        if not threads:
            return min(math.ceil(seconds / MIN_TASK_SECONDS), MAX_FIRST_TASKS)
        if seconds <= 2 * threads * MAX_TASK_SECONDS:
            return threads  # Towards the end none waits, so that the last tasks can be cut to finish together.
        return threads + math.ceil(threads / 4)

    def work_left(self, running: list[Task], now: float) -> float:
        return sum(max(0.0, task.cost - (now - task.began) / self._pace) for task in running)

    def plan(self, schedule: Schedule, slots: int, running: list[Task], now: float) -> list[Task]:
        """A task for each of `slots` that is free, while there are fixtures."""
        free, left = slots - len(running), schedule.work(self._costs)
        each = (left + self.work_left(running, now)) / slots
        budget = each / math.ceil(each * self._pace / MAX_TASK_SECONDS)
        if (left / free - budget) * self._pace < MIN_TASK_SECONDS / 2:  # The rest would not be worth a task.
            budget = left / free
        tasks = [Task(now) for _ in range(free)]
        # Taking turns gives each task a similar mix, so a wrong guess delays all alike. Each portion fills a batch.
        while len(schedule) and (
            unfilled := [t for t in tasks if t.cost < budget and len(t.fixtures) < MAX_TASK_GAMES]
        ):
            task, pairing = min(unfilled, key=lambda t: t.cost), next(schedule.pairings())
            portion = min(MIN_GAMES, math.ceil((budget - task.cost) / self._cost(pairing)), schedule.due_now(pairing))
            task.fixtures += [schedule.take(pairing) for _ in range(portion)]
            task.cost += portion * self._cost(pairing)
        return [task for task in tasks if task.fixtures]

    def _cost(self, pairing: Pairing) -> float:
        return self._costs[pairing[0]] + self._costs[pairing[1]]
