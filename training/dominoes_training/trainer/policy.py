"""Offer the move scorer as an SB3 policy. Stored zips name this module, so never move it."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule

from dominoes_agents.networks.checkpoint import Checkpoint, Lineage, is_sound
from dominoes_agents.networks.forward import MAX_HIDDEN_LAYERS, MAX_WIDTH
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.modules import (
    export_weights,
    log_softmax_by_turn,
    perceptron,
    sum_by_turn,
)
from dominoes_agents.networks.move_scorer import MOVE_SCORER
from dominoes_agents.networks.move_scorer.observations import feature_names, move_features
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_env.checks.files import user_path
from dominoes_env.checks.values import whole
from dominoes_env.layout import space_layout
from dominoes_training.files import write_atomically

_WIDTHS = (64, 32)
_ILLEGAL_LOGIT = -1e8


class Choices(NamedTuple):
    """The legal plays of a batch of turns, one after another. A turn has about three."""

    count: int  # type: ignore[assignment]
    turns: torch.Tensor
    actions: torch.Tensor
    features: torch.Tensor
    means: torch.Tensor  # The critic reads these means of each turn's features.


class MoveScoringPolicy(MaskableActorCriticPolicy):
    """A policy for MaskablePPO, in which one small network scores every legal play.

    Pass the class to `MaskablePPO`, with a dominoes environment whose observations are left as they
    are. The critic reads the mean of the plays' features, so it learns best with
    `skip_forced=True`. Softmax, sampling and entropy run over the few legal plays, and not over
    every action id.

    In `policy_kwargs`, `net_arch` gives the scorer's hidden widths, by default [64, 32]. As a dict
    it gives those as `pi`, and the critic's as `vf`. Another observation space, an `activation_fn`
    other than ReLU, or more than 8 layers or 1,024 units in one, is an `InputError`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        net_arch: list[int] | dict[str, list[int]] | None = None,
        activation_fn: type[torch.nn.Module] = torch.nn.ReLU,
        **kwargs: Any,
    ) -> None:
        layout = space_layout(observation_space)
        if layout is None:
            raise InputError(
                "MoveScoringPolicy takes its rules from the observation space of a dominoes "
                "environment. Use one, with no wrapper that changes the observations."
            )
        if layout.encoding != "plain":
            raise InputError(
                'MoveScoringPolicy needs the encoding "plain", as in Dominoes-v0. With "moves", '
                'use "MlpPolicy".'
            )
        if activation_fn is not torch.nn.ReLU:
            raise InputError("MoveScoringPolicy has ReLU layers, and takes no other activation_fn.")
        self.rules, self.feature_names = layout.rules, feature_names(layout.rules)
        given = net_arch if isinstance(net_arch, dict) else {"pi": net_arch}
        widths = {
            k: list(_WIDTHS if given.get(k) is None else given[k] or ()) for k in ("pi", "vf")
        }
        whole("The number of hidden layers", len(widths["pi"]), 0, MAX_HIDDEN_LAYERS)
        widths["pi"] = [whole("A layer's width", each, 1, MAX_WIDTH) for each in widths["pi"]]
        self._widths = widths
        super().__init__(
            observation_space, action_space, lr_schedule, widths, activation_fn, **kwargs
        )

    def _build(self, lr_schedule: Schedule) -> None:
        self.scorer = perceptron(len(self.feature_names), self._widths["pi"])
        self.critic = perceptron(len(self.feature_names), self._widths["vf"])
        quick = {"fused": True} if self.optimizer_class is torch.optim.Adam else {}
        options: dict[str, Any] = {"lr": lr_schedule(1)} | quick | self.optimizer_kwargs
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def forward(
        self, obs: torch.Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        plays = self.describe(obs, action_masks)
        log_chances = self._log_chances(plays)
        # With Gumbel noise added, the largest value is a sample from the distribution.
        noise = 0 if deterministic else torch.empty_like(log_chances).exponential_().log()
        actions = self._by_action(plays, log_chances - noise).argmax(1)
        return actions, self._values(plays), self._taken(plays, log_chances, actions)

    def evaluate_actions(
        self, obs: torch.Tensor | Choices, actions: torch.Tensor, action_masks: Any = None
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        plays = self.describe(obs, action_masks)
        log_chances = self._log_chances(plays)
        entropy = -sum_by_turn(log_chances.exp() * log_chances, plays.turns, plays.count)
        return self._values(plays), self._taken(plays, log_chances, actions), entropy

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._values(self.describe(obs, None))

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        plays = self.describe(obs, action_masks)
        return self.action_dist.proba_distribution(self._by_action(plays, self._log_chances(plays)))

    def describe(self, obs: torch.Tensor | Choices, masks: Any) -> Choices:
        """Return each legal play's features. `evaluate_actions` takes them in place of `obs`."""
        if isinstance(obs, Choices):
            return obs
        vectors, shape = obs.numpy(force=True), (len(obs), self.rules.num_actions)
        if isinstance(masks, torch.Tensor):
            masks = masks.numpy(force=True)
        masks = np.ones(shape, bool) if masks is None else np.reshape(masks, shape)
        arrays = move_features(vectors, masks, self.rules)
        turns, actions, features = (torch.from_numpy(array).to(obs.device) for array in arrays)
        means = sum_by_turn(features, turns, len(obs)) / turns.bincount()[:, None]
        return Choices(len(obs), turns, actions, features, means)

    def weights(self) -> Weights:
        """Return the scorer's weights, in the form that the compiled loops take."""
        return export_weights(MOVE_SCORER.name, {"scorer": self.scorer})

    def _log_chances(self, plays: Choices) -> torch.Tensor:
        return log_softmax_by_turn(self.scorer(plays.features)[:, 0], plays.turns, plays.count)

    def _values(self, plays: Choices) -> torch.Tensor:
        values: torch.Tensor = self.critic(plays.means)
        return values

    def _by_action(self, plays: Choices, values: torch.Tensor) -> torch.Tensor:
        table = values.new_full((plays.count, self.rules.num_actions), _ILLEGAL_LOGIT)
        return table.index_put_((plays.turns, plays.actions), values)

    @staticmethod
    def _taken(plays: Choices, log_chances: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        taken = plays.actions == actions[plays.turns]
        return sum_by_turn(log_chances * taken, plays.turns, plays.count)


def save_checkpoint(model: Any, path: str | PathLike[str]) -> Path:
    """Write the `MoveScoringPolicy` of `model`, or such a policy itself, as a checkpoint at `path`.

    Like `model.save`, it makes missing folders and replaces a file of that name. Returns the path.
    Raises `InputError` for another policy, normalised observations, weights that are not finite, or
    a path that cannot be written.
    """
    policy, target = getattr(model, "policy", model), user_path(path)
    if not isinstance(policy, MoveScoringPolicy):
        raise InputError(
            f"Only a MoveScoringPolicy can be a checkpoint, not {brief(type(policy).__name__)}. "
            "Any other model is an agent as it is."
        )
    normalizer = None if model is policy else model.get_vec_normalize_env()
    if normalizer is not None and normalizer.norm_obs:
        raise InputError(
            "The model was trained on observations that VecNormalize changed, which "
            "MoveScoringPolicy cannot read. Train it with norm_obs=False."
        )
    weights = policy.weights()
    if not all(map(is_sound, weights.tensors())):
        raise InputError("The model has NaN, infinite or absurdly large weights.")
    steps = getattr(model, "num_timesteps", 0)
    lineage = Lineage(steps, counted=hasattr(model, "num_timesteps"))
    data = Checkpoint(policy.rules, weights, steps, lineage=lineage).to_bytes()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, data)
    except (OSError, ValueError) as error:
        raise InputError(f"{target}: cannot be written: {error}.") from None
    return target
