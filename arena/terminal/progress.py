"""Progress display on standard error: a bar in a terminal, or a periodic line when the output is redirected."""

import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Self

from arena.base.events import Event, Progress, TaskEnded
from arena.base.text import duration
from arena.scheduler.events import Standing
from records.files.writing import printable

if TYPE_CHECKING:
    import rich.progress

_LOG_SECONDS = 15


class ProgressBar:
    """An event handler that displays the progress of the current task on standard error.

    Args:
        keep_last_line: Whether to print each task's final progress line when the task ends.
    """

    def __init__(self, keep_last_line: bool = False) -> None:
        self._keep_last_line = keep_last_line
        self._bar: rich.progress.Progress | None = None
        self._line, self._logged_at = "", time.monotonic()
        self._lines_below: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._end()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._show(event)
        elif isinstance(event, Standing):
            self._lines_below[:] = map(printable, event.lines)
        elif isinstance(event, TaskEnded):
            self._end()

    def _show(self, event: Progress) -> None:
        count = f"{event.done:,}" if event.total is None else f"{event.done:,}/{event.total:,}"
        amount = f"{event.done}%" if event.unit == "%" else f"{count} {event.unit}"
        left = "" if event.seconds_left is None else f"{duration(event.seconds_left)} left"
        task, text = printable(event.task), printable(", ".join(filter(None, [amount, event.status, left])))
        self._line = f"{task}: {text}"
        if sys.stderr.isatty():
            bar = self._bar = self._bar or _start_bar(self._lines_below)
            bar.update(bar.task_ids[0], description=task, completed=event.done, total=event.total, text=text)
        elif time.monotonic() - self._logged_at > _LOG_SECONDS:
            self._logged_at = time.monotonic()
            for line in (self._line, *(f"  {line}" for line in self._lines_below)):
                print(line, file=sys.stderr, flush=True)

    def _end(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        if self._keep_last_line and self._line:
            print(self._line, file=sys.stderr, flush=True)
        self._bar, self._line, self._logged_at = None, "", time.monotonic()
        self._lines_below.clear()


def _start_bar(lines_below: list[str]) -> "rich.progress.Progress":
    from rich import console, progress, text  # Imported late, so commands that show no bar start faster.

    class BarWithLines(progress.Progress):
        """A Rich progress bar that also shows the current contents of `lines_below` under the bar."""

        def get_renderables(self) -> Iterator[console.RenderableType]:
            yield from super().get_renderables()
            yield from (text.Text(f"  {line}", "dim", no_wrap=True) for line in list(lines_below))

    bar = BarWithLines(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(24),
        progress.TextColumn("{task.fields[text]}", markup=False),
        console=console.Console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    bar.add_task("", total=None, text="")
    bar.start()
    return bar
