"""Leases: marker files that keep two machines from opening a database at the same time.

SQLite shares the index of its write-ahead log through memory, so two machines that open one database on a network file
system corrupt it. Each connection therefore holds a *lease*: an empty file in the folder `DATABASE-open`, whose name
identifies the machine. A connection creates its own lease before it looks for those of other machines, so that of two
that start together, at least one sees the other.

A lease shows in two ways that its holder is alive:

- It is locked. This covers a suspended process. The lock is a POSIX record lock, like SQLite's own, because more file
  systems enforce those between machines than enforce `flock`.
- Its modification time is renewed. This covers file systems whose locks are local to each machine.

A lease with neither sign was left by a crash, and the next connection deletes it.
"""

import errno
import fcntl
import os
import random
import re
import socket
import stat
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from records.files import locks
from records.files.database_files import leases_of
from referee.support.errors import ArenaError
from referee.support.suggestions import command

_RENEWAL_SECONDS = 10.0
_EXPIRY_SECONDS = 120
"""The age at which an unlocked lease file counts as left by a crash. NFS may cache a modification time for
60 seconds.
"""
_PATIENCE_SECONDS = 2.0
"""How long to wait for a database that another machine has open, so that a short command there can finish."""
_CREATE_ATTEMPTS = 200
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_FILE_NAME = re.compile(r"(?P<host>[\w.-]*)\+(?P<process>\d+)\+(?P<kernel>[\w.-]*)\+[0-9a-f]+")

_own: set[str] = set()
"""The names of this process's lease files. It must not open them again, since closing a file cancels its
POSIX locks.
"""


class Machine(NamedTuple):
    """The identification of a machine, by the operating system kernel that is running on it.

    Attributes:
        host: The host name, for messages. Containers on one machine have different names.
        kernel: The kernel's boot id. Containers on one machine share it, as they share the memory that SQLite uses.
    """

    host: str
    kernel: str


def this_machine() -> Machine:
    """Identify this machine. On a system that has no boot id, the host name stands in for it."""
    host = kernel = re.sub(r"[^A-Za-z0-9.-]", "_", socket.gethostname())[:64]
    with suppress(OSError):
        kernel = _macos_boot_id() if sys.platform == "darwin" else _BOOT_ID.read_text().strip()
    return Machine(host, kernel or host)


@cache
def _macos_boot_id() -> str:
    """Return the boot id of a Mac, whose host name would not do: it changes with the network."""
    words = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
    return subprocess.run(words, capture_output=True, text=True).stdout.strip()


@contextmanager
def leasing(database: Path, *, is_writable: bool) -> Iterator[None]:
    """Keep other machines from opening a database during the block. Enter it before connecting.

    Args:
        database: The database file, which need not exist.
        is_writable: Whether this user can write the database. If not, the leases of others are respected, but none is
            taken.

    Raises:
        ArenaError: If another machine has the database open, its file system has no locks, or the disk is full.
    """
    machine, deadline = this_machine(), time.monotonic() + _PATIENCE_SECONDS
    while True:
        with ExitStack() as stack:
            # The file server sets a new file's time, so ages that are measured from it do not depend on our clock.
            now = stack.enter_context(_holding_lease(database, machine)) if is_writable else time.time()
            if (refusal := _check_other_leases(database, machine, now)) is None:
                yield
                return
        if time.monotonic() >= deadline:
            raise ArenaError(refusal)
        time.sleep(random.SystemRandom().uniform(0.05, 0.3))  # Two machines that start together must not stay in step.


@contextmanager
def _holding_lease(database: Path, machine: Machine) -> Iterator[float]:
    """Create, lock and keep renewing a lease file, which shows that this machine has the database open.

    Yield the time of the file's creation, by the file system's clock.
    """
    path = leases_of(database) / f"{machine.host}+{os.getpid()}+{machine.kernel}+{os.urandom(6).hex()}"
    _own.add(path.name)
    try:
        with _create_locked(path, database) as file:
            stop = threading.Event()
            renewer = threading.Thread(target=_renew, args=(file, stop), name="database lease", daemon=True)
            renewer.start()
            try:
                yield os.fstat(file.fileno()).st_mtime
            finally:
                stop.set()
                renewer.join()
    finally:
        with suppress(OSError):
            path.unlink(missing_ok=True)
        with suppress(OSError):  # The folder may hold other leases.
            path.parent.rmdir()
        _own.discard(path.name)


def _create_locked(path: Path, database: Path) -> IO[bytes]:
    """Create and lock a lease file, which shows that this machine has the database open.

    Another process may delete the folder while it is still empty, or delete the file before it is locked. In either
    case, try again.
    """
    for _ in range(_CREATE_ATTEMPTS):
        try:
            with suppress(FileExistsError):
                path.parent.mkdir()
                with suppress(OSError):  # Whoever can write beside the database must be able to add a lease.
                    path.parent.chmod(stat.S_IMODE(path.parent.parent.stat().st_mode))
            with ExitStack() as stack, suppress(FileNotFoundError):
                file = stack.enter_context(locks.open_lockable(path))
                with suppress(OSError):  # Other users need to read the lease to test its lock.
                    path.chmod(0o644)
                with locks.explaining_lock_errors(database):
                    fcntl.lockf(file, fcntl.LOCK_EX)
                if locks.is_at(file, path):
                    stack.pop_all()
                    return file
        except OSError as error:
            if error.errno != errno.ESTALE:  # NFS reports this for a folder that another machine has deleted.
                raise ArenaError(f"cannot write {path.parent}: {error.strerror}") from None
        time.sleep(0.005)
    raise ArenaError(
        f"cannot create a lock file in {path.parent}, which is not a usable folder; it holds only locks, so delete it "
        "while the database is not in use"
    )


def _renew(file: IO[bytes], stop: threading.Event) -> None:
    while not stop.wait(_RENEWAL_SECONDS):
        with suppress(OSError):
            os.utime(file.fileno())


def _check_other_leases(database: Path, machine: Machine, now: float) -> str | None:
    """Return an error message if a lease file shows that another machine has the database open, or else None.

    Lease files left by crashes are deleted.
    """
    folder, names = leases_of(database), []
    with suppress(OSError):
        names = sorted(path.name for path in folder.iterdir())
    for name in names:
        if name in _own or (holder := _FILE_NAME.fullmatch(name)) is None:
            continue
        is_local = holder["kernel"] == machine.kernel
        try:
            with (folder / name).open("rb") as file:
                age, is_locked = now - os.fstat(file.fileno()).st_mtime, not _try_shared_lock(file)
                # The monotonic clock counts from this machine's boot.
                has_rebooted = holder["host"] == machine.host and age > time.monotonic()
                if not is_locked and (is_local or has_rebooted or age > _EXPIRY_SECONDS):
                    with suppress(OSError):
                        (folder / name).unlink()
                    continue
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ESTALE):
                continue
        if not is_local:
            return (
                f"{database} is in use on another machine, {holder['host']} (process {holder['process']}), and sharing"
                f" it between machines would corrupt it; run this command on {holder['host']}, or use another database"
                f" and {command('merge')} it later. If that process has died, try again in"
                f" {_EXPIRY_SECONDS // 60} minutes, or delete {folder}"
            )
    return None


def _try_shared_lock(file: IO[bytes]) -> bool:
    """Take a shared POSIX lock, and return False if another process's lock prevents that."""
    try:
        fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True
