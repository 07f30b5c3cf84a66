"""A script that checks whether a write-ahead log belongs to its database, and renames the log if it does not.

Usage: `python -I -S log_probe.py DATABASE NEW_NAME_FOR_THE_LOG`. The exit status is a `ProbeOutcome`.

The check runs in a separate process for two reasons. It must exit without closing its connection, because closing
would write the log into the database. And closing its file descriptors in the caller's process would cancel the
caller's locks. The script imports only the standard library, so that it starts in milliseconds.

The evidence, from the strongest to the weakest:

1. A backup is not in WAL mode until it is first opened for writing, so any log next to it is foreign.
2. Each of the arena's transactions writes a new random *stamp* to the database, and keeps the previous stamp too. A
   database's own log therefore contains the stamp that is in the file, however much of the log has been checkpointed.
3. Other programs and earlier releases write no stamps. Their log is foreign if it was written for a file of another
   size, or if applying it corrupts or replaces a database that is intact without it.
"""

import os
import sqlite3
import struct
import sys
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

STAMP_MARK = b"\xffarena\xfestamp"
"""The prefix of every stamp, a random value that each transaction writes. As invalid UTF-8, it is in no stored text."""
FIRST_STAMP = STAMP_MARK + bytes(16)
"""The initial value of a database's stamp, which each transaction then replaces with a random value."""

_LOG_HEADER, _FRAME_HEADER = struct.Struct(">8xI4x8s8x"), struct.Struct(">II8s8x")
"""The log header (page size, salt) and the frame header (page number, database size if a commit, salt)."""
_MAGIC = b"SQLite format 3\0"
_WRITE_VERSION_OFFSET, _ROLLBACK_JOURNAL = 18, 1
_BIRTH = "SELECT min(applied_at) FROM _sqlite_migrations"
"""The query for the database's creation time, which its copies share and no other database has."""


class ProbeOutcome(IntEnum):
    """The result of the check, which is the script's exit status."""

    KEPT = 0
    """The log is in use, or belongs to the database."""
    SET_ASIDE = 10
    """The log belongs to another file, and was renamed."""
    UNMOVABLE = 11
    """The log belongs to another file, but the folder is read-only."""


def _birth_if_intact(connection: sqlite3.Connection) -> object:
    """Return the database's creation time, or None if it is corrupt or is not an arena database."""
    try:
        is_intact = connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]
        return connection.execute(_BIRTH).fetchone()[0] if is_intact else None
    except (sqlite3.Error, UnicodeError):
        return None


def _frames(log: Path) -> Iterator[tuple[int, int, bytes]]:
    """Yield (page number, database size at commit or 0, page data) for each frame since the log was last restarted."""
    with log.open("rb") as file:
        page_size, salt = _LOG_HEADER.unpack(file.read(_LOG_HEADER.size).ljust(_LOG_HEADER.size, b"\0"))
        size = _FRAME_HEADER.size + min(page_size, 1 << 16)
        while len(frame := file.read(size)) == size:
            number, size_at_commit, frames_salt = _FRAME_HEADER.unpack_from(frame)
            if frames_salt != salt:
                return
            yield number, size_at_commit, frame[_FRAME_HEADER.size :]


def _contradicts(log: Path, alone: sqlite3.Connection) -> bool:
    """Return whether the write-ahead log was written for another file, going by its database sizes and its stamps.

    A stamp is a random value that each transaction writes. `alone` is a connection that reads the database file without
    applying the log.
    """
    (pages,), stamp = alone.execute("PRAGMA page_count").fetchone(), FIRST_STAMP
    if alone.execute("SELECT 1 FROM sqlite_master WHERE name = 'arena_stamp'").fetchone():
        (stamp,) = alone.execute("SELECT latest FROM arena_stamp").fetchone() or [stamp]
    has_stamps = has_this_stamp = has_first_page = has_other_size = False
    for number, size_at_commit, page in _frames(log):
        has_stamps |= STAMP_MARK in page
        has_this_stamp |= stamp in page
        has_first_page |= number == 1  # Page 1 holds the database size, so every resize writes it.
        has_other_size |= size_at_commit not in (0, pages)
    return (has_stamps and not has_this_stamp) or (has_other_size and not has_first_page)


def _is_foreign(database: Path, keep_open: list[object]) -> bool:
    """Return whether the log was written for another file. Handles that must stay open until exit go in `keep_open`."""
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
    # A file that is corrupt without the log needs that log, as after a crash during a WAL checkpoint.
    if (birth := _birth_if_intact(alone)) is None:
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
