"""The innermost steps of the kernels, as vector code. A vector's lanes are consecutive channels."""

from collections.abc import Callable

from numba.core import cgutils

from players.networks.backends.cpu.target import vector_lanes
from players.networks.backends.cpu.vectors import Value, VectorCode, generated
from players.networks.backends.cpu.winograd import BoardTiling
from referee.rules.state import Array

LANES = vector_lanes()
PANEL = 16
"""Weights are stored in panels of this many output channels, and activations are padded to a multiple of it."""
MAX_ROWS = 12 if LANES == 16 else 6
"""How many rows are multiplied by a panel at once: as many as leave all their sums in registers."""


@generated(PANEL)
def multiply_rows(
    code: VectorCode, count: Value, rows: Value, width: Value, panel: Value, depth: Value, out: Value, *others: Value
) -> None:
    """Multiply the first `depth` numbers of each of `count` rows by a panel, which gives `PANEL` numbers for each.

    The others are `out_width`, `ahead` and `ahead_step`. The weights from `panel + ahead` on are fetched meanwhile.
    Each sum is taken in the order of the input channels, so a row's result does not depend on the other rows.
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
    """Apply a matrix to each row of a square of vectors, and then to each column. Both squares are numbered by rows."""
    size, side = matrix.shape
    rows = []
    for row in range(side):
        vectors = [read(row * side + column) for column in range(side)]
        rows.append([code.weighted_sum(weights, vectors) for weights in matrix.tolist()])
    for column in range(size):
        for row, weights in enumerate(matrix.tolist()):
            write(row * size + column, code.weighted_sum(weights, [vectors[column] for vectors in rows]))


def input_transform(tiling: BoardTiling) -> Callable[..., None]:
    """The step that turns one vector of channels of a board's cells into its spots, which lie at `work + offsets`."""

    @generated(LANES)
    def transform(code: VectorCode, cells: Value, width: Value, work: Value, offsets: Value) -> None:
        def write(element: int, vector: Value) -> None:
            code.store(code.at(work, code.builder.load(code.at(offsets, element))), vector)

        _along_both_axes(code, tiling.input_matrix, lambda cell: code.load(code.at(cells, cell, width)), write)

    return transform


def output_transform(tiling: BoardTiling) -> Callable[..., None]:
    """The step that turns products back into cells, adds the bias and the skip, and raises the sum to the floor."""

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
