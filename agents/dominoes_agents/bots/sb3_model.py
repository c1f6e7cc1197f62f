"""A live Stable-Baselines3 model as an agent. It plays with its weights of the moment."""

import sys
from typing import Any

import numpy as np

from dominoes_agents.bots.logits import LogitsAgent
from dominoes_env import InputError, Layout, Rules
from dominoes_env.engine.dtypes import Array
from dominoes_env.layout import space_rules


def is_sb3_model(thing: Any) -> bool:
    """Without importing the library: whoever has a model has done that."""
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(thing, base.BaseAlgorithm)


def model_rules(model: Any) -> Rules | None:
    """Those of the environment that it was made for, which its space carries."""
    return space_rules(model.observation_space)


class LiveModelAgent(LogitsAgent):
    """MaskablePPO, or PPO, A2C or DQN with the masked-out actions left aside."""

    batched = True

    def __init__(self, name: str, model: Any, rules: Rules, *, seed: int, sample: bool) -> None:
        super().__init__(name, rules, seed=seed)
        self.samples, self._policy = sample, model.policy
        self._normalizer = model.get_vec_normalize_env()
        found = model.observation_space.shape, getattr(model.action_space, "n", None)
        if found != ((Layout(rules).size,), rules.num_actions):
            raise InputError(
                f"{name} is for another observation layout: it takes the shape {found[0]} and has "
                f"{found[1]} actions, but {rules.name} rules give {Layout(rules).size} entries "
                f"and {rules.num_actions} actions."
            )
        known = hasattr(self._policy, "get_distribution") or hasattr(self._policy, "q_net")
        if not known or hasattr(self._policy, "lstm_actor"):
            raise InputError(
                f"{name} has a {type(self._policy).__name__}, which cannot be played as it is. "
                "Wrap the model in an object with act_batch(views)."
            )

    def _logits(self, observations: Array, masks: Array) -> Array:
        import torch

        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        policy, training = self._policy, self._policy.training
        tensor = policy.obs_to_tensor(observations)[0]
        policy.set_training_mode(False)
        try:
            with torch.no_grad():
                if hasattr(policy, "q_net"):
                    logits = policy.q_net(tensor)
                elif hasattr(policy.action_dist, "apply_masking"):
                    logits = policy.get_distribution(tensor, masks != 0).distribution.logits
                else:
                    logits = policy.get_distribution(tensor).distribution.logits
        finally:
            policy.set_training_mode(training)
        return np.asarray(logits.numpy(force=True))
