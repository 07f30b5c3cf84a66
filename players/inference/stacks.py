"""Stacks: groups of networks with the same architecture that are evaluated in one forward pass.

A tournament of many checkpoints has only a few concurrent games per network, far too few to fill a GPU. The checkpoints
usually share an architecture, so their weights are stacked. The batch is split into *tiles*, each with the positions of
one network, and `torch.vmap` evaluates each tile with that network's weights.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from players.inference.grouped_ops import GroupedOps
from players.inference.stateless import StatelessNetwork, Weights

_MAX_STACK_BYTES = 512 * 2**20
_MAX_CAPACITY, _MIN_CAPACITY = 64, 16
"""The maximum and minimum capacity of a stack, a group of networks of one architecture that share forward passes.

If `_MIN_CAPACITY` copies of a network do not fit in `_MAX_STACK_BYTES`, it runs alone, as it keeps a GPU busy by
itself.
"""
_ALIGNMENT = 256
_WORD = torch.int64


class Stack(ABC):
    """One network architecture on a device, with slots that each hold the weights of one network.

    Attributes:
        capacity: The number of slots.
        max_tiles: The maximum number of tiles that a batch should have.
        row_width: The number of input values for one position.
        size_bytes: The device memory that the weights occupy.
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
            tile_slots: int32 [tiles]. The slot of each tile's network.
            batch: float32 [tiles, tile_size, row_width]. The input rows, which the pass may overwrite.

        Returns:
            The output rows, [tiles, tile_size, 62]: 61 policy logits and then the value.
        """


class SingleStack(Stack):
    """A `Stack` that holds only one network, and runs it without `vmap`.

    It is used for TorchScript, for large networks, and for code that `vmap` cannot handle.
    """

    capacity = max_tiles = 1

    def __init__(self, network: StatelessNetwork, size_bytes: int) -> None:
        self.network, self.row_width, self.size_bytes = network, network.row_width, size_bytes

    def put(self, slot: int, weights: Weights) -> None:
        """Do nothing, because the stack's only network was constructed with its weights."""

    def __call__(self, tile_slots: Tensor, batch: Tensor) -> Tensor:
        return self.network(batch[0])[None]


class VmapStack(Stack):
    """A group of networks with the same architecture, evaluated in one forward pass by `torch.vmap`.

    Each network's weights are packed into one row of bytes, so that a single gather fetches all the weights for a pass.
    """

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
    """Return how many networks of this architecture may be stacked to share a forward pass, or 1 if each should run
    alone.
    """
    fitting = _MAX_STACK_BYTES // _fields_of(network.weights)[1] if network.weights else 0
    return min(fitting, networks_expected, _MAX_CAPACITY) if fitting >= _MIN_CAPACITY else 1


@dataclass(frozen=True, slots=True)
class _Field:
    """The byte range, dtype and shape of one tensor within a network's packed row of weights.

    Convolution weights are stored channels-last, which is the order in which `GroupedOps` reads them.
    """

    start: int
    stop: int
    dtype: torch.dtype
    shape: torch.Size

    def view_of(self, rows: Tensor) -> Tensor:
        """Return a view [R, *shape] of this tensor in `rows`, the int64 [R, words] packed weights of R networks."""
        flat = rows.view(torch.uint8)[:, self.start : self.stop].view(self.dtype)
        if len(self.shape) != 4:
            return flat.view(len(rows), *self.shape)
        outputs, inputs, height, width = self.shape
        return flat.view(len(rows), outputs, height, width, inputs).permute(0, 1, 4, 2, 3)


def _fields_of(weights: Weights) -> tuple[dict[str, _Field], int]:
    """Assign each tensor an aligned byte range in a packed row. Return the fields by name, and the row's
    size in bytes.
    """
    fields, start = {}, 0
    for name, tensor in weights.items():
        fields[name] = _Field(start, start + tensor.nbytes, tensor.dtype, tensor.shape)
        start += -(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT
    return fields, max(start, _ALIGNMENT)
