import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

import dominoes_agents
import dominoes_training
from dominoes_env import (
    PASS,
    PRESETS,
    Game,
    IllegalActionWarning,
    IllegalMove,
    InputError,
    MalformedAction,
    Rules,
)
from tests.envs.test_batch import assert_rows
from tests.playing import pick, pick_each

ID = "dominoes_agents:Dominoes-v0"


class Lowest:
    def __init__(self):
        self.seats = set()

    def act(self, view):
        self.seats.add(view.seat)
        return view.legal_actions[0]


def highest(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(1)


def play_out(env, info, rng):
    total, terminated = 0.0, False
    while not terminated:
        _, reward, terminated, _, info = env.step(pick(info["action_mask"], rng))
        total += reward
    return total, info


@pytest.mark.parametrize("reward", ["win", "points"])
@pytest.mark.parametrize("preset", PRESETS)
def test_it_is_the_seeds_game_and_pays_whoever_ends_it(preset, reward):
    rules, master = PRESETS[preset], dominoes_agents.load("master")
    env, rng = gymnasium.make(ID, rules=rules, seat=1, reward=reward), np.random.default_rng(0)
    for seed in range(2):
        observation, info = env.reset(seed=seed)
        game, total, terminated = Game(rules, seed=seed), 0.0, False
        while game.winner is None:
            if game.turn != 1:
                game.step(master.act(game.view(game.turn)))
                continue
            assert not terminated
            assert env.view() == game.view(1)
            assert np.array_equal(observation, game.view(1).observation())
            assert np.array_equal(env.action_masks(), game.view(1).action_mask())
            game.step(action := pick(info["action_mask"], rng))
            observation, paid, terminated, _, info = env.step(action)
            total += paid
        won, mine = game.winner % rules.sides == 1, game.scores[1]
        rivals = (sum(game.scores[: rules.sides]) - mine) / (rules.sides - 1)
        by_win = 1 if won else -1 / (rules.sides - 1)
        assert (terminated, info["won"]) == (True, won)
        assert total == pytest.approx(
            by_win if reward == "win" else (mine - rivals) / rules.target_score
        )


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"episode": "round", "opponents": "casual"},
        {"rules": "partners", "episode": "round", "skip_forced": True, "reward": "points"},
        {
            "rules": Rules.preset("draw-3p", target_score=30),
            "skip_forced": True,
            "opponents": {"casual": 1, ("master", Lowest()): 2, highest: 1},
        },
        {"rules": Rules(hand_size=2, target_score=5), "skip_forced": True},
    ],
)
def test_the_batch_equals_single_environments_step_for_step(options, mode):
    batched = gymnasium.make_vec(ID, 5, autoreset_mode=mode, **options)
    singles = gymnasium.vector.SyncVectorEnv(
        [lambda: gymnasium.make(ID, **options)] * 5, autoreset_mode=mode
    )
    assert isinstance(batched, dominoes_agents.DominoesVectorEnv)
    rng, ends = np.random.default_rng(0), 0
    ours, theirs = (envs.reset(seed=[3, 1, 4, 1, 5]) for envs in (batched, singles))
    for _ in range(60):
        assert np.array_equal(ours[0], theirs[0])
        actions = pick_each(ours[-1]["action_mask"], rng)
        ours, theirs = batched.step(actions), singles.step(actions)
        assert all(map(np.array_equal, ours[:4], theirs[:4]))
        assert np.array_equal(ours[4]["action_mask"], theirs[4]["action_mask"])
        done = ours[2]
        ends += done.sum()
        if mode is AutoresetMode.SAME_STEP and done.any():
            assert np.array_equal(ours[4]["final_obs"][done], list(theirs[4]["final_obs"][done]))
            assert np.array_equal(ours[4]["final_info"]["won"], theirs[4]["final_info"]["won"])
        if mode is AutoresetMode.DISABLED and done.any():
            with pytest.raises(ResetNeeded):
                batched.step(actions)
            ours, theirs = (each.reset(options={"reset_mask": done}) for each in (batched, singles))
    assert ends >= 5


def test_given_deals_are_played_in_every_environment_and_never_dropped():
    deals = [Game(seed=seed).deal for seed in (1, 2)]
    envs = gymnasium.make_vec(ID, 2, seat=0)
    envs.reset(seed=0, options={"deals": deals})
    assert envs.view(0).hand == envs.view(1).hand == tuple(Game(seed=1).hands[0])
    with pytest.raises(InputError, match="still have given deals"):
        envs.reset(options={"deals": deals, "reset_mask": np.array([False, True])})
    with pytest.raises(InputError, match="seed must be"):
        envs.reset(seed=np.array(3.0))


