"""The move-scoring network's forward pass: a ReLU perceptron applied to each play."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Protocol

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dominoes_agents.compiled.network.features import MAX_FEATURES, MAX_PLAYS, describe_plays
from dominoes_env.engine.dtypes import Array, dtype_of
from dominoes_env.engine.intrinsics import broadcast
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.state import Table

MAX_WIDTH = 1024
MAX_HIDDEN_LAYERS = 8
BLOCK = 32  # outputs computed together: for two plays, that is eight AVX2 registers


class Network(Protocol):
    start: int  # in the array of packed weights
    layers: int
    widths: Annotated[Array, "i8", MAX_HIDDEN_LAYERS + 2]  # the input, then each layer's output


class Scratch(Protocol):
    actions: Annotated[Array, "i8", MAX_PLAYS]
    scores: Annotated[Array, "f8", MAX_PLAYS]
    features: Annotated[Array, "f4", (MAX_PLAYS, MAX_FEATURES)]
    hidden: Annotated[Array, "f4", (4, MAX_WIDTH + 16)]  # two plays, for two layers in turn


SCRATCH = dtype_of(Scratch)


def pack(layers: Sequence[tuple[Array, Array]]) -> Array:
    """`(weight, bias)` pairs in the order of reading: per block, the bias and a row per input."""
    parts = []
    for weight, bias in layers:
        rows = np.pad(np.vstack([bias, weight.T]), ((0, 0), (0, -len(bias) % BLOCK)))
        parts += [block.ravel() for block in np.hsplit(rows, rows.shape[1] // BLOCK)]
    return np.concatenate(parts, dtype=np.float32)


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
                value = broadcast(builder, builder.load(builder.gep(values, [loop.index])), BLOCK)
                builder.store(builder.call(multiply_add, [value, row, builder.load(total)]), total)
        least = broadcast(builder, args[4], BLOCK)
        for out, total in zip(two_rows(target, args[3]), sums, strict=True):
            value = builder.load(total)
            value = builder.select(builder.fcmp_ordered(">", value, least), value, least)
            builder.store(value, builder.bitcast(out, block.as_pointer()), align=4)

    return types.void(weights, source, types.int64, target, types.float32), emit


dense_pair: Callable[[Array, Array, int, Array, float], None] = intrinsic(_dense_pair)
"""`target[:2, :BLOCK] = maximum(source[:2, :inputs] @ weight + bias, floor)` for one block."""


@kernel
def score_plays(
    network: Network, weights: Array, table: Table, seat: int, hand: int, scratch: Scratch
) -> int:
    """Fill `scratch.actions` and `scratch.scores` (logits) for the seat's choices; the count."""
    plays = describe_plays(table, seat, hand, scratch.actions[:], scratch.features[:])
    for pair in range(0, plays, 2):
        source, at = scratch.features[pair:], network.start
        for layer in range(network.layers):
            inputs, target = network.widths[layer], scratch.hidden[2 * (layer & 1) :]
            floor = 0.0 if layer + 1 < network.layers else -1e30
            for column in range(0, network.widths[layer + 1], BLOCK):
                dense_pair(weights[at:], source, inputs, target[:, column:], floor)
                at += (inputs + 1) * BLOCK
            source = target
        scratch.scores[pair], scratch.scores[pair + 1] = source[0, 0], source[1, 0]
    return plays


@inline
def best_of(scores: Array, count: int) -> int:
    """The index of the first of the highest among `scores[:count]`."""
    best = 0
    for i in range(1, count):
        best = i if scores[i] > scores[best] else best
    return best


@inline
def softmax(scores: Array, count: int) -> None:
    top, total = scores[best_of(scores, count)], 0.0
    for i in range(count):
        scores[i] = np.exp(scores[i] - top)
        total += scores[i]
    for i in range(count):
        scores[i] /= total
