"""Copying a database with its files, while others may be writing to it."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from records.db import models, remote_secrets
from records.db.database import Store, open_store
from records.files.database_files import folder_of, is_database_file, open_input
from records.transfer import staging
from records.transfer.snapshot import copy_at_one_moment
from referee.support.errors import ArenaError

_NOT_COPIED_AS_FILES = {"locks", "logs", "runs"}


@contextmanager
def backing_up(store: Store, target: Path, with_secrets: bool) -> Iterator[Store]:
    """Copy the database as it is at one moment, with its weights and training checkpoints, for the block to check.

    If the block ends well, the copy replaces whatever is at `target`. It is one file, with the recent writes that the
    original keeps in its `-wal` file. It gets its name last, so a backup that exists is whole.

    Args:
        store: The original.
        target: The copy's path.
        with_secrets: Whether to copy the referee's private key and the remote players' secrets too.
    """
    if target.resolve().is_relative_to(store.folder):
        raise ArenaError(f"a backup cannot go inside {store.folder}, which is part of what it copies")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with staging.staging_folder(store.path, target) as folder:
            copy = folder / staging.COPY
            while not _copy(store, copy, with_secrets):
                copy.unlink()
                shutil.rmtree(folder_of(copy), ignore_errors=True)
            with open_store(copy) as copied:
                yield copied
                # Out of WAL mode the copy cannot have a log, so any that is found beside it is known to be foreign.
                copied.execute("PRAGMA journal_mode = DELETE")
            shutil.copymode(store.path, copy)
            staging.move_into_place(folder, target)
    except OSError as error:
        is_original = error.filename and Path(error.filename).is_relative_to(store.folder)
        what = f"read {error.filename}" if is_original else f"write {target}"
        raise ArenaError(f"cannot {what}: {error.strerror}") from None
    except sqlite3.Error as error:
        raise ArenaError(f"cannot write {target}: {error}") from None


def _copy(store: Store, copy: Path, with_secrets: bool) -> bool:
    """Copy the database and its folder. Returns False if weights were removed from both before they were copied."""
    with closing(sqlite3.connect(copy)) as connection, copy_at_one_moment(store.path, connection, store.warn) as runs:
        for name, checkpoint in runs.items():
            _copy_file(checkpoint, folder_of(copy) / "runs" / name)
    # Weights are written before the rows that name them, so copying them afterwards misses no new ones.
    left_out = _NOT_COPIED_AS_FILES if with_secrets else _NOT_COPIED_AS_FILES | remote_secrets.PRIVATE_NAMES
    if store.folder.is_dir():
        _copy_folder(store.folder, folder_of(copy), left_out)
    with open_store(copy) as copied:
        if not with_secrets:  # Upgrading the copy of an old database has moved its secrets into files.
            remote_secrets.remove_all(copied.folder)
        needed = models.files(copied, only_in_use=True)
    absent = {name for name in needed if not (folder_of(copy) / "weights" / name).exists()}
    return absent <= models.files(store, only_in_use=True)


def _copy_folder(folder: Path, copy: Path, left_out: set[str]) -> None:
    copy.mkdir(exist_ok=True)
    copy.chmod(folder.stat().st_mode | 0o700)  # The original may be read-only.
    for entry in folder.iterdir():
        if entry.name in left_out or entry.match(".*.partial") or is_database_file(entry):
            continue
        with suppress(FileNotFoundError):  # `clean` may be at work.
            if entry.is_dir():
                _copy_folder(entry, copy / entry.name, set())
            elif entry.is_file():
                with open_input(entry) as file:
                    _copy_file(file, copy / entry.name)


def _copy_file(file: IO[bytes], copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with copy.open("wb") as written:
        shutil.copyfileobj(file, written)
    copy.chmod(os.fstat(file.fileno()).st_mode)
