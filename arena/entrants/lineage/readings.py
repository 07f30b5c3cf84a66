"""What a checkpoint's path says of it, whether the layout was inferred or given as a pattern."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from arena.entrants.lineage.tokens import USUAL_WORDS
from records import naming
from records.db.attributes import Attributes

_TRIAL = re.compile(r"(?<![a-z])trial[-_ ]?[0-9]+", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Origin:
    """What the paths of one run have in common, and no other run's have.

    Attributes:
        folder: The folder above everything that counts.
        key: What tells the run from others in that folder.
        label: The same in words, for its name. It may be empty.
        given_name: The value of a pattern's `{run}`.
    """

    folder: Path
    key: tuple[object, ...] = ()
    label: str = field(default="", compare=False)
    given_name: str = field(default="", compare=False)

    def names(self) -> list[str]:
        """Ever more specific names for the run."""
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
    """What one path says of its checkpoint.

    Attributes:
        origin: Identifies its run. If the path gives no order, no other path has this origin.
        generation, step: Its position in the run. Both are None if the path gives no order.
        attributes: The path's other fields.
        placeholders: For writing the layout as a pattern: the field name of each token that varies, by its position.
        is_uncertain: Whether the paths may well have an order, which `placeholders` then guesses.
        restarts: How often the dates in the paths show that its training had been restarted by then.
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
        return (self.generation, self.step) != (None, None)


def run_names(origins: Iterable[Origin], taken: Iterable[str] = ()) -> dict[Origin, str]:
    """Name each new run: by its first name that is free, and that would not fit another of these runs as well."""
    candidates, used, names = {origin: origin.names() for origin in origins}, set(taken), {}
    uses = Counter(name for own in candidates.values() for name in own)
    # A run with no label has only its folder to be named after, so it need not avoid the labelled runs' names.
    unlabelled_uses = Counter(name for origin, own in candidates.items() if not origin.label for name in own)
    for origin, own in candidates.items():
        rivals = uses if origin.label else unlabelled_uses
        free = [name for name in own if name not in used] or [naming.free_name(own[0], used)]
        names[origin] = next((name for name in free if rivals[name] <= 1), free[0])
        used.add(names[origin])
    return names
