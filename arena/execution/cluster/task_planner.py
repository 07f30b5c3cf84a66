"""Splitting scheduled games into tasks for a cluster, by the factoring method (Hummel, Schonberg and Flynn, 1992).

Each task takes a fixed fraction of a thread's share of the queued work. Tasks thus shrink as the queue drains, and the
threads finish together even if the costs were guessed wrongly.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice

from arena.execution.schedule import Fixture, Pairing, Schedule, pairing_of
from arena.execution.worker_slots import MIN_GAMES

MAX_TASK_SECONDS, MIN_TASK_SECONDS = 90.0, 6.0
"""The longest and the shortest duration, in seconds, that a cluster task is normally planned for.

A long task wastes more work if its worker is lost. A short one has too few games to fill the networks' batches.
"""
_SPREAD_SECONDS = 0.25
"""The shortest task, in seconds, when there is too little work to give every thread a task of normal length."""
MAX_TASK_GAMES, _MIN_TASK_GAMES = 20_000, 8
_FACTOR = 2
_OVERRUN = 0.5
"""The fraction by which a task may exceed its planned duration, to keep two entrants' games in one task."""
_SECONDS_PER_NEW_THREAD = 15.0
"""The seconds of queued work for which an autoscaling cluster is asked for one more thread."""
_RECENT_ENTRANTS, _PAIRINGS_SEARCHED = 16, 500
"""Limits on the search for queued games whose networks a worker already has.

The search considers the worker's last `_RECENT_ENTRANTS` entrants, and scans at most `_PAIRINGS_SEARCHED` pairings.
"""
_THIN_WAVE = 0.2
"""The share of a pairing's queued games below which a task also takes games that are not due yet.

Games are queued in waves, which are played in order. If only 2 of a pairing's 100 queued games are in the current wave,
a task takes some from later waves too, so that the networks' batches are fuller.
"""


@dataclass(slots=True)
class Task:
    """The scheduled games (fixtures) that one thread of a cluster plays together.

    Attributes:
        began: When the task was created, in seconds.
        fixtures: Its games.
        entrants: The names of the entrants in those games.
        cost: The games' CPU seconds according to the cost model.
    """

    began: float
    fixtures: list[Fixture] = field(default_factory=list)
    entrants: list[str] = field(default_factory=list)
    cost: float = 0.0


class TaskPlanner:
    """Sizes tasks by the cost model, corrected by how long the finished tasks really took.

    Args:
        costs: Each entrant's estimated CPU seconds for its side of a game.
    """

    def __init__(self, costs: Mapping[str, float]) -> None:
        self._costs = costs
        self._guessed = self._taken = _SECONDS_PER_NEW_THREAD

    @property
    def _pace(self) -> float:
        return self._taken / self._guessed

    def task_finished(self, task: Task, seconds: float) -> None:
        self._guessed += task.cost
        self._taken += seconds

    def threads_wanted(self, schedule: Schedule) -> int:
        """Return the number of threads that it would be worth starting for the queued fixtures."""
        return min(math.ceil(schedule.work(self._costs) * self._pace / _SECONDS_PER_NEW_THREAD), len(schedule))

    def work_left(self, running: list[Task], now: float) -> float:
        """Return the estimated CPU seconds that the running tasks still need."""
        return sum(max(0.0, task.cost - (now - task.began) / self._pace) for task in running)

    def plan(
        self, schedule: Schedule, threads: int, busy: int, free: Sequence[Sequence[str]], now: float
    ) -> list[Task]:
        """Take fixtures from the schedule to make a task for each free thread, until the fixtures run out.

        Args:
            schedule: The queued fixtures.
            threads: The cluster's number of threads.
            busy: How many of them have a task.
            free: For each thread that can start now, the entrants whose weights its worker has, with the newest last.
            now: The current time, in seconds.
        """
        if not free:
            return []
        seconds = schedule.work(self._costs) * self._pace
        worthwhile = max(MIN_TASK_SECONDS, _MIN_TASK_GAMES * seconds / max(len(schedule), 1))
        shortest = max(min(worthwhile, seconds / (threads - busy)), _SPREAD_SECONDS)
        budget = min(max(seconds / (_FACTOR * threads), shortest), MAX_TASK_SECONDS) / self._pace
        return [self._cut(schedule, budget, held[-_RECENT_ENTRANTS:], now) for held in free if len(schedule)]

    def _cut(self, schedule: Schedule, budget: float, held: Sequence[str], now: float) -> Task:
        """Take about `budget` CPU seconds of games from the schedule, and return them as a task.

        The task involves as few entrants as possible, so that each network evaluates large batches. It prefers the
        entrants in `held`, whose weights the worker already has.
        """
        task = Task(now)
        while len(schedule) and len(task.fixtures) < MAX_TASK_GAMES:
            pairing = _nearest_pairing(schedule.first_wave, task.entrants[-_RECENT_ENTRANTS:], held)
            cost = self._costs[pairing[0]] + self._costs[pairing[1]]
            due, queued = schedule.due_now(pairing), schedule.counts[pairing]
            available = min(max(due, MIN_GAMES), queued) if due < _THIN_WAVE * queued else due
            room = (budget - task.cost) / cost
            # Splitting a pairing thins the batches of both parts, so a task may rather miss its budget by a little.
            if task.fixtures and room < min(available, MIN_GAMES) / 2:
                break
            games = available if (available - room) * cost <= _OVERRUN * budget else max(round(room), 1)
            games = min(games, MAX_TASK_GAMES - len(task.fixtures))
            task.fixtures += [schedule.take(pairing) for _ in range(games)]
            task.entrants += [name for name in pairing if name not in task.entrants]
            task.cost += games * cost
        return task


def _nearest_pairing(wave: Collection[Pairing], playing: Sequence[str], held: Sequence[str]) -> Pairing:
    """Choose the pairing (two entrants) whose games to add to a task next, so that the fewest new weights are loaded.

    Args:
        wave: The pairings whose games are due next.
        playing: The entrants that are already in the task.
        held: The entrants whose weights the worker already has, with the most recent last.
    """
    known = dict.fromkeys([*playing, *reversed(held)])
    if found := next((each for names in combinations(known, 2) if (each := pairing_of(*names)) in wave), None):
        return found
    near = known.keys() & playing or known.keys()
    searched = islice(wave, _PAIRINGS_SEARCHED if near else 0)
    return next((each for each in searched if each[0] in near or each[1] in near), next(iter(wave)))
