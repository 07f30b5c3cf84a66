"""The Muon optimiser (Jordan et al., 2024), with its update scaled to match AdamW's as in Liu et al., 2025.

`torch.optim.Muon` is not used because it does not accept convolution weights, and because it computes in bf16, which
takes a third of a training step's time on most CPUs.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_ADAM_STEP = 0.2
"""The typical root mean square of an AdamW update at a learning rate of 1."""
_MAX_LINEAR_RANK = 256
"""The largest min(rows, columns) of a linear layer that Muon optimises.

Orthogonalizing the update of a larger layer would cost many times as much as computing its gradient.
"""


def suits_muon(weight: Tensor) -> bool:
    """Return whether Muon, rather than AdamW, should optimise a parameter.

    The parameter must have more than one output (its first dimension). It must also be either a convolution kernel, or
    a matrix whose shorter side is at most `_MAX_LINEAR_RANK`.
    """
    if weight.dim() < 2 or len(weight) == 1:
        return False
    return weight.dim() > 2 or min(weight.shape) <= _MAX_LINEAR_RANK


class Muon(torch.optim.Optimizer):
    """The Muon optimiser: SGD with Nesterov momentum, in which each weight matrix's update is orthogonalized.

    The learning rate starts at 0, and the caller sets it through `param_groups`.

    Args:
        matrices: The parameters, each of shape [outputs, ...]. Dimensions after the first are flattened into one.
        weight_decay: The coefficient of decoupled weight decay.
    """

    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__([{"params": list(matrices)}], {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            update = _orthogonal(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * _ADAM_STEP * max(update.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """Approximately orthogonalize a matrix [rows, columns] by Newton-Schulz iteration.

    The result has the same shape and about the same singular vectors, with all singular values near 1.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
