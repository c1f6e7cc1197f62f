"""The networks' forward pass, which gives each play a score.

The first network is one perceptron, the scorer. The second begins with the reader, which says who
probably holds which tile, and has a layer that looks at each number in turn; its scorer also gives
the value of the position.
"""

from functools import cache
from typing import Annotated, Protocol

import numpy as np

from dominoes_agents.compiled.chances import chance_now
from dominoes_agents.compiled.network.features import MAX_FEATURES, MAX_PLAYS, describe_plays
from dominoes_agents.compiled.network.forecast import Forecast, prepare_forecast
from dominoes_agents.compiled.network.holders import (
    MAX_HOLDINGS,
    Holders,
    describe_holdings,
    weigh_holdings,
)
from dominoes_agents.compiled.network.outlook import describe_outlook
from dominoes_agents.compiled.network.perceptron import Between, Perceptron, run
from dominoes_agents.compiled.network.second_inputs import outlook_inputs, suit_inputs
from dominoes_env.engine.dtypes import Array, Seat, TileSet, dtype_of
from dominoes_env.engine.intrinsics import BLOCK, call_at, natural
from dominoes_env.engine.kernel import address_of, inline, kernel
from dominoes_env.engine.state import MAX_SEATS, TABLE, Table
from dominoes_env.engine.tiles import MAX_NUMBERS

SUIT_OUTPUTS = BLOCK
POINTS_IN_A_UNIT = 8.0  # of the second network's outputs
_MOST_INPUTS = MAX_FEATURES + outlook_inputs(MAX_SEATS) + SUIT_OUTPUTS
_MOST_PER_SUIT = max(suit_inputs(2), suit_inputs(MAX_SEATS))


class Network(Protocol):
    code: int  # from `network_code`
    first_inputs: int  # how many of the scorer's inputs are the first network's
    scorer: Perceptron
    suits: Perceptron  # the first network has no layers in these two
    reader: Perceptron


class Scratch(Protocol):
    actions: Annotated[Array, "i8", MAX_PLAYS]
    scores: Annotated[Array, "f8", MAX_PLAYS]
    values: Annotated[Array, "f8", MAX_PLAYS]  # of the second network: see `worth` in chances.py
    features: Annotated[Array, "f4", (MAX_PLAYS, _MOST_INPUTS)]
    suits: Annotated[Array, "f4", (MAX_PLAYS, MAX_NUMBERS, _MOST_PER_SUIT)]
    outputs: Annotated[Array, "f4", (MAX_HOLDINGS, BLOCK)]
    between: Between
    holders: Holders
    forecast: Forecast


SCRATCH = dtype_of(Scratch)


@inline
def is_second(network: Network) -> bool:
    return network.reader.layers > 0


@inline
def _score(network: Network, weights: Array, plays: int, unit: float, scratch: Scratch) -> None:
    run(network.scorer, weights, scratch.features[:], plays, scratch.between[:], scratch.outputs[:])
    for i in range(plays):
        scratch.scores[i] = scratch.outputs[i, 0] * unit
        scratch.values[i] = scratch.outputs[i, 1] * unit


@kernel
def _run_first(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, scratch: Scratch
) -> int:
    plays = describe_plays(table, seat, hand, scratch.actions[:], scratch.features[:])
    _score(network, weights, plays, 1.0, scratch)
    return plays


@kernel
def _run_second(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, scratch: Scratch
) -> int:
    plays = describe_plays(table, seat, hand, scratch.actions[:], scratch.features[:])
    holders, forecast = scratch.holders, scratch.forecast
    outputs, between = scratch.outputs[:], scratch.between[:]
    describe_holdings(table, seat, hand, holders)
    run(network.reader, weights, holders.features[:], holders.rows, between, outputs)
    weigh_holdings(table, seat, hand, outputs, holders)
    prepare_forecast(table, holders, forecast)
    chance, summed = chance_now(table, seat), natural(network.scorer.widths[0] - SUIT_OUTPUTS)
    for i in range(plays):
        action, row, suits = scratch.actions[i], scratch.features[i], scratch.suits[i]
        further = row[natural(network.first_inputs) :]
        describe_outlook(table, seat, hand, action, chance, holders, forecast, further, suits)
        run(network.suits, weights, suits, table.numbers, between, outputs)
        for column in range(SUIT_OUTPUTS):
            row[summed + column] = 0.0
        for number in range(table.numbers):
            for column in range(SUIT_OUTPUTS):
                row[summed + column] += max(outputs[number, column], np.float32(0))
    _score(network, weights, plays, POINTS_IN_A_UNIT, scratch)
    return plays


@cache
def network_code(network: int) -> int:
    """The `code` of the first or the second network, which is compiled now if need be."""
    record, table, scratch = (np.zeros(1, kind)[0] for kind in (dtype_of(Network), TABLE, SCRATCH))
    run_network = _run_first if network == 1 else _run_second
    return address_of(run_network, record, np.zeros(1, np.float32), table, 0, 0, scratch)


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
