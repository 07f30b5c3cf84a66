"""Opening the database, and writing to it safely beside other processes."""

import fcntl
import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from sqlite_utils import Database

from records import schema
from referee.errors import ArenaError

Mode = Literal["read", "write", "create"]

_BUSY_SECONDS = 600
_MAX_PATH_BYTES = 500


class Store:
    """An open database, and the folder beside it that holds weights, logs and training runs."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self.folder = Path(f"{path.resolve()}.files")
        self.db = Database(connection, execute_plugins=False)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        cursor: sqlite3.Cursor = self.db.conn.execute(sql, parameters)
        return cursor

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return row and row[0]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. It takes the write lock at once: a deferred one fails against a second writer."""
        if self.db.conn.in_transaction:
            yield
            return
        self.execute_with_retry("BEGIN IMMEDIATE")
        try:
            yield
            self.db.conn.commit()
        except BaseException:
            self.db.conn.rollback()
            raise

    def execute_with_retry(self, sql: str) -> None:
        """Wait out other writers here rather than in SQLite, where Ctrl-C would go unheard."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self.execute(sql).fetchall()
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    @contextmanager
    def exclusive(self, what: str) -> Iterator[None]:
        """Be the only process at work on `what`. The system lifts the lock however this process ends."""
        path = self.folder / "locks" / hashlib.sha256(what.encode()).hexdigest()[:16]
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ArenaError(f"{what} is already running in another process") from None
            yield


@contextmanager
def open_store(path: Path, mode: Mode = "read") -> Iterator[Store]:
    """Any error of SQLite's in the block comes out as an `ArenaError`."""
    _check_path(path, mode)
    try:
        with closing(_connect(path, mode)) as connection:
            store = Store(path, connection)
            _prepare(store, mode)
            yield store
    except sqlite3.Error as error:
        raise ArenaError(f"{path}: {_cause(error)}") from error


def _check_path(path: Path, mode: Mode) -> None:
    folder = path.resolve().parent
    if len(os.fsencode(path.resolve())) > _MAX_PATH_BYTES:
        raise ArenaError(
            f"the database's full path is longer than SQLite's {_MAX_PATH_BYTES} bytes; give a shorter --db"
        )
    if path.is_dir():
        raise ArenaError(f"{path} is a folder, not a database")
    if mode != "create" and not path.exists():
        raise ArenaError(f"there is no database at {path}; `arena register` or `arena tournament` makes one")
    if not folder.is_dir():
        raise ArenaError(f"cannot make {path}: the folder {path.parent} does not exist")
    if mode != "read" and not _is_writable(path):
        raise ArenaError(f"cannot write to {path}: the file or its folder is read-only")


def _is_writable(path: Path) -> bool:
    return os.access(path.resolve().parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def _connect(path: Path, mode: Mode) -> sqlite3.Connection:
    query = ""
    if not _is_writable(path):
        # With no log of recent writes to read, and nowhere to make one, WAL opens only as immutable.
        query = "?mode=ro" if Path(f"{path.resolve()}-wal").exists() else "?immutable=1"
    timeout = 30 if mode == "read" else 1
    return sqlite3.connect(path.resolve().as_uri() + query, timeout, isolation_level=None, uri=True)


def _prepare(store: Store, mode: Mode) -> None:
    store.execute_with_retry("SELECT count(*) FROM sqlite_master")
    if _version(store, mode) < schema.VERSION:
        store.execute_with_retry("PRAGMA journal_mode = WAL")
        with store.transaction():
            schema.migrations.apply(store.db)
            store.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")
            store.execute(f"PRAGMA user_version = {schema.VERSION}")
    store.execute("PRAGMA foreign_keys = ON")
    store.execute("PRAGMA synchronous = NORMAL")


def _version(store: Store, mode: Mode) -> int:
    application, version, objects = store.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != schema.APPLICATION_ID and (objects or application or version or mode != "create"):
        raise ArenaError(f"{store.path} is not an arena database" + ("" if objects else ": it is empty"))
    applied = len(schema.migrations.applied(store.db))
    if max(version, applied) > schema.VERSION:
        raise ArenaError(
            f"{store.path} has a newer format ({max(version, applied)}) than this arena reads ({schema.VERSION});"
            " upgrade pathogen-arena"
        )
    return int(version)


def _cause(error: sqlite3.Error) -> str:
    causes = {
        sqlite3.SQLITE_NOTADB: "this is not an arena database",
        sqlite3.SQLITE_FULL: "the disk is full; what was stored before is safe",
        sqlite3.SQLITE_IOERR: "the disk is full or failing (I/O error); what was stored before is safe",
        sqlite3.SQLITE_CORRUPT: "the database is damaged",
        sqlite3.SQLITE_READONLY: "the database is read-only",
        sqlite3.SQLITE_BUSY: "another process is keeping the database locked",
    }
    return causes.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, str(error))
