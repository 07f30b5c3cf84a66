"""Tournaments and matches, with real processes."""

import re
from pathlib import Path

import pytest

from players.agents.builtins import STARTER_WEIGHTS
from records import read_sgf
from records.db.database import open_store
from referee import Game
from tests.support import finished_game, plays, query, save_checkpoint, sgf_of, start_of, wait_for

pytestmark = pytest.mark.slow


def test_the_main_job_with_the_installed_command(spawn, arena):
    # The user's own modules must not shadow ours, in any process.
    Path("records").mkdir()
    for name in ("players.py", "records/__init__.py", "referee.py"):
        Path(name).write_text("raise SystemExit('shadowed')")
    for number in range(3):
        save_checkpoint(f"gen{number}.pt", number)
    spawn("register", "gen0.pt", "gen1.pt", "--sims", 4).finish()
    command = ("tournament", "--pairs", 2, "--json")
    assert '"played": 24' in spawn(*command).finish().out
    for tournament, doctor, plague, winner, reason, turns, sgf in query(
        "SELECT tournament, doctor, plague, winner, reason, turns, sgf FROM results"
    ):
        (record,) = read_sgf(sgf)
        game = Game(record.tiles)
        for action in record.history:
            game.play(action)
        assert (game.winner, game.outcome.reason, game.turn) == (winner, reason, turns)
        assert (record.doctor.name, record.plague.name, record.event) == (doctor, plague, tournament)
        assert {"PB", "PW", "RE", "EV", "DT", "AP", "CA"} <= set(re.findall(r"([A-Z]{2})\[", sgf))
        assert doctor[:3] != "gen" or (len(record.doctor.model), record.doctor.sims) == (64, 4)
    assert query("SELECT count(DISTINCT setup) FROM games") == [(12,)], "each pair has its own"
    assert arena(*command).json["played"] == 0
    arena("register", "gen2.pt", "--sims", 4)
    summary = arena(*command).json
    assert (summary["played"], summary["total"]) == (16, 40)
    assert all("gen2" in seats for seats in query("SELECT doctor, plague FROM results WHERE id > 24"))
    table = arena("elo", "--json").json["players"]
    assert table[0]["name"] == "mcts-100" and [row["elo"] for row in table if row["name"] == "random"] == [0]
    assert arena("verify", "--replay", 6, "--json").json == {
        "checked": 40,
        "replayed": 6,
        "problems": [],
        "inconclusive": [],
    }


def test_a_game_depends_only_on_its_fixture_and_the_seed(arena):
    for db in ("arena.db", "b.db"):
        arena("register", STARTER_WEIGHTS.path, "--name", "net", "--sims", 4, "--db", db)
    names = ["net", "mcts-5", "query", "trial"]
    arena("tournament", *names, "--pairs", 2, "--seed", 1, "--workers", 1)
    arena("tournament", *names[::-1], "--pairs", 2, "--seed", 1, "--workers", 3, "--db", "b.db")
    arena("tournament", *names[1:], "--pairs", 2, "--seed", 2, "--db", "c.db")
    assert plays() == plays("b.db") and len(plays()) == 24
    assert not set(plays()) & set(plays("c.db"))


def test_mcts_100_beats_random(arena):
    assert arena("match", "mcts-100", "random", "--pairs", 100, "--seed", 1, "--json").json["score"] >= 0.95


def test_other_terms_are_refused_saying_what_differs(arena):
    Path("a.sgf").write_text(sgf_of(start_of()))
    base = ("tournament", "random", "query", "--pairs", 1)
    arena(*base, "--seed", 1)
    assert "seed 1, not 2" in arena(*base, "--seed", 2, status=1).error
    assert "--setups" in arena(*base, "--setups", "a.sgf", status=1).error
    assert "--play-setup" in arena(*base, "--play-setup", status=1).error
    assert "arena tournament" in arena("match", "random", "query", "--name", "league", "--sprt", 0, 9, status=1).error
    assert arena(*base, "--pairs", 3, "--json").json["played"] == 4


