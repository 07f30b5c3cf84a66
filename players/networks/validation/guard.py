"""The guard: holding any way of running a network to the outputs that the original gave. Torch is not imported.

Outputs are compared as *rows* [N, 62] on the positions of `probes`: 61 logits, then the value for whichever side the
network has it for.
"""

from collections.abc import Callable

import numpy as np

from players.networks.layout import Layout
from players.networks.validation.probes import in_batches, probe_states
from referee.rules.state import Array
from referee.support.errors import DeviceError, one_line
from referee.types import ACTIONS

TOLERANCES = {"fp32": 5e-4, "bf16": 0.1, "int8": 0.3}
"""The largest difference allowed, relative to the largest logit, by precision. TF32 would exceed the one for fp32."""
KERNEL_TOLERANCE = 1e-4
"""The same for the CPU's kernels. It is stricter, since plain torch can take their place."""
_SMALLEST_MASK = 100
_LARGEST_SCALE_FOR_VALUES = 20
_RESOLVED_LOGITS = {"logits": (-np.inf, np.inf), "probabilities": (-60, np.inf), "sigmoid": (-60, 6)}
"""By policy form, the range in which float32 holds enough digits to give the logit back."""


def disagreement(
    rows: Array, expected: Array, layout: Layout | None = None, tolerance: float = TOLERANCES["fp32"]
) -> str | None:
    """Describe how two arrays of output rows differ, or return None if they agree within rounding."""
    rows, expected = _comparable(rows, layout), _comparable(expected, layout)
    scale = _logit_scale(expected[:, :ACTIONS])
    margins = tolerance * np.array([scale] * ACTIONS + [min(scale, _LARGEST_SCALE_FOR_VALUES)])
    is_close = np.isclose(rows, expected, rtol=tolerance, atol=margins, equal_nan=True)
    if is_close.all():
        return None
    return f"its outputs are off by up to {np.abs(rows[~is_close] - expected[~is_close]).max():.2g}"


def mismatch(
    evaluate: Callable[[Array], Array], expected: Array, layout: Layout, tolerance: float = TOLERANCES["fp32"]
) -> str | None:
    """Run a network on the probe positions, in batches of several sizes, and describe how it departs from `expected`.

    Args:
        evaluate: Maps N compiled states to output rows [N, 62].
        expected: The original network's rows for the probe positions.
        layout: The network's layout.
        tolerance: The largest difference allowed, relative to the largest logit.

    Returns:
        The difference or the failure in words, or None if the outputs agree.

    Raises:
        DeviceError: If the device is full or busy, which says nothing about the network.
    """
    try:
        rows = np.concatenate([evaluate(batch) for batch in in_batches(probe_states(layout.reads_setup))])
    except DeviceError:
        raise
    except Exception as error:  # A custom network's graph can hold any operation.
        return one_line(error)
    return disagreement(rows, expected, layout, tolerance)


def _comparable(rows: Array, layout: Layout | None) -> Array:
    low, high = _RESOLVED_LOGITS[layout.conventions.policy_form if layout and layout.conventions else "logits"]
    return np.column_stack([rows[:, :ACTIONS].clip(low, high), rows[:, ACTIONS].clip(-1, 1)])


def _logit_scale(logits: Array) -> float:
    """Return the size of the largest logit, and at least 1. One that dwarfs a usual position's best is a mask."""
    sizes = np.abs(logits)
    limit = max(_SMALLEST_MASK, 10 * float(np.median(np.abs(logits.max(1)))))
    return float(sizes[sizes < limit].max(initial=1))
