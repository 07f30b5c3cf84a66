"""The two grids that a plane can show, and how the eight symmetries move the numbers on them."""

from collections.abc import Sequence
from enum import Enum

import numpy as np

from referee.rules.geometry import SYMMETRIES
from referee.rules.state import Array
from referee.types import CELLS

SIDE = 6
ACTION_SOURCES = np.argsort(SYMMETRIES, axis=1)
"""For each symmetry and each action of its image, the action that it comes from."""


class Grid(Enum):
    """The board or the compass. Both are indexed [x][y], which is the order of their actions."""

    BOARD = SIDE
    COMPASS = 5

    @property
    def side(self) -> int:
        return self.value

    @property
    def sources(self) -> Array:
        """[8, side²]: for each symmetry and each spot of its image, the spot that it comes from."""
        return ACTION_SOURCES[:, :CELLS] if self is Grid.BOARD else ACTION_SOURCES[:, CELLS:] - CELLS


def packed_sources(grids: Sequence[Grid]) -> Array:
    """`Grid.sources` for planes that follow one another with no padding."""
    starts = np.cumsum([0, *(grid.side**2 for grid in grids)])
    return np.hstack([start + grid.sources for start, grid in zip(starts, grids, strict=False)])


def padded_sources(grids: Sequence[Grid], side: int, margin: int) -> Array:
    """`Grid.sources` for planes of side × side, on each of which the grid begins `margin` rows and columns in."""
    indices = np.arange(len(grids) * side * side).reshape(-1, side, side)
    used = [plane[margin:, margin:][: grid.side, : grid.side].ravel() for plane, grid in zip(indices, grids, strict=True)]
    sources = np.tile(indices.ravel(), (len(SYMMETRIES), 1))
    sources[:, np.hstack(used)] = np.hstack(used)[packed_sources(grids)]
    return sources
