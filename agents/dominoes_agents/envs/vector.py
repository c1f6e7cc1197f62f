"""Many one-learner environments, stepped together in compiled code."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dominoes_agents.envs.batch import LearnerBatch, LearnerStep
from dominoes_agents.envs.single import DominoesGymEnv
from dominoes_agents.loaders.lineups import Opponents
from dominoes_env import InputError, View, Views
from dominoes_env.checks.values import pick
from dominoes_env.envs.options import as_render_mode, render, reset_option
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import DEFAULT_RULES, RulesSpec

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name)}


class DominoesVectorEnv(VectorEnv[Array, Any, Array]):
    """Many of `DominoesGymEnv`. Reset with a list of seeds, it equals them step for step.

    Args:
        num_envs: How many environments there are.
        rules, opponents, seat, episode, reward, skip_forced, on_illegal, render_mode: As for
            `DominoesGymEnv`.
        autoreset_mode: Any of Gymnasium's three.
        threads: How many cores step the batch. No result depends on it.
        max_episode_steps: Truncate an episode after so many of the learner's steps.

    Raises:
        InputError: For a bad argument, or a batch that would not fit in memory. Its subclass
            `AgentError` says that an opponent failed.
    """

    metadata = DominoesGymEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        rules: RulesSpec = DEFAULT_RULES,
        *,
        opponents: Opponents = "master",
        seat: int | None = None,
        episode: str = "match",
        reward: str = "win",
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        max_episode_steps: int | None = None,
    ) -> None:
        name = getattr(autoreset_mode, "value", autoreset_mode)
        self.autoreset_mode = _MODES[pick("autoreset_mode", name, _MODES)]
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = as_render_mode(render_mode)
        self._batch = LearnerBatch(
            num_envs,
            rules=rules,
            opponents=opponents,
            seat=seat,
            episode=episode,
            reward=reward,
            skip_forced=skip_forced,
            on_illegal=on_illegal,
            same_step=self.autoreset_mode is AutoresetMode.SAME_STEP,
            threads=threads,
            step_limit=max_episode_steps,
        )
        self.num_envs = self._batch.size
        self._everywhere = np.ones(self.num_envs, bool)
        self.rules, self.layout = self._batch.rules, self._batch.layout
        self.single_observation_space = self.layout.space()
        self.single_action_space = spaces.Discrete(self.rules.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        """Begin new episodes, and return the observations and the info.

        `seed` is one for the whole batch, or a list with one for each environment. `options` may
        have "deals", as for one environment, and Gymnasium's "reset_mask". A bad one is an
        `InputError`.
        """
        which = reset_option(options, "reset_mask")
        if which is not None:
            which = np.asarray(which)
            if which.dtype != bool or which.shape != (self.num_envs,):
                raise InputError(f"reset_mask must be an array of {self.num_envs} bools.")
        step = self._batch.reset(seed, options, which)
        if isinstance(seed, int):
            super().reset(seed=seed)
        return step.vectors, self._finish(step, which)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Play `actions`, one in each environment, and return Gymnasium's five results as arrays.

        Raises `ResetNeeded` before `reset`, and after an episode's end if autoreset is disabled.
        """
        if self.autoreset_mode is AutoresetMode.DISABLED and self._batch.ended.any():
            raise ResetNeeded('An episode is over. Call reset(options={"reset_mask": ...}).')
        step = self._batch.step(actions)
        info = self._finish(step)
        terminated, truncated = step.terminated, step.truncated
        same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        if same_step and np.count_nonzero(ended := terminated | truncated):
            flags = {key: row & ended for key, row in step.info.items() if row.ndim == 1}
            final = _marked({"action_mask": step.final_masks} | flags, ended)
            info |= _marked({"final_obs": step.final_vectors, "final_info": final}, ended)
        return step.vectors, step.rewards, terminated, truncated, info

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """The attribute `name` of each environment, or its method's result, as in `SyncVectorEnv`.

        Raises `AttributeError` for a method that cannot be called on each one, such as `step`.
        """
        if name == "view":
            return tuple(self.views())
        if name in ("action_masks", "history", "history_seats", "hidden", "render"):
            return tuple(getattr(self, name)(*args, **kwargs))
        value = getattr(self, f"single_{name}" if name.endswith("_space") else name)
        if callable(value):
            if name != "set_opponents":
                raise AttributeError(f"The environments of a batch cannot each {name}.")
            value = value(*args, **kwargs)
        return (value,) * self.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The attribute `name` of each environment, as a tuple."""
        return self.call(name)

    def action_masks(self) -> Array:
        """Which actions are legal now: bools of shape (num_envs, actions)."""
        return self._batch.masks().view(bool)

    def view(self, index: int) -> View:
        """All that the learner of environment number `index` may know."""
        return self._batch.view(index)

    def views(self) -> Views:
        """The `view` of every environment, as an agent's `act_batch` takes them."""
        return self._batch.views()

    def history(self) -> Array:
        """(num_envs, `rules.longest_round`): the action ids of each round, padded with -1."""
        return self._batch.history()

    def history_seats(self) -> Array:
        """The seat that took each action of `history()`, padded alike."""
        return self._batch.history_seats()

    def hidden(self) -> Array:
        """For critics: the other hands in turn order from the learner, then the boneyard."""
        return self._batch.hidden()

    def set_opponents(self, opponents: Opponents) -> None:
        """Play against `opponents` from each environment's next episode on."""
        self._batch.set_opponents(opponents)

    def render(self) -> tuple[Any, ...]:
        """Each game with every hand showing, in the form that `render_mode` asks for."""
        games = map(self._batch.game, range(self.num_envs))
        return tuple(render(game, self.render_mode) for game in games)

    def _finish(self, step: LearnerStep, which: Array | None = None) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return _marked(step.info, self._everywhere if which is None else which)


def _marked(info: dict[str, Any], present: Array) -> dict[str, Any]:
    """`info` with Gymnasium's `_key` entries, which say which environments have each key."""
    return info | {f"_{key}": present.copy() for key in info}
