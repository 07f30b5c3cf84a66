"""Logs of what processes print, limited in size."""

import datetime
from contextlib import suppress
from pathlib import Path

MAX_LOG_BYTES = 4 * 2**20
_HEADING = b"=== "
_TAIL_BYTES = 4000


class CappedLog:
    """A log file of limited size. When full it is renamed to `NAME.1`, so the newest output is always kept.

    A failure to write is ignored, since it must not stop the games.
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
        """Mark where the output of a new process begins."""
        self.write(b"\n" + _HEADING + datetime.datetime.now().isoformat(" ", "seconds").encode() + b"\n")

    def tail(self) -> bytes:
        """The end of the newest section."""
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - _TAIL_BYTES))
            _, heading, section = file.read().rpartition(b"\n" + _HEADING)
            return section.partition(b"\n")[2] if heading else section
        return b""
