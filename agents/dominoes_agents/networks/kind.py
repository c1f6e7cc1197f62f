"""The records that describe a kind of network, its weights and its training data."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dominoes_agents.networks.forward import NETWORK, SCRATCH
from dominoes_env.engine.state import STATE, TABLE
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import address_of
from dominoes_env.rules import Rules

Layers: TypeAlias = tuple[tuple[Array, Array], ...]  # (weight, bias), as in torch.nn.Linear


class Weights(NamedTuple):
    network: str  # the name of its kind
    parts: dict[str, Layers]  # in the order of the kind's `widths`

    @property
    def hidden(self) -> list[int]:
        return [len(bias) for _, bias in self.parts["scorer"][:-1]]

    def tensors(self) -> Iterator[Array]:
        return (tensor for layers in self.parts.values() for layer in layers for tensor in layer)


class RolloutData(NamedTuple):
    """Paired rollouts fill these arrays. The last two are empty if the kind has no `writer`."""

    counts: Array  # (turns,) how many choices each turn had
    points: Array  # (choices,) the learner's result after each, turn after turn
    features: Array  # (choices, columns) the first of the scorer's inputs
    extras: Array  # (choices, columns) the inputs of other parts
    examples: Array  # (any number, columns) labelled examples of who holds a hidden tile


class Kind(NamedTuple):
    """A row of `NETWORKS` holds all that the rest of the project knows about a network."""

    name: str  # in checkpoints and configs
    trainer: str  # its `NetworkTrainer` as module:class, so that only training imports torch
    features: Callable[[Rules], int]  # the version of its inputs
    # Given rules and hidden widths, it lists each part's input width and its layers' output widths.
    widths: Callable[[Rules, Sequence[int]], dict[str, list[int]]]
    columns: Callable[[Rules], tuple[int, int, int]]  # of the last three arrays of `RolloutData`
    forward: Callable[..., int]  # a kernel that does what `score_plays` says
    quick: bool  # whether it is fast enough to make the moves of a search's playouts
    prior_deals: float  # a search weighs its scores as much as playouts on this many deals
    has_value: bool = False  # whether the scorer's second output is the position's value
    scratch: np.dtype[np.void] = SCRATCH
    # This kernel takes (state, scratch, plays, extras, examples), fills the last two arrays of
    # `RolloutData` for one turn, and returns the number of examples.
    writer: Callable[..., int] | None = None


def _record(kind: np.dtype[np.void]) -> Any:
    return np.zeros(1, kind)[0]


@cache
def forward_code(kind: Kind) -> int:
    """Return the address of the forward pass, which is compiled now if need be."""
    network, table, scratch = map(_record, (NETWORK, TABLE, kind.scratch))
    return address_of(kind.forward, network, np.zeros(1, np.float32), table, 0, 0, scratch)


@cache
def writer_code(kind: Kind) -> int:
    """Return the address of the kind's `writer`, or 0 if it has none."""
    if kind.writer is None:
        return 0
    rows = np.zeros((1, 1), np.float32)
    return address_of(kind.writer, _record(STATE), _record(kind.scratch), 0, rows, rows)