def test_neighbouring_batch_seeds_share_no_games():
    envs, venv = gymnasium.make_vec(ID, 64), dominoes_training.make_vec_env(64)
    rows = [row.tobytes() for seed in (0, 1) for row in envs.reset(seed=seed)[0]]
    assert len(set(rows)) == 128
    venv.seed(1)
    assert [row.tobytes() for row in venv.reset()] == rows[64:]


def test_nothing_returned_is_overwritten_or_read_back():
    envs, twin = (gymnasium.make_vec(ID, 4, episode="round") for _ in range(2))
    rng, kept = np.random.default_rng(0), []
    info, _ = envs.reset(seed=0)[1], twin.reset(seed=0)
    for _ in range(30):
        actions = pick_each(info["action_mask"], rng)
        *arrays, info = envs.step(actions)
        *spoilt, spoilt_info = twin.step(actions)
        assert np.array_equal(arrays[0], spoilt[0])
        for array in (*spoilt, *spoilt_info.values(), twin.action_masks()):
            array[:] = 1
        kept += [(array, array.copy()) for array in (*arrays, *info.values(), envs.action_masks())]
    assert all(np.array_equal(*pair) for pair in kept)


def test_the_sb3_form_resets_in_the_same_step_and_reports_episodes():
    options = {"episode": "round", "reward": "points"}
    venv = dominoes_training.make_vec_env(n_envs=3, seed=2, **options)
    envs = gymnasium.make_vec(ID, 3, autoreset_mode="same-step", **options)
    assert np.array_equal(venv.reset(), envs.reset(seed=2)[0])
    rng, lengths, ended = np.random.default_rng(0), np.zeros(3), 0
    for _ in range(50):
        actions = pick_each(np.stack(venv.env_method("action_masks")), rng)
        observations, rewards, dones, infos = venv.step(actions)
        expected, paid, terminated, _, info = envs.step(actions)
        assert np.array_equal(observations, expected)
        assert np.allclose(rewards, paid)
        assert np.array_equal(dones, terminated)
        lengths += 1
        for i in np.flatnonzero(dones):
            assert np.array_equal(infos[i]["terminal_observation"], info["final_obs"][i])
            assert infos[i]["episode"] | {"t": 0} == {"r": paid[i], "l": lengths[i], "t": 0}
            lengths[i], ended = 0, ended + 1
    assert ended >= 6


def test_gymnasiums_vector_wrappers_work():
    envs = DictInfoToList(RecordEpisodeStatistics(gymnasium.make_vec(ID, 2, episode="round")))
    infos, returns = envs.reset(seed=0)[1], []
    for _ in range(80):
        infos = envs.step([info["action_mask"].argmax() for info in infos])[4]
        returns += [info["episode"]["r"] for info in infos if "episode" in info]
    assert set(returns) == {-1, 1}


def test_a_learner_without_a_choice_keeps_its_deal_and_its_reward():
    rules, master = Rules(hand_size=1, target_score=20), dominoes_agents.load("master")
    env = gymnasium.make(ID, rules=rules, seat=0, skip_forced=True)
    for seed in range(6):
        game = Game(rules, seed=seed)
        while game.winner is None:
            game.step(master.act(game.view(game.turn)))
        assert np.flatnonzero(env.reset(seed=seed)[1]["action_mask"]).tolist() == [PASS]
        assert env.step(PASS)[1:3] == (1 if game.winner == 0 else -1, True)


@pytest.mark.parametrize("episode", ["match", "round"])
@pytest.mark.parametrize("reward", ["win", "points"])
@pytest.mark.parametrize("rules", ["draw-3p", "fives-3p"])
def test_a_forfeit_is_no_better_than_playing_on(rules, reward, episode):
    env = gymnasium.make(ID, rules=rules, reward=reward, episode=episode, skip_forced=True)
    rng = np.random.default_rng(0)
    for seed in range(20):
        played, _ = play_out(env, env.reset(seed=seed)[1], rng)
        illegal = env.reset(seed=seed)[1]["action_mask"].argmin()
        with pytest.warns(IllegalActionWarning, match="action_masks"):
            _, forfeit, terminated, _, info = env.step(illegal)
        assert (terminated, info["illegal_action"], info["won"]) == (True, True, False)
        assert forfeit <= min(played, -0.5)


def test_one_bad_action_in_a_batch_changes_nothing():
    envs = gymnasium.make_vec(ID, 3, on_illegal="raise", skip_forced=True)
    legal = envs.reset(seed=0)[1]["action_mask"].argmax(1)
    before = pickle.dumps(envs)
    with pytest.raises(IllegalMove, match=r"Environment 2: .*a tile can be played"):
        envs.step([*legal[:2], PASS])
    for bad in ([*legal[:2], 58], legal[:2], legal * 1.0, [*legal[:2], True], -legal, legal[None]):
        with pytest.raises(MalformedAction):
            envs.step(bad)
    assert pickle.dumps(envs) == before
    assert np.array_equal(pickle.loads(before).step(legal)[0], envs.step(legal)[0])


