"""Error reporting for the checkpoints in a batch that could not be registered."""

import logging
from pathlib import Path

from arena.base.events import Emit, Notice
from referee.support.errors import ArenaError


class Refusals:
    """A reporter of registration errors that avoids repeating an error which every file has, such as a missing option.

    The first error is reported immediately, and identical ones are held back. If a later file succeeds or fails for
    another reason, the held errors are reported one by one. Otherwise `finish` summarizes them in one line.
    """

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._first_cause: str | None = None
        self._held: list[str] = []
        self._is_grouping = True

    def report(self, file: Path, error: ArenaError) -> None:
        """Report that a file was refused, or hold the error back if all files so far failed for the same reason."""
        cause = str(error).removeprefix(f"{file}: ")
        if self._first_cause is None:
            self._first_cause = cause
        elif self._is_grouping and cause == self._first_cause:
            self._held.append(str(error))
            return
        else:
            self.stop_grouping()
        self._say(str(error))

    def stop_grouping(self) -> None:
        """Report each held error, and hold back no more.

        Once outcomes differ, the user needs to know which files failed.
        """
        self._is_grouping = False
        while self._held:
            self._say(self._held.pop(0))

    def finish(self) -> None:
        """Report the errors that are still held back, in one line if there are several."""
        if len(self._held) > 1:
            self._say(f"the other {len(self._held)} checkpoints were refused for the same reason")
        else:
            self.stop_grouping()

    def _say(self, text: str) -> None:
        self._emit(Notice(text, logging.ERROR))
