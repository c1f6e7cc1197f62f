"""A network's weights, and the shapes that they have."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from dominoes_agents.bots.features import feature_count
from dominoes_agents.compiled.network.forward import POINTS_IN_A_UNIT as POINTS_IN_A_UNIT
from dominoes_agents.compiled.network.forward import SUIT_OUTPUTS
from dominoes_agents.compiled.network.perceptron import MAX_HIDDEN_LAYERS as MAX_HIDDEN_LAYERS
from dominoes_agents.compiled.network.perceptron import MAX_WIDTH as MAX_WIDTH
from dominoes_agents.compiled.network.second_inputs import (
    READER_INPUTS,
    outlook_inputs,
    suit_inputs,
)
from dominoes_env import Rules
from dominoes_env.engine.dtypes import Array

Layers: TypeAlias = tuple[tuple[Array, Array], ...]  # (weight, bias), as in torch.nn.Linear
_READER_WIDTH = 32


class Weights(NamedTuple):
    """The first network has a scorer alone."""

    scorer: Layers
    suits: Layers = ()
    reader: Layers = ()

    @property
    def network(self) -> int:
        return 2 if self.reader else 1

    @property
    def hidden(self) -> list[int]:
        return [len(bias) for _, bias in self.scorer[:-1]]

    def tensors(self) -> Iterator[Array]:
        return (tensor for layers in self for layer in layers for tensor in layer)


def layer_widths(network: int, rules: Rules, hidden: Sequence[int]) -> dict[str, list[int]]:
    """For each part that the network has: its inputs, then the outputs of each layer."""
    if network == 1:
        return {"scorer": [feature_count(rules), *hidden, 1]}
    inputs = feature_count(rules) + outlook_inputs(rules.players) + SUIT_OUTPUTS
    return {
        "scorer": [inputs, *hidden, 2],
        "suits": [suit_inputs(rules.players), SUIT_OUTPUTS],
        "reader": [READER_INPUTS, _READER_WIDTH, 1],
    }
