"""Matrix multiplication on the CPU, in float32 or in 16-bit block floating point.

The design is that of Goto and van de Geijn, "Anatomy of High-Performance Matrix Multiplication" (2008). The weights are
packed into *panels* of `PANEL` output channels, and a *micro-kernel* keeps a small block of the output in registers.

In *block floating point*, a vector is stored as int16 values and one float32 scale. Here each input row is one such
vector, and so are the weights of each output channel. A vector of n values takes ⌈n / 2⌉ + 1 32-bit *words*: the values
in pairs, and then the scale. x86 CPUs multiply and add a pair in one instruction, at twice the rate of float32. The
dtype of the packed weights selects the format: float32, or int32 for such words.
"""

from functools import partial
from itertools import product

import numpy as np

from players.networks.backends.cpu.target import inline, inner, vector_lanes
from players.networks.backends.cpu.vectors import Value, VectorCode, generated, holds_integers
from referee.rules.state import Array

PANEL = 16
"""The number of output channels in one panel (column block) of packed weights.

The channels of every activation are padded to a multiple of this number.
"""
MAX_ROWS, MAX_PANELS = (8, 3) if vector_lanes() == 16 else (6, 1)
"""The largest block of the output that a micro-kernel keeps in registers, in rows and in panels.

That takes 24 of the 32 vector registers of AVX-512 or NEON, and 12 of the 16 of AVX2.
"""
_INT16_NORM = 32_000.0
"""The Euclidean norm to which each int16 vector is scaled.

Every value then fits in an int16, and by the Cauchy-Schwarz inequality every partial dot product fits in an int32.
"""
_SMALLEST_SQUARE = 1e-30
"""Added to sums of squares, so that a vector of zeros has a finite scale."""


def in_16_bits(panels: Array) -> Array:
    """Convert packed weights to block floating point: int16 values, with one float32 scale for each output channel.

    Args:
        panels: Shape [..., depth, `PANEL`], float32. Each column holds the weights of one output channel.

    Returns:
        Shape [..., ⌈depth / 2⌉ + 1, `PANEL`], int32. Each element packs two consecutive int16 values of its column,
        except in the last row, which holds the bits of the columns' scales.
    """
    *leading, depth, _ = panels.shape
    scales = np.sqrt(np.square(panels, dtype=np.float64).sum(-2, keepdims=True) + _SMALLEST_SQUARE) / _INT16_NORM
    scales = scales.astype(np.float32)
    values = np.zeros((*leading, depth + depth % 2, PANEL), np.int16)
    with np.errstate(invalid="ignore"):  # The scale of a vector with a NaN is NaN, and so are its products.
        values[..., :depth, :] = np.rint(panels / scales)
    pairs = np.ascontiguousarray(values.reshape(*leading, -1, 2, PANEL).swapaxes(-1, -2))
    return np.concatenate([pairs.view(np.int32)[..., 0], scales.view(np.int32)], -2)


@generated(PANEL)
def match_rows_to_weights(code: VectorCode, rows: Value, count: Value, width: Value, *others: Value) -> None:
    """Emit the in-place conversion of float32 rows to block floating point, or nothing if the weights are float32.

    Args:
        code: The code generator. Compiled callers omit this argument.
        rows: A pointer to the first row.
        count: The number of rows.
        width: The stride between rows, in floats.
        others: `vectors`, the number of `PANEL`-wide vectors in a row, which is zero-padded; then `weights` and
            `depth`, as for `multiply`.
    """
    vectors, weights, depth = others
    if holds_integers(weights):
        code.call_outlined(_rows_in_16_bits, rows, count, width, vectors, depth)


