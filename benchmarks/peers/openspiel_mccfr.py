"""OpenSpiel's external-sampling MCCFR, which has no settings to tune. It mixes its moves."""

import hashlib
import pickle

import numpy as np
from open_spiel.python.algorithms.external_sampling_mccfr import ExternalSamplingSolver

from benchmarks.peers.spiel_round import Duel, Turn
from dominoes_env import Rules, View

STEPS = 2_000_000


class AveragePolicy:
    skip_forced = True

    def __init__(self, solver: ExternalSamplingSolver, rules: Rules) -> None:
        self.rules, self._policy = rules, solver.average_policy()
        self.sha256 = hashlib.sha256(pickle.dumps(self._policy)).hexdigest()

    def probabilities(self, view: View) -> dict[int, float]:
        return self._policy.action_probabilities(Turn(view))


def train(rules: str, seed: int, steps: int) -> AveragePolicy:
    np.random.seed(seed)
    duel = Duel(Rules.resolve(rules), seed)
    solver = ExternalSamplingSolver(duel)
    while duel.steps < steps:
        solver.iteration()
    return AveragePolicy(solver, duel.rules)
