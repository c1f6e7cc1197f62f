"""Train by PPO, with the update of Stable-Baselines3's MaskablePPO.

The steps are gathered here, with the compiled network making the moves. SB3's own loop would go
over each environment's mask and info in Python, and store observations whose features the update
must work out again. This relies on SB3's `_last_obs` and on what its update asks of a buffer.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from dominoes_agents import Agent, DominoesVectorEnv, load
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.networks.move_scorer import MOVE_SCORER
from dominoes_agents.networks.move_scorer.inputs import feature_count
from dominoes_agents.play.on_policy import Sampled, sample_moves
from dominoes_agents.play.rollouts import PLAYS_PER_TURN
from dominoes_env.checks.errors import InputError
from dominoes_env.checks.memory import require_memory
from dominoes_env.engine.state import SIGHT
from dominoes_env.jit.dtypes import Array
from dominoes_env.views import all_sights
from dominoes_training.trainer.methods import Amount, Method, OnUpdate, RunSetup, Schedule, counted
from dominoes_training.trainer.policy import Choices, MoveScoringPolicy
from dominoes_training.trainer.vec_env import DominoesVecEnv


class PPO(Method):
    networks: ClassVar[tuple[str, ...]] = (MOVE_SCORER.name,)  # Its policy is the move scorer.

    n_envs: Annotated[int, counted(1, 2**20)] = 512
    n_steps: Annotated[int, counted(2, 2**16)] = 32
    batch_size: Annotated[int, counted(2, 2**20)] = 1024
    n_epochs: Annotated[int, counted(1, 1000)] = 1
    learning_rate: Schedule = (3e-3, 0.0)
    entropy: Schedule = (0.03, 0.005)
    gae_lambda: Annotated[Amount, Field(le=1)] = 0.8
    clip_range: Annotated[Amount, Field(gt=0)] = 0.2

    @model_validator(mode="after")
    def _no_batch_of_one(self) -> Self:
        if self.n_envs * self.n_steps % self.batch_size == 1:
            raise InputError("n_envs x n_steps leaves a last batch of one. Change batch_size.")
        return self

    def learner(self, setup: RunSetup) -> "_PPOLearner":
        return _PPOLearner(self, setup)


class _PPOLearner:
    simulated = 0  # It has no playouts.

    def __init__(self, ppo: PPO, setup: RunSetup) -> None:
        if len(setup.mix) > ppo.n_envs:
            raise InputError(f"ppo.n_envs must be at least {len(setup.mix)}, as rules has so many.")
        self._ppo, self._setup = ppo, setup
        # The buffer holds two copies of the float32 features of each play and of their mean.
        stored = 2 * 4 * (PLAYS_PER_TURN + 1) * feature_count(setup.rules)
        require_memory(ppo.n_envs * ppo.n_steps, stored, "steps in PPO's buffer (n_envs x n_steps)")
        self._model = QuickPPO(
            MoveScoringPolicy,
            self._environment(load("casual", setup.rules), 0),
            n_steps=ppo.n_steps,
            batch_size=ppo.batch_size,
            n_epochs=ppo.n_epochs,
            gamma=1.0,
            gae_lambda=ppo.gae_lambda,
            clip_range=ppo.clip_range,
            policy_kwargs={"net_arch": list(setup.hidden)},
            device=setup.device,
        )
        self._model.set_logger(setup.logger)
        self.module: torch.nn.Module = self._model.policy
        self.parts: dict[str, torch.nn.Module] = {"scorer": self._model.policy.scorer}
        self.optimizer = self._model.policy.optimizer

    def learn(self, steps: int, until: int, key: int, report: OnUpdate) -> int:
        setup, model = self._setup, self._model
        frozen = NetworkBot("self", setup.rules, model.policy.weights(), sample=True)
        env = self._environment(frozen, key)
        model.set_env(env)
        model.set_random_seed(key % 2**32)

        def before_update() -> None:
            before = model.num_timesteps - model.n_envs * model.n_steps
            rate = setup.scheduled(self._ppo.learning_rate, before)
            model.lr_schedule = lambda _: rate
            model.ent_coef = setup.scheduled(self._ppo.entropy, before)
            report(model.num_timesteps, env.matches, env.wins)
            env.matches = env.wins = 0

        model.num_timesteps, model.before_update = steps, before_update
        model.learn(until - steps, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
        return model.num_timesteps

    def _environment(self, present: Agent, key: int) -> "_RoundsOfMatches":
        """Divide the games equally among the rules. `key` picks the rules that get the rest."""
        mix, pool = self._setup.mix, self._setup.pool
        each, rest = divmod(self._ppo.n_envs, len(mix))
        games = Counter(mix * each + (mix * 2)[key % len(mix) :][:rest])
        batches = [
            DominoesVectorEnv(
                size,
                rules,
                opponents=pool.opponents(present, rules),
                reward="points",
                skip_forced=True,
                on_illegal="raise",
                autoreset_mode="SameStep",
            )
            for rules, size in games.items()
        ]
        return _RoundsOfMatches(batches, key)


class _RoundsOfMatches(DominoesVecEnv):
    """An environment that plays whole matches, but ends an episode with each round.

    Whole matches show the learner scores and free leads. Later rounds are dealt afresh, so their
    points would add little but noise. There is a batch for each set of rules. `QuickPPO` reads
    their `sights`, so no observations are gathered.
    """

    matches = wins = 0

    def __init__(self, batches: Sequence[DominoesVectorEnv], key: int) -> None:
        super().__init__(batches[0])
        self._batches, self._key = batches, key
        self._stops = np.cumsum([batch.num_envs for batch in batches])
        self.num_envs = int(self._stops[-1])

    def reset(self) -> Array:
        for number, batch in enumerate(self._batches):
            batch.reset(seed=(self._key + number) % 2**64)
        return np.empty((self.num_envs, 0))

    def step_wait(self) -> Any:
        rewards, ended = np.empty(self.num_envs), np.empty(self.num_envs, bool)
        for batch, stop in zip(self._batches, self._stops, strict=True):
            rows, rules = slice(stop - batch.num_envs, stop), batch.rules
            _, rewards[rows], terminated, _, info = batch.step(self._actions[rows])
            rewards[rows] *= rules.target_score / (3 * rules.max_pip)  # This gives a spread near 1.
            ended[rows] = info["round_ended"]
            self.matches += int(terminated.sum())
            self.wins += int(info["won"].sum())
        return np.empty((self.num_envs, 0)), rewards, ended, [{}] * self.num_envs

    def sights(self) -> Array:
        # Join them as bytes, since NumPy is slow to join records field by field.
        parts = [all_sights(batch.views()).view(np.uint8) for batch in self._batches]
        return np.concatenate(parts).view(SIGHT)


class QuickPPO(MaskablePPO):
    """MaskablePPO with a compiled loop for gathering steps. Its policy is `MoveScoringPolicy`.

    The environment must have `sights`, skip forced moves, and never truncate an episode.
    """

    policy: MoveScoringPolicy
    before_update: Callable[[], None] = staticmethod(lambda: None)

    @torch.no_grad()
    def collect_rollouts(
        self,
        env: Any,
        callback: Any,
        rollout_buffer: Any,
        n_rollout_steps: int,
        use_masking: bool = True,
    ) -> bool:
        bot = NetworkBot("self", self.policy.rules, self.policy.weights())

        def sample(key: int) -> Sampled:
            return sample_moves(bot.arguments(), bot.rules, env.sights(), key)

        first, *keys = torch.randint(2**62, (n_rollout_steps + 1,)).tolist()
        steps = [sample(first)]
        rewards, going_on = np.empty((2, n_rollout_steps, env.num_envs), np.float32)
        for step, key in enumerate(keys):
            self._last_obs, rewards[step], dones, _ = env.step(steps[-1].taken)
            going_on[step] = ~dones
            steps.append(sample(key))
        means = torch.from_numpy(np.stack([each.means for each in steps])).to(self.device)
        values = self.policy.critic(means)[..., 0].numpy(force=True)
        advantages = rewards + self.gamma * going_on * values[1:] - values[:-1]
        for step in reversed(range(n_rollout_steps - 1)):
            advantages[step] += self.gamma * self.gae_lambda * going_on[step] * advantages[step + 1]
        sampled = Sampled._make(map(np.concatenate, zip(*steps[:-1], strict=True)))
        self.rollout_buffer = _Buffer(sampled, values[:-1].ravel(), advantages.ravel(), self.device)  # type: ignore[assignment]
        self.num_timesteps += n_rollout_steps * env.num_envs
        self.before_update()
        return True


class _Buffer:
    """The part of a rollout buffer that `MaskablePPO.train` uses. Arrays have a row per turn."""

    def __init__(self, sampled: Sampled, values: Array, advantages: Array, device: Any) -> None:
        self._sampled, self._advantages, self._device = sampled, advantages, device
        self._firsts = sampled.counts.cumsum() - sampled.counts
        self.values, self.returns = values, advantages + values

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        sampled = self._sampled
        columns = sampled.taken, self.values, sampled.log_chances, self._advantages, self.returns
        for shuffled in torch.split(torch.randperm(len(self.values)), batch_size):
            chosen = shuffled.numpy()
            counts = sampled.counts[chosen]
            turns = np.repeat(np.arange(len(chosen)), counts)
            shifts = self._firsts[chosen] - (counts.cumsum() - counts)
            rows = shifts[turns] + np.arange(len(turns))
            actions, features = self._rows(rows, sampled.actions, sampled.features)
            means, *rest = self._rows(chosen, sampled.means, *columns)
            their_turns = torch.from_numpy(turns).to(self._device)
            choices = Choices(len(chosen), their_turns, actions, features, means)
            yield MaskableRolloutBufferSamples._make([choices, *rest, None])

    def _rows(self, rows: Array, *arrays: Array) -> list[Any]:
        return [torch.from_numpy(array.take(rows, axis=0)).to(self._device) for array in arrays]
