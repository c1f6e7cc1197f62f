"""What a week of experiments brings: requeued jobs, failing runs, and settings that do nothing."""

import csv
import json
import os
import shutil
import sys
import warnings
from pathlib import Path
from unittest.mock import Mock

import pytest
from stable_baselines3.common import env_util

from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import InputError, Rules
from dominoes_training import arena, exploitability, make_vec_env, sweep, train
from dominoes_training import files as writing
from dominoes_training.workers import WorkerDied
from tests.promises.test_second_release_files import DATA, SWEEP
from tests.trainer.test_train import contents, weights

QUICK = {"method": "rollouts", "steps": 128, "checkpoints": 2, "selection.matches": 2}
SETS = [f"--set={key}={value}" for key, value in QUICK.items()]


def swept(out, vary=None, seeds=1, overrides=QUICK, **more):
    return sweep(out=out, seeds=seeds, vary=vary, overrides=overrides, matches=4, **more)


def untrained(done, planned):
    raise AssertionError("it was trained again")


@pytest.fixture(autouse=True)
def no_plot(request, monkeypatch):
    """Which takes longer than the training."""
    if "plot" not in request.node.name:
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)


def test_one_command_serves_a_job_at_its_start_after_a_stop_and_when_done(command, tmp_path):
    whole, out = train(out=tmp_path / "whole", overrides=QUICK), tmp_path / "job"
    train(out=out, overrides=QUICK, resume=True, callback=lambda saved: False)
    for _ in range(2):
        status, _, err = command("train", *SETS, "--out", out, "--resume")
        assert (status, weights(out)) == (0, weights(whole.path))
    assert "no run yet" not in err
    (tmp_path / "killed").mkdir()
    (tmp_path / "killed/.config.toml.partial").touch()
    status, _, err = command("train", *SETS, "--out", tmp_path / "killed", "--resume")
    assert (status, "holds no run yet, so one begins" in err) == (0, True)
    assert command("train", *SETS, "--out", tmp_path, "--resume")[0] == 2  # it has other files


def test_a_resume_is_exact_with_the_opponents_in_another_order(tmp_path):
    one, other = ({"opponents": dict.fromkeys(names, 1)} for names in
                  (["casual", "master"], ["master", "casual"]))  # fmt: skip
    whole = train(out=tmp_path / "whole", overrides=QUICK | one)
    train(out=tmp_path / "run", overrides=QUICK | one, callback=lambda saved: False)
    train(out=tmp_path / "run", overrides=other, resume=True)
    swept(tmp_path / "sweep", overrides=QUICK | one)
    [result] = swept(tmp_path / "sweep", overrides=QUICK | other, progress=untrained).results
    assert weights(tmp_path / "run") == weights(Path(result.runs[0].path)) == weights(whole.path)


def test_the_same_threads_give_the_same_weights_and_a_change_of_them_warns(tmp_path):
    reader = QUICK | {"network": "hand-reader", "steps": 2048, "threads": 2}
    whole = train(out=tmp_path / "whole", overrides=reader)
    train(out=tmp_path / "same", overrides=reader, callback=lambda saved: False)
    shutil.copytree(tmp_path / "same", tmp_path / "other")
    with warnings.catch_warnings(action="error"):
        assert weights(train(out=tmp_path / "same", resume=True).path) == weights(whole.path)
    with pytest.warns(UserWarning, match="threads changes from 2 to 1.*other weights"):
        train(out=tmp_path / "other", resume=True, overrides={"threads": 1})


