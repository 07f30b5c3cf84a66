import re
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from sqlite_utils import Migrations

from records import Record
from records.db import entrants, game_writer, games, runs, schema, tournaments, weights
from records.db.database import open_store
from records.db.entrants import Entrant, EntrantKind
from records.db.version import VERSION
from records.record import Seat
from referee import ArenaError
from tests.support import finished_game, query, start_of

DB = Path("arena.db")


def make_store():
    with open_store(DB, "create") as store:
        for name in "ab":
            entrants.save(store, Entrant(name, EntrantKind.IMPORTED))


def record(game, number=None):
    return Record.of(game, doctor=Seat("a"), plague=Seat("b"), number=number)


def test_a_fixture_is_stored_once_and_the_view_leaves_out_unfinished_games():
    make_store()
    game = finished_game(0)
    with open_store(DB, "write") as store:
        assert game_writer.add(
            store, "t", [record(game, 0), record(game, 0), record(start_of(), 1)], fixtures=True
        ) == [
            1,
            None,
            2,
        ]
    rows = query("SELECT id, tournament, doctor, plague, winner, reason, turns FROM results")
    assert rows == [(1, "t", "a", "b", game.winner, game.outcome.reason, game.turn)]


def test_writers_wait_for_each_other_even_to_create_it():
    def write(thread):
        for number in range(30):
            with open_store(DB, "create") as store:
                entrants.save(store, Entrant(f"{thread}-{number}", EntrantKind.IMPORTED))

    threads = [threading.Thread(target=write, args=(thread,)) for thread in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert query("SELECT count(*) FROM entrants") == [(120,)]


def newer():
    make_store()
    query("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: DB.write_text("some notes\n" * 100), "not an arena database"),
        (lambda: query("CREATE TABLE recipes (name)"), "not an arena database"),
        (newer, "newer format"),
    ],
)
@pytest.mark.parametrize("mode", ["read", "create"])
def test_another_file_is_refused_and_left_alone(make, cause, mode):
    make()
    before = DB.read_bytes()
    with pytest.raises(ArenaError, match=cause), open_store(DB, mode):
        pass
    assert DB.read_bytes() == before


@pytest.mark.parametrize(
    ("path", "cause"), [("x.db", "no database"), (".", "a folder"), ("d" * 200 + ("/" + "d" * 200) * 2, "longer")]
)
def test_bad_paths(path, cause):
    with pytest.raises(ArenaError, match=cause), open_store(Path(path)):
        pass


@pytest.fixture
def add_migration(monkeypatch):
    """Makes this a later release, whose format has one more migration."""

    def add(migration):
        later = Migrations(schema.migrations.name)
        for earlier in [*(value for name, value in vars(schema).items() if re.match(r"m\d{3}_", name)), migration]:
            later()(earlier)
        monkeypatch.setattr(schema, "migrations", later)
        monkeypatch.setattr("records.db.version.VERSION", VERSION + 1)

    return add


def test_a_migration_is_applied_whole_or_not_at_all(add_migration):
    make_store()
    version, attempts = VERSION, []

    def m999(db):
        db.execute("ALTER TABLE entrants ADD COLUMN motto TEXT")
        attempts.append(1)
        if len(attempts) == 1:
            raise KeyboardInterrupt

    add_migration(m999)
    with pytest.raises(KeyboardInterrupt), open_store(DB):
        pass
    assert query("PRAGMA user_version") == [(version,)]
    with open_store(DB) as store:
        assert store.execute("SELECT name, motto FROM entrants").fetchall() == [("a", None), ("b", None)]
    assert query("PRAGMA user_version") == [(version + 1,)]


def test_a_later_releases_unfinished_upgrade_is_refused():
    make_store()
    query("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('pathogen-arena', 'm999')")
    with pytest.raises(ArenaError, match=rf"newer format \({VERSION + 1}\)"), open_store(DB):
        pass


def test_neither_a_worker_nor_a_current_database_imports_sqlite_utils():
    make_store()
    script = "import sys, arena, players.process.worker; arena.Arena().players(); print('sqlite_utils' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_a_migration_can_add_a_column_to_any_table(add_migration):
    def m999(db):
        for table in set(db.table_names()) - {"_sqlite_migrations", "sqlite_sequence"}:
            db.execute(f"ALTER TABLE {table} ADD COLUMN motto TEXT")

    add_migration(m999)
    make_store()
    with open_store(DB, "write") as store:
        tournaments.save(store, tournament := tournaments.Tournament("t", "round-robin", 1, 1))
        tournaments.add_fault(store, "t", "a", 3, False, "crash")
        game_writer.add(store, "t", [record(finished_game(0))])
        weights.save(store, "f" * 64, b"data", suffix=".x", layout="{}", parameters=1, source="here")
        runs.save(store, "run", {}, 1)
        runs.add_losses(store, "run", losses := [runs.Loss(1, "value", 0, 0, 0.0, 0.5, None)])
        assert tournaments.find(store, "t") == tournament and tournaments.voids(store) == {"a": 3}
        assert games.get(store, 1).doctor == "a" and weights.find(store, "f" * 64).read() == b"data"
        assert runs.find(store, "run").losses == losses


def test_waiting_for_a_lock_is_announced():
    make_store()
    other, said = sqlite3.connect(DB, isolation_level=None), []
    other.execute("BEGIN IMMEDIATE")
    with open_store(DB, "write", lambda text: (said.append(text), other.close())) as store:
        entrants.save(store, Entrant("c", EntrantKind.IMPORTED))
    (text,) = said
    assert "write lock on arena.db" in text and query("SELECT count(*) FROM entrants") == [(3,)]


def test_a_failed_savepoint_is_released_so_the_enclosing_one_undoes_its_own_writes():
    with open_store(DB, "create") as store, store.transaction():
        entrants.save(store, Entrant("kept", EntrantKind.IMPORTED))
        with pytest.raises(KeyError), store.savepoint():
            entrants.save(store, Entrant("outer", EntrantKind.IMPORTED))
            with pytest.raises(ValueError, match="inner"), store.savepoint():
                raise ValueError("inner")
            raise KeyError
    assert query("SELECT name FROM entrants") == [("kept",)]
