"""Stock MaskablePPO with its `MlpPolicy`, trained against Master.

Run as a module, it tries the `CHOICES` for a quarter of the steps each. Only the rate mattered
much: 3e-3 won 24% of matches and 1e-3 won 12%. No other change beat the first of its choices.
"""

from functools import partial
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

from benchmarks.peers.tuning import tune
from dominoes_training import make_vec_env

STEPS = 2_000_000
CHOICES: dict[str, list[Any]] = {
    "rate": [1e-3, 3e-3, 3e-4, 1e-2],
    "gae_lambda": [0.8, 0.5, 0.95],
    "ent_coef": [0.01, 0.03, 0.0],
    "n_steps": [16, 64],
    "n_epochs": [2, 4],
    "hidden": [[128, 64], [64, 64], [256, 128]],
    "activation": ["ReLU", "Tanh"],
}
TUNED = {key: values[0] for key, values in CHOICES.items()} | {"rate": 3e-3}


def train(rules: str, seed: int, steps: int, **changes: Any) -> MaskablePPO:
    torch.set_num_threads(1)
    settings = TUNED | changes
    rate = LinearSchedule(settings.pop("rate"), 0, 1)
    activation = getattr(torch.nn, settings.pop("activation"))
    network = {"net_arch": settings.pop("hidden"), "activation_fn": activation}
    env = make_vec_env(256, rules=rules, episode="round", reward="points", skip_forced=True)
    settings |= {"batch_size": 512, "gamma": 1.0, "policy_kwargs": network, "device": "cpu"}
    return MaskablePPO("MlpPolicy", env, rate, seed=seed, **settings).learn(steps)


if __name__ == "__main__":
    print(tune(partial(train, "classic-duel", 0, STEPS // 4), CHOICES, "classic-duel", 2000))
