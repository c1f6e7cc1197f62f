"""Learning from paired rollouts.

PPO sees one result for one move, and most of that result is the luck of the deal. Here every
choice is played out on the same deal, so the luck cancels, and the network learns by how
many points each choice did better than the others.
"""

import numpy as np
import torch
from stable_baselines3.common.logger import Logger

from dominoes_agents import Agent
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.packed import PackedBots
from dominoes_agents.compiled.bots import ASK_ALWAYS, ASK_CHOICES
from dominoes_agents.compiled.loops.rollouts import EXPLORER, explore
from dominoes_agents.compiled.network.features import MAX_PLAYS, feature_count
from dominoes_agents.runners.lineups import load_lineups
from dominoes_env import InputError
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.streams import derive_key
from dominoes_env.rules import empty_table
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.learner import OnProgress
from dominoes_training.trainer.pool import OpponentPool
from dominoes_training.trainer.scorer import (
    export_layers,
    perceptron,
    sum_by_turn,
)

BATCHES = 16  # between one copy of the network for the rollouts and the next
PLAYS_PER_TURN = 4  # the room kept, on average


def can_roll_out(agent: Agent) -> bool:
    return agent.kind not in (ASK_ALWAYS, ASK_CHOICES)


class RolloutLearner:
    def __init__(self, config: Config, pool: OpponentPool, device: str, logger: Logger) -> None:
        for agent in pool.named:
            if not can_roll_out(agent):
                raise InputError(
                    'method = "rollouts" needs scripted bots or checkpoints as opponents, and '
                    f'{agent.name!r} is neither. Use method = "ppo".'
                )
        self._config, self._pool, self._device, self._logger = config, pool, device, logger
        self.scorer = perceptron(feature_count(config.rules.players), config.hidden).to(device)
        self.module: torch.nn.Module = self.scorer
        self.optimizer: torch.optim.Optimizer = torch.optim.Adam(
            self.scorer.parameters(), fused=True
        )
        turns = BATCHES * config.rollouts.batch_size
        rows = PLAYS_PER_TURN * turns + MAX_PLAYS
        self._counts, self._values = np.empty(turns, np.int64), np.empty(rows, np.float32)
        self._features = np.empty((rows, feature_count(config.rules.players)), np.float32)

    def learn(self, steps: int, until: int, key: int, report: OnProgress) -> int:
        config = self._config
        while steps < until:
            turns, explorer = self._explore(derive_key(key, steps), until - steps)
            for group in self.optimizer.param_groups:
                group["lr"] = config.scheduled(config.rollouts.learning_rate, steps)
            self._fit(turns)
            steps += turns
            report(steps, int(explorer["matches"]), int(explorer["wins"]))
        return steps

    def _explore(self, key: int, most: int) -> tuple[int, Array]:
        rules = self._config.rules
        learner = NetworkBot("self", rules, export_layers(self.scorer))
        agents, lineups, chances = load_lineups(self._pool.opponents(learner), rules)
        explorers = np.zeros(1, EXPLORER)
        explorers["state"]["table"] = empty_table(rules)
        turns = explore(
            explorers,
            key,
            NO_DECKS,
            lineups + 1,
            chances,
            *PackedBots([learner, *agents], ASK_CHOICES).arguments(),
            self._counts[:most],
            self._features,
            self._values,
        )
        if not turns:
            raise InputError(
                "Under these rules no seat has a choice, so there is nothing to learn."
            )
        return turns, explorers[0]

    def _fit(self, total: int) -> None:
        size, row = self._config.rollouts.batch_size, 0
        for start in range(0, total, size):
            counts = self._counts[start : min(start + size, total)]
            rows = slice(row, row := row + counts.sum())
            turns, features, values = (
                torch.from_numpy(array).to(self._device)
                for array in (
                    np.repeat(np.arange(len(counts)), counts),
                    self._features[rows],
                    self._values[rows],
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
