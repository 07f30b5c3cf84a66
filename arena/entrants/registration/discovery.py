"""Finding the checkpoint files at the paths that the user gives. The search imports neither torch nor numba."""

import glob
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from arena.entrants.naming import is_checkpoint_name, numbering_of
from players.networks.checkpoints import distributed, shards
from records.files.writing import files_under
from referee.support.errors import ArenaError

_TRAINER_FILES = ("optimizer.pt", "scheduler.pt", "scaler.pt", "rng_state")
"""Name prefixes of the training-state files that Hugging Face's trainer and Accelerate save beside the weights."""


def checkpoints_under(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield each file in `paths`, and each file under a folder in `paths` whose name looks like a checkpoint's.

    A sharded checkpoint is yielded once: as its index file, or as its first shard if it has no index.
    """
    files = [
        (_numbered(file), is_named)
        for file, is_named in files_under(paths)
        if is_named or _looks_like_a_checkpoint(file)
    ]
    covered = {shard for file, _ in files if shards.is_index(file) for shard in _listed_in(file)}
    saved_folders = {file.parent for file, _ in files if shards.is_part_of_folder(file)}
    for file, is_named in files:
        if not is_named and file.parent in saved_folders and file.name.startswith(_TRAINER_FILES):
            continue
        if file not in covered and (entry := shards.entry_point(file)) not in covered:
            covered.add(entry)
            yield entry


def files_of(checkpoint: Path) -> list[Path]:
    """Return all the files that make up a checkpoint, sorted by path.

    They include shards, external ONNX weights and TensorFlow's data files. For a folder, they are all the files in it.
    """
    if checkpoint.is_dir():
        return sorted(_every_file_in(checkpoint, ()))
    return sorted({checkpoint, *_other_files_of(checkpoint)})


def is_tensorflow_index(file: Path) -> bool:
    """Return whether a file is the `PREFIX.index` of a TensorFlow checkpoint, which is loaded by the path `PREFIX`."""
    return bool(_tensorflow_files_of(file))


def _tensorflow_files_of(index: Path) -> set[Path]:
    """Return the `PREFIX.data-*` and `PREFIX.meta` files that go with `PREFIX.index`, or none for any other file."""
    if index.suffix != ".index":
        return set()
    return {
        file for ending in (".data-*-of-*", ".meta") for file in index.parent.glob(glob.escape(index.stem) + ending)
    }


def _every_file_in(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield the files below a folder, hidden ones included.

    Symbolic links are followed unless they would cause a loop. `above` holds the folders that are already being
    searched.
    """
    with suppress(FileNotFoundError):  # A trainer may delete the folder at any time.
        above = (*above, folder.resolve())
        for entry in folder.iterdir():
            if entry.is_file():
                yield entry
            elif entry.is_dir() and not any(each.is_relative_to(entry.resolve()) for each in above):
                yield from _every_file_in(entry, above)


def _looks_like_a_checkpoint(file: Path) -> bool:
    return distributed.is_first_dcp_file(file) or (
        is_checkpoint_name(file) and not distributed.is_never_a_checkpoint(file)
    )


def _other_files_of(checkpoint: Path) -> set[Path]:
    """Return the shards or external ONNX weights that are loaded with a checkpoint, whether or not they exist."""
    if shards.is_index(checkpoint):
        return _listed_in(checkpoint)
    if shards.is_shard(checkpoint):
        return set(shards.numbered_shards(checkpoint)) - {checkpoint}
    with suppress(ArenaError, OSError):  # The error is reported later, when the checkpoint is read.
        if checkpoint.suffix.lower() == ".onnx":
            from players.networks.custom.onnx_graph import external_files  # ONNX is an optional dependency.

            return external_files(checkpoint)
    return _tensorflow_files_of(checkpoint)


def _numbered(file: Path) -> Path:
    """Return the target of a symbolic link such as `best.pt` if that is a numbered checkpoint, and otherwise `file`."""
    target = file.resolve()
    return target if is_checkpoint_name(target) and numbering_of(target) > numbering_of(file) else file


def _listed_in(index: Path) -> set[Path]:
    """Return the shards that an index file lists, or an empty set if the index cannot be read."""
    with suppress(ArenaError, OSError):  # The error is reported later, when the checkpoint is read.
        return set(shards.read_index(index).values()) - {index}
    return set()
