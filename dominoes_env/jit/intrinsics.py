"""Give kernels what Numba lacks: hand-written LLVM IR for any CPU, and CPython's C API.

Each gain was timed in turns against a copy of the project that used plain Python in that place.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

from dominoes_env.jit.dtypes import Array

BITS_AT_ONCE = 32
COUNTS_AT_ONCE = 8
BLOCK = 32  # a layer's outputs computed together: for two plays, that is eight AVX2 registers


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


def _copy_record(context: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memmove(builder, *args, ir.IntType(64)(source.size), 1)

    return types.void(source, source), emit


copy_record: Callable[[Any, Any], None] = intrinsic(_copy_record)
"""Do `target = source` for two records of one kind, which Numba would copy byte by byte.

Gain: `take_sights` compiles in a fifth of the time.
"""

store_bits: Callable[[Array, int, int], None] = intrinsic(_store_bits)
"""Set `out[at + i] = members >> i & 1` for each `i` below `BITS_AT_ONCE`.

Gain: the every-seat batch is 1.5 times as quick.
"""

store_counts: Callable[[Array, int, Array, int, int, float], None] = intrinsic(_store_counts)
"""Set `out[at + i] = min(counts[start + i], most) * scale` for each `i` below `COUNTS_AT_ONCE`.

Gain: the every-seat batch is 1.2 times as quick.
"""


def _dense_pair(
    context: Any, weights: Any, source: Any, inputs: Any, target: Any, floor: Any
) -> Any:
    """Emit LLVM IR for `dense_pair`, as Numba does not keep a loop's sums in vector registers."""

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
"""Set `target[:2, :BLOCK] = maximum(source[:2, :inputs] @ weight + bias, floor)` for one block.

Gain: `learned:1` plays seven times as many matches a second.
"""


def natural(value: int) -> int:
    """Promise that `value` is not negative, so that indexing skips the check for that.

    Gain: a tenth more steps a second in the engine and the arena. It also works in Python.
    """
    return value


@type_callable(natural)  # type: ignore[untyped-decorator]
def _type_natural(context: Any) -> Any:
    return lambda value: types.int64


@lower_builtin(natural, types.Any)  # type: ignore[untyped-decorator]
def _emit_natural(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    value = context.cast(builder, args[0], signature.args[0], types.int64)
    builder.assume(builder.icmp_signed(">=", value, value.type(0)))
    return value


def _call_at(context: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        calls, kinds = context.call_conv, tuple(arguments)
        function = builder.inttoptr(
            args[0], calls.get_function_type(types.int64, kinds).as_pointer()
        )
        values = cgutils.unpack_tuple(builder, args[1])
        status, result = calls.call_function(builder, function, types.int64, kinds, values)
        if context.enable_boundscheck:  # the only time that such a kernel raises
            with cgutils.if_unlikely(builder, status.is_error):
                calls.return_status_propagate(builder, status)
        return result

    return types.int64(types.int64, arguments), emit


call_at: Callable[[int, tuple[Any, ...]], int] = intrinsic(_call_at)
"""Call the kernel at an `address_of`. It must not raise, and the arguments' types must be its own.

Its code is then compiled only if it is used, and once, where Numba would copy it into every caller.
Gain: a first `evaluate` of scripted bots compiles no network, which would take half as long again.
"""


# The rest is CPython's C API, for kernels that keep the GIL. With it, a kernel makes a tuple of
# tiles or moves several times as quickly as Python does. Its rules of ownership apply.
Object: TypeAlias = Any  # borrowed when it is an argument, and given away when it is returned


class _ObjectType(types.Opaque):  # type: ignore[misc]
    """A Python object of this type passes into and out of a kernel unchanged."""


OBJECT = _ObjectType("Object")
register_model(_ObjectType)(models.OpaqueModel)
unbox(_ObjectType)(lambda kind, value, context: NativeValue(value))
box(_ObjectType)(lambda kind, value, context: value)


def _from_c(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return cast(Callable[..., Any], types.ExternalFunction(name, result(*arguments)))


new_tuple: Callable[[int], Object] = _from_c("PyTuple_New", OBJECT, types.intp)
new_int: Callable[[int], Object] = _from_c("PyLong_FromSsize_t", OBJECT, types.intp)
item_of: Callable[[Object, int], Object] = _from_c("PySequence_GetItem", OBJECT, OBJECT, types.intp)
give_item: Callable[[Object, int, Object], int] = _from_c(
    "PyTuple_SetItem", types.intc, OBJECT, types.intp, OBJECT
)
new_list: Callable[[int], Object] = _from_c("PyList_New", OBJECT, types.intp)
give_list_item: Callable[[Object, int, Object], int] = _from_c(
    "PyList_SetItem", types.intc, OBJECT, types.intp, OBJECT
)
new_bytes: Callable[[int, int], Object] = _from_c(
    "PyBytes_FromStringAndSize", OBJECT, types.intp, types.intp
)
"""Make a bytes object. With 0 as the source, the caller fills in its contents."""

failed: Callable[[], int] = _from_c("PyErr_Occurred", types.intp)
"""Say whether a new object could not be allocated. Returning that object raises the error."""


def record_reader(kind: np.dtype[np.void]) -> Callable[[Object], Any]:
    """Return a function that reads a bytes object as a record of this kind."""
    return _from_c("PyBytes_AsString", numba.from_dtype(kind), OBJECT)
