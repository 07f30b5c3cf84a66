"""Export of training data as plain arrays: in memory, as .npz, or in PathogenEngine's .bin format.

There is one row for each *decision*, a position in which a player chose an action.
"""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import IO

import numpy as np

from players.learning.data.dataset import ROW_BYTES, to_rows
from players.learning.data.kernels import observe_with_legal
from players.networks.encoding.inputs import INPUTS
from players.networks.layout import Inputs
from records.files.writing import atomic_file
from referee.rules.state import STATE, Array
from referee.types import ACTIONS, OBSERVATION_SIZE

_BASE_COLUMNS = {
    "observations": np.dtype((np.uint8, OBSERVATION_SIZE)),
    "policy": np.dtype((np.float32, ACTIONS)),
    "legal": np.dtype((np.bool_, ACTIONS)),
    "outcome": np.dtype(np.float32),
    "value": np.dtype(np.float32),
    "game": np.dtype(np.int64),
}
Rows = dict[str, Array]
"""Training data by column: an array [N, ...] for each name that `columns_for` returns."""


def columns_for(inputs: Inputs) -> dict[str, np.dtype]:
    """Return the dtype of each column of the training data, keyed by column name.

    Each dtype describes one row's entry. If the input encoding `inputs` is not `observation`, there is an extra column
    named `inputs`, which holds the position in that encoding.
    """
    added = {} if inputs == "observation" else {"inputs": np.dtype((np.float32, INPUTS[inputs].shape))}
    return _BASE_COLUMNS | added


def rows_of(
    states: Array, policies: Array, values: Array | None, doctors_result: int, game: int, inputs: Inputs = "observation"
) -> Rows:
    """Convert the N decisions of one game to rows of training data.

    Args:
        states: `STATE` [N]. The position at each decision.
        policies: Shape [N, 61]. The policy targets, which are normalized here to sum to 1.
        values: Shape [N]. The search's values for the side to move. If None, the game's outcome is used instead.
        doctors_result: 1 if Doctor won, −1 if Plague won, and 0 for a draw.
        game: The game's number, for the `game` column.
        inputs: The encoding for the `inputs` column. With `observation` there is no such column.

    Returns:
        An array [N, ...] for each column of `columns_for(inputs)`.
    """
    rows = {name: np.zeros(len(states), dtype) for name, dtype in columns_for(inputs).items()}
    states = np.require(states, STATE, ["C", "W"])
    observe_with_legal(states, rows["observations"], rows["legal"])
    if "inputs" in rows and len(states):
        rows["inputs"] = INPUTS[inputs].encode(states)
    rows["policy"][:] = policies
    rows["policy"] /= rows["policy"].sum(1, keepdims=True)
    rows["outcome"][:] = doctors_result * (1 - 2 * states["mover"])
    rows["value"][:], rows["game"][:] = rows["outcome"] if values is None else values, game
    return rows


class RowWriter:
    """A collector of training rows, one game at a time. This class keeps them in memory; subclasses write a file.

    Attributes:
        games: The number of games added.
        positions: The number of rows added.
    """

    def __init__(self, inputs: Inputs = "observation") -> None:
        self.games = self.positions = 0
        self._columns = columns_for(inputs)
        self._parts: list[Rows] = []

    def add(self, rows: Rows) -> None:
        """Append the rows of one game."""
        self._write(rows)
        self.games, self.positions = self.games + 1, self.positions + len(rows["game"])

    def arrays(self) -> Rows:
        """Return the rows held in memory, as one array [positions, ...] per column."""
        return {
            name: np.concatenate([np.zeros(0, dtype), *(part[name] for part in self._parts)])
            for name, dtype in self._columns.items()
        }

    def _write(self, rows: Rows) -> None:
        self._parts.append(rows)


class _NpzWriter(RowWriter):
    """A writer of .npz files. A .npy header needs the row count, so each column is buffered in a temporary
    file first.
    """

    def __init__(self, inputs: Inputs, files: Mapping[str, IO[bytes]]) -> None:
        super().__init__(inputs)
        self._files = files

    def _write(self, rows: Rows) -> None:
        for name, file in self._files.items():
            file.write(np.ascontiguousarray(rows[name]).data)

    def finish(self, out: IO[bytes]) -> None:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, file in self._files.items():
                dtype = self._columns[name]
                file.truncate(self.positions * dtype.itemsize)  # Drop a game that an interrupt left half-written.
                file.seek(0)
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    header = {"descr": dtype.base.str, "fortran_order": False, "shape": (self.positions, *dtype.shape)}
                    np.lib.format.write_array_header_1_0(member, header)
                    shutil.copyfileobj(file, member)


class _BinWriter(RowWriter):
    """A writer of PathogenEngine's dataset format, which has no `value` or `game` column."""

    def __init__(self, out: IO[bytes]) -> None:
        super().__init__()
        self._out = out

    def _write(self, rows: Rows) -> None:
        self._out.write(to_rows(rows["observations"], rows["policy"], rows["legal"], rows["outcome"]))

    def finish(self, out: IO[bytes]) -> None:
        out.truncate(self.positions * ROW_BYTES)


@contextmanager
def row_file(path: Path, inputs: Inputs = "observation") -> Iterator[RowWriter]:
    """Open a writer for a .npz or .bin file. The file is created atomically, and only if the block raises no error."""
    with atomic_file(path) as out, ExitStack() as stack:
        writer: _NpzWriter | _BinWriter = _BinWriter(out)
        if path.suffix.lower() == ".npz":
            files = {name: stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for name in columns_for(inputs)}
            writer = _NpzWriter(inputs, files)
        yield writer
        writer.finish(out)


def set_aside(path: Path) -> Path:
    """Rename an existing file to `STEM-earlier-N`, with the first unused N, and return the new path.

    This keeps the file from being overwritten by the incomplete output of an interrupted run.
    """
    names = (path.with_stem(f"{path.stem}-earlier-{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


@contextmanager
def writing_rows(path: Path) -> Iterator[RowWriter]:
    """Open a writer for a .npz or .bin file that keeps the finished games even if the block raises an error.

    An existing file is overwritten only on success. After an error it is renamed instead, or left as it is if no game
    was finished.
    """
    failure = None
    with row_file(path) as writer:
        try:
            yield writer
        except BaseException as error:
            if not writer.games:
                raise
            failure = error
            if path.exists():
                failure.add_note(f"The existing file was renamed to {set_aside(path)}.")
    if failure:
        failure.add_note(f"{path} has the {writer.games:,} games that were finished.")
        raise failure
