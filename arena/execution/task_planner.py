"""Cutting a schedule into a cluster's tasks, such that all workers finish together. Nothing here runs one."""

import math
from dataclasses import dataclass, field

from arena.execution.schedule import Fixture, Pairing, Schedule
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from arena.execution.worker_pool import MIN_GAMES

LONGEST, SHORTEST = 90.0, 15.0
"""Seconds. A task starts its own processes, so short ones waste time; a lost one is played again."""
MAX_GAMES = 20_000
_DECISIONS = 30
"""For each side, in a usual game."""


@dataclass(slots=True)
class Task:
    began: float
    fixtures: list[Fixture] = field(default_factory=list)
    cost: float = 0.0


def _cost(contender: ResolvedEntrant) -> float:
    """A rough guess of the seconds that it takes for one game."""
    per_simulation = 1.5e-5 + contender.weights.parameters / 1.7e9 if contender.weights else 7e-6
    return 0.001 + _DECISIONS * ((contender.entrant.sims or 0) + 1) * per_simulation


class TaskPlanner:
    def __init__(self, contenders: ResolvedEntrants) -> None:
        self._costs = {name: _cost(contender) for name, contender in contenders.items()}
        self._guessed = self._taken = SHORTEST

    def note(self, finished: Task, now: float) -> None:
        """Correct the guesses by how long a task really took."""
        self._guessed += finished.cost
        self._taken += now - finished.began

    def deal(self, schedule: Schedule, slots: int, running: list[Task], now: float) -> list[Task]:
        """A share for each free slot, while there are fixtures."""
        pace, free = self._taken / self._guessed, slots - len(running)
        left = sum(self._cost(pairing) * schedule.count(pairing) for pairing in schedule.pairings())
        each = (left + sum(max(0.0, share.cost - (now - share.began) / pace) for share in running)) / slots
        budget = each / math.ceil(each * pace / LONGEST)
        if (left / free - budget) * pace < SHORTEST / 2:  # The rest would not be worth a task.
            budget = left / free
        shares = [Task(now) for _ in range(free)]
        # Dealing in hands gives the shares a like mix, so a wrong guess delays all alike. A hand fills a batch.
        while len(schedule) and (wanting := [s for s in shares if s.cost < budget and len(s.fixtures) < MAX_GAMES]):
            share, pairing = min(wanting, key=lambda s: s.cost), next(iter(schedule.pairings()))
            fitting = math.ceil((budget - share.cost) / self._cost(pairing))
            hand = min(MIN_GAMES, fitting, schedule.count(pairing))
            share.fixtures += [schedule.take(pairing) for _ in range(hand)]
            share.cost += hand * self._cost(pairing)
        return [share for share in shares if share.fixtures]

    def _cost(self, pairing: Pairing) -> float:
        return self._costs[pairing[0]] + self._costs[pairing[1]]
