"""Who is blamed for what, with no process."""

import pytest

from arena.execution.events import Fault
from arena.execution.fault_policy import FaultPolicy
from referee import ArenaError

BOTH = {"a", "b"}


def test_three_crashes_of_its_own_withdraw_an_entrant_whatever_it_finishes_between():
    policy, faults = FaultPolicy(can_isolate=True), []
    for _ in range(3):
        faults.append(policy.entrant_failed("a", "NaN", 2))
        policy.game_finished(BOTH)
    assert faults[:2] == [Fault("a", "NaN", 2)] * 2
    assert faults[2] == Fault("a", "it crashed 3 times; the last time, NaN", 2, withdrawn=True)
    assert policy.withdrawn == {"a"}


def test_a_shared_workers_death_only_makes_a_suspect():
    policy = FaultPolicy(can_isolate=True)
    assert not any(policy.worker_lost(BOTH, BOTH, "a", "died", 1).withdrawn for _ in range(20))
    assert policy.suspects == {"a"}
    policy.game_finished(BOTH)
    assert policy.suspects == set()


def test_an_entrant_that_kills_a_worker_of_its_own_is_to_blame():
    policy = FaultPolicy(can_isolate=True)
    assert [policy.worker_lost({"a"}, {"a"}, None, "died", 1).withdrawn for _ in range(3)] == [False, False, True]


def test_with_one_worker_a_crash_counts_only_until_the_next_finished_game():
    policy = FaultPolicy(can_isolate=False)
    for _ in range(5):
        assert not any(policy.worker_lost(BOTH, BOTH, "a", "died", 1).withdrawn for _ in range(2))
        policy.game_finished(BOTH)
    assert [policy.worker_lost(BOTH, BOTH, "a", "died", 1).withdrawn for _ in range(3)] == [False, False, True]


@pytest.mark.parametrize(
    ("loaded", "playing", "working_for"), [(BOTH, BOTH, None), (BOTH, {"b"}, "a"), ({"a"}, set(), "a")]
)
def test_nobody_is_blamed_who_was_not_being_served(loaded, playing, working_for):
    assert FaultPolicy(True).worker_lost(loaded, playing, working_for, "died", 4) == Fault(None, "died", 4)


def test_it_gives_up_after_ten_failures_with_no_game_between():
    policy = FaultPolicy(can_isolate=True)
    for _ in range(2):
        policy.game_finished(BOTH)
        for _ in range(9):
            policy.arena_failed("the referee died", 0)
    with pytest.raises(ArenaError, match="gave up after 10 failures with no game finished: the referee died"):
        policy.arena_failed("the referee died", 0)
