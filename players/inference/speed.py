"""Throughput measurement, with which `--device auto` chooses between a GPU and the CPU."""

import time
from collections.abc import Callable

import numpy as np

from players.networks.encoding.inputs import encoder_for, input_rows
from players.networks.layout import Layout
from players.networks.validation.trial_positions import varied_positions
from referee.rules.state import Array


def sample_rows(layout: Layout, count: int) -> Array:
    """Return a network's flattened inputs, float32 [count, row width], for sample positions from every phase of a game.

    `layout` describes the network, and gives its input encoding.
    """
    states = varied_positions().states
    return input_rows(encoder_for(layout)(states.take(np.arange(count), mode="wrap")))


def positions_per_second(evaluate: Callable[[], object], positions: int) -> float:
    """Measure the throughput of `evaluate`, a function that evaluates `positions` positions per call.

    The fastest of three calls is used, because the first call includes warm-up.
    """

    def seconds() -> float:
        began = time.perf_counter()
        evaluate()
        return time.perf_counter() - began

    return positions / min(seconds() for _ in range(3))
