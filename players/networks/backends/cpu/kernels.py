"""The compiled loops of a convolution and of a linear layer. `layers` lays out their arrays."""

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
GAP = 16
"""Floats left free between one filter's rows and the next's, so that they fall into different sets of the cache."""


@inline
def _ceil_div(total: int, most: int) -> int:
    return (total + most - 1) // most


@inner
def _multiply(
    rows: Array, count: int, width: int, weights: Array, depth: int, out: Array, out_width: int, panels: int
) -> None:
    """Multiply `count` rows by a matrix. All arrays are flat. Each panel is fetched while the one before is in use."""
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
    """`out = max(x ⊛ weights + bias + skip, floor)`, for `chunk` positions at a time. `out` may be `skip` itself.

    `x`, `skip` and `out` are [positions, side, side, padded channels], and `weights` is [filters, panels, channels,
    `PANEL`]. A `skip` with no positions is none. `elements` lists each element and its filter, in the order of the filters.

    In `work`, the rows that one filter multiplies lie together. Their products go where earlier filters' rows were.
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
    """`out = max(x @ weights + bias, floor)`. `x` and `out` are [matrices, rows, padded channels].

    `weights` is [matrices, panels, channels, `PANEL`], so each matrix of rows has weights of its own.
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