def test_a_failed_run_is_in_the_table_and_the_plot_and_the_rest_go_on(command, tmp_path):
    arguments = "sweep", *SETS, "--seeds", 2, "--matches", 4, "--out", tmp_path
    with pytest.warns(UserWarning, match="seed-. failed, and the sweep goes on"):
        status, out, err = command(*arguments, "--vary", "rollouts.learning_rate=1e6,0.01")
    assert (status, "Failed runs: 2" in err) == (1, True)
    assert (out.count("Training diverged"), "(2 failed)" in out) == (2, True)
    bad, good = json.loads((tmp_path / "sweep.json").read_text())["results"]
    assert (bad["win_rate"], bad["runs"], len(good["runs"]), good["failures"]) == (None, [], 2, [])
    assert [each["seed"] for each in bad["failures"]] == [0, 1]
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert [(row["runs"], row["failed"], row["error"][:17]) for row in rows] == [
        ("0", "2", "Training diverged"),
        ("2", "0", ""),
    ]
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore:.*the sweep goes on")
def test_whatever_ends_one_run_ends_no_other_and_it_is_tried_again(tmp_path, monkeypatch):
    def out_of_memory(path):
        raise MemoryError("of the GPU")

    with monkeypatch.context() as patch:
        patch.setattr("dominoes_training.trainer.sweeps.train_to_next_checkpoint", out_of_memory)
        assert [each.error for each in swept(tmp_path).failures] == ["MemoryError: of the GPU"]
        patch.setattr(
            "dominoes_training.trainer.sweeps._train_on_worker", Mock(side_effect=WorkerDied("x"))
        )
        assert [each.error for each in swept(tmp_path, seeds=2).failures] == ["x", "x"]
    assert swept(tmp_path, seeds=2).failures == ()
    assert len(swept(tmp_path, seeds=2, against="tests.arena.bots:broken").failures) == 2
    (tmp_path / "base/seed-0/best.safetensors").write_bytes(b"")
    [result] = swept(tmp_path, seeds=2).results
    assert ([each.seed for each in result.failures], result.ci95) == ([0], None)
    assert result.win_rate == result.runs[0].win_rate


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"opponents": ["master", "search"]}, 'opponents=search: .*Use method = "ppo"'),
        ({"start_from": ["learned", "learned:2"]}, "needs network"),
        ({"start_from": ["learned", "gone.safetensors"]}, "cannot be read"),
        ({"method": ["rollouts", "ppo"], "ppo": [{"n_envs": 2**20, "n_steps": 2**16}]}, "GiB"),
        ({"selection.by": ["win-rate", "exploitability"]}, "selection.by"),
        ({"rules.hand_size": [7, 1]}, "no seat has a choice"),
        ({"device": ["cpu", "cuda"]}, "finds no GPU"),
    ],
)
def test_what_is_known_to_fail_is_refused_before_any_training(tmp_path, monkeypatch, vary, message):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(InputError, match=message):
        swept(tmp_path / "sweep", vary, overrides={k: QUICK[k] for k in QUICK if k not in vary})
    assert not list(tmp_path.iterdir())


def test_a_finished_sweep_no_longer_needs_what_it_started_from(tmp_path):
    start = Path(shutil.copy(WEIGHTS / "learned-1/classic-duel.safetensors", tmp_path))
    swept(tmp_path / "sweep", overrides=QUICK | {"start_from": start})
    start.unlink()
    assert not swept(tmp_path / "sweep", overrides=QUICK | {"start_from": start}).failures


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"PPO.N-Envs": 512}, 'ppo.n_envs has no effect with method = "rollouts"'),  # the default
        ({"ppo": {"entropy": 0}}, "ppo.entropy has no effect"),
        ({"method": "ppo", "rollouts.batch_size": 8}, "rollouts.batch_size has no effect"),
        ({"rules": "block-2p", "rules.draw_limit": 1}, "draw_limit .* with rules.draw = false"),
        ({"rules.blocked_by": "hand"}, "rules.blocked_by has no effect"),
        ({"rules.target_score": 50, "rules": "block-2p"}, "target_score is never used: the later"),
    ],
)
def test_a_setting_that_is_not_read_is_refused(tmp_path, changes, message):
    for start in (swept, train):
        with pytest.raises(InputError, match=message):
            start(out=tmp_path / "out", overrides=QUICK | changes)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "changes",
    [
        {"rollouts.batch_size": 64, "rules.reserve": 2},
        {"rules": ["block-2p", "draw-2p"], "rules.draw_limit": 1},
        {"rules": Rules(draw=False, reserve=2)},  # whole rules, as an agent may bring them
    ],
)
def test_a_setting_that_some_part_reads_is_taken(tmp_path, changes):
    assert train(out=tmp_path, overrides=QUICK | changes).history