def _rows_in_16_bits(code: VectorCode, rows: Value, count: Value, width: Value, vectors: Value, depth: Value) -> None:
    """Emit the in-place conversion of float32 rows to 16-bit block floating point, for `match_rows_to_weights`.

    One loop computes each row's scale, which takes a square root, and a second loop rounds the rows to int16. With a
    single loop, the CPU would stall on each row until its square root was ready.
    """
    builder = code.builder
    scales = builder.alloca(rows.type.pointee, count)
    with code.loop(count) as number:
        row, squares = code.at(rows, number, width), code.variable(code.constant(_SMALLEST_SQUARE))
        with code.loop(vectors) as index:
            vector = code.load(code.at(row, index, PANEL))
            builder.store(code.multiply_add(vector, vector, builder.load(squares)), squares)
        builder.store(code.scaled_norm(builder.load(squares), 1 / _INT16_NORM), code.at(scales, number))
    with code.loop(count) as number:
        row, scale = code.at(rows, number, width), builder.load(code.at(scales, number))
        factor = code.spread(builder.fdiv(scale.type(1), scale))
        with code.loop(vectors) as index:
            code.store_rounded_to_int16(code.at(row, index, PANEL // 2), code.load(code.at(row, index, PANEL)), factor)
        builder.store(scale, code.at(row, code.index(depth, 1, -1)))


def _micro_kernel(height: int, panels: int, code: VectorCode, rows: Value, width: Value, *others: Value) -> None:
    """Emit the product [height, depth] × [depth, panels × `PANEL`].

    Each sum is accumulated in the order of the input channels, so its result depends neither on the other rows nor on
    the size of the block.

    Args:
        height: The number of rows.
        panels: The number of panels.
        code: The code generator.
        rows: A pointer to the first input row.
        width: The stride between input rows.
        others: `weights`, `depth`, `out` and `out_width`, as for `multiply`, then `ahead` and `ahead_step`. While it
            processes input channel k, the kernel prefetches the weights at `weights + ahead + k * ahead_step`.
    """
    weights, depth, out, out_width, ahead, ahead_step = others
    builder, is_int16 = code.builder, holds_integers(weights)
    starts = [code.at(rows, row, width) for row in range(height)]
    columns = [code.at(weights, depth, panel * PANEL) for panel in range(panels)]
    sums = [[code.variable(code.integer_zeros() if is_int16 else code.constant(0)) for _ in columns] for _ in starts]
    multiply_add = code.multiply_add_int16_pairs if is_int16 else code.multiply_add
    steps = code.index(depth, 1, -1) if is_int16 else depth
    with code.loop(steps) as step:
        for line in range(panels):
            code.prefetch(code.at(code.at(weights, code.index(line, PANEL, ahead)), step, ahead_step))
        vectors = [code.load(code.at(column, step, PANEL)) for column in columns]
        for start, totals in zip(starts, sums, strict=True):
            factor = code.broadcast(code.at(start, step))
            for vector, total in zip(vectors, totals, strict=True):
                builder.store(multiply_add(factor, vector, builder.load(total)), total)
    for (row, start), (panel, column) in product(enumerate(starts), enumerate(columns)):
        result = builder.load(sums[row][panel])
        if is_int16:
            result = builder.fmul(code.to_floats(result), code.broadcast(code.at(start, steps)))
            result = builder.fmul(result, code.load(code.at(column, steps, PANEL)))
        code.store(code.at(out, code.index(row, out_width, panel * PANEL)), result)


@generated(PANEL)
def _multiply_block(code: VectorCode, height: Value, panels: Value, *arguments: Value) -> None:
    """Emit a micro-kernel for each size of block, and a call to the one for `height` rows and `panels` panels."""
    builder = code.builder
    for size in product(range(1, MAX_ROWS + 1), range(1, MAX_PANELS + 1)):
        with builder.if_then(builder.and_(code.equals(height, size[0]), code.equals(panels, size[1]))):
            code.call_outlined(partial(_micro_kernel, *size), *arguments)


@inline
def ceil_div(total: int, most: int) -> int:
    return (total + most - 1) // most


@inner
def multiply(
    rows: Array, count: int, width: int, weights: Array, depth: int, out: Array, out_width: int, panels: int
) -> None:
    """Multiply a matrix [count, depth] by packed weights, prefetching the next panels while the current are in use.

    Args:
        rows: The flat input matrix, in the format of the weights: see `match_rows_to_weights`.
        count: The number of rows.
        width: The stride between input rows, in floats.
        weights: The packed weights [panels, depth, `PANEL`], flattened.
        depth: The number of input channels, or in block floating point the number of words.
        out: The flat float32 output matrix [count, panels × `PANEL`].
        out_width: The stride between output rows, in floats.
        panels: The number of panels.
    """
    passes = ceil_div(count, MAX_ROWS)
    size, least, longer = depth * PANEL, count // passes, count % passes
    panel = 0
    for remaining in range(ceil_div(panels, MAX_PANELS), 0, -1):
        across, first = ceil_div(panels - panel, remaining), 0
        step = ceil_div(across * PANEL, passes)
        for number in range(passes):
            height = least + 1 if number < longer else least
            _multiply_block(
                height, across, rows[first * width :], width, weights[panel * size :], depth,
                out[first * out_width + panel * PANEL :], out_width, across * size + number * depth * step, step,
            )  # fmt: skip
            first += height
        panel += across
