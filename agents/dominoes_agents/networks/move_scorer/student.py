"""How the move scorer learns from paired rollouts."""

from collections.abc import Mapping, Sequence

import torch

from dominoes_agents.networks.modules import BATCHES, Explore, Student


class ScorerStudent(Student):
    def __init__(self, widths: Mapping[str, Sequence[int]], device: str) -> None:
        super().__init__(widths, device)
        self.module = self.parts["scorer"]
        self.optimizer = torch.optim.Adam(self.module.parameters(), fused=True)

    def study(self, explore: Explore, key: int, most: int, size: int, threads: int) -> None:
        notes, row = explore(key, min(most, BATCHES * size), BATCHES * size), 0
        for start in range(0, len(notes.counts), size):
            counts = notes.counts[start : start + size]
            rows = slice(row, row := row + counts.sum())
            scores = self.module(self._tensor(notes.features[rows]))[:, 0]
            loss = self._spread(scores - self._tensor(notes.points[rows]), counts)
            self._descend(loss, {"loss": loss})
