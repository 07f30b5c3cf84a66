"""The sums over set-ups that a clustered variance needs. docs/ratings.md has the formulas."""

import numpy as np
from scipy import sparse

from arena.ratings.fit.model import Array, RatingModel


class SetupSums:
    """Each set-up's residuals and variances, by pairing, and the sums of them for some contrasts.

    A `leverage` [pairings, contrasts] is how far a unit of score in that pairing moves each contrast.
    """

    def __init__(self, model: RatingModel, expected: Array) -> None:
        """Sum the games' residuals by starting position. `expected` is Doctor's fitted score in each pairing."""
        by_game, where = expected[model.pairing], (model.games.setup, model.pairing)
        self._residuals, self._residual_repeats = _distinct_rows(model.games.score - by_game, where)
        self._variances, self._variance_repeats = _distinct_rows(by_game * (1 - by_game), where)

    def squared_scores(self, leverage: Array) -> Array:
        """For each contrast, the sum of the squares of how far each set-up's residuals move it."""
        squares: Array = self._residual_repeats @ (self._residuals @ leverage) ** 2
        return squares.astype(float)

    def effective_number(self, leverage_squared: Array) -> Array:
        """For each contrast, (Σw)² / Σw², where w is a set-up's share of its variance. Zero if it has no variance."""
        weights = self._variances @ leverage_squared
        # Shares of the total are squared, as the squares of the weights themselves may not fit in 32 bits.
        weights /= np.maximum(self._variance_repeats @ weights, 1e-30)
        concentration = (self._variance_repeats @ weights**2).astype(float)
        number: Array = np.divide(1, concentration, out=np.zeros_like(concentration), where=concentration > 0)
        return number


def _distinct_rows(values: Array, where: tuple[Array, Array]) -> tuple[sparse.csc_array, Array]:
    """The distinct rows of the sparse matrix with these values summed at these places, and how often each occurs.

    Where each pair has its own set-up, a pairing's rows differ only by their results, so few of them are distinct.
    Rows are told apart by their product with one random vector.
    """
    matrix = sparse.csr_array((values, where))
    fingerprints = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    _, firsts, repeats = np.unique(fingerprints, return_index=True, return_counts=True)
    order = np.argsort(firsts)
    # By columns, a product reads the large `leverage` once and in order, which halves its time.
    return sparse.csc_array(matrix[firsts[order]], dtype=np.float32), repeats[order].astype(np.float32)
