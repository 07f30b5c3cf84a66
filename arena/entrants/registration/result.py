"""`Registration`, the result of adding a network or an outside program to the database as a rated player."""

from dataclasses import dataclass, field
from typing import Self

from arena.base.results import OMIT_IF_NONE, Result
from records.db.entrants import Entrant


@dataclass(frozen=True)
class Registration(Result):
    """The result of registering a model or an outside program as an entrant. Fields that do not apply are None.

    Attributes:
        name: The entrant's name.
        generation: The generation number within its training run.
        run: The name of its training run.
        step: The training step within its generation.
        sha256: The hash that identifies its model, or its program's checkpoint.
        sims: The number of search simulations per decision.
        added: True if the entrant is new, and False if it was registered already.
        precision: The numeric precision of its network: `fp32`, `bf16` or `int8`.
        kind: The kind of entrant, such as `network`, `command` or `remote`.
        retired: Whether the entrant is retired.
        description: A one-line description, such as `reference network 8×108, 1,712,000 parameters`.
        notes: Notes for the user about anything that was assumed or changed during registration.
        secret: The secret that a remote player must send in its `hello` message.
    """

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
    notes: list[str]
    secret: str | None = field(default=None, metadata=OMIT_IF_NONE, repr=False)

    @classmethod
    def of(cls, entrant: Entrant, added: bool, description: str, notes: list[str]) -> Self:
        """Build the result for a stored entrant.

        Args:
            entrant: The entrant, which supplies all the other fields except `secret`.
            added: Whether the entrant is new.
            description: A one-line description of the entrant.
            notes: Notes for the user.
        """
        return cls(
            name=entrant.name,
            generation=entrant.generation,
            run=entrant.run_name,
            step=entrant.step,
            sha256=entrant.sha256,
            sims=entrant.sims,
            added=added,
            precision=entrant.precision,
            kind=str(entrant.kind),
            retired=entrant.retired,
            description=description,
            notes=notes,
        )
