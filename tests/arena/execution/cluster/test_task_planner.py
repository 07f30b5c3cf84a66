"""Cutting a schedule into tasks, alone and in a simulated cluster."""

from itertools import combinations

import pytest

from arena.execution.cluster.task_planner import MAX_TASK_SECONDS, TaskPlanner
from arena.execution.schedule import Fixture, Schedule
from tests.arena.execution.cluster.simulation import games_on_one_machine, rate_on_cluster

COSTS = dict.fromkeys("abcdefgh", 0.25)


def schedule_of(games, *pairings, waves=1):
    schedule = Schedule()
    for wave in range(waves):
        for pairing in pairings:
            numbers = range(wave * games, (wave + 1) * games)
            schedule.add(pairing, [Fixture(*pairing, number, None, 1) for number in numbers], games, wave)
    return schedule


def test_a_worker_is_given_the_pairing_whose_weights_it_has():
    schedule = schedule_of(24, *combinations("abcdefgh", 2))
    tasks = TaskPlanner(COSTS).plan(schedule, 14, 0, [["g", "h"], ["e", "c"]], 0)
    assert [task.entrants for task in tasks] == [["g", "h"], ["c", "e"]]


def test_the_thin_waves_of_a_round_robin_do_not_send_every_model_to_every_worker():
    schedule = schedule_of(2, *combinations("abcdefgh", 2), waves=50)
    tasks = TaskPlanner(COSTS).plan(schedule, 28, 0, [[]] * 20, 0)
    assert {len(task.entrants) for task in tasks} == {2}


def test_an_earlier_batch_is_handed_out_first_whatever_a_worker_has():
    schedule = schedule_of(40, ("a", "b"))
    schedule.add(("c", "d"), [Fixture("c", "d", number, None, 1) for number in range(40)], 40, wave=1)
    (task,) = TaskPlanner(COSTS).plan(schedule, 2, 0, [["c", "d"]], 0)
    assert task.entrants == ["a", "b"]


def test_the_first_worker_to_be_ready_leaves_work_for_the_others():
    (task,) = TaskPlanner(COSTS).plan(schedule_of(16, ("a", "b")), 4, 0, [[]], 0)
    assert len(task.fixtures) == 4


def test_an_adaptive_cluster_is_asked_for_threads_by_the_queued_work():
    wanted = [TaskPlanner(COSTS).threads_wanted(schedule_of(games, ("a", "b"))) for games in (0, 10, 9000)]
    assert wanted == [0, 1, 300]


@pytest.mark.parametrize("slowness", [0.5, 1, 3])
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_workers_finish_together_however_wrong_the_guess(slowness, threads):
    schedule, planner = schedule_of(2000 * threads, ("a", "b")), TaskPlanner(COSTS)
    running, now, ends, numbers = [], 0.0, [], []
    while len(schedule) or running:
        running += planner.plan(schedule, threads, len(running), [[]] * (threads - len(running)), now)
        running.sort(key=lambda task: task.began + slowness * task.cost)
        task = running.pop(0)
        ends.append(now := task.began + slowness * task.cost)
        planner.task_finished(task, slowness * task.cost)
        numbers += [fixture.number for fixture in task.fixtures]
        assert task.cost * min(1, slowness) < 1.25 * MAX_TASK_SECONDS
    assert sorted(numbers) == list(range(2000 * threads))
    assert ends[-1] - ends[-threads] < 0.05 * now


@pytest.mark.slow
@pytest.mark.parametrize(("threads", "share"), [(100, 0.9), (1000, 0.7)])
def test_rating_200_generations_keeps_a_simulated_cluster_playing(threads, share):
    figures = rate_on_cluster(200, threads, sims=20, seed=0, planning_seconds=0.3)
    assert figures.playing >= share
    assert figures.games <= 1.2 * games_on_one_machine(200, sims=20, seed=0)
    assert figures.copies < threads * 200 / 4


@pytest.mark.slow
@pytest.mark.parametrize("threads", [4, 1000])
def test_a_small_field_costs_a_cluster_at_most_a_fifth_more_games(threads):
    there = sum(rate_on_cluster(3, threads, sims=20, seed=seed, planning_seconds=0.1).games for seed in range(5))
    assert there <= 1.2 * sum(games_on_one_machine(3, sims=20, seed=seed, cores=2) for seed in range(5))
