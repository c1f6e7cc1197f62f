"""Choosing the best checkpoint by exploitability, and what a run records of its origins."""

import json
import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dominoes_agents import load
from dominoes_agents.networks.checkpoint import read_checkpoint, run_checkpoints
from dominoes_env import InputError
from dominoes_training import exploitability, train
from tests.promises.test_second_release_files import DATA

QUICK = {"method": "rollouts", "steps": 256, "checkpoints": 2, "selection.matches": 4}
EXACT = QUICK | {"rules": "tiny", "selection.by": "exploitability", "checkpoints": 4}


def about(run):
    return json.loads((run.path / "run.json").read_text())


def test_the_least_exploitable_checkpoint_is_the_best_everywhere(tmp_path):
    heard, overrides = [], EXACT | {"rollouts.learning_rate": [0.01, 0.5]}  # so the last is worse
    train(out=tmp_path, overrides=overrides, callback=lambda at: heard.append(at) or False)
    run = train(out=tmp_path, resume=True, callback=heard.append)
    points = [exploitability(path).points for _, path in run_checkpoints(tmp_path)]
    assert [each.exploitability for each in run.history] == points
    assert [each.exploitability for each in heard] == points
    assert [each.is_best for each in heard] == [
        p == min(points[: i + 1]) for i, p in enumerate(points)
    ]
    assert run.best != max(run.history, key=lambda each: (each.win_rate, each.steps))
    assert exploitability(tmp_path).points == run.best.exploitability == min(points) < points[-1]
    assert (about(run)["best_by"], about(run)["best"]) == ("exploitability", run.best.steps)
    assert [each["exploitability"] for each in about(run)["history"]] == points
    logged = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [e.value for e in logged.Scalars("selection/exploitability")] == pytest.approx(points)
    with pytest.raises(InputError, match="other settings for selection"):
        train(out=tmp_path, resume=True, overrides={"selection.by": "win-rate"})


def test_the_command_shows_what_it_chose_by(command, tmp_path):
    assignments = [f"--set={key}={value}" for key, value in EXACT.items()]
    _, out, err = command("train", *assignments, "--out", tmp_path)
    assert f"exploitability {exploitability(tmp_path).points:.4f} points a round" in out
    assert err.count("against master   exploitability") == 4


@pytest.mark.parametrize("rules", ["classic-duel", "block-3p", "block-2p"])
def test_rules_without_an_exact_figure_are_refused(tmp_path, rules):
    with pytest.raises(InputError, match=rf"selection\.by.*{rules}"):
        train(out=tmp_path / "run", overrides=EXACT | {"rules": rules})
    assert not list(tmp_path.iterdir())


def lineages(run):
    return [read_checkpoint(path).lineage for _, path in run_checkpoints(run.path)]


def test_a_checkpoint_remembers_all_that_went_into_it_after_those_runs_are_gone(tmp_path):
    def run(name, changes):
        return train(out=tmp_path / name, overrides=QUICK | changes)

    first = run("first", {"opponents": {"learned:1": 1, "smart": 0, "past": 1}})
    loose = shutil.copy(run_checkpoints(first.path)[0][1], tmp_path / "loose.safetensors")
    ppo = {"method": "ppo", "ppo.n_envs": 8, "ppo.n_steps": 16}
    second = run("second", ppo | {"start_from": loose, "selection.against": "smart"})
    before = lineages(first)[0].steps + 256
    assert lineages(second)[-1].steps == before > 128 + 256  # the playouts count
    third = run("third", {"start_from": second.path, "selection.against": f"search:1@{loose}"})
    files = [load(each).digest for each in (loose, second.path)]
    rival = run("rival", ppo | {"opponents": load(first.checkpoint), "checkpoints": 1})

    shutil.rmtree(first.path)
    shutil.rmtree(second.path)
    longer = train(out=third.path, resume=True, overrides={"steps": 300})
    found = lineages(longer)[-1]
    assert set(found.agents) == {"learned:1", "master", "smart", "search:1", *files}
    assert (found.counted, found.privileged) == (True, True)
    assert not found.complete  # `learned:1` does not show whom it met
    assert (found.chosen_by, about(longer)["lineage"]["earlier_steps"]) == (
        ["smart", "search:1"],
        before,
    )
    [met] = lineages(rival)
    assert (met.steps, met.privileged, met.chosen_by) == (256, False, [])
    assert "learned:1" in met.agents
    assert (
        tmp_path.name.encode() not in longer.checkpoint.read_bytes() + rival.checkpoint.read_bytes()
    )


def test_the_best_checkpoint_counts_the_whole_run_from_which_it_was_picked(tmp_path):
    overrides = EXACT | {"rollouts.learning_rate": [0.01, 0.5]}  # so the last is worse
    whole = train(out=tmp_path / "whole", overrides=overrides)
    assert whole.best != whole.history[-1]
    assert read_checkpoint(whole.checkpoint).lineage == lineages(whole)[-1]
    assert lineages(whole)[-1].chosen_by == ["exploitability"]
    for _ in whole.history:
        run = train(
            out=tmp_path / "run", overrides=overrides, resume=True, callback=lambda _: False
        )
    assert run.checkpoint.read_bytes() == whole.checkpoint.read_bytes()


def test_what_an_older_checkpoint_cannot_show_stays_unknown_in_its_heirs(tmp_path):
    old = shutil.copytree(DATA / "run-v2", tmp_path / "old")
    resumed = train(out=old, resume=True, overrides={"steps": 600})
    assert (lineages(resumed)[0], lineages(resumed)[-1].counted) == (None, False)
    assert lineages(resumed)[-1].steps > 600
    overrides = QUICK | {"rules": "block-2p", "opponents": run_checkpoints(old)[0][1]}
    rival = lineages(train(out=tmp_path / "rival", overrides=overrides))[-1]
    assert (rival.counted, rival.complete) == (True, False)


def test_the_stored_run_with_a_lineage_goes_on_counting(tmp_path):
    folder = shutil.copytree(DATA / "run-v2-lineage", tmp_path / "run")
    *_, before, last = lineages(train(out=folder, resume=True, overrides={"steps": 400}))
    assert last.steps > before.steps + 144
    assert (last.counted, last.complete, last.chosen_by) == (True, True, ["master"])


def test_the_stored_run_with_a_list_of_rules_goes_on_choosing_by_exploitability(tmp_path):
    folder = shutil.copytree(DATA / "run-v2-exploitability", tmp_path / "run")
    stored = json.loads((folder / "run.json").read_text())
    run = train(out=folder, resume=True, overrides={"steps": 300})
    assert about(run)["history"][:2] == stored["history"]
    assert about(run)["lineage"] == stored["lineage"]
    assert run.best.exploitability == pytest.approx(exploitability(folder).points)
