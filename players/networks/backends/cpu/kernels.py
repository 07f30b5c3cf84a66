"""numba kernels for the Winograd convolution and the linear layer. `layers.py` packs their weights and calls them."""

from players.networks.backends.cpu.instructions import (
    LANES,
    MAX_ROWS,
    PANEL,
    input_transform,
    multiply_rows,
    output_transform,
)
from players.networks.backends.cpu.target import inline, inner, kernel
from players.networks.backends.cpu.winograd import TILINGS
from referee.rules.state import Array

_inputs_of_6, _inputs_of_7 = input_transform(TILINGS[6]), input_transform(TILINGS[7])
_outputs_of_6, _outputs_of_7 = output_transform(TILINGS[6]), output_transform(TILINGS[7])

MAX_ELEMENTS_PER_FILTER = 4
"""The maximum number of Winograd-domain elements that share one transformed filter: two pieces along each axis."""
GAP = 16
"""The padding, in floats, between the rows of consecutive filters, so that they map to different CPU cache sets."""


@inline
def _ceil_div(total: int, most: int) -> int:
    return (total + most - 1) // most


@inner
def _multiply(
    rows: Array, count: int, width: int, weights: Array, depth: int, out: Array, out_width: int, panels: int
) -> None:
    """Multiply a matrix [count, depth] by packed weights, prefetching each panel while the previous one is in use.

    Args:
        rows: The flat input matrix.
        count: The number of rows.
        width: The stride between input rows, in floats.
        weights: The packed weights [panels, depth, `PANEL`], flattened.
        depth: The number of input channels.
        out: The flat output matrix [count, panels × `PANEL`].
        out_width: The stride between output rows, in floats.
        panels: The number of panels.
    """
    passes = _ceil_div(count, MAX_ROWS)
    size, step, least, longer = depth * PANEL, _ceil_div(PANEL, passes), count // passes, count % passes
    for panel in range(panels):
        first = 0
        for number in range(passes):
            height = least + 1 if number < longer else least
            multiply_rows(
                height, rows[first * width :], width, weights[panel * size :], depth,
                out[first * out_width + panel * PANEL :], out_width, size + number * depth * step, step,
            )  # fmt: skip
            first += height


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
        weights: Shape [filters, panels, input channels, `PANEL`]. The transformed filters.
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
    for remaining in range(_ceil_div(len(x), chunk), 0, -1):
        count = _ceil_div(len(x) - first, remaining)
        rows = work[MAX_ELEMENTS_PER_FILTER * count * width + GAP :]
        for index in range(len(elements)):
            offsets[elements[index, 0]] = index * count * width + elements[index, 1] * GAP

        for position in range(count):
            for channel in range(0, depth, LANES):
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
                _multiply(rows[at:], (end - begin) * count, width, matrix, depth, work[at:], width, panels)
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
def apply_linear(x: Array, weights: Array, bias: Array, floor: Array, out: Array) -> None:
    """Compute the batched linear layer `out = max(x @ weights + bias, floor)`.

    Args:
        x: Shape [B, rows, at least the input channels].
        weights: Shape [B, panels, input channels, `PANEL`]. Each of the B matrices has its own packed weights.
        bias: Shape [padded output channels].
        floor: `floor[0]` is the lower bound of the output: 0 for ReLU, or −inf.
        out: Shape [B, rows, padded output channels]. Overwritten.
    """
    panels, depth, width, out_width = weights.shape[1], weights.shape[2], x.shape[2], out.shape[2]
    for matrix in range(len(x)):
        rows, products = x[matrix].reshape(-1), out[matrix].reshape(-1)
        _multiply(rows, x.shape[1], width, weights[matrix].reshape(-1), depth, products, out_width, panels)
        lowest = floor[0]
        for row in out[matrix]:
            for channel in range(out_width):
                total = row[channel] + bias[channel]
                row[channel] = lowest if total < lowest else total
