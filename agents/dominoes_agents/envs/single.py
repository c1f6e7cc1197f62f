"""One learner against bots, as a Gymnasium environment."""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from dominoes_agents.envs.batch import LearnerBatch, LearnerStep
from dominoes_agents.loaders.lineups import Opponents
from dominoes_env import View
from dominoes_env.actions import as_action
from dominoes_env.envs.options import RENDER_METADATA, as_render_mode, render
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import DEFAULT_RULES, RulesSpec


class DominoesGymEnv(gymnasium.Env[Array, Any]):
    """One learner against bots. A step plays its action, and then theirs until its next turn.

    Args:
        rules: A preset's name, a `Rules` or a rules file.
        opponents: An agent spec for all other seats; a list with one for each, in turn order after
            the learner; or a dict of those with weights, from which each episode draws one.
        seat: The learner's seat. By default each episode draws one.
        episode: "match", or "round" for a match's first round alone.
        reward: "win" pays for the result of the episode, and "points" for the points scored.
        skip_forced: Play the learner's turns for it wherever they offer no real choice.
        on_illegal: A masked-out action is a "forfeit" of the episode, or will "raise"
            `IllegalMove`.
        render_mode: "ansi", "human" or "rgb_array".

    Raises:
        InputError: For a bad argument. Its subclass `AgentError` says that an opponent failed.
    """

    metadata = dict(RENDER_METADATA)  # noqa: RUF012

    def __init__(
        self,
        rules: RulesSpec = DEFAULT_RULES,
        *,
        opponents: Opponents = "master",
        seat: int | None = None,
        episode: str = "match",
        reward: str = "win",
        skip_forced: bool = False,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
    ) -> None:
        self.render_mode = as_render_mode(render_mode)
        self._batch = LearnerBatch(
            1,
            rules=rules,
            opponents=opponents,
            seat=seat,
            episode=episode,
            reward=reward,
            skip_forced=skip_forced,
            on_illegal=on_illegal,
        )
        self.rules, self.layout = self._batch.rules, self._batch.layout
        self.observation_space = self.layout.space()
        self.action_space = gymnasium.spaces.Discrete(self.rules.num_actions)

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
        step = self._batch.step(np.array([as_action(action, self.rules.num_actions)]))
        terminated = bool(step.terminated[0])
        return step.vectors[0], float(step.rewards[0]), terminated, False, self._finish(step)

    def action_masks(self) -> Array:
        """Which actions are legal now, as bools."""
        mask: Array = self._batch.masks()[0].view(bool)
        return mask

    def view(self) -> View:
        """All that the learner may know, as bots take it."""
        return self._batch.view(0)

    def set_opponents(self, opponents: Opponents) -> None:
        """Play against `opponents`, given as for the class, from the next episode on."""
        self._batch.set_opponents(opponents)

    def render(self) -> Any:
        """The game with every hand showing, in the form that `render_mode` asks for."""
        return render(self._batch.game(0), self.render_mode)

    def _finish(self, step: LearnerStep) -> dict[str, Any]:
        if self.render_mode == "human":
            self.render()
        return {key: row[0] if row.ndim > 1 else row.item() for key, row in step.info.items()}
