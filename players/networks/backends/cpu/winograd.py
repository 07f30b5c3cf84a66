"""The transform matrices of Winograd's minimal filtering algorithm, for a 3×3 convolution of a whole zero-padded board.

The notation follows Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016): Y = Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d
B)]A for a filter g and an input d. Here Bᵀ is `input_matrix`, G ⊗ G is `filter_matrix`, and Aᵀ is `output_matrix`.

Along one axis, F(m, 3) computes m outputs of a three-tap filter with m + 2 multiplications, one per interpolation
point. A line of 7 cells is split into tiles of 4 and 3 cells, which takes 11 multiplications instead of 21. Along both
axes, that is 121 instead of 441.

The tiles share their interpolation points, so one transformed filter serves them all. Longer tiles would need even
fewer multiplications, but they have larger rounding errors, and loading their larger weights costs more time than the
arithmetic saves.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from referee.rules.state import Array

_FINITE_POINTS = (0.0, 1.0, -1.0, 2.0, -0.5)
"""The interpolation points of Winograd's algorithm.

A 1-D tile of m cells uses the first m + 1 of them, and the point at infinity. The points 2 and −0.5 give smaller
rounding errors than the usual ±2.
"""


@dataclass(frozen=True)
class BoardTiling:
    """A Winograd tiling of a square board, with its transform matrices.

    Along one axis the tiles have P interpolation points in total, so a transformed board has P × P *elements*. The
    convolution does one multiplication per element, input channel and output channel.

    Attributes:
        pieces: The lengths, in cells, of the tiles into which each row and column is split, such as (4, 3).
    """

    pieces: tuple[int, ...]

    @property
    def side(self) -> int:
        return sum(self.pieces)

    @property
    def elements(self) -> int:
        """The number of Winograd-domain elements in one transformed board."""
        return len(self.input_matrix) ** 2

    @cached_property
    def input_matrix(self) -> Array:
        """The 1-D input transform Bᵀ of all tiles together, with shape [total interpolation points, side]."""
        rows, start = [], 0
        for piece in self.pieces:
            for coefficients in _interpolation(piece):
                rows.append(np.zeros(self.side + 2))
                rows[-1][start : start + piece + 2] = coefficients
            start += piece
        return np.array(rows)[:, 1:-1]  # Drop the columns for the zero padding.

    @cached_property
    def filter_matrix(self) -> Array:
        """The 2-D filter transform G ⊗ G for a flattened 3×3 filter, with shape [(longest tile + 2)², 9]."""
        line = _powers(max(self.pieces), 3)
        return np.kron(line, line)

    @cached_property
    def output_matrix(self) -> Array:
        """The 1-D output transform Aᵀ of all tiles together, with shape [side, total interpolation points]."""
        matrix, cell, point = np.zeros(self.input_matrix.T.shape), 0, 0
        for piece in self.pieces:
            matrix[cell : cell + piece, point : point + piece + 2] = _powers(piece, piece).T
            cell, point = cell + piece, point + piece + 2
        return matrix

    @cached_property
    def filter_rows(self) -> Array:
        """For each Winograd-domain element, in row-major order, the row of `filter_matrix` that gives its weight."""
        infinity = max(self.pieces) + 1
        points = np.array([point for piece in self.pieces for point in (*range(piece + 1), infinity)])
        return np.ravel(points[:, None] * (infinity + 1) + points)


def _powers(piece: int, count: int) -> Array:
    """Return the Vandermonde matrix [piece + 2, count] that evaluates a polynomial at Winograd's interpolation points.

    Args:
        piece: The length in cells of a 1-D Winograd tile, which uses `piece` + 2 points. The last point is infinity.
        count: The number of coefficients of the polynomial, which are ordered lowest degree first.
    """
    finite = [[point**power for power in range(count)] for point in _FINITE_POINTS[: piece + 1]]
    return np.array([*finite, [0.0] * (count - 1) + [1.0]])


def _interpolation(piece: int) -> list[Array]:
    """Return the Lagrange basis polynomials for a 1-D Winograd tile that is `piece` cells long.

    There is one polynomial for each of the tile's `piece` + 2 interpolation points, with the point at infinity last.
    Each is an array of `piece` + 2 coefficients, lowest degree first.
    """
    points, polynomials = _FINITE_POINTS[: piece + 1], []
    for point in points:
        others = [other for other in points if other != point]
        polynomials.append(np.append(np.poly(others)[::-1] / math.prod(point - other for other in others), 0))
    return [*polynomials, np.poly(points)[::-1]]


TILINGS = {tiling.side: tiling for tiling in (BoardTiling((3, 3)), BoardTiling((4, 3)))}
"""The Winograd tiling for each input width: 6 for the arena's networks, and 7 for PathogenEngine's."""
