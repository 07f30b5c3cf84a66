"""The probe positions: fixed positions on which a network's outputs are recorded when the network is registered.

Stored outputs refer to these positions by index, so the bundled file must never change. This module does not import
torch.
"""

from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from referee import Game
from referee.game import states_of
from referee.rules.state import Array
from referee.types import SETUP_ACTIONS

PROBES_FILE = Path(__file__).with_name("probe_positions.msgpack")
"""The tiles and action history of 64 positions from random games, which exercise every plane of every input
encoding.
"""
_BATCH_SIZES = (1, 2, 9, 16)


@cache
def probe_states(with_setup: bool = False) -> Array:
    """Return the probe positions: the fixed test positions on which networks' outputs are recorded and compared.

    Args:
        with_setup: Whether to append the nine positions of one set-up phase, for a network that plays the set-up.

    Returns:
        Game states of shape [64], or [73] with the set-up. The array is cached, so callers must not modify it.
    """
    games = [Game(tiles, history) for tiles, history in msgspec.msgpack.decode(PROBES_FILE.read_bytes())]
    if with_setup:
        games += [Game(games[0].tiles, games[0].history[:ply]) for ply in range(SETUP_ACTIONS)]
    return states_of(games)


def in_batches(positions: Array, sizes: tuple[int, ...] = _BATCH_SIZES) -> list[Array]:
    """Split an array [N, ...] into consecutive batches of the given sizes, and a final batch of the remaining rows."""
    return np.split(positions, np.cumsum(sizes))
