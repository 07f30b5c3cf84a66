"""Parallel execution of self-play games, on local threads or as tasks on a Dask cluster."""

import logging
import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from arena.base.events import Emit, Notice, ignore
from arena.base.execution_options import ExecutionSettings
from arena.execution.compiling import ensure_compiled
from arena.execution.devices import thread_devices
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from players.inference.service import service_on
from players.learning.selfplay.data_games import DataGames, NumberedRows
from players.learning.selfplay.driver import Actor, Driver

Batches = Generator[list[NumberedRows], None, None]
_TASK_SECONDS, _MAX_TASK_GAMES = 60.0, 2000
"""The maximum size of a cluster task, in estimated seconds and in games.

Tasks should be small because an interruption loses those in progress, but large enough to fill a network's batches.
"""


def play_locally(
    entrant: ResolvedEntrant,
    games: DataGames,
    numbers: Iterator[int],
    count: int,
    settings: ExecutionSettings,
    emit: Emit,
) -> Batches:
    """Play self-play games on local threads.

    Args:
        entrant: The entrant that plays itself.
        games: The recipe for the games.
        numbers: The numbers of the games to play. All threads draw from this iterator, so it must be thread-safe.
        count: The number of items in `numbers`.
        settings: The execution options.
        emit: The event handler.

    Yields:
        Lists of `(number, rows)` pairs for the newly finished games. A list may be empty.
    """
    ensure_compiled(emit, [entrant], with_tactics=games.uses_tactics)
    devices = thread_devices(entrant, settings, emit)[:count]
    driver = Driver[NumberedRows]()
    services = {device: service_on(device, lambda text: emit(Notice(text, logging.WARNING))) for device in set(devices)}

    def actor(device: str) -> Actor[NumberedRows]:
        width = min(games.agent.resources(gpu=device != "cpu").games, math.ceil(count / len(devices)))
        with entrant.one_thread():
            yield from games.actor(numbers, width, services[device], driver.is_stopped)

    with entrant.one_thread():
        # The threads of a GPU share its network. Load it before they start, and hold it until they end.
        _held = [each.evaluator(spec) for each in services.values() if each.gpu for spec in games.agent.networks]
        yield from driver.run([actor(device) for device in devices])


def _play_task(
    games: DataGames,
    numbers: list[int],
    entrants: ResolvedEntrants,
    settings: ExecutionSettings,
    is_cancelled: Callable[[], bool],
) -> list[NumberedRows]:
    """Play one task's games on a Dask worker, using the agent in `entrants`, whose weight paths are valid there."""
    (entrant,) = entrants.values()
    assert entrant.agent is not None
    games, finished = replace(games, agent=entrant.agent), []
    with closing(play_locally(entrant, games, iter(numbers), len(numbers), settings, ignore)) as batches:
        for batch in batches:
            finished += batch
            if is_cancelled():
                break
    return finished


class _SelfPlayTasks:
    """A `TaskSource` that divides self-play games into cluster tasks. Each task is a list of game numbers."""

    def __init__(self, entrant: ResolvedEntrant, games: DataGames, numbers: Iterator[int], count: int) -> None:
        self._entrant, self._games = entrant, games
        self._numbers, self._count, self._unassigned = numbers, count, count
        self._failed: list[list[int]] = []
        seconds_per_game = 2 * games.agent.resources(gpu=False).seconds_per_game
        self._max_size = min(_MAX_TASK_GAMES, math.ceil(_TASK_SECONDS / seconds_per_game))

    def has_work(self) -> bool:
        return bool(self._failed or self._unassigned)

    def next_tasks(self, threads: int, running: list[list[int]]) -> list[list[int]]:
        """Return tasks to submit, keeping one more in flight than there are threads so that an adaptive
        cluster grows.
        """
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
    """Play self-play games on a Dask cluster. The arguments and the yielded lists are as for `play_locally`."""
    from arena.execution.cluster import Cluster, Finished  # Dask is an optional dependency.

    with closing(Cluster[list[int]](settings)) as cluster:
        for report in cluster.run(_SelfPlayTasks(entrant, games, numbers, count)):
            if isinstance(report, Finished):
                yield report.result
            elif report:
                emit(report)
            else:
                yield []
