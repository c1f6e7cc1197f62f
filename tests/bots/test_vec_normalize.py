"""Models that were trained under `VecNormalize`, and the reading of its pickles."""

import hashlib
import pickle
import tracemalloc

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize

from dominoes_agents import load
from dominoes_agents.loaders import pickles
from dominoes_agents.loaders.vec_normalize import read_statistics
from dominoes_env import InputError, Layout, Views
from dominoes_training import MoveScoringPolicy, evaluate, make_vec_env
from tests.playing import choices

VIEWS = Views.of([view for view in choices("classic-duel", 0) if len(view.listed_actions) > 1])
SMALL = {
    MaskablePPO: {"n_steps": 16, "n_epochs": 1},
    PPO: {"n_steps": 16, "n_epochs": 1},
    A2C: {"n_steps": 16},
    DQN: {"buffer_size": 64, "learning_starts": 32},
}


def new_env(encoding="moves"):
    return make_vec_env(4, seed=0, encoding=encoding, on_illegal="random", opponents="casual")


def trained(algorithm=MaskablePPO, encoding="moves", normalised=True, **options):
    env = VecNormalize(new_env(encoding), **options) if normalised else new_env(encoding)
    return algorithm("MlpPolicy", env, seed=0, **SMALL[algorithm]).learn(64)


@pytest.fixture(scope="module")
def model():
    return trained()


def assert_plays_like(model, spec, encoding="moves"):
    views, env = Views.of(VIEWS, encoding), model.get_vec_normalize_env()
    seen = torch.tensor(env.normalize_obs(views.observations) if env else views.observations)
    if isinstance(model, DQN):
        logits = model.q_net(seen)
    else:
        logits = model.policy.get_distribution(seen).distribution.logits
    own = logits.masked_fill(torch.tensor(views.masks == 0), -torch.inf).softmax(1).detach().numpy()
    agent = load(spec)
    assert agent.act_batch(VIEWS).tolist() == views.plain_actions(own.argmax(1)).tolist()
    assert agent.probabilities_batch(VIEWS) == pytest.approx(
        views.plain_probabilities(own), abs=1e-6
    )


def save(model, folder, zipped="model.zip", *statistics):
    model.save(folder / zipped)
    for name in statistics:
        (folder / name).parent.mkdir(exist_ok=True)
        model.get_vec_normalize_env().save(folder / name)
    return folder / zipped


@pytest.mark.parametrize("encoding", ["plain", "moves"])
@pytest.mark.parametrize("algorithm", SMALL)
def test_statistics_are_needed_just_if_observations_were_normalised(tmp_path, algorithm, encoding):
    for options in ({"normalised": False}, {"norm_obs": False}):
        model = trained(algorithm, encoding, **options)
        path = save(model, tmp_path)
        for spec in (model, path, algorithm.load(path)):
            assert_plays_like(model, spec, encoding)

    model = trained(algorithm, encoding, clip_obs=1, epsilon=0.01)
    path = save(model, tmp_path)
    for spec in (path, algorithm.load(path)):
        with pytest.raises(InputError, match="VecNormalize statistics are missing"):
            load(spec)
    save(model, tmp_path, "model.zip", "vecnormalize.pkl")
    again = algorithm.load(
        path, VecNormalize.load(tmp_path / "vecnormalize.pkl", new_env(encoding))
    )
    for spec in (model, path, again, save(again, tmp_path, "again.zip")):
        assert_plays_like(model, spec, encoding)
    assert (load(path).about.steps, load(model).about.steps) == (64, 64)

    (blank := VecNormalize(new_env(encoding))).reset()
    blank.save(tmp_path / "vecnormalize.pkl")
    for spec in (path, algorithm.load(path, blank)):
        with pytest.raises(InputError, match="VecNormalize statistics are blank"):
            load(spec)


@pytest.mark.parametrize(
    ("zipped", "statistics", "decoy"),
    [
        ("model.zip", "vec_normalize.pkl", "other_vecnormalize.pkl"),
        ("a[1].zip", "a[1]_vecnormalize.pkl", "vecnormalize.pkl"),
        ("b_64_steps.zip", "b_vecnormalize_64_steps.pkl", "a_vecnormalize_64_steps.pkl"),
        ("best_model.zip", "rl_model_vecnormalize_64_steps.pkl", "vecnormalize.pkl"),
        ("best_model/best_model.zip", "a_vecnormalize_64_steps.pkl", "a_vecnormalize_6_steps.pkl"),
        ("Dominoes-v1.zip", "Dominoes-v1/vecnormalize.pkl", "Dominoes-v0/vecnormalize.pkl"),
        ("best_model.zip", "Dominoes-v1/vecnormalize.pkl", "other/vecnormalize.pkl"),
    ],
)
def test_the_usual_layouts_are_found_and_hashed(model, tmp_path, zipped, statistics, decoy):
    (tmp_path / zipped).parent.mkdir(exist_ok=True)
    path = save(model, tmp_path, zipped, statistics, decoy)
    (tmp_path / decoy).write_bytes(b"another model's")
    assert_plays_like(model, path)
    both = path.read_bytes() + (tmp_path / statistics).read_bytes()
    assert load(path).digest == hashlib.sha256(both).hexdigest()


