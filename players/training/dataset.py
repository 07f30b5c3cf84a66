"""The reference engine's training data: rows of 1024 float32, gzipped or not."""

import gzip
import zlib
from pathlib import Path

import numpy as np

from players.training.positions import restore_all
from players.training.samples import SAMPLE, joined
from referee.errors import ArenaError, one_line
from referee.rules.state import Array, empty_state
from referee.types import ACTIONS, OBSERVATION_SIZE

ROW_BYTES = 4096
_VISITS, _LEGAL, _OUTCOME = (OBSERVATION_SIZE + k * ACTIONS for k in range(3))
_ROWS_AT_ONCE = 4096


def read_dataset(path: Path) -> Array:
    """Each position is rebuilt from its observation, so that any encoding can learn from it."""
    parts: list[Array] = []
    try:
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            while chunk := file.read(ROW_BYTES * _ROWS_AT_ONCE):
                if len(chunk) % ROW_BYTES:
                    raise ArenaError(f"it is cut short, or no dataset: its size is no multiple of {ROW_BYTES} bytes")
                parts.append(
                    _samples(np.frombuffer(chunk, "<f4").reshape(-1, ROW_BYTES // 4), len(parts) * _ROWS_AT_ONCE)
                )
        if not parts:
            raise ArenaError("the dataset is empty")
    except (ArenaError, OSError, EOFError, zlib.error) as error:
        raise ArenaError(f"{path}: {getattr(error, 'strerror', None) or one_line(error)}") from None
    return joined(parts)


def _samples(rows: Array, first: int) -> Array:
    used = rows[:, : _OUTCOME + 1]
    is_sane = np.isfinite(used).all(1) & (used[:, :_OUTCOME] >= 0).all(1) & (used[:, :_VISITS] <= 5).all(1)
    is_sane &= np.abs(rows[:, _OUTCOME]) <= 1
    states = empty_state().repeat(len(rows))
    wrong = int(is_sane.argmin())
    if is_sane.all():
        wrong = restore_all(rows[:, :_VISITS].astype(np.uint8), states, np.empty(OBSERVATION_SIZE, np.uint8))
    if wrong >= 0:
        raise ArenaError(f"row {first + wrong + 1} holds no position of Pathogen with visits and an outcome")
    visits = rows[:, _VISITS:_LEGAL] * (rows[:, _LEGAL:_OUTCOME] != 0)
    samples = np.zeros(len(rows), SAMPLE)
    samples["state"], samples["value"] = states, rows[:, _OUTCOME]
    samples["policy"] = visits / np.maximum(visits.sum(1, keepdims=True), 1e-9)
    return samples
