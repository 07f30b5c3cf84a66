"""Noticing the checkpoints in a folder once they are completely written."""

import math
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from arena.entrants.registration.discovery import checkpoints_under, files_of
from arena.entrants.registration.file_state import file_stamp
from arena.entrants.registration.folders import matching
from arena.entrants.registration.partial_files import has_blank_tail, may_mix_shards
from records.db.checkpoints import Stamp
from records.files.database_files import open_input

SETTLE_SECONDS = 2.0
"""How long a checkpoint's files must be unchanged before it is looked at, unless it is a finished zip archive."""
PATIENCE_SECONDS = 120.0
"""A checkpoint that looks unfinished is taken after all once it is this old, since a whole one can look so too."""
RETRY_SECONDS, _MAX_RETRY_SECONDS = 5.0, 300.0


@dataclass(slots=True)
class _Seen:
    """A checkpoint as it was last seen.

    Attributes:
        files: Its files.
        stamp: Their state.
        due_at: When to offer it, if it is unchanged until then. It is infinite once it has been offered.
        offered: The state in which its path was last offered.
        retries: How often it has been offered again in this state.
    """

    files: list[Path]
    stamp: Stamp
    due_at: float
    offered: Stamp | None = None
    retries: int = 0

    @property
    def written_at(self) -> float:
        return max(modified for _, modified, _ in self.stamp) / 1e9


class Watcher:
    """Offers a checkpoint once it is whole, and again whenever one of its files changes or arrives.

    It is taken to be whole when its files have been unchanged for a while, no process has one open for writing, none
    has a blank tail, and its shards belong together. A truncated file fails to load, and is offered again as it grows.
    """

    def __init__(self, folder: Path, pattern: str | None = None) -> None:
        self._folder, self._pattern = folder, pattern
        self._seen: dict[Path, _Seen] = {}
        self.missed: list[Path] = []
        """The checkpoints that the last look found deleted before they had been offered."""

    @property
    def is_waiting(self) -> bool:
        """Whether a checkpoint has not yet been offered in its present state."""
        return any(seen.offered != seen.stamp for seen in self._seen.values())

    def settled(self, now: float) -> list[Path]:
        """Look at the folder, and return the checkpoints to register. `now` is a monotonic time in seconds."""
        found: list[Path] = []
        with suppress(OSError):  # A folder may go, or close to us, in the middle of a look.
            found.extend(checkpoints_under([self._folder]))
        before, self._seen = self._seen, {path: self._look_at(path, now) for path in matching(found, self._pattern)}
        self.missed = [path for path, seen in before.items() if seen.offered != seen.stamp and not path.exists()]
        _files_being_written.cache_clear()
        ready = [path for path, seen in self._seen.items() if now >= seen.due_at and self._seems_whole(path, seen)]
        for path in ready:
            self._seen[path].offered, self._seen[path].due_at = self._seen[path].stamp, math.inf
        return [path for path in ready if path.exists()]

    def retry(self, path: Path, now: float) -> None:
        """Offer a checkpoint again later, after twice as long each time."""
        if seen := self._seen.get(path):
            seen.due_at = now + min(RETRY_SECONDS * 2 ** min(seen.retries, 10), _MAX_RETRY_SECONDS)
            seen.retries += 1

    def _look_at(self, path: Path, now: float) -> _Seen:
        before = self._seen.get(path)
        if before and tuple(map(file_stamp, before.files)) == before.stamp:
            return before
        own, files = file_stamp(path), files_of(path)  # Its own is first, so that a change meanwhile shows next time.
        stamp = tuple(own if file == path else file_stamp(file) for file in files)
        return _Seen(
            files, stamp, now if _is_finished_zip(path) else now + SETTLE_SECONDS, before.offered if before else None
        )

    def _seems_whole(self, path: Path, seen: _Seen) -> bool:
        if abs(time.time() - seen.written_at) > PATIENCE_SECONDS or seen.offered == seen.stamp:
            return True
        if may_mix_shards(path, seen.stamp, seen.offered):
            return False
        if not _files_being_written().isdisjoint(str(file.resolve()) for file in seen.files):
            return False
        # A writer that has gone on to the folder's next checkpoint is done with this one.
        later = (other for other, each in self._seen.items() if each.written_at > seen.written_at)
        return not has_blank_tail(path) or any(other.parent == path.parent for other in later)


def _is_finished_zip(path: Path) -> bool:
    """Whether it is a zip archive, as `torch.save` writes, and has its directory, which is written last."""
    with suppress(OSError):
        if path.is_file():
            with open_input(path) as file:
                return zipfile.is_zipfile(file)
    return False


@cache
def _files_being_written() -> set[str]:
    """The files that this machine's processes have open for writing, as far as this user may see."""
    opened = (process.info["open_files"] or () for process in psutil.process_iter(["open_files"]))
    return {file.path for files in opened for file in files if getattr(file, "mode", "r") != "r"}
