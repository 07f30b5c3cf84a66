"""Deriving the names of entrants (rated players) from checkpoint paths like `20240914_gen19/train/game.pth.24`."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from records.files.writing import file_name, printable

GENERATION = re.compile(r"(?<![a-z])gen(?:eration)?[-_ ]?([0-9]{1,9})(?![0-9])", re.IGNORECASE)
COUNTER = re.compile(
    r"(?<![a-z])(?:iter(?:ation)?|checkpoint|ckpt|chkpt|epoch|step|round)[-_ =.]?"
    r"(?!20[0-9]{6}(?![0-9]))([0-9]{1,9})(?![0-9]|-[0-9]{2}-[0-9])",
    re.IGNORECASE,
)
"""Matches a training counter other than a generation, such as `iter_12` or `epoch=3`. Dates do not match."""
_EXTENSION = re.compile(r"\.(?:pth|pt2?|safetensors|ckpt|onnx)(?:\.tar)?(?:\.([0-9]+))?(?:\.gz)?$", re.IGNORECASE)
_OTHER_EXTENSION = re.compile(r"(?<=.)\.(?:(?:weights\.)?h5|hdf5|t7|[a-z]+)(?:\.(?:gz|xz|bz2|zst))?$", re.IGNORECASE)
"""Matches the extension of another framework's checkpoint, such as `.npz` or `.txt.gz`."""
_INTERPRETER = re.compile(r"python[0-9.]*|pypy3?|uv|run|env|node|java|julia|(?:ba)?sh|-.*|.*[={].*")
"""Matches the words of a command, such as `python`, that are no use as a name for the program."""
_FIXED_NAME = re.compile(
    r"(?:(?:pytorch_model(?:\.\w+)?|model)\.bin(?:\.gz)?|.*\.(?:safetensors|bin)\.index(?:\.\w+)?\.json"
    r"|.*-[0-9]{5}-of-[0-9]{5}\.(?:safetensors|bin)|mp_rank_00_model_states\.pt)"
)
"""Matches file names that are the same in every checkpoint: `pytorch_model.bin`, shards and shard indexes.

Such a checkpoint is named after its folder.
"""
_LAST_NUMBER = re.compile(r"(?:^|[-_ .])[0-9]+$")
_TUNING = r"(?:-(?:exploration|temperature|fpu|noise)[-+.e0-9]+?)*"
_SUFFIXES = r"(?:-s[0-9]+)?(?:-bf16|-int8)?" + _TUNING + r"(?:-[0-9a-f]{6}|-[0-9a-f]{40})?"
"""Matches the optional endings of an automatically chosen entrant name, such as `-s400-int8` in `gen5-s400-int8`.

They give the simulations, the precision, the search constants and the start of the model's hash.
"""
_NAMED_BY_THE_USER = " (named by the user)"
_FOLDERS_READ = 3
"""How many of a file's parent folders are searched for a generation number."""


def is_checkpoint_name(path: Path) -> bool:
    return bool(_EXTENSION.search(path.name) or _FIXED_NAME.fullmatch(path.name))


def split_extension(file: str) -> tuple[str, int | None]:
    """Return a checkpoint's file name without its extension, and any trailing epoch (24 in `game.pth.24`)."""
    if extension := _EXTENSION.search(file):
        return file[: extension.start()], int(extension[1][:12]) if extension[1] else None
    return _OTHER_EXTENSION.sub("", file), None


def without_other_extension(path: Path) -> Path:
    """Return a checkpoint's absolute path without any non-PyTorch extension, such as `.npz`.

    `names_for` would otherwise keep that extension in the entrant's name.
    """
    path = absolute(path)
    return path if is_checkpoint_name(path) or path.is_dir() else path.with_name(split_extension(path.name)[0])


def path_of_module(module: object) -> Path:
    """Return the path that stands for an in-memory module: its class name, so that one class's modules form one run."""
    return Path("/", type(module).__name__)


def source_text(path: Path, name: str | None) -> str:
    """Return the text that records where a model came from: the absolute path of its checkpoint.

    If the user chose a `name` that looks automatic, such as `best` for `best.pt`, the text ends in `(named by the
    user)`. That stops the arena from renaming the entrant later.
    """
    return str(path.absolute()) + (_NAMED_BY_THE_USER if name and suggests(path, name) else "")


