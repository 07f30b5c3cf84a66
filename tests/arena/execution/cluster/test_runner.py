"""Running tasks on real Dask clusters."""

import asyncio
import os
import shutil
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil
import pytest
from distributed import Client, get_worker

from arena import Arena, ArenaError
from arena.base.execution_options import execution_settings
from arena.entrants.roster import resolve_all
from arena.execution.cluster import Cluster, Finished
from arena.execution.cluster.connection import SchedulerConnection
from arena.execution.pool import ProcessPool
from arena.scheduler.formats import TargetError
from records.db.database import open_store
from tests.support import plays, query, save_checkpoint, wait_for

pytestmark = pytest.mark.slow


def weights_on(worker):
    return {path.name for path in Path(worker.local_directory).glob("arena-weights/*/*")}


def test_a_cluster_plays_the_same_games_even_if_a_task_is_lost(arena, spawn, local_cluster):
    arena("register", save_checkpoint("net.pt"), "--sims", 2)
    league = ("tournament", "net", "mcts-20", "random", "--pairs", 30, "--seed", 1)
    arena(*league, "--name", "here")
    here = plays()
    cluster = local_cluster(2, processes=True)
    with Client(cluster) as client:
        workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    run = spawn(*league, "--name", "there", "--cluster", cluster.scheduler_address)
    wait_for(lambda: next((worker for worker in workers if worker.children()), None)).kill()
    assert "left the cluster; its tasks will be run again" in run.finish().err
    assert plays() == sorted(here * 2)


def test_a_worker_keeps_one_pool_for_all_its_tasks_and_ends_it_afterwards(compiled, local_cluster, monkeypatch):
    pools, admit = [], ProcessPool.admit
    monkeypatch.setattr(ProcessPool, "admit", lambda pool, *rest: (pools.append(pool), admit(pool, *rest)))
    monkeypatch.setattr("arena.execution.cluster.task_planner.MAX_TASK_GAMES", 2)
    Arena().tournament("random", "query", pairs=3, cluster=local_cluster(1))
    assert pools == [pools[0]] * 3
    wait_for(lambda: not pools[0].children and not pools[0].folder.exists())


def test_a_killed_client_leaves_nothing_on_the_workers(arena, spawn, local_cluster):
    arena("register", save_checkpoint("net.pt"), "--sims", 2)
    cluster, before = local_cluster(1), set(psutil.Process().children())
    run = spawn("tournament", "net", "random", "--pairs", 10_000, "--cluster", cluster.scheduler_address)
    wait_for(lambda: weights_on(cluster.workers[0]) and len(set(psutil.Process().children()) - before) > 2)
    run.process.kill()
    run.process.wait()
    wait_for(lambda: not weights_on(cluster.workers[0]) and set(psutil.Process().children()) <= before)


@pytest.mark.parametrize("broken", [1, 2])
def test_an_entrant_is_withdrawn_only_if_it_crashes_on_every_worker(compiled, local_cluster, monkeypatch, broken):
    cluster, start = local_cluster(2), ProcessPool.start
    bad = {worker.address for worker in list(cluster.workers.values())[:broken]}

    def start_badly(pool, module, *rest, **options):
        is_bad = get_worker().address in bad
        return start(pool, module.replace("worker", "missing") if is_bad else module, *rest, **options)

    def blame_query(policy, _loaded, _playing, _working_for, cause, voids):
        return policy.entrant_failed("query", cause, voids)

    monkeypatch.setattr(ProcessPool, "start", start_badly)
    monkeypatch.setattr("arena.execution.fault_policy.FaultPolicy.worker_lost", blame_query)
    monkeypatch.setattr("arena.execution.cluster.task_planner.MAX_TASK_GAMES", 2)
    result = Arena().tournament("random", "query", pairs=10, cluster=cluster)
    assert (result.played, result.withdrawn) == ((20, []) if broken == 1 else (0, ["query"]))
    assert any("cannot play query, so others will try" in cause for (cause,) in query("SELECT cause FROM faults"))


