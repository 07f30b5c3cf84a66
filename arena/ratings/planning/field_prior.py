"""The hierarchical prior on the strengths of the contenders: the entrants among which `arena best` chooses.

    θ = B a + s + d

    θ   the contenders' strengths, in natural log-odds
    a   the values of each training run's trend at its knots, which follow a Gaussian process. One further entry is
        the mean strength of the contenders that are in no run
    B   the linear interpolation from the knots to the contenders
    s   each contender's own scatter, independent and Gaussian
    d   zero for all contenders except at most one *outlier*, which is stronger than its trend by a half-normal amount

The sizes of the trends and of the scatter are not known, so each has a grid of equally likely values. Without the
outlier term, one exceptional checkpoint could be dropped early just because those before and after it are weak. See
docs/best.md.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from scipy import linalg

from arena.ratings.fit.model import ELO, Array

OUTLIER_CHANCE, OUTLIER_SD = 0.8, 130.0 / ELO
"""The prior probability that one contender is far above its run's trend, and the scale of that lead in log-odds."""
_MIN_RUN = 5
"""The fewest checkpoints that a training run needs in the comparison for the prior to model its Elo curve."""
_SCATTERS = (8.0, 15.0, 25.0, 40.0, 65.0, 120.0)
"""The grid of values for the sd, in Elo, of checkpoints about their training run's trend."""
_SPREADS = (15.0, 35.0, 80.0, 200.0, 500.0)
"""The grid of values for the sd, in Elo, among the contenders that belong to no run with a trend."""
_AMPLITUDES, _RUN_OFFSETS = (15.0, 60.0, 200.0, 600.0), (40.0, 400.0)
"""Two grids of prior standard deviations, in Elo.

The first is for how much a training run's Elo varies along the run. The second is for how much whole runs differ.
"""
_MEAN_SD = 1000.0
"""The sd in Elo of the contenders' mean strength, which is wide enough to be uninformative."""
_MAX_KNOTS, _MIN_KNOTS, _KNOTS_IN_ALL = 16, 3, 120
_EARLY_PHASE = 0.1
"""The fraction of a training run that counts as its early phase, in which strength changes fastest.

The prior stretches that phase by measuring time as log(1 + progress / _EARLY_PHASE).
"""


class FieldPrior:
    """The prior on the strengths of n contenders. Their runs' trends are piecewise linear, with m knots in all.

    Args:
        names: The contenders.
        runs: Each training run's checkpoints in order. Any that are not contenders are ignored.

    Attributes:
        names: As given.
        basis: Shape [n, m]. The matrix B.
        kernels: Shape [kernels, m, m]. The grid of covariances of the knots, in squared log-odds.
        scatters: Shape [settings, n]. The grid of each contender's own variance, in squared log-odds.
        loose_precision: Shape [n, n]. The precision matrix of a single wide Gaussian prior. It is used to fit the
            strengths at which Laplace's method takes its quadratic approximation of the log-likelihood.
    """

    def __init__(self, names: Sequence[str], runs: Sequence[Sequence[str]]) -> None:
        self.names = list(names)
        number = {name: index for index, name in enumerate(names)}
        members = [own for run in runs if len(own := [number[name] for name in run if name in number]) >= _MIN_RUN]
        most = int(np.clip(_KNOTS_IN_ALL // max(len(members), 1), _MIN_KNOTS, _MAX_KNOTS))
        knots = [np.linspace(0, 1, min(len(own), most)) for own in members]
        blocks = []
        for own, at in zip(members, knots, strict=True):
            block, time = np.zeros((len(names), len(at))), _warped(np.linspace(0, 1, len(own)))
            block[own] = np.stack([np.interp(time, at, unit) for unit in np.eye(len(at))], 1)
            blocks.append(block)
        has_trend = np.isin(np.arange(len(names)), [index for own in members for index in own])
        self.basis: Array = np.hstack([*blocks, ~has_trend[:, None] * 1.0])

        shapes = list(product((_rough, _smooth), _AMPLITUDES, _RUN_OFFSETS[len(members) < 2 :]))
        self.kernels: Array = np.array([_kernel(knots, *each) for each in (shapes if members else shapes[-1:])])
        sds = product(_SCATTERS if members else _SCATTERS[:1], _SPREADS[:1] if has_trend.all() else _SPREADS)
        self.scatters: Array = np.array([np.where(has_trend, *each) / ELO for each in sds]) ** 2
        trends = self.basis @ _kernel(knots, _rough, _AMPLITUDES[-1], _RUN_OFFSETS[-1]) @ self.basis.T
        self.loose_precision: Array = linalg.inv(trends + np.diag(np.where(has_trend, 70 / ELO, 200 / ELO) ** 2))


def _warped(progress: Array) -> Array:
    """Map training progress from [0, 1] onto [0, 1] logarithmically, stretching the early phase: 0.1 becomes 0.29."""
    time: Array = np.log1p(progress / _EARLY_PHASE) / np.log1p(1 / _EARLY_PHASE)
    return time


def _rough(distance: Array) -> Array:
    """Return the Matérn 1/2 correlation, which lets a trend turn suddenly."""
    correlation: Array = np.exp(-distance / 2)
    return correlation


def _smooth(distance: Array) -> Array:
    """Return the Matérn 3/2 correlation."""
    correlation: Array = (1 + 2 * distance) * np.exp(-2 * distance)
    return correlation


def _kernel(knots: Sequence[Array], correlation: Callable[[Array], Array], amplitude: float, offset: float) -> Array:
    """Return the prior covariance of the knots of all training runs' piecewise linear Elo curves.

    Args:
        knots: For each run, the times of its knots, from 0 to 1.
        correlation: Maps the distance between two knots of one run to their correlation.
        amplitude: The sd in Elo of a curve's variation along its run.
        offset: The sd in Elo of a constant that shifts a whole run.

    Returns:
        Shape [m, m], in squared log-odds. The last row and column are for the mean of the entrants that have no curve.
    """
    blocks = [amplitude**2 * correlation(np.abs(at[:, None] - at)) + offset**2 for at in knots]
    covariance: Array = (linalg.block_diag(*blocks, [[_RUN_OFFSETS[-1] ** 2]]) + _MEAN_SD**2) / ELO**2
    return covariance
