"""Nothing is destroyed unasked, nothing passes for whole that is not, and no secret lies about."""

import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from arena import Arena, ArenaError, UsageError
from records.db import database as store_module
from tests.support import DATA, finished_game, import_rows, obey_permissions, query, save_checkpoint, sgf_of

WRITERS = [
    "selfplay mcts-2 --games 1 --out kept.npz",
    "selfplay mcts-2 --games 1 --out kept.bin",
    "export kept.npz",
    "setups evaluate game.sgf --playouts 10 --out kept.csv",
    "setups train --minutes 0.001 --blocks 1 --channels 8 --out kept.safetensors",
    "setups openings --player mcts-2 --count 1 --games 10 --tolerance 50 --out kept.sgf",
    "puzzles make --count 1 --out kept.sgf",
    "puzzles make --count 1 --dataset kept.bin",
    "analyse game.sgf --with alphabeta-1 --out kept.sgf",
    "report kept.html",
    "elo --plot kept.png",
    "elo --plot kept.svg",
    "backup kept.db",
    "keys guest --out kept.key",
]
SECRET = "0123456789abcdef" * 2


@pytest.fixture
def league(arena):
    import_rows(arena, [("a", "b", 2, 1), ("b", "a", 1, 1)])
    Path("game.sgf").write_text(sgf_of(finished_game(0), "a", "b"))
    arena("import", "game.sgf")
    arena("register", "--remote", "--name", "guest")


@pytest.mark.parametrize("command", WRITERS)
def test_an_existing_file_is_replaced_only_with_force(arena, league, command):
    (kept := Path(command.split()[-1])).write_text("a year of work")
    said = arena(*command.split(), status=1)
    assert said.err == f"Error: {kept} exists already; give another name, or replace it with --force\n"
    assert kept.read_text() == "a year of work"
    arena(*command.split(), "--force")
    assert kept.read_bytes() != b"a year of work"
    is_redrawn = command.startswith(("report", "elo"))
    arena(*command.split(), status=0 if is_redrawn else 1)


def test_not_even_force_replaces_the_database(arena, league):
    for command in ("analyse game.sgf --out arena.db", "backup arena.db", "keys guest --out arena.db"):
        assert "database" in arena(*command.split(), "--force", status=2).error


def test_removing_from_python_needs_yes(league):
    library = Arena()
    with pytest.raises(UsageError, match=r"would remove a, with 6 games.*yes=True"):
        library.remove("a")
    assert not library.remove("a", yes=False).removed and len(library.games()) == 6


def test_an_interrupted_clean_leaves_no_row_without_its_file(monkeypatch):
    library = Arena()
    library.register(save_checkpoint("a.pt"))
    library.remove("a", yes=True)
    unlink = Path.unlink

    def unlink_and_stop(path, missing_ok):
        unlink(path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "unlink", unlink_and_stop)
        library.clean()
    assert query("SELECT * FROM models") == []


@pytest.fixture
def damaged():
    library = Arena("damaged.db")
    library.register(save_checkpoint("a.pt"))
    library.backup("earlier.db")
    (file,) = Path("damaged.db.files/weights").iterdir()
    file.unlink()
    return library


def test_verify_finds_missing_weights(arena, damaged):
    assert "the stored weights of a are missing" in arena("verify", "--db", "damaged.db", status=1).error


def test_a_backup_without_the_weights_is_made_only_on_request(damaged):
    with pytest.raises(ArenaError, match="weights of a are missing"):
        damaged.backup("copy.db")
    assert not list(Path().glob("copy*")) and not list(Path().glob(".*"))
    assert damaged.backup("copy.db", without_weights=True).path == "copy.db"


def test_a_merge_without_the_weights_is_made_only_on_request(damaged):
    library = Arena()
    with pytest.raises(ArenaError, match=r"weights of a in .* are missing"):
        library.merge("damaged.db")
    assert library.players() == []
    library.merge("damaged.db", without_weights=True)
    assert [player.kind for player in library.players()] == ["imported"]
    library.merge("earlier.db")
    assert [player.kind for player in library.players()] == ["network"]


