"""Cutting a schedule into tasks for a cluster, sized so that all workers finish at about the same time."""

import math
from dataclasses import dataclass, field

from arena.execution.schedule import Fixture, Pairing, Schedule
from arena.execution.types import ResolvedEntrants
from arena.execution.worker_slots import MIN_GAMES

MAX_TASK_SECONDS, MIN_TASK_SECONDS = 90.0, 15.0
"""The range of a task's duration. A short task has thin batches, and a lost task must be played again from
its start.
"""
MAX_TASK_GAMES = 20_000
MAX_FIRST_TASKS = 8
"""The most tasks to submit to a cluster that has no workers yet."""


@dataclass(slots=True)
class Task:
    """The fixtures that one thread of a cluster plays together. `cost` is their CPU seconds according to the cost
    model.
    """

    began: float
    fixtures: list[Fixture] = field(default_factory=list)
    cost: float = 0.0


class TaskPlanner:
    """Sizes tasks by the cost model, corrected by how long the finished tasks really took."""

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
        """Return how many tasks to keep submitted. An adaptive cluster adds workers only while tasks are waiting."""
        seconds = schedule.work(self._costs) * self._pace
        if not threads:
            return min(math.ceil(seconds / MIN_TASK_SECONDS), MAX_FIRST_TASKS)
        if seconds <= 2 * threads * MAX_TASK_SECONDS:
            return threads  # Towards the end none waits, so that the last tasks can be cut to finish together.
        return threads + math.ceil(threads / 4)

    def work_left(self, running: list[Task], now: float) -> float:
        """Return the estimated CPU seconds that the running tasks still need."""
        return sum(max(0.0, task.cost - (now - task.began) / self._pace) for task in running)

    def plan(self, schedule: Schedule, slots: int, running: list[Task], now: float) -> list[Task]:
        """Take fixtures from the schedule to make new tasks, until `slots` tasks are in progress or the schedule is
        empty.
        """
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
