"""The eight symmetries of the game, for arrays of training data."""

from typing import Any

import numpy as np

from referee.errors import ArenaError
from referee.rules.geometry import SYMMETRIES
from referee.types import ACTIONS, CELLS, OBSERVATION_SIZE


def _observation_sources(action_sources: Any) -> Any:
    """For each symmetry and each value of its image, which value of the observation it comes from."""
    board, compass = action_sources[:, :CELLS], action_sources[:, CELLS:] - CELLS
    planes = [board] * 8 + [compass] * 5 + [board] * 11
    starts = np.cumsum([0, *(plane.shape[1] for plane in planes)])
    return np.hstack([start + plane for start, plane in zip(starts, planes, strict=False)])


ACTION_SOURCES = np.argsort(SYMMETRIES, axis=1)
"""For each symmetry and each action of its image, the action that it comes from."""
_SOURCES = {ACTIONS: ACTION_SOURCES, OBSERVATION_SIZE: _observation_sources(ACTION_SOURCES)}


def apply_symmetries(*arrays: Any, symmetry: Any = None) -> tuple[Any, ...]:
    """Turn and mirror a batch of N positions, and return its arrays in the same order.

    Each array is numpy's or torch's: observations [N, 809], anything by action [N, 61], or anything by position [N],
    which no symmetry changes. `symmetry` is from 0 to 7, for the whole batch or as an array with one for each row: that
    many quarter turns, and from 4 on a mirroring first. Without it, the result has all eight, in 8 blocks of N rows.
    """
    count = len(arrays[0]) if arrays else 0
    shapes = [list(array.shape) for array in arrays]
    if any(shape not in ([count], [count, 1], [count, ACTIONS], [count, OBSERVATION_SIZE]) for shape in shapes):
        raise ArenaError(f"the arrays must be [N, {OBSERVATION_SIZE}], [N, {ACTIONS}] or [N], not {shapes}")
    rows = np.tile(np.arange(count), 8 if symmetry is None else 1)
    chosen = (
        np.arange(8).repeat(count) if symmetry is None else np.array(getattr(symmetry, "tolist", lambda: symmetry)())
    )
    if chosen.shape not in ((), rows.shape) or (
        chosen.size and not (chosen.dtype.kind in "iu" and np.isin(chosen, range(8)).all())
    ):
        raise ArenaError("symmetry is a whole number from 0 to 7, or one such for each row")
    chosen = np.broadcast_to(chosen, rows.shape).astype(np.int64)
    return tuple(
        array[rows[:, None], _SOURCES[shape[1]][chosen]] if shape[1:] not in ([], [1]) else array[rows]
        for array, shape in zip(arrays, shapes, strict=True)
    )
