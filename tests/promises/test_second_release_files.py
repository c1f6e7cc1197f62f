"""Files as the second release wrote them, read by public names. Add to these; never change them."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from sb3_contrib import MaskablePPO

from dominoes_agents import load, trained_rules
from dominoes_env import Game, Rules
from dominoes_training import MoveScoringPolicy, advise, exploitability, review, sweep, train
from dominoes_training.arena import read_records, replay

DATA = Path(__file__).parents[1] / "data"
SMALL = {"steps": 512, "checkpoints": 2, "method": "rollouts", "selection.matches": 10}
SWEEP = {
    "overrides": SMALL | {"hidden": [2]},
    "vary": {"opponents": ["smart", {"master": 1, "past": 1}]},  # a plain name, and a hashed one
    "matches": 20,
}
# Two, since capicua cannot go with a spinner.
FURTHER_RULES = {
    "spinner": Rules(
        players=3, hand_size=5, target_score=60, scoring="fives", spinner=True, draw_limit=2,
        reserve=2,
    ),
    "capicua": Rules(
        players=4, draw=False, blocked_score="rivals", teams=True, target_score=150,
        blocked_by="hand", all_pips=True, capicua=25,
    ),
}  # fmt: skip
RESULTS = {
    "advice": lambda: advise("6-1 4-4 3-0 2-2 5-0 1-0", "6-6, 6-3", scores=(10, 20), budget=100),
    "exploitability": lambda: exploitability("master", rules="tiny"),
    "review": lambda: review(DATA / "review-v1.jsonl", budget=100),
}


def stored(name):
    return json.loads((DATA / name).read_text())


def shape(value, path=""):
    """Each key's path with each type that it has. A null says nothing about the type."""
    found = {(path, "present")} | ({(path, type(value).__name__)} if value is not None else set())
    if isinstance(value, dict):
        return found.union(*(shape(each, f"{path}.{key}") for key, each in value.items()))
    if isinstance(value, list):
        return found.union(*(shape(each, f"{path}[]") for each in value))
    return found


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.safetensors")}


def first_choices(rules):
    """The views of a match's first twelve turns that have more than one legal action."""
    game, views = Game(rules, seed=1), []
    while len(views) < 12 and game.winner is None:
        if len(game.legal_actions()) > 1:
            views.append(game.view(game.turn))
        game.step(game.legal_actions()[-1])
    return views


@pytest.fixture
def swept(tmp_path, monkeypatch):
    """A sweep that was finished with one seed, and then stopped halfway through a second's run."""
    monkeypatch.chdir(tmp_path)
    [folder] = shutil.copytree(DATA / "sweep-v1", Path("runs")).iterdir()
    return folder


def test_sweep_folder_version_1_is_found_again_and_not_trained_again(swept):
    before, expected, told = contents(swept), json.loads((swept / "sweep.json").read_text()), []
    header = (swept / "sweep.csv").read_text().splitlines()[0]
    found = sweep(seeds=1, progress=lambda *steps: told.append(steps), **SWEEP)
    assert (found.path, told, contents(swept)) == (swept, [], before)
    today = json.loads((swept / "sweep.json").read_text())
    assert shape(expected) <= shape(today)
    assert [(each["name"], each["win_rate"]) for each in today["results"]] == [
        (each["name"], each["win_rate"]) for each in expected["results"]
    ]
    assert set(header.split(",")) <= set((swept / "sweep.csv").read_text().split()[0].split(","))


def test_sweep_folder_version_1_goes_on_from_its_last_checkpoints(swept):
    kept = {path: data for path, data in contents(swept).items() if "checkpoints" in path.parts}
    told = []
    found = sweep(seeds=2, progress=lambda trained, _: told.append(trained), **SWEEP)
    assert (found.path, told) == (swept, [1536, 1792, 2048])
    assert kept.items() < contents(swept).items()


@pytest.mark.parametrize("name", RESULTS)
def test_json_version_1_keeps_every_key_and_its_type(name):
    expected, today = stored(f"{name}-v1.json"), json.loads(RESULTS[name]().to_json())
    assert shape(expected) - shape(today) == set()
    for key in ("format", "version"):
        assert today[key] == expected[key]


def test_several_exploitabilities_keep_every_key_and_its_type(command):
    agents = "master", "smart", "--group", "scripted=master,smart"
    _, printed, _ = command("exploitability", *agents, "--rules", "tiny", "--json")
    expected, today = stored("exploitabilities-v1.json"), json.loads(printed)
    assert shape(expected) - shape(today) == set()
    assert (today["format"], today["version"]) == (expected["format"], 1)


def test_masters_exploitability_is_as_stored():
    expected = stored("exploitability-v1.json")["points"]
    assert RESULTS["exploitability"]().points == pytest.approx(expected)


@pytest.mark.parametrize("name", FURTHER_RULES)
class TestTheFurtherRuleFields:
    def test_in_a_rules_file(self, name):
        assert Rules.resolve(DATA / f"further-rules/{name}/rules.toml") == FURTHER_RULES[name]

    def test_in_match_records(self, name):
        records = list(read_records(DATA / f"further-rules/{name}/matches.jsonl"))
        assert {record.rules for record in records} == {FURTHER_RULES[name]}
        scores = [[list(move.scores) for move in replay(each) if move.result] for each in records]
        assert scores == stored(f"further-rules/{name}/expected.json")["scores"]

    def test_in_a_checkpoint(self, name):
        path = DATA / f"further-rules/{name}/run/best.safetensors"
        rules = trained_rules(path)
        assert rules == FURTHER_RULES[name]
        bot, expected = load(path, rules), stored(f"further-rules/{name}/expected.json")["chances"]
        for view, chances in zip(first_choices(rules), expected, strict=True):
            assert list(bot.probabilities(view).values()) == pytest.approx(chances, abs=1e-4)

    def test_in_a_run_folder(self, name, tmp_path):
        folder = shutil.copytree(DATA / f"further-rules/{name}/run", tmp_path / "run")
        [before] = stored(f"further-rules/{name}/run/run.json")["history"]
        run = train(out=folder, resume=True, overrides={"steps": 512})
        first, last = run.history
        assert (first.steps, first.win_rate, last.steps) == (256, before["win_rate"], 512)
        assert trained_rules(run.checkpoint) == FURTHER_RULES[name]


def test_a_zip_of_the_move_scoring_policy_plays_the_same_moves():
    path, expected = DATA / "move-scoring-policy.zip", stored("move-scoring-policy.json")
    with zipfile.ZipFile(path) as archive:
        named = json.loads(archive.read("data"))["policy_class"]["__module__"]
    assert named == "dominoes_training.trainer.policy"
    rules = trained_rules(path)
    assert rules == Rules.preset("block-2p")
    views = first_choices(rules)
    assert list(load(path, rules).act_batch(views)) == expected

    model = MaskablePPO.load(path, device="cpu")  # which imports the policy by that name
    assert isinstance(model.policy, MoveScoringPolicy)
    assert [
        model.predict(view.observation(), action_masks=view.action_mask(), deterministic=True)[0]
        for view in views
    ] == expected
