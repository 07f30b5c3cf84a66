"""Point-in-time copies of a database and its training checkpoints, made while other processes may be writing."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from records.db import connections
from records.db.connections import Tell
from records.db.database import Store, migrate_copy
from records.files.database_files import folder_of, log_of, open_input
from referee.support.errors import ArenaError

_ATTEMPTS = 10

Checkpoints = dict[str, IO[bytes]]
"""Open training checkpoint files, keyed by file name. Training replaces them atomically, so open ones never change."""


class Snapshot(NamedTuple):
    """A temporary copy of a database, with its training checkpoints as they were at the time of the copy."""

    store: Store
    checkpoints: Checkpoints


@contextmanager
def open_snapshot(path: Path, warn: Tell) -> Iterator[Snapshot]:
    """Yield a temporary copy of a database, migrated to the current schema. The original is only read."""
    connections.check_path(path, "read")
    with ExitStack() as stack:
        copy = stack.enter_context(closing(connections.temporary_database()))
        with connections.explaining_errors(path), connections.filling_temporary(copy, path):
            checkpoints = stack.enter_context(copy_at_one_moment(path, copy, warn))
            store = migrate_copy(path, copy)
        yield Snapshot(store, checkpoints)


@contextmanager
def copy_at_one_moment(path: Path, copy: sqlite3.Connection, warn: Tell) -> Iterator[Checkpoints]:
    """Copy a database into the connection `copy`, and yield its training checkpoints from the same instant.

    The copy and the checkpoints are what a crash at that instant would have left, so a training run can resume from
    them without losing a generation.

    Raises:
        ArenaError: If the files changed during every attempt.
    """
    for _ in range(_ATTEMPTS):
        with ExitStack() as stack:
            if (checkpoints := _try_to_copy(path, copy, warn, stack)) is not None:
                yield checkpoints
                return
    raise ArenaError(f"{path} kept changing while it was being copied; try again when less is running on it")


def _try_to_copy(path: Path, copy: sqlite3.Connection, warn: Tell, stack: ExitStack) -> Checkpoints | None:
    """Make one attempt at the copy. Return the checkpoints, which `stack` closes, or None if a writer interfered."""
    before, checkpoints = _stamp(path), Checkpoints()
    with connections.connect(path, "read", warn, leave_unchanged=True) as (original, has_locks):
        for name in _checkpoint_inodes(path):
            with suppress(FileNotFoundError):
                checkpoints[name] = stack.enter_context(open_input(folder_of(path) / "runs" / name))
        opened = {name: os.fstat(file.fileno()).st_ino for name, file in checkpoints.items()}
        try:
            original.execute("BEGIN")
            original.execute("SELECT count(*) FROM sqlite_master").fetchall()  # The first read pins the snapshot.
            if _checkpoint_inodes(path) != opened:
                return None
            original.backup(copy)
        except sqlite3.DatabaseError:
            if has_locks or _stamp(path) == before:
                raise
        return checkpoints if has_locks or _stamp(path) == before else None


def _checkpoint_inodes(database: Path) -> dict[str, int]:
    inodes = {}
    for file in (folder_of(database) / "runs").glob("*.pt"):
        with suppress(FileNotFoundError):
            inodes[file.name] = file.stat().st_ino
    return inodes


def _stamp(database: Path) -> list[tuple[int, int, int]]:
    """Return a value that changes whenever the database or its log is written to."""
    stamp = []
    for file in (database, log_of(database)):
        with suppress(FileNotFoundError):
            status = file.stat()
            stamp.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return stamp
