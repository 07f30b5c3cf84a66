"""A small generator of SIMD code in LLVM IR, needed because numba has no vector types.

A function decorated with `@generated` runs while a kernel that calls it is being compiled, and emits LLVM instructions
at the call site. Its Python loops are therefore unrolled, and its Python numbers become constants. LLVM maps a vector
of any length onto the registers of the target CPU.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from referee.support.compile_cache import target_features

Value = Any
"""An LLVM IR value: an integer, a pointer to an array element, or a SIMD vector."""
_INT16, _INT32, _INT64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_ROUNDING_CONSTANT = 1.5 * 2**23
"""Adding this to a small float32 rounds it to an integer, which is left in the low bits of the sum."""


class VectorCode:
    """An emitter of LLVM instructions on vectors of `lanes` float32 values. Rounding does not depend on `lanes`."""

    def __init__(self, builder: ir.IRBuilder, lanes: int) -> None:
        self.builder, self._lanes, self._type = builder, lanes, ir.VectorType(ir.FloatType(), lanes)

    def constant(self, number: float) -> Value:
        return ir.Constant(self._type, [float(number)] * self._lanes)

    def integer_zeros(self) -> Value:
        return ir.VectorType(_INT32, self._lanes)(None)

    def variable(self, initial: Value) -> Value:
        """Emit a local variable, which LLVM keeps in a register, and return its address."""
        address = cgutils.alloca_once(self.builder, initial.type)
        self.builder.store(initial, address)
        return address

    def aligned_array(self, vectors: int) -> Value:
        """Emit a local array with room for that many vectors, aligned to a cache line, and return its address."""
        address = cgutils.alloca_once(self.builder, ir.FloatType(), vectors * self._lanes)
        address.align = 64
        return address

    def index(self, row: Value | int, width: Value | int, column: Value | int = 0) -> Value:
        """Emit the integer `row * width + column`."""
        return self.builder.add(self.builder.mul(_integer(row), _integer(width)), _integer(column))

    def equals(self, integer: Value, number: int) -> Value:
        return self.builder.icmp_signed("==", integer, _integer(number))

    def at(self, pointer: Value, steps: Value | int, stride: Value | int = 1) -> Value:
        """Emit the pointer `pointer + steps * stride`, with the offset counted in elements."""
        return self.builder.gep(pointer, [self.index(steps, stride)])

    @contextmanager
    def loop(self, count: Value | int) -> Iterator[Value]:
        """Emit a loop that runs `count` times, and yield its index. The code emitted in the `with` block is its body.

        LLVM is told not to unroll the loop, because the unrolled code would run out of registers.
        """
        with cgutils.for_range(self.builder, _integer(count)) as loop:
            yield loop.index
            last_block = self.builder.block
        module = self.builder.module
        hints = ir.MDValue(module, [], name=str(len(module.metadata)))
        hints.operands = hints, module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
        last_block.terminator.metadata["llvm.loop"] = hints

    def call_outlined(self, write: Callable[..., None], *arguments: Value) -> None:
        """Emit `write(code, *arguments)` as a separate function, with its own register allocation, and call it."""
        module = self.builder.module
        signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        function = ir.Function(module, signature, module.get_unique_name("outlined"))
        function.linkage = "internal"
        function.attributes.add("noinline")
        builder = ir.IRBuilder(function.append_basic_block())
        write(VectorCode(builder, self._lanes), *function.args)
        builder.ret_void()
        self.builder.call(function, arguments)

    def load(self, pointer: Value) -> Value:
        return self.builder.load(self.builder.bitcast(pointer, self._type.as_pointer()), align=4)

    def store(self, pointer: Value, vector: Value) -> None:
        self.builder.store(vector, self.builder.bitcast(pointer, self._type.as_pointer()), align=4)

    def broadcast(self, pointer: Value) -> Value:
        """Emit a load of the float at `pointer` into every lane of a vector."""
        return self.spread(self.builder.load(pointer))

    def spread(self, number: Value) -> Value:
        """Emit a vector with a float in every lane."""
        first = self.builder.insert_element(self._type(None), number, _INT32(0))
        return self._pick(first, [0] * self._lanes)

    def multiply_add(self, first: Value, second: Value, added: Value) -> Value:
        """Emit `first * second + added`, as a fused multiply-add if the CPU has one."""
        return self._call(f"llvm.fmuladd.v{self._lanes}f32", self._type, first, second, added)

    def multiply_add_int16_pairs(self, first: Value, second: Value, added: Value) -> Value:
        """Read each lane of `first` and `second` as two int16 values, and add their dot product to `added`."""
        builder, count = self.builder, 2 * self._lanes
        if "avx512vnni" in target_features():
            # Left to itself, LLVM splits this instruction in two on Intel's CPUs, which halves the throughput.
            binding.initialize_native_asmparser()
            signature = ir.FunctionType(added.type, [added.type, first.type, second.type])
            return builder.asm(signature, "vpdpwssd $3, $2, $0", "=v,0,v,v", [added, first, second], side_effect=False)
        halves = (builder.bitcast(vector, ir.VectorType(_INT16, count)) for vector in (first, second))
        products = builder.mul(*(builder.sext(vector, ir.VectorType(_INT32, count)) for vector in halves))
        return builder.add(added, builder.add(*(self._pick(products, range(start, count, 2)) for start in (0, 1))))

    def to_floats(self, integers: Value) -> Value:
        return self.builder.sitofp(integers, self._type)

    def store_rounded_to_int16(self, pointer: Value, vector: Value, factor: Value) -> None:
        """Emit a store of `vector * factor`, rounded to the nearest int16 values."""
        builder, shorts = self.builder, ir.VectorType(_INT16, self._lanes)
        rounded = self.multiply_add(vector, factor, self.constant(_ROUNDING_CONSTANT))
        low_bits = builder.trunc(builder.bitcast(rounded, ir.VectorType(_INT32, self._lanes)), shorts)
        builder.store(low_bits, builder.bitcast(pointer, shorts.as_pointer()), align=4)

    def scaled_norm(self, squares: Value, factor: float) -> Value:
        """Emit the float `factor * sqrt(sum of the lanes of squares)`. The lanes are added pairwise."""
        while half := squares.type.count // 2:
            squares = self.builder.fadd(self._pick(squares, range(half)), self._pick(squares, range(half, 2 * half)))
        total = self.builder.extract_element(squares, _INT32(0))
        return self.builder.fmul(self._call("llvm.sqrt.f32", total.type, total), total.type(factor))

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

    def _pick(self, vector: Value, lanes: Iterable[int]) -> Value:
        """Emit a vector made of the given lanes of `vector`."""
        chosen = list(lanes)
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(chosen))(chosen))

    def _call(self, name: str, returns: ir.Type, *arguments: Value) -> Value:
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), arguments)


def _integer(number: Value | int) -> Value:
    return _INT64(number) if isinstance(number, int) else number


def holds_integers(pointer: Value) -> bool:
    """Return whether a pointer is to an array of integers."""
    return isinstance(pointer.type.pointee, ir.IntType)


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
