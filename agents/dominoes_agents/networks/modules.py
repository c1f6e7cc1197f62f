"""Networks in torch, for training: their parts, and what every kind's student has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import torch
from torch import nn

from dominoes_agents.networks.kind import Notes, Weights
from dominoes_env.jit.dtypes import Array

BATCHES = 16  # between one copy of the network for paired rollouts and the next
Explore: TypeAlias = Callable[[int, int, int], Notes]  # `PairedRollouts.explore`


def perceptron(inputs: int, hidden: Sequence[int], outputs: int = 1) -> nn.Sequential:
    """ReLU layers, then outputs that start near zero."""
    modules: list[nn.Module] = []
    for before, after in pairwise([inputs, *hidden]):
        modules += [nn.Linear(before, after), nn.ReLU(inplace=True)]
    last = nn.Linear([inputs, *hidden][-1], outputs)
    with torch.no_grad():
        last.weight *= 0.1
    return nn.Sequential(*modules, last)


def _linear(part: nn.Module) -> list[nn.Linear]:
    return [module for module in part.modules() if isinstance(module, nn.Linear)]


def export_weights(network: str, parts: Mapping[str, nn.Module]) -> Weights:
    layers = {
        name: tuple(
            (layer.weight.numpy(force=True).copy(), layer.bias.numpy(force=True).copy())
            for layer in _linear(part)
        )
        for name, part in parts.items()
    }
    return Weights(network, layers)


def import_weights(parts: Mapping[str, nn.Module], weights: Weights) -> None:
    for name, part in parts.items():
        for layer, (weight, bias) in zip(_linear(part), weights.parts[name], strict=True):
            layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})


def log_softmax_by_turn(scores: torch.Tensor, turns: torch.Tensor, count: int) -> torch.Tensor:
    """Log-probabilities of plays, where play `i` is one of the choices of turn `turns[i]`."""
    top = scores.new_zeros(count).scatter_reduce(
        0, turns, scores.detach(), "amax", include_self=False
    )
    shifted = scores - top[turns]
    return shifted - sum_by_turn(shifted.exp(), turns, count).log().index_select(0, turns)


def sum_by_turn(values: torch.Tensor, turns: torch.Tensor, count: int) -> torch.Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add(0, turns, values)


class Student(ABC):
    """A network that learns from paired rollouts. A subclass sets `module` and `optimizer`."""

    module: nn.Module
    optimizer: torch.optim.Optimizer

    def __init__(self, widths: Mapping[str, Sequence[int]], device: str) -> None:
        self.parts: dict[str, nn.Module] = {
            name: perceptron(inputs, hidden, outputs).to(device)
            for name, (inputs, *hidden, outputs) in widths.items()
        }
        self.losses: dict[str, float] = {}  # of the last update
        self._device = device

    @abstractmethod
    def study(self, explore: Explore, key: int, most: int, size: int, threads: int) -> None:
        """Learn from up to `BATCHES` batches of `size` turns, and at `most` so many in all."""

    def _descend(self, total: torch.Tensor, losses: dict[str, torch.Tensor]) -> None:
        self.optimizer.zero_grad()
        torch.autograd.backward(total)
        self.optimizer.step()
        self.losses = {name: loss.item() for name, loss in losses.items()}

    def _spread(self, errors: torch.Tensor, counts: Array) -> torch.Tensor:
        """Only the differences within a turn are learnt, so the loss is its errors' variance."""
        turns = self._tensor(np.repeat(np.arange(len(counts)), counts))
        means = sum_by_turn(errors.detach(), turns, len(counts)) / turns.bincount()
        return (errors - means[turns]).square().mean()

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)
