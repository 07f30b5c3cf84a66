"""Gaussian process regression of ratings on training progress.

The method is that of Rasmussen and Williams, "Gaussian Processes for Machine Learning" (2006), chapters 2 and 5:

    y = f(x) + s + e

    y   the fitted ratings of a run's checkpoints, in Elo
    x   their progress, scaled to run from 0 to 1
    f   the trend, a Gaussian process with an unknown mean and a Matérn kernel
    s   each checkpoint's own scatter about the trend, independent and with sd τ
    e   the errors of the ratings, with the covariance C that the joint fit gives

A run has too few checkpoints to fix the hyperparameters, so they are integrated out over a grid, each setting weighted
by its prior and its marginal likelihood. The result is the Gaussian with that mixture's mean and covariance.

To keep long runs quick, f is represented by its values at some dozens of knots, and is linear between them: f(x) = B a.
With Σ = C + τ²I, G = BᵀΣ⁻¹B, b = BᵀΣ⁻¹y and the kernel matrix K of the knots, the posterior of a has the covariance
P = (I + K G)⁻¹ K and the mean P b.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from arena.ratings.fit.model import Array
from arena.ratings.tables.table import MAX_GAUSSIAN_SD

_SCATTERS = np.array([4.0, 10.0, 22.0, 50.0, 120.0])
_SCATTER_PRIOR = np.array([0.4, 0.4, 0.18, 0.019, 0.001])
"""The grid of τ, the sd in Elo of a checkpoint's scatter about the trend, and the prior probability of each value."""
_AMPLITUDES = 10.0 * 2.5 ** np.arange(7)
_AMPLITUDE_PRIOR = np.array([0.17, 0.17, 0.2, 0.2, 0.17, 0.08, 0.01])
"""The grid of the kernel's standard deviation, from 10 to about 2,400 Elo, and the prior probability of each value."""
_LENGTH_SCALE_PRIOR = {0.15: 0.002, 0.5: 0.04, 1.5: 0.45, 4.0: 0.498}
"""The prior probability of each Matérn 3/2 length scale, in units of the run's length. It decides how the trend is
interpolated across a wide gap between checkpoints.
"""
_ROUGH_PRIOR = 0.01
"""The prior probability of the Matérn 1/2 kernel, which can follow a sudden change."""
_EARLY_PHASE = 0.05
"""The fraction of a training run that counts as its early phase, in which strength changes fastest.

Half of the kernels stretch that phase, by taking log(1 + x / _EARLY_PHASE) as their input instead of the progress x.
"""
_MEAN_SD = 3000.0
"""The prior sd, in Elo, of the trend's constant offset from the median rating. It is wide enough to be
uninformative.
"""
_RISE_SD = 1500.0
"""The prior sd, in Elo, of a steady rise that is added to every kernel if most of a run's ratings are vague.

Much of the prior's weight is on nearly flat runs. With very few games that weight, and not the games, would decide.
"""
_MAX_DATA_KNOTS, _EVEN_KNOTS = 24, 17


@dataclass(frozen=True, slots=True)
class Curve:
    """The Gaussian posterior of a trend, as a piecewise linear function with m knots.

    Attributes:
        knots: Shape [m]. Increasing values of training progress, in the caller's unit.
        mean: Shape [m]. The posterior mean at the knots, in Elo.
        covariance: Shape [m, m]. The posterior covariance at the knots, in Elo squared.
        smoother: Shape [m, n]. The linear map from the n ratings to `mean`, which is needed for the covariance between
            two runs' trends.
    """

    knots: Array
    mean: Array
    covariance: Array
    smoother: Array

    def weights_at(self, progress: Array | float) -> Array:
        """Return the interpolation weights that evaluate the trend, which is constant beyond its ends.

        Args:
            progress: Shape [points], or a scalar for one point. In the unit of `knots`.

        Returns:
            Shape [points, m].
        """
        return _interpolation(np.atleast_1d(progress), self.knots)

    def estimate(self, weights: Array) -> tuple[Array, Array]:
        """Compute the posterior of some weighted sums of the trend's values at the knots.

        Args:
            weights: Shape [k, m].

        Returns:
            The means and the standard deviations in Elo, each of shape [k].
        """
        variances = ((weights @ self.covariance) * weights).sum(1)
        return weights @ self.mean, np.sqrt(np.maximum(variances, 0))