def test_given_setups_are_reused_with_new_seeds(arena):
    opening = Game(finished_game(1).tiles, finished_game(1).history[:20])
    Path("a.sgf").write_text(sgf_of(opening))
    arena("register", STARTER_WEIGHTS.path, "--name", "net", "--sims", 4)
    assert "reused" in arena("tournament", "net", "net~2", "--setups", "a.sgf", "--pairs", 3, "--workers", 1).err
    histories = [read_sgf(sgf)[0].history for (sgf,) in query("SELECT sgf FROM results")]
    assert all(history.startswith(opening.history) for history in histories) and len(set(histories)) > 2


def test_everyone_can_play_the_setup_and_those_games_are_rated_apart(arena):
    arena("register", save_checkpoint("old.pt"), "--sims", 0)
    names = ("old", "starter", "mcts-5", "random", "query", "trial")
    arena("tournament", *names, "--play-setup", "--same-openings", "--pairs", 1, "--workers", 1)
    records = [read_sgf(sgf)[0] for (sgf,) in query("SELECT sgf FROM results")]
    assert len({record.tiles for record in records}) == 1 and len({record.history[:9] for record in records}) == 30
    assert "--include played-setup" in arena("elo", status=1).error
    assert arena("elo", "--include", "played-setup", "--json").json["games"] == 30


def test_a_gauntlet_plays_only_its_own_pairings(arena):
    arena("tournament", "random", "query", "mcts-2", "--gauntlet", "mcts-3", "--pairs", 1)
    assert ["mcts-3" in seats for seats in query("SELECT doctor, plague FROM results")] == [True] * 6


def test_playing_to_a_target_error(arena):
    command = ("tournament", "random", "query", "mcts-1", "mcts-2", "--seed", 1, "--json")
    assert arena(*command, "--target-error", 60).json["reached"]
    assert 40 < max(row["high"] - row["elo"] for row in arena("elo", "--json").json["players"]) <= 60
    assert arena(*command, "--target-error", 60).json["played"] == 0
    capped = arena(*command, "--target-error", 1, "--pairs", 5, "--name", "capped")
    assert (capped.json["reached"], capped.json["total"]) == (False, 60) and "cap" in capped.err
    match = arena("match", "random~2", "random~3", "--seed", 1, "--target-error", 40, "--json").json
    assert 30 < match["high"] - match["elo"] <= 40


def test_a_match_reports_each_side(arena):
    said = arena("match", "mcts-10", "random", "--pairs", 20, "--seed", 4, "--json").json
    games = query("SELECT doctor, winner, turns FROM results")
    as_doctor = [turns for doctor, winner, turns in games if doctor == "mcts-10" and winner == "doctor"]
    assert said["score"] == sum((doctor == "mcts-10") == (winner == "doctor") for doctor, winner, _ in games) / 40
    assert said["sides"]["mcts-10"]["doctor"] == {
        "score": len(as_doctor) / 20,
        "mean_turns_to_win": sum(as_doctor) / len(as_doctor),
    }
    assert sum(said["pentanomial"]) == said["pairs"] == 20 and 0 < said["low"] < said["elo"] < said["high"]
    assert said["cpu_ms_per_turn"].keys() == {"mcts-10", "random"} and min(said["cpu_ms_per_turn"].values()) > 0
    assert "Mean turns to win" in arena("match", "mcts-10", "random", "--pairs", 20, "--seed", 4, "--details").out
    arena("tournament", "random", "query", "--pairs", 20, "--seed", 4)
    assert query("SELECT count(DISTINCT setup) FROM games") == [(40,)], "a match has set-ups of its own"


