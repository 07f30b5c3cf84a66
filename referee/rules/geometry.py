"""Lookup tables and bitmasks for the board and the compass. Cells and compass places are indexed by action code.

The compass is the 5×5 grid on which the sides choose their movement vectors, and its squares are called *places*. An
action code is 0 to 35 for a board cell, and 36 to 60 for a compass place.
"""

import numpy as np

from referee.rules.bits import mask_of
from referee.types import ACTIONS, CELLS, cell_at, coordinates, place_at

_XY = [coordinates(action) for action in range(ACTIONS)]
_CELLS, _PLACES = range(CELLS), range(CELLS, ACTIONS)

X, Y = (np.array(axis) for axis in zip(*_XY, strict=True))

BOARD = mask_of(_CELLS)
COMPASS_PLACES = mask_of(p for p in _PLACES if abs(X[p] * Y[p]) < 4)
INNER_PLACES = mask_of(p for p in _PLACES if abs(X[p]) <= 1 and abs(Y[p]) <= 1)

COLUMN = np.array([mask_of(c for c in _CELLS if X[c] == X[cell]) for cell in _CELLS])
ROW = np.array([mask_of(c for c in _CELLS if Y[c] == Y[cell]) for cell in _CELLS])
QUADRANT = np.array([mask_of(c for c in _CELLS if (X[c] // 3, Y[c] // 3) == (x // 3, y // 3)) for x, y in _XY[:CELLS]])
LEFT, RIGHT, TOP, BOTTOM = int(COLUMN[0]), int(COLUMN[-1]), int(ROW[0]), int(ROW[-1])

ORDERS = np.array(
    [[mask_of(o for o in range(1 << min(x + y, 5)) if o.bit_count() == x) for y in range(5)] for x in range(5)]
)
"""`ORDERS[|dx|, |dy|]` is a bitmask of the possible orderings of |dx| steps along x and |dy| steps along y.

An ordering is itself an integer, in which bit k is set if step k is along x.
"""


def _image(action: int, symmetry: int) -> int:
    """Return the action that `action` maps to under one of the eight symmetries (see `SYMMETRIES`)."""
    x, y = _XY[action]
    span = 5 if action < CELLS else 0
    if symmetry >= 4:
        x = span - x
    for _ in range(symmetry % 4):
        x, y = span - y, x
    return cell_at(x, y) if action < CELLS else place_at(x, y)


SYMMETRIES = np.array([[_image(action, symmetry) for action in range(ACTIONS)] for symmetry in range(8)])
"""Shape [8, 61]. `SYMMETRIES[k, action]` is the action mirrored in x if k ≥ 4, then given k % 4 quarter turns."""

ROTATIONS = np.array([mask_of(SYMMETRIES[:4, action].tolist()) for action in range(ACTIONS)])
"""Shape [61]. For each action, a bitmask of its images under rotations by 0°, 90°, 180° and 270°."""
