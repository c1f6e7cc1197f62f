"""Agents that turn an observation into a logit for every action id."""

from abc import abstractmethod

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError
from dominoes_env import Layout, Rules, View, Views
from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.kernel import kernel
from dominoes_env.engine.streams import fraction
from dominoes_env.layout import observe
from dominoes_env.views import all_sights


class LogitsAgent(Agent):
    """Plays the legal action with the highest logit or, if it `samples`, draws one."""

    @abstractmethod
    def _logits(self, observations: Array, masks: Array) -> Array: ...

    def choose(self, sights: Array, keys: Array) -> Array:
        odds = self._odds(sights)
        if not self.samples:
            return np.asarray(odds.argmax(1))
        totals = odds.cumsum(1)
        draws = fraction(keys) * totals[:, -1]
        return np.asarray((totals > draws[:, None]).argmax(1))

    def probabilities(self, view: View) -> dict[int, float]:
        (odds,) = self._odds(self._checked(view))
        return {action: float(odds[action] / odds.sum()) for action in view.legal_actions}

    def chances(self, views: Views) -> Array:
        if not self.samples:
            return super().chances(views)
        odds = self._odds(all_sights(views))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def _odds(self, sights: Array) -> Array:
        """Each action's chance relative to the likeliest one's; 0 if it is not legal."""
        observations, masks = observe(sights, Layout(self.rules))
        logits = np.where(masks, self._logits(observations, masks).astype(np.float64), -np.inf)
        if not np.isfinite(logits[masks != 0]).all():
            raise AgentError(f"Agent {self.name!r} has weights so large that its logits overflow.")
        return np.asarray(np.exp(logits - logits.max(1, keepdims=True)))


@kernel
def _accumulate(inputs: Array, weights: Array, sums: Array) -> None:
    """`sums += inputs @ weights`. Unlike BLAS, it rounds a row alike in a batch of any size."""
    for row in range(len(inputs)):
        for i in range(len(weights)):
            value = inputs[row, i]
            if value != 0:
                for j in range(weights.shape[1]):
                    sums[row, j] += value * weights[i, j]


class MlpAgent(LogitsAgent):
    """The actor of an `MlpPolicy`: a perceptron from the observation to a logit for each action."""

    thread_safe = True

    def __init__(
        self,
        name: str,
        rules: Rules,
        layers: list[tuple[Array, Array]],  # weights are (inputs, outputs)
        activation: str,  # a class of torch.nn
        *,
        seed: int,
        sample: bool,
        digest: str,
    ) -> None:
        super().__init__(name, rules, seed=seed, digest=digest)
        self._dense, self._activation, self.samples = layers, activation, sample

    def _logits(self, observations: Array, masks: Array) -> Array:
        import torch

        activation, values = getattr(torch.nn, self._activation)().eval(), observations
        for depth, (weights, bias) in enumerate(self._dense):
            # In double precision, where the batch's size moves only digits that are then dropped.
            inputs = (
                activation(torch.from_numpy(values).double()).float().numpy() if depth else values
            )
            values = np.tile(bias, (len(inputs), 1))
            _accumulate(inputs, weights, values)
        return values
