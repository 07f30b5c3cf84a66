"""The events, such as progress and notices, that any command can emit.

Events that are specific to one command are defined in its package. The user's `on_event` handler receives every event,
in the thread that called the `Arena` method.
"""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

_PROGRESS_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Event:
    """The base class of all events. Later releases may add event types, so a handler should ignore unknown ones."""


Emit = Callable[[Event], object]
"""The type of an event handler. A job reports an event by calling one."""


def ignore(_event: Event) -> None:
    """Discard an event. Pass this as the `Emit` of a job whose events are not needed."""


@dataclass(frozen=True, slots=True)
class Notice(Event):
    """An event that carries a message for the user.

    Attributes:
        text: The message.
        level: A `logging` level. `logging.ERROR` means that one input was rejected, and the job continues with the
            rest.
    """

    text: str
    level: int = logging.INFO


@dataclass(frozen=True, slots=True)
class Progress(Event):
    """An event that reports how far a task has progressed.

    Attributes:
        task: The task's name, such as the name of a tournament.
        done: The number of units completed.
        total: The total number of units, or None if the task stops when it reaches a conclusion.
        unit: What is counted, such as `games`.
        status: Extra text to show beside the progress bar.
        seconds_left: The estimated remaining time, or None if there is no estimate.
    """

    task: str
    done: int
    total: int | None
    unit: str
    status: str = ""
    seconds_left: float | None = None


@dataclass(frozen=True, slots=True)
class TaskEnded(Event):
    """An event that marks the end of a task: no more `Progress` events will come for it.

    Attributes:
        task: The task's name, as in its `Progress` events.
    """

    task: str


class ProgressReporter:
    """A context manager that emits a task's `Progress` at most ten times a second, and `TaskEnded` on exit."""

    def __init__(self, emit: Emit, task: str, unit: str = "games") -> None:
        self._emit, self._task, self._unit = emit, task, unit
        self._began, self._reported_at = time.monotonic(), 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._emit(TaskEnded(self._task))

    def update(self, done: int, total: int | None, status: str = "") -> None:
        """Report progress, estimating the remaining time on the assumption that the pace is constant."""
        elapsed = time.monotonic() - self._began
        self.report(done, total, status, elapsed * (total - done) / done if total and 0 < done < total else None)

    def report(self, done: int, total: int | None, status: str, seconds_left: float | None) -> None:
        """Report progress with the caller's estimate of the remaining time. The final report is never throttled."""
        if (now := time.monotonic()) - self._reported_at >= _PROGRESS_SECONDS or done == total:
            self._reported_at = now
            self._emit(Progress(self._task, done, total, self._unit, status, seconds_left))
