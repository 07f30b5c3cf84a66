"""Leaving a database as a crash does, restoring a backup over it, and asking other processes about its locks."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

_CRASH = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("PRAGMA wal_autocheckpoint = 0")
db.executescript(sys.argv[2])
os._exit(0)
"""
_TRY_LOCKS = """
import fcntl, sys
for suffix in ("", "-shm"):
    try:
        fcntl.lockf(open(sys.argv[1] + suffix, "r+b"), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        print(sys.argv[1] + suffix)
"""


def crash_after(script, db="arena.db"):
    """Run SQL in a process that then dies, so that its writes are only in the write-ahead log."""
    subprocess.run([sys.executable, "-I", "-S", "-c", _CRASH, db, script], check=True)
    assert Path(f"{db}-wal").stat().st_size > 0


@contextmanager
def ending_in_a_crash(db="arena.db"):
    """After the block, the database's files are as a kill at its end would have left them."""
    with closing(sqlite3.connect(db)) as bystander:
        bystander.execute("PRAGMA journal_mode = WAL").fetchall()
        bystander.execute("SELECT * FROM entrants").fetchall()  # It keeps the log from being folded in and deleted.
        yield
        left = {file: file.read_bytes() for file in (Path(db), Path(f"{db}-wal"), Path(f"{db}-shm"))}
    for file, data in left.items():
        file.write_bytes(data)


def locked_files(db="arena.db"):
    """Those of the database and its log's index on which some process holds a POSIX lock."""
    words = [sys.executable, "-I", "-S", "-c", _TRY_LOCKS, db]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout.split()


def restore(backup, db="arena.db", put=shutil.move):
    """Put a backup in the database's place, as docs/database.md says. `put` may also copy it over the old file."""
    shutil.rmtree(f"{db}.files", ignore_errors=True)
    if Path(f"{backup}.files").exists():
        shutil.copytree(f"{backup}.files", f"{db}.files")
    put(backup, db)
