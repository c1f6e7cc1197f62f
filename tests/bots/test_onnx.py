"""ONNX files as agents."""

import hashlib
import json
import pickle

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper

from dominoes_agents import load, trained_rules
from dominoes_env import PRESETS, InputError, Layout, Rules, RulesWarning, Views
from dominoes_env.positions.view import real_choices
from dominoes_training import arena
from tests.playing import choices

VIEWS = Views.of(view for view in choices("classic-duel", 0) if len(real_choices(view)) > 1)
WEIGHTS = np.random.default_rng(0).normal(size=(179, 58)).astype("f4")


def linear(
    path,
    weights=WEIGHTS,
    *,
    name="observation",
    rows="N",
    more=(),
    rules=None,
    side=None,
    last="Identity",
):
    """`more` are further inputs, as (name, type, width), whose sums favour the higher ids."""
    inputs = [(name, TensorProto.FLOAT, len(weights)), *more]
    nodes = [helper.make_node("MatMul", [name, "w"], ["sum0"])]
    constants = {"w": weights}
    for i, (extra, _, width) in enumerate(more):
        constants[f"w{i}"] = np.outer(np.ones(width), np.arange(58) / 500).astype("f4")
        nodes += [
            helper.make_node("Cast", [extra], [f"cast{i}"], to=TensorProto.FLOAT),
            helper.make_node("MatMul", [f"cast{i}", f"w{i}"], [f"part{i}"]),
            helper.make_node("Add", [f"sum{i}", f"part{i}"], [f"sum{i + 1}"]),
        ]
    nodes.append(helper.make_node(last, [f"sum{len(more)}"], ["out"]))
    graph = helper.make_graph(
        nodes,
        "linear",
        [helper.make_tensor_value_info(each, kind, [rows, width]) for each, kind, width in inputs],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, key) for key, array in constants.items()],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    if rules is not None:
        helper.set_model_props(model, {"dominoes-rules": rules})
    if side is not None:
        [tensor] = model.graph.initializer
        onnx.external_data_helper.set_external_data(tensor, side)
        tensor.ClearField("raw_data")
    path.write_bytes(model.SerializeToString())
    return path


def softmax(logits, masks):
    odds = np.exp(logits - logits.max(1, keepdims=True), dtype=float) * masks
    return odds / odds.sum(1, keepdims=True)


class InPython:
    skip_forced = True

    def __init__(self, network):
        self.network = network

    def probabilities_batch(self, views):
        logits = self.network(torch.from_numpy(views.observations))
        return logits.masked_fill(torch.from_numpy(views.masks) == 0, -torch.inf).softmax(1)


def figures(report):
    return vars(report.results[0]) | {"agent": None}


@pytest.mark.slow
def test_what_torch_exports_by_default_plays_like_the_network_itself(tmp_path):
    torch.manual_seed(0)
    network = torch.nn.Sequential(
        torch.nn.Linear(179, 32), torch.nn.Tanh(), torch.nn.Linear(32, 58)
    )
    path, side = tmp_path / "model.onnx", tmp_path / "model.onnx.data"
    torch.onnx.export(network.eval(), (torch.zeros(1, 179),), path)
    for sample in (False, True):
        as_file, as_object = (
            arena.evaluate(each, matches=100, sample=sample, fresh_deals=False)
            for each in (path, InPython(network))
        )
        assert figures(as_file) == figures(as_object)
        assert as_file.policies[str(path)] == ("sampled" if sample else "greedy")
    assert side.stat().st_size > 179 * 32 * 4
    both = path.read_bytes() + side.read_bytes()
    assert as_file.sha256[str(path)] == hashlib.sha256(both).hexdigest()

    sent, expected = pickle.dumps(agent := load(path)), agent.act_batch(VIEWS).tolist()
    side.unlink()
    assert pickle.loads(sent).act_batch(VIEWS).tolist() == expected
    with pytest.raises(InputError, match=r"'model\.onnx\.data' cannot be read: No such file"):
        load(path)


@pytest.mark.parametrize("rows", ["N", 1, 7])
def test_it_gets_each_input_that_it_names_in_the_type_that_it_names(tmp_path, rows):
    turns = VIEWS.rules.longest_round
    more = [
        ("history_seats", TensorProto.INT32, turns),
        ("action_mask", TensorProto.BOOL, 58),
        ("history", TensorProto.INT64, turns),
    ]
    agent = load(linear(tmp_path / "a.ONNX", rows=rows, more=more))
    extra = VIEWS.history_seats.sum(1) + VIEWS.masks.sum(1) + VIEWS.history.sum(1)
    expected = softmax(
        VIEWS.observations @ WEIGHTS + np.outer(extra, np.arange(58) / 500), VIEWS.masks
    )
    assert agent.probabilities_batch(VIEWS) == pytest.approx(expected, abs=1e-4)
    assert agent.act_batch(VIEWS).tolist() == expected.argmax(1).tolist()


@pytest.mark.parametrize("last", ["Identity", "Softmax", "LogSoftmax"])
@pytest.mark.parametrize(
    ("name", "more"),
    [("masked_obs", ()), ("onnx::Gemm_0", ()), ("obs", [("action_masks", TensorProto.UINT8, 58)])],
)
def test_any_name_and_any_usual_output_give_the_models_policy(tmp_path, name, more, last):
    agent = load(linear(tmp_path / "a.onnx", name=name, more=more, last=last))
    extra = np.outer(VIEWS.masks.sum(1), np.arange(58) / 500) * len(more)
    expected = softmax(VIEWS.observations @ WEIGHTS + extra, VIEWS.masks)
    assert agent.probabilities_batch(VIEWS) == pytest.approx(expected, abs=1e-4)


