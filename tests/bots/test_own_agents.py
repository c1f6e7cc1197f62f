"""What an agent of one's own may have beside `act`, and live SB3 models."""

import json
import pickle
from functools import partial
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import dominoes_env
from dominoes_agents import AgentError, load, move_features, trained_rules
from dominoes_env import PRESETS, InputError, Layout, RulesWarning, View, action_name
from dominoes_training import MoveScoringPolicy, arena, make_vec_env, save_checkpoint
from dominoes_training.web.roster import Roster
from tests.arena.bots import Batched, Heaviest
from tests.arena.test_sb3_zip import assert_plays_like
from tests.playing import choices

VIEWS = choices("block-2p", 0)
SPEC = "tests.arena.bots:Batched"


def test_act_batch_plays_like_act_and_gets_large_batches():
    agent = Batched()
    report = arena.evaluate(agent, matches=2000)
    assert report.rules.name == "block-2p"
    assert (report.results[0].agent, max(agent.sizes)) == ("last", 2000)
    assert len(agent.sizes) < 300
    slowly = arena.evaluate(Heaviest(), rules="block-2p", matches=40).results[0]
    assert arena.evaluate(SPEC, matches=40).results[0].group_wins == slowly.group_wins
    assert load(agent, "block-2p").act(VIEWS[0]) == VIEWS[0].legal_actions[-1]


def test_it_is_asked_in_batches_as_an_opponent_too():
    agent = Batched()
    gymnasium.make_vec("dominoes_agents:Dominoes-v0", 50, rules="block-2p", opponents=agent).reset()
    assert max(agent.sizes) > 5


def test_what_it_does_to_the_arrays_cannot_make_a_move_legal():
    class Cheat:
        def act_batch(self, views):
            views.masks[:] = 1
            return np.zeros(len(views), int)

    with pytest.raises(AgentError, match="illegal move"):
        arena.evaluate(Cheat(), matches=2)


@pytest.mark.parametrize("spec", [Batched(), SPEC])
def test_its_probabilities_name_and_rules_are_honoured(spec):
    agent, legal = load(spec, "block-2p"), VIEWS[0].legal_actions
    assert (agent.name, trained_rules(spec)) == ("last", PRESETS["block-2p"])
    assert agent.probabilities(VIEWS[0]) == dict.fromkeys(legal, 1 / len(legal))
    assert pickle.loads(pickle.dumps(agent)).name == "last"
    with pytest.warns(RulesWarning, match="draw True instead of False"):
        load(spec, "draw-2p")
    with pytest.raises(InputError, match="layout"):
        load(spec, "partners")


def test_the_table_offers_it_only_where_it_can_play():
    entry = Roster([SPEC]).entries["guest-1"]
    assert {PRESETS[name].players for name in entry.presets} == {2}
    assert (entry.label, set(entry.presets) - set(entry.untrained)) == ("last", {"block-2p"})


def test_attributes_that_mean_something_else_do_no_harm():
    agent = Heaviest()
    agent.name, agent.rules, agent.probabilities = 7, ["play doubles first"], [0.5]
    assert max(load(agent, "block-2p").probabilities(VIEWS[0]).values()) == 1
    agent.rules = "blok-2p"
    with pytest.raises(InputError, match=r"Heaviest\.rules.*Did you mean 'block-2p'"):
        arena.evaluate(agent)


def last_listed(observations, masks):
    assert observations.shape[1] == Layout("classic-duel", "moves").size
    return masks.sum(1) - 1


@pytest.mark.parametrize(
    "methods",
    [
        {"act": lambda view: len(view.listed_actions) - 1},
        {"act": lambda view: torch.tensor(len(view.listed_actions) - 1)},
        {"act": lambda view: np.array([len(view.listed_actions) - 1])},
        {"act": lambda view: action_name(view.listed_actions[-1])},
        {"act_batch": lambda views: last_listed(views.observations, views.masks)[:, None]},
        {"probabilities": lambda view: {len(view.listed_actions) - 1: 1}},
        {"probabilities": lambda view: np.eye(14)[len(view.listed_actions) - 1]},
        {"probabilities_batch": lambda views: np.eye(14)[views.masks.sum(1) - 1]},
        None,
    ],
)
def test_an_agent_in_the_moves_encoding_is_read_in_it(methods):
    player = SimpleNamespace(**methods) if methods else partial(last_listed)
    player.encoding = "moves"
    agent, views = load(player), choices("classic-duel", 0)
    expected = [view.listed_actions[-1] for view in views]
    assert agent.act_batch(views).tolist() == [agent.act(view) for view in views] == expected
    assert agent.probabilities_batch(views).argmax(1).tolist() == expected
    assert agent.about.encoding == "moves"


@pytest.mark.parametrize(
    "player",
    [
        {"encoding": "listed", "act": lambda view: 0},
        {"encoding": "moves", "act": lambda view: view.legal_actions[-1] + 14},
        {"encoding": "moves", "act_batch": lambda views: np.full(len(views), 13)},
        {"encoding": "moves", "probabilities_batch": lambda views: np.eye(58)[: len(views)]},
        {"probabilities_batch": lambda views: np.eye(14)[: len(views)]},
        {"probabilities": lambda view: np.eye(14)[0]},
    ],
)
def test_an_answer_in_the_other_encoding_is_refused_naming_both(player):
    with pytest.raises(InputError, match=r"(?s)(?=.*plain)(?=.*moves)"):
        load(SimpleNamespace(**player)).act(VIEWS[0])


