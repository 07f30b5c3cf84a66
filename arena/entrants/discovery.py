"""Finding the checkpoints in files and folders. Neither torch nor numba is imported."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from arena.entrants.naming import is_checkpoint_name
from players.networks.checkpoints import shards
from records.files import files_under
from referee.errors import ArenaError

_TRAINER_FILES = ("optimizer.pt", "scheduler.pt", "scaler.pt", "rng_state")
"""Hugging Face's trainer and Accelerate save these beside the weights."""


def checkpoints_under(paths: Iterable[Path]) -> Iterator[Path]:
    """Files that are named, and those in folders whose names look like checkpoints'.

    A set of shards is given once: as its index, or as its first shard if it has none.
    """
    files = [file for file in files_under(paths) if file[1] or is_checkpoint_name(file[0])]
    covered = {shard for file, _ in files if shards.is_index(file) for shard in _listed_in(file)}
    saved_folders = {file.parent for file, _ in files if shards.is_part_of_folder(file)}
    for file, is_named in files:
        if not is_named and file.parent in saved_folders and file.name.startswith(_TRAINER_FILES):
            continue
        if file not in covered and (entry := shards.entry_point(file)) not in covered:
            covered.add(entry)
            yield entry


def _listed_in(index: Path) -> set[Path]:
    with suppress(ArenaError, OSError):  # Reading the checkpoint will report it.
        return set(shards.read_index(index).values()) - {index}
    return set()
