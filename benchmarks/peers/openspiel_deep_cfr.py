"""OpenSpiel's Deep CFR in PyTorch. It mixes its moves."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from open_spiel.python.pytorch.deep_cfr import DeepCFRSolver

from benchmarks.peers.spiel_round import Duel, Round
from dominoes_env import Rules

FIXED = {
    "policy_network_layers": (128, 64),
    "advantage_network_layers": (128, 64),
    "batch_size_advantage": 256,
    "batch_size_strategy": 256,
    "memory_capacity": 200_000,
    "reinitialize_advantage_networks": False,  # Training each anew takes far too long here.
}


class Dealer:
    """The game, and its root: a chance node whose only outcome leads to a new deal each time."""

    def __init__(self, duel: Duel) -> None:
        self.get_type, self.num_players, self._duel = duel.get_type, duel.num_players, duel

    def num_distinct_actions(self) -> int:
        return self._duel.layout.num_actions

    def new_initial_state(self) -> "Dealer":
        return self

    def information_state_tensor(self, player: int) -> list[float]:
        return [0.0] * self._duel.layout.size

    def is_terminal(self) -> bool:
        return False

    def is_chance_node(self) -> bool:
        return True

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [(0, 1.0)]

    def child(self, outcome: int) -> Round:
        return self._duel.new_initial_state()


def train(
    rules: str, seed: int, stops: Sequence[int], encoding: str, **changes: Any
) -> Iterator[torch.nn.Module]:
    """Yield the average policy's logits after the last iteration that ends before each stop."""
    torch.set_num_threads(1)
    duel, settings = Duel(Rules.resolve(rules), seed, encoding), FIXED | changes
    updates = settings["num_traversals"] // 4
    settings |= {"advantage_network_train_steps": updates, "policy_network_train_steps": updates}
    solver = DeepCFRSolver(Dealer(duel), num_iterations=1, seed=2 * seed, **settings)
    longest = 0
    for stop in stops:
        while (before := duel.steps) + 1.1 * longest <= stop:
            network = solver.solve()[0]
            longest = max(longest, duel.steps - before)
        yield copy.deepcopy(network.model[:-1])  # its last layer is a softmax over all actions