def test_statistics_that_may_be_another_models_are_not_taken(model, tmp_path):
    names = "a_vecnormalize_64_steps.pkl", "b_vecnormalize_64_steps.pkl"
    with pytest.raises(InputError, match=r"may be .*a_vec.* or .*b_vec"):
        load(save(model, tmp_path, "best_model.zip", *names))
    with pytest.raises(InputError, match="missing"):
        load(save(model, tmp_path, "c_64_steps.zip"))
    VecNormalize(new_env("plain")).save(tmp_path / "vecnormalize.pkl")
    with pytest.raises(InputError, match=r"vecnormalize\.pkl: it is for 179 entries"):
        load(tmp_path / "c_64_steps.zip")


def test_other_normalisations_that_cannot_be_repeated_are_refused(tmp_path):
    env = gymnasium.wrappers.NormalizeObservation(gymnasium.make("dominoes_agents:Dominoes-v1"))
    wrapped = MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1).learn(64)
    for spec in (wrapped, save(wrapped, tmp_path)):
        with pytest.raises(InputError, match="trained on normalised observations"):
            load(spec)
    scorer = MaskablePPO(MoveScoringPolicy, VecNormalize(new_env("plain")), **SMALL[PPO])
    scorer.learn(0)
    with pytest.raises(InputError, match="VecNormalize"):
        load(save(scorer, tmp_path, "model.zip", "vecnormalize.pkl"))


class Shifted(FlattenExtractor):
    def __init__(self, space):
        super().__init__(space)
        self.register_buffer("shift", torch.zeros(1), persistent=False)

    def forward(self, observations):
        return observations + self.shift


def test_a_live_models_hash_covers_all_that_decides_its_moves():
    def new(**policy):
        policy["features_extractor_class"] = Shifted
        return PPO("MlpPolicy", VecNormalize(new_env()), n_steps=16, seed=0, policy_kwargs=policy)

    model = new()
    agent, env = load(model), model.get_vec_normalize_env()
    hashes = [agent.digest, load(new(activation_fn=torch.nn.ReLU)).digest]
    assert load(new()).digest == agent.digest
    for values in (model.policy.features_extractor.shift, env.obs_rms.mean, env.obs_rms.var):
        values += 1
        hashes.append(load(model).digest)
    model.learn(64)
    hashes.append(evaluate(agent, "casual", matches=2).sha256["PPO"])
    assert len(set(hashes)) == 6
    assert hashes[-1] == load(model).digest


@pytest.mark.parametrize("protocol", [4, 5])
def test_both_protocols_are_read_with_seeded_spaces(protocol):
    env = trained().get_vec_normalize_env()
    env.observation_space.seed(0)
    env.clip_obs, env.epsilon = np.float32(2), np.float64(0.5)
    seen = Views.of(VIEWS, "moves").observations
    found = read_statistics(pickle.dumps(env, protocol), Layout(encoding="moves"))
    assert (found.normalised(seen) == env.normalize_obs(seen)).all()


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


class Subclass(VecNormalize):
    pass


def test_any_other_class_is_refused_and_nothing_runs(model, tmp_path):
    path, touched = save(model, tmp_path), tmp_path / "touched"
    for other in (Touches(touched), np.load, gymnasium.make, Subclass, torch.zeros(1)):
        env = VecNormalize(new_env())
        env.extra = other
        (tmp_path / "vecnormalize.pkl").write_bytes(pickle.dumps(env))
        with pytest.raises(InputError, match=r"vecnormalize\.pkl: its pickle may not hold '"):
            load(path)
    for protocol in range(4):  # these name a class by other opcodes
        (tmp_path / "vecnormalize.pkl").write_bytes(pickle.dumps(Touches(touched), protocol))
        with pytest.raises(InputError, match="not a saved VecNormalize"):
            load(path)
    assert not touched.exists()


DOUBLED = b")\x94" + b"".join(b"h%c\x86\x94" % i for i in range(100))  # a tuple of 2**100 leaves
GREEDY = {
    "a huge memo": b"Nr\xff\xff\xff\x7f.",
    "huge bytes": b"\x96" + (1 << 40).to_bytes(8, "little") + b".",
    "a huge array": b"\x8c\x05numpy\x8c\x07ndarray\x93J\xff\xff\xff\x7f\x85R.",
    "a key that takes years to hash": b"}" + DOUBLED + b"Ns.",
    "statistics that take years to walk": DOUBLED + b".",
    "a key too deep to hash": b"})" + b"\x85" * 4000 + b"Ns.",
    "endless opcodes": b"]" * 10**7,
}


@pytest.mark.parametrize("name", GREEDY)
def test_a_pickle_cannot_take_much_memory_or_time(name, monkeypatch):
    monkeypatch.setattr(pickles, "MAX_OPCODES", 5000)
    layout = Layout()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="not a saved VecNormalize"):
            read_statistics(GREEDY[name], layout)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def tiny_pickle():
    return pickle.dumps(VecNormalize(make_vec_env(1, rules="tiny")))


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.floats(0, 1), st.binary(min_size=1, max_size=3))
def test_damaged_bytes_give_only_clear_errors(tiny_pickle, where, junk):
    start = int(where * len(tiny_pickle))
    try:
        found = read_statistics(
            tiny_pickle[:start] + junk + tiny_pickle[start + len(junk) :], Layout("tiny")
        )
        fine = found is None or found.mean.shape == (Layout("tiny").size,)
    except InputError as error:
        fine = len(str(error)) < 200
    assert fine
