"""Data augmentation with the eight symmetries of the board (rotations and reflections)."""

from typing import Any

import numpy as np

from players.networks.encoding.grids import ACTION_SOURCES
from players.networks.encoding.inputs import INPUTS
from referee.rules.state import Array
from referee.support.errors import ArenaError
from referee.types import ACTIONS

_SOURCES = {(ACTIONS,): ACTION_SOURCES} | {encoding.shape: encoding.sources for encoding in INPUTS.values()}
_BY_POSITION = ((), (1,))


def apply_symmetries(*arrays: Any, symmetry: Any = None) -> tuple[Any, ...]:
    """Rotate and mirror a batch of N positions and their targets, for data augmentation.

    Args:
        *arrays: numpy arrays or torch tensors, each with N rows. An array may hold network inputs as `encode` returns
            them, per-action data [N, 61] such as policies, or per-position data [N] or [N, 1] such as values, which no
            symmetry changes.
        symmetry: An integer from 0 to 7 for the whole batch, or an array [N] with one for each row. Symmetry k makes k
            quarter turns, after first mirroring the board if k is 4 or more. If None, all eight are applied.

    Returns:
        The transformed arrays, in the order given. If `symmetry` is None, each has 8 · N rows: one block of N rows for
        each symmetry.

    Raises:
        ArenaError: If an array has an unsupported shape or a different number of rows, or `symmetry` is invalid.
    """
    shapes = [tuple(array.shape) for array in arrays]
    count = shapes[0][0] if shapes and shapes[0] else 0
    if any(shape[:1] != (count,) or shape[1:] not in (*_SOURCES, *_BY_POSITION) for shape in shapes):
        known = ", ".join(map(str, INPUTS.values()))
        raise ArenaError(f"each array must have shape {known}, [N, {ACTIONS}] or [N]; got {list(map(list, shapes))}")
    rows = np.tile(np.arange(count), 8 if symmetry is None else 1)
    chosen = (
        np.arange(8).repeat(count) if symmetry is None else np.array(getattr(symmetry, "tolist", lambda: symmetry)())
    )
    if chosen.shape not in ((), rows.shape) or (
        chosen.size and not (chosen.dtype.kind in "iu" and np.isin(chosen, range(8)).all())
    ):
        raise ArenaError("symmetry must be an integer from 0 to 7, or an array with one such integer per row")
    chosen = np.broadcast_to(chosen, rows.shape).astype(np.int64)
    return tuple(_images(array, rows, chosen) for array in arrays)


def _images(array: Any, rows: Array, symmetries: Array) -> Any:
    """Return `array[rows]`, with each row transformed by its symmetry.

    Args:
        array: A numpy array or a torch tensor, [N, ...].
        rows: Integers [M]. Indices into `array`.
        symmetries: Integers [M], from 0 to 7.
    """
    shape = tuple(array.shape[1:])
    if shape in _BY_POSITION:
        return array[rows]
    sources = _SOURCES[shape]
    flat = array.reshape(len(array), sources.shape[1])
    return flat[rows[:, None], sources[symmetries]].reshape(len(rows), *shape)
