"""Telling whether a network's weights are still as an initialiser drew them."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

_KOLMOGOROV_LIMIT = 2.7
"""A true sample's Kolmogorov-Smirnov statistic, times the root of its size, exceeds this once in a million."""
_TRUNCATED_RMS, _TRUNCATED_MASS = 0.8796, 0.9545
"""The root mean square and the probability of a standard normal variable within ±2."""
_DISTRIBUTIONS: tuple[Callable[[Tensor], Tensor], ...] = (
    lambda size: size / math.sqrt(3),
    lambda size: torch.erf(size / math.sqrt(2)),
    lambda size: torch.erf(size * _TRUNCATED_RMS / math.sqrt(2)) / _TRUNCATED_MASS,
)
"""The distribution function of a weight's size over the root mean square: uniform, normal and truncated normal."""


def looks_untrained(parameters: Iterable[Tensor]) -> bool:
    """Return whether each tensor is constant, or passes for independent draws from a usual initialiser.

    The tests are lenient, so that an untrained network passes. One that has hardly been trained may pass too.
    """
    tensors = [tensor.detach().float() for tensor in parameters if tensor.is_floating_point() and tensor.numel() > 3]
    return bool(tensors) and all(tensor.min() == tensor.max() or _looks_drawn(tensor) for tensor in tensors)


def _looks_drawn(tensor: Tensor) -> bool:
    if tensor.min() > 0.3 or not tensor.isfinite().all():  # A norm's scales begin as ones, so these have moved.
        return False
    tensor = tensor / tensor.square().mean().sqrt()
    return _has_usual_distribution(tensor) and not _has_dominant_direction(tensor.reshape(len(tensor), -1))


def _has_usual_distribution(standardised: Tensor) -> bool:
    sizes = standardised.flatten().abs().sort().values
    ranks = (torch.arange(len(sizes)) + 0.5) / len(sizes)
    distance = min(float((distribution(sizes).clamp(max=1) - ranks).abs().max()) for distribution in _DISTRIBUTIONS)
    return distance * math.sqrt(len(sizes)) < _KOLMOGOROV_LIMIT


def _has_dominant_direction(standardised: Tensor) -> bool:
    """Return whether the largest singular value is well beyond the Marchenko-Pastur edge, as training leaves it."""
    return float(torch.linalg.matrix_norm(standardised, 2)) > sum(map(math.sqrt, standardised.shape)) + 2
