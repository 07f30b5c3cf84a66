"""`import`, `export`, `games`, `show` and `verify`."""

import csv
import gzip
import json
import shutil
from pathlib import Path

import pytest

from arena.games.sgf_files import read_setups
from records import Record, write_sgf
from records.record import Seat
from referee.types import Position
from tests.support import finished_game, query, save_checkpoint, sgf_of, start_of

RESULTS = "SELECT tournament, doctor, plague, winner, reason, turns, sgf FROM results ORDER BY id"
NAMES = ["疫途 第一代", "x'); DROP TABLE games;--", "=1+1|*a*[bold]\\<b>%41"]


def test_export_then_import_loses_nothing_whatever_the_names(arena):
    for seed, name in enumerate(NAMES):
        arena("register", save_checkpoint("a.pt", seed), "--name", name, "--generation", seed, "--sims", 0)
    arena("tournament", *NAMES, "--pairs", 2, "--name", NAMES[1])
    arena("match", "random", "mcts-2", "--sprt", 0, 9, "--pairs", 2, "--play-setup")
    arena("export", "out")
    assert arena("import", "out", "--json").json["added"] == 0
    assert [arena("import", "out", "--db", "b.db", "--json").json["added"] for _ in range(2)] == [16, 0]
    assert query(RESULTS) == query(RESULTS, db="b.db")
    assert arena("elo").out == arena("elo", "--db", "b.db").out
    assert all(name in arena(*command).out for name in NAMES for command in (["elo"], ["games"], ["players"]))
    assert {row["name"] for row in csv.DictReader(arena("elo", "--format", "csv").out.splitlines())} == {
        *NAMES[:2],
        "'" + NAMES[2],
    }
    assert r"=1+1\|\*a\*\[bold\]\\\<b\>%41" in arena("elo", "--format", "md").out
    assert "now count" in arena("register", "a.pt", "--name", NAMES[2], "--sims", 0, "--db", "b.db").err


def test_import_names_players_and_reports_the_rest(arena):
    Path("old/deep").mkdir(parents=True)
    Path("old/deep/a.sgf.0").write_text(sgf_of(finished_game(0)) + sgf_of(finished_game(1), plague="named\x1b[2J"))
    Path("old/b").write_text(sgf_of(start_of()))
    Path("old/c.sgf").write_text(sgf_of(start_of()).replace(")", "\n;B[gg])"))
    Path("old/README").write_text("Games (old ones).")
    said = arena("import", "old", "--doctor", "d", "--plague", "p", "--json", status=1)
    assert said.error == "Error: old/c.sgf:4: turn 1: action 36 (gg) is illegal: the compass has no corners"
    assert said.json == {"added": 3, "known": 0, "refused": 1, "unfinished": 1, "unnamed": 0}
    assert query("SELECT doctor, plague FROM results") == [("d", "p"), ("d", "named\\x1b[2J")]
    assert len(arena("games", "--plague", "p", "--json").json) == 2
    assert arena("elo", "--json").json["games"] == 2


def test_games_without_names_are_kept_but_not_rated(arena):
    Path("a.sgf").write_text(sgf_of(finished_game(0)))
    assert "--doctor" in arena("import", "a.sgf").err
    assert "without two different named players" in arena("elo", status=1).error
    arena("import", "a.sgf", "--doctor", "d", "--plague", "p")
    assert query("SELECT doctor, plague FROM results") == [("d", "p")]


def test_a_record_of_other_weights_is_not_mixed_into_a_name(arena):
    arena("register", save_checkpoint("a.pt"))
    record = Record.of(finished_game(0), doctor=Seat("a", 1, None, "f" * 64, 20, "fp32", 1), plague=Seat("b"))
    Path("a.sgf").write_text(write_sgf(record))
    assert "a different model" in arena("import", "a.sgf", status=1).error


def test_everything_of_the_references_imports(arena, shared):
    cases = json.loads((shared / "sgf/reference-records.json").read_text())
    Path("all").write_text("\n".join(case["sgf"] for case in cases))
    said = arena("import", "all", shared / "sgf", "--doctor", "d", "--plague", "p", "--json")
    assert said.json["added"] + said.json["known"] == len(cases) + 2 and "share a quadrant" in said.err
    assert arena("verify", "--json").json["problems"] == []


def test_export_keeps_other_files(arena):
    Path("a.sgf").write_text(sgf_of(finished_game(0), "../d", "p"))
    arena("import", "a.sgf")
    arena("export", "out")
    (path,) = Path("out").iterdir()
    path.write_text("edited")
    arena("export", "out")
    assert path.read_text() == "edited" and len(list(Path("out").iterdir())) == 2


def test_show_prints_the_final_position(arena):
    Path("a.sgf").write_text(sgf_of(game := finished_game(0), "d", "p"))
    arena("import", "a.sgf")
    assert arena("show", 1).out == arena("show", "a.sgf").out
    assert f"{game.outcome} in turn {game.turn}" in arena("show", 1).out
    assert arena("show", 1).out.count("DOC") == 3
    assert "no game 2" in arena("show", 2, status=1).error


def test_verify_finds_tampering(arena):
    arena("tournament", "random", "query", "--pairs", 2)
    query("UPDATE games SET turns = turns + 1 WHERE id = 1")
    query("UPDATE sgfs SET sgf = substr(sgf, 1, 400) WHERE game = 2")
    assert [problem["id"] for problem in arena("verify", "--json", status=1).json["problems"]] == [1, 2]
    query("UPDATE tournaments SET seed = seed + 1")
    problems = arena("verify", "--replay", 9, "--json", status=1).json["problems"]
    assert ["differs from ply" in problem["problem"] for problem in problems] == [False, False, True, True]


@pytest.mark.parametrize("form", ["zip", "tar", "gztar"])
def test_archives_are_imported_and_give_setups(arena, form):
    Path("old/deep").mkdir(parents=True)
    Path("old/deep/a.sgf.0").write_text(sgf_of(finished_game(0), "d", "p"))
    Path("old/README").write_text("Games (old ones).")
    Path("b.gz").write_bytes(gzip.compress(sgf_of(finished_game(1), "d", "p").encode()))
    archive = Path(shutil.make_archive("games", form, "old"))
    said = arena("import", archive, "b.gz", "--json")
    assert said.json["added"] == 2 and f"{archive.name}/README: not SGF" in said.err
    assert read_setups([archive], print) == (Position(finished_game(0).tiles, finished_game(0).history[:9]),)


def test_a_guessed_encoding_is_named_once_and_can_be_overridden(arena):
    games = (sgf_of(finished_game(n), "医者です", "p").replace("CA[UTF-8]", "") for n in range(3))
    Path("a.sgf").write_bytes("".join(games).encode("shift_jis"))
    assert arena("import", "a.sgf", "--db", "guess.db").err.count("was assumed") == 1
    assert arena("import", "a.sgf", "--encoding", "shift_jis").err == ""
    assert arena("analyse", "a.sgf", "--encoding", "shift_jis", "--with", "alphabeta-1").err.count("Warning") == 0
    assert query("SELECT DISTINCT doctor FROM results") == [("医者です",)]
    assert "names no known encoding" in arena("import", "a.sgf", "--encoding", "klingon", status=1).error
