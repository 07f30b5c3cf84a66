"""numba kernels for the Winograd convolution and the linear layer. `layers.py` packs their weights and calls them."""

import numpy as np

from players.networks.backends.cpu.matmul import PANEL, ceil_div, match_rows_to_weights, multiply
from players.networks.backends.cpu.target import inner, kernel
from players.networks.backends.cpu.transforms import LANES, input_transform, output_transform
from players.networks.backends.cpu.winograd import TILINGS
from referee.rules.state import Array

_inputs_of_6, _inputs_of_7 = input_transform(TILINGS[6]), input_transform(TILINGS[7])
_outputs_of_6, _outputs_of_7 = output_transform(TILINGS[6]), output_transform(TILINGS[7])

MAX_ELEMENTS_PER_FILTER = 4
"""The maximum number of elements of a Winograd-transformed board that share one transformed filter.

The board is split into two tiles along each axis, and all the tiles share their filters.
"""
GAP = 16
"""The padding, in floats, between the rows of consecutive filters, so that they map to different CPU cache sets."""


@kernel
def convolve(
    x: Array, weights: Array, bias: Array, floor: Array, skip: Array, out: Array, elements: Array, chunk: int,
    work: Array, offsets: Array,
) -> None:  # fmt: skip
    """Compute `out = max(conv3x3(x, weights) + bias + skip, floor)` by Winograd's algorithm.

    For each chunk of positions, the kernel transforms the inputs, does one matrix multiplication per transformed
    filter, and transforms the products back. In `work`, the rows for one filter are contiguous, and each filter's
    products overwrite rows that earlier filters have finished with.

    Args:
        x: Shape [N, side, side, padded input channels], where `side` is 6 or 7.
        weights: Shape [filters, panels, depth, `PANEL`]. The transformed filters, in either format of `matmul`.
        bias: Shape [padded output channels].
        floor: Shape [1 + `PANEL`]. The lower bound of the output (0 for ReLU, or −inf), followed by zeros.
        skip: The skip connection, with the shape of `out`, or an empty array for none.
        out: Shape [N, side, side, padded output channels]. It may be the same array as `skip`.
        elements: Shape [E, 2]. Pairs of a Winograd-domain element and its filter index, sorted by filter.
        chunk: The maximum number of positions to process at a time.
        work: A flat float32 scratch array.
        offsets: An int64 scratch array of length at least E.
    """
    side, in_width, out_width = x.shape[1], x.shape[3], out.shape[3]
    panels, depth, cells = weights.shape[1], weights.shape[2], side * side
    width = max(in_width, out_width)
    flat_x, flat_skip, flat_out, flat_weights = x.reshape(-1), skip.reshape(-1), out.reshape(-1), weights.reshape(-1)
    first = 0
    for remaining in range(ceil_div(len(x), chunk), 0, -1):
        count = ceil_div(len(x) - first, remaining)
        rows = work[MAX_ELEMENTS_PER_FILTER * count * width + GAP :]
        for index in range(len(elements)):
            offsets[elements[index, 0]] = index * count * width + elements[index, 1] * GAP

        for position in range(count):
            for channel in range(0, in_width, LANES):
                board, to = (
                    flat_x[(first + position) * cells * in_width + channel :],
                    rows[position * width + channel :],
                )
                if side == 6:
                    _inputs_of_6(board, in_width, to, offsets)
                else:
                    _inputs_of_7(board, in_width, to, offsets)

        begin = 0
        for end in range(1, len(elements) + 1):
            if end == len(elements) or elements[end, 1] != elements[begin, 1]:
                at, matrix = offsets[elements[begin, 0]], flat_weights[elements[begin, 1] * panels * depth * PANEL :]
                match_rows_to_weights(rows[at:], (end - begin) * count, width, in_width // PANEL, matrix, depth)
                multiply(rows[at:], (end - begin) * count, width, matrix, depth, work[at:], width, panels)
                begin = end

        for position in range(count):
            for channel in range(0, out_width, LANES):
                at, products = (first + position) * cells * out_width + channel, work[position * width + channel :]
                added, stride = (flat_skip[at:], out_width) if len(skip) else (floor[1:], 0)
                if side == 6:
                    _outputs_of_6(products, offsets, flat_out[at:], out_width, bias[channel:], added, stride, floor)
                else:
                    _outputs_of_7(products, offsets, flat_out[at:], out_width, bias[channel:], added, stride, floor)
        first += count


@kernel
def residual_blocks(
    x: Array, hidden: Array, weights: Array, biases: Array, floor: Array, elements: Array, chunk: int, work: Array,
    offsets: Array,
) -> None:  # fmt: skip
    """Apply residual blocks of two convolutions each to `x`, in place.

    Args:
        x: Shape [N, side, side, padded channels].
        hidden: Scratch space of the same shape.
        weights, biases: Those of `convolve` for each convolution, stacked along a first axis.
        floor, elements, chunk, work, offsets: As for `convolve`.
    """
    for layer in range(len(weights)):
        source, skip, out = (hidden, x, x) if layer % 2 else (x, x[:0], hidden)
        convolve(source, weights[layer], biases[layer], floor, skip, out, elements, chunk, work, offsets)


@inner
def linear_rows(rows: Array, count: int, width: int, weights: Array, bias: Array, lowest: float, out: Array) -> None:
    """Compute `out = max(rows @ weights + bias, lowest)` on flat matrices.

    Args:
        rows: The flat input, with `count` rows that are `width` floats apart.
        weights: Shape [panels, input channels, `PANEL`].
        bias: Shape [panels × `PANEL`].
        lowest: 0 for ReLU, or −inf.
        out: The flat output [count, panels × `PANEL`].
    """
    multiply(rows, count, width, weights.reshape(-1), weights.shape[1], out, len(bias), len(weights))
    floor = np.float32(lowest)
    for number in range(count):
        row = out[number * len(bias) :]
        for channel in range(len(bias)):
            total = row[channel] + bias[channel]
            row[channel] = floor if total < floor else total


@kernel
def apply_linear(x: Array, weights: Array, bias: Array, lowest: float, out: Array) -> None:
    """Call `linear_rows` on `x` [rows, at least the input channels], and write to `out` [rows, padded outputs]."""
    linear_rows(x.reshape(-1), len(x), x.shape[1], weights, bias, lowest, out.reshape(-1))