def test_a_files_unread_key_is_refused_unless_an_override_made_it_so(tmp_path):
    (config := tmp_path / "a.toml").write_text("[ppo]\nn_envs = 8")
    own = train(config, out=tmp_path / "a", overrides=QUICK).path / "config.toml"
    assert weights(train(own, out=tmp_path / "b").path) == weights(own.parent)
    config.write_text('method = "rollouts"\n[ppo]\nn_envs = 8')
    with pytest.raises(InputError, match=r"ppo\.n_envs has no effect"):
        train(config, out=tmp_path / "c", overrides=QUICK)


def test_a_sweep_refuses_to_compare_equal_runs_but_a_stored_one_goes_on(tmp_path, monkeypatch):
    rates = {"ppo.learning_rate": [0.001, 0.1]}
    swept(tmp_path / "a")
    with pytest.raises(InputError, match=r"ppo\.learning_rate has no effect"):
        swept(tmp_path / "a", rates)
    with pytest.raises(InputError, match="set for steps is never used: varying steps replaces it"):
        swept(tmp_path / "a", {"steps": [128, 256]})
    with monkeypatch.context() as as_released:
        as_released.setattr("dominoes_training.trainer.sweeps.require_read", Mock())
        swept(tmp_path / "b", rates)
    assert not swept(tmp_path / "b", rates, progress=untrained).failures
    assert train(out=next(tmp_path.glob("b/*/seed-0")), resume=True).history


@pytest.mark.parametrize("name", ["sweep.csv", "sweep.json", "sweep.png"])
def test_a_sweep_leaves_alone_a_file_that_no_sweep_wrote(tmp_path, name):
    (mine := tmp_path / name).write_text("name,notes")
    with pytest.raises(InputError, match="never overwritten"):
        swept(tmp_path, progress=untrained)
    mine.unlink()
    with pytest.raises(InputError, match="never overwritten") as refused:
        swept(tmp_path, progress=lambda *_: mine.write_text("name,notes"))
    assert (mine.read_text(), len(refused.value.report.results[0].runs)) == ("name,notes", 1)


@pytest.mark.parametrize(("stop", "status"), [(KeyboardInterrupt, 130), (InputError("lost"), 2)])
def test_a_sweep_that_stops_prints_what_it_measured(command, tmp_path, monkeypatch, stop, status):
    first = arena.evaluate("smart", matches=4)
    swept(tmp_path, seeds=2)
    monkeypatch.setattr(arena, "evaluate", Mock(side_effect=[first, stop]))
    found, out, err = command("sweep", *SETS, "--seeds", 2, "--out", tmp_path)
    assert (found, out.split()[0], "not yet measured" in out) == (status, "classic-duel:", True)
    assert f" {100 * first.results[0].win_rate:.1f} " in out
    assert ("same command goes on" if status == 130 else "lost") in err


def test_an_experiment_written_in_another_way_is_not_trained_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = swept(None, {"rollouts.learning_rate": [0.01, 0.02], "hidden": [[2]]})
    assert first.path == Path("runs/sweep-a697b62c2e")  # in every release, whatever fields it adds
    Path("a.toml").write_text('hidden = [2]\nopponents = "Master"\n[ppo]\nn_envs = 3')
    for vary, more in [
        ({"hidden": [(2,)], "rollouts.learning_rate": (2e-2, 1e-2)}, {}),
        ({"Rollouts.Learning-Rate": [[0.01, 0.01], 0.02]}, {"config": "a.toml"}),
        ({"rollouts": [{"learning_rate": 0.01}, {"learning_rate": 0.02}], "hidden": [[2]],
          "opponents": [{"master": 3, "smart": 0}], "network": [1]}, {}),
    ]:  # fmt: skip
        again = swept(None, vary, progress=untrained, **more)
        assert again.path == first.path
        assert {r.runs[0].path for r in again.results} == {r.runs[0].path for r in first.results}
    assert swept(None, {"rollouts.learning_rate": [0.01], "hidden": [[2]]}).path != first.path


def test_a_sweep_of_the_second_release_is_found_by_what_it_holds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [root] = shutil.copytree(DATA / "sweep-v1", Path("runs")).iterdir()
    turned = SWEEP | {"vary": {"opponents": [{"past": 1, "master": 1}, {"smart": 1}]}}
    assert sweep(seeds=1, progress=untrained, **turned).path == root
    for other in (
        {"vary": {"opponents": ["smart"]}},
        {"overrides": SWEEP["overrides"] | {"seed": 1}},
    ):
        assert sweep(seeds=1, **SWEEP | other).path != root
    shutil.rmtree(root / "opponents=smart")
    (root / "sweep.json").unlink()  # as if it had been stopped before it came to that setting
    assert sweep(seeds=1, **SWEEP).path == root


