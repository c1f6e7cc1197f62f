"""Dominoes bots, and the Gymnasium environments in which one learner plays against them."""

from functools import partial

import gymnasium

from dominoes_agents.bots.agent import Agent, AgentError
from dominoes_agents.envs.gym import DominoesGymEnv, DominoesVectorEnv
from dominoes_agents.loaders.specs import load, trained_rules
from dominoes_agents.networks.move_scorer.observations import (
    MoveFeatures,
    feature_names,
    move_features,
)

__all__ = [
    "Agent",
    "AgentError",
    "DominoesGymEnv",
    "DominoesVectorEnv",
    "MoveFeatures",
    "feature_names",
    "load",
    "move_features",
    "trained_rules",
]

# The environment checks its own input and order of calls, so it needs no wrappers. They would
# also hide `action_masks`.
_register = partial(
    gymnasium.register,
    entry_point="dominoes_agents:DominoesGymEnv",
    vector_entry_point="dominoes_agents:DominoesVectorEnv",
    order_enforce=False,
    disable_env_checker=True,
)
_register("Dominoes-v0")
_register(
    "Dominoes-v1",
    kwargs={
        "encoding": "moves",
        "skip_forced": True,
        "episode": "round",
        "reward": "points",
        "on_illegal": "random",
    },
)
# The two differ only in defaults. Under one name, Gymnasium would warn that v0 is out of date.
gymnasium.spec("Dominoes-v1").name = "Dominoes-v1"