def test_seats_and_pools_are_drawn_per_episode():
    first, second = Lowest(), Lowest()
    env = gymnasium.make(ID, rules="draw-3p", seat=2, opponents=[first, second])
    play_out(env, env.reset(seed=0)[1], np.random.default_rng(0))
    assert (first.seats, second.seats) == ({0}, {1})

    class Counting(Lowest):
        openings = 0

        def act(self, view):
            self.openings += not view.history
            return super().act(view)

    rare, common = Counting(), Counting()
    envs = gymnasium.make_vec(ID, 2000, opponents={rare: 1, common: 3, "smart": 0})
    envs.reset(seed=0)
    assert rare.openings / (rare.openings + common.openings) == pytest.approx(0.25, abs=0.04)
    assert np.mean([envs.view(i).seat for i in range(2000)]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("make", [partial(gymnasium.make_vec, ID), dominoes_training.make_vec_env])
def test_history_and_hidden_are_the_learners(make):
    envs = make(4, rules="draw-3p", threads=3)
    envs.reset()
    inner = getattr(envs, "envs", envs)
    for _ in range(25):
        envs.step(envs.action_masks().argmax(1))
        for i, view in enumerate(inner.views()):
            assert view == inner.view(i)
            assert_rows(envs, i, inner._batch.game(i), view)


def test_writing_on_a_mask_or_resetting_other_rows_changes_nothing_that_is_legal():
    envs = gymnasium.make_vec(ID, 3, on_illegal="raise", skip_forced=True)
    masks = envs.reset(seed=0)[1]["action_mask"]
    for given in (masks, envs.action_masks()):
        given[:] = 1
        with pytest.raises(IllegalMove, match="Environment 0"):
            envs.step([PASS] * 3)
    envs.reset(options={"reset_mask": np.array([False, True, False])})
    assert np.array_equal(envs.action_masks(), envs.views().masks)
    envs.step(envs.views().masks.argmax(1))


def test_threads_change_no_result():
    options = {"opponents": {"casual": 1, "learned": 1, highest: 1}, "autoreset_mode": "SameStep"}
    one, many = (gymnasium.make_vec(ID, 50, threads=n, **options) for n in (1, 3))
    ours, theirs = one.reset(seed=0), many.reset(seed=0)
    for _ in range(100):
        actions = ours[-1]["action_mask"].argmax(1)
        ours, theirs = one.step(actions), many.step(actions)
        assert all(map(np.array_equal, ours[:4], theirs[:4]))


def test_new_opponents_sit_down_from_each_games_next_episode():
    options = {"rules": "draw-3p", "episode": "round", "autoreset_mode": "SameStep"}
    envs = gymnasium.make_vec(ID, 20, opponents="casual", **options)
    before = gymnasium.make_vec(ID, 20, opponents="casual", **options)
    after = gymnasium.make_vec(ID, 20, opponents=["master", Lowest()], **options)
    for each in (envs, before, after):
        each.reset(seed=0)
    envs.set_opponents("smart")
    envs.set_opponents(["master", Lowest()])
    with pytest.raises(InputError, match="Did you mean"):
        envs.set_opponents("mastr")
    running = np.ones(20, bool)
    while running.any():
        ours, theirs = (each.step(each.action_masks().argmax(1)) for each in (envs, before))
        assert np.array_equal(ours[1][running], theirs[1][running])
        running &= ~ours[2]
        assert np.array_equal(ours[0][running], theirs[0][running])
    assert np.array_equal(envs.reset(seed=1)[0], after.reset(seed=1)[0])
    for _ in range(20):
        assert np.array_equal(*(e.step(e.action_masks().argmax(1))[0] for e in (envs, after)))
    envs.set_opponents("smart")
    assert len(envs._batch._packed.agents) == 3  # those no longer seated are let go


def test_calls_out_of_order_are_explained():
    env = gymnasium.make(ID, episode="round")
    for call in (lambda: env.step(0), env.action_masks, env.view):
        with pytest.raises(ResetNeeded):
            call()
    play_out(env, env.reset(seed=0)[1], np.random.default_rng(0))
    with pytest.raises(ResetNeeded, match="episode is over"):
        env.step(PASS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"opponents": "mastr"}, "Did you mean 'master'"),
        ({"opponents": ["master", "smart"]}, "one for each other seat"),
        ({"opponents": {"master": -1}}, "0 or more"),
        ({"opponents": {"master": float("nan")}}, "0 or more"),
        ({"opponents": {}}, "at least one"),
        ({"seat": 2}, "from 0 to 1"),
        ({"on_illegal": "rise"}, "Did you mean 'raise'"),
        ({"num_envs": 10**11}, r"GiB is available: the limit here is [\d,]+"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make_vec(ID, **{"num_envs": 2} | options)
