"""SIMD micro-kernels for matrix multiplication and the Winograd transforms, vectorised over channels."""

from collections.abc import Callable

from numba.core import cgutils

from players.networks.backends.cpu.target import vector_lanes
from players.networks.backends.cpu.vectors import Value, VectorCode, generated
from players.networks.backends.cpu.winograd import BoardTiling
from referee.rules.state import Array

LANES = vector_lanes()
PANEL = 16
"""The number of output channels in one panel (column block) of packed weights.

The channels of every activation are padded to a multiple of this number.
"""
MAX_ROWS = 12 if LANES == 16 else 6
"""The maximum number of rows that the micro-kernel multiplies at once, so that all accumulators fit in registers."""


@generated(PANEL)
def multiply_rows(
    code: VectorCode, count: Value, rows: Value, width: Value, panel: Value, depth: Value, out: Value, *others: Value
) -> None:
    """Emit the matrix-multiplication micro-kernel: [count, depth] × [depth, `PANEL`] → [count, `PANEL`].

    Each sum is accumulated in the order of the input channels, so a row's result does not depend on the other rows. All
    strides and offsets are in floats.

    Args:
        code: The code generator. Compiled callers omit this argument.
        count: The number of rows, from 1 to `MAX_ROWS`.
        rows: A pointer to the first input row.
        width: The stride between input rows.
        panel: A pointer to the weights.
        depth: The number of input channels.
        out: A pointer to the first output row.
        others: `out_width`, the stride between output rows, then `ahead` and `ahead_step`. While processing input
            channel k, the kernel prefetches the weights at `panel + ahead + k * ahead_step`.
    """
    out_width, ahead, ahead_step = others
    builder = code.builder
    for height in range(1, MAX_ROWS + 1):
        with builder.if_then(builder.icmp_signed("==", count, count.type(height))):
            sums = [cgutils.alloca_once(builder, code.constant(0).type) for _ in range(height)]
            for total in sums:
                builder.store(code.constant(0), total)
            starts = [code.at(rows, row, width) for row in range(height)]
            with cgutils.for_range(builder, depth) as loop:
                code.prefetch(code.at(code.at(panel, ahead), loop.index, ahead_step))
                weights = code.load(code.at(panel, loop.index, PANEL))
                for start, total in zip(starts, sums, strict=True):
                    factor = code.broadcast(code.at(start, loop.index))
                    builder.store(code.multiply_add(factor, weights, builder.load(total)), total)
            for row, total in enumerate(sums):
                code.store(code.at(out, row, out_width), builder.load(total))


def _along_both_axes(
    code: VectorCode, matrix: Array, read: Callable[[int], Value], write: Callable[[int, Value], None]
) -> None:
    """Emit the 2-D transform M·X·Mᵀ, where each element of X is a SIMD vector of channels.

    Args:
        code: The code generator.
        matrix: M, of shape [size, side].
        read: Emits the load of one element of X [side, side], given its row-major index.
        write: Emits the store of one element of the result [size, size], given its row-major index.
    """
    size, side = matrix.shape
    rows = []
    for row in range(side):
        vectors = [read(row * side + column) for column in range(side)]
        rows.append([code.weighted_sum(weights, vectors) for weights in matrix.tolist()])
    for column in range(size):
        for row, weights in enumerate(matrix.tolist()):
            write(row * size + column, code.weighted_sum(weights, [vectors[column] for vectors in rows]))


def input_transform(tiling: BoardTiling) -> Callable[..., None]:
    """Build the intrinsic for the Winograd input transform of one board and `LANES` channels.

    Compiled code calls it as `transform(cells, width, work, offsets)`. It reads cell c at `cells[c * width]`, and
    writes Winograd-domain element e at `work[offsets[e]]`.
    """

    @generated(LANES)
    def transform(code: VectorCode, cells: Value, width: Value, work: Value, offsets: Value) -> None:
        def write(element: int, vector: Value) -> None:
            code.store(code.at(work, code.builder.load(code.at(offsets, element))), vector)

        _along_both_axes(code, tiling.input_matrix, lambda cell: code.load(code.at(cells, cell, width)), write)

    return transform


def output_transform(tiling: BoardTiling) -> Callable[..., None]:
    """Build the intrinsic for the Winograd output transform of one board and `LANES` channels.

    Compiled code calls it as `transform(work, offsets, cells, width, bias, skip, skip_width, floor)`. It reads
    Winograd-domain element e at `work[offsets[e]]`, and writes `max(result + bias + skip, floor)` for cell c at
    `cells[c * width]`. This fuses the bias, the skip connection and the ReLU into the transform.
    """

    @generated(LANES)
    def transform(code: VectorCode, work: Value, offsets: Value, cells: Value, width: Value, *others: Value) -> None:
        bias, skip, skip_width, floor = others
        bias, floor = code.load(bias), code.broadcast(floor)

        def read(element: int) -> Value:
            return code.load(code.at(work, code.builder.load(code.at(offsets, element))))

        def write(cell: int, vector: Value) -> None:
            total = code.builder.fadd(code.builder.fadd(vector, bias), code.load(code.at(skip, cell, skip_width)))
            code.store(code.at(cells, cell, width), code.at_least(total, floor))

        _along_both_axes(code, tiling.output_matrix, read, write)

    return transform
