"""The move-scoring network's forward pass: a ReLU perceptron applied to each play."""

from collections.abc import Sequence
from typing import Annotated, Protocol

import numpy as np

from dominoes_agents.compiled.network.features import MAX_FEATURES, MAX_PLAYS, describe_plays
from dominoes_env.engine.dtypes import Array, Seat, TileSet, dtype_of
from dominoes_env.engine.intrinsics import BLOCK, dense_pair
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.state import Table

MAX_WIDTH = 1024
MAX_HIDDEN_LAYERS = 8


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


@kernel
def score_plays(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, scratch: Scratch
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
