"""A backup is one moment, holds no secrets, and survives being restored. A copy that fails leaves nothing behind."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from arena import Arena, GenerationFinished
from tests.crashes import crash_after, ending_in_a_crash, restore
from tests.instant_games import instant_games
from tests.support import DATA, obey_permissions, plays, query, save_checkpoint, stored_games, wait_for

pytestmark = pytest.mark.slow

TINY = {"blocks": 1, "channels": 8, "games": 3, "sims": 2, "batch_size": 32, "pairs": 0, "workers": 1, "seed": 1}
LATER_WRITES = "UPDATE sgfs SET sgf = sgf || ' ' WHERE game % 7 = 0; UPDATE entrants SET note = 'later'"


def play(pairs, db="arena.db", name="league"):
    with instant_games():
        Arena(db).tournament("random", "random~2", pairs=pairs, seed=1, name=name)


def test_a_backup_that_is_restored_after_a_killed_run_is_whole(arena, spawn):
    play(20)
    arena("backup", "backup.db")
    expected = plays("backup.db")
    play(300)
    run = spawn("tournament", "random", "random~2", "--pairs", 100_000, "--workers", 1)
    wait_for(lambda: Path("arena.db-wal").exists() and Path("arena.db-wal").stat().st_size > 1e6)
    run.process.kill()
    run.process.wait()
    log = Path("arena.db-wal").read_bytes()
    restore("backup.db")
    said = arena("elo")
    assert "Warning: arena.db-wal belongs to a different file" in said.err
    assert Path("arena.db-wal.set-aside-1").read_bytes() == log
    assert plays() == expected
    assert "Warning" not in arena("verify").err


def by_backup():
    Arena().backup("backup.db")


def by_backup_that_was_then_used():
    by_backup()
    play(3, "backup.db", "cup")


def by_plain_copy():
    shutil.copy("arena.db", "backup.db")


def of_another_database():
    play(2, "backup.db", "cup")


def of_release_3():
    shutil.copy(DATA / "release-3" / "arena.db", "backup.db")


def in_a_run():
    play(200)
    with ending_in_a_crash():
        play(300)


def in_a_change_that_would_fit_the_backup():
    """The log leaves the backup a sound database of the same size, but with other names for its players."""
    Arena().register(tcp=True, name="ann")
    with ending_in_a_crash():
        Arena().rename("ann", "bob")


def in_another_program():
    play(200)
    crash_after(LATER_WRITES)


@pytest.mark.parametrize("crash", [in_a_run, in_a_change_that_would_fit_the_backup, in_another_program])
@pytest.mark.parametrize("put", [shutil.move, shutil.copyfile])
@pytest.mark.parametrize(
    "make", [by_backup, by_backup_that_was_then_used, by_plain_copy, of_another_database, of_release_3]
)
def test_a_log_is_not_replayed_into_another_file(arena, make, put, crash):
    play(20)
    make()
    expected = plays("backup.db")
    crash()
    restore("backup.db", put=put)
    assert "set aside as arena.db-wal.set-aside-1" in arena("tournaments").err
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert plays() == expected


def test_the_same_backup_can_be_restored_twice_even_where_the_log_would_fit_it(arena):
    play(5)
    by_backup()
    for time in (1, 2):
        crash_after("UPDATE entrants SET note = 'later'")
        restore("backup.db", put=shutil.copyfile)
        assert f"set-aside-{time}" in arena("clean").err
        assert query("SELECT DISTINCT note FROM entrants") == [(None,)]


def test_commands_that_start_together_after_a_restore_all_find_the_backup():
    play(20)
    by_plain_copy()
    in_a_run()
    restore("backup.db")
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda _: Arena().count_games(), range(6))) == [40] * 6
    assert query("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_databases_own_log_is_replayed_wherever_the_two_are_copied(arena, is_moved):
    Path("old").mkdir()
    play(200, "old/arena.db")
    crash_after(LATER_WRITES, "old/arena.db")
    db = shutil.copytree("old", "new") + "/arena.db" if is_moved else "old/arena.db"
    assert arena("tournaments", "--db", db).err == ""
    assert query("SELECT DISTINCT note FROM entrants", db=db) == [("later",)]


@pytest.mark.parametrize(
    "checkpoint", ["SELECT 1", "PRAGMA wal_checkpoint", "PRAGMA wal_checkpoint(RESTART)", "VACUUM"]
)
@pytest.mark.parametrize("release", ["release-1", "release-3", None])
def test_a_databases_own_log_is_replayed_however_much_of_it_is_in_the_file(arena, release, checkpoint):
    shutil.copy(DATA / release / "arena.db", "arena.db") if release else play(1)
    with ending_in_a_crash():
        play(50, name="cup")
        query(checkpoint)
        play(60, name="cup")
        expected = plays()
    assert arena("tournaments").err == ""
    assert plays() == expected


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_crash_in_the_middle_of_a_checkpoint_loses_nothing(arena, share):
    play(100)
    with ending_in_a_crash():
        play(200)
    left = {file: file.read_bytes() for file in Path().glob("arena.db*") if file.is_file()}
    expected, finished = plays(), Path("arena.db").read_bytes()
    for file, data in left.items():
        file.write_bytes(data)
    with Path("arena.db").open("r+b") as file:  # A checkpoint writes its pages in order.
        file.write(finished[: int(share * len(finished)) // 4096 * 4096])
    assert arena("tournaments").err == ""
    assert plays() == expected


def test_the_log_of_a_database_that_was_moved_away_is_not_deleted(arena):
    play(5)
    crash_after("UPDATE entrants SET note = 'later'")
    Path("arena.db").rename("crashed.db")
    assert "set aside" in arena("register", "--tcp", "--name", "clients").err
    Path("arena.db-wal.set-aside-1").rename("crashed.db-wal")
    assert query("SELECT DISTINCT note FROM entrants", db="crashed.db") == [("later",)]


def test_a_foreign_log_in_a_read_only_folder_is_ignored(spawn):
    Path("shelf").mkdir()
    play(20, "shelf/arena.db")
    Arena("shelf/arena.db").backup("backup.db")
    play(200, "shelf/arena.db")
    crash_after(LATER_WRITES, "shelf/arena.db")
    restore("backup.db", "shelf/arena.db")
    Path("shelf").chmod(0o555)
    run = spawn("games", "--json", "--db", "shelf/arena.db", preexec_fn=obey_permissions).finish()
    assert "It is ignored" in run.err
    assert len(json.loads(run.out)) == 40


@pytest.fixture
def during_the_copy(monkeypatch):
    """Has a function called once, just `before` or `after` SQLite copies a database."""
    jobs, connect = {}, sqlite3.connect

    class Interrupted(sqlite3.Connection):
        def backup(self, target):
            jobs.pop("before", lambda: None)()
            super().backup(target)
            jobs.pop("after", lambda: None)()

    monkeypatch.setattr(sqlite3, "connect", lambda *given, **options: connect(*given, **options, factory=Interrupted))
    yield jobs.update
    assert jobs == {}, "nothing was copied"


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("copy", [lambda: Arena().backup("copy.db"), lambda: Arena("copy.db").merge("arena.db")])
def test_a_copy_that_is_made_during_training_resumes_without_a_gap(during_the_copy, copy, moment):
    Arena().train(generations=1, teacher=False, **TINY)
    during_the_copy({moment: lambda: Arena().train(generations=2, **TINY)})
    copy()
    resumed = Arena("copy.db").train(generations=3, **TINY)
    assert [each.name for each in resumed.generations] == ["net-0", "net-1", "net-2"]


def test_backups_beside_a_running_training_all_resume_without_a_gap():
    started, copies = threading.Event(), []

    def on_event(event):
        if isinstance(event, GenerationFinished):
            started.set()

    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(Arena().train, generations=4, teacher=False, on_event=on_event, **TINY)
        wait_for(started.is_set)
        while not copies or not training.done():
            copies.append(Arena().backup(f"copy-{len(copies)}.db").path)
    for copy in copies[:: len(copies) // 5 + 1]:
        resumed = Arena(copy).train(generations=4, **TINY)
        assert [each.name for each in resumed.generations] == ["net-0", "net-1", "net-2", "net-3"]


def test_a_backup_is_whole_although_weights_are_cleaned_away_meanwhile(during_the_copy):
    Arena().register(save_checkpoint("a.pt"))
    during_the_copy(after=lambda: (Arena().remove("a", yes=True), Arena().clean()))
    Arena().backup("copy.db")
    assert Arena("copy.db").verify().problems == []


def test_a_writer_that_starts_during_a_merge_does_not_tear_the_copy(during_the_copy):
    play(200, "other.db")
    expected = plays("other.db")

    def rewrite():
        script = "DELETE FROM sgfs WHERE game % 2; DELETE FROM games WHERE id % 2; VACUUM; PRAGMA wal_checkpoint"
        writer = "import sqlite3, sys; sqlite3.connect('other.db', timeout=0).executescript(sys.argv[1])"
        subprocess.run([sys.executable, "-c", writer, script], check=True)

    during_the_copy(before=rewrite)
    Arena().merge("other.db")
    assert plays() == expected


def test_merging_leaves_no_log_beside_the_source():
    play(2, "other.db")
    before = Path("other.db").read_bytes()
    Arena().merge("other.db")
    assert Path("other.db").read_bytes() == before
    assert list(Path().glob("other.db-*")) == []


def test_a_read_only_source_that_its_owner_changes_during_a_merge_is_copied_again(during_the_copy, monkeypatch):
    play(2, "other.db")
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "other.db" and access(path, mode))
    during_the_copy(after=lambda: query("UPDATE tournaments SET name = 'renamed'", db="other.db"))
    assert Arena().merge("other.db").tournaments == ["renamed"]


@pytest.mark.parametrize("command", ["tournaments --db shelf/a.db", "merge shelf/a.db", "backup b.db --db shelf/a.db"])
def test_a_read_only_database_with_a_log_but_no_index_opens_whole(spawn, command):
    Path("shelf").mkdir()
    play(5, "shelf/a.db")
    crash_after("UPDATE tournaments SET name = 'only in the log'", "shelf/a.db")
    Path("shelf/a.db-shm").unlink()
    before = {file: file.read_bytes() for file in Path("shelf").glob("a.db*") if file.is_file()}
    for path in (*before, Path("shelf")):
        path.chmod(0o555)
    run = spawn(*command.split(), preexec_fn=obey_permissions).finish()
    copies = [name for db in Path().glob("*.db") for (name,) in query("SELECT name FROM tournaments", db=db)]
    assert "only in the log" in run.out or copies == ["only in the log"]
    assert {file: file.read_bytes() for file in before} == before


@pytest.fixture
def secrets(arena):
    """A database with a remote player who has a key file and one who has none. Gives all that must stay private."""
    found = [Arena().register(remote=True, name=name).secret for name in ("guest", "local")]
    arena("keys", "guest")
    return [*found, Path("arena.db.files/server.key").read_text()]


def leaked(secrets, folder):
    files = [file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()]
    return [secret for secret in secrets if any(secret.encode() in data for data in files)]


def test_a_backup_holds_no_secret(arena, secrets):
    arena("backup", "out/copy.db")
    assert leaked(secrets, "out") == []


def test_with_secrets_a_restored_backup_admits_the_same_players(arena, secrets):
    arena("backup", "out/copy.db", "--with-secrets")
    assert leaked(secrets, "out") == secrets
    restore("out/copy.db")
    said = arena("register", "--remote", "--name", "guest", "--json")
    assert said.json[0]["secret"] == secrets[0]
    assert "Warning" not in said.err


def test_a_database_that_is_restored_without_secrets_makes_new_ones_and_says_who_needs_what(arena, secrets):
    arena("backup", "copy.db")
    restore("copy.db")
    said = arena("retire", "local")
    assert "'guest' needs a new key file, from `arena keys guest`" in said.err
    assert "'local' needs the secret that `arena register --remote --name local` shows" in said.err
    assert Path("arena.db.files/server.key").exists()
    assert leaked(secrets, "arena.db.files") == []
    assert "Warning" not in arena("keys", "guest", "--force").err


def test_restoring_only_the_database_keeps_the_key_files_working(arena, secrets):
    arena("backup", "copy.db")
    shutil.move("copy.db", "arena.db")
    assert "Warning" not in arena("retire", "local").err
    assert query("SELECT public_key FROM entrants WHERE name = 'guest'") == [
        (json.loads(Path("guest.key").read_text())["public_key"],)
    ]


def test_a_merge_says_who_needs_a_new_key_file(arena, secrets):
    assert "`arena keys guest --db new.db`" in arena("merge", "arena.db", "--db", "new.db").err


KILLED_BACKUP = """
import os, pathlib, signal, sys
from arena import Arena
rename, left = pathlib.Path.rename, [int(sys.argv[2])]
def rename_or_die(path, target):
    if (left.append(left.pop() - 1) or left[0]) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return rename(path, target)
