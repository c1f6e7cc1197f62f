"""The networks' perceptrons in torch, and their conversion to and from a checkpoint's weights."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import torch
from torch import nn

from dominoes_agents.bots.weights import Weights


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


def export_weights(parts: Mapping[str, nn.Module]) -> Weights:
    layers = {
        name: tuple(
            (layer.weight.numpy(force=True).copy(), layer.bias.numpy(force=True).copy())
            for layer in _linear(part)
        )
        for name, part in parts.items()
    }
    return Weights(**layers)


def import_weights(parts: Mapping[str, nn.Module], weights: Weights) -> None:
    for name, part in parts.items():
        for layer, (weight, bias) in zip(_linear(part), getattr(weights, name), strict=True):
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
