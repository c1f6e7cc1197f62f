"""OpenSpiel's neural fictitious self-play in PyTorch.

Each seat has an agent, and both meet every role. The result, which mixes its moves, has the mean of
their average policies' logits.
"""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from open_spiel.python.pytorch.dqn import MLP
from open_spiel.python.pytorch.nfsp import NFSP
from open_spiel.python.rl_environment import StepType, TimeStep

from benchmarks.peers.spiel_round import Duel, Round
from dominoes_env import Layout, Rules

HIDDEN = [128, 64]
FIXED = {
    "optimizer_str": "adam",
    "rl_learning_rate": 1e-3,
    "batch_size": 128,
    "learn_every": 64,
    "reservoir_buffer_capacity": 100_000,
    "replay_buffer_capacity": 30_000,
    "update_target_network_every": 200,
    "epsilon_start": 0.1,
    "epsilon_end": 0.01,
    "epsilon_decay_duration": 20_000,
}


class _Checkpoint(io.BytesIO):
    """`NFSP.save` uses its argument both as a file and as the folder of another file."""

    def __truediv__(self, name: str) -> io.BytesIO:
        return io.BytesIO()


class AveragePolicy(torch.nn.Module):
    """The mean of the logits that the agents' average networks give."""

    def __init__(self, agents: list[NFSP], layout: Layout) -> None:
        super().__init__()
        self.networks, numbers = torch.nn.ModuleList(), np.random.get_state()
        for agent in agents:
            agent.save(file := _Checkpoint(), save_optimiser=False)
            self.networks.append(MLP(layout.size, HIDDEN, layout.num_actions))
            self.networks[-1].load_state_dict(torch.load(io.BytesIO(file.getvalue()))["model"])
        np.random.set_state(numbers)  # A new MLP seeds the generator that training draws from.

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return torch.stack([network(observations) for network in self.networks]).mean(0)


def _time_step(state: Round) -> TimeStep:
    """Each agent reads only its own entry, and only on its turn or at the end."""
    over = state.is_terminal()
    seen = {
        "info_state": [state.information_state_tensor()] * 2,
        "legal_actions": [state.legal_actions()] * 2,
        "current_player": state.current_player(),
    }
    rewards = [points / 10 for points in state.returns()] if over else [0.0, 0.0]
    return TimeStep(seen, rewards, [1.0, 1.0], StepType.LAST if over else StepType.MID)


def train(
    rules: str, seed: int, stops: Sequence[int], encoding: str, **changes: Any
) -> Iterator[torch.nn.Module]:
    """Yield the average policy's logits at the end of the round that reaches each stop."""
    torch.set_num_threads(1)
    duel, settings = Duel(Rules.resolve(rules), seed, encoding), FIXED | changes
    sizes = duel.layout.size, duel.layout.num_actions, HIDDEN
    agents = [NFSP(player, *sizes, seed=8 * seed + 4 * player, **settings) for player in (0, 1)]
    for stop in stops:
        while duel.steps < stop:
            state = duel.new_initial_state()
            while not state.is_terminal():
                choice = agents[state.current_player()].step(_time_step(state))
                state.apply_action(int(choice.action))
            for agent in agents:
                agent.step(_time_step(state))
        yield AveragePolicy(agents, duel.layout)
