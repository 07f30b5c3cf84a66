"""Post-processing of raw network outputs into validated logits and values. This module does not import torch."""

import numpy as np

from players.networks.layout import Conventions, ValueFor
from referee.rules.state import DOCTOR, Array
from referee.support.errors import ArenaError
from referee.types import ACTIONS

OUTPUT_WIDTH = ACTIONS + 1
"""The width of an *output row*, which holds one position's 61 policy logits followed by its value."""
VALUE_SIGNS: dict[ValueFor, tuple[int, int]] = {
    "mover": (1, 1),
    "opponent": (-1, -1),
    "doctor": (1, -1),
    "plague": (-1, 1),
}
"""For each perspective that a network's value can have, the signs that convert it to the side to move's perspective.

The first sign applies when Doctor is to move, and the second when Plague is.
"""


def logits_and_values(rows: Array, states: Array, conventions: Conventions | None) -> tuple[Array, Array]:
    """Split a network's joined outputs into policy logits and values for the side to move.

    Args:
        rows: Shape [N, 62]. The value in the last column has the perspective that `conventions` gives.
        states: Shape [N], dtype `STATE`. The side to move is read from these, because an observation does not always
            show it.
        conventions: The network's output conventions, or None if the value is already for the side to move.

    Returns:
        The logits [N, 61], and the values [N] clipped to [−1, 1].

    Raises:
        ArenaError: If an output is NaN or infinite.
    """
    check_finite(rows)
    values = np.minimum(np.maximum(rows[:, ACTIONS], -1), 1)
    if conventions is not None:
        values *= np.where(states["mover"] == DOCTOR, *VALUE_SIGNS[conventions.value_for])
    return np.ascontiguousarray(rows[:, :ACTIONS]), values


def check_finite(*outputs: Array) -> None:
    """Raise `ArenaError` if any of the arrays contains NaN or infinity."""
    if not all(np.isfinite(output).all() for output in outputs):
        raise ArenaError("the network's output holds NaN or infinity; check whether its training diverged")
