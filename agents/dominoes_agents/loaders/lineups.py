"""The `opponents` argument: who sits in the other seats, and how often."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from typing import Any, TypeAlias

import numpy as np

from dominoes_agents.bots.agent import Agent
from dominoes_agents.loaders.specs import AgentSpec, load
from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief
from dominoes_env.jit.dtypes import Array

Lineup: TypeAlias = AgentSpec | Sequence[AgentSpec]
Opponents: TypeAlias = Lineup | Mapping[Any, float]


def load_lineups(opponents: Opponents, rules: Rules) -> tuple[list[Agent], Array, Array]:
    """The agents, lineups (count, players) of indices into them, and each lineup's chance.

    A lineup goes in turn order from the learner, whose index is one past the last agent's.
    """
    pool = list(opponents.items()) if isinstance(opponents, Mapping) else [(opponents, 1.0)]
    for lineup, weight in pool:
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= weight < math.inf:
            raise InputError(
                f"The weight of opponent {brief(lineup)} must be a number, 0 or more, "
                f"not {brief(weight)}."
            )
    if not any(weight for _, weight in pool):
        raise InputError("A pool of opponents needs at least one with a weight above 0.")

    agents: list[Agent] = []
    indices: dict[object, int] = {}
    rows = []
    for lineup, weight in pool:
        row = []
        for spec in _seats(lineup, rules.players - 1):
            identity = spec if isinstance(spec, str | PathLike) else id(spec)
            if identity not in indices:
                indices[identity] = len(agents)
                agents.append(load(spec, rules))
            row.append(indices[identity])
        if weight:
            rows.append(row)
    weights = np.array([weight for _, weight in pool if weight], float)
    lineups = np.array([[len(agents), *row] for row in rows], np.int64)
    return agents, lineups, weights / weights.sum()


def _seats(lineup: Any, others: int) -> Sequence[AgentSpec]:
    if not isinstance(lineup, list | tuple):
        return [lineup] * others
    if len(lineup) != others:
        raise InputError(
            f"A list of opponents needs one for each other seat, so {others}, not {len(lineup)}. "
            'For a pool, give weights: {"master": 3, "smart": 1}.'
        )
    return lineup
