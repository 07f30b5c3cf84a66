"""What registering reports."""

from dataclasses import dataclass

from arena.base.events import Event
from arena.entrants.registration import Registration


@dataclass(frozen=True, slots=True)
class Registered(Event):
    """An entrant was registered, or found to be registered already."""

    registration: Registration
    file: str | None = None
    """Which file it came from, where several were given."""
