"""Compiled code does not check its indices, so a stray one could pass every other test.

Each test starts a process in which Numba does check them. Run as a module, this file is the
process for the moves encoding, the networks, search, training and the solver.
"""

import os
import subprocess
import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from dominoes_agents import load, move_features
from dominoes_env import PRESETS, DominoesEnv, GameBatch, Rules, RulesWarning, Views
from tests.playing import choices, pick, pick_each, positions

HERE = Path(__file__).parent
CHECKS = ["test_against_reference", "test_baseline_bots", "test_fives", "test_house_rules"]
# The usual duel, and the rules that come nearest to the limit of each array.
EXTREMES = [
    Rules(),
    replace(PRESETS["fives-4p"], max_pip=9, hand_size=13, first_opening="any"),
    replace(PRESETS["fives-2p"], max_pip=9, hand_size=27, first_opening="any"),
    replace(PRESETS["draw-2p"], max_pip=9, hand_size=2),
    replace(PRESETS["block-2p"], max_pip=7, hand_size=18),  # nothing is hidden, so search is exact
    replace(PRESETS["draw-3p"], max_pip=3, hand_size=2),
    PRESETS["cuban"],
]


def run_checked(folder, *arguments):
    # An empty cache, so that no code compiled without the checks is loaded.
    variables = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(
        [sys.executable, "-m", *arguments],
        cwd=HERE.parents[1],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    assert any((folder / "cache").rglob("*.nbc")), "nothing was compiled afresh"


@pytest.mark.slow
def test_the_engine_and_the_bots_stay_inside_their_arrays(tmp_path):
    files = [HERE / f"{name}.py" for name in CHECKS]
    run_checked(tmp_path, "pytest", "-qx", "-p", "no:cacheprovider", *files)


@pytest.mark.slow
@pytest.mark.timeout(900)  # it compiles nearly every kernel
def test_networks_search_training_and_the_solver_stay_inside_their_arrays(tmp_path):
    run_checked(tmp_path, "tests.rules.test_bounds", tmp_path)


def use_the_moves_encoding(rules):
    views = [game.view(seat) for game in positions(rules, 0, 10) for seat in range(rules.players)]
    listed = Views.of(views, "moves")
    assert listed.observations.any()
    assert listed.masks.any()
    rng, options = np.random.default_rng(0), {"rules": rules, "episode": "round"}
    env, games = (
        make(encoding="moves", **options) for make in (DominoesEnv, partial(GameBatch, 8))
    )
    learners = gymnasium.make_vec("Dominoes-v1", 8, autoreset_mode="SameStep", **options)
    for form in (env, games, learners):
        form.reset(seed=0)
    for _ in env.agent_iter():
        observation, _, over, _, _ = env.last()
        env.step(None if over else pick(observation["action_mask"], rng))
    for _ in range(200):
        games.step(pick_each(games.views().masks, rng))
        learners.step(rng.integers(learners.single_action_space.n, size=8))


def use_networks_and_search(rules):
    from dominoes_training import advise

    views = choices(rules, seed=0, rounds=10)
    batch = Views.of(views)
    move_features(batch.observations, batch.masks, rules)
    for spec in ("learned:1", "learned:2", "learned:3"):  # the last is a planner if plays score
        load(spec, rules).probabilities_batch(batch)
    search = load("search:30", rules)
    for view in views[:40:3]:
        search.act(view)
    for view in views[:40:10]:
        advise(view, budget=100)


def use_training(folder):
    from dominoes_training import train

    short = {"steps": 256, "checkpoints": 1, "selection.matches": 2}
    for rules, network in [
        ("block-2p", "move-scorer"),
        ("cuban", "hand-reader"),
        ("fives-4p", "planner"),
    ]:
        train(
            "strong", out=folder / network, overrides=short | {"rules": rules, "network": network}
        )
    ppo = {"ppo.n_envs": 8, "ppo.n_steps": 16, "ppo.batch_size": 64, "rules": "fives-4p"}
    train(out=folder / "ppo", overrides=short | ppo)


def use_solver(folder):
    from dominoes_training import exploitability, solve

    tiny = Rules.resolve("tiny")
    for rules in (tiny, replace(tiny, hand_size=3, scoring="fives", spinner=True)):
        solution = folder / f"{rules.scoring}.safetensors"
        solve(rules, 0.1, solution)
        for agent in (solution, "master", "learned:1"):
            exploitability(agent, rules=rules)
            exploitability(agent, rules=rules, hands=2)
    exploitability("master", rules="block-2p", hands=2)


if __name__ == "__main__":
    warnings.simplefilter("ignore", RulesWarning)
    for each in EXTREMES:
        use_the_moves_encoding(each)
        use_networks_and_search(each)
    use_training(Path(sys.argv[1]))
    use_solver(Path(sys.argv[1]))
