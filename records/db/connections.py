"""Opening SQLite connections safely, and translating SQLite's errors into messages for the user."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from records.db.wal.foreign_logs import set_aside_foreign_log
from records.db.wal.leases import leasing
from records.files import database_files
from records.files.database_files import index_of, log_of
from referee.support.errors import ArenaError
from referee.support.suggestions import command

Mode = Literal["read", "write", "create"]
Tell = Callable[[str], object]
"""A callback that shows a message to the user."""

_MAX_PATH_BYTES = 500
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)


class Connection(NamedTuple):
    """An open SQLite connection. If `has_locks` is False, another process can change the data during a read."""

    sqlite: sqlite3.Connection
    has_locks: bool


def check_path(path: Path, mode: Mode) -> None:
    """Raise `ArenaError` unless a database at this path can be opened in this mode."""
    folder = path.resolve().parent
    if len(os.fsencode(path.resolve())) > _MAX_PATH_BYTES:
        raise ArenaError(
            f"the database's full path is longer than SQLite's {_MAX_PATH_BYTES} bytes; choose a shorter one"
        )
    if path.is_dir():
        raise ArenaError(f"{path} is a folder, not a database; give the path of a database file")
    if database_files.is_log(path):
        raise ArenaError(f"{path} is a log that SQLite keeps beside a database; name the database itself")
    if mode != "create" and not path.exists():
        raise ArenaError(f"there is no database at {path}; {command('register')} or {command('tournament')} makes one")
    if not folder.is_dir():
        raise ArenaError(f"cannot make {path}: the folder {path.parent} does not exist")
    if mode != "read" and not is_writable(path):
        raise ArenaError(f"cannot write to {path}: the file or its folder is read-only")


def is_writable(path: Path) -> bool:
    """Return whether the database's folder is writable, and the file too if it exists."""
    return os.access(path.resolve().parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


@contextmanager
def connect(path: Path, mode: Mode, warn: Tell, *, leave_unchanged: bool = False) -> Iterator[Connection]:
    """Connect to a database, after setting aside any write-ahead log that belongs to a different database file.

    Args:
        path: The database file.
        mode: Whether the caller will read, write, or create the database.
        warn: Called with a warning if such a log is found.
        leave_unchanged: Leave the file untouched: do not even checkpoint its own write-ahead log into it.

    Raises:
        ArenaError: If another machine has the database open, or its file system has no locks.
    """
    database_files.protect(path)
    with leasing(path, is_writable=is_writable(path)), _connect(path, mode, warn, leave_unchanged) as connection:
        yield connection


@contextmanager
def _connect(path: Path, mode: Mode, warn: Tell, leave_unchanged: bool) -> Iterator[Connection]:
    has_log = not set_aside_foreign_log(path, warn) and log_of(path).exists()
    if is_writable(path):
        # Use read-only mode only if a write-ahead log exists. Otherwise it would create a log and leave it behind.
        query, has_locks = "?mode=ro" if leave_unchanged and has_log else "", True
    elif has_log and index_of(path).exists():
        query, has_locks = "?mode=ro", True
    else:  # Locking needs the `-shm` index file, which cannot be created here.
        query, has_locks = "?mode=ro&vfs=unix-none" if has_log else "?immutable=1", False
    uri, timeout = path.resolve().as_uri() + query, 30 if mode == "read" else 1
    with closing(sqlite3.connect(uri, timeout=timeout, isolation_level=None, uri=True)) as connection:
        if has_log and not has_locks:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # SQLite then keeps the log's index in memory.
        yield Connection(connection, has_locks)


def temporary_database() -> sqlite3.Connection:
    """Return an empty database in the temporary folder. SQLite deletes the file even if the process is killed."""
    return sqlite3.connect("", isolation_level=None)


@contextmanager
def filling_temporary(copy: sqlite3.Connection, original: Path) -> Iterator[None]:
    """Report a full disk in the block as an `ArenaError` that names the temporary folder.

    Args:
        copy: A `temporary_database`. The block must write to nothing else.
        original: The database that is being copied, for the error message.
    """
    try:
        yield
        copy.execute("PRAGMA cache_spill = OFF")  # Otherwise a later read could write cached pages to a full disk.
    except sqlite3.Error as error:
        if not is_out_of_room(error):
            raise
        raise ArenaError(
            f"the temporary folder {temporary_folder()} has no room for a copy of {original};"
            " free some space there, or set TMPDIR to another folder"
        ) from error


def temporary_folder() -> str:
    """Return the folder that SQLite chooses for its temporary files."""
    candidates = (os.environ.get("SQLITE_TMPDIR"), os.environ.get("TMPDIR"), "/var/tmp", "/usr/tmp", "/tmp")
    return next((each for each in candidates if each and Path(each).is_dir() and os.access(each, os.W_OK)), ".")


def is_out_of_room(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) in _NO_ROOM


@contextmanager
def explaining_errors(path: Path) -> Iterator[None]:
    """Convert any SQLite error in the block into an `ArenaError` that names the database at `path`."""
    causes = {
        sqlite3.SQLITE_NOTADB: "this is not an arena database",
        sqlite3.SQLITE_FULL: "the disk is full; what was stored before is safe",
        sqlite3.SQLITE_IOERR: "the disk is full or failing (I/O error); what was stored before is safe",
        sqlite3.SQLITE_CORRUPT: "the database is damaged",
        sqlite3.SQLITE_READONLY: "the database is read-only",
        sqlite3.SQLITE_BUSY: "another process is keeping the database locked",
    }
    try:
        yield
    except sqlite3.Error as error:
        raise ArenaError(f"{path}: {causes.get(getattr(error, 'sqlite_errorcode', 0) & 0xFF, error)}") from error
