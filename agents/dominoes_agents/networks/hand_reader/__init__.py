"""The hand reader is a network of three parts.

- The reader sees each other seat with each tile that it may hold: the tile's two numbers, the ends
  that the seat has made and covered, and the last two plays that it preferred to this tile. It says
  how likely the seat is to hold the tile, and learns from the true hands.
- The suits layer sees each number after a play: the mover's tiles of it, and who probably holds the
  tiles that lead to it. Its outputs are summed over the numbers. All tiles share the reader's
  weights and all numbers share this layer's, so one network fits any set.
- The scorer sees the move scorer's inputs, that sum, the scores, and a forecast of the ends at the
  mover's next turn; in a duel, also whether it can shut the rival out after each reply. It gives
  the play's score and the position's value, both as a `worth` (see chances.py).
"""

from typing import Annotated, Protocol

import numpy as np

from dominoes_agents.chances import chance_now
from dominoes_agents.networks.forward import Network, Scratch, run, run_scorer
from dominoes_agents.networks.hand_reader.holders import (
    READER_INPUTS,
    Holders,
    describe_holdings,
    weigh_holdings,
)
from dominoes_agents.networks.hand_reader.outlook import (
    OUTLOOK_INPUTS,
    SUIT_INPUTS,
    Forecast,
    describe_outlook,
    prepare_forecast,
)
from dominoes_agents.networks.kind import Kind
from dominoes_agents.networks.move_scorer.inputs import feature_count, feature_version
from dominoes_env.engine import Seat, TileSet
from dominoes_env.engine.features import describe_plays
from dominoes_env.engine.state import State, Table
from dominoes_env.engine.table import seat_after
from dominoes_env.engine.tiles import MAX_NUMBERS, MAX_PLAYS
from dominoes_env.jit.bits import has
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import BLOCK, natural
from dominoes_env.jit.kernel import inline, kernel
from dominoes_env.rules import Rules

POINTS_IN_A_UNIT = 8.0  # what an output of 1 from the scorer is worth
_SUIT_OUTPUTS, _READER_WIDTH = BLOCK, 32
_SUITS, _READER = 1, 2  # indices into the network's parts


class ReaderScratch(Protocol):
    common: Scratch
    suits: Annotated[Array, "f4", (MAX_PLAYS, MAX_NUMBERS, SUIT_INPUTS.max())]
    holders: Holders
    forecast: Forecast


@inline
def describe(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, own: ReaderScratch
) -> tuple[int, int]:
    """Write each play's inputs: the move scorer's at the start of its row, the rest at its end.

    Returns the number of plays, and the column at which that rest begins.
    """
    scratch, holders, forecast = own.common, own.holders, own.forecast
    plays = describe_plays(table, seat, hand, scratch.actions[:], scratch.features[:])
    outputs, between = scratch.outputs[:], scratch.between[:]
    describe_holdings(table, seat, hand, holders)
    run(network.parts[_READER], weights, holders.features[:], holders.rows, between, outputs)
    weigh_holdings(table, seat, hand, outputs, holders)
    prepare_forecast(table, holders, forecast)
    chance, summed = chance_now(table, seat), natural(network.parts[0].widths[0] - _SUIT_OUTPUTS)
    first = natural(summed - OUTLOOK_INPUTS[table.players])
    for i in range(plays):
        action, row, suits = scratch.actions[i], scratch.features[i], own.suits[i]
        describe_outlook(table, seat, hand, action, chance, holders, forecast, row[first:], suits)
        run(network.parts[_SUITS], weights, suits, table.numbers, between, outputs)
        for column in range(_SUIT_OUTPUTS):
            row[summed + column] = 0.0
        for number in range(table.numbers):
            for column in range(_SUIT_OUTPUTS):
                row[summed + column] += max(outputs[number, column], np.float32(0))
    return plays, first


@kernel
def _forward(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, own: ReaderScratch
) -> int:
    plays, _ = describe(network, weights, table, seat, hand, own)
    run_scorer(network, weights, plays, POINTS_IN_A_UNIT, own.common)
    return plays


@kernel
def write_training_data(
    state: State, own: ReaderScratch, plays: int, extras: Array, examples: Array
) -> int:
    """Write the suits layer's inputs to `extras` and the reader's to `examples`, and count those.

    An example ends with the chance that the reader gave, and then 1 if the tile was really held.
    """
    table, holders, width = state.table, own.holders, natural(SUIT_INPUTS[state.table.players])
    for i in range(plays):
        for number in range(table.numbers):
            for column in range(width):
                extras[i, natural(number * width + column)] = own.suits[i, number, column]
    if holders.rows > len(examples):
        return 0
    for steps in range(1, table.players):
        hand = state.hands[seat_after(table, table.turn, steps)]
        for row in range(natural(holders.first_row[steps]), holders.first_row[steps + 1]):
            for column in range(READER_INPUTS):
                examples[row, column] = holders.features[row, column]
            examples[row, READER_INPUTS] = holders.chance[steps, holders.tile[row]]
            examples[row, READER_INPUTS + 1] = has(hand, holders.tile[row])
    return holders.rows


def _columns(rules: Rules) -> tuple[int, int, int]:
    features = feature_count(rules) + int(OUTLOOK_INPUTS[rules.players])
    return features, (rules.max_pip + 1) * int(SUIT_INPUTS[rules.players]), READER_INPUTS + 2


HAND_READER = Kind(
    name="hand-reader",
    trainer="dominoes_agents.networks.modules:ReaderTrainer",
    features=feature_version,
    widths=lambda rules, hidden: {
        "scorer": [_columns(rules)[0] + _SUIT_OUTPUTS, *hidden, 2],
        "suits": [int(SUIT_INPUTS[rules.players]), _SUIT_OUTPUTS],
        "reader": [READER_INPUTS, _READER_WIDTH, 1],
    },
    columns=_columns,
    forward=_forward,
    quick=False,
    prior_deals=60,
    has_value=True,
    scratch=dtype_of(ReaderScratch),
    writer=write_training_data,
)
