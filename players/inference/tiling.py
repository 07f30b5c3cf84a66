"""Tiling: arranging the positions of one forward pass into a padded rectangular batch.

A pass evaluates many networks at once. Its batch consists of *tiles* of equal size, and each tile holds positions for a
single network. Only a few batch shapes are used, because each shape needs its own CUDA graph.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from referee.rules.state import Array

MAX_PASS_ROWS = 2048
"""The maximum number of positions in a forward pass. Larger batches do not raise a GPU's throughput."""
_TILE_SIZES = (2, 4, 8, 16, 32, 64, 256)
_TILE_OVERHEAD = 1
"""The cost of fetching the weights for one tile (a batch's rows for one network), in evaluations of a position."""
_SMALLEST_BATCH = 16


class BatchShape(NamedTuple):
    """The shape of a padded batch: the number of tiles (groups of rows for one network each), and the rows in each
    tile.
    """

    tiles: int
    tile_size: int

    @property
    def rows(self) -> int:
        return self.tiles * self.tile_size


@dataclass(frozen=True, slots=True)
class Tiling:
    """The mapping between the N positions of a forward pass and the rows of its padded batch.

    Attributes:
        shape: The batch's shape.
        tile_slots: int64 [tiles]. The stack slot of each tile's network.
        sources: int64 [tiles · tile_size]. The index of the position in each batch row. Padding repeats position 0.
        destinations: int64 [N]. The batch row that holds each position.
    """

    shape: BatchShape
    tile_slots: Array
    sources: Array
    destinations: Array


def rounded_up(count: int) -> int:
    """Round up to a number with three significant bits: 1 to 8, 10, 12, 14, 16, 20, 24, and so on."""
    step = 1 << max(count.bit_length() - 3, 0)
    return -(-count // step) * step


def single_network_sizes() -> list[int]:
    """Return every padded batch size that a forward pass can have when a network runs alone, largest first."""
    return sorted({rounded_up(count) for count in range(_SMALLEST_BATCH, MAX_PASS_ROWS + 1)}, reverse=True)


def plan_tiles(slots: Array, max_tiles: int) -> Tiling:
    """Choose the cheapest batch shape for a forward pass, and assign each position to a row of the batch.

    Args:
        slots: Integers [N]. The stack slot of each position's network.
        max_tiles: The maximum number of tiles, which is exceeded only if no tile size can meet it. If it is 1, all
            positions must be for one network, and they share one tile of any size.
    """
    counts = np.bincount(slots)
    shape = _cheapest_shape(counts, max_tiles)
    tiles = -(-counts // shape.tile_size)
    # Sorting by slot groups each network's positions. Each group is then offset by the padding of the earlier groups.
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
    """Return the batch shape with the lowest estimated cost. `counts` holds the number of positions for
    each network.
    """
    if max_tiles == 1:
        return BatchShape(1, rounded_up(max(int(counts.sum()), _SMALLEST_BATCH)))
    needed = (-(-counts // np.array(_TILE_SIZES)[:, None])).sum(1).tolist()
    shapes = [BatchShape(rounded_up(tiles), size) for tiles, size in zip(needed, _TILE_SIZES, strict=True)]
    return min(shapes, key=lambda shape: (max(shape.tiles, max_tiles), shape.rows + _TILE_OVERHEAD * shape.tiles))
