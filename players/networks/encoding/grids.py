"""Gather indices that apply the eight symmetries (rotations and reflections) of the game to input planes.

A plane represents either the 6×6 board or the *compass*, the 5×5 grid on which each turn's movement is chosen.
"""

from collections.abc import Sequence
from enum import Enum

import numpy as np

from referee.rules.geometry import SYMMETRIES
from referee.rules.state import Array
from referee.types import CELLS

SIDE = 6
ACTION_SOURCES = np.argsort(SYMMETRIES, axis=1)
"""Shape [8, 61]. Gather indices for per-action data: `x[ACTION_SOURCES[k]]` is `x` transformed by symmetry k."""


class Grid(Enum):
    """The grid that an input plane represents: the 6×6 board or the 5×5 compass.

    Both are indexed [x][y], so a flattened plane is in the order of the action codes.
    """

    BOARD = SIDE
    COMPASS = 5

    @property
    def side(self) -> int:
        """The grid's width and height."""
        return self.value

    @property
    def sources(self) -> Array:
        """Shape [8, side²]. Gather indices: `plane[sources[k]]` is the flattened plane transformed by symmetry k."""
        return ACTION_SOURCES[:, :CELLS] if self is Grid.BOARD else ACTION_SOURCES[:, CELLS:] - CELLS


def packed_sources(grids: Sequence[Grid]) -> Array:
    """Return gather indices [8, total size] that apply each symmetry to a concatenation of flat, unpadded planes."""
    starts = np.cumsum([0, *(grid.side**2 for grid in grids)])
    return np.hstack([start + grid.sources for start, grid in zip(starts, grids, strict=False)])


def padded_sources(grids: Sequence[Grid], side: int, margin: int) -> Array:
    """Return gather indices that apply each symmetry to a flattened stack of padded planes.

    Args:
        grids: The grid that each plane represents.
        side: The width and height of each padded plane.
        margin: The number of padding rows and columns before the grid starts.

    Returns:
        Shape [8, len(grids) × side²]. Padding elements map to themselves.
    """
    indices = np.arange(len(grids) * side * side).reshape(-1, side, side)
    used = [
        plane[margin:, margin:][: grid.side, : grid.side].ravel() for plane, grid in zip(indices, grids, strict=True)
    ]
    sources = np.tile(indices.ravel(), (len(SYMMETRIES), 1))
    sources[:, np.hstack(used)] = np.hstack(used)[packed_sources(grids)]
    return sources