def test_a_sequential_test_stops_gates_and_keeps_its_crossing(arena):
    test = ("--sprt", 0, 100, "--seed", 1, "--gate", "--json")
    first = arena("match", "mcts-10", "random", *test).json
    assert first["verdict"] == "better" and first["pairs"] < 40 and first["played"] < 200
    again = arena("match", "mcts-10", "random", *test, "--pairs", 9000).json
    assert (again["played"], again["pairs"], again["sprt"]) == (0, first["pairs"], first["sprt"])
    assert arena("match", "mcts-10", "random", *test, "--workers", 1, "--db", "b.db").json["sprt"] == first["sprt"]
    assert arena("match", "random", "mcts-10", *test, status=3).json["verdict"] == "not-better"
    assert arena("match", "random", "query", *test, "--pairs", 2, status=4).json["verdict"] == "undecided"
    assert "bounds" in arena("match", "mcts-10", "random", "--sprt", 0, 50, "--seed", 1, status=1).error
    assert "Early stopping biases" in arena("elo").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("tournament random randm", "did you mean 'random'"),
        ("tournament random random", "random~2"),
        ("tournament random mcts-0", "from 1 to"),
        ("tournament random query --pairs 0", "--pairs"),
        ("tournament random query --seed 99999999999999999999", "--seed"),
        ("tournament random query --target-error nan", "--target-error"),
        ("match random query --sprt 5 5", "ELO0 below ELO1"),
        ("match random query --sprt 0 nan", "ELO0 below ELO1"),
        ("match random query --sprt 0 5 --alpha 0.9", "--alpha"),
        ("match random query --sprt 0 5 --alpha 1e-320 --json", "at least 1e-09"),
        ("tornament", "No such command"),
    ],
)
def test_a_wrong_call_is_refused_before_play(arena, arguments, cause):
    assert cause in arena(*arguments.split(), status=2).error
    assert not Path("arena.db").exists()


def test_watch_waits_until_a_checkpoint_is_whole(spawn):
    data = save_checkpoint("whole.pt").read_bytes()
    Path("run").mkdir()
    Path("run/gen1.pt").write_bytes(data[:5000])
    watch = spawn("watch", "run", "--pairs", 1, "--sims", 2, "--interval", 0.1, "--workers", 1)
    wait_for(lambda: "truncated" in watch.err)
    Path("run/gen1.pt").write_bytes(data)
    wait_for(lambda: watch.out.count("Ratings are relative") == 1)
    save_checkpoint("run/gen2.pt", 2)
    wait_for(lambda: watch.out.count("Ratings are relative") == 2)
    assert query("SELECT count(*) FROM results") == [(10,)]


def test_watch_waits_for_a_running_tournament_and_outlasts_bad_files(spawn):
    Path("run").mkdir()
    Path("run/loop.pt").symlink_to("loop.pt")
    Path("run/noise.pt").write_bytes(b"\x80\x02" + bytes(range(256)))
    save_checkpoint("run/gen1.pt")
    with open_store(Path("arena.db"), "create") as store, store.exclusive("the tournament 'league'"):
        watch = spawn("watch", "run", "--once", "--pairs", 1, "--sims", 0, "--interval", 0.1, "--workers", 1)
        wait_for(lambda: "Waiting for the tournament 'league'" in watch.err)
    assert "noise.pt" in watch.finish(1).err and query("SELECT count(*) FROM results") == [(4,)]


def test_two_gauntlets_are_both_played(arena):
    arena("tournament", "random", "query", "--gauntlet", "mcts-2", "--gauntlet", "mcts-3", "--pairs", 1)
    pairings = {frozenset(seats) for seats in query("SELECT doctor, plague FROM results")}
    assert len(pairings) == 5 and {"random", "query"} not in pairings


def test_resuming_plays_exactly_what_was_last_asked(arena):
    said = arena("tournament", "random", "query", "trial", "--gauntlet", "trial", "--pairs", 3, "--name", "live")
    assert "Playing 12 games of 'live', among 3 entrants: random, query and trial." in said.err
    whole = plays()
    query("DELETE FROM sgfs WHERE game > 5")
    query("DELETE FROM games WHERE id > 5")
    assert arena("tournament", "--resume", "--name", "live", "--json").json["played"] == 7 and plays() == whole
    assert "there are 'live'" in arena("tournament", "--resume", status=1).error
    assert "takes no entrants" in arena("tournament", "--resume", "--name", "live", "--pairs", 9, status=2).error
    first = arena("match", "random", "query", "--pairs", 2, "--json").json
    assert arena("tournament", "--resume", "--name", "random v query", "--json").json["score"] == first["score"]
