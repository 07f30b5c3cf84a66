"""A simulated cluster that runs the real format of `rate`, the real task cutter and the real choice of workers.

`python -m tests.arena.execution.cluster.simulation [TRIALS [SIMS...]]` prints the figures of docs/clusters.md.
"""

import functools
import heapq
import math
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from arena.entrants.roster import resolve_all
from arena.execution.cluster.executor import ScheduleTasks
from arena.execution.cluster.runner import TICK_SECONDS
from arena.execution.cluster.task_planner import TaskPlanner
from arena.execution.cluster.workers import ClusterWorker, TaskNeeds, WorkerTable
from arena.execution.schedule import Fixture, Schedule, pairing_of
from arena.ratings import LADDER
from arena.scheduler.formats import Capacity, GameScore, TargetError
from arena.scheduler.session import PAIRS_PER_CORE
from tests.arena.ratings.leagues import generations

# Measured, in seconds. The network is an 8×108, whose file has 6.9 MB.
SECONDS_PER_SIMULATION = 0.325 / 21
"""The cost model's figure for one side of a game."""
POOL_START, NETWORK_LOAD, STORING_A_GAME = 1.7, 0.05, 1 / 5500
THIN_BATCH = 2.3
"""A position in a batch of n costs 1 + THIN_BATCH / n times as much as one in a full batch."""
# Assumed, in seconds.
TASK_LATENCY, CLIENT_TIME_PER_TASK = 0.05, 0.002
UPLOAD, PEER_COPY = 6.9 / 500, 6.9 / 250
"""The time for one file to pass through the scheduler, one at a time, and for it to go from one worker to another."""
GAME_LENGTH_SPREAD, ENTRANT_SPREAD = 0.35, 0.2
"""The log-normal spread of games' lengths, and of entrants' true costs around the cost model's."""


@dataclass
class Figures:
    """`playing` and `in_full_batches` are shares of all the threads' time. The second discounts thin batches."""

    games: int
    seconds: float
    playing: float
    in_full_batches: float
    copies: int


class SimulatedCluster:
    """Workers with one thread each, which say when a task would end."""

    def __init__(self, threads, costs, seed):
        self.table, self.random = WorkerTable(), np.random.default_rng([seed, 2])
        self.table.connected = {n: ClusterWorker(str(n), str(n), 1, str(n), is_checked=True) for n in range(threads)}
        self.true_costs = {name: cost * self._spread(ENTRANT_SPREAD) for name, cost in costs.items()}
        self.playing = self.in_full_batches = self.uplink_free_at = 0.0
        self.copies, self.loaded, self.uploaded_at = 0, {}, {}

    def _spread(self, sigma):
        return self.random.lognormal(-(sigma**2) / 2, sigma)

    def run(self, worker, task, networks, now):
        """Return when the task ends, and the seconds that the worker reports for it."""
        missing = [name for name in networks if name not in worker.files]
        for name in missing:
            if name not in self.uploaded_at:
                self.uploaded_at[name] = self.uplink_free_at = max(self.uplink_free_at, now) + UPLOAD
        begins = max([now, *map(self.uploaded_at.get, missing)]) + PEER_COPY * len(missing) + TASK_LATENCY
        self.copies += len(missing)
        worker.files.update(missing)
        seconds = POOL_START * (worker not in self.loaded)
        seconds += NETWORK_LOAD * len(set(networks) - self.loaded.get(worker, set()))
        self.loaded[worker] = set(networks)
        work, games = defaultdict(float), Counter()
        for fixture in task.fixtures:
            length = self._spread(GAME_LENGTH_SPREAD)
            for name in fixture.pairing:
                work[name] += length * self.true_costs[name]
                games[name] += 1
        # A network is to move in half of its games.
        thinness = sum(work[name] * THIN_BATCH / max(1, games[name] / 2) for name in networks)
        self.in_full_batches += sum(work.values())
        self.playing += sum(work.values()) + thinness
        seconds += sum(work.values()) + thinness
        return begins + seconds, seconds


