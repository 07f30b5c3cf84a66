"""Reporting the checkpoints of a folder that could not be registered."""

import logging
from pathlib import Path

from arena.base.events import Emit, Notice
from referee.support.errors import ArenaError


class Refusals:
    """Reports each refused file, except that a cause which all the files have, such as a missing option, is said once.

    The first refusal is reported at once. Those like it are held back until a file fares otherwise, or none is left.
    """

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._first_cause: str | None = None
        self._held: list[str] = []
        self._is_folding = True

    def report(self, file: Path, error: ArenaError) -> None:
        cause = str(error).removeprefix(f"{file}: ")
        if self._first_cause is None:
            self._first_cause = cause
        elif self._is_folding and cause == self._first_cause:
            self._held.append(str(error))
            return
        else:
            self.stop_folding()
        self._say(str(error))

    def stop_folding(self) -> None:
        """Some file has fared otherwise, so the user needs to know which ones were refused."""
        self._is_folding = False
        while self._held:
            self._say(self._held.pop(0))

    def finish(self) -> None:
        if len(self._held) > 1:
            self._say(f"the other {len(self._held)} checkpoints were refused for the same reason")
        else:
            self.stop_folding()

    def _say(self, text: str) -> None:
        self._emit(Notice(text, logging.ERROR))
