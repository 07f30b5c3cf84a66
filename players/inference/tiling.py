"""Arranging the positions of one forward pass into a rectangular batch.

A pass evaluates many networks at once. Its batch is a number of *tiles* of equal size, and each tile holds positions
for a single network. Only a few shapes are used, because each needs a CUDA graph of its own.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from referee.rules.state import Array

MAX_PASS_ROWS = 2048
"""The most positions in a forward pass. A GPU is no faster per position beyond this."""
_TILE_SIZES = (2, 4, 8, 16, 32, 64, 256)
_TILE_OVERHEAD = 1
"""Fetching a tile's weights takes about as long as evaluating this many positions."""
_SMALLEST_BATCH = 16


class BatchShape(NamedTuple):
    """The shape of a pass's batch, padding included."""

    tiles: int
    tile_size: int

    @property
    def rows(self) -> int:
        return self.tiles * self.tile_size


@dataclass(frozen=True, slots=True)
class Tiling:
    """Where each of a pass's N positions goes in its batch.

    Attributes:
        shape: The batch's shape.
        tile_slots: Shape [tiles]. The stack slot of each tile's network.
        sources: Shape [tiles · tile_size]. The position in each row of the batch. Padding repeats position 0.
        destinations: Shape [N]. The row of the batch that holds each position.
    """

    shape: BatchShape
    tile_slots: Array
    sources: Array
    destinations: Array


def rounded_up(count: int) -> int:
    """Round up to a number with three significant bits: 1 to 8, 10, 12, 14, 16, 20, 24, and so on."""
    step = 1 << max(count.bit_length() - 3, 0)
    return -(-count // step) * step


def plan_tiles(slots: Array, max_tiles: int) -> Tiling:
    """Choose the cheapest batch shape for a pass, and place the positions in it.

    Args:
        slots: Shape [N]. The stack slot of each position's network.
        max_tiles: The most tiles to use, unless the networks are too many for that. With 1, all positions must be
            for one network, and they share a tile of any size.
    """
    counts = np.bincount(slots)
    shape = _cheapest_shape(counts, max_tiles)
    tiles = -(-counts // shape.tile_size)
    # Sorted by slot, each network's positions are adjacent. They move down by the padding of the networks before it.
    padding = tiles * shape.tile_size - counts
    order = np.argsort(slots, kind="stable")
    destinations = np.empty(len(slots), np.int64)
    destinations[order] = np.arange(len(slots)) + np.repeat(np.cumsum(padding) - padding, counts)
    sources = np.zeros(shape.rows, np.int64)
    sources[destinations] = np.arange(len(slots))
    tile_slots = np.full(shape.tiles, slots[0], np.int64)
    tile_slots[: tiles.sum()] = np.repeat(np.arange(len(counts)), tiles)
    return Tiling(shape, tile_slots, sources, destinations)


def _cheapest_shape(counts: Array, max_tiles: int) -> BatchShape:
    if max_tiles == 1:
        return BatchShape(1, rounded_up(max(int(counts.sum()), _SMALLEST_BATCH)))
    needed = (-(-counts // np.array(_TILE_SIZES)[:, None])).sum(1).tolist()
    shapes = [BatchShape(rounded_up(tiles), size) for tiles, size in zip(needed, _TILE_SIZES, strict=True)]
    return min(shapes, key=lambda shape: (max(shape.tiles, max_tiles), shape.rows + _TILE_OVERHEAD * shape.tiles))
