"""Train by paired rollouts.

PPO sees one result for one move, and most of that result is the luck of the deal. Here every
choice is played out on the same deal, so the luck cancels, and the network learns by how
many points each choice did better than the others.
"""

from functools import partial
from pkgutil import resolve_name
from typing import Annotated, ClassVar

from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.networks.kind import RolloutData
from dominoes_agents.networks.modules import NetworkTrainer, export_weights
from dominoes_agents.play.rollouts import PairedRollouts
from dominoes_env import InputError
from dominoes_env.jit.streams import derive_key
from dominoes_training.trainer.methods import Method, OnUpdate, RunSetup, Schedule, counted


class Rollouts(Method):
    privileged: ClassVar[bool] = True  # It copies states.
    batch_size: Annotated[int, counted(1, 2**16)] = 1024
    learning_rate: Schedule = (1e-2, 0.0)
    # Above 0, the learner and `self` draw their moves from a softmax of the points over this.
    temperature: Schedule = (0.0, 0.0)

    def learner(self, setup: RunSetup) -> "_RolloutLearner":
        return _RolloutLearner(self, setup)


class _RolloutLearner:
    simulated = 0

    def __init__(self, settings: Rollouts, setup: RunSetup) -> None:
        # Partnerships are seated in another way than the rest, so each kind has its own rollouts.
        self._mixes = {
            teams: [rules for rules in setup.mix if rules.teams == teams]
            for teams in {rules.teams for rules in setup.mix}
        }
        named = (setup.pool.named(mix[0]).values() for mix in self._mixes.values())
        for agent in (agent for agents in named for agent in agents):
            if not agent.compiled:
                raise InputError(
                    'method = "rollouts" needs scripted bots or checkpoints as opponents, and '
                    f'{agent.name!r} is neither. Use method = "ppo".'
                )
        self._settings, self._setup, kind = settings, setup, setup.network
        widths = kind.widths(setup.rules, setup.hidden)
        self._trainer: NetworkTrainer = resolve_name(kind.trainer)(widths, setup.device)
        self.parts, self.module = self._trainer.parts, self._trainer.module
        self.optimizer = self._trainer.optimizer

    def learn(self, steps: int, until: int, key: int, report: OnUpdate) -> int:
        setup, size, self.simulated = self._setup, self._settings.batch_size, 0
        while steps < until:
            for group in self.optimizer.param_groups:
                group["lr"] = setup.scheduled(self._settings.learning_rate, steps)
            temperature = setup.scheduled(self._settings.temperature, steps)
            self._trainer.temperature = temperature or 1.0
            weights, rollouts = export_weights(setup.network.name, self.parts), {}
            for teams, mix in self._mixes.items():
                bot = NetworkBot("self", mix[0], weights, sample=temperature > 0)
                rollouts[teams] = PairedRollouts(bot, setup.pool.opponents(bot, mix[0]), mix)
            explore = partial(_explore, [rollouts[rules.teams] for rules in setup.mix])
            self._trainer.learn(explore, derive_key(key, steps), until - steps, size, setup.threads)
            tallies = (tally for each in rollouts.values() for tally in each.tallies)
            turns, simulated, matches, wins = map(sum, zip(*tallies, strict=True))
            if not turns:
                raise InputError(
                    "Under these rules no seat has a choice, so there is nothing to learn."
                )
            for name, loss in self._trainer.losses.items():
                setup.logger.record(f"train/{name}", loss)
            steps += turns
            self.simulated += simulated
            report(steps, matches, wins)
        return steps


def _explore(rollouts: list[PairedRollouts], key: int, turns: int, room: int) -> RolloutData:
    return rollouts[key % len(rollouts)].explore(key, turns, room)
