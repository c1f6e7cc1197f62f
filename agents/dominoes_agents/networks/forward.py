"""The compiled pieces of every network's forward pass, and the one call that runs any network."""

from collections.abc import Sequence
from typing import Annotated, Protocol

import numpy as np

from dominoes_env.engine import Action, Seat, TileSet
from dominoes_env.engine.state import MAX_SEATS, Table
from dominoes_env.engine.tiles import MAX_PLAYS, MAX_TILES
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import BLOCK, call_at, dense_pair
from dominoes_env.jit.kernel import inline, outline
from dominoes_env.jit.streams import Key, fraction

MAX_ROWS = (MAX_SEATS - 1) * MAX_TILES + 1  # the most that a perceptron reads at once, made even
MAX_INPUTS = 256  # of a scorer
MAX_PARTS = 4
MAX_WIDTH = 1024
MAX_HIDDEN_LAYERS = 8


class Perceptron(Protocol):
    start: int  # in the array of packed weights
    layers: int
    widths: Annotated[Array, "i8", MAX_HIDDEN_LAYERS + 2]  # the input, then each layer's output


class Network(Protocol):
    code: int  # the address of its kind's `forward`
    has_value: bool
    parts: Annotated[Array, dtype_of(Perceptron), MAX_PARTS]  # the scorer first


class Scratch(Protocol):
    """Every network works in these arrays. One that needs more begins its own record with them."""

    actions: Annotated[Array, "i8", MAX_PLAYS]
    scores: Annotated[Array, "f8", MAX_PLAYS]
    values: Annotated[Array, "f8", MAX_PLAYS]  # each a `worth` (see chances.py), if `has_value`
    features: Annotated[Array, "f4", (MAX_PLAYS, MAX_INPUTS)]
    outputs: Annotated[Array, "f4", (MAX_ROWS, BLOCK)]
    between: Annotated[Array, "f4", (4, MAX_WIDTH + 16)]  # two rows each for two layers in turn


NETWORK, SCRATCH = dtype_of(Network), dtype_of(Scratch)


def pack(layers: Sequence[tuple[Array, Array]]) -> Array:
    """Lay `(weight, bias)` pairs out as `run` reads them: by blocks of outputs, the bias first."""
    parts = []
    for weight, bias in layers:
        rows = np.pad(np.vstack([bias, weight.T]), ((0, 0), (0, -len(bias) % BLOCK)))
        parts += [block.ravel() for block in np.hsplit(rows, rows.shape[1] // BLOCK)]
    return np.concatenate(parts, dtype=np.float32)


@outline
def run(
    perceptron: Perceptron, weights: Array, inputs: Array, rows: int, between: Array, out: Array
) -> None:
    """Run a perceptron, with no ReLU after its last layer. It reads and writes rows in pairs."""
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
def run_scorer(network: Network, weights: Array, plays: int, unit: float, scratch: Scratch) -> None:
    """Turn the plays' `features` into `scores` and `values`, which are the outputs times `unit`."""
    scorer = network.parts[0]
    run(scorer, weights, scratch.features[:], plays, scratch.between[:], scratch.outputs[:])
    for i in range(plays):
        scratch.scores[i] = scratch.outputs[i, 0] * unit
        scratch.values[i] = scratch.outputs[i, 1] * unit


@inline
def score_plays(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, scratch: Scratch
) -> int:
    """Write the seat's choices and their logits to `scratch`, and return how many there are."""
    return call_at(network.code, (network, weights, table, seat, hand, scratch))


@inline
def best_of(scores: Array, count: int) -> int:
    """Return the index of the first of the highest among `scores[:count]`."""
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
def chance_of_action(scratch: Scratch, plays: int, action: Action) -> float:
    """Return the chance of `action` under a softmax of the scores, which are overwritten."""
    softmax(scratch.scores[:], plays)
    chance = 0.0
    for i in range(plays):
        chance += scratch.scores[i] * (scratch.actions[i] == action)
    return chance


@inline
def sample_index(chances: Array, count: int, key: Key) -> int:
    """Draw an index below `count` with the given `chances`, which sum to one."""
    left = fraction(key)
    for i in range(count - 1):
        left -= chances[i]
        if left < 0:
            return i
    return count - 1
