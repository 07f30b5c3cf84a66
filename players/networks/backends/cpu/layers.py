"""Layers whose weights are laid out for the kernels.

Activations are float32 with their channels last, padded with zeros to a multiple of `PANEL`. A position's result does
not depend on the batch that it is in, nor on the length of the CPU's vectors.
"""

import math
import mmap
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from players.networks.backends.cpu import kernels
from players.networks.backends.cpu.instructions import PANEL
from players.networks.backends.cpu.winograd import TILINGS
from referee.rules.state import Array

_CHUNK_BYTES = 640 * 2**10
"""A convolution takes as many positions at a time as have their spots fit into this much memory."""
_NEGLIGIBLE = 1e-20
"""Smaller weights count as zero. Their products would be subnormal, which some CPUs are very slow at."""
_NO_SKIP = np.zeros((0, 0, 0, 0), np.float32)
_HUGE_PAGE = 2 * 2**20


class Affine(NamedTuple):
    """A layer's weight and bias as torch has them: [out, in] or [out, in, height, width], and [out]."""

    weight: Array
    bias: Array

    @classmethod
    def named(cls, tensors: Mapping[str, Array], layer: str) -> Self:
        return cls(tensors[f"{layer}.weight"], tensors[f"{layer}.bias"])

    def then_norm(self, mean: Array, variance: Array, scale: Array, shift: Array, epsilon: float) -> "Affine":
        """The one layer that does this and then a batch norm in eval mode."""
        factor = scale / np.sqrt(variance.astype(np.float64) + epsilon)
        weight = self.weight * factor.reshape(-1, *[1] * (self.weight.ndim - 1))
        return Affine(weight.astype(np.float32), ((self.bias - mean) * factor + shift).astype(np.float32))


class Convolution:
    """A 3×3 convolution with a border of zeros, for boards whose `side` is one of `TILINGS`."""

    def __init__(self, layer: Affine, side: int, *, relu: bool) -> None:
        tiling, taps = TILINGS[side], _in_panels(layer.weight.reshape(*layer.weight.shape[:2], 9))
        # The transform's factors are powers of two, so in float64 it is as good as exact on every machine.
        self._weights = _aligned((len(tiling.filter_matrix), *taps.shape[1:]))
        self._weights.reshape(len(self._weights), -1)[:] = tiling.filter_matrix @ taps.reshape(9, -1)
        self._bias, self._floor = padded(layer.bias), _floor(relu)
        order = np.argsort(tiling.filter_rows, kind="stable")
        self._elements = np.column_stack([order, tiling.filter_rows[order]])
        self._inputs = (side, side, _padded_width(layer.weight.shape[1]))
        per_position = (tiling.spots + kernels.MAX_ELEMENTS_PER_FILTER) * max(self._inputs[-1], len(self._bias))
        self._chunk = max(_CHUNK_BYTES // (4 * per_position), 6)
        self._work_size = self._chunk * per_position + (len(self._weights) + 1) * kernels.GAP

    def __call__(self, x: Array, skip: Array = _NO_SKIP, out: Array | None = None) -> Array:
        """`skip` is added before the ReLU. The result goes into `out` if that is given, which may be `skip`."""
        shape = (*x.shape[:3], len(self._bias))
        if x.shape[1:] != self._inputs or (skip is not _NO_SKIP and skip.shape != shape):
            raise ValueError(f"a convolution of {self._inputs} cannot take {x.shape} with a skip of {skip.shape}")
        out = np.empty(shape, np.float32) if out is None else out
        work = _scratch.at_least(self._work_size)
        kernels.convolve(
            x, self._weights, self._bias, self._floor, skip, out, self._elements, self._chunk, work, _scratch.offsets
        )
        return out


class Linear:
    """A linear layer on the last axis, which is also a 1×1 convolution. Its input need not be padded."""

    def __init__(self, layer: Affine, *, relu: bool = False) -> None:
        self._weights = _in_panels(layer.weight.reshape(*layer.weight.shape[:2], 1))
        self._bias, self._floor = padded(layer.bias), _floor(relu)

    def __call__(self, x: Array) -> Array:
        if x.shape[-1] < self._weights.shape[2]:
            raise ValueError(f"a linear layer of {self._weights.shape[2]} inputs cannot take {x.shape}")
        rows = np.ascontiguousarray(x).reshape(1, -1, x.shape[-1])
        out = np.empty((*x.shape[:-1], len(self._bias)), np.float32)
        kernels.apply_linear(rows, self._weights, self._bias, self._floor, out.reshape(1, -1, len(self._bias)))
        return out


def matrix_products(left: Array, right: Array) -> Array:
    """[N, rows, depth] times [N, depth, `PANEL`], for each of the N."""
    out = np.empty((*left.shape[:2], PANEL), np.float32)
    kernels.apply_linear(left, right.reshape(len(left), 1, left.shape[2], PANEL), _NO_BIAS, _NO_FLOOR, out)
    return out


def padded(x: Array) -> Array:
    """A contiguous float32 copy, with zeros after the last axis's numbers up to a multiple of `PANEL`."""
    out = np.zeros((*x.shape[:-1], _padded_width(x.shape[-1])), np.float32)
    out[..., : x.shape[-1]] = x
    return out


def _padded_width(channels: int) -> int:
    return channels + -channels % PANEL


def _in_panels(weight: Array) -> Array:
    """From [out, in, taps] to [taps, panels, in, `PANEL`]."""
    by_tap = padded(weight.T)
    by_tap[np.abs(by_tap) < _NEGLIGIBLE] = 0
    return np.ascontiguousarray(by_tap.reshape(*by_tap.shape[:2], -1, PANEL).swapaxes(1, 2))


def _floor(relu: bool) -> Array:
    """The least that an output may be, followed by the zeros that are added where there is no skip."""
    return np.array([0 if relu else -np.inf] + [0] * PANEL, np.float32)


def _aligned(shape: tuple[int, ...]) -> Array:
    """An array that begins at a page, so that no vector straddles two lines of the cache.

    A large one lies in huge pages where the system has them, which makes thin batches a fifth faster.
    """
    size = 4 * math.prod(shape)
    boundary = _HUGE_PAGE if size > _HUGE_PAGE / 2 else mmap.PAGESIZE
    memory = mmap.mmap(-1, size + 2 * boundary, flags=mmap.MAP_PRIVATE)  # Pages that are never touched cost nothing.
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    spare = np.frombuffer(memory, np.uint8)
    start = -spare.ctypes.data % boundary
    return spare[start : start + size].view(np.float32).reshape(shape)


class _Scratch(threading.local):
    """The memory that all of a thread's convolutions work in, which thereby stays in the cache."""

    def __init__(self) -> None:
        self.offsets = np.zeros(max(tiling.spots for tiling in TILINGS.values()), np.int64)
        self._work = _aligned((0,))

    def at_least(self, size: int) -> Array:
        if len(self._work) < size:
            self._work = _aligned((size,))
        return self._work


_scratch, _NO_BIAS, _NO_FLOOR = _Scratch(), np.zeros(PANEL, np.float32), _floor(relu=False)