def settings_suffix(sims: int | None, precision: str | None, tuning: str | None, command: Sequence[str] = ()) -> str:
    """Return a name suffix for search settings, such as `-s400-int8`. None and `fp32` add nothing.

    For a program, the suffix names the program: `python bot.py {path}` gives `-bot`.
    """
    if command:
        names = (Path(word).stem for word in command if not _INTERPRETER.fullmatch(Path(word).name))
        return f"-{file_name(next(names, 'program'))[:30].replace('~', '-')}"
    parts = [None if sims is None else f"s{sims}", None if precision == "fp32" else precision, *(tuning or "").split()]
    return "".join(f"-{part.replace(':', '')}" for part in parts if part)


def generation_in_name(name: str, path: Path) -> int | None:
    """Return the generation number in a user-chosen entrant name, such as 7 for `gen7` or 12 for `iter_12`, or None.

    If the checkpoint's `path` has its own generation, as `gen7/net.pt` does, a name like `iter_12` gives None.
    """
    has_generation = any(map(GENERATION.search, _nearest_parts(path)))
    return _first_number([GENERATION.search(name), None if has_generation else COUNTER.search(name)])


def numbering_of(path: Path) -> tuple[bool, bool]:
    """Return a sort key for how informative the numbering in a checkpoint's path is.

    If one checkpoint exists under two paths, such as `best.pt` and `iter_2.pt`, the path with the higher key names the
    entrant.

    Returns:
        Whether the path has a labelled number such as `gen7` or `iter_2`, and whether the file name has a number.
    """
    file, *folders = _nearest_parts(path)
    has_count = any([*map(GENERATION.search, [file, *folders]), COUNTER.search(file), *map(COUNTER.fullmatch, folders)])
    stem = _stem(naming_parts(path)[-1])
    return has_count, any(kind.search(stem) for kind in (GENERATION, COUNTER, _LAST_NUMBER))


def suggests(path: Path, name: str) -> bool:
    """Return whether `name` could have been derived automatically from `path`."""
    return any(re.fullmatch(re.escape(base) + _SUFFIXES, name) for base in names_for(path))


def _first_number(matches: Iterable[re.Match[str] | None]) -> int | None:
    return next((int(match[1]) for match in matches if match), None)


def _nearest_parts(path: Path) -> list[str]:
    """Return the file name followed by the names of its nearest parent folders, innermost first."""
    return list(reversed(_parts(path)[-1 - _FOLDERS_READ :]))


def names_for(path: Path, suffix: str = "") -> Iterator[str]:
    """Yield candidate entrant names for a checkpoint, from the shortest to the most specific, each ending in `suffix`.

    The candidates depend only on the path, not on which other checkpoints are registered.
    """
    *folders, file = naming_parts(path)
    stem = _stem(file)
    generation = _first_number(map(GENERATION.search, _nearest_parts(path)))
    name = stem if generation is None or GENERATION.search(stem) else f"gen{generation}-{stem}"
    yield tidy(name + suffix)
    near = folders[-_FOLDERS_READ:]
    for folder in ([folder for folder in near if GENERATION.search(folder)] or near)[-1:]:
        yield tidy(f"{folder}-{stem}{suffix}")
    yield tidy("-".join([*near, stem]) + suffix)


def with_run(run: str, name: str) -> str:
    """Prefix an entrant's name with the name of its training run."""
    return tidy(f"{run}-{name}")


def naming_parts(path: Path) -> tuple[str, ...]:
    """Return the components of the absolute path, dropping a generic file name such as `pytorch_model.bin`."""
    parts = _parts(path)
    return parts[:-1] if len(parts) > 1 and _FIXED_NAME.fullmatch(parts[-1]) else parts


def _stem(file: str) -> str:
    return _EXTENSION.sub(lambda match: f".{match[1]}" if match[1] else "", file) or "model"


def absolute(path: Path) -> Path:
    """Return a path in its stored form: absolute, without `..`, and with unprintable characters escaped."""
    return Path(printable(os.path.abspath(path)))  # noqa: PTH100 - `resolve` would follow symlinks


def _parts(path: Path) -> tuple[str, ...]:
    return absolute(path).parts[1:] or ("",)


def tidy(name: str) -> str:
    """Make text a valid entrant name: printable, at most 150 characters, without `~`, and not starting with `-`."""
    return printable(name).replace("~", "-")[-150:].strip().lstrip("-") or "model"
