"""Checking that an inference backend, such as a GPU or int8, reproduces the outputs of the original network.

This module does not import torch.

Outputs are compared on the fixed positions of `probes`, as *output rows*: a float32 array [N, 62] with 61 policy logits
and then the value. The value is from the perspective that the network uses, which need not be the side to move.
"""

from collections.abc import Callable

import numpy as np

from players.networks.layout import Layout
from players.networks.validation.probes import in_batches, probe_states
from referee.rules.state import Array
from referee.support.errors import DeviceError, one_line
from referee.types import ACTIONS

TOLERANCES = {"fp32": 5e-4, "bf16": 0.1, "int8": 0.3}
"""The maximum output error for each precision, relative to the largest logit. TF32 would exceed the fp32 tolerance."""
KERNEL_TOLERANCES = {"fp32": 1e-4, "bf16": 0.02}
"""The maximum output error of the arena's own CPU kernels in each precision, relative to the largest logit.

These are stricter than `TOLERANCES`, since a network that fails them can still run in plain torch.
"""
_SMALLEST_MASK = 100
_LARGEST_SCALE_FOR_VALUES = 20
_RESOLVED_LOGITS = {"logits": (-np.inf, np.inf), "probabilities": (-60, np.inf), "sigmoid": (-60, 6)}
"""The range of logits that can be recovered accurately from each kind of float32 policy output.

For example, a sigmoid output is so close to 1 for logits above 6 that rounding distorts them. Logits are clipped to
this range before two backends' outputs are compared.
"""


def disagreement(
    rows: Array, expected: Array, layout: Layout | None = None, tolerance: float = TOLERANCES["fp32"]
) -> str | None:
    """Compare two batches of network outputs, in which each row is 61 policy logits followed by the value.

    Args:
        rows: Shape [N, 62]. The outputs to check.
        expected: Shape [N, 62]. The correct outputs.
        layout: The network's layout, whose policy form decides which range of logits is compared.
        tolerance: The largest difference allowed, relative to the largest logit.

    Returns:
        A phrase that gives the largest difference, or None if the arrays agree within the tolerance.
    """
    rows, expected = _comparable(rows, layout), _comparable(expected, layout)
    scale = _logit_scale(expected[:, :ACTIONS])
    scales = np.array([scale] * ACTIONS + [min(scale, _LARGEST_SCALE_FOR_VALUES)])
    is_close = np.isclose(rows / scales, expected / scales, rtol=tolerance, atol=tolerance, equal_nan=True)
    if is_close.all():
        return None
    return f"the network's outputs are off by up to {np.abs(rows[~is_close] - expected[~is_close]).max():.2g}"


def mismatch(
    evaluate: Callable[[Array], Array], expected: Array, layout: Layout, tolerance: float = TOLERANCES["fp32"]
) -> str | None:
    """Run a network on the fixed test ("probe") positions in several batch sizes, and compare it with `expected`.

    Args:
        evaluate: A function from game states [N] to output rows [N, 62].
        expected: The original network's output rows for the probe positions.
        layout: The network's layout.
        tolerance: The largest difference allowed, relative to the largest logit.

    Returns:
        A description of the difference, or of the exception that `evaluate` raised. None if the outputs agree.

    Raises:
        DeviceError: If the device is out of memory or busy, which is not the network's fault.
    """
    try:
        rows = np.concatenate([evaluate(batch) for batch in in_batches(probe_states(layout.reads_setup))])
    except DeviceError:
        raise
    except Exception as error:  # A custom network's graph can hold any operation.
        return one_line(error)
    return disagreement(rows, expected, layout, tolerance)


def _comparable(rows: Array, layout: Layout | None) -> Array:
    """Clip network outputs [N, 62] so that they can be compared.

    Values are clipped to ±1. Logits are clipped to the range in `_RESOLVED_LOGITS`, which is what the network's form of
    policy output, such as logits or probabilities, can represent accurately.
    """
    low, high = _RESOLVED_LOGITS[layout.conventions.policy_form if layout and layout.conventions else "logits"]
    return np.column_stack([rows[:, :ACTIONS].clip(low, high), rows[:, ACTIONS].clip(-1, 1)])


def _logit_scale(logits: Array) -> float:
    """Return the largest magnitude among logits [N, 61], but at least 1, as the scale for an error tolerance.

    Huge entries, such as the −1e9 that marks an illegal action, are ignored.
    """
    sizes = np.abs(logits)
    limit = max(_SMALLEST_MASK, 10 * float(np.median(np.abs(logits.max(1)))))
    return float(sizes[sizes < limit].max(initial=1))
