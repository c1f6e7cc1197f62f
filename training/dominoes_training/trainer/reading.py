"""Training the second network: its scores and value by paired rollouts, its reader by the truth."""

import torch
from torch import nn

from dominoes_agents.bots.weights import POINTS_IN_A_UNIT, layer_widths
from dominoes_agents.runners.rollouts import Explored, PairedRollouts
from dominoes_env.engine.streams import derive_key
from dominoes_env.envs.threads import share_out
from dominoes_training.trainer.optimizer import Soap
from dominoes_training.trainer.rollouts import BATCHES, RolloutLearner
from dominoes_training.trainer.scorer import perceptron

_VALUE_WEIGHT = 0.25
_SURE = 1e-4


class ReadingLearner(RolloutLearner):
    def _build(self) -> None:
        widths = layer_widths(2, self._config.rules, self._config.hidden)
        self.parts = {name: perceptron(w[0], w[1:-1], w[-1]) for name, w in widths.items()}
        self.module = nn.ModuleDict(self.parts).to(self._device)
        self.optimizer = Soap(self.module.parameters())

    def _learn_from(self, rollouts: PairedRollouts, key: int, most: int) -> list[Explored]:
        """Each batch has matches of its own, so the number of threads changes no result."""
        size, threads = self._config.rollouts.batch_size, self._config.threads
        turns = [min(size, most - start) for start in range(0, min(most, BATCHES * size), size)]

        def explore(start: int, stop: int) -> list[Explored]:
            return [
                rollouts.explore(derive_key(key, i), turns[i], size) for i in range(start, stop)
            ]

        shares = share_out(explore, len(turns), min(threads, len(turns)))
        batches = [batch for share in shares for batch in share if len(batch.counts)]
        offsets = [self._offsets(batch) for batch in batches]
        for batch, offset in zip(batches, offsets, strict=True):
            losses = self._losses(batch, offset)
            total = losses["loss"] + _VALUE_WEIGHT * losses["value_loss"] + losses["reader_loss"]
            self._descend(total, losses)
        return batches

    @torch.no_grad()
    def _offsets(self, batch: Explored) -> torch.Tensor:
        """What the sizes of the hands added to the reader's logits, which is then held fixed."""
        said = self._tensor(batch.labels[:, 0]).logit(_SURE)
        offsets: torch.Tensor = said - self.parts["reader"](self._tensor(batch.holdings))[:, 0]
        return offsets

    def _losses(self, batch: Explored, offsets: torch.Tensor) -> dict[str, torch.Tensor]:
        suits = self.parts["suits"](self._tensor(batch.suits)).relu().sum(1)
        outputs = self.parts["scorer"](torch.cat([self._tensor(batch.features), suits], 1))
        errors = outputs - self._tensor(batch.points)[:, None] / POINTS_IN_A_UNIT
        logits = self.parts["reader"](self._tensor(batch.holdings))[:, 0] + offsets
        truth = self._tensor(batch.labels[:, 1])
        return {
            "loss": self._spread(errors[:, 0], batch.counts),
            "value_loss": errors[:, 1].square().mean(),
            "reader_loss": nn.functional.binary_cross_entropy_with_logits(logits, truth),
        }
