"""ReLU perceptrons, applied to rows of inputs."""

from collections.abc import Sequence
from typing import Annotated, Protocol

import numpy as np

from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.intrinsics import BLOCK, dense_pair
from dominoes_env.engine.kernel import outline

MAX_WIDTH = 1024
MAX_HIDDEN_LAYERS = 8
Between = Annotated[Array, "f4", (4, MAX_WIDTH + 16)]  # two rows, for two layers in turn


class Perceptron(Protocol):
    start: int  # in the array of packed weights
    layers: int
    widths: Annotated[Array, "i8", MAX_HIDDEN_LAYERS + 2]  # the input, then each layer's output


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
