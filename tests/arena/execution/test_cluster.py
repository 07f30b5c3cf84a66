import math
import os
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

from arena import ArenaError
from arena.base.execution_options import execution_settings
from arena.execution.cluster import Cluster
from tests.support import LOOPBACK, plays, save_checkpoint, wait_for

pytestmark = pytest.mark.slow


def test_a_cluster_plays_the_same_games_even_if_a_task_is_lost(arena, spawn):
    arena("register", save_checkpoint("net.pt"), "--sims", 2)
    league = ("tournament", "net", "mcts-20", "random", "--pairs", 30, "--seed", 1)
    arena(*league, "--name", "here")
    here = plays()
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster, Client(cluster) as client:
        workers = {address: psutil.Process(pid) for address, pid in client.run(os.getpid).items()}
        run = spawn(*league, "--name", "there", "--cluster", cluster.scheduler_address)
        # A task's first child needs seconds to load, and a frozen worker cannot report the task as done.
        address = wait_for(lambda: next((address for address in workers if workers[address].children()), None))
        workers[address].suspend()
        (task,) = client.processing()[address]
        workers[address].kill()
        run.finish()
        starts = [step for step in cluster.scheduler.story(task) if step[2] == "processing"]
        kept = client.run(lambda dask_worker: list(Path(dask_worker.local_directory).glob("arena-weights/*")))
    assert not any(kept.values())
    assert len(starts) == 2 and plays() == sorted(here * 2)


def test_an_adaptive_cluster_is_given_tasks_before_it_has_workers(arena):
    with LocalCluster(n_workers=0, threads_per_worker=1, **LOOPBACK) as cluster:
        cluster.adapt(minimum=0, maximum=2)
        said = arena("tournament", "random", "query", "--pairs", 3, "--cluster", cluster.scheduler_address, "--json")
    assert said.json["total"] == 6 and "Waiting for workers" in said.err


@pytest.fixture
def other_version():
    """A folder that, first on a process's path, makes it have a version of the arena with none of our modules."""
    Path("other/pathogen_arena-0.1.dist-info").mkdir(parents=True)
    Path("other/pathogen_arena-0.1.dist-info/METADATA").write_text("Name: pathogen-arena\nVersion: 0.1\n")
    Path("other/arena.py").touch()
    return Path("other").absolute()


def first_on_the_path(folder):
    """A worker's `preload`."""
    return [f"import sys\nsys.path.insert(0, {str(folder)!r})"]


def test_a_scheduler_of_another_version_is_named(spawn, other_version, monkeypatch):
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        monkeypatch.syspath_prepend(other_version)  # The scheduler runs in this process.
        run = spawn("tournament", "random", "query", "--cluster", cluster.scheduler_address).finish(1)
        assert f"the scheduler at {cluster.scheduler_address} has 0.1" in run.err
        assert not cluster.scheduler.transition_log


def test_the_first_worker_of_an_adaptive_cluster_is_checked_before_it_is_sent_anything(arena, other_version):
    with LocalCluster(
        n_workers=0, threads_per_worker=1, preload=first_on_the_path(other_version), **LOOPBACK
    ) as cluster:
        cluster.adapt(minimum=0, maximum=1, wait_count=100)
        said = arena("selfplay", "starter", "--out", "a.npz", "--cluster", cluster.scheduler_address, status=1)
        (worker,) = cluster.scheduler.workers
    assert f"the worker at {worker} has 0.1" in said.error


def wait_to_be_cancelled(_entrants, _options, is_cancelled):
    while not is_cancelled():
        time.sleep(0.05)


class EndlessTasks:
    """A source that keeps `wanted` tasks going."""

    wanted = 1

    def has_work(self):
        return True

    def next_tasks(self, _threads, running):
        return ["task"] * (self.wanted - len(running))

    def job(self, _task):
        return wait_to_be_cancelled, {}


def test_a_late_worker_that_takes_a_task_before_it_is_checked_is_named(other_version, monkeypatch):
    monkeypatch.setattr("arena.execution.cluster._SURVEY_SECONDS", math.inf)
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as dask,
        closing(Cluster(execution_settings(cluster=dask.scheduler_address))) as cluster,
    ):
        reports = cluster.run(source := EndlessTasks())
        wait_for(lambda: next(reports) or cluster.tasks)
        dask.new_spec["options"]["preload"] = first_on_the_path(other_version)
        dask.scale(2)
        dask.wait_for_workers(2)
        source.wanted = 2
        with pytest.raises(ArenaError, match=r"the worker at \S+ has 0\.1"):
            wait_for(lambda: next(reports))
