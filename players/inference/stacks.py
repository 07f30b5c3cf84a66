"""Stacks: networks that share a forward pass.

A league has only a few games in flight for each network, far too few to fill a GPU. But its checkpoints usually have
one architecture. So their weights are stacked, and `torch.vmap` runs each tile of a batch with its own network's.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from players.inference.grouped_ops import GroupedOps
from players.inference.stateless import StatelessNetwork, Weights

_MAX_STACK_BYTES = 512 * 2**20
_MAX_CAPACITY, _MIN_CAPACITY = 64, 16
"""A network is stacked only if `_MIN_CAPACITY` of it would fit. A larger one keeps a GPU busy by itself."""
_ALIGNMENT = 256
_WORD = torch.int64


class Stack(ABC):
    """One architecture on a device, with `capacity` slots for weights.

    Attributes:
        capacity: The number of slots.
        max_tiles: The most tiles that a batch should have.
        row_width: The number of input values for one position.
        size_bytes: The device memory that its weights take.
    """

    capacity: int
    max_tiles: int
    row_width: int
    size_bytes: int

    @abstractmethod
    def put(self, slot: int, weights: Weights) -> None:
        """Copy a network's weights into a slot."""

    @abstractmethod
    def __call__(self, tile_slots: Tensor, batch: Tensor) -> Tensor:
        """Run a forward pass.

        Args:
            tile_slots: Shape [tiles]. The slot of each tile's network.
            batch: Shape [tiles, tile_size, row_width]. The pass may overwrite it.

        Returns:
            Output rows, [tiles, tile_size, 62].
        """


class SingleStack(Stack):
    """One network that runs as it is. This suits TorchScript, large networks, and code that `vmap` cannot handle."""

    capacity = max_tiles = 1

    def __init__(self, network: StatelessNetwork, size_bytes: int) -> None:
        self._network, self.row_width, self.size_bytes = network, network.row_width, size_bytes

    def put(self, slot: int, weights: Weights) -> None:
        """Do nothing: the network was made with its weights, and never takes another's."""

    def __call__(self, tile_slots: Tensor, batch: Tensor) -> Tensor:
        return self._network(batch[0])[None]


class VmapStack(Stack):
    """Networks of one architecture. Each one's weights are a row of bytes, so that one gather fetches a pass's."""

    def __init__(self, network: StatelessNetwork, capacity: int, device: torch.device) -> None:
        self._network, self.row_width, self.capacity = network, network.row_width, capacity
        self._fields, row_bytes = _fields_of(network.weights)
        self._rows = torch.zeros(capacity, row_bytes // _WORD.itemsize, dtype=_WORD, device=device)
        self.size_bytes, self.max_tiles = capacity * row_bytes, 2 * _MAX_STACK_BYTES // row_bytes

    def put(self, slot: int, weights: Weights) -> None:
        row = torch.zeros(1, self._rows.shape[1], dtype=_WORD)
        for name, field in self._fields.items():
            field.view_of(row).copy_(weights[name])
        self._rows[slot].copy_(row[0])

    def __call__(self, tile_slots: Tensor, batch: Tensor) -> Tensor:
        rows = self._rows.index_select(0, tile_slots)
        weights = {name: field.view_of(rows) for name, field in self._fields.items()}
        with GroupedOps():
            outputs: Tensor = torch.vmap(self._network)(batch, weights)
        return outputs


def stack_capacity(network: StatelessNetwork, networks_expected: int) -> int:
    """The number of slots for a stack of this architecture, or 1 if its networks should run alone."""
    fitting = _MAX_STACK_BYTES // _fields_of(network.weights)[1] if network.weights else 0
    return min(fitting, networks_expected, _MAX_CAPACITY) if fitting >= _MIN_CAPACITY else 1


@dataclass(frozen=True, slots=True)
class _Field:
    """The bytes of one tensor within a row. A convolution's weight is kept channels-last, as `GroupedOps` reads it."""

    start: int
    stop: int
    dtype: torch.dtype
    shape: torch.Size

    def view_of(self, rows: Tensor) -> Tensor:
        """View this tensor in each of R rows, as [R, *shape]."""
        flat = rows.view(torch.uint8)[:, self.start : self.stop].view(self.dtype)
        if len(self.shape) != 4:
            return flat.view(len(rows), *self.shape)
        outputs, inputs, height, width = self.shape
        return flat.view(len(rows), outputs, height, width, inputs).permute(0, 1, 4, 2, 3)


def _fields_of(weights: Weights) -> tuple[dict[str, _Field], int]:
    """Lay the tensors out in a row. Returns each one's field, and the row's length in bytes."""
    fields, start = {}, 0
    for name, tensor in weights.items():
        fields[name] = _Field(start, start + tensor.nbytes, tensor.dtype, tensor.shape)
        start += -(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT
    return fields, max(start, _ALIGNMENT)
