"""Sets held as the bits of an int64."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from dominoes_env.engine.kernel import inline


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


@inline
def without_lowest(members: int) -> int:
    return members & (members - 1)


@inline
def nth(members: int, n: int) -> int:
    """The member that has `n` lower ones."""
    # A small `n` is the rule and cannot be predicted, so the first steps take no branch.
    for step in range(3):
        members &= members - (n > step)
    while n > 3:
        members, n = without_lowest(members), n - 1
    return lowest(members)