def test_the_policy_need_not_be_the_first_output(tmp_path):
    model = onnx.load(path := linear(tmp_path / "a.onnx"))
    expected = load(path).act_batch(VIEWS).tolist()
    model.graph.node.append(helper.make_node("ReduceMax", ["out"], ["value"]))
    model.graph.output.insert(0, helper.make_tensor_value_info("value", TensorProto.FLOAT, None))
    onnx.save(model, path)
    assert load(path).act_batch(VIEWS).tolist() == expected


@pytest.mark.parametrize(
    ("rules", "name", "kind"),
    [
        ("fives-2p", "history", TensorProto.INT8),
        ("classic-duel", "history", TensorProto.UINT8),  # its padding is -1
        ("classic-duel", "history_seats", TensorProto.UINT64),
        ("classic-duel", "history_seats", TensorProto.BOOL),
    ],
)
def test_an_input_whose_type_would_change_its_values_is_refused(tmp_path, rules, name, kind):
    weights = np.zeros((Layout(rules).size, 58), "f4")
    more = [(name, kind, Rules.resolve(rules).longest_round)]
    with pytest.raises(InputError, match=f"input {name} is .* cannot hold the values from -1"):
        load(linear(tmp_path / "a.onnx", weights, more=more), rules)


def test_side_files_behind_links_must_stay_in_the_models_store(tmp_path):
    expected = load(linear(tmp_path / "whole.onnx")).act_batch(VIEWS).tolist()
    (blobs := tmp_path / "blobs").mkdir()
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "model.onnx").symlink_to(linear(blobs / "a", side="data"))
    (blobs / "b").write_bytes(WEIGHTS.tobytes())
    (snapshot / "data").symlink_to("../blobs/b")
    assert load(snapshot / "model.onnx").act_batch(VIEWS).tolist() == expected
    (blobs / "b").rename(tmp_path / "outside")
    (blobs / "b").symlink_to("../outside")
    with pytest.raises(InputError, match="must lie in the model's folder"):
        load(snapshot / "model.onnx")


def test_it_plays_on_threads_and_as_an_opponent(tmp_path, monkeypatch):
    path = linear(tmp_path / "a.onnx")
    alone = arena.evaluate(path, matches=60)
    monkeypatch.setattr("dominoes_training.arena.series.JOB_MATCHES", 6)
    assert figures(arena.evaluate(path, matches=60, workers=2)) == figures(alone)
    assert (alone.caution, load(path).skip_forced) == (None, True)
    envs = gymnasium.make_vec("dominoes_agents:Dominoes-v0", 8, opponents=str(path), threads=2)
    envs.reset(seed=0)
    for _ in range(20):
        envs.step(envs.action_masks().argmax(1))
    assert (envs.history() >= 0).sum() > 8


@pytest.mark.parametrize("rules", ["block-2p", json.dumps(PRESETS["block-2p"].to_dict())])
def test_its_metadata_gives_its_rules(tmp_path, rules):
    path = linear(tmp_path / "a.onnx", rules=rules)
    assert trained_rules(path) == arena.evaluate(path, matches=2).rules == PRESETS["block-2p"]
    with pytest.warns(RulesWarning):
        load(path, "draw-2p")
    assert trained_rules(linear(tmp_path / "b.onnx", rules="small")) == Rules.resolve("small")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"weights": WEIGHTS[:100]}, r"shape \(N, 100\), but classic-duel rules give \(N, 179\)"),
        ({"weights": WEIGHTS[:, :9]}, r"shape \(N, 58\).*shape \(8, 9\)"),
        ({"weights": WEIGHTS * np.nan}, "must give finite logits, but gave NaN"),
        ({"more": [("memory", TensorProto.FLOAT, 4)]}, "'memory'.*may take action_mask"),
        ({"more": [("history", TensorProto.INT64, 4)]}, r"history has the shape \(N, 4\)"),
        ({"rows": 10**9}, "past the limit"),
        ({"rules": "{"}, "dominoes-rules: '{' is not valid JSON"),
        ({"rules": "configs/rules/small.toml"}, "dominoes-rules: Unknown preset"),
        ({"rules": "partners"}, "layout"),
        ({"side": "../outside"}, "must lie in the model's folder"),
        ({"side": "link"}, "must lie in the model's folder"),
        ({"side": "short"}, "cannot run"),
        ({"side": "huge"}, "larger than the limit"),
    ],
)
def test_a_model_that_cannot_play_is_refused_with_what_was_expected(tmp_path, changes, message):
    (folder := tmp_path / "model").mkdir()
    (tmp_path / "outside").write_bytes(WEIGHTS.tobytes())
    (folder / "link").symlink_to(tmp_path / "outside")
    (folder / "short").write_bytes(b"1234")
    with (folder / "huge").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(InputError, match=message):
        load(linear(folder / "a.onnx", **changes))


@pytest.mark.parametrize("data", [b"", b"version https://git-lfs", None])
def test_a_file_that_is_no_model_is_refused(tmp_path, data):
    path = linear(tmp_path / "a.onnx")
    path.write_bytes(path.read_bytes()[:5000] if data is None else data)
    with pytest.raises(InputError, match="not an ONNX model"):
        load(path)
