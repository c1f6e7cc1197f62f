"""Agents that turn an observation into a logit for every action, in either encoding."""

import hashlib
import sys
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from dominoes_agents.bots.agent import Agent, AgentError, Description
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.loaders.vec_normalize import (
    live_statistics,
    require_statistics,
    was_normalised,
)
from dominoes_env import InputError, Layout, Rules, Views
from dominoes_env.checks.errors import naming
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import ENCODINGS, space_layout
from dominoes_env.views import all_sights

_WRAP = "Wrap the model in an object with act_batch(views)."


class LogitsAgent(Agent):
    """An agent whose policy is the softmax of the legal actions' logits."""

    about = Description(encoding="plain", sampling="greedy", thread_safe=True)
    has_policy = True

    def __init__(
        self, name: str, layout: Layout, about: Description, seed: int, sample: bool | None
    ) -> None:
        if about.encoding != "own":
            about = replace(about, encoding=layout.encoding)
        super().__init__(name, layout.rules, about, seed, sample)
        self.layout = layout
        if layout.encoding == "moves":  # which lists only one move for a forced turn
            self.kind = ASK_CHOICES

    def logits(self, views: Views) -> Array:
        """Return a logit for every action in the encoding of `views`, which is the agent's."""
        raise NotImplementedError

    def choose_moves(self, views: Views, keys: Array, forgiving: bool = False) -> Array:
        if self.samples:
            return super().choose_moves(views, keys)
        views = self._encoded(views)
        return views.plain_actions(self._masked(views)[1])

    def policy(self, views: Views) -> Array:
        views = self._encoded(views)
        logits = self._masked(views)[0].astype(np.float64)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return views.plain_probabilities(odds / odds.sum(1, keepdims=True))

    def _encoded(self, views: Views) -> Views:
        """Make the views anew, since a caller may have written to their arrays."""
        return Views(self.rules, all_sights(views), self.layout.encoding)

    def _masked(self, views: Views) -> tuple[Array, Array]:
        """Return the logits with minus infinity for illegal actions, and each row's best one."""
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


def fitting_layout(
    rules: Rules, encoding: str | None, size: int | None, actions: int | None
) -> Layout:
    """Return the layout under `rules` of a network with `size` inputs and `actions` outputs.

    None stands for what the model leaves open. If both encodings fit, the result is plain.
    """
    layouts = [Layout(rules, each) for each in ENCODINGS]
    for layout in layouts:
        fits = size in (None, layout.size) and actions in (None, layout.num_actions)
        if fits and encoding in (None, layout.encoding):
            return layout
    stated = f"it is for the {encoding!r} encoding and " if encoding else "it "
    given = (f"(N, {it.size}) and {it.num_actions} actions in {it.encoding!r}" for it in layouts)
    raise InputError(
        f"{stated}takes the shape (N, {size}){f' and has {actions} actions' if actions else ''}, "
        f"but {rules.name} rules give {', or '.join(given)}. If it is for another observation "
        "layout, give its rules."
    )


def is_sb3_model(thing: Any) -> bool:
    """Say whether this is an SB3 model, without importing SB3."""
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(thing, base.BaseAlgorithm)


def require_vector(space: str) -> None:
    """Refuse a model whose observation space, given as the name of its class, is not a `Box`."""
    if space != "Box":
        raise InputError(f"it takes {space} observations, not our observation vector. {_WRAP}")


def describe_model(model: Any) -> Description:
    """Describe a live model, whose observation space carries its rules and encoding."""
    about = replace(
        LogitsAgent.about,
        digest=_digest(model.policy, model.get_vec_normalize_env()),
        steps=model.num_timesteps,
        thread_safe=False,
        batched=True,
    )
    layout = space_layout(model.observation_space)
    return replace(about, rules=layout.rules, encoding=layout.encoding) if layout else about


def _digest(policy: Any, normalizer: Any) -> str:
    """Hash a policy's layers, weights and buffers, and the statistics that it plays through."""
    digest = hashlib.sha256(repr(policy).encode())
    tensors = (each.numpy(force=True) for each in (*policy.parameters(), *policy.buffers()))
    for values in (*tensors, *(live_statistics(normalizer) or ())[:3]):
        digest.update(np.asarray(values).tobytes())
    return digest.hexdigest()


class LiveModelAgent(LogitsAgent):
    """A live MaskablePPO, PPO, A2C or DQN model, which is kept to the legal actions."""

    def __init__(
        self,
        name: str,
        rules: Rules,
        model: Any,
        about: Description,
        seed: int,
        sample: bool | None,
    ) -> None:
        self._network, self._normalizer = model.policy, model.get_vec_normalize_env()
        space, fields = model.observation_space, vars(model)
        with naming(name):
            require_vector("Box" if isinstance(space, spaces.Box) else type(space).__name__)
            known = hasattr(self._network, "get_distribution") or hasattr(self._network, "q_net")
            discrete = isinstance(model.action_space, spaces.Discrete)
            if not (known and discrete) or hasattr(self._network, "lstm_actor"):
                kind = type(self._network).__name__
                raise InputError(f"its {kind} cannot be played as it is. {_WRAP}")
            sizes = spaces.flatdim(space), spaces.flatdim(model.action_space)
            layout = fitting_layout(rules, about.encoding if about.rules else None, *sizes)
            require_statistics(
                live_statistics(self._normalizer),
                was_normalised(fields, fields["_last_obs"], layout),
                model.num_timesteps,
                "Load the model with env=VecNormalize.load(path, env), or pass its zip.",
            )
        super().__init__(name, layout, about, seed, sample)

    @property
    def digest(self) -> str:
        """The hash of the model as it is now, since it may have learnt more since it was loaded."""
        return _digest(self._network, self._normalizer)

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
