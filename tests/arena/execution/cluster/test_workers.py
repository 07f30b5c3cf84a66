"""Who is blamed for a failure, and which worker gets a task."""

import pytest

from arena import ArenaError
from arena.execution.cluster.workers import ClusterWorker, TaskNeeds, WorkerTable

ANY_TASK = TaskNeeds(["a", "b"], [])


def table_of(*hosts, threads=1):
    table = WorkerTable()
    table.connected = {n: ClusterWorker(f"w{n}", host, threads, f"nanny{n}", True) for n, host in enumerate(hosts)}
    return table, *table.connected.values()


def test_a_worker_that_keeps_failing_is_excluded_and_named():
    table, bad, good = table_of("x", "y")
    for _ in range(3):
        table.task_failed(bad, "disk full")
    assert table.excluded == {"nanny0": "the worker at w0 failed 3 times in a row (disk full)"}
    assert table.place([ANY_TASK] * 2) == [good, None]


def test_a_finished_task_clears_a_workers_failures():
    table, worker = table_of("x")
    for _ in range(50):
        table.task_failed(worker, "")
        table.task_failed(worker, "")
        table.task_finished(worker)
    assert table.usable == [worker]


def test_a_worker_keeps_its_failures_when_its_nanny_restarts_it():
    table = WorkerTable()
    for restart in range(3):
        table.connected = {restart: ClusterWorker(f"w{restart}", "x", 1, "nanny", True)}
        table.task_failed(table.connected[restart], "it left the cluster")
    assert not table.usable


def test_a_bad_machine_with_many_workers_does_not_end_the_call():
    table, *bad, good = table_of(*"x" * 64, "y")
    for worker in bad * 20:
        table.task_failed(worker, "")
    assert table.usable == [good]


def test_failing_on_one_new_worker_after_another_ends_the_call():
    table = WorkerTable()
    with pytest.raises(ArenaError, match="gave up after 30 failures"):
        for number in range(30):
            table.task_failed(ClusterWorker(f"w{number}", "x", 1, f"w{number}"), "")


def test_an_entrant_that_crashes_on_one_worker_is_tried_on_another():
    table, first, second = table_of("x", "x")
    assert not table.entrant_crashed(first, "a", "")
    assert table.place([ANY_TASK, ANY_TASK, TaskNeeds(["b", "c"], [])]) == [second, None, first]
    assert table.entrant_crashed(second, "a", "")


@pytest.mark.parametrize("hosts_are_sound", [False, True])
def test_three_hosts_convict_an_entrant_only_if_they_play_other_games(hosts_are_sound):
    table, *workers, _ = table_of("x", "y", "z", "w")
    for worker in workers * hosts_are_sound:
        table.entrants_played(worker, ["b", "c"])
    assert [table.entrant_crashed(worker, "a", "") for worker in workers] == [False, False, hosts_are_sound]


def test_a_worker_that_crashes_sound_entrants_is_excluded():
    table, bad, good = table_of("x", "y")
    table.entrants_played(good, "abc")
    assert not any(table.entrant_crashed(bad, name, "") for name in "abc")
    assert table.usable == [good]


def test_a_pairing_that_suits_no_worker_does_not_wait_for_ever():
    table, first, second = table_of("x", "y")
    table.entrant_crashed(first, "a", "")
    table.entrant_crashed(second, "b", "")
    assert table.place([ANY_TASK]) == [first]
    assert table.entrant_crashed(first, "a", "")


def test_a_task_goes_to_the_worker_with_most_of_its_weights():
    table, none, one, both = table_of("x", "y", "z")
    one.files, both.files = {"f"}, {"f", "g"}
    assert table.place([TaskNeeds([], ["f", "g"])] * 4) == [both, one, none, None]


def test_tasks_are_spread_over_workers_with_several_threads():
    table, first, second = table_of("x", "y", threads=2)
    assert table.place([ANY_TASK] * 5) == [first, second, first, second, None]
