"""The benchmarks count their work honestly. Nothing is timed here."""

import random

import pytest

from benchmarks import workloads
from dominoes_env import Game


def test_compiled_random_play_takes_as_many_steps_as_a_game_does():
    rng, steps = random.Random(0), 0
    for seed in range(100):
        game = Game("classic-4p", seed=seed)
        while game.winner is None:
            game.step(rng.choice(game.legal_actions()))
            steps += 1
    assert workloads.random_matches()() / 20_000 == pytest.approx(steps / 100, rel=0.1)


def test_steps_that_only_reset_are_not_counted_as_decisions():
    assert 0.9 * 6400 < workloads.batched(32, 6400)() < 6400
