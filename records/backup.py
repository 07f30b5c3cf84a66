"""Copying a database with its files, while others may be writing to it."""

import os
import secrets
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from records.store import Store, folder_of
from referee.errors import ArenaError

_LEFT_OUT = shutil.ignore_patterns("locks", "logs", ".*.partial")


def back_up(store: Store, target: Path) -> None:
    """Write the database as it is now to `target`, and its weights, runs and key to `target.files`.

    The copy is one file, with the recent writes that the original keeps in its `-wal` file. It gets its name last, so
    a backup that exists is whole.
    """
    for path in (target, folder_of(target), Path(f"{target}-wal")):
        if os.path.lexists(path):
            raise ArenaError(f"{path} exists already; remove it, or give the backup another name")
    if target.resolve().is_relative_to(store.folder):
        raise ArenaError(f"a backup cannot go inside {store.folder}, which is part of what it copies")
    target.parent.mkdir(parents=True, exist_ok=True)
    staging = target.with_name(f".{secrets.token_hex(6)}.partial")
    staging.mkdir()
    try:
        with closing(sqlite3.connect(staging / "db")) as copy:
            store.db.conn.backup(copy)
        shutil.copymode(store.path, staging / "db")  # It holds remote entrants' secrets.
        # Weights are written before the rows that name them, so copying them afterwards misses none.
        if store.folder.is_dir():
            shutil.copytree(store.folder, staging / "files", ignore=_LEFT_OUT).rename(folder_of(target))
        (staging / "db").rename(target)
    except shutil.Error as error:
        raise ArenaError(f"cannot write {target}: {error.args[0][0][2]}") from None
    except sqlite3.Error as error:
        raise ArenaError(f"cannot write {target}: {error}") from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
