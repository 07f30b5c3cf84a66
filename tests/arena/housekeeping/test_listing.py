"""The progress of running and stopped jobs, as `tournaments` lists it."""

import itertools
import shlex
from contextlib import suppress
from types import SimpleNamespace

import pytest

from arena import Arena, GameFinished
from arena.base.events import Progress, ProgressReporter, ignore
from arena.scheduler import progress
from referee.support.clock import RunningClock
from tests.instant_games import by_strength, instant_games

ELOS = {"random": 0, "mcts-10": 100, "mcts-20": 130, "mcts-30": 140}
NAMES = list(ELOS)[1:]
JOBS = {
    "rate": {"error": 30, "name": "my job"},
    "best": {"tolerance": 1, "name": "my job"},
    "tournament": {"pairs": 300, "name": "my job"},
}


@pytest.fixture(autouse=True)
def quick_games(monkeypatch):
    monkeypatch.setattr("arena.scheduler.loop._STORE_SECONDS", -1)
    monkeypatch.setattr("arena.base.events._PROGRESS_SECONDS", 0)
    with instant_games(by_strength(lambda name: ELOS.get(name, 500))):
        yield


def interrupt(job, monkeypatch):
    """Stop a job at its first report with games. Return that report, and the listing of that moment."""
    monkeypatch.setattr(progress, "_PUBLISH_SECONDS", 0)
    seen = []

    def on_event(event):
        if isinstance(event, Progress) and event.task == "my job" and event.done:
            seen.extend([event, *Arena().tournaments()])
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        getattr(Arena(), job)(*NAMES, seed=1, workers=1, on_event=on_event, **JOBS[job])
    return seen


@pytest.mark.parametrize("job", JOBS)
def test_a_stopped_job_is_resumed_by_the_listed_command(arena, monkeypatch, job):
    Arena().tournament(*NAMES, pairs=1, name="my job", seed=1)  # These games are not the call's.
    report, running = interrupt(job, monkeypatch)
    assert (running.running, running.stopped, running.resume) == (True, False, None)
    assert (running.played, running.expected, running.status or "") == (report.done, report.total, report.status)
    assert running.games == running.played + 6
    (stopped,) = arena("tournaments", "--json").json
    assert (stopped["running"], stopped["stopped"], stopped["seconds_left"]) == (False, True, None)
    assert f"my job was stopped: {report.done:,} of " in arena("tournaments").out
    arena(*shlex.split(stopped["resume"])[1:])
    (finished,) = Arena().tournaments()
    assert (finished.stopped, finished.played, finished.resume) == (False, None, None)
    assert finished.games > stopped["games"]


def test_the_command_follows_a_rename_and_a_plan_that_is_gone_has_none(arena, monkeypatch):
    interrupt("best", monkeypatch)
    arena("rename", "my job", "race")
    assert arena("tournaments", "--json").json[0]["resume"] == "arena tournament --resume --name race"
    for name in NAMES[1:]:
        arena("remove", name, "--yes")
    assert not any(each.stopped for each in Arena().tournaments())


def test_progress_is_stored_at_most_once_a_second_and_only_if_it_has_changed(monkeypatch):
    now, stored = 0.0, []
    monkeypatch.setattr(RunningClock, "now", lambda _clock: now)
    reporter = progress.TournamentProgress(ProgressReporter(ignore, "job"), ignore, lambda: None, stored.append)
    for tick in range(80):
        now = tick / 8
        reporter.update(min(tick, 40), "", float)
    assert [each.played for each in stored] == [0, 8, 16, 24, 32, 40]


def test_a_job_that_is_interrupted_while_storing_counts_every_stored_game(monkeypatch):
    monkeypatch.setattr("arena.scheduler.loop._STORE_SECONDS", 10.0)
    ticks = itertools.count(100)  # The clock gains a second whenever it is read, so games are stored ten at a time.
    monkeypatch.setattr("arena.scheduler.loop.time", SimpleNamespace(monotonic=lambda: next(ticks)))

    def interrupt_at_second_game(event):
        if isinstance(event, GameFinished) and event.id == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Arena().tournament(*NAMES[:2], pairs=50, on_event=interrupt_at_second_game)
    (stopped,) = Arena().tournaments()
    assert 2 < stopped.played == stopped.games < 100
