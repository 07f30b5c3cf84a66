"""Convolution and linear layers that pack their weights for the CPU kernels.

Activations are float32 and channels-last, with the channels zero-padded to a multiple of `PANEL`, the number of output
channels that the kernels compute at once. A position's result does not depend on the rest of its batch, or on the CPU's
SIMD width.
"""

import math
import mmap
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from players.networks.backends.arithmetic import uses_16_bits
from players.networks.backends.cpu import kernels
from players.networks.backends.cpu.matmul import PANEL, in_16_bits
from players.networks.backends.cpu.winograd import TILINGS
from referee.rules.state import Array

_CHUNK_BYTES = 640 * 2**10
"""The target size of a convolution's scratch memory, which determines how many positions it processes at a time."""
_NEGLIGIBLE = 1e-20
"""Weights of smaller magnitude are set to zero. Their products would be subnormal, which is very slow on some CPUs."""
_NO_SKIP = np.zeros((0, 0, 0, 0), np.float32)
_CACHE_LINE, _HUGE_PAGE = 64, 2 * 2**20


class Affine(NamedTuple):
    """The parameters of a linear or convolutional layer, in PyTorch's layout.

    Attributes:
        weight: Shape [out, in] or [out, in, height, width].
        bias: Shape [out].
    """

    weight: Array
    bias: Array

    @classmethod
    def named(cls, tensors: Mapping[str, Array], layer: str) -> Self:
        """Read the weight and bias of the layer named `layer` from a state dict."""
        return cls(tensors[f"{layer}.weight"], tensors[f"{layer}.bias"])

    def fold_batch_norm(self, mean: Array, variance: Array, scale: Array, shift: Array, epsilon: float) -> "Affine":
        """Fold an eval-mode BatchNorm that follows this layer into the layer.

        Args:
            mean: Shape [out]. The BatchNorm's running mean.
            variance: Shape [out]. Its running variance.
            scale: Shape [out]. Its weight (gamma).
            shift: Shape [out]. Its bias (beta).
            epsilon: The constant that it adds to the variance.

        Returns:
            The parameters of one float32 layer that is equivalent to both.
        """
        factor = scale / np.sqrt(variance.astype(np.float64) + epsilon)
        weight = self.weight * factor.reshape(-1, *[1] * (self.weight.ndim - 1))
        return Affine(weight.astype(np.float32), ((self.bias - mean) * factor + shift).astype(np.float32))


