"""Per-set-up sums for the cluster-robust sandwich variance (Liang and Zeger, 1986).

A *set-up* is a starting position, whose games form one cluster. A *contrast* is a weighted sum of the ratings. For game
g on set-up s, y_g is Doctor's score, p_g is its fitted expectation, and the *leverage* h_g is how far one more point
for Doctor moves a contrast. As in docs/ratings.md:

    S   = Σ_s (Σ_g∈s (y_g − p_g) h_g)²     the sandwich estimate
    w_s = Σ_g∈s p_g (1 − p_g) h_g²         the weight of set-up s
    G   = (Σ_s w_s)² / Σ_s w_s²            the effective number of set-ups
"""

import numpy as np
from scipy import sparse

from arena.ratings.fit.model import Array, RatingModel


class SetupSums:
    """The games' residuals and variances, summed by set-up and pairing, for computing clustered variances.

    Args:
        model: The games.
        expected: Shape [pairings]. Doctor's fitted score, from 0 to 1.
    """

    def __init__(self, model: RatingModel, expected: Array) -> None:
        by_game, where = expected[model.pairing], (model.games.setup, model.pairing)
        self._residuals, self._residual_repeats = _distinct_rows(model.games.score - by_game, where)
        self._variances, self._variance_repeats = _distinct_rows(by_game * (1 - by_game), where)

    def squared_scores(self, leverage: Array) -> Array:
        """Compute the sandwich estimate: the sum over set-ups of the square of their residuals' effect on a contrast.

        Args:
            leverage: Shape [pairings, contrasts], float32. How far one more point for Doctor moves each contrast.

        Returns:
            Shape [contrasts], in squared log-odds.
        """
        squares: Array = self._residual_repeats @ (self._residuals @ leverage) ** 2
        return squares.astype(float)

    def effective_number(self, leverage_squared: Array) -> Array:
        """Compute the effective number of set-ups (starting positions) behind an estimate.

        It is (Σw)² / Σw², where w is a set-up's share of the estimate's variance.

        Args:
            leverage_squared: Shape [pairings, contrasts], float32. The square of `leverage` in `squared_scores`.

        Returns:
            Shape [contrasts]. Zero for a contrast that has no variance.
        """
        weights = self._variances @ leverage_squared
        # Normalize before squaring, since the squares of the raw weights may be outside the range of float32.
        weights /= np.maximum(self._variance_repeats @ weights, 1e-30)
        concentration = (self._variance_repeats @ weights**2).astype(float)
        number: Array = np.divide(1, concentration, out=np.zeros_like(concentration), where=concentration > 0)
        return number


def _distinct_rows(values: Array, where: tuple[Array, Array]) -> tuple[sparse.csc_array, Array]:
    """Sum values into a sparse matrix, and return its distinct rows with their counts.

    When each pair of games has its own set-up, the rows of one pairing differ only by their results, so few rows are
    distinct. Rows are compared by their dot product with one fixed random vector.

    Args:
        values: Shape [games].
        where: The row (set-up) and the column (pairing) of each value, each of shape [games].

    Returns:
        The distinct rows (sparse, shape [rows, pairings]) and how often each occurs (shape [rows]), both float32.
    """
    matrix = sparse.csr_array((values, where))
    fingerprints = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    _, firsts, repeats = np.unique(fingerprints, return_index=True, return_counts=True)
    order = np.argsort(firsts)
    # In CSC format, a matrix product reads the large `leverage` array once and in order, which halves its time.
    return sparse.csc_array(matrix[firsts[order]], dtype=np.float32), repeats[order].astype(np.float32)