def fit_curve(progress: Array, elo: Array, covariance: Array) -> Curve:
    """Fit a smooth trend to a run's ratings by Gaussian process regression.

    Args:
        progress: Shape [n]. The training progress at each checkpoint, in any unit and at any spacing.
        elo: Shape [n]. The checkpoints' ratings.
        covariance: Shape [n, n]. The covariance of the ratings' errors, in Elo squared.

    Returns:
        The posterior of the trend, with the hyperparameters integrated out.
    """
    knots = _choose_knots(progress)
    basis, centre = _interpolation(progress, knots), float(np.median(elo))
    rise_sd = _RISE_SD if np.median(covariance.diagonal()) > MAX_GAUSSIAN_SD**2 else 0.0
    kernels, kernel_prior = _kernel_matrices((knots - knots[0]) / (np.ptp(knots) or 1), rise_sd)
    identity, centred = np.eye(len(knots)), elo - centre
    log_weights, means, covariances, projections = [], [], [], []
    for scatter, prior in zip(_SCATTERS, _SCATTER_PRIOR, strict=True):
        factor = linalg.cho_factor(covariance + scatter**2 * np.eye(len(elo)))
        projection = linalg.cho_solve(factor, basis).T  # BᵀΣ⁻¹
        system, data = identity + kernels @ (projection @ basis), projection @ centred
        posterior = np.linalg.solve(system, kernels)
        misfit = centred @ linalg.cho_solve(factor, centred) - (posterior @ data) @ data
        log_determinant = np.linalg.slogdet(system)[1] + 2 * np.log(factor[0].diagonal()).sum()
        log_weights.append(np.log(prior * kernel_prior) - (misfit + log_determinant) / 2)
        means.append(posterior @ data)
        covariances.append(posterior)
        projections.append(projection)

    weights = special.softmax(np.array(log_weights))  # [scatters, kernels]
    mean = np.einsum("sk,skm->m", weights, np.array(means))
    deviations = (np.array(means) - mean).reshape(-1, len(knots))
    by_scatter = np.einsum("sk,skij->sij", weights, np.array(covariances))
    between_settings = (deviations.T * weights.ravel()) @ deviations
    smoother = (by_scatter @ np.array(projections)).sum(0)
    return Curve(knots, centre + mean, by_scatter.sum(0) + between_settings, smoother)


def _choose_knots(progress: Array) -> Array:
    """Return sorted knots, of shape [m], for checkpoints at `progress`, of shape [n].

    There is a knot at each checkpoint, or at an even sample of them if there are many. More knots fill any wide gaps.
    """
    distinct = np.unique(progress)
    sample = distinct[np.unique(np.linspace(0, len(distinct) - 1, _MAX_DATA_KNOTS).round().astype(int))]
    even = np.linspace(sample[0], sample[-1], _EVEN_KNOTS)
    is_in_a_gap = np.abs(even[:, None] - sample).min(1) > (even[1] - even[0]) / 2
    return np.sort(np.concatenate([sample, even[is_in_a_gap]])).astype(float)


def _interpolation(points: Array, knots: Array) -> Array:
    """Return the matrix, of shape [points, knots], that linearly interpolates values at `knots` to `points`."""
    return np.stack([np.interp(points, knots, unit) for unit in np.eye(len(knots))], 1)


def _kernel_matrices(x: Array, rise_sd: float) -> tuple[Array, Array]:
    """Compute the kernel matrix for each hyperparameter setting on the grid.

    Args:
        x: Shape [m]. The knots, scaled to run from 0 to 1.
        rise_sd: The prior sd, in Elo, of the rise of a straight line that is added to the trend.

    Returns:
        The kernel matrices (shape [kernels, m, m], in Elo squared) and their prior probabilities (shape [kernels]).
    """
    shapes, priors = [], []
    for inputs in (x, np.log1p(x / _EARLY_PHASE) / np.log1p(1 / _EARLY_PHASE)):
        distance = np.abs(inputs[:, None] - inputs)
        scaled = [np.sqrt(3) * distance / length for length in _LENGTH_SCALE_PRIOR]
        shapes += [np.exp(-distance / 2), *((1 + each) * np.exp(-each) for each in scaled)]
        priors += [_ROUGH_PRIOR, *_LENGTH_SCALE_PRIOR.values()]
    line = _MEAN_SD**2 + rise_sd**2 * np.outer(x - 0.5, x - 0.5)
    matrices = np.array([amplitude**2 * shape + line for shape in shapes for amplitude in _AMPLITUDES])
    return matrices, np.outer(priors, _AMPLITUDE_PRIOR).ravel()
