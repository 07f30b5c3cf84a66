"""Statistical tests of whether a network's weights still look like a random initialisation.

Each weight tensor is scaled to a root mean square (RMS) of 1, and must pass two tests. A Kolmogorov-Smirnov test
compares the magnitudes of its elements with those of a uniform, a normal and a truncated normal distribution. Then,
with the tensor flattened to an m×n matrix, its largest singular value is compared with the Marchenko-Pastur edge √m +
√n, which is about the largest singular value of a random matrix.
"""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

_KOLMOGOROV_LIMIT = 2.7
"""The critical value of √n times the Kolmogorov-Smirnov statistic of n samples, at a significance level of 1e-6."""
_TRUNCATED_RMS, _TRUNCATED_MASS = 0.8796, 0.9545
"""The RMS of a standard normal distribution that is truncated to ±2, and the probability mass within that range."""
_DISTRIBUTIONS: tuple[Callable[[Tensor], Tensor], ...] = (
    lambda size: size / math.sqrt(3),
    lambda size: torch.erf(size / math.sqrt(2)),
    lambda size: torch.erf(size * _TRUNCATED_RMS / math.sqrt(2)) / _TRUNCATED_MASS,
)
"""The cumulative distribution function of |weight| / RMS for uniform, normal and truncated normal initialisers."""


def looks_untrained(parameters: Iterable[Tensor]) -> bool:
    """Return whether every parameter is constant, or looks like i.i.d. samples from a common initialiser.

    The tests are lenient, so that an untrained network passes. A barely trained network may pass too.

    Args:
        parameters: The network's tensors, of any shapes. Only floating-point ones with at least four elements are
            tested, and the result is False if there are none.
    """
    tensors = [tensor.detach().float() for tensor in parameters if tensor.is_floating_point() and tensor.numel() > 3]
    return bool(tensors) and all(tensor.min() == tensor.max() or _looks_drawn(tensor) for tensor in tensors)


def _looks_drawn(tensor: Tensor) -> bool:
    """Return whether a non-constant weight tensor of any shape passes both tests for a random initialisation."""
    if tensor.min() > 0.3 or not tensor.isfinite().all():  # Norm scales start at 1, so these were trained.
        return False
    tensor = tensor / tensor.square().mean().sqrt()
    return _has_usual_distribution(tensor) and not _has_dominant_direction(tensor.reshape(len(tensor), -1))


def _has_usual_distribution(standardised: Tensor) -> bool:
    """Return whether a tensor with an RMS of 1 passes the Kolmogorov-Smirnov test for one of `_DISTRIBUTIONS`."""
    sizes = standardised.flatten().abs().sort().values
    ranks = (torch.arange(len(sizes)) + 0.5) / len(sizes)
    distance = min(float((distribution(sizes).clamp(max=1) - ranks).abs().max()) for distribution in _DISTRIBUTIONS)
    return distance * math.sqrt(len(sizes)) < _KOLMOGOROV_LIMIT


def _has_dominant_direction(standardised: Tensor) -> bool:
    """Return whether a matrix [m, n] with an RMS of 1 has a singular value well above the Marchenko-Pastur edge.

    Training typically produces such a singular value, and random initialisation does not.
    """
    return float(torch.linalg.matrix_norm(standardised, 2)) > sum(map(math.sqrt, standardised.shape)) + 2