def test_a_sweep_by_exploitability_has_it_in_the_table_and_the_plot(command, tmp_path):
    exact = "--set", "rules=tiny", "--set", "selection.by=exploitability"
    _, out, _ = command("sweep", *SETS, *exact, "--seeds", 2, "--matches", 4, "--out", tmp_path)
    [result] = json.loads((tmp_path / "sweep.json").read_text())["results"]
    points = [exploitability(run["path"]).points for run in result["runs"]]
    assert [min(dict(run["exploitability_curve"]).values()) for run in result["runs"]] == points
    assert result["exploitability"] == pytest.approx(mean := sum(points) / 2)
    reach = 12.7062 * abs(points[0] - points[1]) / 2
    assert result["exploitability_ci95"] == pytest.approx(
        [max(mean - reach, 0), mean + reach], 1e-4
    )
    assert f"{mean:.4f}" in out


@pytest.fixture
def held(monkeypatch):
    """How many more times each file cannot be replaced, as on Windows while it is open."""
    refusals, replace = {}, os.replace

    def windows_replace(source, target):
        if Path(target).exists() and refusals.get(name := Path(target).name):
            refusals[name] -= 1
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", windows_replace)
    return refusals


def test_a_brief_reader_of_any_file_is_waited_for(tmp_path, held):
    held |= dict.fromkeys(["run.json", "resume.safetensors"], 2)
    with warnings.catch_warnings(action="error"):
        train(out=tmp_path, overrides=QUICK)
    assert set(held.values()) == {0}


def test_a_lasting_reader_of_a_summary_ends_neither_a_run_nor_a_sweep(tmp_path, held, monkeypatch):
    monkeypatch.setattr(writing, "PATIENCE_SECONDS", 0, raising=False)
    held |= {"run.json": 2}
    with pytest.warns(UserWarning, match="run.json is .*open in another program"):
        train(out=tmp_path / "run", overrides=QUICK)
    assert len(json.loads((tmp_path / "run/run.json").read_text())["history"]) == 2
    swept(tmp_path / "sweep")
    held |= {"run.json": 99, "sweep.csv": 99}
    with pytest.warns(UserWarning, match="out of date"):
        [result] = swept(tmp_path / "sweep", seeds=2).results
    assert [len(run.curve) for run in result.runs] == [2, 2]
    held |= {"run.json": 0, "resume.safetensors": 99}
    before = contents(tmp_path / "run")[tmp_path / "run/resume.safetensors"]
    with pytest.raises(InputError, match=r"resume\.safetensors is .*open in another.*--resume"):
        train(out=tmp_path / "run", resume=True, overrides={"steps": 200})
    assert (tmp_path / "run/resume.safetensors").read_bytes() == before


@pytest.mark.parametrize(("platform", "typed"), [("linux", "'R&D 1'"), ("win32", '"R&D 1"')])
def test_the_resume_hint_is_quoted_for_the_shell(tmp_path, monkeypatch, platform, typed):
    def stop(saved):
        patch.setattr(sys, "platform", platform)
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as stopped:
        train(out="R&D 1", overrides=QUICK, callback=stop)
    assert str(stopped.value).endswith(f"dominoes-rl train --resume --out {typed}")


@pytest.mark.parametrize(
    "ask",
    [
        lambda env: env.metadata,  # where VecVideoRecorder finds the frames a second
        lambda env: env.get_attr("metadata"),
        lambda env: type(env.get_images()),
        lambda env: env.env_method("view", indices=-1) == env.env_method("view", indices=1),
        lambda env: [env.env_method("has_wrapper_attr", name) for name in ("view", "nothing")],
        lambda env: env.env_method("close"),
    ],
)
def test_wrappers_see_what_a_dummy_vec_env_shows(ask):
    ours = make_vec_env(2, render_mode="rgb_array")
    stock = env_util.make_vec_env("dominoes_agents:Dominoes-v0", 2)
    ours.reset(), stock.reset()
    assert ask(ours) == ask(stock)
    with pytest.raises(IndexError):
        ours.get_attr("rules", 2)
