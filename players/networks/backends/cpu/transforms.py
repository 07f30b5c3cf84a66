"""Winograd's input and output transforms as SIMD code, vectorised over channels."""

from collections.abc import Callable

from players.networks.backends.cpu.target import vector_lanes
from players.networks.backends.cpu.vectors import Value, VectorCode, generated
from players.networks.backends.cpu.winograd import BoardTiling
from referee.rules.state import Array

LANES = vector_lanes()


def _along_both_axes(
    code: VectorCode, matrix: Array, read: Callable[[Value], Value], write: Callable[[Value, Value], None]
) -> None:
    """Emit the 2-D transform M·X·Mᵀ, where each element of X is a SIMD vector of channels.

    Args:
        code: The code generator.
        matrix: M, of shape [size, side].
        read: Emits the load of one element of X [side, side], given its row-major index.
        write: Emits the store of one element of the result [size, size], given its row-major index.
    """
    size, side = matrix.shape
    half_done = code.aligned_array(side * size)
    with code.loop(side) as row:
        vectors = [read(code.index(row, side, cell)) for cell in range(side)]
        for point, weights in enumerate(matrix.tolist()):
            code.store(code.at(half_done, code.index(row, size, point), LANES), code.weighted_sum(weights, vectors))
    with code.loop(size) as column:
        vectors = [code.load(code.at(half_done, code.index(cell, size, column), LANES)) for cell in range(side)]
        for point, weights in enumerate(matrix.tolist()):
            write(code.index(point, size, column), code.weighted_sum(weights, vectors))


def input_transform(tiling: BoardTiling) -> Callable[..., None]:
    """Build the intrinsic for the Winograd input transform of one board and `LANES` channels.

    Compiled code calls it as `transform(cells, width, work, offsets)`. It reads cell c at `cells[c * width]`, and
    writes Winograd-domain element e at `work[offsets[e]]`.
    """

    @generated(LANES)
    def transform(code: VectorCode, cells: Value, width: Value, work: Value, offsets: Value) -> None:
        def write(element: Value, vector: Value) -> None:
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

        def read(element: Value) -> Value:
            return code.load(code.at(work, code.builder.load(code.at(offsets, element))))

        def write(cell: Value, vector: Value) -> None:
            total = code.builder.fadd(code.builder.fadd(vector, bias), code.load(code.at(skip, cell, skip_width)))
            code.store(code.at(cells, cell, width), code.at_least(total, floor))

        _along_both_axes(code, tiling.output_matrix, read, write)

    return transform
