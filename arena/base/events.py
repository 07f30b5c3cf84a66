"""The events that any job can report. Each job's package has its own besides.

`on_event` receives them all, in the thread that called `Arena`.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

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
class TaskEnded(Event):
    """No more `Progress` will come for this task."""

    task: str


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
