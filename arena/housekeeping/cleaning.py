"""The `clean` command: reporting a database's disk usage, and deleting files that are not needed."""

import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arena.base.results import Result
from arena.entrants.registration.discovery import files_of
from records.db import models, program_files, runs, tournaments
from records.db.database import Store
from records.transfer import staging

OLD_LOG_SECONDS = 7 * 24 * 3600
OLD_PARTIAL_SECONDS = 24 * 3600
"""The age after which a temporary `.partial` file is assumed to have been left by a killed process."""


@dataclass(frozen=True)
class DiskUsage(Result):
    """The disk usage of one category of files, measured before cleaning.

    Attributes:
        what: The category, such as `weights` or `logs`.
        files: The number of files.
        bytes: The total size.
        removable_files: The number of files that were deleted, or would be in a dry run.
        removable_bytes: The bytes that were freed, or would be in a dry run.
    """

    what: str
    files: int
    bytes: int
    removable_files: int
    removable_bytes: int


@dataclass(frozen=True)
class Cleaning(Result):
    """The result of `clean`.

    Attributes:
        usage: The disk usage by category.
        freed: The bytes that were freed, or would be in a dry run.
        finished_runs_bytes: The further bytes that `runs=True` would free by deleting finished runs' checkpoints.
        removed: False after a dry run.
    """

    usage: list[DiskUsage]
    freed: int
    finished_runs_bytes: int
    removed: bool


def clean(store: Store, with_runs: bool, for_real: bool) -> Cleaning:
    """Delete unused weights, old logs and abandoned temporary files, and compact the database.

    Args:
        store: The database.
        with_runs: Also delete the training checkpoints of finished runs.
        for_real: If False, only report what would be deleted.
    """
    # Commit the deletion of the rows before deleting the files, so that a crash cannot leave rows without files.
    if for_real:
        models.forget_unused(store)
    # Weights are stored inside a transaction, so holding the write lock keeps new files from looking unreferenced.
    with store.transaction():
        needed = models.files(store, only_in_use=not for_real)
        weights, checkpoints, logs = (_files_in(store.folder / name) for name in ("weights", "runs", "logs"))
        idle = (name for name in runs.finished_runs(store) if not store.is_running(runs.lock_name(name)))
        finished = {runs.checkpoint_path(store, name) for name in idle}.intersection(checkpoints)
        abandoned = {file for file in checkpoints if file.suffix == ".partial" and _age(file) > OLD_PARTIAL_SECONDS}
        kinds = {
            "weights": (weights, {file for file in weights if file.name not in needed}),
            "training checkpoints": (checkpoints, abandoned | (finished if with_runs else set())),
            "logs": (logs, {file for file in logs if _age(file) > OLD_LOG_SECONDS}),
        }
        usage = [
            DiskUsage(what, len(files), _size(files), len(old), _size(old)) for what, (files, old) in kinds.items()
        ]
        kept_for_runs = 0 if with_runs else _size(finished)
        if for_real:
            for file in (file for _, old in kinds.values() for file in old):
                file.unlink(missing_ok=True)
        if program_files.root_of(store).is_dir():
            usage.insert(1, _clean_program_files(store, for_real))
    if sizes := staging.remove_abandoned(store.path, for_real=for_real):
        usage.append(DiskUsage("unfinished backups", len(sizes), sum(sizes), len(sizes), sum(sizes)))
    usage.insert(0, _compact_database(store, for_real))
    return Cleaning(usage, sum(each.removable_bytes for each in usage), kept_for_runs, for_real)


def _clean_program_files(store: Store, for_real: bool) -> DiskUsage:
    """Delete the stored checkpoint copies that no outside program uses, and any unfinished copies.

    Call this inside a transaction.
    """
    needed = program_files.folders_in_use(store)
    folders = {each: files_of(each) for each in program_files.root_of(store).iterdir() if each.is_dir()}
    unused = [
        folder
        for folder in folders
        if folder.name not in needed and (folder.suffix != ".partial" or _age(folder) > OLD_PARTIAL_SECONDS)
    ]
    files, old = ([file for folder in group for file in folders[folder]] for group in (folders, unused))
    usage = DiskUsage("programs' checkpoints", len(files), _size(files), len(old), _size(old))
    for folder in unused if for_real else ():
        shutil.rmtree(folder, ignore_errors=True)
    return usage


def _compact_database(store: Store, for_real: bool) -> DiskUsage:
    """Reclaim the space left by deleted rows. This locks the database, so it is skipped during play or training."""
    size, free = store.size()
    locks = [tournaments.lock_name(each.name) for each in tournaments.every_tournament(store)]
    locks += map(runs.lock_name, runs.names(store))
    if any(map(store.is_running, locks)):
        free = 0
    if free and for_real:
        store.compact()
        free = max(0, size - store.size()[0])
    return DiskUsage("database", 1, size, 0, free)


def _files_in(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.is_file()] if folder.is_dir() else []


def _age(file: Path) -> float:
    """Return the seconds since a file was modified, or 0 if it does not exist."""
    with suppress(FileNotFoundError):
        return time.time() - file.stat().st_mtime
    return 0.0


def _size(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total