pathlib.Path.rename = rename_or_die
Arena().backup(sys.argv[1], force=True)
"""


def kill_backup(target, renames=0):
    """Kill a backup after it has moved this many files."""
    assert subprocess.run([sys.executable, "-c", KILLED_BACKUP, target, str(renames)]).returncode == -signal.SIGKILL
    assert list(Path(target).parent.glob(".*.partial"))


@pytest.mark.parametrize("command", ["clean", "backup elsewhere/next.db", "backup far/next.db --db other.db"])
def test_what_a_killed_backup_left_is_removed(arena, command):
    play(2)
    play(2, "other.db")
    kill_backup("far/copy.db")
    arena("clean", "--dry-run")
    assert list(Path("far").iterdir())
    arena(*command.split())
    assert list(Path("far").glob(".*")) == []


@pytest.mark.parametrize("renames", range(4))
def test_cleaning_up_after_a_backup_that_was_killed_while_replacing_another_leaves_one_of_them(arena, renames):
    Arena().register(save_checkpoint("first.pt"))
    Arena().backup("copy.db")
    Arena().register(save_checkpoint("second.pt", 1))
    kill_backup("copy.db", renames)
    arena("clean")
    assert len(Arena("copy.db").players()) == (2 if renames else 1)
    assert Arena("copy.db").verify().problems == []


def test_a_running_backup_is_not_cleaned_away(during_the_copy):
    play(2)
    during_the_copy(after=lambda: Arena().clean())
    assert Arena().backup("far/copy.db").games == 4


def files_of_at_most(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_merge_that_cannot_commit_leaves_no_weights(spawn):
    play(1)
    Arena("other.db").register(save_checkpoint("a.pt"))
    play(500, "other.db", "cup")
    run = spawn("merge", "other.db", preexec_fn=files_of_at_most(200_000)).finish(1)
    assert "arena.db: the disk is full" in run.err
    assert stored_games() == 2
    assert list(Path("arena.db.files").glob("weights/*")) == []


def test_a_full_temporary_folder_is_blamed_for_itself(spawn):
    play(1, "other.db")
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("CREATE TABLE large AS SELECT zeroblob(20000000)")
    (folder := Path("small").absolute()).mkdir()
    environment = os.environ | {"TMPDIR": str(folder), "SQLITE_TMPDIR": ""}
    run = spawn("merge", "other.db", preexec_fn=files_of_at_most(1_000_000), env=environment).finish(1)
    assert f"the temporary folder {folder} has no room" in run.err
