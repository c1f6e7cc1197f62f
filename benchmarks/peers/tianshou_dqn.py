"""Tianshou's double DQN, trained against Master.

Run as a module, it tries the `CHOICES` for an eighth of the steps each. They won 14% to 17% of
matches, and only the shorter horizon helped.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Batch, VectorReplayBuffer
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

from benchmarks.peers.tuning import tune
from benchmarks.peers.weights import sha256_of
from dominoes_env import Views
from dominoes_training import make_vec_env

STEPS, GAMES, BATCH = 2_000_000, 256, 1024
CHOICES: dict[str, list[Any]] = {
    "rate": [1e-3, 3e-3],
    "horizon": [5, 2],
    "epsilon": [0.1, 0.3],
    "dueling": [False, True],
}
TUNED = {key: values[0] for key, values in CHOICES.items()} | {"horizon": 2}


class Greedy:
    encoding, skip_forced = "plain", True

    def __init__(self, policy: DiscreteQLearningPolicy, rules: str) -> None:
        self.rules, self.sha256, self._policy = rules, sha256_of(policy), policy

    @torch.no_grad()
    def act_batch(self, views: Views) -> Any:
        return self._policy(Batch(obs=Batch(obs=views.observations, mask=views.masks), info={})).act


def train(rules: str, seed: int, steps: int, **changes: Any) -> Greedy:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    np.random.seed(seed)
    settings, turns = TUNED | changes, steps // GAMES
    env = make_vec_env(
        GAMES, seed=seed, rules=rules, episode="round", reward="points", skip_forced=True
    )
    sizes = {"state_shape": env.observation_space.shape, "action_shape": int(env.action_space.n)}
    net = Net(
        **sizes, hidden_sizes=[128, 64], dueling_param=({}, {}) if settings["dueling"] else None
    )
    policy = DiscreteQLearningPolicy(
        model=net, action_space=env.action_space, eps_training=settings["epsilon"]
    )
    adam = AdamOptimizerFactory(lr=settings["rate"])
    adam.with_lr_scheduler_factory(LRSchedulerFactoryLinear(1, turns, 1))
    learning = {"n_step_return_horizon": settings["horizon"], "target_update_freq": 100}
    dqn = DQN(policy=policy, optim=adam, gamma=1.0, **learning)
    buffer = VectorReplayBuffer(max(steps // 4, 8 * GAMES), GAMES, ignore_obs_next=True)
    observations = env.reset()
    with policy_within_training_step(policy):
        for _ in range(turns):
            step = Batch(obs=Batch(obs=observations, mask=env.action_masks()), info={})
            with torch.no_grad():
                step.act = policy.add_exploration_noise(policy(step).act, step)
            observations, step.rew, step.terminated, _ = env.step(step.act)
            step.truncated = np.zeros(GAMES, bool)
            buffer.add(step)
            dqn.update(buffer, BATCH)
    return Greedy(policy, rules)


if __name__ == "__main__":
    print(tune(partial(train, "classic-duel", 0, STEPS // 8), CHOICES, "classic-duel", 4000))
