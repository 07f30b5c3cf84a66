"""Contrasts: the differences between fitted parameters whose values and intervals are wanted."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from arena.ratings.fit.model import Array


@dataclass(frozen=True, slots=True)
class Contrasts:
    """Differences of the form scale × (a parameter − a baseline), where a baseline is a weighted mean of parameters.

    They stand for a matrix [contrasts, parameters], which for thousands of entrants is too slow to multiply whole.

    Attributes:
        parameter, baseline, scale: by contrast, the number of its parameter and of its baseline, and its factor.
        baselines: sparse [baselines, parameters], the weights.
    """

    parameter: Array
    baseline: Array
    scale: Array
    baselines: sparse.csr_array

    @classmethod
    def between(cls, first: Array, second: Array, parameters: int) -> Self:
        """Each parameter in `first` minus the one in the same place of `second`."""
        return cls(first, second, np.ones(len(first)), sparse.csr_array(sparse.identity(parameters)))

    @classmethod
    def from_zero(cls, chosen: Array, parameters: int) -> Self:
        """The chosen parameters themselves."""
        return cls(chosen, np.zeros_like(chosen), np.ones(len(chosen)), sparse.csr_array((1, parameters)))

    @classmethod
    def from_others(cls, chosen: Array, baseline: Array, weights: Array) -> Self:
        """Each chosen parameter minus its row of `weights`, with its own weight there shared out among the others.

        A parameter that is the whole of its baseline, as an anchor is, differs from it by nothing.
        """
        others = 1 - weights[baseline, chosen]
        return cls(chosen, baseline, 1 / np.where(others > 0, others, 1), sparse.csr_array(weights))

    def __len__(self) -> int:
        return len(self.parameter)

    def __getitem__(self, which: slice | Array) -> Self:
        return replace(self, parameter=self.parameter[which], baseline=self.baseline[which], scale=self.scale[which])

    def __matmul__(self, values: Array) -> Array:
        """The contrasts of a vector over the parameters, or of each column of a matrix [parameters, columns]."""
        used, place = np.unique(self.baseline, return_inverse=True)
        differences = values[self.parameter] - (self.baselines[used] @ values)[place]
        scaled: Array = (differences.T * self.scale).T
        return scaled

    def dense(self) -> Array:
        """The whole matrix [contrasts, parameters]."""
        matrix: Array = -self.baselines[self.baseline].toarray()
        matrix[np.arange(len(self)), self.parameter] += 1
        matrix *= self.scale[:, None]
        return matrix

    def variances(self, covariance: Array) -> Array:
        """Each contrast's variance, given the covariance of the parameters."""
        with_baselines = self.baselines @ covariance
        of_baselines = self.baselines.multiply(with_baselines).sum(1)
        own, shared = covariance.diagonal()[self.parameter], with_baselines[self.baseline, self.parameter]
        variances: Array = np.maximum(own - 2 * shared + of_baselines[self.baseline], 0) * self.scale**2
        return variances
