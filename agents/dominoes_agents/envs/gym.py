"""The Gymnasium environments, in which one learner plays against bots."""

from collections.abc import Sequence
from typing import Any, SupportsFloat

import numpy as np
from gymnasium import Env, spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dominoes_agents.envs.batch import LearnerBatch, LearnerStep
from dominoes_agents.envs.batch_kernel import TERMINATED, TRUNCATED
from dominoes_agents.loaders.specs import Opponents
from dominoes_env import InputError, View, Views
from dominoes_env.actions import as_action
from dominoes_env.checks.values import pick
from dominoes_env.envs.options import RENDER_METADATA, as_render_mode, render, reset_option
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import DEFAULT_RULES, RulesSpec

_MODES = {name: mode for mode in AutoresetMode for name in (mode.value, mode.name)}


class DominoesGymEnv(Env[Array, Any]):
    """One learner plays against bots. A step plays its action, then theirs until its next turn.

    Args:
        rules: A preset's name, a `Rules` or a rules file.
        opponents: An agent spec for all other seats; a list with one for each, in turn order after
            the learner, so that a partner is second; or a dict with weights, from which each
            episode draws one key, which is a spec or a tuple with one for each seat.
        seat: The learner's seat. By default each episode draws one.
        episode: "match", or "round" for a match's first round alone.
        reward: "win" pays for the result of the episode, and "points" for the points scored.
        skip_forced: Play the learner's turns for it wherever they offer no real choice.
        on_illegal: With "forfeit" a masked-out action loses the episode, and with "raise" it
            raises `IllegalMove`. With "random" a uniformly drawn legal one is taken in its place,
            so that a learner needs no masks.
        encoding: "plain" or "moves", which `Layout` describes.
        render_mode: "ansi", "human" or "rgb_array".

    Raises:
        InputError: For a bad argument. Its subclass `AgentError` says that an opponent failed.
    """

    metadata = dict(RENDER_METADATA)  # noqa: RUF012

    def __init__(
        self,
        rules: "RulesSpec" = DEFAULT_RULES,
        *,
        opponents: "Opponents" = "master",
        seat: int | None = None,
        episode: str = "match",
        reward: str = "win",
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        encoding: str = "plain",
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = as_render_mode(render_mode)
        options = rules, opponents, seat, episode, reward, skip_forced, on_illegal, encoding
        self._batch = LearnerBatch(1, *options)
        self.rules, self.layout = self._batch.rules, self._batch.layout
        self.observation_space = self.layout.space()
        self.action_space = spaces.Discrete(self.layout.num_actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Begin an episode, and return the learner's first observation and the info.

        `seed` fixes the deals, the seats and the bots' random numbers. `options` may have "deals",
        a list of `Deal`s for the first rounds. A bad seed or deal is an `InputError`.
        """
        step = self._batch.reset(None if seed is None else [seed], options)
        super().reset(seed=None if seed is None else int(seed))
        return step.vectors[0], self._finish(step)

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, dict[str, Any]]:
        """Play `action`, and return the observation, reward, terminated, truncated and info.

        The info has `action_mask`, `round_ended`, `won`, `is_success` and `illegal_action`. Raises
        `ResetNeeded` before `reset` and after the episode's end.
        """
        if self._batch.ended[0]:
            raise ResetNeeded("The episode is over. Call reset() to begin another.")
        step = self._batch.step(np.array([as_action(action, self.layout.num_actions)]))
        terminated = bool(step.flags[TERMINATED, 0])
        return step.vectors[0], float(step.rewards[0]), terminated, False, self._finish(step)

    def action_masks(self) -> Array:
        """Return a bool for each action, which says whether it is legal now."""
        mask: Array = self._batch.masks()[0].view(bool)
        return mask

    def view(self) -> View:
        """Return a `View` of all that the learner may know, as bots take it."""
        return self._batch.view(0)

    def set_opponents(self, opponents: "Opponents") -> None:
        """Play against `opponents`, given as for the class, from the next episode on."""
        self._batch.set_opponents(opponents)

    def render(self) -> Any:
        """Show the game with every hand, in the form that `render_mode` asks for."""
        return render(self._batch.game(0), self.render_mode)

    def _finish(self, step: LearnerStep) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return {key: row[0] if row.ndim > 1 else row.item() for key, row in step.info.items()}


class DominoesVectorEnv(VectorEnv[Array, Any, Array]):
    """This steps many `DominoesGymEnv`s at once. Given a seed for each, it plays just as they do.

    Unlike in Gymnasium's `SyncVectorEnv`, they share their options, including those of `reset`, so
    there is no `set_attr`. With same-step autoreset, `final_obs` is one array with zeros in the
    rows that did not end. Where one did, `won` and the info's other flags describe the finished
    episode. After a partial reset, `action_mask` is filled in for the other rows too.

    Args:
        num_envs: How many environments there are.
        rules, opponents, seat, episode, reward, skip_forced, on_illegal, encoding, render_mode: As
            for `DominoesGymEnv`.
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
        rules: "RulesSpec" = DEFAULT_RULES,
        *,
        opponents: "Opponents" = "master",
        seat: int | None = None,
        episode: str = "match",
        reward: str = "win",
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        encoding: str = "plain",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        max_episode_steps: int | None = None,
    ) -> None:
        name = getattr(autoreset_mode, "value", autoreset_mode)
        self.autoreset_mode = _MODES[pick("autoreset_mode", name, _MODES)]
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self.render_mode = as_render_mode(render_mode)
        options = rules, opponents, seat, episode, reward, skip_forced, on_illegal, encoding
        self._same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        self._batch = LearnerBatch(num_envs, *options, self._same_step, threads, max_episode_steps)
        self.num_envs = self._batch.size
        self._everywhere = np.ones(self.num_envs, bool)
        self.rules, self.layout = self._batch.rules, self._batch.layout
        self.single_observation_space = self.layout.space()
        self.single_action_space = spaces.Discrete(self.layout.num_actions)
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
        terminated, truncated = step.flags[TERMINATED], step.flags[TRUNCATED]
        if self._same_step and np.count_nonzero(ended := terminated | truncated):
            flags = {key: row & ended for key, row in step.info.items() if row.ndim == 1}
            final = _with_presence({"action_mask": step.final_masks} | flags, ended)
            info |= _with_presence({"final_obs": step.final_vectors, "final_info": final}, ended)
        return step.vectors, step.rewards, terminated, truncated, info

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return each environment's attribute `name`, or that method's result, as a tuple.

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
        """Return each environment's attribute `name`, as a tuple."""
        return self.call(name)

    def action_masks(self) -> Array:
        """Return which actions are legal now, as bools of shape (num_envs, actions)."""
        return self._batch.masks().view(bool)

    def view(self, index: int) -> View:
        """Return a `View` of all that the learner of environment number `index` may know."""
        return self._batch.view(index)

    def views(self) -> Views:
        """Return the `view` of every environment, as an agent's `act_batch` takes them."""
        return self._batch.views()

    def history(self) -> Array:
        """Return a row of action ids for each round, padded with -1 to `rules.longest_round`."""
        return self._batch.history()

    def history_seats(self) -> Array:
        """Return the seat that took each action of `history()`, padded in the same way."""
        return self._batch.history_seats()

    def hidden(self) -> Array:
        """Return what a critic may see: the other hands in turn order, then the boneyard."""
        return self._batch.hidden()

    def set_opponents(self, opponents: "Opponents") -> None:
        """Play against `opponents` from each environment's next episode on."""
        self._batch.set_opponents(opponents)

    def render(self) -> tuple[Any, ...]:
        """Show each game with every hand, in the form that `render_mode` asks for."""
        games = map(self._batch.game, range(self.num_envs))
        return tuple(render(game, self.render_mode) for game in games)

    def _finish(self, step: LearnerStep, which: Array | None = None) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return _with_presence(step.info, self._everywhere if which is None else which)


def _with_presence(info: dict[str, Any], present: Array) -> dict[str, Any]:
    """Add Gymnasium's `_key` entries to `info`, which say which environments have each key."""
    return info | {f"_{key}": present.copy() for key in info}
