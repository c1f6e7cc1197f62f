"""The networks as torch modules, and how each kind learns from paired rollouts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import nn

from dominoes_agents.networks.hand_reader import POINTS_IN_A_UNIT
from dominoes_agents.networks.kind import RolloutData, Weights
from dominoes_env.envs.batch import share_out
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import derive_key

BATCHES = 16  # how many updates are made before paired rollouts get a new copy of the network
Explore: TypeAlias = Callable[[int, int, int], RolloutData]  # `PairedRollouts.explore`
_VALUE_WEIGHT = 0.25  # of the value in the hand reader's loss
_LOGIT_EPSILON = 1e-4
_BETA1, _BETA2 = 0.9, 0.99  # these and the next three are the settings of `Soap`
_STEPS_PER_BASIS = 16
_WARM_UP_STEPS = 50
_WEIGHT_DECAY = 0.02


def perceptron(inputs: int, hidden: Sequence[int], outputs: int = 1) -> nn.Sequential:
    """Build a perceptron of ReLU layers, whose outputs start near zero."""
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
    """Return the log-probability of each play, where play `i` is a choice of turn `turns[i]`."""
    top = scores.new_zeros(count).scatter_reduce(
        0, turns, scores.detach(), "amax", include_self=False
    )
    shifted = scores - top[turns]
    return shifted - sum_by_turn(shifted.exp(), turns, count).log().index_select(0, turns)


def sum_by_turn(values: torch.Tensor, turns: torch.Tensor, count: int) -> torch.Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add(0, turns, values)


class NetworkTrainer(ABC):
    """This trains a network on paired rollouts. A subclass sets `module` and `optimizer`."""

    module: nn.Module
    optimizer: torch.optim.Optimizer
    temperature = 1.0  # a play's score is trained to be its points divided by this

    def __init__(self, widths: Mapping[str, Sequence[int]], device: str) -> None:
        self.parts: dict[str, nn.Module] = {
            name: perceptron(inputs, hidden, outputs).to(device)
            for name, (inputs, *hidden, outputs) in widths.items()
        }
        self.losses: dict[str, float] = {}  # of the last update
        self._device = device

    @abstractmethod
    def learn(self, explore: Explore, key: int, most: int, size: int, threads: int) -> None:
        """Learn from up to `BATCHES` batches of `size` turns, and at most `most` turns in all."""

    def _update(self, total: torch.Tensor, losses: dict[str, torch.Tensor]) -> None:
        self.optimizer.zero_grad()
        torch.autograd.backward(total)
        self.optimizer.step()
        self.losses = {name: loss.item() for name, loss in losses.items()}

    def _variance_by_turn(self, errors: torch.Tensor, counts: Array) -> torch.Tensor:
        """Return the variance of the errors within turns, as only differences there matter."""
        turns = self._tensor(np.repeat(np.arange(len(counts)), counts))
        means = sum_by_turn(errors.detach(), turns, len(counts)) / turns.bincount()
        return (errors - means[turns]).square().mean()

    def _tensor(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)


class ScorerTrainer(NetworkTrainer):
    def __init__(self, widths: Mapping[str, Sequence[int]], device: str) -> None:
        super().__init__(widths, device)
        self.module = self.parts["scorer"]
        self.optimizer = torch.optim.Adam(self.module.parameters(), fused=True)

    def learn(self, explore: Explore, key: int, most: int, size: int, threads: int) -> None:
        data, row = explore(key, min(most, BATCHES * size), BATCHES * size), 0
        for start in range(0, len(data.counts), size):
            counts = data.counts[start : start + size]
            rows = slice(row, row := row + counts.sum())
            scores = self.module(self._tensor(data.features[rows]))[:, 0] * self.temperature
            loss = self._variance_by_turn(scores - self._tensor(data.points[rows]), counts)
            self._update(loss, {"loss": loss})


class Soap(torch.optim.Optimizer):
    """The SOAP optimizer runs Adam in the eigenbases of the gradients' covariances.

    Many of a network's inputs are nearly alike, and plain Adam is slow to learn their differences.
    """

    def __init__(self, parameters: Iterable[torch.Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.mul_(1 - group["lr"] * _WEIGHT_DECAY)
                parameter -= group["lr"] * self._direction(parameter).view_as(parameter)

    def _direction(self, parameter: Any) -> torch.Tensor:
        gradient, state = parameter.grad.view(len(parameter), -1), self.state[parameter]
        if not state:
            state["step"] = torch.zeros(())
            state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
            for side, size in zip(("rows", "columns"), gradient.shape, strict=True):
                state[side] = gradient.new_zeros(size, size)
        step = int(state["step"].add_(1))
        state["mean"].lerp_(gradient, 1 - _BETA1)
        state["rows"].lerp_(gradient @ gradient.T, 1 - _BETA2)
        state["columns"].lerp_(gradient.T @ gradient, 1 - _BETA2)
        if step % _STEPS_PER_BASIS == 1:
            for side in ("rows", "columns"):
                _, vectors = torch.linalg.eigh(state[side].double())
                state[f"{side}_basis"] = vectors.float().contiguous()
        left, right = state["rows_basis"], state["columns_basis"]
        state["square"].lerp_((left.T @ gradient @ right).square(), 1 - _BETA2)
        spread = (state["square"] / (1 - _BETA2**step)).sqrt() + 1e-8
        steady = (left.T @ state["mean"] @ right / spread).clamp(-1, 1)
        direction: torch.Tensor = left @ steady @ right.T
        return direction * min(step / _WARM_UP_STEPS, 1.0)


class ReaderTrainer(NetworkTrainer):
    """A hand reader learns its scores and value from rollouts, and its reader from true hands."""

    def __init__(self, widths: Mapping[str, Sequence[int]], device: str) -> None:
        super().__init__(widths, device)
        self.module, self._per_suit = nn.ModuleDict(self.parts), widths["suits"][0]
        self.optimizer = Soap(self.module.parameters())

    def learn(self, explore: Explore, key: int, most: int, size: int, threads: int) -> None:
        """Give each batch its own matches, so that no result depends on the number of threads."""
        turns = [min(size, most - start) for start in range(0, min(most, BATCHES * size), size)]

        def share(start: int, stop: int) -> list[RolloutData]:
            return [explore(derive_key(key, i), turns[i], size) for i in range(start, stop)]

        shares = share_out(share, len(turns), min(threads, len(turns)))
        batches = [batch for share in shares for batch in share if len(batch.counts)]
        offsets = [self._offsets(batch) for batch in batches]
        for batch, offset in zip(batches, offsets, strict=True):
            losses = self._losses(batch, offset)
            total = losses["loss"] + _VALUE_WEIGHT * losses["value_loss"] + losses["reader_loss"]
            self._update(total, losses)

    def _reader_logits(self, batch: RolloutData) -> torch.Tensor:
        logits: torch.Tensor = self.parts["reader"](self._tensor(batch.examples[:, :-2]))[:, 0]
        return logits

    @torch.no_grad()
    def _offsets(self, batch: RolloutData) -> torch.Tensor:
        """Return what balancing the hands added to the reader's logits, to be held fixed."""
        return self._tensor(batch.examples[:, -2]).logit(_LOGIT_EPSILON) - self._reader_logits(
            batch
        )

    def _losses(self, batch: RolloutData, offsets: torch.Tensor) -> dict[str, torch.Tensor]:
        numbers = self._tensor(batch.extras.reshape(len(batch.extras), -1, self._per_suit))
        suits = self.parts["suits"](numbers).relu().sum(1)
        outputs = self.parts["scorer"](torch.cat([self._tensor(batch.features), suits], 1))
        outputs = outputs * outputs.new_tensor([self.temperature, 1.0])
        errors = outputs - self._tensor(batch.points)[:, None] / POINTS_IN_A_UNIT
        logits, truth = self._reader_logits(batch) + offsets, self._tensor(batch.examples[:, -1])
        return {
            "loss": self._variance_by_turn(errors[:, 0], batch.counts),
            "value_loss": errors[:, 1].square().mean(),
            "reader_loss": nn.functional.binary_cross_entropy_with_logits(logits, truth),
        }
