"""A frozen copy of the checkpoint path parsing of schema versions 12 and 13, for migrations. It must never change."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from records.files.writing import printable

GENERATION = re.compile(r"(?<![a-z])gen(?:eration)?[-_ ]?([0-9]{1,9})(?![0-9])", re.IGNORECASE)
COUNTER = re.compile(
    r"(?<![a-z])(?:iter(?:ation)?|checkpoint|ckpt|chkpt|epoch|step|round)[-_ =.]?([0-9]{1,7})(?![0-9]|-[0-9]{2}-[0-9])",
    re.IGNORECASE,
)
"""Matches a training counter other than a generation, such as `iter_12` or `epoch=3`. Dates do not match."""
_EXTENSION = re.compile(r"\.(?:pth|pt2?|safetensors|ckpt|onnx)(?:\.tar)?(?:\.([0-9]+))?(?:\.gz)?$", re.IGNORECASE)
_FIXED_NAME = re.compile(
    r"(?:(?:pytorch_model(?:\.\w+)?|model)\.bin(?:\.gz)?|.*\.(?:safetensors|bin)\.index(?:\.\w+)?\.json"
    r"|.*-[0-9]{5}-of-[0-9]{5}\.(?:safetensors|bin))"
)
"""Matches file names that are the same in every checkpoint: `pytorch_model.bin`, shards and shard indexes.

Such a checkpoint is named after its folder.
"""
_NAMED_BY_THE_USER = " (named by the user)"
_FOLDERS_READ = 3
_TRIAL = re.compile(r"(?<![a-z])trial[-_ ]?[0-9]+", re.IGNORECASE)
_STEP = re.compile(r"(?<![a-z])(?:global[-_]?)?steps?[-_ =.]?([0-9]{1,12})(?![0-9])", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(?:^|[-_ .])([0-9]{1,12})$")
_CHANGING = re.compile(
    r"[a-z_]+=[^-]*|(?:val_?)?(?:loss|acc|elo|score)[-_]?-?[0-9.]+|[0-9]{4}-[0-9]{2}-[0-9]{2}|"
    r"(?<![a-z0-9.])(?:[0-9]+|[0-9a-f]{8,})(?![a-z0-9.])",
    re.IGNORECASE,
)
"""Matches metrics, dates, hashes and other numbers that differ between the checkpoints of one training run."""
_USUAL_WORDS = re.compile(
    r"checkpoints?|ckpts?|chkpts?|models?|nets?|networks?|weights|train|training|saved?|saves|snapshots?|game|temp|tmp"
    r"|best|last|latest|final|pytorch|pretrained|v[0-9]|.*\.files",
    re.IGNORECASE,
)
"""Matches generic words in paths, such as `checkpoint` or `best`, that do not identify a training run."""


class LegacyOrigin(NamedTuple):
    """The parts of checkpoint paths that identify a training run: a folder, and a label that tells its runs apart."""

    folder: Path
    label: str

    def names(self) -> list[str]:
        """Return candidate names for the training run, from the shortest to the most specific."""
        label, parts = self.label, self.folder.parts[1:]
        folders = ["-".join(parts[-count:]) for count in range(1, len(parts) + 1)]
        plain = [label, *folders[:1]] if _TRIAL.fullmatch(label) else [*folders[:1], label]
        names = [*plain, *(f"{folder}-{label}".strip("-") for folder in folders)]
        return [tidy(name) for name in names if name] or ["run"]


@dataclass(frozen=True, slots=True)
class LegacyRunPosition:
    """The training run, generation and step inferred from a checkpoint's path."""

    origin: LegacyOrigin
    generation: int | None
    step: int | None


def run_position_of(path: Path, generation: int | None = None) -> LegacyRunPosition:
    """Infer a checkpoint's training run, generation and step from its path. A given `generation` overrides
    the path's.
    """
    *folders, file = naming_parts(path)
    stem, epoch = split_extension(file)
    numbered = [stem]
    while folders and (is_numbered(folders[-1]) or not _own_words(folders[-1], keep_numbers=True)):
        numbered.append(folders.pop())
    trial = next(filter(None, map(_TRIAL.search, numbered)), None)
    label = trial[0] if trial else "-".join(word for part in reversed(numbered) for word in _own_words(part))
    generation = generation_of(path) if generation is None else generation
    return LegacyRunPosition(
        LegacyOrigin(Path("/", *folders), label), generation, _step_in(numbered, generation) if epoch is None else epoch
    )


