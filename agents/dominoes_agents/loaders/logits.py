"""Agents that turn an observation into a logit for every action id."""

import hashlib
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError, Description
from dominoes_env import InputError, Layout, Rules, Views
from dominoes_env.checks.errors import naming
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import kernel
from dominoes_env.layout import space_rules
from dominoes_env.views import all_sights


class LogitsAgent(Agent):
    """An agent whose policy is the softmax of the legal actions' logits."""

    about = Description(encoding="plain", sampling="greedy", thread_safe=True)
    has_policy = True

    def logits(self, views: Views) -> Array:
        """Return a logit for every action id, as an array of shape (views, actions)."""
        raise NotImplementedError

    def choose_moves(self, views: Views, keys: Array, forgiving: bool = False) -> Array:
        return super().choose_moves(views, keys) if self.samples else self._masked(views)[1]

    def policy(self, views: Views) -> Array:
        logits = self._masked(views)[0].astype(np.float64)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def _masked(self, views: Views) -> tuple[Array, Array]:
        """Return the logits with minus infinity for illegal actions, and each row's best one."""
        views = Views(self.rules, all_sights(views))  # a caller may have written to their arrays
        logits = np.where(views.masks, self.logits(views), -np.inf)
        best = logits.argmax(1)  # or the first NaN
        tops = logits[np.arange(len(best)), best]
        for index in np.flatnonzero(~np.isfinite(tops))[:1]:
            raise AgentError(
                f"Agent {self.name!r} must give finite logits, but gave "
                f"{str(tops[index]).replace('nan', 'NaN')} for a legal action at {views[index]}. "
                "Its weights may be damaged, or so large that they overflow."
            )
        return logits, best


@kernel
def _accumulate(inputs: Array, weights: Array, sums: Array) -> None:
    """Add `inputs @ weights` to `sums`. Unlike BLAS, this rounds alike in a batch of any size."""
    for row in range(len(inputs)):
        for i in range(len(weights)):
            value = inputs[row, i]
            if value != 0:
                for j in range(weights.shape[1]):
                    sums[row, j] += value * weights[i, j]


class MlpAgent(LogitsAgent):
    """A plain perceptron over the observation, such as the actor of an `MlpPolicy`."""

    layers: list[tuple[Array, Array]]  # weights of shape (inputs, outputs), and biases
    activation: str  # a class of torch.nn

    def logits(self, views: Views) -> Array:
        import torch

        activation, values = getattr(torch.nn, self.activation)().eval(), views.observations
        for depth, (weights, bias) in enumerate(self.layers):
            # The batch's size can change the last digits, so use doubles and then drop those.
            inputs = (
                activation(torch.from_numpy(values).double()).float().numpy() if depth else values
            )
            values = np.tile(bias, (len(inputs), 1))
            _accumulate(inputs, weights, values)
        return values


def require_sizes(shape: object, actions: object, rules: Rules, advice: str = "") -> None:
    """Refuse a network whose input `shape` or number of `actions` does not fit `rules`."""
    size = Layout(rules).size
    if (shape, actions) != ((size,), rules.num_actions):
        raise InputError(
            f"it is for another observation layout: it takes the shape {shape} and has {actions} "
            f"actions, but {rules.name} rules give {size} entries and {rules.num_actions} "
            f"actions.{advice}"
        )


def is_sb3_model(thing: Any) -> bool:
    """Say whether this is an SB3 model, without importing SB3."""
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(thing, base.BaseAlgorithm)


def describe_model(model: Any) -> Description:
    """Describe a live SB3 model, whose observation space carries the rules it was made for."""
    weights = (each.numpy(force=True).tobytes() for each in model.policy.parameters())
    digest = hashlib.sha256(b"".join(weights)).hexdigest()
    rules = space_rules(model.observation_space)
    return replace(LogitsAgent.about, rules=rules, digest=digest, thread_safe=False, batched=True)


class LiveModelAgent(LogitsAgent):
    """A live MaskablePPO, PPO, A2C or DQN model, which is kept to the legal actions."""

    def __init__(
        self, name: str, rules: Rules, model: Any, about: Description, seed: int, sample: bool
    ) -> None:
        super().__init__(name, rules, about, seed, sample)
        self._network = model.policy
        self._normalizer = model.get_vec_normalize_env()
        actions = getattr(model.action_space, "n", None)
        with naming(name):
            require_sizes(model.observation_space.shape, actions, rules)
        known = hasattr(self._network, "get_distribution") or hasattr(self._network, "q_net")
        if not known or hasattr(self._network, "lstm_actor"):
            raise InputError(
                f"{name} has a {type(self._network).__name__}, which cannot be played as it is. "
                "Wrap the model in an object with act_batch(views)."
            )

    def logits(self, views: Views) -> Array:
        import torch

        observations, masks = views.observations, views.masks
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        policy, training = self._network, self._network.training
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
