"""Size-limited log files for the output of child processes."""

import datetime
from contextlib import suppress
from pathlib import Path

MAX_LOG_BYTES = 4 * 2**20
_HEADING = b"=== "
_TAIL_BYTES = 4000


class CappedLog:
    """A rotating log file. When it exceeds `MAX_LOG_BYTES` it is renamed to `NAME.1`, so the newest output is kept.

    Write errors are ignored, because a failure to log must not stop the games.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, data: bytes) -> None:
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(data)
                if file.tell() > MAX_LOG_BYTES:
                    self.path.replace(f"{self.path}.1")

    def begin_section(self) -> None:
        """Write a timestamped heading that marks the start of a new process's output."""
        self.write(b"\n" + _HEADING + datetime.datetime.now().isoformat(" ", "seconds").encode() + b"\n")

    def tail(self) -> bytes:
        """Return the end of the newest process's output (up to 4,000 bytes), or nothing if the log is unreadable."""
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - _TAIL_BYTES))
            _, heading, section = file.read().rpartition(b"\n" + _HEADING)
            return section.partition(b"\n")[2] if heading else section
        return b""
