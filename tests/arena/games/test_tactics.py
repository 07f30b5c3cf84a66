"""`alphabeta-N`, `analyse` and `puzzles`, as commands."""

import asyncio
import itertools
from pathlib import Path

import numpy as np
import pytest
from sgfmill import sgf_grammar

from arena import Arena
from arena.terminal.replay import ReplayApp
from players import solve
from players.tactics.actions import turn_starts
from players.tactics.puzzles.suite import read_suite, shipped_suite, write_suite
from records import read_sgf
from referee import Game
from tests.support import (
    altered_player,
    finished_game,
    plays,
    query,
    read_dataset,
    register_bot,
    save_checkpoint,
    sgf_of,
    start_of,
)


def missed_win():
    """A random game cut off after the first turn in which its mover could have won at once, and did not."""
    games = (turn_starts(finished_game(seed)) for seed in range(50))
    return next(after for starts in games for before, after in itertools.pairwise(starts) if solve(before, 1))


def test_alphabeta_plays_the_setup_repeatably_and_its_cost_is_kept(arena):
    match = ("match", "alphabeta-2", "mcts-10", "--pairs", 4, "--seed", 1, "--play-setup", "--json")
    assert arena(*match).json["score"] == 1
    arena(*match, "--workers", 1, "--db", "b.db")
    assert plays() == plays("b.db") and arena("players", "--json").json == []
    costs = {row["name"]: row["cpu_ms_per_turn"] for row in arena("players", "--builtins", "--json").json}
    assert costs == pytest.approx(arena(*match).json["cpu_ms_per_turn"], rel=1e-12) and min(costs.values()) > 0
    assert "N in alphabeta-N must be from 1" in arena("match", "alphabeta-0", "random", status=2).error


def test_a_stored_name_wins_over_a_later_builtin(arena):
    arena("register", save_checkpoint("a.pt"), "--sims", 0)
    query("UPDATE entrants SET name = 'alphabeta-5'")  # Release 1 allowed that name.
    arena("tournament", "--gauntlet", "alphabeta-5", "--pairs", 1, "--workers", 1)
    records = [read_sgf(sgf)[0] for (sgf,) in query("SELECT sgf FROM results WHERE doctor = 'alphabeta-5'")]
    assert [record.doctor.sims for record in records] == [0, 0]


@pytest.mark.parametrize("analyst", ["alphabeta-5", "mcts-20", "starter@2"])
def test_a_missed_win_is_named_and_its_variation_is_written(arena, analyst):
    game = missed_win()
    Path("a.sgf").write_text(sgf_of(game, "d", "p"))
    analysis = arena("analyse", "a.sgf", "--with", analyst, "--out", "out.sgf", "--json").json
    last = analysis["turns"][-1]
    assert [turn["turn"] for turn in analysis["turns"]] == list(range(1, game.turn))
    assert (last["mistake"], last["wins_in"], last["doctor_win_chance"]) == ("missed_win", 1, last["side"] == "doctor")
    assert turn_starts(game)[-2].after_move(last["best"]).winner == last["side"]
    assert "unfinished" in analysis["summary"] and not Path("arena.db").exists()
    assert read_sgf(Path("out.sgf").read_text())[0].history == game.history
    tree = sgf_grammar.parse_sgf_game(Path("out.sgf").read_bytes())
    while tree.children:
        tree, better = tree.children
    assert b"missed a win in this very turn" in tree.sequence[0]["C"][0]
    assert len(better.sequence[0]["W" if last["side"] == "doctor" else "B"]) == len(last["best"])


def test_the_deciding_turn_is_told_and_mistakes_are_counted_by_side(arena):
    arena("tournament", "alphabeta-2", "random", "--pairs", 2, "--seed", 1, "--workers", 1, "--openings", "dealt")
    assert [len(arena("games", flag, "random", "--json").json) for flag in ("--lost-by", "--won-by")] == [4, 0]
    each = [arena("analyze", game, "--with", "alphabeta-5", "--json").json for game in range(1, 5)]
    rates = arena("analyse", "--lost-by", "random", "--with", "alphabeta-5", "--json").json
    assert (rates["games"], [side["side"] for side in rates["sides"]]) == (4, ["doctor", "plague"])
    for side in rates["sides"]:
        own = [
            t["mistake"]
            for g in each
            if g[side["side"]] == "random"
            for t in g["turns"]
            if t["side"] == side["side"] and not t["opening"]
        ]
        assert side["turns"] == len(own) and side["counts"] == {kind: own.count(kind) for kind in side["counts"]}
    number, decided = next(
        (n, game) for n, game in enumerate(each, 1) if game["winner"] == "doctor" and game["deciding_turn"]
    )
    assert decided["summary"].startswith(f"Turn {decided['deciding_turn']} decided it: ")
    assert decided["summary"] in arena("analyse", number, "--with", "alphabeta-5").out
    assert decided["summary"] in arena("show", number, "--with", "alphabeta-5").out


