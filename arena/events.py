"""What a job reports while it runs. `on_event` receives these, in the thread that called `Arena`."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from arena.text import plural

if TYPE_CHECKING:
    from arena.bench.run import Figure
    from arena.entrants.registering import Registration
    from arena.external.check import Finding
    from arena.scheduler.result import TournamentResult
    from records import Record

_PROGRESS_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Event:
    """The base of all events. Later releases may add others, so ignore those that you do not know."""


Emit = Callable[[Event], object]
"""How a job sends its events."""


def ignore(_event: Event) -> None:
    """The `Emit` of a job that nobody is watching."""


@dataclass(frozen=True, slots=True)
class Notice(Event):
    """A sentence for the user. At `logging.ERROR`, one input was refused and the job goes on with the rest."""

    text: str
    level: int = logging.INFO


@dataclass(frozen=True, slots=True)
class Progress(Event):
    """How far a task has got. `total` is None for one that ends when it has an answer."""

    task: str
    done: int
    total: int | None
    unit: str
    status: str = ""
    seconds_left: float | None = None


@dataclass(frozen=True, slots=True)
class Standing(Event):
    """How a running tournament stands, in a few lines of text: its leading rows, or a match's score."""

    tournament: str
    lines: list[str]


@dataclass(frozen=True, slots=True)
class Serving(Event):
    """`serve` is ready to answer at this address."""

    url: str


@dataclass(frozen=True, slots=True)
class TaskEnded(Event):
    """No more `Progress` will come for this task."""

    task: str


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


@dataclass(frozen=True, slots=True)
class Registered(Event):
    """An entrant was registered, or found to be registered already."""

    registration: "Registration"
    file: str | None = None
    """Which file it came from, where several were given."""


@dataclass(frozen=True, slots=True)
class TournamentStarted(Event):
    """Play is about to begin. `games` are those still due, or at most that many where play can stop early."""

    tournament: str
    entrants: list[str]
    games: int
    can_stop_early: bool


@dataclass(frozen=True, slots=True)
class GameFinished(Event):
    """A game has been played and stored under `id`."""

    id: int
    tournament: str
    record: "Record"


@dataclass(frozen=True, slots=True)
class NewcomersRated(Event):
    """`watch` has played the games of the checkpoints that had arrived."""

    result: "TournamentResult"


@dataclass(frozen=True, slots=True)
class LossesMeasured(Event):
    """A training run has taken a round of gradient steps. The losses are by head."""

    run: str
    generation: int
    games: int
    step: int
    training: dict[str, float]
    held_out: dict[str, float]


@dataclass(frozen=True, slots=True)
class GenerationFinished(Event):
    """A training run has registered a generation, and rated it in `tournament` unless that is None."""

    run: str
    name: str
    generation: int
    tournament: str | None


@dataclass(frozen=True, slots=True)
class Checked(Event):
    """`check` has one more finding."""

    finding: "Finding"


@dataclass(frozen=True, slots=True)
class Measured(Event):
    """`bench` has one more figure."""

    figure: "Figure"


class ProgressReporter:
    """Emits a task's `Progress`, at most ten times a second, and `TaskEnded` when its block ends."""

    def __init__(self, emit: Emit, task: str, unit: str = "games") -> None:
        self._emit, self._task, self._unit = emit, task, unit
        self._began, self._reported_at = time.monotonic(), 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._emit(TaskEnded(self._task))

    def update(self, done: int, total: int | None, status: str = "") -> None:
        """For work that goes at an even pace, so that the time left follows from the time taken."""
        elapsed = time.monotonic() - self._began
        self.report(done, total, status, elapsed * (total - done) / done if total and 0 < done < total else None)

    def report(self, done: int, total: int | None, status: str, seconds_left: float | None) -> None:
        if (now := time.monotonic()) - self._reported_at >= _PROGRESS_SECONDS or done == total:
            self._reported_at = now
            self._emit(Progress(self._task, done, total, self._unit, status, seconds_left))
