"""The encoding `reference`: the reference engine's observation, and the padded planes that its networks make of it."""

import numpy as np

from players.networks.encoding.grids import Grid
from referee.rules.observation import observe_all
from referee.rules.state import Array
from referee.types import OBSERVATION_SIZE

SIDE = 7
GRIDS = (Grid.BOARD,) * 8 + (Grid.COMPASS,) * 5 + (Grid.BOARD,) * 11
PLANES = len(GRIDS)


def _sources() -> Array:
    """For each spot of [7, 7, 24], its index in the observation, or −1 for padding."""
    sources, offset = np.full((SIDE, SIDE, PLANES), -1), 0
    for plane, width in enumerate(grid.side for grid in GRIDS):
        sources[1 : width + 1, 1 : width + 1, plane] = offset + np.arange(width * width).reshape(width, width)
        offset += width * width
    return sources


SOURCES = _sources()


def observations(states: Array) -> Array:
    out = np.empty((len(states), OBSERVATION_SIZE), np.uint8)
    observe_all(states, out)
    return out


def encode(states: Array) -> tuple[Array, ...]:
    """The one float32 input, [N, 7, 7, 24]."""
    padded = np.full((len(states), OBSERVATION_SIZE + 1), -1, np.float32)
    padded[:, :-1] = observations(states)
    return (padded.take(SOURCES, axis=1),)
