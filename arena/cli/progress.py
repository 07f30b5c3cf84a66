"""Progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from arena.cli.output import duration, say
from records.files import printable

_LOG_SECONDS = 15


class ProgressBar:
    def __init__(self, label: str, unit: str = "games") -> None:
        self._label, self._unit = printable(label), unit
        self._began = self._logged = time.monotonic()
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(24),
            TextColumn("{task.fields[text]}", markup=False),
        )
        self._bar = Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task(self._label, total=None, text="")

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def update(self, done: int, total: int | None, detail: str = "") -> None:
        """`total` is None for work that ends when it has an answer."""
        now = time.monotonic()
        count = f"{done:,}" if total is None else f"{done:,}/{total:,}"
        parts = [f"{done}%" if self._unit == "%" else f"{count} {self._unit}", detail]
        if total and 0 < done < total:
            parts.append(f"{duration((now - self._began) * (total - done) / done)} left")
        text = ", ".join(filter(None, parts))
        self._bar.update(self._task, completed=done, total=total, text=text)
        if self._bar.disable and now - self._logged > _LOG_SECONDS:
            self._logged = now
            say(f"{self._label}: {text}")
