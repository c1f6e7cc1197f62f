"""Offer the batched environment as a Stable-Baselines3 `VecEnv`."""

import time
import warnings
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from dominoes_agents import DominoesVectorEnv
from dominoes_agents.envs.gym import DominoesGymEnv
from dominoes_agents.loaders.specs import Opponents
from dominoes_env import InputError
from dominoes_env.checks.values import MAX_SEED, whole
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import fresh_seed


class DominoesVecEnv(VecEnv):
    """A batch of one-learner environments for SB3, which `make_vec_env` makes.

    Each info has `is_success`, and that of a finished episode has `episode`, so SB3 logs returns
    and the win rate without a `Monitor`.
    """

    def __init__(self, envs: DominoesVectorEnv) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = deepcopy(DominoesGymEnv.metadata)
        self._seed: int | None = None
        self._began = time.monotonic()
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset. Unlike SB3's `seed + i`, neighbouring seeds share no games."""
        self._seed = fresh_seed() if seed is None else whole("seed", seed, 0, MAX_SEED)
        return [self._seed] * self.num_envs

    def reset(self) -> Array:
        if any(options != self._options[0] for options in self._options):
            raise InputError("The environments of a batch take the same reset options.")
        observations, info = self.envs.reset(seed=self._seed, options=self._options[0])
        self.reset_infos = [_info(mask, False, False, False) for mask in info["action_mask"]]
        self._seed = None
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos, dones = _each_info(info), terminated | truncated
        for i in np.flatnonzero(dones).tolist():
            self.reset_infos[i] = _info(info["action_mask"][i], False, False, False)
            seconds = round(time.monotonic() - self._began, 6)
            infos[i] |= {
                "action_mask": info["final_info"]["action_mask"][i].copy(),
                "terminal_observation": info["final_obs"][i].copy(),
                "TimeLimit.truncated": not terminated[i],
                "episode": {"r": float(self._returns[i]), "l": int(self._lengths[i]), "t": seconds},
            }
        self._returns[dones] = self._lengths[dones] = 0
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> Array:
        """Return which actions are legal now, as bools of shape (num_envs, actions)."""
        return self.envs.action_masks()

    def history(self) -> Array:
        """Return what `DominoesVectorEnv.history` does."""
        return self.envs.history()

    def history_seats(self) -> Array:
        """Return what `DominoesVectorEnv.history_seats` does."""
        return self.envs.history_seats()

    def hidden(self) -> Array:
        """Return what `DominoesVectorEnv.hidden` does."""
        return self.envs.hidden()

    def set_opponents(self, opponents: "Opponents") -> None:
        """Play against `opponents` from each environment's next episode on."""
        self.envs.set_opponents(opponents)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        chosen = self._chosen(indices)
        if method_name == "view":
            return [self.envs.view(i) for i in chosen]
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], indices)
        if method_name == "has_wrapper_attr":
            return [self.has_attr(args[0])] * len(chosen)
        if method_name == "close":
            return [None] * len(chosen)  # The environments of a batch hold nothing open.
        if method_name == "set_opponents" and len(set(chosen)) < self.num_envs:
            raise InputError("The environments of a batch share their opponents.")
        results = self.envs.call(method_name, *args, **kwargs)
        return list(results) if indices is None else [results[i] for i in chosen]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        ours = attr_name in ("observation_space", "action_space", "metadata")
        owner = self if ours else self.envs
        return [getattr(owner, attr_name) for _ in self._chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError("A batch's options are fixed when it is made. Make another.")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Any = None
    ) -> list[bool]:
        # SB3's evaluation asks about Monitor, whose job this class does.
        return [wrapper_class.__name__ == "Monitor" for _ in self._chosen(indices)]

    def get_images(self) -> Sequence[Array | None]:
        if self.render_mode != "rgb_array":
            warnings.warn('There are no images unless render_mode is "rgb_array".', stacklevel=2)
            return [None] * self.num_envs
        return list(self.envs.render())

    def close(self) -> None:
        self.envs.close()

    def _chosen(self, indices: VecEnvIndices) -> list[int]:
        """Resolve `indices` as a list would: negative ones count from the end, large ones raise."""
        return [range(self.num_envs)[i] for i in self._get_indices(indices)]


def _info(mask: Array, round_ended: bool, won: bool, illegal: bool) -> dict[str, Any]:
    return {
        "action_mask": mask,
        "round_ended": round_ended,
        "won": won,
        "illegal_action": illegal,
        "is_success": won,
    }


def _each_info(info: dict[str, Array]) -> list[dict[str, Any]]:
    flags = (info[key].tolist() for key in ("round_ended", "won", "illegal_action"))
    infos = list(map(_info, info["action_mask"], *flags))
    for each in infos:
        each["TimeLimit.truncated"] = False
    return infos


def make_vec_env(n_envs: int = 1, *, seed: int | None = None, **options: Any) -> DominoesVecEnv:
    """Return `n_envs` one-learner environments as an SB3 `VecEnv` that steps in compiled code.

    `seed` seeds the first reset, and `options` are the arguments of `DominoesVectorEnv`, such as
    `rules` and `opponents`. Raises `InputError` for a bad one. Here `on_illegal` is "raise" by
    default, since a tool that ignores the masks would otherwise measure nothing but forfeits.
    """
    options.setdefault("on_illegal", "raise")
    venv = DominoesVecEnv(DominoesVectorEnv(n_envs, autoreset_mode="SameStep", **options))
    if seed is not None:
        venv.seed(seed)
    return venv
