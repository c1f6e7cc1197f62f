"""MaskablePPO with its own way to gather a rollout. The update is Stable-Baselines3's.

The stock way goes over each environment's mask and info in Python, and stores observations, whose
features the update would have to work out again.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from dominoes_training.trainer.policy import Choices, MoveScoringPolicy


class _Gathered:
    """What `MaskablePPO.train` needs of a rollout buffer. Tensors have a row for each turn."""

    def __init__(self, steps: Sequence[Choices], columns: Sequence[torch.Tensor]) -> None:
        self._choices = [torch.cat(parts) for parts in list(zip(*steps, strict=True))[2:]]
        self._counts = torch.cat([step.turns.bincount() for step in steps])
        self._firsts = self._counts.cumsum(0) - self._counts
        self._columns = columns  # actions, values, log-probabilities, advantages and returns
        self.values, self.returns = columns[1].numpy(force=True), columns[4].numpy(force=True)

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        actions, features, means = self._choices
        shuffled = torch.randperm(len(means)).to(means.device)
        for chosen in torch.split(shuffled, batch_size):
            counts = self._counts[chosen]
            turns = torch.repeat_interleave(counts)
            shifts = self._firsts[chosen] - (counts.cumsum(0) - counts)
            rows = shifts[turns] + torch.arange(len(turns), device=turns.device)
            picked = actions[rows], features.index_select(0, rows), means.index_select(0, chosen)
            sample = Choices(len(chosen), turns, *picked), *(c[chosen] for c in self._columns), None
            yield MaskableRolloutBufferSamples._make(sample)


class QuickPPO(MaskablePPO):
    """For a `MoveScoringPolicy` in a `DominoesVecEnv` whose episodes are never truncated."""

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
        def choices_now() -> Choices:
            observations = torch.as_tensor(self._last_obs, device=self.device)
            return self.policy.describe(observations, env.action_masks())

        steps, rows = [], []
        for _ in range(n_rollout_steps):
            steps.append(choices_now())
            actions, values, log_chances = self.policy(steps[-1])
            self._last_obs, rewards, dones, _ = env.step(actions.numpy(force=True))
            paid = torch.as_tensor(np.array([rewards, ~dones], np.float32), device=self.device)
            rows.append((actions, values[:, 0], log_chances, *paid))
        actions, values, log_chances, rewards, going_on = map(torch.stack, zip(*rows, strict=True))
        later_values = torch.cat([values[1:], self.policy.predict_values(choices_now()).T])
        advantages = rewards + self.gamma * going_on * later_values - values
        for step in reversed(range(n_rollout_steps - 1)):
            advantages[step] += self.gamma * self.gae_lambda * going_on[step] * advantages[step + 1]
        columns = actions, values, log_chances, advantages, advantages + values
        self.rollout_buffer = _Gathered(steps, [column.flatten() for column in columns])  # type: ignore[assignment]
        self.num_timesteps += n_rollout_steps * env.num_envs
        callback.on_rollout_end()
        return True
