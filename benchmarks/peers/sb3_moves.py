"""Stock MaskablePPO, PPO and DQN with their `MlpPolicy`, on `moves` and against Master.

The settings come from about twenty short runs on `classic-duel`, with training seeds from 100 up.
A lower rate, more entropy and a smaller network did not help. PPO and DQN know no masks, so the
environment makes a random legal move in place of an illegal one.
"""

from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule

from dominoes_training import make_vec_env

STEPS = 2_000_000
OPTIONS = {"encoding": "moves", "episode": "round", "reward": "points", "skip_forced": True}
ON_POLICY = {
    "games": 512,
    "rate": 3e-3,
    "hidden": [128, 64],
    "n_steps": 16,
    "batch_size": 1024,
    "n_epochs": 3,
    "gae_lambda": 0.5,
    "ent_coef": 0.01,
}
OFF_POLICY = {
    "games": 256,
    "rate": 1e-3,
    "hidden": [64, 64],
    "n_steps": 3,
    "batch_size": 512,
    "buffer_size": 200_000,
    "learning_starts": 10_000,
    "train_freq": 1,
    "exploration_fraction": 0.2,
    "exploration_final_eps": 0.1,
}
ALGORITHMS = {
    "MaskablePPO": (MaskablePPO, ON_POLICY),
    "PPO": (PPO, ON_POLICY),
    "DQN": (DQN, OFF_POLICY),
}


def train(
    rules: str, seed: int, steps: int, algorithm: str = "MaskablePPO", **changes: Any
) -> BaseAlgorithm:
    torch.set_num_threads(1)
    kind, settings = ALGORITHMS[algorithm]
    settings = settings | changes
    env = make_vec_env(settings.pop("games"), rules=rules, on_illegal="random", **OPTIONS)
    rate = LinearSchedule(settings.pop("rate"), 0, 1)
    network = {"net_arch": settings.pop("hidden"), "activation_fn": torch.nn.ReLU}
    settings |= {"gamma": 1.0, "policy_kwargs": network, "device": "cpu"}
    stride = env.num_envs * (1 if kind is DQN else settings["n_steps"])
    return kind("MlpPolicy", env, rate, seed=seed, **settings).learn(steps // stride * stride)
