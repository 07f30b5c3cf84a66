"""Reading training datasets: the .npz files of `arena selfplay`, and PathogenEngine's binary files.

A PathogenEngine file, which may be gzipped, has one row of 1,024 float32 per position. A row starts with the
observation (809 values), the visit counts (61), the legal-action flags (61), and the outcome for the side to move.
"""

import gzip
import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from players.learning.data.kernels import restore_all
from players.learning.data.samples import SAMPLE, joined
from records.files.database_files import open_input
from records.files.writing import files_under, printable
from referee.rules.state import Array, empty_state
from referee.support.errors import ArenaError, one_line
from referee.types import ACTIONS, OBSERVATION_SIZE

ROW_BYTES = 4096
MAX_NPZ_BYTES = 4 << 30
_VISITS, _LEGAL, _OUTCOME = (OBSERVATION_SIZE + k * ACTIONS for k in range(3))
_ROWS_AT_ONCE = 4096
_TURNS_PER_MARKER = 0.3
_NO_DATASET = f"not a dataset, as it does not start with a {ROW_BYTES}-byte row of observation, visits and outcome"


@dataclass(frozen=True, slots=True)
class Datasets:
    """The training samples that `read_datasets` has read, and its warnings."""

    parts: list[Array]
    """One `SAMPLE` [N] array for each file."""
    notes: tuple[str, ...]
    """One warning for each reason why files were skipped or only partly read."""


def read_datasets(paths: Iterable[Path]) -> Datasets:
    """Read all datasets in the given files and folders.

    Files in a folder that are not datasets are skipped, because PathogenEngine's self-play folder also holds SGF files
    and empty logs. From a truncated file, such as a killed self-play process leaves, the complete rows are kept.

    Raises:
        ArenaError: If a file that is listed directly in `paths` is not a readable dataset, or no dataset is found.
    """
    paths, parts = list(paths), []
    problems: dict[str, list[str]] = defaultdict(list)
    for path, is_named in files_under(paths):
        try:
            samples, is_cut = _read(path)
        except ArenaError as error:
            if is_named:
                raise ArenaError(f"{path}: {error}") from None
            problems[f"skipped {{}}: {error}"].append(printable(path))
            continue
        parts.append(samples)
        if is_cut:
            problems["kept only the complete rows of {}: the file is truncated"].append(printable(path))
    notes = tuple(note.replace("{}", _abbreviated_list(files), 1) for note, files in problems.items())
    if not parts:
        raise ArenaError("; ".join([f"there is no dataset in {', '.join(map(str, paths))}", *notes[:3]]))
    return Datasets(parts, notes)


