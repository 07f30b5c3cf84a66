"""The paths of a database's files, and a guard that keeps all code but SQLite from opening them.

Closing any descriptor of a file cancels all of the process's POSIX locks on that file, including SQLite's ("How To
Corrupt An SQLite Database File", section 2.2). Another process then concludes that it is the last user, and deletes
the live write-ahead log. Every path that comes from a user is therefore opened with `open_input`, which recognises
database files without opening them.
"""

import errno
import io
import os
from contextlib import suppress
from pathlib import Path

FOLDER_SUFFIX, LEASES_SUFFIX = ".files", "-open"
_LOG_SUFFIXES = ("-wal", "-shm", "-journal")
_opened: set[Path] = set()
"""Every database that this process has opened. Paths are never removed, since another thread may reopen one at once."""


def folder_of(database: Path) -> Path:
    """Return the folder that holds a database's weights, training checkpoints, secrets and logs."""
    return Path(f"{database.resolve()}{FOLDER_SUFFIX}")


def log_of(database: Path) -> Path:
    """Return the path of a database's write-ahead log."""
    return Path(f"{database.resolve()}-wal")


def index_of(database: Path) -> Path:
    """Return the path of the shared-memory index of a database's write-ahead log."""
    return Path(f"{database.resolve()}-shm")


def leases_of(database: Path) -> Path:
    """Return the folder that shows which machine has a database open. It exists only while the database is open, or
    after a crash.
    """
    return Path(f"{database.resolve()}{LEASES_SUFFIX}")


def parts_of(database: Path) -> tuple[Path, ...]:
    """Return the paths of a database file, its `.files` folder, its write-ahead log and that log's index."""
    return database, folder_of(database), log_of(database), index_of(database)


def protect(database: Path) -> None:
    """Register a database so that `open_input` refuses to open it. Call this before connecting."""
    _opened.add(Path(os.path.realpath(database)))


def is_log(path: Path) -> bool:
    """Return whether `path` resolves to the `-wal`, `-shm` or `-journal` file of an existing database."""
    real = os.path.realpath(path)
    return any(real.endswith(suffix) and Path(real.removesuffix(suffix)).is_file() for suffix in _LOG_SUFFIXES)


def is_database_file(path: Path) -> bool:
    """Return whether `path` resolves to a database that may be in use, or to one of its SQLite log files.

    Symbolic and hard links are recognised. A database that other code has opened is recognised by the log file next to
    it.
    """
    try:
        status, real = path.stat(), Path(os.path.realpath(path))
    except (OSError, ValueError):
        return False
    if real in _opened or is_log(real) or any(os.path.lexists(f"{real}{suffix}") for suffix in _LOG_SUFFIXES):
        return True
    if status.st_nlink > 1:
        for file in (Path(f"{database}{suffix}") for database in list(_opened) for suffix in ("", *_LOG_SUFFIXES)):
            with suppress(OSError):
                if os.path.samestat(status, file.stat()):
                    return True
    return False


def open_input(path: Path) -> io.BufferedReader:
    """Open a file for binary reading, refusing databases and their SQLite log files.

    Raises:
        OSError: If the file is a database or its log, or cannot be opened.
    """
    if is_database_file(path):
        raise OSError(
            errno.EBUSY,
            "this is a database or its log, which cannot be used as an input file; name another file",
            str(path),
        )
    return path.open("rb")


def read_input(path: Path) -> bytes:
    """Return the contents of a file, which is opened with `open_input`."""
    with open_input(path) as file:
        return file.read()
