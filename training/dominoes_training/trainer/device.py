"""Where the network is trained."""

import time

import torch

from dominoes_agents.bots.features import feature_count
from dominoes_agents.runners.rollouts import PLAYS_PER_TURN
from dominoes_env import InputError
from dominoes_env.memory import require_memory
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.rollouts import BATCHES
from dominoes_training.trainer.scorer import perceptron


def require_room_for_updates(config: Config) -> None:
    """For activations and their gradients, and the batches of inputs that rollouts keep."""
    floats = 2 * sum(config.hidden) + BATCHES * feature_count(config.rules.players)
    require_memory(config.batch_size, 4 * PLAYS_PER_TURN * floats, "turns in a batch")


def choose_device(config: Config) -> str:
    """For `auto`, whichever does an update sooner: for small networks, the copying can dominate."""
    if config.device == "cuda" and not torch.cuda.is_available():
        raise InputError('device is "cuda", but torch finds no GPU. Use "auto" or "cpu".')
    if config.device != "auto":
        return config.device
    if not torch.cuda.is_available():
        return "cpu"
    return min(("cpu", "cuda"), key=lambda device: update_seconds(config, device))


def update_seconds(config: Config, device: str) -> float:
    inputs = feature_count(config.rules.players)
    scorer = perceptron(inputs, config.hidden).to(device)
    features = torch.rand(PLAYS_PER_TURN * config.batch_size, inputs)
    times = []
    for _ in range(10):
        start = time.perf_counter()
        loss = scorer(features.to(device)).mean()
        loss.backward()
        loss.item()  # waits for the device
        times.append(time.perf_counter() - start)
    return min(times)
