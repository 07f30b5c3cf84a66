"""`arena best`. The games are instant, between known strengths."""

import re
from collections import Counter
from pathlib import Path

import pytest

from arena import Arena, Progress, UsageError
from tests.arena.scheduler.helpers import games_stored, register, stop_after
from tests.instant_games import by_strength, instant_games
from tests.support import plays, query

ELOS = {"gen0": 300, "gen1": 450, "gen2": 560, "gen3": 600, "gen4": 760, "gen5": 590, "mcts-10": 280}


@pytest.fixture(autouse=True)
def known_strengths():
    with instant_games(by_strength(lambda name: ELOS.get(name, 0))):
        yield


def test_it_picks_the_strongest_and_then_plays_nothing(arena):
    register(arena, range(6))
    said = arena("best", "--tolerance", 3, "--seed", 1)
    assert "to find the best of 6 entrants" in said.err
    assert "Pick gen4." in said.out
    first, result = games_stored(), arena("best", "--tolerance", 3, "--json").json
    assert (result["best"], result["reached"], result["played"], result["total"]) == ("gen4", True, 0, first)
    assert f"{result['expected_loss']:.1f} Elo" in said.out
    assert sum(row["chance_best"] for row in result["contenders"]) == pytest.approx(1)
    games = {row["name"]: row["games"] for row in result["contenders"]}
    assert games["gen4"] > 2 * games["gen0"] > 0


def test_stored_games_count_and_set_the_scale(arena):
    register(arena, range(6))
    arena("rate", "--error", 50, "--seed", 1)
    result, table = Arena().best(), {row.name: row.elo for row in Arena().elo().players}
    assert (result.best, result.played) == ("gen4", 0)
    for row in result.contenders:
        assert row.table_elo == pytest.approx(table[row.name])
        assert row.elo == pytest.approx(row.table_elo, abs=50)
    assert result.contenders[0].elo < table["gen4"]


def test_tables_show_the_runs_only_if_the_names_do_not(arena):
    register(arena, range(4))
    assert "Run" not in arena("best", "--seed", 1).out
    arena("edit", "gen[23]", "--run", "second")
    for command in ("best", "elo"):
        assert re.search(r"gen3 +second ", arena(command).out)


def test_it_races_only_the_chosen(arena):
    register(arena, range(6))
    arena("edit", "gen0", "gen2", "--tag", "kept")
    assert Arena().best(tag="kept", seed=1).best == "gen2"
    assert {row.name for row in Arena().best("gen[12]").contenders} == {"gen1", "gen2"}
    assert {name for (name,) in query("SELECT doctor FROM results")} == {"gen0", "gen1", "gen2"}
    assert len(Arena().best(run="run").contenders) == 6


def test_it_goes_on_after_an_interruption(arena):
    register(arena, range(6))
    with pytest.raises(KeyboardInterrupt):
        Arena().best(tolerance=2, seed=1, on_event=stop_after(15))
    kept = set(plays())
    assert "Pick gen4." in arena("tournament", "--resume", "--name", "best").out
    assert kept < set(plays())
    seatings = Counter(query("SELECT doctor, plague FROM results"))
    assert all(seatings[plague, doctor] == count for (doctor, plague), count in seatings.items())


def test_a_time_limit_ends_it_with_the_pick_so_far(arena):
    register(arena, range(6))
    said = arena("best", "--minutes", 1e-6, "--seed", 1)
    assert "Time ran out" in said.err
    assert "Pick gen" in said.out


def test_a_dry_run_stores_nothing(arena, monkeypatch):
    monkeypatch.setattr("arena.scheduler.running.with_timings", lambda _context, model, *_: model)
    register(arena, range(6))
    assert 50 < arena("best", "--dry-run", "--json").json["games"] < 2000
    assert games_stored() == 0


def test_progress_shows_the_expected_loss(arena):
    register(arena, range(6))
    events = []
    Arena().best(tolerance=1, seed=1, on_event=events.append)
    assert any("aiming at 1" in str(event) for event in events if isinstance(event, Progress))


@pytest.mark.parametrize("names", [(), ("random",)])
def test_it_needs_two_contenders(arena, names):
    with pytest.raises(UsageError, match="at least two contenders"):
        Arena().best(*names)
    assert not Path("arena.db").exists()
