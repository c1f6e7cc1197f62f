"""Paired rollouts: each choice of a network's turns, played out on the same deal."""

from typing import NamedTuple

import numpy as np

from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.packed import PackedBots
from dominoes_agents.compiled.bots import ASK_CHOICES
from dominoes_agents.compiled.loops.rollouts import EXPLORER, explore
from dominoes_agents.compiled.network.features import MAX_PLAYS
from dominoes_agents.compiled.network.holders import MAX_HOLDINGS
from dominoes_agents.compiled.network.second_inputs import READER_INPUTS
from dominoes_agents.runners.lineups import Opponents, load_lineups
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.dtypes import Array
from dominoes_env.envs.options import new_episodes

PLAYS_PER_TURN = 4  # the room kept, on average
HOLDINGS_PER_TURN = 8  # the same; turns past that room teach the reader nothing


class Explored(NamedTuple):
    """For the first network, `suits` has no columns, and `holdings` and `labels` no rows."""

    counts: Array  # (turns,) how many choices each turn had
    features: Array  # (choices, features), turn after turn
    suits: Array  # (choices, numbers, features)
    points: Array  # (choices,) what each came to for the learner
    holdings: Array  # (holdings, features) for the reader
    labels: Array  # (holdings, 2) the chance that the reader gave each, and 1 if it was true
    matches: int  # finished on the way
    wins: int


class PairedRollouts:
    def __init__(self, learner: NetworkBot, opponents: Opponents) -> None:
        self._learner = learner
        agents, lineups, chances = load_lineups(opponents, learner.rules)
        self._bots = PackedBots([learner, *agents], ASK_CHOICES)
        bots_before_the_opponents = 1
        self._seating = lineups + bots_before_the_opponents, chances

    def explore(self, key: int, turns: int, room: int) -> Explored:
        """Up to `turns` turns, whose choices fit in the arrays kept for `room` turns."""
        rules, weights = self._learner.rules, self._learner.weights
        explorers = np.zeros(1, EXPLORER)
        explorers["episode"] = new_episodes(rules)
        rows, holdings = PLAYS_PER_TURN * room + MAX_PLAYS, HOLDINGS_PER_TURN * room + MAX_HOLDINGS
        summed, per_suit = weights.suits[0][0].shape if weights.suits else (0, 0)
        notes: tuple[Array, ...] = (
            np.empty(turns, np.int64),
            np.empty((rows, weights.scorer[0][0].shape[1] - summed), np.float32),
            np.empty((rows, rules.max_pip + 1, per_suit), np.float32),
            np.empty(rows, np.float32),
            np.empty((holdings if weights.reader else 0, READER_INPUTS), np.float32),
            np.empty((holdings if weights.reader else 0, 2), np.float32),
        )
        explore(explorers, key, NO_DECKS, *self._seating, *self._bots.arguments(), notes)
        filled = ("turns", "rows", "rows", "rows", "holdings", "holdings")
        arrays = (array[: explorers[0][n]] for array, n in zip(notes, filled, strict=True))
        return Explored._make([*arrays, int(explorers[0]["matches"]), int(explorers[0]["wins"])])
