"""Opening the database, and writing to it safely beside other processes."""

import fcntl
import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, Literal

from sqlite_utils import Database

from records import remote_secrets, schema
from referee.errors import ArenaError
from referee.runtime.wording import command

Mode = Literal["read", "write", "create"]

_MAX_WAIT_SECONDS = 600
_QUIET_WAIT_SECONDS = 2
_MAX_PATH_BYTES = 500
_LOCK_TRIES = 10


class Store:
    """An open database, and the folder beside it that holds weights, logs and training runs."""

    def __init__(self, path: Path, connection: sqlite3.Connection, on_wait: Callable[[str], object]) -> None:
        self.path = path
        self._on_wait, self._file = on_wait, path.stat()
        self.folder = folder_of(path)
        self.db = Database(connection, execute_plugins=False)

    @property
    def is_writable(self) -> bool:
        return _is_writable(self.path)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        cursor: sqlite3.Cursor = self.db.conn.execute(sql, parameters)
        return cursor

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        row = self.execute(sql, parameters).fetchone()
        return row and row[0]

    def insert(self, table: str, row: Mapping[str, object], *, replacing: str | None = None) -> int | None:
        """Add a row by column name, and return its id, or None if it clashes with one that is there.

        `replacing` names a unique column. A row with the same value in it is then updated instead.
        """
        cursor = self.execute(_insert_sql(table, tuple(row), replacing), tuple(row.values()))
        return cursor.lastrowid if cursor.rowcount else None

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
        self.check_in_place()

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Within a transaction, a block whose writes are undone if it raises."""
        self.execute("SAVEPOINT block")
        try:
            yield
        except Exception:
            if self.db.conn.in_transaction:  # Some errors of SQLite's end the whole transaction.
                self.execute("ROLLBACK TO block")
            raise
        self.execute("RELEASE block")

    def check_in_place(self) -> None:
        """Raise if the file has been moved, replaced or deleted. SQLite would go on writing without a word."""
        with suppress(OSError):
            if os.path.samestat(self.path.stat(), self._file):
                return
        # The log of recent writes stays behind when the file moves, so they go into the file itself now.
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        raise ArenaError(
            f"{self.path} was moved or deleted while in use; if it was moved, it has all that was stored,"
            " and the same call goes on with it"
        )

    def execute_with_retry(self, sql: str) -> None:
        """Wait for other writers here rather than in SQLite, where Ctrl-C would go unheard."""
        began, has_said = time.monotonic(), False
        while True:
            try:
                self.execute(sql).fetchall()
                return
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - began
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or waited > _MAX_WAIT_SECONDS:
                    raise
            if waited > _QUIET_WAIT_SECONDS and not has_said:
                has_said = True
                self._on_wait(
                    f"Waiting for another process to release its write lock on {self.path},"
                    f" for up to {_MAX_WAIT_SECONDS // 60} minutes."
                )
            time.sleep(0.01)

    def size(self) -> tuple[int, int]:
        """The bytes that the database takes, and how many of those are free since rows were deleted."""
        page, pages, free = (self.value(f"PRAGMA {fact}") for fact in ("page_size", "page_count", "freelist_count"))
        return page * pages, page * free

    def compact(self) -> None:
        """Give the free bytes back. That locks the database for as long as it takes to copy it."""
        self.execute_with_retry("VACUUM")
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def exclusive(self, what: str, *, wait: bool = False) -> Iterator[None]:
        """Be the only one at work on `what`. The system lifts the lock however this process ends."""
        with self._lock_file(what) as file:
            if not _lock(file, fcntl.LOCK_EX):
                if not wait:
                    raise ArenaError(f"{what} is already running elsewhere; wait for it to end")
                self._on_wait(f"Waiting for {what}, which is running elsewhere.")
                fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextmanager
    def sharing(self, what: str) -> Iterator[None]:
        """Be one of any number at work on `what`, which `is_in_use` then tells others."""
        with self._lock_file(what) as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield

    def is_running(self, what: str) -> bool:
        """Whether somebody has `what` exclusively. It answers at once, and writes nothing."""
        return self._is_locked(what, fcntl.LOCK_SH)

    def is_in_use(self, what: str) -> bool:
        return self._is_locked(what, fcntl.LOCK_EX)

    def _is_locked(self, what: str, against: int) -> bool:
        try:
            with self._lock_path(what).open() as file:
                fcntl.flock(file, against | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def _lock_path(self, what: str) -> Path:
        return self.folder / "locks" / hashlib.sha256(what.encode()).hexdigest()[:16]

    def _lock_file(self, what: str) -> IO[str]:
        self._lock_path(what).parent.mkdir(parents=True, exist_ok=True)
        return self._lock_path(what).open("a")


def _lock(file: IO[str], kind: int) -> bool:
    """Take the lock if it is free. It tries a few times, since `is_running` holds a lock for a moment too."""
    for _ in range(_LOCK_TRIES):
        with suppress(BlockingIOError):
            fcntl.flock(file, kind | fcntl.LOCK_NB)
            return True
        time.sleep(0.02)
    return False


def folder_of(database: Path) -> Path:
    return Path(f"{database.resolve()}.files")


@cache
def _insert_sql(table: str, columns: tuple[str, ...], replacing: str | None) -> str:
    updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
    conflict = f"({replacing}) DO UPDATE SET {updates}" if replacing else "DO NOTHING"
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) ON CONFLICT {conflict}"


@contextmanager
def open_store(
    path: Path, mode: Mode = "read", on_wait: Callable[[str], object] = lambda _text: None
) -> Iterator[Store]:
    """The database in today's format. Any error of SQLite's in the block comes out as an `ArenaError`.

    `on_wait` is told, in a sentence, whenever another process is holding things up.
    """
    _check_path(path, mode)
    try:
        with ExitStack() as stack:
            store = Store(path, stack.enter_context(closing(_connect(path, mode))), on_wait)
            store.execute_with_retry("SELECT count(*) FROM sqlite_master")
            if _version(store, mode) < schema.VERSION:
                if _is_writable(path):
                    _upgrade_in_place(store)
                else:
                    # It cannot be migrated where it is, so a temporary copy is, which SQLite removes by itself.
                    store.db.conn.backup(
                        copy := stack.enter_context(closing(sqlite3.connect("", isolation_level=None)))
                    )
                    store = Store(path, copy, on_wait)
                    _migrate(store)
            store.execute("PRAGMA foreign_keys = ON")
            store.execute("PRAGMA synchronous = NORMAL")
            yield store
    except sqlite3.Error as error:
        raise ArenaError(f"{path}: {_cause(error)}") from error


@contextmanager
def open_snapshot(path: Path) -> Iterator[Store]:
    """A temporary copy of the database as it is now, in today's format. The original is only read."""
    _check_path(path, "read")
    with closing(sqlite3.connect("", isolation_level=None)) as copy:
        try:
            with closing(_connect(path, "read", read_only=True)) as original:
                original.backup(copy)
            store = Store(path, copy, lambda _text: None)
            if _version(store, "read") < schema.VERSION:
                _migrate(store)
        except sqlite3.Error as error:
            raise ArenaError(f"{path}: {_cause(error)}") from error
        yield store


