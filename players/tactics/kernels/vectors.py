"""SIMD intrinsics for the NNUE, on int16 arrays of shape [`WIDTH`]. numba would compile plain loops to scalar code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WIDTH = 32
"""The vector length. LLVM splits each vector to fit the CPU's SIMD registers, which does not affect the results."""
ONE_BITS = 8
"""The number of fractional bits in the NNUE's fixed-point numbers."""

_SHORTS, _INTS = (ir.VectorType(ir.IntType(bits), WIDTH) for bits in (16, 32))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    """Emit LLVM code that casts an array's data pointer to a pointer to an int16 vector."""
    return builder.bitcast(context.make_array(array_type)(context, builder, array).data, _SHORTS.as_pointer())


def _add_signed(_typing: Any, sums: Any, row: Any, sign: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, source = (_pointer(context, builder, signature.args[k], values[k]) for k in range(2))
        before, change = builder.load(target, align=2), builder.load(source, align=2)
        builder.store(builder.select(values[2], builder.add(before, change), builder.sub(before, change)), target, 2)

    return types.void(sums, row, types.boolean), generate


def _activated_dot(_typing: Any, sums: Any, bias: Any, weights: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = (_pointer(context, builder, *each) for each in zip(signature.args, values, strict=True))
        sums, bias, weights = (builder.load(pointer, align=2) for pointer in pointers)
        x = builder.add(sums, bias)
        for comparison, limit in (("<", 0), (">", 1 << ONE_BITS)):
            limits = ir.Constant(_SHORTS, [limit] * WIDTH)
            x = builder.select(builder.icmp_signed(comparison, x, limits), limits, x)
        wide = builder.sext(x, _INTS)
        squares = builder.ashr(builder.mul(wide, wide), ir.Constant(_INTS, [ONE_BITS] * WIDTH))
        total = builder.module.declare_intrinsic(
            f"llvm.vector.reduce.add.v{WIDTH}i32", fnty=ir.FunctionType(_INTS.element, [_INTS])
        )
        return builder.call(total, [builder.mul(squares, builder.sext(weights, _INTS))])

    return types.int32(sums, bias, weights), generate


add_or_subtract = intrinsic(_add_signed)
"""`add_or_subtract(sums, row, adds)` adds `row` to `sums` in place if `adds` is true, and otherwise subtracts it."""
activated_dot = intrinsic(_activated_dot)
"""`activated_dot(sums, bias, weights)` applies a squared clipped ReLU, then a dot product with `weights`.

It computes Σ clip(sums + bias, 0, 1)² × weights in fixed point, where 1 is represented as 2 ** `ONE_BITS`.
"""
