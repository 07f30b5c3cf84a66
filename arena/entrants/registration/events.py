"""The progress events that are emitted while checkpoints are registered as entrants (rated players)."""

from dataclasses import dataclass

from arena.base.events import Event
from arena.base.results import Result
from arena.entrants.registration.result import Registration


@dataclass(frozen=True, slots=True)
class Registered(Event):
    """Event emitted when an entrant is registered, or is found to be registered already.

    Attributes:
        registration: The entrant, and whether it is new.
        file: The checkpoint that the entrant came from, when a list or folder of checkpoints is being registered.
    """

    registration: Registration
    file: str | None = None


@dataclass(frozen=True)
class FoundRun(Result):
    """A summary of the registered checkpoints of one training run.

    Attributes:
        run: The run's name.
        checkpoints: The number of checkpoints in the run.
        generations: The distinct generations of the checkpoints, in increasing order.
        steps: The distinct training steps of the checkpoints, in increasing order.
        parent: The name of the entrant that the run's first checkpoint was trained from, if known.
        parent_is_guess: Whether `parent` was guessed from generation or step numbers and from similar weights.
    """

    run: str
    checkpoints: int
    generations: list[int]
    steps: list[int]
    parent: str | None
    parent_is_guess: bool


@dataclass(frozen=True, slots=True)
class RunsFound(Event):
    """Event emitted after several checkpoints are registered, to report the training runs that they belong to.

    Attributes:
        runs: A summary of each run.
        patterns: How the checkpoints' paths were interpreted, as patterns such as `{run}/step_{step}.pt`.
    """

    runs: list[FoundRun]
    patterns: list[str]