def _check_path(path: Path, mode: Mode) -> None:
    folder = path.resolve().parent
    if len(os.fsencode(path.resolve())) > _MAX_PATH_BYTES:
        raise ArenaError(
            f"the database's full path is longer than SQLite's {_MAX_PATH_BYTES} bytes; choose a shorter one"
        )
    if path.is_dir():
        raise ArenaError(f"{path} is a folder, not a database")
    if mode != "create" and not path.exists():
        raise ArenaError(f"there is no database at {path}; {command('register')} or {command('tournament')} makes one")
    if not folder.is_dir():
        raise ArenaError(f"cannot make {path}: the folder {path.parent} does not exist")
    if mode != "read" and not _is_writable(path):
        raise ArenaError(f"cannot write to {path}: the file or its folder is read-only")


def _is_writable(path: Path) -> bool:
    return os.access(path.resolve().parent, os.W_OK) and (not path.exists() or os.access(path, os.W_OK))


def _connect(path: Path, mode: Mode, read_only: bool = False) -> sqlite3.Connection:
    query = ""
    if read_only or not _is_writable(path):
        # With no log of recent writes to read, and nowhere to make one, WAL opens only as immutable.
        query = "?mode=ro" if Path(f"{path.resolve()}-wal").exists() else "?immutable=1"
    timeout = 30 if mode == "read" else 1
    return sqlite3.connect(path.resolve().as_uri() + query, timeout=timeout, isolation_level=None, uri=True)


def _migrate(store: Store) -> None:
    with store.transaction():
        schema.migrations.apply(store.db)
        store.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")


def _upgrade_in_place(store: Store) -> None:
    """Migrate the database itself. It gets its new version last, so the next to open it finishes what a kill left."""
    store.execute_with_retry("PRAGMA journal_mode = WAL")
    _migrate(store)
    if _move_secrets_out(store):
        store.execute_with_retry(f"PRAGMA user_version = {schema.VERSION}")


def _move_secrets_out(store: Store) -> bool:
    """Move the secrets that releases 1 and 2 kept in the database to their files. Returns whether no trace is left."""
    with store.transaction():
        remote = store.execute("SELECT identity, secret FROM entrants WHERE kind = 'remote'").fetchall()
        for identity, secret in remote:
            if secret is not None:
                remote_secrets.write(store.folder, identity, secret)
        store.execute("UPDATE entrants SET secret = NULL")
    if not remote:
        return True
    # Free pages and the log of recent writes still hold them. A reader in another process keeps the log from going.
    store.execute_with_retry("VACUUM")
    is_blocked = store.value("PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_blocked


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
