"""Polling of a folder for new or changed checkpoints that are completely written."""

import math
import time
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

from arena.entrants.registration.any_format import any_checkpoints_in
from arena.entrants.registration.discovery import checkpoints_under, files_of
from arena.entrants.registration.file_state import file_stamp
from arena.entrants.registration.folders import matching
from arena.entrants.registration.partial_files import has_blank_tail, may_mix_shards
from records.db.checkpoints import Stamp
from records.files.database_files import open_input

SETTLE_SECONDS = 2.0
"""The seconds for which a checkpoint's files must stay unchanged before the watcher will consider registering it.

A completely written zip archive, as from `torch.save`, does not have to wait.
"""
PATIENCE_SECONDS = 120.0
"""The age in seconds after which a checkpoint is registered even if it still looks half written.

A complete file can look half written too, for example if its last weights are zeros.
"""
RETRY_SECONDS, _MAX_RETRY_SECONDS = 5.0, 300.0


@dataclass(slots=True)
class _Seen:
    """The state of a checkpoint at the watcher's last scan.

    Attributes:
        files: The files that make up the checkpoint.
        stamp: The sizes and times of those files.
        due_at: The monotonic time in seconds at which to offer the checkpoint for registration, if it is unchanged
            until then. It is infinite once the checkpoint has been offered.
        offered: The stamp that the checkpoint had when it was last offered, or None if it never was.
        retries: The number of retries that have been scheduled for the current stamp.
    """

    files: list[Path]
    stamp: Stamp
    due_at: float
    offered: Stamp | None = None
    retries: int = 0

    @property
    def written_at(self) -> float:
        """The latest modification time of the checkpoint's files, in seconds since the Unix epoch."""
        return max((modified for _, modified, _ in self.stamp), default=0) / 1e9


class Watcher:
    """A folder poller that offers each checkpoint for registration once it is complete, and again whenever it changes.

    A checkpoint is considered complete when its files have been unchanged for a while, no process has one open for
    writing, none ends in unfilled zeros, and its shards all come from the same save. A truncated file fails to load,
    and is offered again when it grows.

    Args:
        folder: The folder to watch.
        pattern: The user's `--pattern`. Files that do not match it are ignored.
        command: The words of the user's `--command`. With one, checkpoints may be of any format, and may be folders.
    """

    def __init__(self, folder: Path, pattern: str | None = None, command: Sequence[str] = ()) -> None:
        self._folder, self._pattern, self._command = folder, pattern, command
        self._seen: dict[Path, _Seen] = {}
        self.missed: list[Path] = []
        """The checkpoints that the last scan found to have been deleted before they could be offered."""

    @property
    def is_waiting(self) -> bool:
        """Whether the current version of any checkpoint has yet to be offered for registration."""
        return any(seen.offered != seen.stamp for seen in self._seen.values())

    def settled(self, now: float) -> list[Path]:
        """Scan the folder, and return the checkpoints that are ready to register.

        `now` is a monotonic time in seconds.
        """
        found: list[Path] = []
        with suppress(OSError):  # A folder may be deleted, or become unreadable, during the scan.
            if self._command:
                found += any_checkpoints_in(self._folder, self._pattern, self._command)
            else:
                found.extend(checkpoints_under([self._folder]))
        before, self._seen = self._seen, {path: self._look_at(path, now) for path in matching(found, self._pattern)}
        self.missed = [path for path, seen in before.items() if seen.offered != seen.stamp and not path.exists()]
        _files_being_written.cache_clear()
        ready = [path for path, seen in self._seen.items() if now >= seen.due_at and self._seems_whole(path, seen)]
        for path in ready:
            self._seen[path].offered, self._seen[path].due_at = self._seen[path].stamp, math.inf
        return [path for path in ready if path.exists()]

    def retry(self, path: Path, now: float) -> None:
        """Schedule a checkpoint to be offered again, with exponential backoff. `now` is a monotonic time in seconds."""
        if seen := self._seen.get(path):
            seen.due_at = now + min(RETRY_SECONDS * 2 ** min(seen.retries, 10), _MAX_RETRY_SECONDS)
            seen.retries += 1

    def _look_at(self, path: Path, now: float) -> _Seen:
        """Return a checkpoint's current state, restarting its waiting time if any of its files has changed."""
        before = self._seen.get(path)
        is_unchanged = before and tuple(map(file_stamp, before.files)) == before.stamp
        if before and is_unchanged and (not self._command or files_of(path) == before.files):
            return before
        # Stamp the main file before reading its list of files, so that the next scan notices a change in between.
        own, files = file_stamp(path), files_of(path)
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
        # If the folder has a newer checkpoint, the writer has finished this one, even if it looks unfinished.
        later = (other for other, each in self._seen.items() if each.written_at > seen.written_at)
        looks_unfinished = has_blank_tail(path) or self._lacks_files(path, seen)
        return not looks_unfinished or any(other.parent == path.parent for other in later)

    def _lacks_files(self, path: Path, seen: _Seen) -> bool:
        """Return whether a checkpoint folder has fewer files than every other checkpoint folder beside it."""
        others = (
            len(each.files) for other, each in self._seen.items() if other.parent == path.parent and other != path
        )
        return path.is_dir() and len(seen.files) < min(others, default=0)


def _is_finished_zip(path: Path) -> bool:
    """Return whether a file is a completely written zip archive, the format of `torch.save`.

    A zip archive's index is written last, so the archive is complete if the index is present.
    """
    with suppress(OSError):
        if path.is_file():
            with open_input(path) as file:
                return zipfile.is_zipfile(file)
    return False


@cache
def _files_being_written() -> set[str]:
    """Return the paths of the files that are open for writing on this machine.

    Files of processes that the current user may not inspect are left out.
    """
    opened = (process.info["open_files"] or () for process in psutil.process_iter(["open_files"]))
    return {file.path for files in opened for file in files if getattr(file, "mode", "r") != "r"}
