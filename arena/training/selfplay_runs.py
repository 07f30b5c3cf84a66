"""Sharing out games of self-play, among threads or a cluster's tasks. Both give batches of finished games by number."""

import math
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from arena.events import Emit, Fault, Notice, ignore
from arena.execution.compiling import ensure_compiled
from arena.execution.devices import worker_devices
from arena.execution.types import ResolvedEntrant, ResolvedEntrants, RunOptions
from players.agents.specs import NetworkSpec
from players.training.data_games import DataGames
from players.training.rows import Rows

Batches = Generator[dict[int, Rows], None, None]
_WAIT_SECONDS = 0.1
_TASK_SECONDS, _MAX_TASK_GAMES = 60.0, 2000
"""A stop loses the tasks in progress, so they are short; but each must still fill a network's batches."""


def _exact_throughout(device: str) -> AbstractContextManager[None]:
    """Torch's precision belongs to the process, so one thread must not put it back while another is evaluating."""
    if device == "cpu":
        return nullcontext()
    import torch

    from players.networks.devices import exact_fp32

    return exact_fp32(torch.device(device))


def play_here(entrant: ResolvedEntrant, games: DataGames, count: int, options: RunOptions, emit: Emit) -> Batches:
    """The searches and torch run without the GIL, so threads keep the cores busy."""
    ensure_compiled(emit, [entrant], with_tactics=games.is_balanced)
    devices = worker_devices({entrant.name: entrant}, options, emit)[:count]
    numbers, stop, finished = iter(range(count)), threading.Event(), queue.SimpleQueue[tuple[int, Rows]]()

    def work(device: str) -> None:
        with entrant.one_thread():
            for game in games.play(numbers, _width(games, device, count / len(devices)), device, stop.is_set):
                finished.put(game)

    with entrant.one_thread(), _exact_throughout(devices[0]), ThreadPoolExecutor(len(devices)) as pool:
        try:
            running = {pool.submit(work, device) for device in devices}
            while running:
                done, running = wait(running, _WAIT_SECONDS)
                yield dict(finished.get() for _ in range(finished.qsize()))
                for future in done:
                    future.result()
        finally:
            stop.set()


def _width(games: DataGames, device: str, share: float) -> int:
    resources = games.agent.resources(gpu=device != "cpu")
    return max(1, min(resources.games, math.ceil(share)))


def _play_task(
    games: DataGames,
    numbers: Iterable[int],
    options: RunOptions,
    entrants: ResolvedEntrants,
    is_cancelled: Callable[[], bool],
) -> dict[int, Rows]:
    """Runs on a Dask worker."""
    (entrant,) = entrants.values()
    if isinstance(games.agent, NetworkSpec) and entrant.weights:
        games = replace(games, agent=msgspec.structs.replace(games.agent, weights=entrant.weights))
    ensure_compiled(ignore, [entrant], with_tactics=games.is_balanced)
    (device,) = worker_devices(entrants, options, ignore)
    with entrant.one_thread():
        return dict(games.play(numbers, _width(games, device, _MAX_TASK_GAMES), device, is_cancelled))


def play_on_cluster(entrant: ResolvedEntrant, games: DataGames, count: int, options: RunOptions, emit: Emit) -> Batches:
    from arena.execution.cluster import Cluster  # Dask is an extra.

    most = min(_MAX_TASK_GAMES, math.ceil(_TASK_SECONDS / (2 * games.agent.resources(gpu=False).seconds_per_game)))
    waiting, tasks, had_threads = [range(count)], dict[Any, range](), True
    with closing(Cluster(options.cluster)) as cluster:
        while waiting or tasks:
            if not (threads := cluster.count_threads()) and had_threads:
                emit(Notice(f"Waiting for workers at {cluster.address}."))
            had_threads = threads > 0
            # One more task than there are threads makes an adaptive cluster grow.
            size = min(most, math.ceil(count / max(1, threads)))
            while waiting and len(tasks) <= threads:
                numbers = waiting.pop()
                waiting += filter(None, [numbers[size:]])
                job = partial(_play_task, games, numbers[:size], cluster.options_for_a_task(options))
                tasks[cluster.submit(job, {entrant.name: entrant})] = numbers[:size]
            time.sleep(_WAIT_SECONDS)
            finished: dict[int, Rows] = {}
            for future in [future for future in tasks if future.done()]:
                numbers = tasks.pop(future)
                if isinstance(result := cluster.result(future), Fault):
                    emit(result)
                    waiting.append(numbers)
                else:
                    finished |= result
            yield finished
