"""The move-scoring network in torch, and its conversion to and from a checkpoint's layers."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import nn

from dominoes_agents.bots.checkpoint import Layers


def perceptron(inputs: int, hidden: Sequence[int]) -> nn.Sequential:
    """ReLU layers, then one output that starts near zero."""
    modules: list[nn.Module] = []
    for before, after in pairwise([inputs, *hidden]):
        modules += [nn.Linear(before, after), nn.ReLU(inplace=True)]
    last = nn.Linear([inputs, *hidden][-1], 1)
    with torch.no_grad():
        last.weight *= 0.1
    return nn.Sequential(*modules, last)


def _linear(scorer: nn.Sequential) -> list[nn.Linear]:
    return [module for module in scorer if isinstance(module, nn.Linear)]


def export_layers(scorer: nn.Sequential) -> Layers:
    return tuple(
        (layer.weight.numpy(force=True).copy(), layer.bias.numpy(force=True).copy())
        for layer in _linear(scorer)
    )


def import_layers(scorer: nn.Sequential, layers: Layers) -> None:
    for layer, (weight, bias) in zip(_linear(scorer), layers, strict=True):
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
