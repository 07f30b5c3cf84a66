"""The result of registering an entrant."""

from dataclasses import dataclass, field
from typing import Self

from arena.base.results import OMIT_IF_NONE, Result
from records.db.entrants import Entrant


@dataclass(frozen=True)
class Registration(Result):
    """The entrant that a model or program now is. `added` is False if it was registered already."""

    name: str
    generation: int | None
    run: str | None
    step: int | None
    sha256: str | None
    sims: int | None
    added: bool
    precision: str | None
    kind: str
    retired: bool
    description: str
    """What it is, such as `reference network 8×108, 1,712,000 parameters`."""
    notes: list[str]
    """What had to be assumed, or was changed."""
    secret: str | None = field(default=None, metadata=OMIT_IF_NONE, repr=False)
    """What a remote player must say in its `hello`."""

    @classmethod
    def of(cls, entrant: Entrant, added: bool, description: str, notes: list[str]) -> Self:
        return cls(
            name=entrant.name,
            generation=entrant.generation,
            run=entrant.run_name,
            step=entrant.step,
            sha256=entrant.model,
            sims=entrant.sims,
            added=added,
            precision=entrant.precision,
            kind=str(entrant.kind),
            retired=entrant.retired,
            description=description,
            notes=notes,
        )
