"""Sharing out games of self-play, among threads or a cluster's tasks. Both give batches of finished games by number."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from arena.base.events import Emit, ignore
from arena.base.execution_options import ExecutionSettings
from arena.execution.compiling import ensure_compiled
from arena.execution.devices import thread_devices
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from players.learning.selfplay.data_games import DataGames, NumberedRows
from players.learning.selfplay.driver import Actor, Driver

Batches = Generator[list[NumberedRows], None, None]
_TASK_SECONDS, _MAX_TASK_GAMES = 60.0, 2000
"""The most that a task may hold. A stop loses the tasks in progress, but each must still fill a network's batches."""


def play_here(
    entrant: ResolvedEntrant,
    games: DataGames,
    numbers: Iterator[int],
    count: int,
    settings: ExecutionSettings,
    emit: Emit,
) -> Batches:
    """Play the `count` games of these numbers on threads, which all draw from the one iterator."""
    ensure_compiled(emit, [entrant], with_tactics=games.uses_tactics)
    devices = thread_devices(entrant, settings, emit)[:count]
    driver = Driver[NumberedRows]()

    def actor(device: str) -> Actor[NumberedRows]:
        width = min(games.agent.resources(gpu=device != "cpu").games, math.ceil(count / len(devices)))
        with entrant.one_thread():
            yield from games.actor(numbers, width, device, driver.is_stopped)

    with entrant.one_thread():
        yield from driver.run([actor(device) for device in devices])


def _play_task(
    games: DataGames,
    numbers: list[int],
    entrants: ResolvedEntrants,
    settings: ExecutionSettings,
    is_cancelled: Callable[[], bool],
) -> list[NumberedRows]:
    """Play games on a Dask worker. The entrant's agent is the one that knows where the weights lie there."""
    (entrant,) = entrants.values()
    assert entrant.agent is not None
    games, finished = replace(games, agent=entrant.agent), []
    with closing(play_here(entrant, games, iter(numbers), len(numbers), settings, ignore)) as batches:
        for batch in batches:
            finished += batch
            if is_cancelled():
                break
    return finished


class _SelfPlayTasks:
    """Games of self-play as a cluster's `TaskSource`. A task is a list of their numbers."""

    def __init__(self, entrant: ResolvedEntrant, games: DataGames, numbers: Iterator[int], count: int) -> None:
        self._entrant, self._games = entrant, games
        self._numbers, self._count, self._unassigned = numbers, count, count
        self._failed: list[list[int]] = []
        seconds_per_game = 2 * games.agent.resources(gpu=False).seconds_per_game
        self._max_size = min(_MAX_TASK_GAMES, math.ceil(_TASK_SECONDS / seconds_per_game))

    def has_work(self) -> bool:
        return bool(self._failed or self._unassigned)

    def next_tasks(self, threads: int, running: list[list[int]]) -> list[list[int]]:
        """Enough to have one more task than there are threads, which makes an adaptive cluster grow."""
        size, tasks = min(self._max_size, math.ceil(self._count / max(1, threads))), list[list[int]]()
        while self.has_work() and len(running) + len(tasks) <= threads:
            if self._failed:
                tasks.append(self._failed.pop())
            else:
                tasks.append(list(islice(self._numbers, size)))
                self._unassigned -= len(tasks[-1])
        return tasks

    def job(self, task: list[int]) -> tuple[Callable[..., Any], ResolvedEntrants]:
        return partial(_play_task, self._games, task), {self._entrant.name: self._entrant}

    def put_back(self, task: list[int]) -> None:
        self._failed.append(task)


def play_on_cluster(
    entrant: ResolvedEntrant,
    games: DataGames,
    numbers: Iterator[int],
    count: int,
    settings: ExecutionSettings,
    emit: Emit,
) -> Batches:
    from arena.execution.cluster import Cluster, Finished  # Dask is an extra.

    with closing(Cluster[list[int]](settings)) as cluster:
        for report in cluster.run(_SelfPlayTasks(entrant, games, numbers, count)):
            if isinstance(report, Finished):
                yield report.result
            elif report:
                emit(report)
            else:
                yield []
