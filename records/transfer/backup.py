"""Backing up a database and its `.files` folder while other processes may be writing to them."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

from records.db import models, program_files, remote_secrets
from records.db.database import Store, open_store
from records.files.database_files import folder_of, is_database_file, open_input
from records.transfer import staging
from records.transfer.snapshot import copy_at_one_moment
from referee.support.errors import ArenaError

_NOT_COPIED_AS_FILES = {"locks", "logs", "runs"}


@contextmanager
def backing_up(store: Store, target: Path, with_secrets: bool) -> Iterator[Store]:
    """Make a consistent copy of a database with its weights and training checkpoints, and yield the copy for checking.

    If the block ends without an error, the copy replaces whatever is at `target`. The copy is a single database file
    that includes the recent writes from the original's `-wal` file. It is renamed to `target` as the last step, so a
    backup that exists is complete.

    Args:
        store: The database to back up.
        target: The path of the backup.
        with_secrets: Whether to copy the referee's private key and the remote players' secrets too.
    """
    if target.resolve().is_relative_to(store.folder):
        raise ArenaError(f"a backup cannot go inside {store.folder}, because that folder is part of what is backed up")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with staging.staging_folder(store.path, target) as folder:
            copy = folder / staging.COPY
            while not _copy(store, copy, with_secrets):
                copy.unlink()
                shutil.rmtree(folder_of(copy), ignore_errors=True)
            with open_store(copy) as copied:
                yield copied
                # Leave WAL mode, so that any `-wal` file later found next to the backup is known to be foreign.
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
    """Copy the database and its folder. Return False if a retry is needed because weights were deleted meanwhile."""
    with closing(sqlite3.connect(copy)) as connection, copy_at_one_moment(store.path, connection, store.warn) as runs:
        for name, checkpoint in runs.items():
            _copy_file(checkpoint, folder_of(copy) / "runs" / name)
    # Weights files are written before their rows, so copying the files after the rows misses none.
    left_out = _NOT_COPIED_AS_FILES if with_secrets else _NOT_COPIED_AS_FILES | remote_secrets.PRIVATE_NAMES
    if store.folder.is_dir():
        _copy_folder(store.folder, folder_of(copy), left_out)
    with open_store(copy) as copied:
        if not with_secrets:  # Upgrading the copy of an old database has moved its secrets into files.
            remote_secrets.remove_all(copied.folder)
        needed, checkpoints = models.files(copied, only_in_use=True), program_files.folders_in_use(copied)
    absent = {name for name in needed if not (folder_of(copy) / "weights" / name).exists()}
    return absent <= models.files(store, only_in_use=True) and checkpoints <= program_files.folders_in_use(store)


def _copy_folder(folder: Path, copy: Path, left_out: set[str]) -> None:
    copy.mkdir(exist_ok=True)
    copy.chmod(folder.stat().st_mode | 0o700)  # The original may be read-only.
    for entry in folder.iterdir():
        if entry.name in left_out or entry.match(".*.partial") or is_database_file(entry):
            continue
        with suppress(FileNotFoundError):  # A concurrent `clean` may delete files.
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
