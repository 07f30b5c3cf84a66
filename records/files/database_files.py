"""Keeping everything but SQLite away from a database's files.

Closing any descriptor of a file cancels all of the process's POSIX locks on it, SQLite's included ("How To Corrupt An
SQLite Database File", section 2.2). Another process then takes itself for the last user and deletes the live log. So
a path that comes from a user is opened with `open_input`, which recognises these files without opening them.
"""

import errno
import io
import os
from contextlib import suppress
from pathlib import Path

_LOG_SUFFIXES = ("-wal", "-shm", "-journal")
_opened: set[Path] = set()
"""Every database that this process has opened. None is forgotten, since another thread may open it again at once."""


def folder_of(database: Path) -> Path:
    """Return the folder that holds a database's weights, training checkpoints, secrets and logs."""
    return Path(f"{database.resolve()}.files")


def log_of(database: Path) -> Path:
    """Return the path of a database's write-ahead log."""
    return Path(f"{database.resolve()}-wal")


def index_of(database: Path) -> Path:
    """Return the path of the shared-memory index of a database's write-ahead log."""
    return Path(f"{database.resolve()}-shm")


def parts_of(database: Path) -> tuple[Path, ...]:
    """Return all that belongs to a database: the file, its folder, its write-ahead log and the log's index."""
    return database, folder_of(database), log_of(database), index_of(database)


def protect(database: Path) -> None:
    """Make `open_input` refuse this database from now on. Call it before connecting."""
    _opened.add(Path(os.path.realpath(database)))


def is_log(path: Path) -> bool:
    """Return whether the path leads to one of the files that SQLite keeps beside a database."""
    real = os.path.realpath(path)
    return any(real.endswith(suffix) and Path(real.removesuffix(suffix)).is_file() for suffix in _LOG_SUFFIXES)


def is_database_file(path: Path) -> bool:
    """Return whether the path leads to a database that may be in use, or to one of its logs.

    Symbolic and hard links are recognised, and so is a database that other code has open, by the log beside it.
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
    """Open a file for reading, unless it belongs to a database.

    Raises:
        OSError: If it does, or if it cannot be opened.
    """
    if is_database_file(path):
        raise OSError(errno.EBUSY, "this is a database or its log, so it is not read; name another file", str(path))
    return path.open("rb")


def read_input(path: Path) -> bytes:
    """Return the contents of a file, which is opened with `open_input`."""
    with open_input(path) as file:
        return file.read()
