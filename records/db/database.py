"""Opening and migrating the database, with the transactions that let several processes share it."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from records.db import connections, remote_secrets, version
from records.db.connections import Mode, Tell
from records.db.named_locks import NamedLocks
from records.db.wal.log_probe import STAMP_MARK
from records.files.database_files import folder_of
from records.trust import Consent
from referee.support.errors import ArenaError

_MAX_WAIT_SECONDS = 600
_QUIET_WAIT_SECONDS = 2

logger = logging.getLogger(__name__)


class Store(NamedLocks):
    """An open database, together with its `.files` folder of weights, logs and training checkpoints.

    Its base class provides the database's named inter-process locks.

    Attributes:
        path: The database file.
        folder: The `.files` folder.
        connection: The SQLite connection.
        warn: Shows a warning to the user.
        consent: Decides whether code stored in the database may run.
    """

    def __init__(
        self,
        path: Path,
        connection: sqlite3.Connection,
        tell: Tell = logger.info,
        warn: Tell = logger.warning,
        trust: bool = False,
    ) -> None:
        self.path, self.warn, self.consent = path, warn, Consent(trust, tell, warn)
        self._file = path.stat()
        self._undo: list[Callable[[], object]] = []
        self.folder = folder_of(path)
        super().__init__(self.folder / "locks", tell)
        self.connection = connection

    @property
    def is_writable(self) -> bool:
        return connections.is_writable(self.path)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        return self.connection.execute(sql, parameters)

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
        """Run a query and return its rows, each keyed by column name."""
        cursor = self.execute(sql, parameters)
        names = [name for name, *_ in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """Run a query and return the first column of its first row, or None if there is no row."""
        row = self.execute(sql, parameters).fetchone()
        return row and row[0]

    def insert(self, table: str, row: Mapping[str, object], *, replacing: str | None = None) -> int | None:
        """Insert a row, and return its id, or None if the table was left unchanged because of a uniqueness conflict.

        Args:
            table: The table's name.
            row: The values, keyed by column name.
            replacing: A unique column. An existing row with the same value in that column is updated (an upsert), and
                the returned id is then meaningless.
        """
        cursor = self.execute(_insert_sql(table, tuple(row), replacing), tuple(row.values()))
        return cursor.lastrowid if cursor.rowcount else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block in a transaction, which is rolled back on an error. A nested call joins the outer transaction.

        The write lock is taken at the start, because a deferred transaction fails if another process writes first.
        """
        if self.connection.in_transaction:
            yield
            return
        self.execute_with_retry("BEGIN IMMEDIATE")
        self._undo, is_committing, changes = [], False, self.connection.total_changes
        try:
            yield
            if self.connection.total_changes != changes:  # `log_probe` explains the stamp.
                self.execute("UPDATE arena_stamp SET previous = latest, latest = ?", [STAMP_MARK + os.urandom(16)])
            is_committing = True
            self.connection.commit()
        except BaseException as error:
            # An interrupt can arrive just after a commit has succeeded.
            is_committed = is_committing and not self.connection.in_transaction and not isinstance(error, sqlite3.Error)
            for undo in () if is_committed else self._undo:
                with suppress(OSError):
                    undo()
            self.connection.rollback()
            raise
        self.check_in_place()

    def remove_on_rollback(self, file: Path) -> None:
        """Register a newly written file to be deleted if the current transaction is rolled back."""
        self._undo.append(file.unlink)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Run the block in a savepoint: if it raises, only its own writes are undone. Use this inside a transaction."""
        self.execute("SAVEPOINT block")
        try:
            yield
        except BaseException:
            if self.connection.in_transaction:  # Some SQLite errors end the whole transaction, with its savepoints.
                self.execute("ROLLBACK TO block")
            raise
        finally:
            if self.connection.in_transaction:  # `ROLLBACK TO` leaves the savepoint open.
                self.execute("RELEASE block")

    def check_in_place(self) -> None:
        """Raise `ArenaError` if the open database file was moved, replaced or deleted, which SQLite does not report."""
        with suppress(OSError):
            if os.path.samestat(self.path.stat(), self._file):
                return
        # The write-ahead log did not move with the file, so write its contents into the file.
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        raise ArenaError(
            f"{self.path} was moved or deleted while in use; if it was moved, it has all that was stored,"
            " so repeat the command with its new path to continue"
        )

    def execute_with_retry(self, sql: str) -> None:
        """Execute a statement, retrying for up to ten minutes while another process has the database locked.

        The waiting is done in Python because Ctrl-C cannot interrupt SQLite's own busy timeout.
        """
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
                self._tell(
                    f"Waiting for another process to release its write lock on {self.path},"
                    f" for up to {_MAX_WAIT_SECONDS // 60} minutes."
                )
            time.sleep(0.01)

    def size(self) -> tuple[int, int]:
        """Return the size of the database in bytes, and how many of those bytes are free pages left by deleted rows."""
        page, pages, free = (self.value(f"PRAGMA {fact}") for fact in ("page_size", "page_count", "freelist_count"))
        return page * pages, page * free

    def compact(self) -> None:
        """Shrink the database file with `VACUUM`. The database is locked for as long as it takes to copy it."""
        try:
            self.execute_with_retry("VACUUM")
        except sqlite3.Error as error:
            if not connections.is_out_of_room(error):
                raise
            raise ArenaError(
                f"compacting {self.path} needs room for a copy, both beside it and in the temporary folder"
                f" {connections.temporary_folder()}; free some space, or set TMPDIR to another folder"
            ) from error
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@cache
def _insert_sql(table: str, columns: tuple[str, ...], replacing: str | None) -> str:
    updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
    differs = " OR ".join(f"{column} IS NOT excluded.{column}" for column in columns)
    conflict = f"({replacing}) DO UPDATE SET {updates} WHERE {differs}" if replacing else "DO NOTHING"
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) ON CONFLICT {conflict}"


@contextmanager
def open_store(
    path: Path, mode: Mode = "read", tell: Tell = logger.info, warn: Tell = logger.warning, *, trust: bool = False
) -> Iterator[Store]:
    """Open a database, migrating it to the current schema if necessary.

    Args:
        path: The database file.
        mode: Whether the caller will read, write, or create the database.
        tell: Called with messages for the user, for example while waiting for another process's lock.
        warn: Called with warnings for the user.
        trust: Whether the user agrees to run any stored code that the caller loads.

    Raises:
        ArenaError: If the database cannot be opened, or if SQLite raises an error in the block.
    """
    connections.check_path(path, mode)
    with connections.explaining_errors(path), ExitStack() as stack:
        store = Store(path, stack.enter_context(connections.connect(path, mode, warn)).sqlite, tell, warn, trust)
        store.execute_with_retry("SELECT count(*) FROM sqlite_master")
        is_old = _version(store, mode) < version.VERSION
        if is_old and not store.is_writable:  # The file is read-only, so migrate a temporary copy.
            copy = stack.enter_context(closing(connections.temporary_database()))
            with connections.filling_temporary(copy, path):
                store.connection.backup(copy)
                _migrate(store := Store(path, copy, tell, warn, trust))
        elif is_old:
            _upgrade_in_place(store)
        elif mode != "read":
            store.execute_with_retry("PRAGMA journal_mode = WAL")  # A restored backup is not yet in WAL mode.
        store.execute("PRAGMA foreign_keys = ON")
        store.execute("PRAGMA synchronous = NORMAL")
        yield store


def migrate_copy(path: Path, copy: sqlite3.Connection) -> Store:
    """Migrate `copy`, a temporary copy of the database at `path`, to the current schema, and return it as a `Store`."""
    if _version(store := Store(path, copy), "read") < version.VERSION:
        _migrate(store)
    return store


def _migrate(store: Store) -> None:
    # Only migrations need sqlite-utils. It imports pandas if that is installed, which would slow every process's start.
    from sqlite_utils import Database

    from records.db import schema

    with store.transaction():
        schema.migrations.apply(Database(store.connection, execute_plugins=False))
        store.execute(f"PRAGMA application_id = {version.APPLICATION_ID}")


def _upgrade_in_place(store: Store) -> None:
    """Migrate the database file itself. The version is set last, so an interrupted upgrade resumes at the next open."""
    store.execute_with_retry("PRAGMA journal_mode = WAL")
    _migrate(store)
    if _move_secrets_out(store):
        store.execute_with_retry(f"PRAGMA user_version = {version.VERSION}")


def _move_secrets_out(store: Store) -> bool:
    """Move remote players' secrets, which releases 1 and 2 kept in the database, into private files.

    Returns:
        Whether the secrets are also gone from the database's free pages and write-ahead log.
    """
    with store.transaction():
        remote = store.execute("SELECT identity, secret FROM entrants WHERE kind = 'remote'").fetchall()
        for identity, secret in remote:
            if secret is not None:
                remote_secrets.write(store.folder, identity, secret)
        store.execute("UPDATE entrants SET secret = NULL")
    if not remote:
        return True
    # Free pages and the write-ahead log still hold the secrets. A reader in another process can block the truncation.
    store.execute_with_retry("VACUUM")
    is_blocked = store.value("PRAGMA wal_checkpoint(TRUNCATE)")
    return not is_blocked


def _version(store: Store, mode: Mode) -> int:
    """Return the database's schema version. Raise `ArenaError` if it is not an arena database or is too new."""
    application, stated, objects, has_migrations = store.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master), '_sqlite_migrations' IN (SELECT name FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != version.APPLICATION_ID and (objects or application or stated or mode != "create"):
        raise ArenaError(f"{store.path} is not an arena database" + ("" if objects else ": it is empty"))
    # A newer release's interrupted upgrade has applied its migrations, but has not yet set the version.
    count_applied = "SELECT count(*) FROM _sqlite_migrations WHERE migration_set = ?"
    applied = store.value(count_applied, [version.MIGRATION_SET]) if has_migrations else 0
    if max(stated, applied) > version.VERSION:
        raise ArenaError(
            f"{store.path} has a newer format ({max(stated, applied)}) than this arena reads ({version.VERSION});"
            " upgrade pathogen-arena"
        )
    return int(stated)