def to_rows(observations: Array, policies: Array, legal: Array, outcomes: Array) -> bytes:
    """Serialize N positions in PathogenEngine's dataset format.

    Args:
        observations: Shape [N, 809].
        policies: Shape [N, 61]. Visit counts or probabilities.
        legal: Shape [N, 61]. The legal-action mask.
        outcomes: Shape [N]. The game's result for the side to move: 1, 0 or −1.

    Returns:
        N rows of 1,024 little-endian float32, padded with zeros.
    """
    rows = np.zeros((len(observations), ROW_BYTES // 4), "<f4")
    rows[:, : _OUTCOME + 1] = np.column_stack([observations, policies, legal, outcomes])
    return rows.tobytes()


def _abbreviated_list(files: list[str]) -> str:
    return ", ".join(files[:3]) + (f" and {len(files) - 3} more" if len(files) > 3 else "")


def _read(path: Path) -> tuple[Array, bool]:
    """Read one dataset file. Return its complete rows as `SAMPLE` [N], and whether the file was truncated."""
    parts: list[Array] = []
    pending, rows = bytearray(), 0
    try:
        with open_input(path) as raw:
            if raw.peek(2)[:2] == b"PK":
                return _read_npz(raw), False
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            while True:
                has_ended, is_cut = _fill(pending, file, ROW_BYTES * (_ROWS_AT_ONCE if rows else 1))
                if count := len(pending) // ROW_BYTES:
                    block = np.frombuffer(pending[: count * ROW_BYTES], "<f4").reshape(count, -1)
                    parts.append(_samples(block, rows))
                    del pending[: count * ROW_BYTES]
                    rows += count
                if has_ended:
                    break
    except (OSError, zlib.error) as error:
        raise ArenaError(getattr(error, "strerror", None) or f"the file is damaged ({one_line(error)})") from None
    if not rows:
        raise ArenaError(_NO_DATASET if pending or is_cut else "the file is empty")
    return joined(parts), is_cut or bool(pending)


def _read_npz(file: IO[bytes]) -> Array:
    """Read a .npz dataset as `SAMPLE` [N].

    The value target is the mean of the game's outcome and the search's value, or just the outcome if the file has no
    `value` array.
    """
    shapes = {
        "observations": (OBSERVATION_SIZE,),
        "policy": (ACTIONS,),
        "legal": (ACTIONS,),
        "outcome": (),
        "value": (),
    }
    try:
        with np.load(file) as archive:
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_NPZ_BYTES:
                raise ArenaError(
                    f"the archive unpacks to over the limit of {MAX_NPZ_BYTES >> 30} GiB; split it into smaller files"
                )
            arrays = {name: archive[name] for name in shapes if name in archive}
    except ArenaError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ArenaError(f"the file is damaged ({one_line(error, 120)})") from None
    if missing := [name for name in ("observations", "policy", "outcome") if name not in arrays]:
        raise ArenaError(f"not a dataset, as it has no array `{missing[0]}`")
    count = len(np.atleast_1d(arrays["outcome"]))
    arrays = {"legal": np.ones((count, ACTIONS), bool), "value": arrays["outcome"]} | arrays
    for name, array in arrays.items():
        if array.shape != (count, *shapes[name]) or array.dtype.kind not in "biuf":
            raise ArenaError(
                f"the array `{name}` is {array.dtype} {list(array.shape)}; "
                f"expected a numeric array of shape {[count, *shapes[name]]}"
            )
    if not count:
        raise ArenaError("the dataset has no rows")
    columns = arrays["observations"], arrays["policy"], arrays["legal"], (arrays["outcome"] + arrays["value"]) / 2
    blocks = (
        (first, [column[first : first + _ROWS_AT_ONCE] for column in columns])
        for first in range(0, count, _ROWS_AT_ONCE)
    )
    return joined([_samples(np.column_stack(block).astype(np.float32), first) for first, block in blocks])


def _fill(pending: bytearray, file: io.BufferedIOBase, size: int) -> tuple[bool, bool]:
    """Read from `file` into `pending` until it holds `size` bytes or the file ends.

    Returns:
        Whether the file ended, and whether it ended in the middle of a gzip stream.
    """
    try:
        while len(pending) < size:
            if not (chunk := file.read1(size - len(pending))):  # `read` would lose the data before a truncation.
                return True, False
            pending += chunk
    except EOFError:
        return True, True
    return False, False


def _samples(rows: Array, first: int) -> Array:
    """Convert dataset rows to samples. Each state is rebuilt from its observation, so that any encoding can use it.

    Args:
        rows: float32 [N, 932 or more]. Each row has the observation, visit counts, legal-action flags and outcome.
        first: The index of the first of these rows in its file, for error messages.

    Returns:
        `SAMPLE` [N].

    Raises:
        ArenaError: If a row is invalid.
    """
    used = rows[:, : _OUTCOME + 1]
    is_sane = np.isfinite(used).all(1) & (used[:, :_OUTCOME] >= 0).all(1) & (used[:, :_VISITS] <= 5).all(1)
    is_sane &= np.abs(rows[:, _OUTCOME]) <= 1
    states = empty_state().repeat(len(rows))
    wrong = int(is_sane.argmin())
    if is_sane.all():
        wrong = restore_all(rows[:, :_VISITS].astype(np.uint8), states, np.empty(OBSERVATION_SIZE, np.uint8))
    if wrong == first == 0:
        raise ArenaError(_NO_DATASET)
    if wrong >= 0:
        raise ArenaError(f"row {first + wrong + 1} does not hold a valid observation, visit counts and outcome")
    visits = np.where(rows[:, _LEGAL:_OUTCOME] != 0, rows[:, _VISITS:_LEGAL], np.float32(0))
    states["turn"] = _likely_turns(states)
    samples = np.zeros(len(rows), SAMPLE)
    samples["state"], samples["value"] = states, rows[:, _OUTCOME]
    samples["policy"] = visits / np.maximum(visits.sum(1, keepdims=True), 1e-9)
    return samples


def _likely_turns(states: Array) -> Array:
    """Estimate the turn numbers [N] of `states` (`STATE` [N]) from the number of markers on the board.

    The `planes-2` encoding reads the turn number, but an observation records only its parity.
    """
    guess = (np.abs(states["markers"]).sum(1) - states["marked_count"]) * _TURNS_PER_MARKER
    turns: Array = states["turn"] + 2 * np.maximum(0, np.round((guess - states["turn"]) / 2)).astype(np.int8)
    return turns
