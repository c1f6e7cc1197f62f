"""All hand-written LLVM IR: instructions that Numba does not find by itself, for any CPU."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from dominoes_env.engine.dtypes import Array

BITS_AT_ONCE = 32
COUNTS_AT_ONCE = 8
CACHE_LINE = 64
_SELDOM_READ = 5 * CACHE_LINE  # a game's record ends with its history
BLOCK = 32  # a layer's outputs computed together: for two plays, that is eight AVX2 registers


def _instruction(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def typed(context: Any, members: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, args: emit(builder, args[0])

    compiled: Callable[[int], int] = intrinsic(typed)
    return compiled


_FALSE = ir.IntType(1)(0)
size = _instruction(lambda builder, members: builder.ctpop(members))
lowest = _instruction(lambda builder, members: builder.cttz(members, _FALSE))
highest = _instruction(
    lambda builder, members: builder.sub(members.type(63), builder.ctlz(members, _FALSE))
)


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any, target: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), target.as_pointer())


def _store_bits(context: Any, out: Any, at: Any, members: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        words = ir.VectorType(ir.IntType(32), BITS_AT_ONCE)
        floats = ir.VectorType(ir.FloatType(), BITS_AT_ONCE)
        copies = _broadcast(builder, builder.trunc(args[2], ir.IntType(32)), BITS_AT_ONCE)
        bits = builder.and_(builder.lshr(copies, words(list(range(BITS_AT_ONCE)))), words(1))
        target = _address(context, builder, out, args[0], args[1], floats)
        builder.store(builder.sitofp(bits, floats), target, align=4)

    return types.void(out, types.int64, types.int64), emit


def _store_counts(
    context: Any, out: Any, at: Any, counts: Any, start: Any, most: Any, scale: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        small = ir.VectorType(ir.IntType(8), COUNTS_AT_ONCE)
        floats = ir.VectorType(ir.FloatType(), COUNTS_AT_ONCE)
        values = builder.load(_address(context, builder, counts, args[2], args[3], small), align=1)
        limit, factor = (_broadcast(builder, value, COUNTS_AT_ONCE) for value in args[4:])
        values = builder.select(builder.icmp_signed("<", values, limit), values, limit)
        target = _address(context, builder, out, args[0], args[1], floats)
        builder.store(builder.fmul(builder.sitofp(values, floats), factor), target, align=4)

    return types.void(out, types.int64, counts, types.int64, types.int8, types.float32), emit


def _prefetch(context: Any, rows: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        row = _address(context, builder, rows, args[0], args[1], ir.IntType(8))
        for offset in range(0, rows.dtype.size - _SELDOM_READ, CACHE_LINE):
            builder.call(fetch, [builder.gep(row, [word(offset)]), word(0), word(3), word(1)])

    return types.void(rows, types.int64), emit


def _copy_record(context: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memmove(builder, *args, ir.IntType(64)(source.size), 1)

    return types.void(source, source), emit


copy_record: Callable[[Any, Any], None] = intrinsic(_copy_record)
"""`target = source` for two records of one kind, which Numba would copy byte by byte."""

store_bits: Callable[[Array, int, int], None] = intrinsic(_store_bits)
"""`out[at + i] = members >> i & 1` for each `i` below `BITS_AT_ONCE`."""

store_counts: Callable[[Array, int, Array, int, int, float], None] = intrinsic(_store_counts)
"""`out[at + i] = min(counts[start + i], most) * scale` for each `i` below `COUNTS_AT_ONCE`."""

prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
"""Start loading the record `rows[index]` into the cache. An index past the end is harmless."""


def _dense_pair(
    context: Any, weights: Any, source: Any, inputs: Any, target: Any, floor: Any
) -> Any:
    """Numba will not hold a loop's sums in vector registers, so this one is written in LLVM IR."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        block, index = ir.VectorType(ir.FloatType(), BLOCK), ir.IntType(64)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(block, [block] * 3), f"llvm.fmuladd.v{BLOCK}f32"
        )

        def two_rows(kind: Any, value: Any) -> list[Any]:
            array = context.make_array(kind)(context, builder, value)
            stride = builder.extract_value(array.strides, 0)
            return [array.data, cgutils.pointer_add(builder, array.data, stride)]

        data = context.make_array(weights)(context, builder, args[0]).data
        rows = builder.bitcast(data, block.as_pointer())
        sources = two_rows(source, args[1])
        sums = [cgutils.alloca_once_value(builder, builder.load(rows, align=4)) for _ in sources]
        with cgutils.for_range(builder, args[2]) as loop:
            row = builder.load(builder.gep(rows, [builder.add(loop.index, index(1))]), align=4)
            for values, total in zip(sources, sums, strict=True):
                value = _broadcast(builder, builder.load(builder.gep(values, [loop.index])), BLOCK)
                builder.store(builder.call(multiply_add, [value, row, builder.load(total)]), total)
        least = _broadcast(builder, args[4], BLOCK)
        for out, total in zip(two_rows(target, args[3]), sums, strict=True):
            value = builder.load(total)
            value = builder.select(builder.fcmp_ordered(">", value, least), value, least)
            builder.store(value, builder.bitcast(out, block.as_pointer()), align=4)

    return types.void(weights, source, types.int64, target, types.float32), emit


dense_pair: Callable[[Array, Array, int, Array, float], None] = intrinsic(_dense_pair)
"""`target[:2, :BLOCK] = maximum(source[:2, :inputs] @ weight + bias, floor)` for one block."""


def rarely(value: int) -> bool:
    """`bool(value)`, with its branch moved out of the way, so that two ends do not pay for four."""
    return bool(value)


def _emit_rarely(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = ir.FunctionType(_FALSE.type, [_FALSE.type] * 2)
    expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
    truth = context.cast(builder, args[0], signature.args[0], types.boolean)
    return builder.call(expect, [truth, _FALSE])


def natural(value: int) -> int:
    """A value that is never negative. As an index, it spares the code for counting from the end."""
    return value


def _emit_natural(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.cast(builder, args[0], signature.args[0], types.int64)
    builder.assume(builder.icmp_signed(">=", value, value.type(0)))
    return value


def _compile_as(function: Callable[[int], Any], kind: Any, emit: Callable[..., Any]) -> None:
    """Unlike an intrinsic, the function still works in Python."""
    type_callable(function)(lambda context: lambda value: kind)
    lower_builtin(function, types.Any)(emit)


_compile_as(rarely, types.boolean, _emit_rarely)
_compile_as(natural, types.int64, _emit_natural)


def _keep_out_of_line(context: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.function.attributes.add("noinline")

    return types.void(), emit


keep_out_of_line: Callable[[], None] = intrinsic(_keep_out_of_line)
"""Keeps the function that calls it from being copied into its callers' loops."""


def _call_at(context: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        calls, kinds = context.call_conv, tuple(arguments)
        function = builder.inttoptr(
            args[0], calls.get_function_type(types.int64, kinds).as_pointer()
        )
        values = cgutils.unpack_tuple(builder, args[1])
        return calls.call_function(builder, function, types.int64, kinds, values)[1]

    return types.int64(types.int64, arguments), emit


call_at: Callable[[int, tuple[Any, ...]], int] = intrinsic(_call_at)
"""Call the kernel at an `address_of`. It must not raise, and the arguments' types must be its own.

Its code is then compiled only if it is used, and once, where Numba would copy it into every caller.
"""
