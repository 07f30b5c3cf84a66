"""Training data as other programs take it: arrays with one row for each decision, in memory or in a file."""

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

_USUAL_COLUMNS = {
    "observations": np.dtype((np.uint8, OBSERVATION_SIZE)),
    "policy": np.dtype((np.float32, ACTIONS)),
    "legal": np.dtype((np.bool_, ACTIONS)),
    "outcome": np.dtype(np.float32),
    "value": np.dtype(np.float32),
    "game": np.dtype(np.int64),
}
Rows = dict[str, Array]
"""An array for each of `columns_for`."""


def columns_for(inputs: Inputs) -> dict[str, np.dtype]:
    """The type of one row of each array. Any inputs but the observation get an array of their own."""
    added = {} if inputs == "observation" else {"inputs": np.dtype((np.float32, INPUTS[inputs].shape))}
    return _USUAL_COLUMNS | added


def rows_of(
    states: Array, policies: Array, values: Array | None, doctors_result: int, game: int, inputs: Inputs = "observation"
) -> Rows:
    """One game's rows. Without the search's `values`, the outcome stands in for them."""
    rows = {name: np.zeros(len(states), dtype) for name, dtype in columns_for(inputs).items()}
    states = np.array(states, STATE)
    observe_with_legal(states, rows["observations"], rows["legal"])
    if "inputs" in rows and len(states):
        rows["inputs"] = INPUTS[inputs].encode(states)
    rows["policy"][:] = policies
    rows["policy"] /= rows["policy"].sum(1, keepdims=True)
    rows["outcome"][:] = doctors_result * (1 - 2 * states["mover"])
    rows["value"][:], rows["game"][:] = rows["outcome"] if values is None else values, game
    return rows


class RowWriter:
    """Takes rows a game at a time. This one keeps them in memory, and its subclasses write them to a file."""

    def __init__(self, inputs: Inputs = "observation") -> None:
        self.games = self.positions = 0
        self._columns = columns_for(inputs)
        self._parts: list[Rows] = []

    def add(self, rows: Rows) -> None:
        self._write(rows)
        self.games, self.positions = self.games + 1, self.positions + len(rows["game"])

    def arrays(self) -> Rows:
        return {
            name: np.concatenate([np.zeros(0, dtype), *(part[name] for part in self._parts)])
            for name, dtype in self._columns.items()
        }

    def _write(self, rows: Rows) -> None:
        self._parts.append(rows)


class _NpzWriter(RowWriter):
    """Writes a .npz. An array's length comes before its data, so each column waits in a temporary file of its own."""

    def __init__(self, inputs: Inputs, files: Mapping[str, IO[bytes]]) -> None:
        super().__init__(inputs)
        self._files = files

    def _write(self, rows: Rows) -> None:
        for name, file in self._files.items():
            file.write(rows[name].tobytes())

    def finish(self, out: IO[bytes]) -> None:
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, file in self._files.items():
                dtype = self._columns[name]
                file.truncate(self.positions * dtype.itemsize)  # An interrupt may have left a part of a game.
                file.seek(0)
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    header = {"descr": dtype.base.str, "fortran_order": False, "shape": (self.positions, *dtype.shape)}
                    np.lib.format.write_array_header_1_0(member, header)
                    shutil.copyfileobj(file, member)


class _BinWriter(RowWriter):
    """Writes the reference's rows, which have neither the search's value nor the game."""

    def __init__(self, out: IO[bytes]) -> None:
        super().__init__()
        self._out = out

    def _write(self, rows: Rows) -> None:
        self._out.write(to_rows(rows["observations"], rows["policy"], rows["legal"], rows["outcome"]))

    def finish(self, out: IO[bytes]) -> None:
        out.truncate(self.positions * ROW_BYTES)


@contextmanager
def row_file(path: Path, inputs: Inputs = "observation") -> Iterator[RowWriter]:
    """Write a .npz or .bin file, which appears only if the block ends without an error."""
    with atomic_file(path) as out, ExitStack() as stack:
        writer: _NpzWriter | _BinWriter = _BinWriter(out)
        if path.suffix.lower() == ".npz":
            files = {name: stack.enter_context(tempfile.TemporaryFile(dir=path.parent)) for name in columns_for(inputs)}
            writer = _NpzWriter(inputs, files)
        yield writer
        writer.finish(out)


def set_aside(path: Path) -> Path:
    """Rename a file to make way for an incomplete one. Returns its new path."""
    names = (path.with_stem(f"{path.stem}-earlier-{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


@contextmanager
def writing_rows(path: Path) -> Iterator[RowWriter]:
    """Write a .npz or .bin file. However the block ends, the file gets its whole games, if there are any.

    Only a complete file replaces an earlier one. After a failure, the earlier one is renamed.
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
                failure.add_note(f"The file that was there before is now {set_aside(path)}.")
    if failure:
        failure.add_note(f"{path} has the {writer.games:,} games that were finished.")
        raise failure
