"""Sets held as the bits of an int64."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from dominoes_env.engine.kernel import kernel
from dominoes_env.engine.records import Array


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


@kernel
def without_lowest(members: int) -> int:
    return members & (members - 1)


@kernel
def nth(members: int, n: int) -> int:
    """The member that has `n` lower ones."""
    for _ in range(n):
        members = without_lowest(members)
    return lowest(members)


def _spread_byte(context: Any, members: Any, out: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        floats = ir.VectorType(ir.FloatType(), 8)
        byte = builder.trunc(args[0], ir.IntType(8))
        flags = builder.bitcast(byte, ir.VectorType(ir.IntType(1), 8))
        data = context.make_array(out)(context, builder, args[1]).data
        target = builder.bitcast(builder.gep(data, [args[2]]), floats.as_pointer())
        builder.store(builder.uitofp(flags, floats), target, align=4)

    return types.void(types.int64, out, types.int64), emit


spread_byte: Callable[[int, Array, int], None] = intrinsic(_spread_byte)
"""`spread_byte(members, out, at)` writes the low eight bits as floats, in one vector store."""
