"""What a device must show before it plays: the CPU's outputs and, if the choice is the arena's, more than its speed."""

import time
from collections.abc import Callable

import numpy as np

from players.networks.encoding.inputs import encoder_for, input_rows
from players.networks.layout import Layout
from players.networks.positions import varied_positions
from referee.rules.state import Array
from referee.types import ACTIONS

TOLERANCES = {"fp32": 5e-4, "bf16": 0.1}
"""The largest difference allowed in an output, relative to the largest logit. TF32 would exceed the one for fp32."""
_LARGEST_LOGIT = 100
"""Beyond this, a logit is taken to be a mask, and does not count towards the scale."""


def sample_rows(layout: Layout, count: int) -> Array:
    """Return input rows [count, width] of positions from every phase of a game."""
    states = varied_positions().states
    return input_rows(encoder_for(layout)(states.take(np.arange(count), mode="wrap")))


def disagreement(outputs: Array, expected: Array, tolerance: float = TOLERANCES["fp32"]) -> str | None:
    """Describe how two arrays of output rows [N, 62] differ, or return None if they agree within rounding."""
    logits = np.abs(expected[:, :ACTIONS])
    scale = float(logits[logits < _LARGEST_LOGIT].max(initial=1))
    is_close = np.isclose(outputs, expected, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    return None if is_close.all() else f"its outputs are off by up to {np.abs(outputs - expected)[~is_close].max():.2g}"


def positions_per_second(evaluate: Callable[[], object], positions: int) -> float:
    """Time a function that evaluates so many positions. The best of three calls counts, as the first warms up."""

    def seconds() -> float:
        began = time.perf_counter()
        evaluate()
        return time.perf_counter() - began

    return positions / min(seconds() for _ in range(3))
