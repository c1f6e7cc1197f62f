"""The second network's optimiser, after the method known as SOAP."""

from collections.abc import Iterable
from typing import Any

import torch

_MOMENTUM, _MEMORY = 0.9, 0.99
_STEPS_PER_BASIS = 16
_WARM_UP = 50
_DECAY = 0.02


class Soap(torch.optim.Optimizer):
    """Adam on the eigenvectors of the gradients' covariance, by rows and by columns.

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
