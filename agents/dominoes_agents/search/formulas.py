"""Fit the formula from scores to chances to a set of rules, by seeded self-play."""

from functools import lru_cache

import numpy as np

from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.seats import Packed, play_on, unpacked
from dominoes_agents.chances import STANDARD, Formula, match_chance, typical_points
from dominoes_agents.networks.shipped import nearest_checkpoint
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.play import new_match, next_round
from dominoes_env.engine.state import MAX_SEATS, NOBODY, STATE, TABLE
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import kernel
from dominoes_env.jit.streams import derive
from dominoes_env.rules import Rules, empty_table

_ROUNDS = 20_000  # of self-play
_LONGEST_MATCH = 12  # in `typical_points`; the formula carries over to higher targets


@kernel
def _self_play(
    states: Array, seating: Array, no_decks: Array, packed: Packed, tables: Array, winners: Array
) -> int:
    """Write the table after each round and its match's winner. Return how many are complete."""
    state, table, done = states[0], states[0].table, 0
    table.target_score = min(table.target_score, int(_LONGEST_MATCH * typical_points(table)))
    for i in range(len(tables)):
        if i == done:
            new_match(state, derive(0, i))
        next_round(state, no_decks)
        play_on(state, seating, 0, unpacked(packed))
        copy_record(tables[i], table)
        while table.winner != NOBODY and done <= i:
            winners[done], done = table.winner, done + 1
    return done


@kernel
def _surprise(tables: Array, winners: Array, formula: Formula) -> float:
    total = 0.0
    for i in range(len(tables)):
        total -= np.log(match_chance(tables[i], winners[i], formula))
    return total


def _formula_at(point: Array) -> Formula:
    """Return a valid formula for any three numbers, whose effects are nearly independent."""
    slope, pace = float(np.exp(point[0])), float(np.exp(point[1]))
    lead = float(np.tanh(point[2] / pace))
    return Formula(STANDARD.steepness * slope * pace**0.5, pace, lead, lead)


@lru_cache(maxsize=256)
def formula_for(rules: Rules) -> Formula:
    """Return the formula that best foretells who wins when `learned:1` plays itself."""
    states, tables, winners = np.zeros(1, STATE), np.zeros(_ROUNDS, TABLE), np.zeros(_ROUNDS, int)
    states["table"] = empty_table(rules)
    bot = NetworkBot("quick", rules, nearest_checkpoint(rules, 1).weights).arguments()
    done = _self_play(states, np.zeros(MAX_SEATS, int), NO_DECKS, bot, tables, winners)

    def cost(point: Array) -> float:
        """The penalty settles what the data leave open."""
        return _surprise(tables[:done], winners, _formula_at(point)) + float(point @ point)

    best, reach = np.zeros(3), 0.25
    while reach > 0.01:  # Take the best step along one axis, or else try shorter steps.
        found = min([best, *(best + reach * np.eye(3)), *(best - reach * np.eye(3))], key=cost)
        best, reach = found, reach / 2 if found is best else reach
    return _formula_at(best)
