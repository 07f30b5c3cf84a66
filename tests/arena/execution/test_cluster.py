import os

import psutil
from distributed import Client, LocalCluster

from tests.support import LOOPBACK, plays, save_checkpoint, wait_for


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
    assert len(starts) == 2 and plays() == sorted(here * 2)


def test_an_adaptive_cluster_is_given_tasks_before_it_has_workers(arena):
    with LocalCluster(n_workers=0, threads_per_worker=1, **LOOPBACK) as cluster:
        cluster.adapt(minimum=0, maximum=2)
        said = arena("tournament", "random", "query", "--pairs", 3, "--cluster", cluster.scheduler_address, "--json")
    assert said.json["total"] == 6 and "Waiting for workers" in said.err
