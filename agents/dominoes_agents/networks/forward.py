"""What every network's forward pass is made of, and the one call that runs any of them."""

from collections.abc import Sequence
from typing import Annotated, Protocol

import numpy as np

from dominoes_env.engine import Seat, TileSet
from dominoes_env.engine.state import MAX_SEATS, Table
from dominoes_env.engine.tiles import MAX_TILES
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import BLOCK, call_at, dense_pair
from dominoes_env.jit.kernel import inline, outline
from dominoes_env.jit.streams import Key, fraction

MAX_PLAYS = 56  # any of 54 tiles may open; the network reads rows in pairs
NO_ROOM = -1
MAX_ROWS = (MAX_SEATS - 1) * MAX_TILES + 1  # for one perceptron at once; an even number
MAX_INPUTS = 256  # of a scorer
MAX_PARTS = 4
MAX_WIDTH = 1024
MAX_HIDDEN_LAYERS = 8
Between = Annotated[Array, "f4", (4, MAX_WIDTH + 16)]  # two rows, for two layers in turn


class Perceptron(Protocol):
    start: int  # in the array of packed weights
    layers: int
    widths: Annotated[Array, "i8", MAX_HIDDEN_LAYERS + 2]  # the input, then each layer's output


class Network(Protocol):
    code: int  # the address of its kind's `forward`
    has_value: bool
    parts: Annotated[Array, dtype_of(Perceptron), MAX_PARTS]  # the scorer first


class Scratch(Protocol):
    """A network that needs more has a record of its own, whose first field is one of these."""

    actions: Annotated[Array, "i8", MAX_PLAYS]
    scores: Annotated[Array, "f8", MAX_PLAYS]
    values: Annotated[Array, "f8", MAX_PLAYS]  # with `has_value`: see `worth` in chances.py
    features: Annotated[Array, "f4", (MAX_PLAYS, MAX_INPUTS)]
    outputs: Annotated[Array, "f4", (MAX_ROWS, BLOCK)]
    between: Between


NETWORK, SCRATCH = dtype_of(Network), dtype_of(Scratch)


def pack(layers: Sequence[tuple[Array, Array]]) -> Array:
    """`(weight, bias)` pairs in the order of reading: per block, the bias and a row per input."""
    parts = []
    for weight, bias in layers:
        rows = np.pad(np.vstack([bias, weight.T]), ((0, 0), (0, -len(bias) % BLOCK)))
        parts += [block.ravel() for block in np.hsplit(rows, rows.shape[1] // BLOCK)]
    return np.concatenate(parts, dtype=np.float32)


@outline
def run(
    perceptron: Perceptron, weights: Array, inputs: Array, rows: int, between: Array, out: Array
) -> None:
    """The last layer has no ReLU. Rows go in pairs, so both arrays need an even number of them."""
    for pair in range(0, rows, 2):
        source, at = inputs[pair:], perceptron.start
        for layer in range(perceptron.layers):
            last, width = layer + 1 == perceptron.layers, perceptron.widths[layer]
            target = out[pair:] if last else between[2 * (layer & 1) :]
            for column in range(0, perceptron.widths[layer + 1], BLOCK):
                dense_pair(weights[at:], source, width, target[:, column:], -1e30 if last else 0.0)
                at += (width + 1) * BLOCK
            source = target


@inline
def put(out: Array, at: int, values: tuple[float, ...]) -> int:
    for i in range(len(values)):
        out[at + i] = values[i]
    return at + len(values)


@inline
def run_scorer(network: Network, weights: Array, plays: int, unit: float, scratch: Scratch) -> None:
    """From the plays' `features` to their `scores` and `values`. An output of 1 is worth `unit`."""
    scorer = network.parts[0]
    run(scorer, weights, scratch.features[:], plays, scratch.between[:], scratch.outputs[:])
    for i in range(plays):
        scratch.scores[i] = scratch.outputs[i, 0] * unit
        scratch.values[i] = scratch.outputs[i, 1] * unit


@inline
def score_plays(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, scratch: Scratch
) -> int:
    """Fill `scratch.actions` and `scratch.scores` (logits) for the seat's choices; the count."""
    return call_at(network.code, (network, weights, table, seat, hand, scratch))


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


@inline
def sample_index(chances: Array, count: int, key: Key) -> int:
    """An index below `count`, sampled with `chances`, which sum to one."""
    left = fraction(key)
    for i in range(count - 1):
        left -= chances[i]
        if left < 0:
            return i
    return count - 1
