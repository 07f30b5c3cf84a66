"""A small generator of SIMD code in LLVM IR, needed because numba has no vector types.

A function decorated with `@generated` runs while a kernel that calls it is being compiled, and emits LLVM instructions
at the call site. Its Python loops are therefore unrolled, and its Python numbers become constants. LLVM maps a vector
of any length onto the registers of the target CPU.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

Value = Any
"""An LLVM IR value: an integer, a pointer to an array element, or a SIMD vector."""
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


class VectorCode:
    """An emitter of LLVM instructions on vectors of `lanes` float32 values. Rounding does not depend on `lanes`."""

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.builder, self._lanes, self._type = builder, lanes, ir.VectorType(ir.FloatType(), lanes)

    def constant(self, number: float) -> Value:
        return ir.Constant(self._type, [float(number)] * self._lanes)

    def at(self, pointer: Value, steps: Value | int, stride: Value | int = 1) -> Value:
        """Emit the pointer `pointer + steps * stride`, with the offset counted in elements."""
        steps, stride = (_INT64(number) if isinstance(number, int) else number for number in (steps, stride))
        return self.builder.gep(pointer, [self.builder.mul(steps, stride)])

    def load(self, pointer: Value) -> Value:
        return self.builder.load(self.builder.bitcast(pointer, self._type.as_pointer()), align=4)

    def store(self, pointer: Value, vector: Value) -> None:
        self.builder.store(vector, self.builder.bitcast(pointer, self._type.as_pointer()), align=4)

    def broadcast(self, pointer: Value) -> Value:
        """Emit a load of the float at `pointer` into every lane of a vector."""
        first = self.builder.insert_element(self._type(None), self.builder.load(pointer), _INT32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_INT32, self._lanes)(None))

    def multiply_add(self, first: Value, second: Value, added: Value) -> Value:
        """Emit `first * second + added`, as a fused multiply-add if the CPU has one."""
        return self._call(f"llvm.fmuladd.v{self._lanes}f32", self._type, first, second, added)

    def at_least(self, vector: Value, floor: Value) -> Value:
        """Emit the lane-wise maximum of `vector` and `floor`. A NaN in `vector` is propagated."""
        return self.builder.select(self.builder.fcmp_ordered("<", vector, floor), floor, vector)

    def weighted_sum(self, weights: Sequence[float], vectors: Sequence[Value]) -> Value:
        """Emit a weighted sum of vectors, skipping zero weights, and adding or subtracting for weights of ±1."""
        terms = [(weight, vector) for weight, vector in zip(weights, vectors, strict=True) if weight]
        (weight, total), *others = sorted(terms, key=lambda term: term[0] != 1)
        if weight != 1:
            total = self.builder.fmul(total, self.constant(weight))
        for weight, vector in others:
            if weight == 1:
                total = self.builder.fadd(total, vector)
            elif weight == -1:
                total = self.builder.fsub(total, vector)
            else:
                total = self.multiply_add(vector, self.constant(weight), total)
        return total

    def prefetch(self, pointer: Value) -> None:
        """Emit a prefetch of the address into the L2 cache. The address may safely be out of bounds."""
        for_reading, second_level, data = _INT32(0), _INT32(2), _INT32(1)
        address = self.builder.bitcast(pointer, cgutils.voidptr_t)
        self._call("llvm.prefetch.p0", ir.VoidType(), address, for_reading, second_level, data)

    def _call(self, name: str, returns: ir.Type, *arguments: Value) -> Value:
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), arguments)


def generated(lanes: int) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that turns a code generator `write(code, *values)` into a numba intrinsic.

    A kernel calls the intrinsic with contiguous arrays and integers. `write` receives a `VectorCode` for vectors of
    `lanes` floats, then a data pointer for each array and an int64 value for each integer.
    """

    def decorate(write: Callable[..., None]) -> Callable[..., None]:
        def write_call(context: Any, builder: ir.IRBuilder, signature: Any, packed: list[Value]) -> None:
            values = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else context.cast(builder, value, kind, types.int64)
                for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            ]
            write(VectorCode(builder, lanes), *values)

        def type_call(_typing_context: Any, *kinds: Any) -> Any:
            return types.void(types.StarArgTuple.from_types(kinds)), write_call

        function: Callable[..., None] = intrinsic(type_call)
        return function

    return decorate
