"""Files as each format's versions wrote them. Add to these; never change them."""

import json
import shutil
from pathlib import Path

import pytest

from dominoes_agents import load
from dominoes_env import Game, InputError, Rules
from dominoes_training import train
from dominoes_training.trainer.config import read_config

DATA = Path(__file__).parents[1] / "data"


def test_rules_version_1():
    expected = Rules(4, 9, False, "rotate", "difference", "fewer-tiles", True, 150, 8)
    assert Rules.resolve(DATA / "rules-v1.toml") == expected


def test_config_version_1():
    config = read_config(DATA / "run-v1-ppo/config.toml")
    assert (config.rules.name, config.seed, config.hidden) == ("draw-3p", 3, (4,))
    assert config.opponents == {"master": 1, "past": 1}
    assert (config.ppo.n_envs, config.ppo.entropy) == (32, (0.03, 0.005))


def test_checkpoint_version_1():
    """Its weights are random, so these chances depend on every feature."""
    bot, game = load(DATA / "checkpoint-v1.safetensors", "draw-3p"), Game("draw-3p", seed=1)
    for expected in json.loads((DATA / "checkpoint-v1.json").read_text()):
        chances = bot.probabilities(game.view(game.turn))
        assert list(chances.values()) == pytest.approx(expected, abs=1e-4)
        game.step(game.legal_actions()[-1])


@pytest.mark.parametrize("method", ["ppo", "rollouts"])
def test_run_folder_version_1(tmp_path, method):
    run = shutil.copytree(DATA / f"run-v1-{method}", tmp_path / "run")
    [stored] = json.loads((run / "run.json").read_text())["history"]
    first, second = train(out=run, resume=True, overrides={"steps": 1024}).history
    assert (first.steps, first.win_rate, second.steps) == (512, stored["win_rate"], 1024)


def test_run_folder_version_2(tmp_path):
    run = shutil.copytree(DATA / "run-v2", tmp_path / "run")
    stored = json.loads((run / "run.json").read_text())["history"]
    *history, last = train(out=run, resume=True, overrides={"steps": 768}).history
    assert [each.win_rate for each in history] == [each["win_rate"] for each in stored]
    assert last.steps == 768


def test_a_damaged_run_is_explained_and_left_alone(tmp_path):
    run = shutil.copytree(DATA / "run-v1-rollouts", tmp_path / "run")
    best, state = (run / "best.safetensors").read_bytes(), (run / "resume.safetensors").read_bytes()
    for data in (state[:-9], b"", state.replace(b'\\"version\\": 1', b'\\"version\\": 9')):
        (run / "resume.safetensors").write_bytes(data)
        with pytest.raises(InputError, match=r"resume\.safetensors: cannot be resumed"):
            train(out=run, resume=True)
        assert (run / "best.safetensors").read_bytes() == best


@pytest.mark.parametrize(
    "name", ["second-network/classic-duel", "second-network/fives-3p", "planner/fives-2p"]
)
def test_checkpoint_of_a_network_that_reads_hands(name):
    """Its weights are random, so these chances depend on every input."""
    preset = name.split("/")[1]
    bot, game = load(DATA / f"{name}.safetensors", preset), Game(preset, seed=1)
    for expected in json.loads((DATA / f"{name}.json").read_text()):
        chances = bot.probabilities(game.view(game.turn))
        assert list(chances.values()) == pytest.approx(expected, abs=1e-3)
        game.step(game.legal_actions()[-1])


def test_run_folder_of_the_second_network(tmp_path):
    run = shutil.copytree(DATA / "second-network/run", tmp_path / "run")
    first, last = train(out=run, resume=True, overrides={"steps": 128}).history
    assert (first.steps, last.steps) == (64, 128)
