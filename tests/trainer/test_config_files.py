"""Rules files and configs, as people save them."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import given, settings

from dominoes_env import InputError, Rules
from dominoes_env.checks.files import shipped_files
from dominoes_training.trainer.config import Config, override, parse_assignments, read_config
from tests.strategies import damaged

RULES = 'preset = "draw-3p"\ntarget_score = 1000\nblocked_tie = "fewer-tiles"\n'
CONFIG = 'rules = "block-2p"\nsteps = 1000000\nmethod = "rollouts"\n[ppo]\nn_envs = 8\n'
SAVED_AS = [
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.encode("utf-16-be"),
    lambda text: text.upper().encode(),
    lambda text: text.replace("_", "-").encode(),
    lambda text: text.replace("-", "_").encode(),
    lambda text: text.replace("1000000", "1e6").replace("1000\n", "1e3\n").encode(),
    lambda text: text.replace("1000000", '"1_000_000"').replace("1000\n", '"1_000"\n').encode(),
]


@pytest.mark.parametrize("save", SAVED_AS)
def test_every_way_of_saving_reads_the_same(tmp_path, save):
    path = tmp_path / "mes règles.toml"
    path.write_bytes(save(RULES))
    assert Rules.resolve(path) == Rules.preset(
        "draw-3p", target_score=1000, blocked_tie="fewer-tiles"
    )
    path.write_bytes(save(CONFIG))
    assert read_config(path) == Config(
        rules="block-2p", steps=10**6, method="rollouts", ppo={"n_envs": 8}
    )


def test_paths_are_relative_to_the_config_and_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "my configs").mkdir()
    (tmp_path / "my configs/règles.toml").write_text(RULES)
    text = 'rules = "règles.toml"\nstart_from = "../Old Run"\nopponents = {"~/B.zip" = 1, Self = 1}'
    (tmp_path / "my configs/a.toml").write_text(text, encoding="utf-8")
    config = read_config("~/my configs/a.toml")
    assert config.rules.players == 3
    assert config.start_from == str(tmp_path / "Old Run")
    assert config.opponents == {str(tmp_path / "B.zip"): 1, "self": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stesp = 5", "Unknown key 'stesp'. Did you mean 'steps'"),
        ("[ppo]\nn_env = 5", "ppo: Unknown key 'n_env'. Did you mean 'n_envs'"),
        ("[rules]\nplayer = 3", "rules: Unknown rule 'player'. Did you mean 'players'"),
        ('rules = "clasic-duel"', "Did you mean 'classic-duel'"),
        ("steps = 5\nSTEPS = 6", "'steps' is given twice"),
        ('steps = "1,000"', "steps: it must be a whole number"),
        ('steps = "1.000"', "steps: it must be a whole number"),
        ("steps = 1.000", "steps: it must be a whole number"),
        ("steps = 1.5", "steps: it must be a whole number"),
        ("steps = true", "steps: it must be a whole number"),
        ("steps = 1e99", "from 1 to 10,000,000,000,000"),
        ("hidden = [100000]", "hidden.0: .* 1 to 1,024"),
        ("version = 2\nnew_key = 1", "newer"),
        ("[rules]\nversion = 2\nspinner = true", "newer"),
        ("# nothing", "sets nothing"),
        ("steps =\u00a05", r"line is 'steps =\\xa05'"),
        ('[ppo]\ngae_lambda = "0.8"', "without quotes"),
        ("[ppo]\nn_envs = 1\nn_steps = 3\nbatch_size = 2", "batch of one"),
        ("[ppo]\nentropy = nan", "ppo.entropy"),
        ("opponents = {master = 0}", "weight above 0"),
        ("opponents = {master = 1, Master = 2}", "twice"),
        ('opponents = ["master"]', "table of weights"),
        ("steps = ", "not valid TOML"),
        ("#" * 2**21, "larger than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_the_file_the_key_and_the_cause(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=rf"a\.toml: .*{message}"):
        read_config(tmp_path / "a.toml")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(damaged(RULES.encode()), damaged(shipped_files("train")["default"].read_bytes()))
def test_damage_gives_a_clear_error_or_valid_settings(tmp_path_factory, rules, config):
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    with contextlib.suppress(InputError):
        path.write_bytes(rules)
        assert 2 <= Rules.resolve(path).players <= 4
    with contextlib.suppress(InputError):
        path.write_bytes(config)
        assert read_config(path).steps >= 1


def test_set_takes_toml_or_plain_text():
    assignments = ["PPO.N-Envs=1e2", "rules=draw-3p", "rules.target_score=50", "hidden=[8, 8]"]
    config = override(Config(), parse_assignments([*assignments, "opponents.self=2"]))
    assert (config.ppo.n_envs, config.hidden) == (100, (8, 8))
    assert config.rules == Rules.preset("draw-3p", target_score=50)
    assert config.opponents == {"master": 1, "self": 2}
    for bad, message in [
        ("steps", "KEY=VALUE"),
        ("seed.x=1", "single"),
        ("ppo.x=1", "Unknown"),
        ("steps=100.000", "whole"),
    ]:
        with pytest.raises(InputError, match=message):
            override(Config(), parse_assignments([bad]))


def test_settings_are_judged_together_and_a_preset_starts_afresh(tmp_path):
    teams = override(Config(), {"rules.teams": True, "rules.players": 4})
    assert teams.rules == Rules(players=4, teams=True)
    assert override(Config(), {"rules.preset": "partners"}).rules.name == "partners"
    paths = override(Config(), dict.fromkeys(["opponents", "start_from"], tmp_path))
    assert (paths.opponents, paths.start_from) == ({str(tmp_path): 1}, str(tmp_path))


def test_a_network_is_held_by_its_name_and_may_be_given_by_its_number():
    given = [Config(network=each, method="rollouts").network for each in (1, "2", "Hand_Reader")]
    assert given == ["move-scorer", "hand-reader", "hand-reader"]


def test_the_shipped_files_are_valid_and_default_holds_the_defaults():
    assert {name for name in shipped_files("train") if read_config(name) == Config()} == {"default"}
    rules = [Rules.resolve(path) for path in Path("configs/rules").iterdir()]
    assert {each.max_pip for each in rules} == {3, 4, 9}
    with pytest.raises(InputError, match="Did you mean 'self-play'"):
        read_config("selfplay")
