import contextlib
import hashlib
import io
import json
import pickle
import random
import warnings
import zipfile

import cloudpickle
import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO

from dominoes_agents import load
from dominoes_agents.loaders import sb3_zip
from dominoes_env import Game, InputError
from dominoes_training.arena import evaluate, series


def new_model(**policy):
    env = gymnasium.make("dominoes_agents:Dominoes-v0", opponents="casual")
    model = MaskablePPO("MlpPolicy", env, n_steps=64, seed=0, policy_kwargs=policy, device="cpu")
    with torch.no_grad():
        model.policy.action_net.weight *= 300  # a fresh policy is all but uniform
    return model


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    path = tmp_path_factory.mktemp("zip") / "ppo.zip"
    new_model().learn(64).save(path)
    return path


def views(matches):
    casual = load("casual")
    for seed in range(matches):
        game = Game(seed=seed)
        while game.winner is None:
            yield (view := game.view(game.turn))
            game.step(casual.act(view))


def assert_plays_like(model, agent, positions):
    observations = np.array([view.observation() for view in positions])
    masks = np.array([view.action_mask() for view in positions], bool)
    actions, _ = model.predict(observations, action_masks=masks, deterministic=True)
    assert [agent.act(view) for view in positions] == actions.tolist()
    policy = model.policy.get_distribution(torch.as_tensor(observations), masks)
    for view, chances in zip(positions, policy.distribution.probs.tolist(), strict=True):
        expected = {action: chances[action] for action in view.legal_actions}
        assert agent.probabilities(view) == pytest.approx(expected, abs=1e-4)


def test_a_zip_plays_the_moves_of_its_own_predict(stock):
    assert_plays_like(MaskablePPO.load(stock, device="cpu"), load(stock), list(views(4)))


@pytest.mark.parametrize(
    "policy",
    [
        *({"activation_fn": getattr(torch.nn, name)} for name in sb3_zip._ACTIVATIONS),
        {"net_arch": []},
        {"net_arch": {"pi": [9] * 6, "vf": [5]}, "share_features_extractor": False},
    ],
)
def test_other_stock_architectures_do_too(tmp_path, policy):
    model = new_model(**policy)
    model.save(tmp_path / "ppo.zip")
    assert_plays_like(model, load(tmp_path / "ppo.zip"), list(views(1))[:80])


