"""Tianshou's DQN against Master. Tianshou finds masks only in the observation, as `obs.mask`."""

import argparse

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from tianshou.algorithm.modelfree.dqn import DQN, DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net


class WithMask(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        mask = spaces.MultiBinary(int(env.action_space.n))
        self.observation_space = spaces.Dict(obs=env.observation_space, mask=mask)

    def observation(self, observation):
        return {"obs": observation, "mask": self.unwrapped.action_masks()}


def make():
    # With "raise", a mask that went astray is an error and not a quiet random move.
    return WithMask(gymnasium.make("dominoes_agents:Dominoes-v1", on_illegal="raise"))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=100_000)
parser.add_argument("--rounds", type=int, default=2000, help="to measure it by")
args = parser.parse_args()
torch.set_num_threads(1)
torch.manual_seed(0)
np.random.seed(0)

env, training, testing = make(), DummyVectorEnv([make] * 10), DummyVectorEnv([make] * 10)
training.seed(0)
testing.seed(100)
shape = env.observation_space["obs"].shape
net = Net(state_shape=shape, action_shape=int(env.action_space.n), hidden_sizes=[128, 64])
policy = DiscreteQLearningPolicy(model=net, action_space=env.action_space, eps_training=0.1)
dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=5e-4), n_step_return_horizon=5)
collector = Collector(dqn, training, VectorReplayBuffer(50_000, 10), exploration_noise=True)
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=args.steps,
        collection_step_num_env_steps=100,
        update_step_num_gradient_steps_per_sample=0.05,
        batch_size=128,
    )
)

returns = Collector(dqn, testing).collect(n_episode=args.rounds, reset_before_collect=True).returns
print(f"It wins {np.mean(returns > 0):.1%} of {len(returns)} rounds against Master.")
