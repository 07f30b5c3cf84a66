"""`arena rate`, and what else keeps the cost of a table down. The games are instant, between known strengths."""

from collections import Counter
from pathlib import Path

import pytest

from arena import Arena, GameFinished
from arena.ratings import LADDER
from arena.scheduler.live import leading_rows
from records.db import tournaments
from records.db.database import open_store
from tests.arena.scheduler.helpers import games_stored, register, stop_after, widths
from tests.instant_games import by_strength, instant_games
from tests.support import plays, query, save_checkpoint

STEP = 40
"""The Elo that each generation gains."""


def strength(name):
    return 500 + STEP * int(name.removeprefix("gen")) if name.startswith("gen") else LADDER.get(name, 0)


@pytest.fixture(autouse=True)
def known_strengths():
    with instant_games(by_strength(strength)):
        yield


def test_it_rates_everybody_and_then_only_a_newcomer(arena):
    register(arena, range(6))
    said = arena("rate", "--error", 50, "--seed", 1)
    assert "Playing about" in said.err and "gen5" in said.out and "random" in said.out
    table, first = arena("elo", "--json").json, games_stored()
    assert len(widths(table)) == 6 and max(widths(table).values()) <= 50 and first < 6 * 200
    assert {row["group"] for row in table["players"]} == {1} and table["anchor"] == "random"
    assert arena("rate", "--error", 50).out == said.out and games_stored() == first
    register(arena, [6])
    arena("rate", "--error", 50)
    later = query("SELECT doctor, plague FROM results WHERE id > ?", first)
    assert 100 < len(later) < 350 and sum("gen6" in seats for seats in later) > 0.9 * len(later)
    assert max(widths(arena("elo", "--json").json).values()) <= 50


def test_games_of_other_tournaments_count(arena):
    register(arena, range(3))
    arena("tournament", "gen0", "gen1", "gen2", "mcts-10", "random", "--pairs", 40, "--seed", 1)
    before = games_stored()
    arena("rate", "--error", 80)
    assert games_stored() == before


def test_it_goes_on_after_an_interruption(arena):
    register(arena, range(4))
    with pytest.raises(KeyboardInterrupt):
        Arena().rate(error=60, seed=1, on_event=stop_after(75))
    kept = set(plays())
    arena("rate", "--error", 60)
    assert len(kept) >= 75 and kept < set(plays())
    assert max(widths(arena("elo", "--json").json).values()) <= 60
    seatings = Counter(query("SELECT doctor, plague FROM results"))
    assert all(seatings[plague, doctor] == count for (doctor, plague), count in seatings.items())


def test_it_ends_with_the_reason_when_an_entrant_sweeps(arena):
    register(arena, range(3))
    with instant_games(by_strength(lambda name: 9000 if name == "gen2" else strength(name))):
        said = arena("rate", "--error", 60, "--seed", 1)
    assert [line for line in said.err.splitlines() if line.startswith("Warning") and "gen2" in line]
    assert games_stored() < 1500


@pytest.mark.parametrize("command", [("rate", "--error", 50), ("tournament", "--pairs", 5)], ids=lambda words: words[0])
def test_a_dry_run_estimates_and_stores_nothing(arena, command):
    register(arena, range(4))
    estimate = arena(*command, "--dry-run", "--json").json
    assert query("SELECT count(*) FROM tournaments") == [(0,)] and estimate["seconds"] > 0
    arena(*command, "--seed", 1)
    assert games_stored() == pytest.approx(estimate["games"], rel=0.3)
    assert arena(*command, "--dry-run", "--json").json == {"games": 0, "seconds": 0}


@pytest.mark.parametrize(("entrants", "pairs"), [(2, 50), (6, 50), (11, 25), (51, 5), (300, 1)])
def test_a_round_robin_gives_each_entrant_about_500_games(entrants, pairs):
    names = [f"mcts-{number}" for number in range(1, entrants + 1)]
    assert Arena().tournament(*names, dry_run=True).games == entrants * (entrants - 1) * pairs


def test_an_interrupted_round_robin_is_equally_far_along_everywhere():
    names = [f"mcts-{number}" for number in range(1, 7)]
    with pytest.raises(KeyboardInterrupt):
        Arena().tournament(*names, pairs=50, on_event=stop_after(500))
    counts = Counter(frozenset(seats) for seats in query("SELECT doctor, plague FROM results"))
    assert len(counts) == 15 and min(counts.values()) >= max(counts.values()) / 2


