"""Paired rollouts: each choice of a network's turns, played out on the same deal."""

from typing import NamedTuple

import numpy as np

from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.features import feature_count
from dominoes_agents.bots.packed import PackedBots
from dominoes_agents.compiled.bots import ASK_CHOICES
from dominoes_agents.compiled.loops.rollouts import EXPLORER, explore
from dominoes_agents.compiled.network.features import MAX_PLAYS
from dominoes_agents.runners.lineups import Opponents, load_lineups
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.dtypes import Array
from dominoes_env.envs.options import new_episodes

PLAYS_PER_TURN = 4  # the room kept, on average


class Explored(NamedTuple):
    counts: Array  # (turns,) how many choices each turn had
    features: Array  # (choices, features), turn after turn
    points: Array  # (choices,) what the round then paid the learner
    matches: int  # finished on the way
    wins: int


def roll_out(learner: Agent, opponents: Opponents, key: int, turns: int, room: int) -> Explored:
    """Up to `turns` turns of `learner`, whose choices fit in the arrays kept for `room` turns."""
    rules, rows = learner.rules, PLAYS_PER_TURN * room + MAX_PLAYS
    agents, lineups, chances = load_lineups(opponents, rules)
    bots = PackedBots([learner, *agents], ASK_CHOICES)
    bots_before_the_opponents = 1
    explorers = np.zeros(1, EXPLORER)
    explorers["episode"] = new_episodes(rules)
    counts, points = np.empty(turns, np.int64), np.empty(rows, np.float32)
    features = np.empty((rows, feature_count(rules)), np.float32)
    seating = lineups + bots_before_the_opponents, chances
    explore(explorers, key, NO_DECKS, *seating, *bots.arguments(), counts, features, points)
    turns, rows, matches, wins = (
        int(explorers[0][n]) for n in ("turns", "rows", "matches", "wins")
    )
    return Explored(counts[:turns], features[:rows], points[:rows], matches, wins)
