"""Where the network is trained."""

import time
import warnings

import torch

from dominoes_agents.networks.modules import BATCHES, perceptron
from dominoes_agents.play.rollouts import PLAYS_PER_TURN
from dominoes_env import InputError
from dominoes_env.checks.memory import require_memory
from dominoes_training.trainer.config import Config


def _inputs(config: Config) -> int:
    return config.kind.widths(config.mix[0], config.hidden)["scorer"][0]


def require_room_for_updates(config: Config) -> None:
    """For activations and their gradients, and the batches of inputs that paired rollouts keep."""
    floats = 2 * sum(config.hidden) + BATCHES * _inputs(config)
    require_memory(config.chosen_method.batch_size, 4 * PLAYS_PER_TURN * floats, "turns in a batch")


def choose_device(config: Config, recorded: str | None = None) -> str:
    """`auto` keeps the `recorded` device of a resumed run, as another rounds differently.

    For a new run it takes whichever does an update sooner, which may well be the CPU.
    """
    if config.device == "cpu" or (config.device == "auto" and recorded == "cpu"):
        return "cpu"
    if config.device == "auto" and recorded is None and not torch.cuda.is_available():
        return "cpu"
    try:
        if not torch.cuda.is_available():
            raise RuntimeError("torch finds no GPU")
        seconds = update_seconds(config, "cuda")
    except Exception as error:  # torch has many kinds, and its build without CUDA asserts
        cause = str(error).strip().partition("\n")[0]
        if config.device == "cuda":
            raise InputError(f'device is "cuda", which fails: {cause}. Use "cpu".') from None
        warnings.warn(f"Training on the CPU, as the GPU fails: {cause}.", stacklevel=2)
        return "cpu"
    if config.device == "cuda" or recorded == "cuda":
        return "cuda"
    return "cuda" if seconds < update_seconds(config, "cpu") else "cpu"


def update_seconds(config: Config, device: str) -> float:
    inputs = _inputs(config)
    scorer = perceptron(inputs, config.hidden).to(device)
    features = torch.rand(PLAYS_PER_TURN * config.chosen_method.batch_size, inputs)
    times = []
    for _ in range(10):
        start = time.perf_counter()
        loss = scorer(features.to(device)).mean()
        loss.backward()
        loss.item()  # waits for the device
        times.append(time.perf_counter() - start)
    return min(times)
