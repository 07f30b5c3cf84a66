"""What an executor reports to the user."""

from dataclasses import dataclass

from arena.base.events import Event
from arena.base.text import plural


@dataclass(frozen=True, slots=True)
class Fault(Event):
    """A process or an entrant failed. The games that this made void are played again, and count for nobody."""

    entrant: str | None
    """None where no entrant is to blame."""
    cause: str
    voids: int = 0
    withdrawn: bool = False
    """Whether the entrant plays no more in this run."""

    def __str__(self) -> str:
        if self.withdrawn:
            return f"{self.entrant} is withdrawn from this run: {self.cause}"
        subject = f"{self.entrant}: " if self.entrant else ""
        replayed = f"; {plural(self.voids, 'void game')} will be played again" if self.voids else ""
        return f"{subject}{self.cause}{replayed}"
