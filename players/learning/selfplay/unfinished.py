"""The games of a `selfplay` file that is not complete yet, kept so that no stop can lose them.

They lie in a folder beside the file, `FILE.unfinished`, which goes once the file is complete. It holds:

- `request.json`: what decides the games;
- `games.msgpack`: a number and zlib-compressed rows for each game, appended as it ends;
- `written.json`: the size and time of FILE, if that was written from these games after an interrupt.
"""

import fcntl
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
from records.files.writing import atomic_write
from referee.support.errors import ArenaError

_REQUEST, _GAMES, _WRITTEN = "request.json", "games.msgpack", "written.json"


class SelfPlayTerms(msgspec.Struct, frozen=True):
    """What decides each game of a file. Their count does not, as a game depends only on its own number."""

    name: str
    agent_hash: str
    is_balanced: bool
    seed: int
    is_seed_drawn: bool
    inputs: Inputs = "observation"


def folder_of(out: Path) -> Path:
    return out.with_name(f"{out.name}.unfinished")


def is_partly_written(out: Path) -> bool:
    """Whether `out` is just as a stopped `selfplay` left it, so that going on may replace it and lose nothing."""
    try:
        return (folder_of(out) / _WRITTEN).read_bytes() == _stamp(out)
    except OSError:
        return False


def _stamp(path: Path) -> bytes:
    status = path.stat()
    return msgspec.json.encode({"size": status.st_size, "modified_ns": status.st_mtime_ns})


class UnfinishedFile:
    """The games so far of the file `out`. Get one from `open_unfinished`."""

    def __init__(self, out: Path, log: IO[bytes]) -> None:
        self.folder, self._out, self._log = folder_of(out), out, log
        self.request: SelfPlayTerms | None = None
        """What the games were played for, or None if there are none."""
        self.positions = 0
        self._inputs: Inputs = "observation"
        self._spans: dict[int, tuple[int, int]] = {}
        """For each game's number, where its entry begins and ends in the log."""
        self._end = 0
        with suppress(FileNotFoundError, msgspec.DecodeError):
            request = msgspec.json.decode((self.folder / _REQUEST).read_bytes(), type=SelfPlayTerms)
            self._inputs = request.inputs
            self._read_log()
            self.request = request if self._spans else None
        log.truncate(self._end)

    @property
    def numbers(self) -> set[int]:
        return set(self._spans)

    def start_anew(self, request: SelfPlayTerms) -> None:
        """Drop any games, and take those of this request from now on."""
        (self.folder / _WRITTEN).unlink(missing_ok=True)
        self._log.truncate(0)
        self.request, self._spans, self.positions, self._end = request, {}, 0, 0
        self._inputs = request.inputs
        atomic_write(self.folder / _REQUEST, msgspec.json.encode(request))

    def add(self, games: Iterable[tuple[int, Rows]]) -> None:
        for number, rows in games:
            packed = zlib.compress(b"".join(rows[name].tobytes() for name in columns_for(self._inputs)), 1)
            self._log.write(entry := msgpack.packb((number, packed)))
            self._count(number, len(rows["game"]), self._end + len(entry))
        self._log.flush()

    def write_file(self, is_complete: bool) -> tuple[RowWriter, Path | None]:
        """Write `out` from the games, in the order of their numbers. Only a complete file replaces another's.

        Returns the writer, which has the counts, and the new name of any file that had to make way.
        """
        staged = self.folder / f"rows{self._out.suffix}"
        with row_file(staged, self._inputs) as writer:
            for _, (begin, end) in sorted(self._spans.items()):
                self._log.seek(begin)
                writer.add(_unpacked(msgpack.unpackb(self._log.read(end - begin))[1], self._inputs))
        must_keep = not is_complete and self._out.exists() and not is_partly_written(self._out)
        earlier = set_aside(self._out) if must_keep else None
        if is_partly_written(self._out):
            self._out.unlink()  # Otherwise a kill between the next two lines would leave a file that no stamp fits.
        atomic_write(self.folder / _WRITTEN, _stamp(staged))
        staged.replace(self._out)
        return writer, earlier

    def remove(self) -> None:
        """Delete the folder, but not any file that somebody else has put there."""
        ours = [self.folder / name for name in (f"rows{self._out.suffix}", _GAMES, _REQUEST, _WRITTEN)]
        for file in [*self.folder.glob(".*.partial"), *ours]:
            file.unlink(missing_ok=True)
        with suppress(OSError):
            self.folder.rmdir()

    def _read_log(self) -> None:
        """Index the whole games. The last may have been cut short by a kill, or garbled by a power cut."""
        self._log.seek(0)
        entries = msgpack.Unpacker(self._log)
        with suppress(ValueError, TypeError, zlib.error, msgpack.UnpackException):
            for number, packed in entries:
                self._count(number, len(_unpacked(packed, self._inputs)["game"]), entries.tell())

    def _count(self, number: int, positions: int, end: int) -> None:
        self._spans[number] = (self._end, end)
        self.positions, self._end = self.positions + positions, end


def _unpacked(packed: bytes, inputs: Inputs) -> Rows:
    data, columns, rows, offset = zlib.decompress(packed), columns_for(inputs), Rows(), 0
    count = len(data) // sum(dtype.itemsize for dtype in columns.values())
    for name, dtype in columns.items():
        rows[name] = np.frombuffer(data, dtype, count, offset)
        offset += rows[name].nbytes
    return rows


@contextmanager
def open_unfinished(out: Path) -> Iterator[UnfinishedFile]:
    """Be the only one at work on `out`. A folder that has no games when the block ends is removed."""
    folder = folder_of(out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        log = (folder / _GAMES).open("a+b")
    except OSError as error:
        raise ArenaError(f"cannot write {folder}: {error.strerror}") from None
    with log:
        try:
            fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ArenaError(f"another run is writing {out}; wait for it to end") from None
        unfinished = UnfinishedFile(out, log)
        try:
            yield unfinished
        finally:
            if not unfinished.numbers:
                unfinished.remove()
