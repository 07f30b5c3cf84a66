"""The probe positions, on which a network's outputs are recorded when it is registered. Torch is not imported.

Stored outputs refer to these positions by their order, so the shipped file must never change.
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
"""The tiles and history of 64 positions from random games, in which every input plane of every encoding occurs."""
_BATCH_SIZES = (1, 2, 9, 16)


@cache
def probe_states(with_setup: bool = False) -> Array:
    """Return the probe positions as compiled states. Callers must not change the array.

    Args:
        with_setup: Whether to append the nine positions of one set-up, for a network that plays it.
    """
    games = [Game(tiles, history) for tiles, history in msgspec.msgpack.decode(PROBES_FILE.read_bytes())]
    if with_setup:
        games += [Game(games[0].tiles, games[0].history[:ply]) for ply in range(SETUP_ACTIONS)]
    return states_of(games)


def in_batches(positions: Array, sizes: tuple[int, ...] = _BATCH_SIZES) -> list[Array]:
    """Split positions into batches of these sizes, and one more for the rest."""
    return np.split(positions, np.cumsum(sizes))
