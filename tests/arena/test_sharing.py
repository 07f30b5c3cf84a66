"""Sharing games out between processes and between a cluster's tasks."""

from collections import Counter

import pytest

from arena.execution.dispatcher import Dispatcher
from arena.execution.local_executor import LocalExecutor
from arena.execution.schedule import Fixture, Schedule
from arena.execution.task_planner import LONGEST, TaskPlanner
from arena.execution.types import PlayedFixture, ResolvedEntrant, RunOptions
from players.agents.builtins import builtin
from referee import random_setup
from referee.types import Position
from tests.support import finished_game

CONTENDERS = {name: ResolvedEntrant(builtin(name)) for name in ("random", "mcts-100", "mcts-1000")}


def schedule_of(games, *pairings):
    return Schedule(Fixture(*pairing, n, random_setup(1), 1) for pairing in pairings for n in range(games))


def test_games_move_to_an_idle_process_and_end_the_same(monkeypatch):
    whole = finished_game(0)
    nearly_over = Position(whole.tiles, whole.history[:-1])
    # Games are seated in turn, so one process gets all the short ones.
    fixtures = [Fixture("mcts-1000", "random", n, nearly_over if n % 2 else random_setup(n), 1) for n in range(16)]
    reseat, moved = Dispatcher.reseat, []
    monkeypatch.setattr(Dispatcher, "reseat", lambda floor, *game: (moved.append(game), reseat(floor, *game)))

    def played(workers):
        with LocalExecutor(CONTENDERS, RunOptions(workers)) as runner:
            news = [item for items in runner.play(Schedule(fixtures)) for item in items]
        assert all(isinstance(item, PlayedFixture) for item in news)
        return sorted((item.fixture.number, item.ended.history, item.ended.turn_lengths) for item in news)

    alone = played(1)
    assert len(alone) == 16 and not moved
    assert played(2) == alone and moved


def test_tasks_get_a_like_mix_in_full_batches():
    schedule = schedule_of(192, ("mcts-100", "random"), ("mcts-1000", "random"))
    mixes = [Counter(f.doctor for f in share.fixtures) for share in TaskPlanner(CONTENDERS).deal(schedule, 2, [], 0)]
    assert mixes == [{"mcts-100": 96, "mcts-1000": 96}] * 2 and not len(schedule)


@pytest.mark.parametrize("slowness", [0.5, 1, 3])
@pytest.mark.parametrize("slots", [1, 2, 7])
def test_workers_finish_together_however_wrong_the_guess(slowness, slots):
    schedule, dealer = schedule_of(2000 * slots, ("mcts-1000", "random")), TaskPlanner(CONTENDERS)
    running, now, ends, numbers = [], 0.0, [], []
    while len(schedule) or running:
        if len(schedule):
            running += dealer.deal(schedule, slots, running, now)
        running.sort(key=lambda share: share.began + slowness * share.cost)
        share = running.pop(0)
        ends.append(now := share.began + slowness * share.cost)
        dealer.note(share, now)
        numbers += [fixture.number for fixture in share.fixtures]
        assert share.cost * min(1, slowness) < 1.25 * LONGEST
    assert sorted(numbers) == list(range(2000 * slots)) and ends[-1] - ends[-slots] < 0.05 * now