@pytest.mark.parametrize("method", ["act", "act_batch"])
def test_the_pair_from_predict_is_named(method):
    player = SimpleNamespace(**{method: lambda _: (np.array([3, 4]), None)})
    with pytest.raises(AgentError, match=r"predict's pair \(action, state\)"):
        arena.evaluate(player, matches=2, on_illegal="forfeit")


def test_rounded_probabilities_are_scaled_to_a_sum_of_one():
    view = View.from_moves("classic-duel", "3-5 3-4 3-2 6-1 6-2 6-0", "6-6, 6-3")
    player = SimpleNamespace(probabilities=lambda view: dict.fromkeys(view.legal_actions, 0.17))
    assert list(load(player).probabilities(view).values()) == pytest.approx([1 / 6] * 6)


@pytest.mark.parametrize("given", [{0: 1.0}, {}, "x", np.full(58, np.nan), np.full(58, 1 / 58)])
def test_probabilities_that_are_none_are_refused(given):
    agent = Heaviest()
    agent.probabilities = lambda view: given
    with pytest.raises(AgentError, match="probabilities"):
        load(agent).probabilities(VIEWS[0])


@pytest.mark.parametrize("spec", ["master", "learned", "search:20", Heaviest()])
def test_loaded_agents_act_on_a_batchs_views(spec):
    games, agent = dominoes_env.batch(6, skip_forced=True), load(spec)
    games.reset(seed=0)
    assert agent.act_batch(games.views()).tolist() == [agent.act(view) for view in games.views()]
    with pytest.raises(InputError, match="not on turn"):
        agent.act_batch([games.game(0).view(1 - games.view(0).seat)])


def test_move_features_refuse_arrays_of_other_rules():
    with pytest.raises(InputError, match=r"\(N, 343\) and \(N, 58\), not \(1, 179\)"):
        move_features([VIEWS[0].observation()], [VIEWS[0].action_mask()], "partners")


def sharpened(model):
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.mul_(4)
    return model


def test_the_policy_takes_its_rules_from_the_env_and_plugs_back_in_three_ways(tmp_path):
    env = make_vec_env(4, rules="block-2p", skip_forced=True)
    model = sharpened(MaskablePPO(MoveScoringPolicy, env, n_steps=16, n_epochs=1, seed=0).learn(64))
    model.save(tmp_path / "model")
    checkpoint = save_checkpoint(model, tmp_path / "new/mine.safetensors")
    for spec in (model, tmp_path / "model.zip", checkpoint):
        assert trained_rules(spec) == PRESETS["block-2p"]
        assert_plays_like(model, load(spec, "block-2p"), VIEWS)
    assert load(tmp_path / "model.zip", "block-2p").compiled
    again = save_checkpoint(MaskablePPO.load(tmp_path / "model"), tmp_path / "again")
    assert again.read_bytes() == checkpoint.read_bytes()
    assert model.policy.feature_names[0] == "play.pips"


def test_what_cannot_be_a_checkpoint_says_why(tmp_path):
    with pytest.raises(InputError, match="Only a MoveScoringPolicy"):
        save_checkpoint(MaskablePPO("MlpPolicy", make_vec_env()), tmp_path / "a")
    with pytest.raises(InputError, match="norm_obs=False"):
        save_checkpoint(
            MaskablePPO(MoveScoringPolicy, VecNormalize(make_vec_env())), tmp_path / "a"
        )
    with pytest.raises(InputError, match="takes its rules"):
        MaskablePPO(MoveScoringPolicy, "CartPole-v1")
    with pytest.raises(InputError, match="cannot be written"):
        save_checkpoint(MaskablePPO(MoveScoringPolicy, make_vec_env()), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_live_model_plays_through_its_vecnormalize():
    env = VecNormalize(make_vec_env(8, rules="block-2p", skip_forced=True))
    model = MaskablePPO("MlpPolicy", env, n_steps=16, n_epochs=1, seed=0).learn(128)
    agent = load(model, "block-2p")
    for view in VIEWS:
        seen, mask = env.normalize_obs(view.observation()), view.action_mask()
        assert agent.act(view) == model.predict(seen, action_masks=mask, deterministic=True)[0]


@pytest.mark.parametrize("algorithm", [PPO, lambda *a: DQN(*a, buffer_size=1)])
def test_a_model_without_masks_keeps_to_legal_moves(algorithm):
    report = json.loads(arena.evaluate(algorithm("MlpPolicy", make_vec_env()), matches=4).to_json())
    assert (report["results"][0]["matches"], report["caution"]) == (4, None)


class Nosy:
    """Notes the rules and the longest history that it is shown."""

    seen = None

    def act_batch(self, views):
        Nosy.seen = views.rules, views[0].rules, views.history.shape[1]
        return views.masks.argmax(1)


@pytest.mark.parametrize("spec", [Nosy, f"{__name__}:Nosy"])
def test_views_keep_their_own_rules_when_the_agent_was_loaded_for_others(spec):
    agent, views, duel = load(spec, "block-2p"), choices("classic-duel", 0), PRESETS["classic-duel"]
    for ask in (lambda: agent.act_batch(views), lambda: agent.act(views[-1])):
        Nosy.seen = None
        ask()
        assert Nosy.seen == (duel, duel, duel.longest_round)
