import csv
import io
import json
import multiprocessing
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from dominoes_env import InputError
from dominoes_training import arena, sweep, train
from dominoes_training.arena.intervals import across_seeds, critical_t
from dominoes_training.trainer import sweeps
from dominoes_training.trainer.sweeps.plan import parse_variations
from tests.trainer.test_train import contents, weights

SHARED = {"steps": 1536, "checkpoints": 3, "selection.matches": 10}
ROLLOUTS = SHARED | {"rollouts.batch_size": 64, "opponents": {"master": 1, "self": 1, "past": 1}}
PPO = {"ppo": {"n_envs": 32, "n_steps": 16, "batch_size": 128}}
SETTINGS = ROLLOUTS | PPO
GRID = {"seeds": 2, "vary": {"method": ["ppo", "rollouts"]}, "overrides": SETTINGS, "matches": 100}


def all_weights(found):
    return [weights(Path(run.path)) for result in found.results for run in result.runs]


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return sweep(out=tmp_path_factory.mktemp("sweep"), **GRID)


def test_each_run_is_the_one_that_train_gives(local, tmp_path):
    run = train(out=tmp_path, overrides=ROLLOUTS | {"method": "rollouts", "seed": 1})
    swept = Path(local.results[1].runs[1].path)
    assert swept == local.path / "method=rollouts/seed-1"
    assert weights(swept) == weights(tmp_path)
    assert (swept / "best.safetensors").read_bytes() == run.checkpoint.read_bytes()


def test_it_ends_in_means_with_intervals_across_seeds(local):
    stored = json.loads((local.path / "sweep.json").read_text())["results"]
    rows = list(csv.DictReader(io.StringIO((local.path / "sweep.csv").read_text())))
    for result, row in zip(stored, rows, strict=True):
        played = [
            arena.evaluate(run["path"], matches=100, seed=run["seed"]).results[0]
            for run in result["runs"]
        ]
        rates = [each.win_rate for each in played]
        _, limits = across_seeds([(r.win_rate, r.ci95) for r in played], same_deals=False)
        assert result["win_rate"] == float(row["win_rate"]) == pytest.approx(np.mean(rates))
        assert result["ci95"] == pytest.approx(limits)
    assert (local.path / "sweep.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("freedom", [1, 2, 4, 9, 30, 200, 9999])
def test_the_critical_values_are_students(freedom):
    assert critical_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-5)


def test_a_stopped_sweep_goes_on_and_another_is_refused_its_folder(local, tmp_path):
    def stop(done, planned):
        if done >= 2048:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="same command goes on"):
        sweep(out=tmp_path, progress=stop, **GRID)
    told = []
    resumed = sweep(out=tmp_path, progress=lambda *counts: told.append(counts), **GRID)
    assert (all_weights(resumed), len(told)) == (all_weights(local), 12 - 4)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="other settings for steps"):
        sweep(out=tmp_path, **GRID | {"overrides": SETTINGS | {"steps": 99}})
    assert contents(tmp_path) == before


@pytest.mark.slow
def test_a_cluster_gives_the_same_weights_even_when_a_worker_is_killed(local, cluster, tmp_path):
    """The first job to come back leaves eleven, with one running on the other worker."""
    address, (_, victim, survivor) = cluster
    found = sweep(out=tmp_path / "s", scheduler=address, progress=lambda *_: victim.kill(), **GRID)
    assert (victim.wait(), survivor.poll()) == (-9, None)
    assert all_weights(found) == all_weights(local)
    assert [each.ci95 for each in found.results] == [each.ci95 for each in local.results]

    with pytest.raises(InputError, match="start_from: master is not a checkpoint"):
        sweep(out=tmp_path / "t", scheduler=address, seeds=1, vary={"start_from": ["master"]})
    vary = {"opponents": ["tests.arena.bots:broken", "smart"]}
    with pytest.warns(UserWarning, match="the sweep goes on"):
        found = sweep(
            out=tmp_path / "t",
            scheduler=address,
            **GRID | {"seeds": 1, "vary": vary, "overrides": SHARED | PPO},
        )
    assert [(len(each.runs), len(each.failures)) for each in found.results] == [(0, 1), (1, 0)]


@pytest.mark.slow
def test_the_command_on_two_processes_of_which_one_is_killed(local, command, tmp_path, monkeypatch):
    killed, store = [], sweeps._write_files

    def killing_store(*arguments):
        if not killed:
            killed.append(multiprocessing.active_children()[0].kill())
        store(*arguments)

    monkeypatch.setattr(sweeps, "_write_files", killing_store)
    config = Path(local.results[1].runs[0].path) / "config.toml"
    arguments = ["sweep", config, "--seeds", 2, "--vary", "hidden=[64,32],[]", "--out", tmp_path]
    status, out, _ = command(*arguments, "--matches", 100, "--workers", 2, "--json")
    same, other = json.loads(out)["results"]
    assert (status, same["win_rate"], len(killed)) == (0, local.results[1].win_rate, 1)
    assert weights(Path(same["runs"][0]["path"])) == weights(config.parent)
    assert (same["setting"], other["setting"]) == ({"hidden": [64, 32]}, {"hidden": []})
    assert "hidden=[64, 32]" in command(*arguments, "--matches", 10)[1]


def test_evaluate_gives_the_same_for_named_groups(local, command, tmp_path):
    group = f"ppo={local.path}/method=ppo/*"
    arguments = ["evaluate", "--group", group, "--against", "master", "--matches", 100]
    report = json.loads(command(*arguments, "--json")[1])
    rates = [each["win_rate"] for each in report["results"]]
    [found] = report["groups"]
    assert (found["name"], found["win_rates"], len(rates)) == ("ppo", rates, 2)
    seeds = [(each["win_rate"], each["ci95"]) for each in report["results"]]
    mean, limits = across_seeds(seeds, same_deals=True)
    assert [found["win_rate"], *found["ci95"]] == pytest.approx([mean, *limits])
    assert "Groups" in command(*arguments, "--plot", tmp_path / "groups.png")[1]
    assert "group_ci95_low" in command(*arguments, "smart", "--csv")[1]


def test_values_are_split_at_the_commas_between_them():
    assert parse_variations(["a=1, 2e-3", "b={x=1,y=2},master,[1,2],'p,q'", "a=x"]) == {
        "a": [1, 0.002, "x"],
        "b": [{"x": 1, "y": 2}, "master", [1, 2], "p,q"],
    }


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": 5001}, "10,002 runs are more than the limit"),
        ({"vary": {"seed": [1, 2]}}, "number of seeds"),
        ({"vary": {"method": "ppo"}}, "list of one or more"),
        ({"vary": {"method": ["ppo", "PPO"]}}, "Two settings are the same"),
        ({"vary": {"metod": ["ppo"]}}, "Did you mean 'method'"),
        ({"vary": {"opponents": ["master", "smrat"]}}, "Did you mean 'smart'"),
        ({"against": "mastr"}, "Did you mean 'master'"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_trained(tmp_path, changes, words):
    with pytest.raises(InputError, match=words):
        sweep(out=tmp_path / "sweep", **GRID | {"overrides": SHARED} | changes)
    assert not list(tmp_path.iterdir())
