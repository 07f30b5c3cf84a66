"""Sharing games out between workers, and guessing how long they will take."""

from functools import partial

import pytest

from arena.base.events import ProgressReporter
from arena.base.execution_options import execution_settings
from arena.base.machine import cpu_quotas
from arena.entrants.roster import resolve_all
from arena.execution.dispatcher import Dispatcher
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.time_left import GameLength, TimeLeft
from arena.execution.types import PlayedFixture
from arena.execution.worker_slots import WorkerSlots
from arena.scheduler.progress import TournamentProgress
from referee import random_setup
from referee.server.control import CpuUsed
from referee.support.clock import RunningClock

pytestmark = pytest.mark.slow

ENTRANTS = resolve_all(None, ["random", "query", "trial", "mcts-100", "mcts-1000"])


def schedule_of(games, *pairings):
    return Schedule(Fixture(*pairing, n, random_setup(1), 1) for pairing in pairings for n in range(games))


def two_workers(suspects):
    slots = WorkerSlots()
    slots.admit(ENTRANTS)
    slots.reset(["cpu"] * 2)
    slots.suspects = suspects
    return slots


def seat(pool, names):
    slots = pool.find(names, 100)
    pool.count_game(slots, 1)
    return slots


def test_a_suspect_is_given_a_worker_of_its_own():
    suspects = set()
    pool = two_workers(suspects)
    first, second = seat(pool, ["random", "query"]).values()
    assert first is second
    suspects.add("trial")
    slots = pool.find(["random", "trial"], 100)
    assert slots["random"] is first and slots["trial"] is not first
    suspects.add("random")
    assert pool.find(["random", "trial"], 100) is None


def test_half_the_games_should_leave_a_full_worker_for_an_idle_one():
    pool = two_workers(set())
    games = [seat(pool, ["mcts-100", "random"]) for _ in range(16)]
    assert pool.surplus()[1] == 0
    for slots in games[1::2]:
        pool.count_game(slots, -1)
    assert pool.surplus() == (games[0]["random"], 4)


def test_games_that_move_between_workers_end_the_same(monkeypatch):
    def played():
        with LocalExecutor(ENTRANTS, execution_settings(workers=2)) as executor:
            events = [event for events in executor.play(schedule_of(4, ("mcts-100", "random"))) for event in events]
        events = [event for event in events if not isinstance(event, CpuUsed)]
        assert all(isinstance(event, PlayedFixture) for event in events), "a move is no fault"
        return sorted((event.fixture.number, event.ended.history, event.ended.turn_lengths) for event in events)

    requeue, moved = Dispatcher.requeue, []
    monkeypatch.setattr(Dispatcher, "requeue", lambda *call: (moved.append(call), requeue(*call)))
    monkeypatch.setattr(WorkerSlots, "surplus", lambda pool: (pool._slots[0], 0))
    unmoved = played()
    assert len(unmoved) == 4 and not moved
    # Now the first worker's games are told to move as they start, before it has even loaded.
    monkeypatch.setattr(WorkerSlots, "surplus", lambda pool: (pool._slots[0], 4))
    assert played() == unmoved and moved


def test_fixtures_added_after_a_withdrawal_are_dropped():
    schedule = schedule_of(2, ("a", "b"), ("a", "c"))
    taken = schedule.take(("a", "b"))
    schedule.withdraw("b")
    schedule.put_back(taken)
    schedule.add(("a", "b"), [taken], 1)
    assert (len(schedule), list(schedule.pairings())) == (2, [("a", "c")])


def test_time_left_is_right_while_no_game_has_finished_yet():
    """400 games of 180 actions all start at once, after 5 s of loading, and go at 720 actions a second."""
    length, time_left = GameLength(), TimeLeft(0, 400.0)
    estimates = {now: time_left.estimate(now, 400 * length.share_left(400, max(0, now - 5) * 720)) for now in range(40)}
    assert estimates[5] is None and [estimates[10], estimates[35]] == pytest.approx([95, 70])


def test_a_slow_start_does_not_count_in_the_forecast(monkeypatch):
    """Of 1,000 units of work, the built-ins do 2 while the networks load for 20 s. Then it goes at 2 a second."""
    now, events = 0, []
    monkeypatch.setattr(RunningClock, "now", lambda clock: now)
    progress = TournamentProgress(
        ProgressReporter(lambda event: None, "run", "games"), events.append, lambda: None, lambda _progress: None
    )
    progress.replan(100, 1000.0, 0.0)
    while not events and now < 100:
        now += 2
        progress.update(0, "", partial(float, 1000 - min(now, 20) / 10 - 2 * max(0, now - 20)))
    assert [event.text for event in events] == ["At this pace, that takes about 8 min more."]


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, [2.5]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/jobs/mine", {"jobs/cpu.max": "400000 100000", "jobs/mine/cpu.max": "max 100000"}, [4]),
        ("4:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, [0.5]),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_a_containers_cpu_quota_is_found(tmp_path, membership, files, quotas):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cpu_quotas(tmp_path, tmp_path / "membership") == quotas
