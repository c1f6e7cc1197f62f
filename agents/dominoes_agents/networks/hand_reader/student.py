"""How the hand reader learns: scores and value from paired rollouts, the reader by the truth."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import nn

from dominoes_agents.networks.hand_reader import POINTS_IN_A_UNIT
from dominoes_agents.networks.kind import Notes
from dominoes_agents.networks.modules import BATCHES, Explore, Student
from dominoes_env.envs.threads import share_out
from dominoes_env.jit.streams import derive_key

_VALUE_WEIGHT = 0.25
_SURE = 1e-4
_MOMENTUM, _MEMORY = 0.9, 0.99
_STEPS_PER_BASIS = 16
_WARM_UP = 50
_DECAY = 0.02


class Soap(torch.optim.Optimizer):
    """The method known as SOAP: Adam on the eigenvectors of the gradients' covariances.

    Many of a network's inputs are nearly alike, and plain Adam is slow to learn their differences.
    """

    def __init__(self, parameters: Iterable[torch.Tensor]) -> None:
        super().__init__(parameters, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                parameter.mul_(1 - group["lr"] * _DECAY)
                parameter -= group["lr"] * self._direction(parameter).view_as(parameter)

    def _direction(self, parameter: Any) -> torch.Tensor:
        gradient, state = parameter.grad.view(len(parameter), -1), self.state[parameter]
        if not state:
            state["step"] = torch.zeros(())
            state["mean"], state["square"] = torch.zeros_like(gradient), torch.zeros_like(gradient)
            for side, size in zip(("rows", "columns"), gradient.shape, strict=True):
                state[side] = gradient.new_zeros(size, size)
        step = int(state["step"].add_(1))
        state["mean"].lerp_(gradient, 1 - _MOMENTUM)
        state["rows"].lerp_(gradient @ gradient.T, 1 - _MEMORY)
        state["columns"].lerp_(gradient.T @ gradient, 1 - _MEMORY)
        if step % _STEPS_PER_BASIS == 1:
            for side in ("rows", "columns"):
                state[f"{side}_basis"] = (
                    torch.linalg.eigh(state[side].double())[1].float().contiguous()
                )
        left, right = state["rows_basis"], state["columns_basis"]
        state["square"].lerp_((left.T @ gradient @ right).square(), 1 - _MEMORY)
        spread = (state["square"] / (1 - _MEMORY**step)).sqrt() + 1e-8
        steady = (left.T @ state["mean"] @ right / spread).clamp(-1, 1)
        direction: torch.Tensor = left @ steady @ right.T
        return direction * min(step / _WARM_UP, 1.0)


class ReaderStudent(Student):
    def __init__(self, widths: Mapping[str, Sequence[int]], device: str) -> None:
        super().__init__(widths, device)
        self.module, self._per_suit = nn.ModuleDict(self.parts), widths["suits"][0]
        self.optimizer = Soap(self.module.parameters())

    def study(self, explore: Explore, key: int, most: int, size: int, threads: int) -> None:
        """Each batch has matches of its own, so the number of threads changes none of them."""
        turns = [min(size, most - start) for start in range(0, min(most, BATCHES * size), size)]

        def share(start: int, stop: int) -> list[Notes]:
            return [explore(derive_key(key, i), turns[i], size) for i in range(start, stop)]

        shares = share_out(share, len(turns), min(threads, len(turns)))
        batches = [batch for share in shares for batch in share if len(batch.counts)]
        offsets = [self._offsets(batch) for batch in batches]
        for batch, offset in zip(batches, offsets, strict=True):
            losses = self._losses(batch, offset)
            total = losses["loss"] + _VALUE_WEIGHT * losses["value_loss"] + losses["reader_loss"]
            self._descend(total, losses)

    def _read(self, batch: Notes) -> torch.Tensor:
        logits: torch.Tensor = self.parts["reader"](self._tensor(batch.lessons[:, :-2]))[:, 0]
        return logits

    @torch.no_grad()
    def _offsets(self, batch: Notes) -> torch.Tensor:
        """What the sizes of the hands added to the reader's logits, which is then held fixed."""
        return self._tensor(batch.lessons[:, -2]).logit(_SURE) - self._read(batch)

    def _losses(self, batch: Notes, offsets: torch.Tensor) -> dict[str, torch.Tensor]:
        numbers = self._tensor(batch.extras.reshape(len(batch.extras), -1, self._per_suit))
        suits = self.parts["suits"](numbers).relu().sum(1)
        outputs = self.parts["scorer"](torch.cat([self._tensor(batch.features), suits], 1))
        errors = outputs - self._tensor(batch.points)[:, None] / POINTS_IN_A_UNIT
        logits, truth = self._read(batch) + offsets, self._tensor(batch.lessons[:, -1])
        return {
            "loss": self._spread(errors[:, 0], batch.counts),
            "value_loss": errors[:, 1].square().mean(),
            "reader_loss": nn.functional.binary_cross_entropy_with_logits(logits, truth),
        }
