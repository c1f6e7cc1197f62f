"""What a kind of network is, its weights, and the notes that it learns from."""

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


class Notes(NamedTuple):
    """What paired rollouts found. The last two have columns only if the kind has a `note`."""

    counts: Array  # (turns,) how many choices each turn had
    points: Array  # (choices,) what each came to for the learner, turn after turn
    features: Array  # (choices, columns) the first of the scorer's inputs
    extras: Array  # (choices, columns) the inputs of other parts
    lessons: Array  # (any number, columns) about the hidden tiles


class Kind(NamedTuple):
    """All that the rest of the project knows of a network. It is a row of `NETWORKS`."""

    name: str  # as checkpoints and configs have it
    student: str  # its `Student` as module:class, since that needs torch
    features: Callable[[Rules], int]  # the version of its inputs
    # For some rules and hidden widths, each part's inputs and then the outputs of its layers.
    widths: Callable[[Rules, Sequence[int]], dict[str, list[int]]]
    columns: Callable[[Rules], tuple[int, int, int]]  # of the last three arrays of `Notes`
    forward: Callable[..., int]  # a kernel that does what `score_plays` says
    quick: bool  # enough to make the moves of a search's playouts
    opinion: float  # a search takes its scores to be as good as playouts on this many deals
    has_value: bool = False  # whether the scorer's second output is the position's value
    scratch: np.dtype[np.void] = SCRATCH
    # A kernel of (state, scratch, plays, extras, lessons). It returns the lessons written.
    note: Callable[..., int] | None = None


def _record(kind: np.dtype[np.void]) -> Any:
    return np.zeros(1, kind)[0]


@cache
def forward_code(kind: Kind) -> int:
    """The address of the forward pass, which is compiled now if need be."""
    network, table, scratch = map(_record, (NETWORK, TABLE, kind.scratch))
    return address_of(kind.forward, network, np.zeros(1, np.float32), table, 0, 0, scratch)


@cache
def note_code(kind: Kind) -> int:
    """The same for `note`, or 0 without one."""
    if kind.note is None:
        return 0
    rows = np.zeros((1, 1), np.float32)
    return address_of(kind.note, _record(STATE), _record(kind.scratch), 0, rows, rows)