@pytest.mark.parametrize(("workers", "pairs"), [(None, 60), (5, 100)])
def test_the_formats_capacity_follows_the_cluster_unless_workers_is_given(local_cluster, monkeypatch, workers, pairs):
    def plan_batch(_format, _pending, capacity):
        raise ArenaError(f"{capacity.pairs} pairs")

    monkeypatch.setattr(TargetError, "plan_batch", plan_batch)
    with pytest.raises(ArenaError, match=f"^{pairs} pairs"):
        Arena().rate("query", cluster=local_cluster(1, threads_per_worker=3), workers=workers)


def test_an_adaptive_cluster_grows_from_nothing(arena, local_cluster):
    cluster = local_cluster(0)
    cluster.adapt(minimum=0, maximum=2)
    said = arena("tournament", "random", "query", "--pairs", 3, "--cluster", cluster.scheduler_address, "--json")
    assert said.json["total"] == 6
    assert "Waiting for workers" in said.err


class Numbers:
    """A source whose task number n calls `job(n, ...)` with the n-th group of entrants."""

    def __init__(self, job, groups):
        self.left, self._job, self._groups = list(range(len(groups))), job, groups

    def has_work(self):
        return bool(self.left)

    def next_tasks(self, threads, running):
        return [self.left.pop(0) for _ in range(min(threads - len(running), len(self.left)))]

    def job(self, task):
        return partial(self._job, task), self._groups[task]

    def put_back(self, task):
        self.left.insert(0, task)


def open_cluster(dask, **settings):
    """Return a `Cluster` that has checked all the workers."""
    cluster = Cluster(execution_settings(cluster=dask, **settings))
    wait_for(lambda: cluster._membership.check_new_workers() or len(cluster.workers.usable) == len(dask.workers))
    return closing(cluster)


def reports_of(cluster, source):
    """Return the finished tasks, and the text of everything else."""
    reports = list(filter(None, cluster.run(source)))
    finished = [report for report in reports if isinstance(report, Finished)]
    return finished, "\n".join(str(report) for report in reports if report not in finished)


def read_weights(_number, entrants, *_rest):
    return [len(entrant.weights.read()) for entrant in entrants.values()]


def fail_on(addresses, number, *_rest):
    if get_worker().address in addresses:
        raise OSError(28, "No space left on device")
    time.sleep(0.2)
    return number


def hang_on(address, number, _entrants, _settings, is_cancelled):
    while get_worker().address == address and not is_cancelled():
        time.sleep(0.05)
    return number


def test_an_adaptive_cluster_is_asked_for_hundreds_of_threads(local_cluster):
    dask = local_cluster(1)
    with open_cluster(dask) as cluster:
        reports = cluster.run(Numbers(partial(hang_on, dask.workers[0].address), [{}]), lambda: 300)
        wait_for(lambda: next(reports) or dask.scheduler.adaptive_target() >= 300)
    wait_for(lambda: not dask.scheduler.tasks)


def test_one_bad_worker_is_excluded_and_named(local_cluster):
    dask = local_cluster(2)
    bad = dask.workers[0].address
    with open_cluster(dask) as cluster:
        finished, said = reports_of(cluster, Numbers(partial(fail_on, [bad]), [{}] * 8))
    assert sorted(each.result for each in finished) == list(range(8))
    assert said.count("a task failed") == 3
    assert f"the worker at {bad} failed 3 times in a row (No space left on device)" in said


def test_a_cluster_of_only_bad_workers_is_an_error(local_cluster):
    dask = local_cluster(2)
    source = Numbers(partial(fail_on, list(dask.scheduler.workers)), [{}])
    with open_cluster(dask, stall_timeout=2) as cluster, pytest.raises(ArenaError, match=r"no worker .*No space left"):
        reports_of(cluster, source)


def test_an_overdue_task_is_also_given_to_another_worker_and_counted_once(local_cluster):
    dask = local_cluster(2)
    with open_cluster(dask, stall_timeout=2) as cluster:
        finished, _ = reports_of(cluster, Numbers(partial(hang_on, dask.workers[0].address), [{}] * 2))
    assert sorted(each.result for each in finished) == [0, 1]


@pytest.fixture
def networks():
    """Two networks, each as a task's entrants."""
    for seed, name in enumerate("ab"):
        Arena().register(save_checkpoint(f"{name}.pt", seed), name=name)
    with open_store(Path("arena.db"), "read", print, print) as store:
        return [resolve_all(store, [name]) for name in "ab"]


