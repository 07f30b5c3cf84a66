"""One machine at a time may open a database. The other machine is a process with its own host name and boot id."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from records.db import connections
from records.db.database import open_store
from records.db.wal import leases
from records.files.writing import files_under
from referee.support.errors import ArenaError
from tests.support import ROOT, wait_for

DB, FOLDER, HERE = Path("arena.db"), Path("arena.db-open"), leases.this_machine()
HOLDER = """
import sys
from pathlib import Path
from records.db import connections
from records.db.wal import leases
leases.this_machine = lambda: leases.Machine(*sys.argv[1:])
with connections.connect(Path("arena.db"), "write", print) as (db, _):
    db.execute("CREATE TABLE notes AS SELECT 'kept'")
    print("open", flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def database(monkeypatch):
    monkeypatch.setattr(leases, "_PATIENCE_SECONDS", 0)
    with open_store(DB, "create"):
        pass


@contextmanager
def opened_on(host="node17", kernel="another-boot"):
    words, environment = [sys.executable, "-c", HOLDER, host, kernel], os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as holder:
        assert holder.stdout.readline() == "open\n"
        try:
            yield holder
        finally:
            if holder.poll() is None:
                holder.communicate("\n")


def crash_on(*machine):
    with opened_on(*machine) as holder:
        holder.kill()
        holder.wait()


def set_age(seconds):
    (lease,) = FOLDER.iterdir()
    os.utime(lease, (time.time() - seconds,) * 2)


def read(path=DB, mode="read"):
    with open_store(path, mode) as store:
        return store.value("SELECT * FROM notes")


def test_a_second_machine_is_refused_until_the_first_has_finished():
    Path("link.db").symlink_to(DB)
    with opened_on() as holder:
        for path, mode in ((DB, "read"), (DB, "write"), (DB, "create"), (Path("link.db"), "read")):
            with pytest.raises(ArenaError, match=rf"node17 \(process {holder.pid}\).*run this command on node17"):
                read(path, mode)
    assert read() == "kept"
    assert not FOLDER.exists()


def test_a_user_who_cannot_write_is_refused_too(monkeypatch):
    monkeypatch.setattr(connections, "is_writable", lambda _: False)
    with opened_on(), pytest.raises(ArenaError, match="another machine"):
        read()


def test_a_machine_with_the_same_host_name_is_another_machine():
    with opened_on(HERE.host), pytest.raises(ArenaError, match="another machine"):
        read()


def test_a_container_on_this_kernel_shares_the_database():
    with opened_on("container", HERE.kernel):
        assert read() == "kept"
        assert len(list(FOLDER.iterdir())) == 1, "its lease is left alone"


def test_a_suspended_process_keeps_its_lease():
    with opened_on():
        set_age(3600)
        with pytest.raises(ArenaError, match="another machine"):
            read()


def test_an_unlocked_lease_holds_until_it_expires():
    crash_on()  # A live holder looks the same where locks are local to each machine.
    set_age(100)
    with pytest.raises(ArenaError, match="try again in 2 minutes"):
        read()
    set_age(130)
    assert read() == "kept"
    assert not FOLDER.exists()


def test_a_clock_that_is_ahead_does_not_expire_a_lease(monkeypatch):
    crash_on()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 3600)
    with pytest.raises(ArenaError, match="another machine"):
        read()


def test_a_crash_on_this_machine_delays_nobody_here():
    crash_on(*HERE)
    assert read() == "kept"
    assert not FOLDER.exists()


def test_a_reboot_of_this_machine_delays_nobody_here(monkeypatch):
    crash_on(HERE.host, "previous-boot")
    set_age(60)
    monkeypatch.setattr(time, "monotonic", lambda: 30.0)
    assert read() == "kept"


def test_a_lease_is_renewed(monkeypatch):
    monkeypatch.setattr(leases, "_RENEWAL_SECONDS", 0.01)
    with open_store(DB):
        set_age(3600)
        (lease,) = FOLDER.iterdir()
        wait_for(lambda: time.time() - lease.stat().st_mtime < 600)


def test_another_connection_of_this_process_leaves_its_lease_locked():
    probe = "import fcntl, sys; fcntl.lockf(open(sys.argv[1]), fcntl.LOCK_SH | fcntl.LOCK_NB)"
    with open_store(DB):
        with open_store(DB):
            pass
        (lease,) = FOLDER.iterdir()
        assert b"BlockingIOError" in subprocess.run([sys.executable, "-c", probe, lease], capture_output=True).stderr


def test_connections_that_come_and_go_together_all_get_a_lease():
    def count_leases(_):
        with leases.leasing(DB, is_writable=True):
            return len(list(FOLDER.iterdir()))

    with ThreadPoolExecutor(4) as pool:
        assert min(pool.map(count_leases, range(200))) >= 1
    assert not FOLDER.exists()


def test_leases_are_not_taken_for_a_users_files():
    with open_store(DB):
        assert list(files_under([Path()])) == []
