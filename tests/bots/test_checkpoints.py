import contextlib
import json
import pickle
from itertools import pairwise

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings

from dominoes_agents import load
from dominoes_agents.networks.checkpoint import FORMAT, Checkpoint
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.move_scorer.inputs import describe_observations, feature_count
from dominoes_env import InputError, Rules, RulesWarning
from dominoes_env.engine.tiles import MAX_PLAYS
from dominoes_env.rules import empty_table
from tests.playing import choices
from tests.strategies import any_rules, damaged, seeds


def random_checkpoint(rules, hidden=(8,)):
    rng, widths = np.random.default_rng(0), [feature_count(rules), *hidden, 1]
    layers = tuple(
        (rng.normal(0, n**-0.5, (m, n)).astype("f4"), rng.normal(0, 0.3, m).astype("f4"))
        for n, m in pairwise(widths)
    )
    return Checkpoint(rules, Weights("move-scorer", {"scorer": layers}), 5)


GOOD = random_checkpoint(Rules()).to_bytes()


def edited(tensors=None, **changes):
    header = json.loads(GOOD[8 : 8 + int.from_bytes(GOOD[:8], "little")])
    about = json.loads(header["__metadata__"][FORMAT]) | changes
    tensors = safetensors.numpy.load(GOOD) | (tensors or {})
    return safetensors.numpy.save(tensors, {FORMAT: json.dumps(about)})


@pytest.mark.parametrize("hidden", [(), (5,), (64, 32), (33, 70, 3)])
@settings(max_examples=12, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_compiled_play_equals_numpy_on_the_observation(tmp_path_factory, hidden, rules, seed):
    checkpoint, path = random_checkpoint(rules, hidden), tmp_path_factory.mktemp("c") / "bot"
    path.write_bytes(checkpoint.to_bytes())
    bot = load(path, rules)
    for view in choices(rules, seed):
        actions = np.full((1, MAX_PLAYS), -1, np.int16)
        values = np.full((MAX_PLAYS, feature_count(rules)), np.nan, np.float32)
        arrays = view.observation()[None], view.action_mask()[None] != 0
        plays = describe_observations(empty_table(rules).reshape(1), *arrays, actions, values)
        values = values[:plays]
        for index, (weight, bias) in enumerate(checkpoint.weights.parts["scorer"]):
            values = (np.maximum(values, 0) if index else values) @ weight.T + bias
        chances = bot.probabilities(view)
        expected = np.exp(values[:, 0]) / np.exp(values).sum()
        assert [chances[a] for a in actions[0, :plays]] == pytest.approx(expected, abs=1e-4)
        assert chances[bot.act(view)] == max(chances.values())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (GOOD[:5], "truncated"),
        (GOOD[:100], "truncated"),
        (GOOD[:-1], "truncated"),
        (pickle.dumps(list(range(20))), "another format"),
        (safetensors.numpy.save({"a": np.zeros(1)}), "not a dominoes checkpoint"),
        (edited(version=2), "newer than this release"),
        (edited(observation="v2-2p-double6"), "observation layout 'v2-2p-double6'"),
        (edited(architecture={"kind": "transformer"}), "unknown to this release"),
        (edited({"layers.0.bias": np.full(8, np.nan, "f4")}), "NaN"),
        (edited({"layers.0.bias": np.zeros(9, "f4")}), r"shape \(8,\)"),
        (GOOD[:-7] + bytes([GOOD[-7] ^ 1]) + GOOD[-6:], "do not match their checksum"),
        (edited(lineage={"steps": -1}), "lineage is damaged"),
        (edited(rules={"players": 9}), "players must be"),
        (edited(rules={"players": 2}), "rules lack hand_size"),
        (edited(padding="x" * 2**20), "header is larger than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_checkpoint_gets_its_cause(tmp_path, data, message):
    (tmp_path / "bot.safetensors").write_bytes(data)
    with pytest.raises(InputError, match=rf"bot\.safetensors: .*{message}"):
        load(tmp_path / "bot.safetensors")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**36)
    with pytest.raises(InputError, match="limit of 67,108,864 bytes"):
        load(tmp_path / "huge")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(damaged(GOOD, within=700))
def test_damage_gives_a_clear_error_or_a_bot_that_plays(tmp_path_factory, data):
    path, view = tmp_path_factory.getbasetemp() / "damaged", choices(Rules(), 0, rounds=1)[0]
    path.write_bytes(data)
    with contextlib.suppress(InputError):
        assert load(path).act(view) in view.legal_actions


def test_other_rules_warn_and_another_layout_is_refused(tmp_path):
    (tmp_path / "best.safetensors").write_bytes(GOOD)
    with pytest.warns(RulesWarning, match="draw False instead of True"):
        load(tmp_path, "block-2p")
    # The network's shapes do not depend on the set, so they agree here.
    with pytest.raises(InputError, match=r"layout v1-2p-double6.* v1-2p-double7"):
        load(tmp_path, Rules(max_pip=7))