@pytest.mark.parametrize("name", ["plain", "ppo_lr0.001", "model.safetensors", "logs"])
def test_the_name_given_to_save_names_the_agent(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    new_model().save(name)
    for spec in (name, tmp_path / name):
        assert evaluate(spec, matches=2).results[0].matches == 2


def test_dict_observations_are_named_as_the_cause(tmp_path):
    env = gymnasium.make("dominoes_agents:Dominoes-v1")
    space = gymnasium.spaces.Dict(observation=env.observation_space)
    env = gymnasium.wrappers.TransformObservation(env, lambda seen: {"observation": seen}, space)
    (model := MaskablePPO("MultiInputPolicy", env, n_steps=64)).save(tmp_path / "ppo.zip")
    for spec in (model, tmp_path / "ppo.zip"):
        with pytest.raises(InputError, match="it takes Dict observations"):
            load(spec)


def test_every_plain_activation_of_torch_is_known():
    plain = set()
    for name in torch.nn.modules.activation.__all__:
        with contextlib.suppress(TypeError), warnings.catch_warnings(action="ignore"):
            module, inputs = getattr(torch.nn, name)().eval(), torch.tensor([[-1.0, 2.0]] * 2)
            with contextlib.suppress(ValueError, RuntimeError):
                alone = module(inputs[:, :1])
                if not list(module.parameters()) and torch.allclose(module(inputs)[:, :1], alone):
                    plain.add(name)
    assert plain == set(sb3_zip._ACTIVATIONS) - {"Identity"}


def test_loading_unpickles_nothing_and_leaves_the_global_generators(stock, monkeypatch):
    def generators():
        return random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()

    def forbidden(*args, **kwargs):
        pytest.fail("something was unpickled")

    load(stock).act(next(views(1)))  # Numba's cache of compiled code is made of pickles
    before = generators()
    with monkeypatch.context() as patch:
        for name in ("load", "loads", "Unpickler", "_Unpickler"):
            patch.setattr(pickle, name, forbidden)
        patch.setattr(cloudpickle, "loads", forbidden)
        agent = load(stock, sample=True)
        with pytest.raises(pytest.fail.Exception):
            MaskablePPO.load(stock)
    evaluate(agent, matches=2, sample=True)
    assert generators() == before


@pytest.mark.parametrize("sample", [False, True])
def test_results_are_the_same_in_any_batch_and_after_pickling(stock, sample, monkeypatch):
    report = evaluate(stock, "casual", matches=20, sample=sample)
    assert report.sha256[str(stock)] == hashlib.sha256(stock.read_bytes()).hexdigest()
    copy = pickle.loads(pickle.dumps(load(stock, sample=sample)))
    monkeypatch.setattr(series, "JOB_MATCHES", 2)
    assert evaluate(copy, "casual", matches=20, workers=2, sample=sample).results == report.results


def test_sampled_moves_follow_the_probabilities(stock):
    agent = load(stock, sample=True)
    view = min(views(1), key=lambda view: max(agent.probabilities(view).values()))
    moves = [agent.act(view) for _ in range(2000)]
    shares = {action: moves.count(action) / len(moves) for action in view.legal_actions}
    assert shares == pytest.approx(agent.probabilities(view), abs=0.035)
    assert max(shares.values()) < 0.7


def repacked(stock, name, change, method=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(stock) as old, zipfile.ZipFile(packed, "w", method) as new:
        for part in ("data", "policy.pth"):
            if (data := change(old.read(part)) if part == name else old.read(part)) is not None:
                new.writestr(part, data)
    return packed.getvalue()


def with_settings(**changes):
    return lambda stock: repacked(stock, "data", lambda d: json.dumps(json.loads(d) | changes))


def with_tensors(changes):
    def change(data):
        torch.save(torch.load(io.BytesIO(data), weights_only=True) | changes, out := io.BytesIO())
        return out.getvalue()

    return lambda stock: repacked(stock, "policy.pth", change)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda stock: b"", "empty"),
        (lambda stock: b"\x89PNG", "another format"),
        (lambda stock: stock.read_bytes()[:-100], "truncated"),
        (lambda stock: repacked(stock, "policy.pth", lambda data: None), "no 'policy.pth'"),
        (lambda stock: repacked(stock, "data", lambda data: "[]"), "names no policy"),
        (lambda stock: repacked(stock, "", None, zipfile.ZIP_BZIP2), "another method"),
        (with_settings(policy_class={"__module__": "mine"}), "not that of MaskablePPO"),
        (with_settings(num_timesteps=-1), "num_timesteps"),
        (with_settings(_last_obs={":serialized:": "AAAA"}), "last observation is damaged"),
        (with_settings(policy_kwargs={"activation_fn": "PReLU"}), "activation, 'PReLU'"),
        (with_settings(policy_kwargs={"features_extractor_class": "Cnn"}), "extractor"),
        (with_tensors({"action_net.bias": torch.full((58,), torch.nan)}), "NaN"),
        (with_tensors({"action_net.bias": torch.zeros(5)}), "wrong shape"),
        (with_tensors({"action_net.bias": torch.zeros(1).expand(10**12)}), "limit"),
        (with_tensors({"action_net.bias": random.Random()}), "more than plain tensors"),
        (with_tensors({"lstm.weight": torch.zeros(1)}), "no tensor 'lstm.weight'"),
    ],
)
def test_a_bad_zip_is_refused_with_the_cause(stock, tmp_path, damage, cause):
    (path := tmp_path / "bad.zip").write_bytes(damage(stock))
    with pytest.raises(InputError, match=rf"bad\.zip: .*{cause}"):
        load(path)


def test_other_layouts_and_sizes_past_the_limits_are_refused(stock, monkeypatch):
    with pytest.raises(InputError, match="trained on classic-duel rules"):
        load(stock, "classic-4p")
    for limit, value in {"MAX_WIDTH": 63, "MAX_HIDDEN_LAYERS": 1, "MAX_UNPACKED_BYTES": 99}.items():
        with monkeypatch.context() as patch:
            patch.setattr(sb3_zip, limit, value)
            with pytest.raises(InputError, match=f"limit of {value}"):
                load(stock)


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
@settings(derandomize=True, max_examples=120, deadline=None, database=None)
@given(
    st.sampled_from(["", "data", "policy.pth"]),
    st.integers(-1500, 2500),  # the headers, indexes and pickle lie at the two ends
    st.binary(min_size=1, max_size=4),
)
def test_damaged_bytes_give_only_clear_errors(stock, part, start, junk):
    def damage(data):
        return data[:start] + junk + data[start:][len(junk) :]

    path = stock.with_name("damaged.zip")
    path.write_bytes(repacked(stock, part, damage) if part else damage(stock.read_bytes()))
    view = Game(seed=0).view(Game(seed=0).turn)
    try:
        fine = load(path).act(view) in view.legal_actions
    except InputError as error:
        fine = str(error).startswith(str(path)) and len(str(error)) < 500
    assert fine
