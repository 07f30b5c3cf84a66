"""Nothing but SQLite opens a database that is in use, as that would cancel the process's locks on it."""

import json
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

from arena import Arena, ArenaError, Notice
from players import load_network
from players.learning.data.dataset import read_datasets
from records.db.database import open_store
from tests.crashes import crash_after, locked_files
from tests.support import dataset_rows, finished_game, query, sgf_of

BOTH = ["arena.db", "arena.db-shm"]


@pytest.fixture
def in_use():
    Path("game.sgf").write_text(sgf_of(finished_game(0), "a", "b"))
    Arena().import_games("game.sgf")
    with open_store(Path("arena.db"), "write"):
        assert locked_files() == BOTH
        yield


def test_importing_the_current_folder_takes_its_sgfs_and_says_nothing_of_the_database(arena):
    Path("game.sgf").write_text(sgf_of(finished_game(0), "a", "b"))
    said = arena("import", ".", "--json")
    assert said.json["added"] == 1
    assert "arena.db" not in said.err


def test_the_records_inside_a_log_that_lies_about_are_not_imported(arena):
    Path("game.sgf").write_text(sgf_of(finished_game(0), "a", "b"))
    arena("import", "game.sgf", "--db", "old.db")
    crash_after("UPDATE sgfs SET sgf = sgf || ' '", "old.db")
    Path("old.db-wal").rename("old.db-wal.set-aside-1")
    said = arena("import", ".", "--json")
    assert (said.json["added"], said.json["known"], said.json["refused"]) == (1, 0, 0)


def test_games_that_others_store_during_an_import_are_kept(spawn):
    Path("game.sgf").write_text(sgf_of(finished_game(0), "a", "b"))
    Path("notes.txt").write_text("The notice that this is passed over comes when the whole folder has been read.")
    meanwhile = []

    def run_others(event):
        if isinstance(event, Notice):
            meanwhile.append(spawn("players").finish())
            meanwhile.append(spawn("tournament", "random", "random~2", "--pairs", 5, "--workers", 1).finish())

    Arena(on_event=run_others).import_games(".")
    assert len(meanwhile) == 2
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert query("SELECT count(*) FROM results") == [(11,)]


def test_a_folder_of_training_data_may_hold_the_database(in_use):
    Path("rows.bin").write_bytes(dataset_rows()[1].tobytes())
    assert len(read_datasets([Path()]).parts) == 1
    assert locked_files() == BOTH


def shard_index(shard):
    Path("model.safetensors.index.json").write_text(json.dumps({"weight_map": {"conv0.weight": shard}}))
    return "model.safetensors.index.json"


READERS = {
    "import a folder": ("x.sgf", lambda path: Arena().import_games(".")),
    "import": ("x.sgf", lambda path: Arena().import_games(path)),
    "import an archive": ("x.zip", lambda path: Arena().import_games(path)),
    "show": ("x.sgf", lambda path: Arena().show(path)),
    "set-ups": ("x.sgf", lambda path: Arena().match("random", "query", setups=path, dry_run=True)),
    "puzzles": ("x.sgf", lambda path: Arena().puzzles.run("random", suite=path)),
    "register a folder": ("x.pt", lambda path: Arena().register_all(".")),
    "register": ("x.pt", lambda path: Arena().register(path)),
    "register a shard": ("x.safetensors", lambda path: Arena().register(shard_index(path))),
    "register an index": ("model.safetensors.index.json", lambda path: Arena().register(path)),
    "watch an onnx file": ("x.onnx", lambda path: Arena().watch(".", once=True)),
    "load_network": ("x.pt", load_network),
    "training data": ("x.bin", lambda path: read_datasets([Path(path)])),
    "labels": ("x.csv", lambda path: Arena().setups.train(path)),
    "predictor": ("x.safetensors", lambda path: Arena().setups.predict("game.sgf", model=path)),
    "key file": ("x.key", lambda path: Arena().join("ipc://nobody", "random", key=path)),
    "an output's mark": ("x.html", lambda path: Arena("other.db").report(path)),
    "export": ("000001-a-v-b.sgf", lambda path: Arena().export(".")),
}


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("reader", READERS)
def test_no_link_leads_a_reader_to_the_database_or_its_index(in_use, reader, link):
    name, read = READERS[reader]
    for file in BOTH:
        link(file, name)
        with suppress(ArenaError):
            read(name)
        assert locked_files() == BOTH
        Path(name).unlink()


def test_a_pattern_that_names_the_database_still_imports_the_rest(arena, in_use):
    Path("second.sgf").write_text(sgf_of(finished_game(1), "a", "b"))
    said = arena("import", *sorted(Path().glob("*")), "--json", status=1)
    assert said.json["added"] == 1
    assert "arena.db: this is a database" in said.err
    assert locked_files() == BOTH


def test_a_log_is_not_opened_as_a_database(arena, in_use):
    assert "name the database itself" in arena("merge", "arena.db-shm", status=1).error
    assert locked_files() == BOTH


def test_a_database_that_only_the_callers_own_code_has_open_is_left_alone():
    Path("game.sgf").write_text(sgf_of(finished_game(0), "a", "b"))
    with closing(sqlite3.connect("mine.db", isolation_level=None)) as mine:
        mine.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        Arena().import_games(".")
        assert locked_files("mine.db") == ["mine.db", "mine.db-shm"]
