"""Crash-safe storage for the games of an `arena selfplay` call, so that an interrupted call can resume.

Until the output file FILE is complete, its games are kept in the folder `FILE.unfinished`, which holds:

- `request.json`: the settings that determine the games;
- `games.msgpack`: a log to which each finished game's number and zlib-compressed rows are appended;
- `written.json`: the size and modification time of FILE, if FILE was written from these games after an interrupt.

The folder is deleted once FILE is complete.
"""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import msgpack
import msgspec
import numpy as np

from players.learning.data.rows import Rows, RowWriter, columns_for, row_file, set_aside
from players.networks.layout import Inputs
from records.files import locks
from records.files.writing import atomic_write
from referee.support.errors import ArenaError

_REQUEST, _GAMES, _WRITTEN = "request.json", "games.msgpack", "written.json"


class SelfPlayTerms(msgspec.Struct, frozen=True):
    """The settings that determine the games of a `selfplay` file. A call can resume only if its settings match.

    The number of games is not among them, because each game depends only on its own number.
    """

    name: str
    agent_hash: str
    is_balanced: bool
    seed: int
    is_seed_drawn: bool
    inputs: Inputs = "observation"


def folder_of(out: Path) -> Path:
    """Return the folder that holds the games of the output file `out` until that file is complete."""
    return out.with_name(f"{out.name}.unfinished")


def is_partly_written(out: Path) -> bool:
    """Return whether `out` is the unmodified partial output of an interrupted `selfplay`, and so is safe to
    overwrite.
    """
    try:
        return (folder_of(out) / _WRITTEN).read_bytes() == _stamp(out)
    except OSError:
        return False


def _stamp(path: Path) -> bytes:
    """Return a file's size and modification time as JSON, for detecting later changes to the file."""
    status = path.stat()
    return msgspec.json.encode({"size": status.st_size, "modified_ns": status.st_mtime_ns})


class UnfinishedFile:
    """The log of the games finished so far for the output file `out`. Create one with `open_unfinished`."""

    def __init__(self, out: Path, log: IO[bytes]) -> None:
        self.folder, self._out, self._log = folder_of(out), out, log
        self.request: SelfPlayTerms | None = None
        """The settings with which the logged games were played, or None if the folder held no games."""
        self.positions = 0
        self._inputs: Inputs = "observation"
        self._spans: dict[int, tuple[int, int]] = {}
        """The start and end byte offsets of each game's entry in the log, keyed by game number."""
        self._end = 0
        with suppress(FileNotFoundError, msgspec.DecodeError):
            request = msgspec.json.decode((self.folder / _REQUEST).read_bytes(), type=SelfPlayTerms)
            self._inputs = request.inputs
            self._read_log()
            self.request = request if self._spans else None
        log.truncate(self._end)

    @property
    def numbers(self) -> set[int]:
        """The numbers of the games in the log."""
        return set(self._spans)

    def start_anew(self, request: SelfPlayTerms) -> None:
        """Discard all logged games, and start a new log for `request`."""
        (self.folder / _WRITTEN).unlink(missing_ok=True)
        self._log.truncate(0)
        self.request, self._spans, self.positions, self._end = request, {}, 0, 0
        self._inputs = request.inputs
        atomic_write(self.folder / _REQUEST, msgspec.json.encode(request))

    def add(self, games: Iterable[tuple[int, Rows]]) -> None:
        """Append `(number, rows)` pairs of finished games to the log, and flush it."""
        for number, rows in games:
            packed = zlib.compress(b"".join(rows[name].tobytes() for name in columns_for(self._inputs)), 1)
            self._log.write(entry := msgpack.packb((number, packed)))
            self._count(number, len(rows["game"]), self._end + len(entry))
        self._log.flush()

    def write_file(self, is_complete: bool) -> tuple[RowWriter, Path | None]:
        """Write the output file from the logged games, in order of game number.

        Args:
            is_complete: Whether all requested games have been played. If not, an existing output file is renamed
                instead of overwritten, unless it is an earlier partial output of this log.

        Returns:
            The writer, which has the game and position counts, and the new path of the renamed file, or None.
        """
        staged = self.folder / f"rows{self._out.suffix}"
        with row_file(staged, self._inputs) as writer:
            for _, (begin, end) in sorted(self._spans.items()):
                self._log.seek(begin)
                writer.add(_unpacked(msgpack.unpackb(self._log.read(end - begin))[1], self._inputs))
        must_keep = not is_complete and self._out.exists() and not is_partly_written(self._out)
        earlier = set_aside(self._out) if must_keep else None
        if is_partly_written(self._out):
            # Delete first. Otherwise a kill after the stamp is written would leave an old file that does not match it.
            self._out.unlink()
        atomic_write(self.folder / _WRITTEN, _stamp(staged))
        staged.replace(self._out)
        return writer, earlier

    def remove(self) -> None:
        """Delete the log's files, and then the folder unless it holds other files."""
        ours = [self.folder / name for name in (f"rows{self._out.suffix}", _GAMES, _REQUEST, _WRITTEN)]
        for file in [*self.folder.glob(".*.partial"), *ours]:
            file.unlink(missing_ok=True)
        self._log.close()  # NFS keeps a deleted file in its folder for as long as it is open.
        with suppress(OSError):
            self.folder.rmdir()

    def _read_log(self) -> None:
        """Index the log up to its first invalid entry. A kill or a power cut can leave the last entry damaged."""
        self._log.seek(0)
        entries = msgpack.Unpacker(self._log)
        with suppress(ValueError, TypeError, zlib.error, msgpack.UnpackException):
            for number, packed in entries:
                self._count(number, len(_unpacked(packed, self._inputs)["game"]), entries.tell())

    def _count(self, number: int, positions: int, end: int) -> None:
        """Index a game with `positions` rows, whose log entry ends at byte offset `end`."""
        self._spans[number] = (self._end, end)
        self.positions, self._end = self.positions + positions, end


def _unpacked(packed: bytes, inputs: Inputs) -> Rows:
    """Decompress one game's log entry into an array [N, ...] for each column."""
    data, columns, rows, offset = zlib.decompress(packed), columns_for(inputs), Rows(), 0
    count = len(data) // sum(dtype.itemsize for dtype in columns.values())
    for name, dtype in columns.items():
        rows[name] = np.frombuffer(data, dtype, count, offset)
        offset += rows[name].nbytes
    return rows


@contextmanager
def open_unfinished(out: Path) -> Iterator[UnfinishedFile]:
    """Open and exclusively lock the game log for the output file `out`. On exit, remove its folder if it has no games.

    Raises:
        ArenaError: If the folder cannot be written, or another call holds the lock.
    """
    folder = folder_of(out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        log = locks.open_lockable(folder / _GAMES)
    except OSError as error:
        raise ArenaError(f"cannot write {folder}: {error.strerror}") from None
    with log:
        if not locks.lock(log, timeout=0):
            raise ArenaError(f"another selfplay call is writing {out}; wait for it to end")
        unfinished = UnfinishedFile(out, log)
        try:
            yield unfinished
        finally:
            if not unfinished.numbers:
                unfinished.remove()
