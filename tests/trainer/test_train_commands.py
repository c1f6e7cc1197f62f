import json
import subprocess
import sys
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[1] / "data/exploit-v1.json"
QUICK = ["--steps", "4e3", "--set", "method=rollouts", "--set", "selection.matches=20"]


def test_train_shows_its_checkpoints_and_names_the_best(command, tmp_path):
    status, out, err = command("train", *QUICK, "--rules", "block-3p", "--out", tmp_path / "r [x]")
    assert status == 0
    assert f"Best checkpoint: {tmp_path / 'r [x]/best.safetensors'}" in out
    assert err.count("against master") == 8
    assert json.loads(command("evaluate", tmp_path / "r [x]", "--matches", 3, "--json")[1])[
        "preset"
    ] == ("block-3p")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--set", "stpes=1"], "Did you mean 'steps'"),
        (["train", "--rules", "clasic-4p"], "Did you mean 'classic-4p'"),
        (["train", "--seed", "-1"], "seed: it must be a whole number"),
        (["train", "missing.toml"], "missing.toml: cannot be read"),
        (["train", "--resume"], "holds no run to resume"),
        (["exploit", "mastre"], "Did you mean 'master'"),
        (["exploit", "master", "--matches", "0"], "matches must be"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(command, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = command(*arguments)
    assert (status, out, message in err) == (2, "", True)
    assert not list(tmp_path.iterdir())


def test_the_usage_has_one_pair_of_brackets_round_the_config(command):
    assert "[[" not in command("train", "--help")[1]


def test_exploit_calls_its_result_a_lower_bound(command):
    arguments = ["exploit", "casual", "--steps", "2e3", "--matches", "100"]
    assert "lower bound" in command(*arguments)[1]
    found, sample = json.loads(command(*arguments, "--json")[1]), json.loads(SAMPLE.read_text())
    assert [each["method"] for each in found.pop("attacks")] == ["rollouts", "search"]
    assert found | {"win_rate": 0, "ci95": 0} == sample | {"win_rate": 0, "ci95": 0}
    assert 0.5 < found["ci95"][0] < found["win_rate"]


def without(modules, *arguments, script="from dominoes_training.cli import main; main()"):
    hide = f"import sys; sys.modules.update(dict.fromkeys({modules}))\n"
    command = [sys.executable, "-c", hide + script, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
def test_without_torch_learned_plays_and_training_says_what_to_install():
    played = without(["torch"], "evaluate", "learned", "--matches", "10", "--json")
    assert len(json.loads(played.stdout)["results"]) == 3
    for arguments in (["train"], ["exploit", "master"]):
        refused = without(["torch"], *arguments)
        assert (refused.returncode, "dominoes-env[train]" in refused.stderr) == (2, True)


TRAIN_EXTRA = ["torch", "stable_baselines3", "sb3_contrib", "tensorboard", "tomli_w", "filelock"]
PLAIN = """
from dominoes_training import benchmark, exploit
print(exploit("master", rules="tiny", attacks="search", matches=2).method)
print(benchmark("duel-v1", sys.argv[1], matches=2).agents[0].steps >= 4000)
"""


@pytest.mark.slow
def test_search_attacks_and_a_run_is_benchmarked_in_a_plain_install(command, tmp_path):
    command("train", *QUICK, "--out", tmp_path)
    called = without([*TRAIN_EXTRA, "pydantic"], tmp_path, script=PLAIN)
    assert called.stdout.split() == ["search", "True"], called.stderr
    search = "exploit", "master", "--rules", "tiny", "--attack", "search", "--matches", "2"
    typed = without(TRAIN_EXTRA, *search)  # Typer itself depends on pydantic.
    assert typed.stdout.startswith("Search wins"), typed.stderr


def test_help_imports_nothing_heavy():
    shown = without(["numpy", "numba", "torch", "pydantic", "dominoes_env"], "--help")
    assert (shown.returncode, "evaluate" in shown.stdout) == (0, True)