class Convolution:
    """A 3×3 Winograd convolution with zero padding of 1, a fused skip connection and an optional ReLU.

    Args:
        layer: The weight [out, in, 3, 3] and bias [out].
        side: The width and height of the input, which must be a key of `TILINGS` (6 or 7).
        relu: Whether to apply a ReLU to the output.
        precision: `fp32`, or `bf16` to multiply in 16 bits if that is faster: see `uses_16_bits`.
    """

    def __init__(self, layer: Affine, side: int, *, relu: bool, precision: str = "fp32") -> None:
        tiling, filters = TILINGS[side], _transformed_filters(layer, side, precision)
        self._weights = _aligned(filters.shape, filters.dtype)
        self._weights[:] = filters
        self._bias, self._floor = padded(layer.bias), _floor(relu)
        order = np.argsort(tiling.filter_rows, kind="stable")
        self._elements = np.column_stack([order, tiling.filter_rows[order]])
        self._inputs = (side, side, _padded_width(layer.weight.shape[1]))
        per_position = (tiling.elements + kernels.MAX_ELEMENTS_PER_FILTER) * max(self._inputs[-1], len(self._bias))
        self._chunk = max(_CHUNK_BYTES // (4 * per_position), 6)
        self._work_size = self._chunk * per_position + (len(self._weights) + 1) * kernels.GAP

    def __call__(self, x: Array, skip: Array = _NO_SKIP, out: Array | None = None) -> Array:
        """Apply the convolution.

        Args:
            x: Shape [N, side, side, padded input channels], float32.
            skip: An optional array of the output's shape, which is added before the ReLU.
            out: An optional array to write the result into. It may be the same array as `skip`.

        Returns:
            Shape [N, side, side, padded output channels], float32.

        Raises:
            ValueError: If `x` or `skip` has the wrong shape.
        """
        shape = (*x.shape[:3], len(self._bias))
        if x.shape[1:] != self._inputs or (skip is not _NO_SKIP and skip.shape != shape):
            raise ValueError(
                f"a convolution for inputs of shape {self._inputs} cannot take a batch of shape {x.shape} "
                f"with a skip connection of shape {skip.shape}"
            )
        out = _new_activations(shape) if out is None else out
        work = scratch.at_least(self._work_size)
        kernels.convolve(
            x, self._weights, self._bias, self._floor, skip, out, self._elements, self._chunk, work, scratch.offsets
        )
        return out


class ResidualBlocks:
    """A tower's residual blocks, which run in one compiled call.

    Args:
        layers: The two 3×3 convolutions of each block, in order, with their BatchNorms folded in. The list must not be
            empty.
        side, precision: As for `Convolution`.
    """

    def __init__(self, layers: Sequence[Affine], side: int, precision: str = "fp32") -> None:
        self._first = first = Convolution(layers[0], side, relu=True, precision=precision)
        self._weights = _aligned((len(layers), *first._weights.shape), first._weights.dtype)
        self._weights[0] = first._weights
        for layer, weights in zip(layers[1:], self._weights[1:], strict=True):
            weights[:] = _transformed_filters(layer, side, precision)
        first._weights, self._biases = self._weights[0], np.stack([padded(layer.bias) for layer in layers])

    def __call__(self, x: Array) -> None:
        """Apply the blocks in place to a float32 array [N, side, side, padded channels]."""
        first = self._first
        if x.shape[1:] != first._inputs:
            raise ValueError(f"residual blocks for inputs of shape {first._inputs} cannot take a batch of {x.shape}")
        work = scratch.at_least(first._work_size)
        kernels.residual_blocks(
            x, _new_activations(x.shape), self._weights, self._biases, first._floor, first._elements, first._chunk,
            work, scratch.offsets,
        )  # fmt: skip


class Linear:
    """A linear layer on the last axis, with an optional ReLU. On channels-last data it is also a 1×1 convolution.

    Attributes:
        weights: Shape [panels, input channels, `PANEL`].
        bias: Shape [padded output channels].
    """

    def __init__(self, layer: Affine, *, relu: bool = False) -> None:
        self.weights = _in_panels(layer.weight.reshape(*layer.weight.shape[:2], 1))[0]
        self.bias, self._lowest = padded(layer.bias), 0.0 if relu else -math.inf

    def __call__(self, x: Array) -> Array:
        """Map a float32 array [..., input channels], padded or not, to [..., padded output channels]."""
        if x.shape[-1] < (inputs := self.weights.shape[1]):
            raise ValueError(f"a linear layer with {inputs} inputs cannot take an array of shape {x.shape}")
        rows = np.ascontiguousarray(x).reshape(-1, x.shape[-1])
        out = np.empty((*x.shape[:-1], len(self.bias)), np.float32)
        kernels.apply_linear(rows, self.weights, self.bias, self._lowest, out.reshape(-1, len(self.bias)))
        return out


def padded(x: Array) -> Array:
    """Return a contiguous float32 copy of `x`, with its last axis zero-padded to a multiple of `PANEL`."""
    out = np.zeros((*x.shape[:-1], _padded_width(x.shape[-1])), np.float32)
    out[..., : x.shape[-1]] = x
    return out


def _padded_width(channels: int) -> int:
    return channels + -channels % PANEL


def _transformed_filters(layer: Affine, side: int, precision: str) -> Array:
    """Return a 3×3 convolution's Winograd filters [filters, panels, depth, `PANEL`], packed for `matmul.multiply`."""
    taps = _in_panels(layer.weight.reshape(*layer.weight.shape[:2], 9))
    # The transform's coefficients are powers of two, so in float64 it is practically exact on every machine.
    filters: Array = (TILINGS[side].filter_matrix @ taps.reshape(9, -1)).astype(np.float32).reshape(-1, *taps.shape[1:])
    return in_16_bits(filters) if uses_16_bits(precision, min(layer.weight.shape[:2])) else filters


def _in_panels(weight: Array) -> Array:
    """Pack weights [out, in, taps] into panels of output channels, with shape [taps, panels, in, `PANEL`]."""
    by_tap = padded(weight.T)
    by_tap[np.abs(by_tap) < _NEGLIGIBLE] = 0
    return np.ascontiguousarray(by_tap.reshape(*by_tap.shape[:2], -1, PANEL).swapaxes(1, 2))


def _floor(relu: bool) -> Array:
    """Return the kernels' `floor` argument, of shape [1 + `PANEL`].

    Its first element is the lower bound of the output: 0 for ReLU, or −inf. The rest are zeros, which `convolve` adds
    when there is no skip connection.
    """
    return np.array([0 if relu else -np.inf] + [0] * PANEL, np.float32)


def _new_activations(shape: tuple[int, ...]) -> Array:
    """Allocate a short-lived float32 array that begins on a cache line. numpy aligns arrays only to 16 bytes."""
    size = math.prod(shape)
    spare = np.empty(size + _CACHE_LINE // 4, np.float32)
    start = -spare.ctypes.data % _CACHE_LINE // 4
    return spare[start : start + size].reshape(shape)


def _aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """Allocate a page-aligned array of a 32-bit dtype, so that no SIMD vector straddles two cache lines.

    A large array uses huge pages if the OS provides them, which makes small batches about 20% faster.
    """
    size = 4 * math.prod(shape)
    boundary = _HUGE_PAGE if size > _HUGE_PAGE / 2 else mmap.PAGESIZE
    memory = mmap.mmap(-1, size + 2 * boundary, flags=mmap.MAP_PRIVATE)  # Untouched pages use no physical memory.
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    spare = np.frombuffer(memory, np.uint8)
    start = -spare.ctypes.data % boundary
    return spare[start : start + size].view(dtype).reshape(shape)


class _Scratch(threading.local):
    """Thread-local scratch memory. All of a thread's convolutions share it, so that it stays in the CPU cache."""

    def __init__(self) -> None:
        self.offsets = np.zeros(max(tiling.elements for tiling in TILINGS.values()), np.int64)
        self._work = _aligned((0,))

    def at_least(self, size: int) -> Array:
        """Return the flat float32 scratch array, reallocating it first if it has fewer than `size` elements."""
        if len(self._work) < size:
            self._work = _aligned((size,))
        return self._work


scratch = _Scratch()
