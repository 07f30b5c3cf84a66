"""Finding the files of a checkpoint that is saved as a folder, in one file or in shards. This does not import torch."""

import re
from pathlib import Path

import msgspec

from players.networks.checkpoints.limits import MAX_JSON_BYTES
from records.files.database_files import read_input
from referee.support.errors import ArenaError

_INDEX = re.compile(r"\.(safetensors|bin)\.index(\.\w+)?\.json$")
_SHARD = re.compile(r"(.+)-[0-9]{5}-of-(0[0-9]{4})(\.\w+)")
_WHOLE_FILES = ("model.safetensors", "pytorch_model.bin")


class _Index(msgspec.Struct):
    """The contents of a `*.index.json` file, which maps each tensor's name to the shard that holds it."""

    weight_map: dict[str, str]


def is_index(path: Path) -> bool:
    """Return whether a file is named like a shard index, such as `model.safetensors.index.json`."""
    return bool(_INDEX.search(path.name))


def is_shard(path: Path) -> bool:
    """Return whether a file is named like a shard, such as `model-00002-of-00005.safetensors`."""
    return bool(_SHARD.fullmatch(path.name))


def is_part_of_folder(path: Path) -> bool:
    """Return whether a file is named like part of a checkpoint folder: an index, a shard or a standard weights file."""
    return is_index(path) or is_shard(path) or path.name in _WHOLE_FILES


def read_index(path: Path) -> dict[str, Path]:
    """Read a shard index, and return the path of the shard that holds each tensor, keyed by the tensor's name."""
    if path.stat().st_size > MAX_JSON_BYTES:
        raise ArenaError(f"the shard index is over the limit of {MAX_JSON_BYTES >> 20} MiB")
    try:
        files = msgspec.json.decode(read_input(path), type=_Index).weight_map
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ArenaError(f"the index of shards is damaged ({error})") from None
    if outside := [name for name in files.values() if Path(name).name != name or not name.isprintable()]:
        raise ArenaError(f"the index names {outside[0]!r:.80}, but shards must lie in the index's own folder")
    return {tensor: path.parent / name for tensor, name in files.items()}


def numbered_shards(path: Path) -> list[Path]:
    """Return the paths of all shards in the same set as this one, whether or not they exist."""
    match = _SHARD.fullmatch(path.name)
    assert match
    stem, count, suffix = match.groups()
    return [path.with_name(f"{stem}-{number:05}-of-{count}{suffix}") for number in range(1, max(int(count), 1) + 1)]


def entry_point(path: Path) -> Path:
    """Return the single file that represents a checkpoint.

    For a folder or a shard, this is the shard index if there is one, and otherwise the first shard or the folder's
    weights file. Any other path is returned unchanged.
    """
    if path.is_dir():
        return _in_folder(path)
    if match := _SHARD.fullmatch(path.name):
        index = path.with_name(f"{match[1]}{match[3]}.index.json")
        return next((file for file in (index, *numbered_shards(path)) if file.exists()), path)
    return path


def _in_folder(folder: Path) -> Path:
    files = [file for file in folder.iterdir() if is_part_of_folder(file)]
    found = {entry_point(file) for file in files if file.is_file()}
    found = {file for file in found if is_index(file)} or found
    found = {file for file in found if ".safetensors" in file.name} or found
    if len(found) != 1:
        raise ArenaError(
            f"a checkpoint folder must hold exactly one set of shards, or {' or '.join(_WHOLE_FILES)}; "
            "otherwise give the path of the checkpoint file itself"
        )
    return found.pop()
