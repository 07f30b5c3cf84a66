"""The network input encoding `reference`: PathogenEngine's 809-byte observation, arranged as 24 padded 7×7 planes."""

import numpy as np

from players.networks.encoding.grids import Grid
from referee.rules.observation import observe_all
from referee.rules.state import Array
from referee.types import OBSERVATION_SIZE

SIDE = 7
GRIDS = (Grid.BOARD,) * 8 + (Grid.COMPASS,) * 5 + (Grid.BOARD,) * 11
PLANES = len(GRIDS)


def _sources() -> Array:
    """Return an array [7, 7, 24] with each input element's index in the observation, or −1 for padding."""
    sources, offset = np.full((SIDE, SIDE, PLANES), -1), 0
    for plane, width in enumerate(grid.side for grid in GRIDS):
        sources[1 : width + 1, 1 : width + 1, plane] = offset + np.arange(width * width).reshape(width, width)
        offset += width * width
    return sources


SOURCES = _sources()


def observations(states: Array) -> Array:
    """Return the uint8 observations [N, 809] of a `STATE` array [N]."""
    out = np.empty((len(states), OBSERVATION_SIZE), np.uint8)
    observe_all(states, out)
    return out


def padded_planes(states: Array) -> Array:
    """Return the observations of a `STATE` array [N] as int8 planes [N, 7, 7, 24], padded with −1."""
    padded = np.full((len(states), OBSERVATION_SIZE + 1), -1, np.int8)
    padded[:, :-1] = observations(states)
    return padded.take(SOURCES, axis=1)


def encode(states: Array) -> tuple[Array, ...]:
    """Encode a `STATE` array [N] as a tuple of one float32 array [N, 7, 7, 24], padded with −1."""
    return (padded_planes(states).astype(np.float32),)
