"""What the training loop needs of a learning method."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import torch
from torch import nn

OnProgress: TypeAlias = Callable[[int, int, int], None]
"""Told the steps so far, and the matches finished and won since the last report."""


class Learner(Protocol):
    parts: dict[str, nn.Module]  # of the network, by their names in `Weights`
    module: nn.Module  # all that is trained, those parts included
    optimizer: torch.optim.Optimizer

    def learn(self, steps: int, until: int, key: int, report: OnProgress) -> int:
        """Train from `steps` to at least `until`, and return the new count.

        The outcome depends on the arguments, the pool, `module` and `optimizer` alone, which is
        what lets a resumed run end with the same weights as an unbroken one.
        """
