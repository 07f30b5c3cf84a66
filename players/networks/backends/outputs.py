"""The last step of every evaluation: from a device's output rows to checked logits and values. It needs no torch."""

import numpy as np

from players.networks.layout import Conventions, ValueFor
from referee.rules.state import DOCTOR, Array
from referee.support.errors import ArenaError
from referee.types import ACTIONS

OUTPUT_WIDTH = ACTIONS + 1
"""An output row holds a position's 61 logits, then its value."""
VALUE_SIGNS: dict[ValueFor, tuple[int, int]] = {
    "mover": (1, 1),
    "opponent": (-1, -1),
    "doctor": (1, -1),
    "plague": (-1, 1),
}
"""The factor that turns a value into the mover's, when Doctor is to move and when Plague is."""


def logits_and_values(rows: Array, states: Array, conventions: Conventions | None) -> tuple[Array, Array]:
    """Split output rows into logits, and values for the side to move.

    Args:
        rows: Shape [N, 62]. The value in the last column is for the side that `conventions` names.
        states: Shape [N]. The positions. The mover is read from these, as an observation does not always show it.
        conventions: The network's conventions, or None for the arena's own.

    Returns:
        Logits [N, 61], and values [N] from −1 to 1.

    Raises:
        ArenaError: If an output is NaN or infinite.
    """
    check_finite(rows)
    values = np.minimum(np.maximum(rows[:, ACTIONS], -1), 1)
    if conventions is not None:
        values *= np.where(states["mover"] == DOCTOR, *VALUE_SIGNS[conventions.value_for])
    return np.ascontiguousarray(rows[:, :ACTIONS]), values


def check_finite(*outputs: Array) -> None:
    if not all(np.isfinite(output).all() for output in outputs):
        raise ArenaError("the network's output holds NaN or infinity")