def field(size, sims, seed):
    """Return a league of `size` generations, the goal of `rate` for it, and the cost model's figures."""
    league = generations(size, min(600, 12 * size), seed)
    costs = {name: entrant.seconds_per_game for name, entrant in resolve_all(None, list(LADDER)).items()}
    costs |= {name: SECONDS_PER_SIMULATION * (sims + 1) for name in league.elo if name not in LADDER}
    return league, replace(league.goal(), costs=costs), costs


@functools.cache
def games_on_one_machine(size, sims, seed, cores=16):
    league, goal, _ = field(size, sims, seed)
    league.capacity = PAIRS_PER_CORE * cores
    assert league.play_to(goal).reached
    return league.games


def rate_on_cluster(size, threads, sims, seed, planning_seconds=None):
    """Rate a field as the scheduling loop would. A plan takes its real CPU time, unless `planning_seconds` is given."""
    league, goal, costs = field(size, sims, seed)
    format, cluster = TargetError(goal, league, {}, {}), SimulatedCluster(threads, costs, seed)
    schedule, planner, order = Schedule(), TaskPlanner(costs), count()
    source = ScheduleTasks(schedule, {}, planner, cluster.table, set())
    now, running, news, blocks, planned_at = 0.0, [], [], [], math.inf
    while planned_at < math.inf or not format.is_done:
        turn_began = now
        while running and running[0][0] <= turn_began:
            *_, worker, task, seconds = heapq.heappop(running)
            worker.tasks -= 1
            planner.task_finished(task, seconds)
            news += task.fixtures
            now += STORING_A_GAME * len(task.fixtures)
        if planned_at <= now:
            for block in blocks:
                schedule.add(
                    pairing_of(*block.pairing), (Fixture(*game, None, 0) for game in block), len(block), block.wave
                )
            planned_at = math.inf
        if planned_at == math.inf:
            while news:
                fixture = news.pop()
                format.add_result(GameScore(fixture.doctor, fixture.plague, fixture.number, 0, 0, 0))
            if format.can_plan:
                began = time.process_time()
                blocks = format.next_fixtures(Capacity(PAIRS_PER_CORE * threads))
                planned_at = now + (planning_seconds or time.process_time() - began)
        tasks = source.next_tasks(threads, running) if source.has_work() else []
        needs = [TaskNeeds(task.entrants, [name for name in task.entrants if name not in LADDER]) for task in tasks]
        for task, need, worker in zip(tasks, needs, cluster.table.place(needs) if tasks else [], strict=True):
            now += CLIENT_TIME_PER_TASK
            ends, seconds = cluster.run(worker, task, need.files, now)
            heapq.heappush(running, (ends, next(order), worker, task, seconds))
        next_event = min(running[0][0] if running else math.inf, planned_at)
        now = max(now, next_event if next_event < math.inf else now) + TICK_SECONDS / 2
    assert format.has_reached_goal
    total = threads * now
    return Figures(league.games, now, cluster.playing / total, cluster.in_full_batches / total, cluster.copies)


def print_figures(trials=5, *budgets):
    print("sims threads  seconds  playing (lowest)  in full batches  games over one machine (highest)  files a worker")
    for sims in budgets or (20, 200):
        alone = np.array([games_on_one_machine(200, sims, seed) for seed in range(trials)])
        print(f"one machine plays {alone.mean():,.0f} games")
        for threads in (100, 1000):
            runs = [rate_on_cluster(200, threads, sims, seed) for seed in range(trials)]
            games, seconds, playing, full, copies = np.array([list(vars(run).values()) for run in runs]).T
            print(
                f"{sims:4} {threads:7} {seconds.mean():8.0f} {playing.mean():8.1%} ({playing.min():.1%})"
                f"{full.mean():18.1%} {(games / alone).mean():23.3f} ({(games / alone).max():.3f})"
                f"{copies.mean() / threads:18.0f}",
                flush=True,
            )


if __name__ == "__main__":
    print_figures(*map(int, sys.argv[1:]))
