"""Folders of zips or ONNX files as runs."""

from dataclasses import replace

import pytest
from sb3_contrib import MaskablePPO

from dominoes_agents import load
from dominoes_agents.loaders.specs import checkpoints_of, describe
from dominoes_env import InputError, Rules
from dominoes_training import evaluate, exploitability, make_vec_env
from tests.bots.test_moves_models import exported


def fill(folder, files):
    """Save another `tiny` model under each name. A zip records the steps that are given."""
    env = make_vec_env(rules="tiny", encoding="moves")
    for seed, (name, steps) in enumerate(files.items()):
        model = MaskablePPO("MlpPolicy", env, n_steps=64, seed=seed, policy_kwargs={"net_arch": []})
        model.num_timesteps = steps
        (folder / name).parent.mkdir(exist_ok=True)
        if name.endswith(".onnx"):
            exported(model, folder / name, rules="tiny")
        else:
            model.save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("files", "others", "steps"),
    [
        ({"a_9_steps.zip": 9, "a_10_steps.zip": 10}, ["seed1.zip", "a_9_steps.onnx"], [9, 10]),
        ({"ppo_1.zip": 500, "ppo_2.zip": 1000}, ["Dominoes-v1.zip", "._ppo_1.zip"], [500, 1000]),
        ({"500.zip": 500, "1000.zip": 500}, ["Dominoes-v10.zip"], [500, 1000]),
        ({"v2-step-090.onnx": 0, "v2-step-100.onnx": 0}, ["final.onnx"], [90, 100]),
    ],
)
def test_its_checkpoints_give_a_curve_under_their_own_rules(tmp_path, files, others, steps):
    fill(tmp_path, files | dict.fromkeys(others, 7))
    paths = [tmp_path / name for name in files]
    assert checkpoints_of(tmp_path) == list(zip(steps, paths, strict=True))
    curve, alone = evaluate(tmp_path, matches=8, checkpoints=True), evaluate(paths, matches=8)
    assert curve.rules == Rules.resolve("tiny")
    assert [each.steps for each in curve.results] == steps
    assert [each.points_per_round for each in curve.results] == [
        each.points_per_round for each in alone.results
    ]
    with pytest.raises(InputError, match=r"no best_model\.\w+\. .*--checkpoints"):
        load(tmp_path, "tiny")


def test_exploitability_gives_its_curve_without_a_best_model(tmp_path):
    fill(tmp_path, {"a_9_steps.zip": 9, "a_10_steps.zip": 10})
    found = exploitability(tmp_path, checkpoints=True).checkpoints
    expected = [(n, exploitability(tmp_path / f"a_{n}_steps.zip").points) for n in (9, 10)]
    assert [(each.steps, each.points) for each in found] == expected


@pytest.mark.parametrize(
    ("files", "steps"),
    [
        ({"run/best_model.zip": 5, "run/a_9_steps.zip": 9, "run.zip": 10}, 9),
        ({"run/best_model/best_model.zip": 12, "run/a_9_steps.zip": 9}, 12),
        ({"run/best_model.zip": 5}, None),  # nothing shows how long the run was
        ({"run/best_model.onnx": 0, "run/a_9.onnx": 0}, 9),
        ({"run/model.onnx": 0}, None),
        ({"run.zip": 10, "run/a_9_steps.zip": 9}, 10),
    ],
)
def test_the_first_of_these_files_stands_for_the_folder(tmp_path, files, steps):
    (tmp_path / "run").mkdir()
    found = load(fill(tmp_path, files) / "run", "tiny").about
    assert found == replace(describe(tmp_path / "run").about, encoding="moves")
    assert (found.digest, found.steps) == (
        describe(tmp_path / next(iter(files))).about.digest,
        steps,
    )


def test_two_runs_in_one_folder_or_none_give_no_curve(tmp_path):
    with pytest.raises(InputError, match="no periodic checkpoints"):
        checkpoints_of(fill(tmp_path, {"best_model.zip": 1}))
    with pytest.raises(InputError, match=r"several runs, such as a_1_steps\.zip and b_2_steps"):
        checkpoints_of(fill(tmp_path, {"a_1_steps.zip": 1, "b_2_steps.zip": 2}))
