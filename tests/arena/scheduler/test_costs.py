"""The cost model: what it makes of stored times, and who uses it."""

from pathlib import Path

import pytest

from arena import Arena
from arena.scheduler import session, timing
from records.db import cpu_times
from records.db.database import open_store
from referee.server.control import CpuUsed
from tests.instant_games import instant_games
from tests.support import query, save_checkpoint

PAIRS, TURNS = 5, 80


@pytest.fixture
def timed():
    """One network at 20 and 25 simulations. By the luck of their batches, the one that searches more took less time."""
    library = Arena()
    library.register(save_checkpoint("a.pt"), name="a", sims=20)
    library.register("a.pt", name="b", sims=25)
    with instant_games():
        library.match("a", "b", pairs=PAIRS, name="m")
    with open_store(Path("arena.db"), "write") as store:
        cpu_times.add(store, "m", "a", 2.5, TURNS)
        cpu_times.add(store, "m", "b", 1.8, TURNS)
    return library


def test_players_shows_times_that_can_be_compared(timed):
    a, b = (player.cpu_ms_per_turn for player in timed.players())
    assert b / a == pytest.approx(26 / 21)
    assert a + b == pytest.approx(1000 * 4.3 / TURNS)


def test_a_new_network_costs_what_others_of_its_architecture_did(timed):
    timed.register(save_checkpoint("c.pt", 1), name="c", sims=46)
    estimate = timed.match("c", "c~2", pairs=100 * PAIRS, dry_run=True)
    assert estimate.seconds == pytest.approx(2 * 100 * 4.3, rel=0.01)


def test_the_progress_and_a_clusters_tasks_use_the_measured_costs(timed, monkeypatch):
    sessions = []
    monkeypatch.setattr(session.Session, "advise_on_openings", lambda self: sessions.append(self))
    with instant_games():
        timed.match("a", "b", pairs=1, name="next")
    assert sum(sessions[0].costs.values()) == pytest.approx(4.3 / (2 * PAIRS))
    given_to_executors = sum(entrant.seconds_per_game for entrant in sessions[0].entrants.values())
    assert given_to_executors == pytest.approx(4.3 / (2 * PAIRS))


def test_times_from_a_gpu_are_not_used_for_the_cpu(timed, monkeypatch):
    monkeypatch.setattr(timing, "_WORTH_TIMING_SECONDS", float("inf"))
    on_cpu = timed.match("a", "b", pairs=1000, name="next", dry_run=True).seconds
    query("UPDATE games SET device = 'cuda:0'")
    assert timed.match("a", "b", pairs=1000, name="next", dry_run=True, device="cuda").seconds == on_cpu
    assert timed.match("a", "b", pairs=1000, name="next", dry_run=True).seconds < on_cpu / 5


def test_a_dry_run_times_what_it_does_not_know_and_stores_nothing(monkeypatch):
    monkeypatch.setattr(timing, "_SAMPLE_SECONDS", 0.1)
    monkeypatch.setattr("players.agents.specs.DECISIONS_PER_GAME", 30_000)  # The guess is a thousand times too high.
    assert Arena().match("mcts-4", "random", pairs=1000, dry_run=True).seconds < 200
    assert not list(Path().iterdir())


def test_an_interrupt_just_after_a_commit_does_not_store_the_times_twice(monkeypatch):
    class InterruptedOnce(list):
        def clear(self):
            self.clear = super().clear
            raise KeyboardInterrupt

    def add_game(self, played, add_game=session.Session.add_game):
        self._unstored = InterruptedOnce()
        self.add_event(CpuUsed("random", 1.5, 10))
        return add_game(self, played)

    monkeypatch.setattr(session.Session, "add_game", add_game)
    with instant_games(), pytest.raises(KeyboardInterrupt):
        Arena().match("random", "mcts-1", pairs=5)
    assert query("SELECT seconds, turns FROM cpu_times") == [(1.5, 10)]
