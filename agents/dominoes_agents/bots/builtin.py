"""The agents that the compiled loops play without Python: scripts and move-scoring networks."""

from collections import Counter

import numpy as np

from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.packed import PackedBots
from dominoes_agents.bots.weights import Weights
from dominoes_agents.compiled import bots
from dominoes_env import DRAW, Rules, View, decode_play
from dominoes_env.engine.dtypes import Array

SCRIPTED = {"casual": bots.CASUAL, "smart": bots.SMART, "master": bots.MASTER}


class CompiledBot(Agent):
    thread_safe = True
    _packed: PackedBots | None = None

    def arguments(self) -> tuple[Array, Array, Array]:
        self._packed = self._packed or PackedBots([self])
        return self._packed.arguments()

    def choose(self, sights: Array, keys: Array) -> Array:
        actions = np.empty(len(sights), np.int64)
        bots.choose_each(sights, keys, *self.arguments(), actions)
        return actions

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_packed": None}


class ScriptedBot(CompiledBot):
    any_rules = True

    def __init__(self, name: str, rules: Rules, *, seed: int = 0) -> None:
        super().__init__(name, rules, seed=seed)
        self.kind = SCRIPTED[name]

    def probabilities(self, view: View) -> dict[int, float]:
        self._checked(view)
        if self.kind != bots.CASUAL or view.legal_actions[0] <= DRAW:
            return super().probabilities(view)
        tiles = {action: decode_play(action)[0] for action in view.legal_actions}
        ends = Counter(tiles.values())
        return {action: 1 / len(ends) / ends[tile] for action, tile in tiles.items()}


class NetworkBot(CompiledBot):
    """Plays the move that its network scores highest or, with `sample`, draws one from it."""

    weights: Weights

    def __init__(
        self,
        name: str,
        rules: Rules,
        weights: Weights,
        *,
        seed: int = 0,
        sample: bool = False,
        digest: str | None = None,
    ) -> None:
        super().__init__(name, rules, seed=seed, digest=digest)
        self.kind = bots.SAMPLING if sample else bots.GREEDY
        self.weights, self.samples = weights, sample

    def probabilities(self, view: View) -> dict[int, float]:
        sights = self._checked(view)
        if len(view.legal_actions) == 1:
            return {view.legal_actions[0]: 1.0}
        *packed, scratches = self.arguments()
        plays = bots.network_chances(sights, packed[0], packed[1], scratches)
        actions, chances = (scratches[name][0, :plays].tolist() for name in ("actions", "scores"))
        return dict.fromkeys(view.legal_actions, 0.0) | dict(zip(actions, chances, strict=True))
