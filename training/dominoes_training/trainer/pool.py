"""Whom the learner plays: named agents, its present self and its past checkpoints."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents import Agent, load
from dominoes_agents.bots.checkpoint import periodic_path
from dominoes_env import InputError
from dominoes_training.trainer.config import PAST, SELF, Config
from dominoes_training.trainer.guests import Guests

_MOST_PAST = 8


class OpponentPool:
    def __init__(self, config: Config, guests: Guests) -> None:
        self._config = config
        specs = (spec for spec in config.opponents if spec not in (SELF, PAST))
        self.by_spec = {spec: guests.load(spec, config.rules) for spec in specs}
        self.named = {agent: config.opponents[spec] for spec, agent in self.by_spec.items()}
        self._past: list[Agent] = []

    def recall(self, run: Path, saved: Sequence[int]) -> None:
        """Take checkpoints spread evenly over the steps in `saved` as the past selves."""
        if saved and self._config.opponents.get(PAST):
            chosen = np.unique(np.linspace(0, len(saved) - 1, _MOST_PAST).round().astype(int))
            self._past = []
            for path in (periodic_path(run, saved[i]) for i in chosen):
                try:
                    self._past.append(load(path, self._config.rules))
                except InputError as error:  # pruned or damaged, which need not end the run
                    warnings.warn(f"A past self is left out. {error}", stacklevel=2)

    def opponents(self, present: Agent) -> dict[Any, float]:
        """The `opponents` of an environment. In partnerships, the partner is always `present`."""
        weights = self._config.opponents
        rivals = self.named | {present: weights.get(SELF, 0.0)}
        past = self._past or [present]
        for agent in past:
            rivals[agent] = rivals.get(agent, 0.0) + weights.get(PAST, 0.0) / len(past)
        teams = self._config.rules.teams
        return {(rival, present, rival) if teams else rival: each for rival, each in rivals.items()}
