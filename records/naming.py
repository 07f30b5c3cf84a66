"""Entrants' names from checkpoints' paths, such as `20240914_gen19/train/game-trial2.pth.24`."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from itertools import count
from pathlib import Path

from records.files.writing import printable

GENERATION = re.compile(r"(?<![a-z])gen(?:eration)?[-_ ]?([0-9]{1,9})(?![0-9])", re.IGNORECASE)
COUNTER = re.compile(
    r"(?<![a-z])(?:iter(?:ation)?|checkpoint|ckpt|chkpt|epoch|step|round)[-_ =.]?"
    r"(?!20[0-9]{6}(?![0-9]))([0-9]{1,9})(?![0-9]|-[0-9]{2}-[0-9])",
    re.IGNORECASE,
)
"""Other words that trainers count with. A date is no count."""
_EXTENSION = re.compile(r"\.(?:pth|pt2?|safetensors|ckpt|onnx)(?:\.tar)?(?:\.([0-9]+))?(?:\.gz)?$", re.IGNORECASE)
_FIXED_NAME = re.compile(
    r"(?:(?:pytorch_model(?:\.\w+)?|model)\.bin(?:\.gz)?|.*\.(?:safetensors|bin)\.index(?:\.\w+)?\.json"
    r"|.*-[0-9]{5}-of-[0-9]{5}\.(?:safetensors|bin)|mp_rank_00_model_states\.pt)"
)
"""`pytorch_model.bin`, shards and their indexes are called the same in every checkpoint, so the folder names them."""
_LAST_NUMBER = re.compile(r"(?:^|[-_ .])[0-9]+$")
_TUNING = r"(?:-(?:exploration|temperature|fpu|noise)[-+.e0-9]+?)*"
_SUFFIXES = r"(?:-s[0-9]+)?(?:-bf16|-int8)?" + _TUNING + r"(?:-[0-9a-f]{6}|-[0-9a-f]{40})?"
"""What a derived name may end in: its simulations, its precision, its search settings, and the start of its hash."""
_NAMED_BY_THE_USER = " (named by the user)"
_FOLDERS_READ = 3
"""How far above a file its generation may be named."""


def is_checkpoint_name(path: Path) -> bool:
    return bool(_EXTENSION.search(path.name) or _FIXED_NAME.fullmatch(path.name))


def split_extension(file: str) -> tuple[str, int | None]:
    """A file's name without its extension, and the epoch that may follow that, as in `game.pth.24`."""
    extension = _EXTENSION.search(file)
    return _EXTENSION.sub("", file), int(extension[1][:12]) if extension and extension[1] else None


def source_text(path: Path, name: str | None) -> str:
    """What is stored as a model's source. It shows that a name was chosen where the path alone would suggest it too."""
    return str(path.absolute()) + (_NAMED_BY_THE_USER if name and suggests(path, name) else "")


def settings_suffix(sims: int | None, precision: str | None, tuning: str | None) -> str:
    """The end of a name that tells these search settings from others."""
    parts = [None if sims is None else f"s{sims}", None if precision == "fp32" else precision, *(tuning or "").split()]
    return "".join(f"-{part.replace(':', '')}" for part in parts if part)


def generation_in_name(name: str, path: Path) -> int | None:
    """The generation in a name that the user gives to the checkpoint at `path`, as in `gen7` or `iter_12`.

    A counter such as `iter_12` does not count if the path has a generation.
    """
    has_generation = any(map(GENERATION.search, _nearest_parts(path)))
    return _first_number([GENERATION.search(name), None if has_generation else COUNTER.search(name)])


def numbering_of(path: Path) -> tuple[bool, bool]:
    """Whether the path has a labelled count, and whether the file's own name has a number.

    Of two copies of one checkpoint, such as `best.pt` and `iter_2.pt`, the one that compares higher names the entrant.
    """
    file, *folders = _nearest_parts(path)
    has_count = any([*map(GENERATION.search, [file, *folders]), COUNTER.search(file), *map(COUNTER.fullmatch, folders)])
    stem = _stem(naming_parts(path)[-1])
    return has_count, any(kind.search(stem) for kind in (GENERATION, COUNTER, _LAST_NUMBER))


def suggests(path: Path, name: str) -> bool:
    """Whether an entrant from this path could have got this name without being given one."""
    return any(re.fullmatch(re.escape(base) + _SUFFIXES, name) for base in names_for(path))


def _first_number(matches: Iterable[re.Match[str] | None]) -> int | None:
    return next((int(match[1]) for match in matches if match), None)


def _nearest_parts(path: Path) -> list[str]:
    return list(reversed(_parts(path)[-1 - _FOLDERS_READ :]))


def names_for(path: Path, suffix: str = "") -> Iterator[str]:
    """Ever more specific names. They depend on the path alone, not on what is registered with it."""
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
    """A name that says which run it belongs to."""
    return tidy(f"{run}-{name}")


def naming_parts(path: Path) -> tuple[str, ...]:
    """The path's parts, without a file's name that is the same in every checkpoint."""
    parts = _parts(path)
    return parts[:-1] if len(parts) > 1 and _FIXED_NAME.fullmatch(parts[-1]) else parts


def _stem(file: str) -> str:
    return _EXTENSION.sub(lambda match: f".{match[1]}" if match[1] else "", file) or "model"


def absolute(path: Path) -> Path:
    """The path as it is stored: absolute, without `..`, and printable."""
    return Path(printable(os.path.abspath(path)))  # noqa: PTH100 - `resolve` would lose a link's own name


def _parts(path: Path) -> tuple[str, ...]:
    return absolute(path).parts[1:] or ("",)


def free_name(name: str, taken: Container[str]) -> str:
    """The name, or `NAME (2)` and so on if it is taken."""
    names = (name if copy == 1 else f"{name} ({copy})" for copy in count(1))
    return next(each for each in names if each not in taken)


def without_copy_number(name: str) -> str:
    """Undo `free_name`."""
    return re.sub(r" \([0-9]+\)$", "", name)


def tidy(name: str) -> str:
    return printable(name).replace("~", "-")[-150:].strip().lstrip("-") or "model"
