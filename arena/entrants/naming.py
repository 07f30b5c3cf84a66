"""Names and generations from checkpoints' paths, such as `20240914_gen19/train/game-trial2.pth.24`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from records.files import printable

_GENERATION = re.compile(r"(?<![a-z])gen(?:eration)?[-_ ]?([0-9]{1,9})(?![0-9])", re.IGNORECASE)
_EXTENSION = re.compile(r"\.(?:pth|pt2?|safetensors|ckpt)(?:\.tar)?(?:\.([0-9]+))?$", re.IGNORECASE)
_FOLDERS_READ = 3
"""How far above a file its generation may be named."""


def is_checkpoint_name(path: Path) -> bool:
    return bool(_EXTENSION.search(path.name))


def generation_of(path: Path) -> int | None:
    """From the file's name, or else from the nearest folder that gives one."""
    found = (_GENERATION.search(part) for part in reversed(_parts(path)[-1 - _FOLDERS_READ :]))
    return next((int(match[1]) for match in found if match), None)


def names_for(path: Path, sims: int | None = None, precision: str | None = None) -> Iterator[str]:
    """Ever more specific names. They depend on the path alone, not on what is registered with it.

    `sims` and `precision` are given where they are unusual, and so belong in the name.
    """
    *folders, file = _parts(path)
    stem = _EXTENSION.sub(lambda match: f".{match[1]}" if match[1] else "", file) or "model"
    generation = generation_of(path)
    name = stem if generation is None or _GENERATION.search(stem) else f"gen{generation}-{stem}"
    suffix = (f"-s{sims}" if sims is not None else "") + (f"-{precision}" if precision else "")
    yield _tidy(name + suffix)
    near = folders[-_FOLDERS_READ:]
    for folder in ([folder for folder in near if _GENERATION.search(folder)] or near)[-1:]:
        yield _tidy(f"{folder}-{stem}{suffix}")
    yield _tidy("-".join([*near, stem]) + suffix)


def _parts(path: Path) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts[1:]  # noqa: PTH100 - a link's own name is the one that the user sees


def _tidy(name: str) -> str:
    return printable(name).replace("~", "-")[-150:].strip().lstrip("-") or "model"
