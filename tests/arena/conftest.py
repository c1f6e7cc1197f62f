from itertools import pairwise

import numpy as np
import pytest

from dominoes_agents.networks.checkpoint import BEST, Checkpoint, periodic_path
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.move_scorer.inputs import feature_count
from dominoes_env import Rules
from dominoes_training.arena import series


@pytest.fixture
def limit_jobs(monkeypatch):
    """Give a function that sets the most matches in one job."""
    return lambda matches: monkeypatch.setattr(series, "JOB_MATCHES", matches)


@pytest.fixture
def run(tmp_path):
    """A run folder for block-3p, with three checkpoints of random weights."""
    folder, rules, rng = tmp_path / "run", Rules.preset("block-3p"), np.random.default_rng(0)
    for steps in (1000, 2000, 10_000):
        layers = tuple(
            (rng.normal(size=(outputs, inputs)), np.zeros(outputs))
            for inputs, outputs in pairwise([feature_count(rules), 8, 1])
        )
        path = periodic_path(folder, steps)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            Checkpoint(rules, Weights("move-scorer", {"scorer": layers}), steps).to_bytes()
        )
    (folder / BEST).write_bytes(path.read_bytes())
    return folder
