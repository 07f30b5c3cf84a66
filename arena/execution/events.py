"""The events that an executor reports to the user."""

from dataclasses import dataclass

from arena.base.events import Event
from arena.base.text import plural


@dataclass(frozen=True, slots=True)
class Fault(Event):
    """A process or an entrant failed. The games that it interrupted are void: they are played again, and nobody loses
    them.

    Attributes:
        entrant: The entrant to blame, or None if the failure was the arena's own.
        cause: What happened.
        voids: The number of games that were voided.
        withdrawn: Whether the entrant plays no more games in this call.
    """

    entrant: str | None
    cause: str
    voids: int = 0
    withdrawn: bool = False

    def __str__(self) -> str:
        if self.withdrawn:
            return f"{self.entrant} is withdrawn, and its remaining games are skipped: {self.cause}"
        subject = f"{self.entrant}: " if self.entrant else ""
        replayed = f"; {plural(self.voids, 'void game')} will be played again" if self.voids else ""
        return f"{subject}{self.cause}{replayed}"