def test_show_steps_through_an_analysis():
    game = missed_win()
    (record,) = read_sgf(sgf_of(game))
    app = ReplayApp(record, Arena().analyse(record, with_="alphabeta-2"))

    def panel():
        return " ".join(str(app.query_one("#panel").render()).split())

    async def drive():
        async with app.run_test(size=(80, 24)) as pilot:
            await pilot.press("end")
            assert "missed a win in this very turn" in panel()
            await pilot.press("b")
            assert f"After the best turn {game.turn - 1} instead" in panel()
            await pilot.press("home", "n")
            assert "Better was" in panel()

    asyncio.run(drive())


def test_bad_input_gets_a_result_or_one_line(arena):
    whole = finished_game(0)
    Path("setup.sgf").write_text(sgf_of(Game(whole.tiles, whole.history[:3])))
    Path("mid.sgf").write_text(sgf_of(Game(whole.tiles, whole.history[: 10 + whole.turn_lengths[0]])))
    Path("illegal.sgf").write_text(sgf_of(start_of()).replace(")", ";B[gg])"))
    assert "nothing to analyse" in arena("analyse", "setup.sgf").out
    assert len(arena("analyse", "mid.sgf", "--json").json["turns"]) == 1
    assert "no corners" in arena("analyse", "illegal.sgf", status=1).error
    assert "cannot evaluate positions" in arena("analyse", "mid.sgf", "--with", "random", status=2).error
    assert "did you mean 'starter'" in arena("analyse", "mid.sgf", "--with", "startr", status=2).error
    assert "exists already" in arena("analyse", "mid.sgf", "--out", "mid.sgf", status=1).error
    assert (
        "mid.sgf: the game on line 1 is not a puzzle"
        in arena("puzzles", "run", "random", "--suite", "mid.sgf", status=1).error
    )


def test_puzzles_score_any_kind_of_entrant_and_store_nothing(arena):
    suite = shipped_suite()[::30]
    Path("few.sgf").write_text(write_suite(suite))
    answers = {puzzle.position.history: list(puzzle.solution) for puzzle in suite if puzzle.side == "doctor"}
    # It knows Doctor's solutions. As Plague, it resigns.
    source = f"""
        if turn["side"] == "plague":
            ask("resign", ticket=ticket, game=game, ply=ply)
        else:
            ask("move", ticket=ticket, moves=[{{"game": game, "ply": ply, "actions": {answers}[turn["history"]]}}])
        if False:"""
    register_bot(
        arena,
        altered_player(
            '\n        if legal := ask("legal_moves", ticket=ticket, games=[game])["games"][0]["actions"]:', source
        ),
    )
    bot, strong, weak = arena("puzzles", "run", "bot", "alphabeta-50", "random", "--suite", "few.sgf", "--json").json
    assert (bot["solved"], bot["total"]) == (len(answers), 40)
    assert [tally["share"] for tally in bot["by_side"].values()] == [1, 0]
    assert list(strong["by_turns"]) == ["1", "2", "3", "defence"] and strong["by_turns"]["1"]["share"] == 1
    assert weak["share"] < weak["high"] < 0.4 and strong["low"] > 0.7
    assert len(weak["failed"]) == weak["total"] - weak["solved"] and weak["previous"] == "alphabeta-50"
    lost = {each["puzzle"] for each in weak["failed"] if each["solved_by_previous"]}
    assert {each["puzzle"] for each in weak["failed"]} - {each["puzzle"] for each in strong["failed"]} == lost
    assert not any(suite[each["puzzle"] - 1].is_solved_by(each["actions"]) for each in weak["failed"])
    assert query("SELECT count(*) FROM games") == query("SELECT count(*) FROM tournaments") == [(0,)]


def test_puzzles_are_mined_from_fresh_or_stored_games_and_written_as_rows(arena):
    made = arena("puzzles", "make", "--count", 3, "--dataset", "rows.bin", "--json").json
    suite, samples = read_suite(Path("puzzles.sgf").read_bytes()), read_dataset(Path("rows.bin"))
    assert len(suite) == made["puzzles"] == 3 and all(puzzle.is_solved_by(puzzle.solution) for puzzle in suite)
    assert np.argmax(samples["policy"], 1).tolist() == [action for puzzle in suite for action in puzzle.solution]
    assert set(samples["value"]) == {1} and made["rows"] == len(samples)
    games = [finished_game(seed) for seed in range(3)]
    Path("a.sgf").write_text("".join(sgf_of(game, "d", "p") for game in games))
    arena("import", "a.sgf")
    assert "gave only" in arena("puzzles", "make", "--player", "d", "--force").err
    for puzzle in read_suite(Path("puzzles.sgf").read_bytes()):
        assert any(game.history.startswith(puzzle.position.history) for game in games)
    assert "exists already" in arena("puzzles", "make", "--out", "a.sgf", status=1).error
