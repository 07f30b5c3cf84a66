"""What takes the space, and removing the part of it that nothing needs."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arena.base.results import Result
from records.db import models, runs, tournaments
from records.db.database import Store
from records.transfer import staging

OLD_LOG_SECONDS = 7 * 24 * 3600
OLD_PARTIAL_SECONDS = 24 * 3600
"""A file that is being written has a temporary name. One this old was left by a process that was killed."""


@dataclass(frozen=True)
class DiskUsage(Result):
    """One kind of stored thing: the bytes that it took, and how many of those were freed or can be."""

    what: str
    files: int
    bytes: int
    removable_files: int
    removable_bytes: int


@dataclass(frozen=True)
class Cleaning(Result):
    """What took the space. `freed` is in bytes, and after a dry run is what would be freed."""

    usage: list[DiskUsage]
    freed: int
    finished_runs_bytes: int
    """What `runs=True` would free besides."""
    removed: bool


def clean(store: Store, with_runs: bool, for_real: bool) -> Cleaning:
    # The rows go first. Were the files deleted before that is committed, a kill would leave rows without them.
    if for_real:
        models.forget_unused(store)
    # Weights are stored within a transaction, so holding one keeps new files from looking unreferenced.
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
    if sizes := staging.remove_abandoned(store.path, for_real=for_real):
        usage.append(DiskUsage("unfinished backups", len(sizes), sum(sizes), len(sizes), sum(sizes)))
    usage.insert(0, _compact_database(store, for_real))
    return Cleaning(usage, sum(each.removable_bytes for each in usage), kept_for_runs, for_real)


def _compact_database(store: Store, for_real: bool) -> DiskUsage:
    """Give back the room that removed games have left. That locks the database, so not while anything is running."""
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
    with suppress(FileNotFoundError):
        return time.time() - file.stat().st_mtime
    return 0.0


def _size(files: Iterable[Path]) -> int:
    total = 0
    for file in files:
        with suppress(FileNotFoundError):
            total += file.stat().st_size
    return total
