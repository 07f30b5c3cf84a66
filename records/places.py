"""A checkpoint's place in its training run, as far as its path tells: the run, the generation and the step."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from records import naming

_TRIAL = re.compile(r"(?<![a-z])trial[-_ ]?[0-9]+", re.IGNORECASE)
_STEP = re.compile(r"(?<![a-z])(?:global[-_]?)?steps?[-_ =.]?([0-9]{1,12})(?![0-9])", re.IGNORECASE)
_LAST_NUMBER = re.compile(r"(?:^|[-_ .])([0-9]{1,12})$")
_CHANGING = re.compile(
    r"[a-z_]+=[^-]*|(?:val_?)?(?:loss|acc|elo|score)[-_]?-?[0-9.]+|[0-9]{4}-[0-9]{2}-[0-9]{2}|"
    r"(?<![a-z0-9.])(?:[0-9]+|[0-9a-f]{8,})(?![a-z0-9.])",
    re.IGNORECASE,
)
"""Metrics, dates, hashes and other numbers, which differ from one checkpoint of a run to the next."""
_USUAL_WORDS = re.compile(
    r"checkpoints?|ckpts?|chkpts?|models?|nets?|networks?|weights|train|training|saved?|saves|snapshots?|game|temp|tmp"
    r"|best|last|latest|final|pytorch|pretrained|v[0-9]|.*\.files",
    re.IGNORECASE,
)
"""Words that say nothing of which run a file or a folder belongs to."""


class Origin(NamedTuple):
    """What the paths of one run's checkpoints have in common: a folder, and any words that set the run apart in it."""

    folder: Path
    label: str

    def names(self) -> list[str]:
        """Ever more specific names for the run."""
        label, parts = self.label, self.folder.parts[1:]
        folders = ["-".join(parts[-count:]) for count in range(1, len(parts) + 1)]
        plain = [label, *folders[:1]] if _TRIAL.fullmatch(label) else [*folders[:1], label]
        names = [*plain, *(f"{folder}-{label}".strip("-") for folder in folders)]
        return [naming.tidy(name) for name in names if name] or ["run"]


@dataclass(frozen=True, slots=True)
class Place:
    """Where a checkpoint stands in its run."""

    origin: Origin
    generation: int | None
    step: int | None


def order_of(generation: int | None, step: int | None) -> tuple[float, float]:
    """The key that sorts a run's checkpoints. One with no step is the last of its generation."""
    return -1 if generation is None else generation, math.inf if step is None else step


def place_of(path: Path, generation: int | None = None) -> Place:
    """Read a path. `generation` is the entrant's, where that is known from elsewhere."""
    *folders, file = naming.naming_parts(path)
    stem, epoch = naming.split_extension(file)
    numbered = [stem]
    while folders and (naming.is_numbered(folders[-1]) or not _own_words(folders[-1], keep_numbers=True)):
        numbered.append(folders.pop())
    trial = next(filter(None, map(_TRIAL.search, numbered)), None)
    label = trial[0] if trial else "-".join(word for part in reversed(numbered) for word in _own_words(part))
    generation = naming.generation_of(path) if generation is None else generation
    return Place(
        Origin(Path("/", *folders), label), generation, _step_in(numbered, generation) if epoch is None else epoch
    )


def _own_words(part: str, keep_numbers: bool = False) -> list[str]:
    """What is left of a name without its counts and the usual words."""
    rest = naming.COUNTER.sub(" ", _STEP.sub(" ", naming.GENERATION.sub(" ", part)))
    words = re.split(r"[-_ ]+", rest if keep_numbers else _CHANGING.sub(" ", rest))
    return [word for word in (each.strip(".") for each in words) if word and not _USUAL_WORDS.fullmatch(word)]


def _step_in(parts: list[str], generation: int | None) -> int | None:
    """`step=400` or `checkpoint-500`; else a count within a generation, as in `gen3/epoch5.pt`; else a last number."""
    has_generation = any(map(naming.GENERATION.search, parts))
    matches = [*map(_STEP.search, parts), *(re.fullmatch(r"checkpoint-([0-9]{1,12})", part) for part in parts)]
    if has_generation:
        matches += map(naming.COUNTER.search, parts)
    if not naming.is_numbered(parts[0]) and generation is None:
        matches.append(_LAST_NUMBER.search(_TRIAL.sub("trial", parts[0])))
    return next((int(match[1]) for match in matches if match), None)


def run_names(origins: Iterable[Origin], taken: Iterable[str] = ()) -> dict[Origin, str]:
    """A name for each new run: its first that is free, and that would not fit another of these as well."""
    candidates, used, names = {origin: origin.names() for origin in origins}, set(taken), {}
    for origin, own in candidates.items():
        others = {name for other, theirs in candidates.items() if other != origin for name in theirs}
        numbered = (f"{own[0]} ({number})" for number in range(2, len(used) + 3))
        free = [name for name in (*own, *numbered) if name not in used]
        names[origin] = next((name for name in free if name not in others), free[0])
        used.add(names[origin])
    return names
