"""`PathReading`, the training run, generation and step parsed from a checkpoint's path, and the naming of new runs."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from arena.entrants import naming
from arena.entrants.lineage.tokens import USUAL_WORDS
from records.db.attributes import Attributes
from records.db.entrants import free_name

_TRIAL = re.compile(r"(?<![a-z])trial[-_ ]?[0-9]+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Origin:
    """A key that identifies a training run by what its checkpoint paths have in common.

    Attributes:
        folder: The folder above the path components that hold the generation and step.
        key: The values that distinguish the run from other runs in that folder.
        label: A readable form of `key`, used in the run's name. It may be empty.
        given_name: The value of the `{run}` field of the user's pattern, or empty.
    """

    folder: Path
    key: tuple[object, ...] = ()
    label: str = field(default="", compare=False)
    given_name: str = field(default="", compare=False)

    def names(self) -> list[str]:
        """Return candidate names for the run, from the least specific to the most specific."""
        parts = list(self.folder.parts[1:])
        while parts and (
            parts[-1].endswith(".files") or USUAL_WORDS.issuperset(re.split("[-_ .]+", parts[-1].lower()))
        ):
            parts.pop()
        folders = ["-".join(parts[-count:]) for count in range(1, len(parts) + 1)]
        label = "-".join(filter(None, [self.given_name, self.label]))
        first = [self.given_name, label] if self.given_name else _TRIAL.findall(label)[:1]
        names = [*first, *folders[:1], label, *(f"{folder}-{label}".strip("-") for folder in folders)]
        return [naming.tidy(name) for name in dict.fromkeys(names) if name] or ["run"]


@dataclass(frozen=True, slots=True)
class PathReading:
    """The run, generation, step and attributes that were read from one checkpoint's path.

    Attributes:
        origin: The key of the checkpoint's run. If the path gives no order, no other path has the same origin.
        generation: The generation, or None if the path does not give one.
        step: The training step, or None if the path does not give one.
        attributes: The path's other named values, such as a learning rate.
        placeholders: The `--pattern` field name of each token that varies between paths, keyed by `Token.position`.
        is_uncertain: Whether the path seems to have an order that could not be inferred. `placeholders` is then a
            guess.
        restarts: The number of times that training had been restarted before this file, judging by dates in the paths.
    """

    origin: Origin
    generation: int | None = None
    step: int | None = None
    attributes: Attributes = field(default_factory=dict)
    placeholders: dict[tuple[int, int], str] = field(default_factory=dict)
    is_uncertain: bool = False
    restarts: int = 0

    @property
    def is_ordered(self) -> bool:
        """Whether the path gives a generation or a step."""
        return (self.generation, self.step) != (None, None)


def run_names(origins: Iterable[Origin], taken: Iterable[str] = ()) -> dict[Origin, str]:
    """Choose a distinct name for each new training run, avoiding the names in `taken`.

    Each run gets the first free name from `Origin.names`, preferring one that no other new run could have. For example,
    the runs in `a/exp/` and `b/exp/` become `a-exp` and `b-exp`, since both could be called `exp`.
    """
    candidates, used, names = {origin: origin.names() for origin in origins}, set(taken), {}
    uses = Counter(name for own in candidates.values() for name in own)
    # A run with no label can only be named after its folder, so it need not avoid the labelled runs' candidates.
    unlabelled_uses = Counter(name for origin, own in candidates.items() if not origin.label for name in own)
    for origin, own in candidates.items():
        rivals = uses if origin.label else unlabelled_uses
        free = [name for name in own if name not in used] or [free_name(own[0], used)]
        names[origin] = next((name for name in free if rivals[name] <= 1), free[0])
        used.add(names[origin])
    return names
