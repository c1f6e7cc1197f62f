"""MaskablePPO with its own way to gather a rollout. The update is Stable-Baselines3's.

The stock way goes over each environment's mask and info in Python, and stores observations, whose
features the update would have to work out again. Here the compiled network makes the moves.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.runners.drawing import Drawn, draw_moves
from dominoes_env.engine.dtypes import Array
from dominoes_training.trainer.policy import Choices, MoveScoringPolicy
from dominoes_training.trainer.scorer import export_weights


class _Gathered:
    """What `MaskablePPO.train` needs of a rollout buffer. Arrays have a row for each turn."""

    def __init__(self, drawn: Drawn, values: Array, advantages: Array, device: Any) -> None:
        self._drawn, self._advantages, self._device = drawn, advantages, device
        self._firsts = drawn.counts.cumsum() - drawn.counts
        self.values, self.returns = values, advantages + values

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        drawn = self._drawn
        columns = drawn.taken, self.values, drawn.log_chances, self._advantages, self.returns
        for shuffled in torch.split(torch.randperm(len(self.values)), batch_size):
            chosen = shuffled.numpy()
            counts = drawn.counts[chosen]
            turns = np.repeat(np.arange(len(chosen)), counts)
            shifts = self._firsts[chosen] - (counts.cumsum() - counts)
            rows = shifts[turns] + np.arange(len(turns))
            actions, features = self._rows(rows, drawn.actions, drawn.features)
            means, *rest = self._rows(chosen, drawn.means, *columns)
            their_turns = torch.from_numpy(turns).to(self._device)
            choices = Choices(len(chosen), their_turns, actions, features, means)
            yield MaskableRolloutBufferSamples._make([choices, *rest, None])

    def _rows(self, rows: Array, *arrays: Array) -> list[Any]:
        return [torch.from_numpy(array.take(rows, axis=0)).to(self._device) for array in arrays]


class QuickPPO(MaskablePPO):
    """For `MoveScoringPolicy` in a `DominoesVecEnv` that skips forced moves and never truncates."""

    policy: MoveScoringPolicy

    @torch.no_grad()
    def collect_rollouts(
        self,
        env: Any,
        callback: Any,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        bot = NetworkBot("self", self.policy.rules, export_weights({"scorer": self.policy.scorer}))
        first, *keys = torch.randint(2**62, (n_rollout_steps + 1,)).tolist()
        steps = [draw_moves(bot, env.envs.views(), first)]
        rewards, going_on = np.empty((2, n_rollout_steps, env.num_envs), np.float32)
        for step, key in enumerate(keys):
            self._last_obs, rewards[step], dones, _ = env.step(steps[-1].taken)
            going_on[step] = ~dones
            steps.append(draw_moves(bot, env.envs.views(), key))
        means = torch.from_numpy(np.stack([each.means for each in steps])).to(self.device)
        values = self.policy.critic(means)[..., 0].numpy(force=True)
        advantages = rewards + self.gamma * going_on * values[1:] - values[:-1]
        for step in reversed(range(n_rollout_steps - 1)):
            advantages[step] += self.gamma * self.gae_lambda * going_on[step] * advantages[step + 1]
        drawn = Drawn._make(map(np.concatenate, zip(*steps[:-1], strict=True)))
        self.rollout_buffer = _Gathered(drawn, values[:-1].ravel(), advantages.ravel(), self.device)  # type: ignore[assignment]
        self.num_timesteps += n_rollout_steps * env.num_envs
        callback.on_rollout_end()
        return True
