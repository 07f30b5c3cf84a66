"""The eight symmetries of the game, for arrays of training data."""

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
    """Turn and mirror a batch of N positions, and return its arrays in the same order.

    Each array is numpy's or torch's: inputs as `encode` gives them, anything by action [N, 61], or anything by position
    [N], which no symmetry changes. `symmetry` is from 0 to 7, for the whole batch or as an array with one for each row:
    that many quarter turns, and from 4 on a mirroring first. Without it, the result has all eight, in 8 blocks of N
    rows.
    """
    shapes = [tuple(array.shape) for array in arrays]
    count = shapes[0][0] if shapes and shapes[0] else 0
    if any(shape[:1] != (count,) or shape[1:] not in (*_SOURCES, *_BY_POSITION) for shape in shapes):
        known = ", ".join(map(str, INPUTS.values()))
        raise ArenaError(f"the arrays must be {known}, [N, {ACTIONS}] or [N], not {list(map(list, shapes))}")
    rows = np.tile(np.arange(count), 8 if symmetry is None else 1)
    chosen = (
        np.arange(8).repeat(count) if symmetry is None else np.array(getattr(symmetry, "tolist", lambda: symmetry)())
    )
    if chosen.shape not in ((), rows.shape) or (
        chosen.size and not (chosen.dtype.kind in "iu" and np.isin(chosen, range(8)).all())
    ):
        raise ArenaError("symmetry is a whole number from 0 to 7, or one such for each row")
    chosen = np.broadcast_to(chosen, rows.shape).astype(np.int64)
    return tuple(_images(array, rows, chosen) for array in arrays)


def _images(array: Any, rows: Array, symmetries: Array) -> Any:
    """Each of these rows of the array under its symmetry."""
    shape = tuple(array.shape[1:])
    if shape in _BY_POSITION:
        return array[rows]
    sources = _SOURCES[shape]
    flat = array.reshape(len(array), sources.shape[1])
    return flat[rows[:, None], sources[symmetries]].reshape(len(rows), *shape)
