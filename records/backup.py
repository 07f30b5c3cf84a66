"""Copying a database with its files, while others may be writing to it."""

import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from records.store import Store, folder_of, open_store
from referee.errors import ArenaError

_LEFT_OUT = shutil.ignore_patterns("locks", "logs", ".*.partial")


def parts_of(database: Path) -> tuple[Path, ...]:
    """All that belongs to a database: itself, its folder, and SQLite's log of recent writes with its index."""
    return database, folder_of(database), Path(f"{database}-wal"), Path(f"{database}-shm")


@contextmanager
def backing_up(store: Store, target: Path) -> Iterator[Store]:
    """A copy of the database as it is now, with its weights, runs and keys, for the block to check.

    If the block ends well, the copy replaces whatever is at `target`. It is one file, with the recent writes that the
    original keeps in its `-wal` file. It gets its name last, so a backup that exists is whole.
    """
    if target.resolve().is_relative_to(store.folder):
        raise ArenaError(f"a backup cannot go inside {store.folder}, which is part of what it copies")
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = target.with_name(f".{secrets.token_hex(6)}.partial")
    staging.mkdir(0o700)  # Secrets and keys get their own modes only once they are written.
    copy = staging / "db"
    try:
        with closing(sqlite3.connect(copy)) as connection:
            store.db.conn.backup(connection)
        # Weights are written before the rows that name them, so copying them afterwards misses none.
        if store.folder.is_dir():
            shutil.copytree(store.folder, folder_of(copy), ignore=_LEFT_OUT)
            for folder in (folder_of(copy), *(path for path in folder_of(copy).iterdir() if path.is_dir())):
                folder.chmod(folder.stat().st_mode | 0o700)  # The original may be read-only.
        with open_store(copy) as copied:
            yield copied
        shutil.copymode(store.path, copy)
        _move_into_place(copy, target)
    except shutil.Error as error:
        raise ArenaError(f"cannot write {target}: {error.args[0][0][2]}") from None
    except sqlite3.Error as error:
        raise ArenaError(f"cannot write {target}: {error}") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _move_into_place(copy: Path, target: Path) -> None:
    """Replace the target's parts by the copy's. If that fails or is interrupted, the earlier backup is put back."""
    moves = [(earlier, copy.with_name(f"replaced-{number}")) for number, earlier in enumerate(parts_of(target))]
    moves += [(folder_of(copy), folder_of(target)), (copy, target)]
    with ExitStack() as undo:
        for source, destination in moves:
            if source.exists():
                source.rename(destination)
                undo.callback(destination.rename, source)
        undo.pop_all()
