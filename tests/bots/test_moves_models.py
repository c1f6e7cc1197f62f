"""One model in the `moves` encoding, played live, as a zip and as an ONNX file."""

import json

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from sb3_contrib import MaskablePPO

from dominoes_agents import load
from dominoes_env import InputError, Layout, Rules, View, Views, action_name
from dominoes_training import benchmark, evaluate, exploitability, make_vec_env
from dominoes_training.serving import Server
from tests.arena.test_exploitability import by_search
from tests.playing import positions


def exported(model, path, **metadata):
    """Write the actor of a model without hidden layers, as torch would, but at once."""
    layer = model.policy.action_net
    weights = [
        numpy_helper.from_array(each.numpy(force=True), name)
        for name, each in layer.named_parameters()
    ]
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["obs", "weight", "bias"], ["logits"], transB=1)],
        "actor",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, ["N", layer.in_features])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["N", layer.out_features])],
        weights,
    )
    saved = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)])
    helper.set_model_props(saved, {f"dominoes-{key}": value for key, value in metadata.items()})
    onnx.save(saved, path)
    return str(path)


def three_forms(folder, rules, encoding="moves"):
    env = gymnasium.make("dominoes_agents:Dominoes-v1", rules=rules, encoding=encoding)
    model = MaskablePPO("MlpPolicy", env, n_steps=64, seed=0, policy_kwargs={"net_arch": []})
    with torch.no_grad():
        model.policy.action_net.weight *= 300  # a fresh policy is all but uniform
    model.save(folder / "model.zip")
    file = exported(model, folder / "model.onnx", rules=rules, encoding=encoding)
    return [model, str(folder / "model.zip"), file]


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    return three_forms(tmp_path_factory.mktemp("moves"), "classic-duel")


def turns(rules):
    return Views.of([game.view(game.turn) for game in positions(rules, 0)])


class ByHand:
    """A model's own `predict` and distribution, read through a single view's listed moves."""

    def __init__(self, model, rules):
        self.model, self.rules, self.known = model, Rules.resolve(rules), {}

    def inputs(self, view):
        return view.observation(encoding="moves"), view.action_mask(encoding="moves") == 1

    def act(self, view):
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        if (key := view.key()) not in self.known:
            seen, mask = self.inputs(view)
            action, _ = self.model.predict(seen, action_masks=mask, deterministic=True)
            self.known[key] = view.listed_actions[action]
        return self.known[key]

    def probabilities(self, view):
        seen, mask = self.inputs(view)
        [odds] = self.model.policy.get_distribution(
            torch.tensor(seen)[None], mask
        ).distribution.probs
        return dict(zip(view.listed_actions, odds.tolist(), strict=False))


@pytest.mark.parametrize("rules", ["classic-duel", "fives-partners"])
def test_every_form_makes_the_models_own_moves(tmp_path, rules):
    forms, views = three_forms(tmp_path, rules), turns(rules)
    own = ByHand(forms[0], rules)
    moves, chances = list(map(own.act, views)), np.zeros((len(views), views.rules.num_actions))
    for row, given in zip(chances, map(own.probabilities, views), strict=True):
        row[list(given)] = list(given.values())
    assert any(move != view.listed_actions[0] for move, view in zip(moves, views, strict=True))
    for agent in (load(each, rules) for each in forms):
        assert agent.about.encoding == "moves"
        assert agent.act_batch(views).tolist() == [agent.act(view) for view in views] == moves
        assert agent.probabilities_batch(views) == pytest.approx(chances, abs=1e-4)


@pytest.mark.slow
def test_its_exact_exploitability_equals_a_plain_search(tmp_path):
    forms = three_forms(tmp_path, "tiny")
    expected = by_search(ByHand(forms[0], "tiny"), False)
    for found in map(exploitability, forms):
        assert (found.exact, found.points) == (True, pytest.approx(expected))


@pytest.mark.parametrize("sample", [False, True])
def test_every_form_scores_alike_in_the_arena(forms, sample):
    report = evaluate(forms, "casual", matches=20, sample=sample)
    assert len({(each.win_rate, each.points_per_round) for each in report.results}) == 1
    assert len(report.results) == len(set(report.sha256.values()) - {None}) == 3


def test_the_benchmark_names_its_encoding(forms):
    found = [json.loads(benchmark("duel-v1", each, matches=8).to_json()) for each in forms]
    assert {(each["encoding"], each["score"]) for each in found} == {("moves", found[0]["score"])}


@pytest.mark.parametrize("encoding", ["plain", "moves"])
def test_it_is_an_opponent_for_a_learner_in_either_encoding(forms, encoding):
    def played(opponent):
        envs = make_vec_env(8, seed=0, encoding=encoding, opponents={opponent: 3, "casual": 1})
        envs.reset()
        for _ in range(12):
            envs.step(envs.action_masks().argmax(1))
        return envs.history().tolist()

    assert played(forms[0]) == played(forms[1]) == played(forms[2]) != played("master")


def test_serve_answers_with_plain_moves(forms):
    hand, moves = ["3-5", "6-1", "4-3", "2-2", "0-0", "1-0"], ["6-6", "6-3"]
    view = View.from_moves("classic-duel", hand, moves)
    question = json.dumps({"id": 1, "rules": "classic-duel", "hand": hand, "moves": moves}).encode()
    for file in forms[1:]:
        answer = json.loads("".join(Server(file, None, 0, sample=False).answers([question])))
        assert answer["move"] == action_name(ByHand(forms[0], "classic-duel").act(view))


def test_an_onnx_file_without_metadata_is_told_by_its_shapes(forms, tmp_path):
    agent, views = load(exported(forms[0], tmp_path / "bare.onnx")), turns("classic-duel")
    assert agent.about.encoding == "moves"
    assert agent.act_batch(views).tolist() == load(forms[0]).act_batch(views).tolist()


@pytest.mark.parametrize(
    ("real", "stated"), [("moves", "plain"), ("plain", "moves"), ("moves", "list")]
)
def test_a_model_for_the_other_encoding_is_refused_with_both_names(tmp_path, real, stated):
    model = three_forms(tmp_path, "classic-duel", real)[0]
    with pytest.raises(InputError, match=r"a\.onnx: (?=.*plain)(?=.*moves)"):
        load(exported(model, tmp_path / "a.onnx", encoding=stated))


def test_a_wrapper_that_hides_the_encoding_changes_nothing(forms, tmp_path):
    space = Layout(encoding="moves").space()
    bare = gymnasium.spaces.Box(space.low, space.high)
    env = gymnasium.make("dominoes_agents:Dominoes-v1")
    model = MaskablePPO("MlpPolicy", gymnasium.wrappers.TransformObservation(env, np.copy, bare))
    model.save(tmp_path / "a.zip")
    assert load(model).about.encoding == load(tmp_path / "a.zip").about.encoding == "moves"