def test_merging_a_backup_restores_missing_weights(damaged):
    damaged.merge("earlier.db")
    assert damaged.verify().problems == []


def files_with(secret, folder="."):
    """Each file that holds it, with whether anybody but its owner may read that."""
    found = [path for path in Path(folder).rglob("*") if path.is_file() and secret.encode() in path.read_bytes()]
    return [(path.parent.name, bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))) for path in found]


def test_a_secret_is_only_in_a_private_file_and_goes_with_its_entrant():
    library = Arena()
    secret = library.register(remote=True, name="guest").secret
    library.rename("guest", "visitor")
    library.backup("copy.db", with_secrets=True)
    assert files_with(secret) == [("secrets", False)] * 2
    assert Arena("copy.db").register(remote=True, name="visitor").secret == secret
    library.remove("visitor", yes=True)
    assert files_with(secret, "arena.db.files") == []


@pytest.fixture
def old_with_secret():
    """Release 2's database with a remote entrant, whose row has moved and left its secret in a free page too."""
    shutil.copytree(DATA / "release-2", "old")
    with closing(sqlite3.connect("old/arena.db", isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("INSERT INTO entrants (name, kind, secret) VALUES ('guest', 'remote', ?)", [SECRET])
        db.execute("CREATE TABLE moved AS SELECT secret, zeroblob(100000) FROM entrants")
        db.execute("DROP TABLE moved")
    return Arena("old/arena.db")


def test_an_old_secret_leaves_no_trace_and_still_holds(old_with_secret):
    with closing(sqlite3.connect(old_with_secret.path)) as bystander:
        bystander.execute("SELECT * FROM entrants").fetchall()  # It keeps SQLite's log from being deleted.
        old_with_secret.players()
        assert files_with(SECRET) == [("secrets", False)]
    assert old_with_secret.register(remote=True, name="guest").secret == SECRET


def test_an_interrupted_upgrade_is_finished_by_the_next_call(old_with_secret, monkeypatch):
    execute = store_module.Store.execute_with_retry

    def stop_at_vacuum(store, sql):
        if sql == "VACUUM":
            raise KeyboardInterrupt
        execute(store, sql)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store_module.Store, "execute_with_retry", stop_at_vacuum)
        old_with_secret.players()
    old_with_secret.players()
    assert files_with(SECRET) == [("secrets", False)]


@pytest.mark.parametrize(("flags", "found"), [([], []), (["--with-secrets"], [("secrets", False)])])
def test_the_backup_of_an_old_read_only_database_has_its_secret_only_on_request(old_with_secret, spawn, flags, found):
    Path("old").chmod(0o555)
    spawn("backup", "copy/arena.db", "--db", "old/arena.db", *flags, preexec_fn=obey_permissions).finish()
    assert files_with(SECRET, "copy") == found


def test_an_interrupted_backup_puts_back_the_one_that_it_was_to_replace(monkeypatch):
    Arena().register(save_checkpoint("first.pt"))
    Arena().backup("copy.db")
    Arena().register(save_checkpoint("second.pt", 1))
    rename = Path.rename

    def stopped_at_the_last_step(path, target):
        if path.name == "db":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", stopped_at_the_last_step)
    with pytest.raises(KeyboardInterrupt):
        Arena().backup("copy.db", force=True)
    assert [each.name for each in Arena("copy.db").players()] == ["first"]
    assert not Arena("copy.db").verify().problems


def test_a_lost_server_key_is_not_replaced_behind_the_key_files_that_name_it(arena):
    arena("register", "--remote", "--name", "guest")
    arena("keys", "guest")
    Path("arena.db.files/server.key").unlink()
    assert "server.key is missing" in arena("tournament", "guest", "random", "--curve", status=1).error
