"""What a play is worth: the round is played out, and its scores turned into a chance to win."""

import numpy as np

from dominoes_agents.compiled.bots import play_on
from dominoes_agents.compiled.network import Scratch
from dominoes_env.engine.kernel import kernel
from dominoes_env.engine.play import play
from dominoes_env.engine.records import Array
from dominoes_env.engine.state import NOBODY, WINNER_OPENS, State, Table
from dominoes_env.engine.table import side_of

# A network trained on rollouts scores a play at its `match_chance` over the round's `stake`, times
# this, plus a constant for the turn.
LOGITS_PER_STAKE = 30.0
_LEAST_STAKE = 0.01  # keeps a rare upset in a settled match from swamping a batch
_STEEPNESS = 2.0
_FREE_LEAD = 0.25  # in rounds won


@kernel
def _typical_points(table: Table) -> float:
    """Roughly what a round's winner scores."""
    return (table.numbers - 1) * (1.8 + 0.6 * (table.players - table.players // table.sides))


@kernel
def _chance(table: Table, seat: int, gainer: int, gain: float) -> float:
    """The chance of `seat` between equal players, were `gainer` nearer by `gain` rounds won.

    A side that needs d points needs about 1 + d / `_typical_points` more rounds, give or take the
    square root of that. On the scale of square roots the luck is therefore the same at any score,
    and a softmax turns it into chances.
    """
    own = total = 0.0
    for side in range(table.sides):
        rounds = 1 + (table.target_score - table.scores[side]) / _typical_points(table)
        rounds -= gain * (side == side_of(table, gainer))
        weight = np.exp(-_STEEPNESS * np.sqrt(rounds))
        total += weight
        own += weight * (side == side_of(table, seat))
    return own / total


@kernel
def match_chance(table: Table, seat: int) -> float:
    """The chance that the side of `seat` wins the match, once a round is over."""
    if table.winner != NOBODY:
        return 1.0 * (side_of(table, table.winner) == side_of(table, seat))
    return _chance(table, seat, table.round_winner, _FREE_LEAD * (table.opening == WINNER_OPENS))


@kernel
def stake(table: Table, seat: int) -> float:
    """How much `match_chance` turns on the present round: winning it, against losing it."""
    lost = 0.0
    for side in range(table.sides):
        lost += _chance(table, seat, side, 1.0) * (side != side_of(table, seat))
    return max(_chance(table, seat, seat, 1.0) - lost / (table.sides - 1), _LEAST_STAKE)


@kernel
def roll_out(
    state: State,
    action: int,
    seating: Array,
    key: int,
    bots: Array,
    weights: Array,
    scratch: Scratch,
) -> float:
    """Take `action`, let the bots finish the round, and return the mover's `match_chance`."""
    seat = state.table.turn
    play(state, action)
    play_on(state, seating, key, bots, weights, scratch)
    return match_chance(state.table, seat)