@pytest.fixture
def uploads(monkeypatch):
    """Counts the files that go through the scheduler, by worker."""
    counts, upload = Counter(), SchedulerConnection.upload
    monkeypatch.setattr(SchedulerConnection, "upload", lambda *call: (counts.update([call[2]]), upload(*call))[1])
    return counts


def test_a_model_is_uploaded_once_and_goes_only_where_it_is_needed(local_cluster, networks, uploads):
    dask, (a, b) = local_cluster(4), networks
    with open_cluster(dask) as cluster:
        reports_of(cluster, Numbers(read_weights, [a, a, b]))
        reports_of(cluster, Numbers(read_weights, [b, a, a]))
        assert sorted(len(weights_on(worker)) for worker in dask.workers.values()) == [0, 1, 1, 1]
    assert uploads.total() == 2
    wait_for(lambda: not any(map(weights_on, dask.workers.values())))


def test_a_worker_that_dies_while_weights_are_sent_does_not_end_the_call(local_cluster, networks, monkeypatch):
    dask, upload, victims = local_cluster(2), SchedulerConnection.upload, []

    def die_first(connection, data, address):
        if not victims:
            victims.extend(worker for worker in dask.workers.values() if worker.address == address)
            dask.sync(victims[0].close)
        return upload(connection, data, address)

    monkeypatch.setattr(SchedulerConnection, "upload", die_first)
    with open_cluster(dask) as cluster:
        finished, said = reports_of(cluster, Numbers(read_weights, [networks[0]] * 2))
    assert len(finished) == 2
    assert victims[0].address in said


def test_a_worker_that_cannot_reach_its_peers_gets_its_own_copy(local_cluster, networks, uploads):
    dask = local_cluster(2)

    async def never_answer(*_arguments, **_keywords):
        await asyncio.Event().wait()

    with open_cluster(dask, stall_timeout=2) as cluster:
        for worker in dask.workers.values():
            worker.gather_dep = never_answer
        finished, _ = reports_of(cluster, Numbers(read_weights, [networks[0]]))
        (holder,) = uploads
        cluster.workers.excluded[holder] = "to leave only the other"
        finished += reports_of(cluster, Numbers(read_weights, [networks[0]]))[0]
    assert len({each.worker for each in finished}) == 2
    assert uploads.total() == 2


def test_weights_that_were_cleaned_away_are_sent_again(local_cluster, networks):
    dask = local_cluster(1)
    with open_cluster(dask) as cluster:
        reports_of(cluster, Numbers(read_weights, networks[:1]))
        shutil.rmtree(Path(dask.workers[0].local_directory, "arena-weights"))
        finished, said = reports_of(cluster, Numbers(read_weights, networks[:1]))
    assert len(finished) == 1
    assert said.count("a task failed") == 1


@pytest.fixture
def other_version():
    """A folder that, first on a process's path, makes it have a version of the arena with none of our modules."""
    Path("other/pathogen_arena-0.1.dist-info").mkdir(parents=True)
    Path("other/pathogen_arena-0.1.dist-info/METADATA").write_text("Name: pathogen-arena\nVersion: 0.1\n")
    Path("other/arena.py").touch()
    return Path("other").absolute()


def test_a_scheduler_of_another_version_is_named(spawn, local_cluster, other_version, monkeypatch):
    cluster = local_cluster(0)
    monkeypatch.syspath_prepend(other_version)  # The scheduler runs in this process.
    run = spawn("tournament", "random", "query", "--cluster", cluster.scheduler_address).finish(1)
    assert f"the scheduler at {cluster.scheduler_address} has 0.1" in run.err
    assert not cluster.scheduler.transition_log


def test_a_worker_of_another_version_is_named_and_sent_nothing(arena, local_cluster, other_version):
    cluster = local_cluster(1, processes=True, preload=[f"import sys\nsys.path.insert(0, {str(other_version)!r})"])
    said = arena(
        "tournament", "random", "query", "--cluster", cluster.scheduler_address, "--stall-timeout", 2, status=1
    )
    (worker,) = cluster.scheduler.workers
    assert f"the worker at {worker} has 0.1" in said.error
    assert not any(step[0].startswith("arena-play") for step in cluster.scheduler.transition_log)
