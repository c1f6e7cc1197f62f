"""Learning from paired rollouts.

PPO sees one result for one move, and most of that result is the luck of the deal. Here every
choice is played out on the same deal, so the luck cancels, and the network learns by how
many points each choice did better than the others.
"""

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.features import feature_count
from dominoes_agents.runners.rollouts import Explored, roll_out
from dominoes_env import InputError
from dominoes_env.engine.streams import derive_key
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.learner import OnProgress
from dominoes_training.trainer.pool import OpponentPool
from dominoes_training.trainer.scorer import export_layers, perceptron, sum_by_turn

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
        self.scorer = perceptron(feature_count(config.rules), config.hidden).to(device)
        self.module: torch.nn.Module = self.scorer
        self.optimizer: torch.optim.Optimizer = torch.optim.Adam(
            self.scorer.parameters(), fused=True
        )

    def learn(self, steps: int, until: int, key: int, report: OnProgress) -> int:
        config = self._config
        while steps < until:
            explored = self._explore(derive_key(key, steps), until - steps)
            for group in self.optimizer.param_groups:
                group["lr"] = config.scheduled(config.rollouts.learning_rate, steps)
            self._fit(explored)
            steps += len(explored.counts)
            report(steps, explored.matches, explored.wins)
        return steps

    def _explore(self, key: int, most: int) -> Explored:
        learner = NetworkBot("self", self._config.rules, export_layers(self.scorer))
        room = BATCHES * self._config.rollouts.batch_size
        explored = roll_out(learner, self._pool.opponents(learner), key, min(most, room), room)
        if not len(explored.counts):
            raise InputError(
                "Under these rules no seat has a choice, so there is nothing to learn."
            )
        return explored

    def _fit(self, explored: Explored) -> None:
        size, row = self._config.rollouts.batch_size, 0
        for start in range(0, len(explored.counts), size):
            counts = explored.counts[start : start + size]
            rows = slice(row, row := row + counts.sum())
            turns, features, values = (
                torch.from_numpy(array).to(self._device)
                for array in (
                    np.repeat(np.arange(len(counts)), counts),
                    explored.features[rows],
                    explored.points[rows],
                )
            )
            errors = self.scorer(features)[:, 0] - values
            # Only the differences within a turn are learnt: the variance of its errors.
            means = sum_by_turn(errors.detach(), turns, len(counts)) / turns.bincount()
            loss = (errors - means[turns]).square().mean()
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        self._logger.record("train/loss", loss.item())
