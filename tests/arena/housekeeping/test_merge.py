"""Combining two databases."""

import hashlib
import shutil
import sys
from pathlib import Path

import pytest
import torch

from arena import Arena, ArenaError
from arena.housekeeping import merging
from tests.support import DATA, query, save_checkpoint

pytestmark = pytest.mark.slow


def machine(name, **networks):
    library = Arena(f"{name}.db")
    for entrant, seed in networks.items():
        library.register(save_checkpoint(f"{seed}.pt", seed), name=entrant, sims=1)
    return library


def contents(db):
    tables = [name for (name,) in query("SELECT name FROM sqlite_master WHERE type = 'table'", db=db)]
    files = sorted(path.name for path in Path(f"{db}.files").glob("[wr]*/*"))
    return {table: query(f"SELECT * FROM {table}", db=db) for table in tables}, files


def test_release_1s_database_comes_whole_and_is_not_changed(arena):
    shutil.copytree(DATA / "release-1", "there")

    def fingerprint():
        return {path: hashlib.sha256(path.read_bytes()).digest() for path in Path("there").rglob("*") if path.is_file()}

    before = fingerprint()
    arena("merge", "there/arena.db", "--trust")
    once = contents("arena.db")
    assert "Added nothing" in arena("merge", "there/arena.db", "--trust").out and contents("arena.db") == once
    assert fingerprint() == before
    for command in ("elo --by-side", "players", "runs", "tournaments"):
        assert (
            arena(*command.split(), "--json").json == arena(*command.split(), "--json", "--db", "there/arena.db").json
        )
    assert sorted(query("SELECT sgf FROM sgfs")) == sorted(query("SELECT sgf FROM sgfs", db="there/arena.db"))
    assert "after 1 generation" in arena("train", "--generations", 2, "--games", 4, "--pairs", 0).err


def test_models_are_known_by_their_weights_and_tournaments_by_their_terms():
    here, there = machine("here", gen1=1, gen2=2), machine("there", first=1, gen2=3)
    here.tournament("gen1", "random", pairs=1, seed=1, workers=1)
    here.tournament("query", "random", name="other", pairs=1, seed=1, workers=1)
    there.tournament("first", "first~2", "gen2", "random", pairs=2, seed=1, workers=1)
    there.tournament("query", "random", name="other", pairs=1, seed=2, workers=1)
    before = contents("here.db")
    with pytest.raises(ArenaError, match="taken in this database: 'gen2'; rename one with map="):
        here.merge("there.db")
    assert contents("here.db") == before
    result = here.merge("there.db", map="gen2=their gen2")
    assert result.entrant_names == {"first": "gen1", "first~2": "gen1~2", "gen2": "their gen2"}
    # Under its other name it had other seeds, so its two games in our own fixtures are other games, and are kept.
    assert (result.tournament_names, result.games, result.known) == ({"other": "other (2)"}, 26, 0)
    assert here.tournament("gen1", "their gen2", "random", pairs=2).played == 0
    verified = here.verify(replay=30, workers=1)
    assert (verified.replayed, verified.problems) == (28, [])
    here.rename("other (2)", "theirs")
    assert here.merge("there.db").games == 0
    assert there.merge("here.db", prefix="here-").games == 4 and "here-gen2" in [each.name for each in there.players()]


def test_the_names_that_our_run_will_need_are_left_free():
    shutil.copytree(DATA / "release-1", "here")
    here, there = Arena("here/arena.db"), machine("there", **{"net-0": 11, "net-1": 12, "net-x": 13})
    with pytest.raises(ArenaError, match="taken in this database: 'net-0' and 'net-1';"):
        here.merge(there.path)
    assert here.merge(there.path, prefix="other-").entrant_names == {"net-0": "other-net-0", "net-1": "other-net-1"}


def test_an_interrupted_merge_leaves_nothing(monkeypatch):
    shutil.copytree(DATA / "release-1", "there")
    here = machine("here", gen1=11)
    before = contents("here.db")

    def interrupt(*_arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(merging.RunMerger, "merge", interrupt)
    with pytest.raises(KeyboardInterrupt):
        here.merge("there/arena.db")
    assert contents("here.db") == before


def test_secrets_stay_behind_and_code_comes_only_with_trust(arena):
    there = Arena("there.db")
    secret = there.register(remote=True, name="friend").secret
    there.keys("friend")
    there.register(command=[sys.executable, "bot.py"], name="bot")
    there.register(torch.nn.Linear(809, 61), name="own")
    query('UPDATE models SET layout = \'{"encoding": "planes-1"}\'', db="there.db")
    assert "merged bot and own by name and games only" in arena("merge", "there.db").err
    assert secret not in str(contents("arena.db")) and "bot.py" not in str(contents("arena.db"))
    assert query("SELECT count(public_key) FROM entrants") == [(0,)] and not Path("arena.db.files/server.key").exists()
    assert [player.kind for player in Arena().players()] == ["remote", "imported", "imported"]
    arena("merge", "there.db", "--trust")
    assert [player.kind for player in Arena().players()] == ["remote", "command", "network"]


def test_import_knows_a_model_by_its_hash_and_a_merge_then_fills_the_fixtures():
    here, there = machine("here", gen1=1, first=2), machine("there", first=1)
    there.tournament("first", "first@2", "random", pairs=1, workers=1)
    there.export("sgf")
    assert (here.import_games("sgf").added, here.import_games("sgf").known) == (6, 6)
    assert {row.name for row in here.elo().players} == {"gen1", "gen1@2", "random"} and not here.verify().problems
    assert here.merge("there.db").games == 0 and here.tournament(resume=True).played == 0


@pytest.mark.parametrize(
    ("other", "words"), [("arena.db", "itself"), ("absent.db", "no database"), ("a.txt", "not an arena")]
)
def test_a_wrong_source_is_refused(other, words):
    Path("a.txt").write_text("some text " * 100)
    with pytest.raises(ArenaError, match=words):
        machine("arena", gen1=1).merge(other)
