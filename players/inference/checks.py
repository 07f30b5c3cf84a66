"""What a device must show before it plays: the guard's outputs and, if the choice is the arena's, the higher speed."""

import time
from collections.abc import Callable

import numpy as np

from players.networks.encoding.inputs import encoder_for, input_rows
from players.networks.guard import disagreement
from players.networks.layout import Layout
from players.networks.positions import varied_positions
from referee.rules.state import Array

__all__ = ["disagreement", "positions_per_second", "sample_rows"]


def sample_rows(layout: Layout, count: int) -> Array:
    """Return input rows [count, width] of positions from every phase of a game."""
    states = varied_positions().states
    return input_rows(encoder_for(layout)(states.take(np.arange(count), mode="wrap")))


def positions_per_second(evaluate: Callable[[], object], positions: int) -> float:
    """Time a function that evaluates so many positions. The best of three calls counts, as the first warms up."""

    def seconds() -> float:
        began = time.perf_counter()
        evaluate()
        return time.perf_counter() - began

    return positions / min(seconds() for _ in range(3))
