"""The matrices of Winograd's 3×3 convolution, for a whole board with a border of zeros.

Along one axis, m outputs of a three-tap filter need only m + 2 multiplications: turn the inputs and the filter into
values at m + 2 points, multiply those, and turn the products into outputs. A line of 7 cells is done as pieces of 4
and 3, which takes 11 multiplications in place of 21. Along both axes that is 121 in place of 441.

The pieces share their points, so one transformed filter serves them all. Longer pieces would need fewer
multiplications still, but they round worse, and their weights take more time to fetch than the arithmetic saves.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from referee.rules.state import Array

_FINITE_POINTS = (0.0, 1.0, -1.0, 2.0, -0.5)
"""A piece takes as many as it needs from the start, and then infinity. These round better than the usual ±2."""


@dataclass(frozen=True)
class BoardTiling:
    """A square board, each of whose lines is cut into `pieces` of so many cells.

    A *element* is one point of one piece, along each of the two axes. The convolution multiplies once for each element.
    """

    pieces: tuple[int, ...]

    @property
    def side(self) -> int:
        return sum(self.pieces)

    @property
    def spots(self) -> int:
        return len(self.input_matrix) ** 2

    @cached_property
    def input_matrix(self) -> Array:
        """From the cells of a line to its values at each piece's points."""
        rows, start = [], 0
        for piece in self.pieces:
            for coefficients in _interpolation(piece):
                rows.append(np.zeros(self.side + 2))
                rows[-1][start : start + piece + 2] = coefficients
            start += piece
        return np.array(rows)[:, 1:-1]  # The border holds zeros.

    @cached_property
    def filter_matrix(self) -> Array:
        """From the nine taps of a filter to its value at each two points."""
        line = _powers(max(self.pieces), 3)
        return np.kron(line, line)

    @cached_property
    def output_matrix(self) -> Array:
        """From the products of a line to its cells."""
        matrix, cell, point = np.zeros(self.input_matrix.T.shape), 0, 0
        for piece in self.pieces:
            matrix[cell : cell + piece, point : point + piece + 2] = _powers(piece, piece).T
            cell, point = cell + piece, point + piece + 2
        return matrix

    @cached_property
    def filter_rows(self) -> Array:
        """For each element, the row of `filter_matrix` that it is multiplied by."""
        infinity = max(self.pieces) + 1
        points = np.array([point for piece in self.pieces for point in (*range(piece + 1), infinity)])
        return np.ravel(points[:, None] * (infinity + 1) + points)


def _powers(piece: int, count: int) -> Array:
    """From the `count` coefficients of a polynomial to its values at the points of a piece."""
    finite = [[point**power for power in range(count)] for point in _FINITE_POINTS[: piece + 1]]
    return np.array([*finite, [0.0] * (count - 1) + [1.0]])


def _interpolation(piece: int) -> list[Array]:
    """For each point of a piece, the coefficients of the polynomial that is 1 there and 0 at the other points."""
    points, polynomials = _FINITE_POINTS[: piece + 1], []
    for point in points:
        others = [other for other in points if other != point]
        polynomials.append(np.append(np.poly(others)[::-1] / math.prod(point - other for other in others), 0))
    return [*polynomials, np.poly(points)[::-1]]


TILINGS = {tiling.side: tiling for tiling in (BoardTiling((3, 3)), BoardTiling((4, 3)))}
"""The tiling for each width of board. The arena's own networks have 6, and the reference's have 7."""