def test_an_entrant_rarely_meets_an_opening_twice(arena):
    names = [f"mcts-{number}" for number in range(1, 7)]
    starts = "SELECT count(DISTINCT setup_key) FROM games JOIN results USING (id) WHERE results.doctor = 'mcts-1'"
    arena("tournament", *names, "--pairs", 10, "--seed", 1)
    arena("tournament", *names, "--pairs", 10, "--seed", 1, "--same-openings", "--db", "same.db")
    assert query(starts)[0][0] >= 48 and query(starts, db="same.db") == [(10,)]
    assert query("SELECT count(*) FROM results WHERE sgf NOT LIKE '%XF[balanced-1]%'") == [(0,)]


def test_a_gauntlet_to_a_target_plays_only_what_its_entrant_needs(arena):
    register(arena, range(5))
    arena("tournament", "gen0", "gen1", "gen3", "gen4", "--gauntlet", "gen2", "--target-error", 50, "--seed", 1)
    found = widths(arena("elo", "--json").json)
    assert found.pop("gen2") <= 50 < min(found.values())


def test_watch_gives_a_newcomer_only_what_it_needs(arena):
    register(arena, range(8))
    arena("rate", "--error", 60, "--seed", 1)
    before = games_stored()
    save_checkpoint("run/gen8.pt", 8)
    arena("watch", Path("run"), "--once", "--error", 60, "--interval", 0.1)
    assert 60 < games_stored() - before < 250 and widths(arena("elo", "--json").json)["gen8"] <= 60


def new_widths(arena, names):
    found = widths(arena("elo", "--json").json)
    return [found[name] for name in names]


def test_newcomers_to_a_retired_league_are_rated_at_the_usual_cost(arena):
    register(arena, range(8))
    arena("rate", "--error", 40, "--seed", 1)
    arena("retire", *(f"gen{number}" for number in range(8)))
    register(arena, range(8, 12))
    result = arena("rate", "--error", 40, "--json").json
    assert result["reached"]
    assert result["played"] < 1100
    assert max(widths(arena("elo", "--json").json).values()) <= 42
    assert max(new_widths(arena, ["gen8", "gen9", "gen10", "gen11"])) <= 40


def test_it_finishes_although_a_league_is_merged_in_meanwhile(arena):
    Arena("other.db").register_all(*(save_checkpoint(f"old/gen{number}.pt", number) for number in range(8)))
    Arena("other.db").rate(error=50, seed=1, name="theirs")
    register(arena, range(8, 12))
    merged = []

    def merge_once(event):
        if isinstance(event, GameFinished) and not merged:
            merged.append(Arena().merge("other.db"))

    result = Arena().rate(error=50, seed=2, on_event=merge_once)
    assert result.reached
    assert result.played < 1300
    assert max(new_widths(arena, ["gen8", "gen9", "gen10", "gen11"])) <= 50


def test_it_fails_if_an_interval_stays_too_wide_and_says_what_to_run(arena):
    for number in range(5):
        arena("register", "--command", f"true {number}", "--name", f"gen{number}")
    arena("rate", "gen0", "gen1", "gen2", "--error", 40, "--seed", 1)
    said = arena("rate", "gen3", "gen4", "--error", 40, status=1)
    assert "could not be rated to the requested precision" in said.error
    assert "`arena rate` plays them all" in said.err
    assert arena("rate", "--error", 40, "--json").json["reached"]


def test_the_live_rows_are_those_of_the_final_table(arena):
    register(arena, range(6))
    arena("tournament", "gen0", "gen1", "gen2", "gen3", "mcts-100", "random", "--pairs", 10, "--seed", 1)
    arena("rate", "gen4", "gen5", "--error", 80, "--seed", 1)
    table = {row["name"]: row for row in arena("elo", "--json").json["players"]}
    with open_store(Path("arena.db"), "read") as store:
        lines = leading_rows(store, tournaments.find(store, "ratings")).lines
    expected = [
        [str(row["rank"]), name, f"{row['elo']:.0f}"] for name, row in table.items() if name in ("gen4", "gen5")
    ]
    assert [line.split()[:3] for line in lines] == expected