def _own_words(part: str, keep_numbers: bool = False) -> list[str]:
    """Return the words of a file or folder name that could identify a training run, without counters and
    generic words.
    """
    rest = COUNTER.sub(" ", _STEP.sub(" ", GENERATION.sub(" ", part)))
    words = re.split(r"[-_ ]+", rest if keep_numbers else _CHANGING.sub(" ", rest))
    return [word for word in (each.strip(".") for each in words) if word and not _USUAL_WORDS.fullmatch(word)]


def _step_in(parts: list[str], generation: int | None) -> int | None:
    """Return the training step in a checkpoint's file and folder names, or None.

    The first choice is `step=400` or `checkpoint-500`. The second is a counter within a generation, as in
    `gen3/epoch5.pt`. The last is a number at the end of the file name.
    """
    has_generation = any(map(GENERATION.search, parts))
    matches = [*map(_STEP.search, parts), *(re.fullmatch(r"checkpoint-([0-9]{1,12})", part) for part in parts)]
    if has_generation:
        matches += map(COUNTER.search, parts)
    if not is_numbered(parts[0]) and generation is None:
        matches.append(_LAST_NUMBER.search(_TRIAL.sub("trial", parts[0])))
    return next((int(match[1]) for match in matches if match), None)


def run_names(origins: Iterable[LegacyOrigin], taken: Iterable[str] = ()) -> dict[LegacyOrigin, str]:
    """Name each new training run, preferring its first candidate name that is neither taken nor another run's
    candidate.
    """
    candidates, used, names = {origin: origin.names() for origin in origins}, set(taken), {}
    for origin, own in candidates.items():
        others = {name for other, theirs in candidates.items() if other != origin for name in theirs}
        numbered = (f"{own[0]} ({number})" for number in range(2, len(used) + 3))
        free = [name for name in (*own, *numbered) if name not in used]
        names[origin] = next((name for name in free if name not in others), free[0])
        used.add(names[origin])
    return names


def is_numbered(part: str) -> bool:
    """Return whether a file or folder name contains a generation or another training counter."""
    return bool(GENERATION.search(part) or COUNTER.search(part))


def split_extension(file: str) -> tuple[str, int | None]:
    """Return a checkpoint's file name without its extension, and any trailing epoch (24 in `game.pth.24`)."""
    extension = _EXTENSION.search(file)
    return _EXTENSION.sub("", file), int(extension[1][:12]) if extension and extension[1] else None


def path_in(source: str) -> Path:
    """Convert a model's stored `source` to a path. A relative path is put under `/`, not under the current folder."""
    return Path("/", source.removesuffix(_NAMED_BY_THE_USER))


def settings_suffix(sims: int | None, precision: str | None, tuning: str | None) -> str:
    """Return a name suffix for search settings, such as `-s400-int8`. None and `fp32` add nothing."""
    parts = [None if sims is None else f"s{sims}", None if precision == "fp32" else precision, *(tuning or "").split()]
    return "".join(f"-{part.replace(':', '')}" for part in parts if part)


def generation_of(path: Path, name: str | None = None) -> int | None:
    """Return the generation of the checkpoint at `path` that is registered as `name`, or None.

    A label such as `gen7` is looked for first: in the entrant's name, the file name, and then the nearest folders.
    Otherwise a counter such as `iter_12` is used: from the entrant's name, the file name, or the whole name of a
    folder.
    """
    file, *folders = _nearest_parts(path)
    matches = [
        *map(GENERATION.search, [name or "", file, *folders]),
        *map(COUNTER.search, [name or "", file]),
        *map(COUNTER.fullmatch, folders),
    ]
    return _first_number(matches)


def _first_number(matches: Iterable[re.Match[str] | None]) -> int | None:
    return next((int(match[1]) for match in matches if match), None)


def _nearest_parts(path: Path) -> list[str]:
    return list(reversed(_parts(path)[-1 - _FOLDERS_READ :]))


def naming_parts(path: Path) -> tuple[str, ...]:
    """Return the components of the absolute path, dropping a generic file name such as `pytorch_model.bin`."""
    parts = _parts(path)
    return parts[:-1] if len(parts) > 1 and _FIXED_NAME.fullmatch(parts[-1]) else parts


def _parts(path: Path) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts[1:] or ("",)  # noqa: PTH100 - `resolve` would follow symlinks


def tidy(name: str) -> str:
    return printable(name).replace("~", "-")[-150:].strip().lstrip("-") or "model"
