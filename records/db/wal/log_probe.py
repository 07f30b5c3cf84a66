"""A script that finds out whether a write-ahead log belongs to the database beside it, and moves it if it does not.

Usage: `python -I -S log_probe.py DATABASE NEW_NAME_FOR_THE_LOG`. The exit status is a `ProbeOutcome`.

It is a process of its own for two reasons. It must end without closing its connection, because closing would write the
log into the database. And its descriptors must not be the caller's, whose locks they would cancel. It imports only the
standard library, so that it starts in milliseconds.

The evidence, from the strongest to the weakest:

1. A backup is not in WAL mode until it is first opened for writing, so it cannot have a log of its own.
2. Each of the arena's transactions replaces a random *stamp* in the database, and keeps the previous one beside it.
   So a database's own log holds the stamp that is in the file, whichever of its transactions have been checkpointed.
3. Other programs and earlier releases write no stamps. Their log is foreign if it was written for a file of another
   size, or if it spoils or replaces a database that is sound without it.
"""

import os
import sqlite3
import struct
import sys
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

STAMP_MARK = b"\xffarena\xfestamp"
"""Every stamp begins with this, which no text does."""
FIRST_STAMP = STAMP_MARK + bytes(16)
"""The stamp of a database that has not had a stamped transaction yet."""

_LOG_HEADER, _FRAME_HEADER = struct.Struct(">8xI4x8s8x"), struct.Struct(">II8s8x")
"""The page size and the salt; and a page's number, the database's size if this frame is a commit, and the salt."""
_MAGIC = b"SQLite format 3\0"
_WRITE_VERSION_OFFSET, _ROLLBACK_JOURNAL = 18, 1
_BIRTH = "SELECT min(applied_at) FROM _sqlite_migrations"
"""When the database was made. Its copies share that, and no other database does."""


class ProbeOutcome(IntEnum):
    """What the probe found, and did."""

    KEPT = 0
    """The log is in use, or belongs to the database."""
    SET_ASIDE = 10
    UNMOVABLE = 11
    """The log belongs to another file, but the folder is read-only."""


def _birth_if_intact(connection: sqlite3.Connection) -> object:
    """Return when the database was made, or None if it is damaged or is not the arena's."""
    try:
        is_intact = connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
        return connection.execute(_BIRTH).fetchone()[0] if is_intact else None
    except (sqlite3.Error, UnicodeError):
        return None


def _frames(log: Path) -> Iterator[tuple[int, int, bytes]]:
    """Yield the page number, the size at commit (or 0) and the page of each frame since the log was last restarted."""
    with log.open("rb") as file:
        page_size, salt = _LOG_HEADER.unpack(file.read(_LOG_HEADER.size).ljust(_LOG_HEADER.size, b"\0"))
        size = _FRAME_HEADER.size + min(page_size, 1 << 16)
        while len(frame := file.read(size)) == size:
            number, size_at_commit, frames_salt = _FRAME_HEADER.unpack_from(frame)
            if frames_salt != salt:
                return
            yield number, size_at_commit, frame[_FRAME_HEADER.size :]


def _contradicts(log: Path, alone: sqlite3.Connection) -> bool:
    """Return whether the log's stamps or sizes show that it was not written for the file that `alone` reads."""
    (pages,), stamp = alone.execute("PRAGMA page_count").fetchone(), FIRST_STAMP
    if alone.execute("SELECT 1 FROM sqlite_master WHERE name = 'arena_stamp'").fetchone():
        (stamp,) = alone.execute("SELECT latest FROM arena_stamp").fetchone() or [stamp]
    has_stamps = has_this_stamp = has_first_page = has_other_size = False
    for number, size_at_commit, page in _frames(log):
        has_stamps |= STAMP_MARK in page
        has_this_stamp |= stamp in page
        has_first_page |= number == 1  # It holds the size, so every transaction that changes the size writes it.
        has_other_size |= size_at_commit not in (0, pages)
    return (has_stamps and not has_this_stamp) or (has_other_size and not has_first_page)


def _is_foreign(database: Path, keep_open: list[object]) -> bool:
    """Return whether the log was left by another file. `keep_open` receives what must not be closed before the exit."""
    if not database.exists() or database.stat().st_size == 0:
        return True
    can_lock = os.access(database, os.W_OK) and os.access(database.parent, os.W_OK)
    if can_lock:
        keep_open.append(with_log := sqlite3.connect(database, timeout=0, isolation_level=None))
        try:
            with_log.execute("PRAGMA locking_mode = EXCLUSIVE")
            with_log.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except (sqlite3.Error, UnicodeError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
                return False
    keep_open.append(file := database.open("rb"))
    header = file.read(_WRITE_VERSION_OFFSET + 1)
    if header.startswith(_MAGIC) and header[-1] == _ROLLBACK_JOURNAL:
        return True
    if not can_lock:
        return False
    keep_open.append(alone := sqlite3.connect(f"{database.as_uri()}?immutable=1", uri=True))
    if (birth := _birth_if_intact(alone)) is None:  # As after a crash in a checkpoint, the file needs its log.
        return False
    return _contradicts(Path(f"{database}-wal"), alone) or birth != _birth_if_intact(with_log)


def _probe(database: Path, new_name: Path, keep_open: list[object]) -> ProbeOutcome:
    if not _is_foreign(database, keep_open):
        return ProbeOutcome.KEPT
    try:
        Path(f"{database}-shm").unlink(missing_ok=True)
        Path(f"{database}-wal").rename(new_name)
    except FileNotFoundError:
        return ProbeOutcome.KEPT
    except OSError:
        return ProbeOutcome.UNMOVABLE
    return ProbeOutcome.SET_ASIDE


if __name__ == "__main__":
    status, _open = 1, list[object]()
    try:
        status = _probe(Path(sys.argv[1]), Path(sys.argv[2]), _open)
    except OSError as failure:
        os.write(2, str(failure.strerror).encode())
    finally:
        os._exit(status)
