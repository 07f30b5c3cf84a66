"""What registering reports."""

from dataclasses import dataclass

from arena.base.events import Event
from arena.base.results import Result
from arena.entrants.registration.result import Registration


@dataclass(frozen=True, slots=True)
class Registered(Event):
    """An entrant was registered, or found to be registered already."""

    registration: Registration
    file: str | None = None
    """Which file it came from, where several were given."""


@dataclass(frozen=True)
class FoundRun(Result):
    """A run's checkpoints in brief. `parent` is what its first was trained from."""

    run: str
    checkpoints: int
    generations: list[int]
    steps: list[int]
    parent: str | None
    parent_is_guess: bool


@dataclass(frozen=True, slots=True)
class RunsFound(Event):
    """Several checkpoints have been registered, and belong to these runs."""

    runs: list[FoundRun]
    patterns: list[str]
    """The layout that was inferred from their paths, in the syntax of `pattern`."""
