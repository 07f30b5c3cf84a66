"""Every use of `flock`, under the rules of network file systems."""

import errno
import fcntl
from pathlib import Path

import pytest

from players.learning.selfplay.unfinished import open_unfinished
from records.db.database import open_store
from records.transfer import staging
from referee.support.errors import ArenaError
from tests.crashes import crash_after
from tests.file_systems import mount_nfs, mount_without_locks
from tests.support import ROOT

DB = Path("arena.db")


@pytest.fixture
def refused(monkeypatch):
    return mount_nfs(monkeypatch)


def test_only_one_module_calls_flock():
    files = [file for package in ("arena", "players", "records", "referee") for file in (ROOT / package).rglob("*.py")]
    assert [file for file in files if "flock(" in file.read_text()] == [ROOT / "records/files/locks.py"]


@pytest.mark.parametrize(("mode", "kind"), [("a", fcntl.LOCK_SH), ("r", fcntl.LOCK_EX)])
def test_the_stand_in_refuses_what_nfs_refuses(refused, mode, kind):
    Path("lock").touch()
    with Path("lock").open(mode) as file, pytest.raises(OSError, match="Bad file descriptor"):
        fcntl.flock(file, kind)


def test_named_locks_work_on_nfs(refused):
    with open_store(DB, "create") as store:
        with store.sharing("a"), store.sharing("a"):
            assert (store.is_in_use("a"), store.is_running("a")) == (True, False)
        with store.exclusive("a"):
            assert (store.is_in_use("a"), store.is_running("a")) == (True, True)
            with pytest.raises(ArenaError, match="already running"), store.exclusive("a"):
                pass
        assert (store.is_in_use("a"), store.is_running("a")) == (False, False)
    assert refused == []


def test_the_log_of_a_crash_is_checked_on_nfs(refused):
    with open_store(DB, "create"):
        pass
    crash_after("CREATE TABLE notes (text)")
    with open_store(DB) as store:
        assert store.value("SELECT count(*) FROM notes") == 0
    assert refused == []
    assert list(Path().iterdir()) == [DB]


def test_a_running_backup_is_not_removed_on_nfs(refused):
    with staging.staging_folder(DB, Path("copy.db")):
        assert staging.remove_abandoned(DB) == []
    assert refused == []


def test_a_second_selfplay_call_is_refused_on_nfs(refused):
    with (
        open_unfinished(Path("a.npz")),
        pytest.raises(ArenaError, match="another selfplay"),
        open_unfinished(Path("a.npz")),
    ):
        pass
    assert refused == []


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_database_without_locks_is_refused_with_the_remedy(monkeypatch, code):
    mount_without_locks(monkeypatch, code)
    with pytest.raises(ArenaError, match=r"arena\.db: file locks do not work.*local disk"), open_store(DB, "create"):
        pass
    assert list(Path().iterdir()) == []


def test_without_flock_alone_only_what_needs_it_is_refused(monkeypatch):
    mount_without_locks(monkeypatch, calls=["flock"])
    with open_store(DB, "create") as store, staging.staging_folder(DB, Path("copy.db")):
        for hold in (store.exclusive("a"), store.sharing("a"), open_unfinished(Path("a.npz"))):
            with pytest.raises(ArenaError, match="file locks do not work"), hold:
                pass
        assert not store.is_in_use("a")
        assert staging.remove_abandoned(DB) == []
