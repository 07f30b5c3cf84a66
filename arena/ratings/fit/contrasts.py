"""Linear contrasts: the differences between fitted parameters that get a value and a confidence interval.

A contrast is a weight vector c over the parameters θ of the rating model, and its value is c·θ. For the difference
between entrants A and B, c is +1 at A and −1 at B. docs/ratings.md uses the same notation.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from arena.ratings.fit.model import Array


@dataclass(frozen=True, slots=True)
class Contrasts:
    """A batch of contrasts of the form scale × (parameter − baseline), where a baseline is a weighted mean.

    This is a compact form of a matrix of shape [contrasts, parameters]. With thousands of entrants, multiplying by the
    dense matrix would be too slow.

    Attributes:
        parameter: Shape [contrasts], int. The index of each contrast's parameter.
        baseline: Shape [contrasts], int. The row of `baselines` that each contrast subtracts.
        scale: Shape [contrasts]. The factor that multiplies each difference.
        baselines: Sparse, shape [baselines, parameters]. Each row holds the weights of one baseline.
    """

    parameter: Array
    baseline: Array
    scale: Array
    baselines: sparse.csr_array

    @classmethod
    def between(cls, first: Array, second: Array, parameters: int) -> Self:
        """Return the pairwise differences θ[first[i]] − θ[second[i]] of the parameters θ.

        Args:
            first: Shape [contrasts], int. The indices of the parameters that are added.
            second: Shape [contrasts], int. The indices of the parameters that are subtracted.
            parameters: The number of parameters in the model.
        """
        return cls(first, second, np.ones(len(first)), sparse.csr_array(sparse.identity(parameters)))

    @classmethod
    def from_zero(cls, chosen: Array, parameters: int) -> Self:
        """Return contrasts that each select one parameter and subtract nothing.

        Args:
            chosen: Shape [contrasts], int. The indices of the parameters.
            parameters: The number of parameters in the model.
        """
        return cls(chosen, np.zeros_like(chosen), np.ones(len(chosen)), sparse.csr_array((1, parameters)))

    @classmethod
    def from_others(cls, chosen: Array, baseline: Array, weights: Array) -> Self:
        """Return the difference of each chosen parameter from the weighted mean of the other members of its baseline.

        The parameter's own weight is removed from the baseline, and the remaining weights are renormalized. A parameter
        that is its entire baseline, as an anchor is, gets a contrast of zero.

        Args:
            chosen: Shape [contrasts], int. The indices of the parameters.
            baseline: Shape [contrasts], int. The row of `weights` that each parameter is measured against.
            weights: Shape [baselines, parameters]. Each row that is used sums to 1.
        """
        others = 1 - weights[baseline, chosen]
        return cls(chosen, baseline, 1 / np.where(others > 0, others, 1), sparse.csr_array(weights))

    def __len__(self) -> int:
        return len(self.parameter)

    def __getitem__(self, which: slice | Array) -> Self:
        return replace(self, parameter=self.parameter[which], baseline=self.baseline[which], scale=self.scale[which])

    def __matmul__(self, values: Array) -> Array:
        """Apply the contrasts to a vector or matrix, as `self.dense() @ values` would.

        Args:
            values: Shape [parameters] or [parameters, columns].

        Returns:
            Shape [contrasts] or [contrasts, columns], in the unit of `values`.
        """
        used, index = np.unique(self.baseline, return_inverse=True)
        differences = values[self.parameter] - (self.baselines[used] @ values)[index]
        scaled: Array = (differences.T * self.scale).T
        return scaled

    def dense(self) -> Array:
        """Return the contrasts as a dense weight matrix of shape [contrasts, parameters]."""
        matrix: Array = -self.baselines[self.baseline].toarray()
        matrix[np.arange(len(self)), self.parameter] += 1
        matrix *= self.scale[:, None]
        return matrix

    def variances(self, covariance: Array) -> Array:
        """Compute the variance of each contrast.

        Args:
            covariance: Shape [parameters, parameters]. The covariance of the parameters.

        Returns:
            Shape [contrasts], in the unit of `covariance`.
        """
        with_baselines = self.baselines @ covariance
        of_baselines = self.baselines.multiply(with_baselines).sum(1)
        own, shared = covariance.diagonal()[self.parameter], with_baselines[self.baseline, self.parameter]
        variances: Array = np.maximum(own - 2 * shared + of_baselines[self.baseline], 0) * self.scale**2
        return variances
