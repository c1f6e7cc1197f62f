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
from dominoes_env.jit.streams import derive, derive_keys, fraction
from dominoes_env.rules import Rules, empty_table

# The presets' steepness was fitted to `learned` against itself. The moves of `search` depend on it.
_STEEPNESS = {
    "classic-duel": 1.6, "classic-4p": 1.95, "draw-2p": 1.55, "draw-3p": 1.1, "draw-4p": 1.25,
    "block-2p": 1.55, "block-3p": 1.6, "block-4p": 1.45, "partners": 2.15, "fives-2p": 4.05,
    "fives-3p": 3.75, "fives-4p": 4.3, "fives-partners": 4.45, "cuban": 1.6,
}  # fmt: skip
_ROUNDS, _TRIALS = 20_000, 300  # how many rounds are played, and how many formulas are tried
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
    slope, pace, lead = float(np.exp(point[0])), float(np.exp(point[1])), float(np.tanh(point[2]))
    return Formula(STANDARD.steepness * slope * pace**0.5, pace, lead, lead)


@lru_cache(maxsize=256)
def formula_for(rules: Rules) -> Formula:
    """Return the formula that best foretells who wins when `learned:1` plays itself."""
    if rules.name in _STEEPNESS:
        return Formula(_STEEPNESS[rules.name])
    states, tables, winners = np.zeros(1, STATE), np.zeros(_ROUNDS, TABLE), np.zeros(_ROUNDS, int)
    states["table"] = empty_table(rules)
    bot = NetworkBot("quick", rules, nearest_checkpoint(rules, 1).weights).arguments()
    done = _self_play(states, np.zeros(MAX_SEATS, int), NO_DECKS, bot, tables, winners)
    # This is a random search with shrinking steps. The penalty settles what the data leave open.
    best, least = np.zeros(3), np.inf
    steps = 2 * fraction(derive_keys(0, np.arange(3 * _TRIALS))).reshape(-1, 3) - 1
    for step in steps * np.geomspace(1, 0.03, _TRIALS)[:, None]:
        point = best + step
        if (cost := _surprise(tables[:done], winners, _formula_at(point)) + point @ point) < least:
            best, least = point, cost
    return _formula_at(best)
