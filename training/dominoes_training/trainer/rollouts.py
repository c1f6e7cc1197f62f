"""Learning from paired rollouts.

PPO sees one result for one move, and most of that result is the luck of the deal. Here every
choice is played out on the same deal, so the luck cancels, and the network learns by how
many points each choice did better than the others.
"""

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from torch import nn

from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.features import feature_count
from dominoes_agents.runners.rollouts import Explored, PairedRollouts
from dominoes_env import InputError
from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.streams import derive_key
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.learner import OnProgress
from dominoes_training.trainer.pool import OpponentPool
from dominoes_training.trainer.scorer import export_weights, perceptron, sum_by_turn

BATCHES = 16  # between one copy of the network for the rollouts and the next


class RolloutLearner:
    def __init__(self, config: Config, pool: OpponentPool, device: str, logger: Logger) -> None:
        for agent in pool.named:
            if not agent.compiled:
                raise InputError(
                    'method = "rollouts" needs scripted bots or checkpoints as opponents, and '
                    f'{agent.name!r} is neither. Use method = "ppo".'
                )
        self._config, self._pool, self._device, self._logger = config, pool, device, logger
        self._build()

    def _build(self) -> None:
        config = self._config
        self.module: nn.Module = perceptron(feature_count(config.rules), config.hidden)
        self.parts: dict[str, nn.Module] = {"scorer": self.module.to(self._device)}
        self.optimizer: torch.optim.Optimizer = torch.optim.Adam(
            self.module.parameters(), fused=True
        )

    def learn(self, steps: int, until: int, key: int, report: OnProgress) -> int:
        config = self._config
        while steps < until:
            for group in self.optimizer.param_groups:
                group["lr"] = config.scheduled(config.rollouts.learning_rate, steps)
            learner = NetworkBot("self", config.rules, export_weights(self.parts))
            rollouts = PairedRollouts(learner, self._pool.opponents(learner))
            learnt = self._learn_from(rollouts, derive_key(key, steps), until - steps)
            if not (turns := sum(len(each.counts) for each in learnt)):
                raise InputError(
                    "Under these rules no seat has a choice, so there is nothing to learn."
                )
            steps += turns
            report(steps, sum(each.matches for each in learnt), sum(each.wins for each in learnt))
        return steps

    def _learn_from(self, rollouts: PairedRollouts, key: int, most: int) -> list[Explored]:
        size, row = self._config.rollouts.batch_size, 0
        explored = rollouts.explore(key, min(most, BATCHES * size), BATCHES * size)
        for start in range(0, len(explored.counts), size):
            counts = explored.counts[start : start + size]
            rows = slice(row, row := row + counts.sum())
            scores = self.module(self._tensor(explored.features[rows]))[:, 0]
            loss = self._spread(scores - self._tensor(explored.points[rows]), counts)
            self._descend(loss, {"loss": loss})
        return [explored]

    def _descend(self, total: torch.Tensor, logged: dict[str, torch.Tensor]) -> None:
        self.optimizer.zero_grad()
        torch.autograd.backward(total)
        self.optimizer.step()
        for name, loss in logged.items():
            self._logger.record(f"train/{name}", loss.item())

    def _spread(self, errors: torch.Tensor, counts: Array) -> torch.Tensor:
        """Only the differences within a turn are learnt, so the loss is its errors' variance."""
        turns = self._tensor(np.repeat(np.arange(len(counts)), counts))
        means = sum_by_turn(errors.detach(), turns, len(counts)) / turns.bincount()
        return (errors - means[turns]).square().mean()

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)
