"""The methods that seek an equilibrium of a solved game by self-play, and their settings.

`python -m benchmarks.equilibrium KEY` repeats a method's search. It trains on `small` with seed 0,
which no row uses, for a quarter of the steps, and tries one change at a time.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from benchmarks.peers.tuning import search
from dominoes_training import exploitability


class Method(NamedTuple):
    name: str
    module: str  # Its `train(rules, seed, stops, **settings)` yields a network at each stop.
    steps: int
    encoding: str
    choices: dict[str, list[Any]]  # The search tries these settings.
    chosen: dict[str, Any]  # It chose these in place of the first of `choices`.
    aids: str = "none"  # as for `benchmark`

    def train(self, rules: str, seed: int, stops: Sequence[int], **changes: Any) -> Iterator[Any]:
        first = {key: values[0] for key, values in self.choices.items()}
        train: Callable[..., Iterator[Any]] = import_module(self.module).train
        return train(rules, seed, stops, self.encoding, **first | self.chosen | changes)


_EXAMPLE = "examples.mirror_descent"
_MIRROR = {"magnet": [(0.05, 0.005), (0.015, 0.0015)], "closeness": [0.05, 0.5]}
_PPO = {"closeness": [0.0], "magnet": [(each, each) for each in (0.01, 0.003, 0.03)]}
_NFSP = {"anticipatory_param": [0.3, 0.1], "sl_learning_rate": [3e-3, 1e-3]}
_DEEP_CFR = {"learning_rate": [1e-3, 3e-3], "num_traversals": [400, 100]}
METHODS = {
    "mmd": Method("mirror descent", _EXAMPLE, 2_000_000, "moves", _MIRROR, {"closeness": 0.5}),
    "mmd-plain": Method("mirror descent, plain", _EXAMPLE, 2_000_000, "plain", _MIRROR, {}),
    "self-play-ppo": Method(
        "self-play PPO", _EXAMPLE, 2_000_000, "moves", _PPO, {"magnet": (0.03, 0.03)}
    ),
    "nfsp": Method(
        "OpenSpiel NFSP",
        "benchmarks.peers.openspiel_nfsp",
        125_000,
        "moves",
        _NFSP,
        {"anticipatory_param": 0.1},
    ),
    "deep-cfr": Method(
        "OpenSpiel Deep CFR",
        "benchmarks.peers.openspiel_deep_cfr",
        125_000,
        "moves",
        _DEEP_CFR,
        {"num_traversals": 100},
        aids="privileged",
    ),
}


class Softmax:
    """A network that gives logits, as an agent that draws from their softmax."""

    skip_forced = True

    def __init__(self, network: Any, encoding: str) -> None:
        self._network, self.encoding = network, encoding

    def probabilities_batch(self, views: Any) -> Any:
        import torch

        with torch.no_grad():
            logits = self._network(torch.from_numpy(views.observations))
        return logits.masked_fill(torch.from_numpy(views.masks) == 0, -1e9).softmax(1)


def merit(method: Method, settings: dict[str, Any]) -> float:
    [network] = method.train("small", 0, [method.steps // 4], **settings)
    points = exploitability(Softmax(network, method.encoding), rules="small").points
    print(f"{method.name}: {points:.3f} points with {settings}", flush=True)
    return -points


if __name__ == "__main__":
    for key in sys.argv[1:]:
        print(search(partial(merit, METHODS[key]), METHODS[key].choices))
