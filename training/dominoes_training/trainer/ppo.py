"""Learning with Stable-Baselines3's MaskablePPO."""

from collections.abc import Callable
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from dominoes_agents import DominoesVectorEnv
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.features import feature_count
from dominoes_agents.runners.rollouts import PLAYS_PER_TURN
from dominoes_env.memory import require_memory
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.learner import OnProgress
from dominoes_training.trainer.policy import MoveScoringPolicy
from dominoes_training.trainer.pool import OpponentPool
from dominoes_training.trainer.quick_ppo import QuickPPO
from dominoes_training.trainer.scorer import export_weights
from dominoes_training.vec_env import DominoesVecEnv


class _RoundsOfMatches(DominoesVecEnv):
    """Whole matches, so that scores and free leads are seen, with returns cut at each round's end.

    Later rounds are dealt afresh, so their points would add noise and little else.
    """

    matches = wins = 0

    def step_wait(self) -> Any:
        observations, rewards, terminated, _, info = self.envs.step(self._actions)
        self.matches += int(terminated.sum())
        self.wins += int(info["won"].sum())
        rules = self.envs.rules
        rewards *= rules.target_score / (3 * rules.max_pip)  # to a spread of about 1
        return observations, rewards, info["round_ended"], [{}] * self.num_envs


class _EachRollout(BaseCallback):
    def __init__(self, call: Callable[[], None]) -> None:
        super().__init__()
        self._call = call

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        self._call()


class PPOLearner:
    def __init__(self, config: Config, pool: OpponentPool, device: str, logger: Logger) -> None:
        self._config, self._pool, ppo, rules = config, pool, config.ppo, config.rules
        stored = 2 * 4 * (PLAYS_PER_TURN + 1) * feature_count(rules)  # they are copied once
        require_memory(ppo.n_envs * ppo.n_steps, stored, "steps of a rollout (n_envs x n_steps)")
        self._model = QuickPPO(
            MoveScoringPolicy,
            self._environment("casual"),
            n_steps=ppo.n_steps,
            batch_size=ppo.batch_size,
            n_epochs=ppo.n_epochs,
            gamma=1.0,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip_range,
            policy_kwargs={"net_arch": list(config.hidden)},
            device=device,
        )
        self._model.set_logger(logger)
        self.module: torch.nn.Module = self._model.policy
        self.parts: dict[str, torch.nn.Module] = {"scorer": self._model.policy.scorer}
        self.optimizer = self._model.policy.optimizer

    def _environment(self, opponents: Any) -> _RoundsOfMatches:
        return _RoundsOfMatches(
            DominoesVectorEnv(
                self._config.ppo.n_envs,
                self._config.rules,
                opponents=opponents,
                reward="points",
                skip_forced=True,
                on_illegal="raise",
                autoreset_mode="SameStep",
            )
        )

    def learn(self, steps: int, until: int, key: int, report: OnProgress) -> int:
        config, model = self._config, self._model
        frozen = NetworkBot("self", config.rules, export_weights(self.parts), sample=True)
        env = self._environment(self._pool.opponents(frozen))
        model.set_env(env)
        model.set_random_seed(key % 2**32)
        env.seed(key % 2**64)

        def before_update() -> None:
            rate = config.scheduled(config.ppo.learning_rate, steps_before())
            model.lr_schedule = lambda _: rate
            model.ent_coef = config.scheduled(config.ppo.entropy, steps_before())
            report(model.num_timesteps, env.matches, env.wins)
            env.matches = env.wins = 0

        def steps_before() -> int:
            return model.num_timesteps - model.n_envs * model.n_steps

        model.num_timesteps = steps
        model.learn(
            until - steps,
            _EachRollout(before_update),
            log_interval=None,  # type: ignore[arg-type]
            reset_num_timesteps=False,
        )
        return model.num_timesteps
