"""What a result says of an agent's training is what the agent's own file can show."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from dominoes_agents import load
from dominoes_agents.networks.checkpoint import Lineage, read_checkpoint
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import InputError
from dominoes_training import benchmark, scoreboard

DATA = Path(__file__).parents[1] / "data"
SHIPPED = read_checkpoint(WEIGHTS / "learned-1/classic-duel.safetensors")
FAIR = Lineage(512, True, {"master": None}, True, privileged=False, chosen_by=[])


def saved(path, like=SHIPPED, **changes):
    path.write_bytes(replace(like, lineage=replace(FAIR, **changes)).to_bytes())
    return path


def claims(agents, task="duel-v1", **stated):
    """The JSON's claims, which the scoreboard's row must repeat."""
    found = benchmark(task, agents, matches=2, **stated)
    [row] = [each for each in scoreboard(found).rows if not each.shipped]
    keys = "track", "steps_source", "encoding", "privileged", "selected"
    assert [json.loads(found.to_json())[key] for key in keys] == [vars(row)[key] for key in keys]
    assert ("training used" in row.notes) == (row.track == "neither")
    return row


@pytest.mark.parametrize(
    ("changes", "stated", "expected"),
    [
        ({"steps": 2_015_232}, None, ("2M", 2_015_232, "recorded")),
        ({"steps": 2_100_000}, 5, ("open", 2_100_000, "recorded")),
        ({}, 3_000_000, ("open", 3_000_000, "stated")),
        ({"counted": False}, None, ("open", None, "unknown")),
        ({"counted": False, "complete": False}, 600, ("open", 600, "stated")),
        ({"complete": False}, None, ("open", 512, "recorded")),
        ({"agents": {"Learned:1": None}}, None, ("neither", 512, "recorded")),
        ({"agents": {"search:50": None}}, None, ("neither", 512, "recorded")),
        ({"agents": {SHIPPED.digest: SHIPPED.digest}}, None, ("neither", 512, "recorded")),
    ],
)
def test_the_lineage_decides_the_track(tmp_path, changes, stated, expected):
    row = claims(saved(tmp_path / "bot", **changes), steps=stated)
    assert (row.track, row.steps, row.steps_source) == expected


def test_no_way_of_naming_a_checkpoint_changes_its_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    best = saved(tmp_path / "best.safetensors", agents={"learned": None})
    Path("link").symlink_to(best)
    for spec in (
        tmp_path,
        best.name,
        "link",
        shutil.copy(best, "copy"),
        load(best),
        "search:1@link",
    ):
        row = claims(spec, steps=1)
        assert (row.track, row.steps) == ("neither", 512)


def test_fewer_steps_than_a_file_shows_are_refused_and_a_shipped_network_stays_open(tmp_path):
    with pytest.raises(InputError, match="at least 512 steps, so steps cannot be 511"):
        claims(saved(tmp_path / "bot", counted=False), steps=511)
    assert claims("learned:2", "fives-v1", steps=2_000_000).track == "open"


def test_seeds_are_as_well_founded_as_the_weakest(tmp_path):
    def first(observations, masks):
        return masks.argmax(1)

    alone, mixed = claims(first), claims([saved(tmp_path / "bot"), first], steps=9)
    assert (alone.encoding, alone.steps_source, alone.privileged) == ("plain", "unknown", None)
    assert (mixed.encoding, mixed.steps_source, mixed.privileged) == ("own", "stated", None)
    assert (alone.track, mixed.track) == ("open", "2M")


@pytest.mark.parametrize(
    ("changes", "aids", "expected"),
    [
        ({}, None, (False, False)),
        ({"chosen_by": ["smart", "exploitability"]}, None, (False, False)),
        ({"chosen_by": ["master"], "privileged": True}, "none", (True, True)),
        ({"privileged": None, "complete": False}, None, (None, None)),
        ({"privileged": None, "complete": False}, "none", (False, False)),
        ({}, ["Selected"], (False, True)),
    ],
)
def test_stated_aids_add_to_the_recorded(tmp_path, changes, aids, expected):
    row = claims(saved(tmp_path / "bot", **changes), aids=aids)
    assert (row.privileged, row.selected) == expected


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("", ""), ("2M", 512, False, True)),
        (('method = "ppo"', 'method = "rollouts"'), ("open", None, True, True)),
        (('method = "ppo"', 'method = "ppo"\nstart_from = "/gone"'), ("open", None, None, None)),
        (('against = "master"', 'against = "learned"'), ("neither", 512, False, False)),
    ],
)
def test_an_older_run_is_judged_by_its_folder_and_its_files_are_open(tmp_path, edit, expected):
    run = shutil.copytree(DATA / "run-v1-ppo", tmp_path / "run")
    (run / "best.safetensors").write_bytes(replace(SHIPPED, steps=512).to_bytes())
    (run / "config.toml").write_text((run / "config.toml").read_text().replace(*edit))
    row, file = claims(run), claims(run / "best.safetensors")
    assert (row.track, row.steps, row.privileged, row.selected) == expected
    assert claims(run, steps=600).track == row.track
    assert (file.track, file.steps, file.steps_source) == ("open", None, "unknown")


def test_a_folder_of_zips_counts_the_whole_run(tmp_path):
    from sb3_contrib import MaskablePPO

    model = MaskablePPO("MlpPolicy", "dominoes_agents:Dominoes-v1", seed=0)
    model.num_timesteps = 500
    model.save(tmp_path / "best_model.zip")
    own = claims(tmp_path / "best_model.zip")
    assert (own.track, own.steps, own.encoding, own.selected) == ("2M", 500, "moves", None)
    assert (claims(tmp_path).track, claims(tmp_path, steps=10**6).track) == ("open", "2M")
    with pytest.raises(InputError, match="at least 500 steps"):
        claims(tmp_path, steps=1)
    shutil.copy(tmp_path / "best_model.zip", tmp_path / "rl_model_3000000_steps.zip")
    row = claims(tmp_path, steps=1)
    assert (row.track, row.steps, row.steps_source) == ("open", 3_000_000, "recorded")


def test_the_stored_run_with_a_lineage_counts_its_playouts():
    row = claims(DATA / "run-v2-lineage")
    assert (row.track, row.steps_source, row.privileged, row.selected) == (
        "2M",
        "recorded",
        True,
        True,
    )
    assert (
        row.steps == read_checkpoint(DATA / "run-v2-lineage/best.safetensors").lineage.steps > 400
    )
