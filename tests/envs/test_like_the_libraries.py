"""The batched forms beside Gymnasium's and SB3's own batches of the single environment."""

import contextlib
import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import dominoes_env
from dominoes_training import make_vec_env
from tests.playing import pick_each

ID, SEEDS = "dominoes_agents:Dominoes-v0", [3, 1, 4]
OPTIONS = {"episode": "round", "reward": "points", "render_mode": "ansi"}
pytestmark = pytest.mark.filterwarnings("ignore::dominoes_env.IllegalActionWarning")


def assert_same(ours, theirs):
    assert (ours.dtype, ours.tolist()) == (theirs.dtype, theirs.tolist())


def assert_same_info(ours, theirs, ended=None):
    """Compare the rows that have each key, apart from what `DominoesVectorEnv` lists."""
    assert ours.keys() == theirs.keys()
    for key in (key for key in theirs if not key.startswith("_")):
        rows = theirs[f"_{key}"]
        assert_same(ours[f"_{key}"], rows)
        if key == "final_info":
            assert_same_info(ours[key], theirs[key])
        elif key == "final_obs":
            assert_same(ours[key][rows], np.stack(theirs[key][rows]))
        else:
            rows = rows & ~ended if ended is not None and key != "action_mask" else rows
            assert_same(ours[key][rows], theirs[key][rows])


def mostly_legal(masks, rng):
    return np.where(rng.random(len(masks)) < 0.03, masks.argmin(1), pick_each(masks, rng))


@pytest.mark.parametrize("limit", [None, 9])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("more", [{}, {"encoding": "moves", "on_illegal": "random"}])
def test_the_vector_env_is_a_sync_vector_env(more, mode, limit):
    options = OPTIONS | more | {"max_episode_steps": limit}
    both = (
        gymnasium.make_vec(ID, 3, autoreset_mode=mode, **options),
        gymnasium.make_vec(ID, 3, "sync", vector_kwargs={"autoreset_mode": mode}, **options),
    )
    for name in ("observation_space", "action_space", "metadata", "render_mode", "autoreset_mode"):
        assert getattr(both[0], name) == getattr(both[1], name)
    ours, theirs = (envs.reset(seed=SEEDS) for envs in both)
    rng, truncations, ends = np.random.default_rng(0), 0, 0
    for step in range(120):
        assert_same(ours[0], theirs[0])
        assert_same_info(ours[-1], theirs[-1], ours[-1].get("_final_obs"))
        for name in ("view", "render", "rules", "observation_space"):
            assert both[0].call(name) == both[1].call(name)
        ended = ours[2] | ours[3] if len(ours) == 5 else np.zeros(3, bool)
        if step % 25 == 24 or (mode is AutoresetMode.DISABLED and ended.any()):
            which = ended | (np.arange(3) == step % 3)
            ours, theirs = (envs.reset(options={"reset_mask": which}) for envs in both)
            continue
        actions = mostly_legal(np.array(both[0].call("action_masks")), rng)
        ours, theirs = (envs.step(actions) for envs in both)
        for one, other in zip(ours[1:4], theirs[1:4], strict=True):
            assert_same(one, other)
        ends, truncations = ends + ours[2].sum(), truncations + ours[3].sum()
    assert (ends > 3, truncations > 3) == (True, limit is not None)


@pytest.mark.parametrize("limit", [None, 9])
def test_the_vec_env_is_a_dummy_vec_env_of_monitors(limit):
    options = OPTIONS | {"max_episode_steps": limit}
    ours = make_vec_env(3, on_illegal="forfeit", **options)
    theirs = DummyVecEnv([lambda: Monitor(gymnasium.make(ID, **options))] * 3)
    ours.envs.reset(seed=SEEDS)
    for env, seed in zip(theirs.envs, SEEDS, strict=True):
        env.reset(seed=seed)
    assert_same(ours.reset(), theirs.reset())
    rng = np.random.default_rng(0)
    for _ in range(100):
        np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
        masks = [np.array(each.env_method("action_masks")) for each in (ours, theirs)]
        assert_same(*masks)
        actions = mostly_legal(masks[0], rng)
        (*arrays, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        for one, other in zip(arrays, expected, strict=True):
            assert_same(one, other)
        for info, other in zip(infos, their_infos, strict=True):
            if "episode" in other:
                other["episode"] = pytest.approx(other["episode"] | {"t": info["episode"]["t"]})
                assert info.pop("episode") == other.pop("episode")
            np.testing.assert_equal(info, other)
    for name in ("rules", "render_mode", "observation_space"):
        assert ours.get_attr(name, [0, 2]) == theirs.get_attr(name, [0, 2])
    assert (ours.has_attr("action_masks"), ours.has_attr("nothing")) == (True, False)


def test_a_monitor_can_log_is_success():
    env = Monitor(gymnasium.make(ID, episode="round"), info_keywords=("is_success",))
    for seed in range(6):
        info, done = env.reset(seed=seed)[1], False
        while not done:
            _, _, done, _, info = env.step(info["action_mask"].argmax())
        assert info["episode"]["is_success"] is info["won"]


def test_dead_steps_begin_with_the_seat_on_turn_and_then_go_by_seat():
    env, firsts = dominoes_env.env("block-4p", episode="round"), set()
    for seed in range(8):
        env.reset(seed=seed)
        while not any(env.terminations.values()):
            env.step(env.view(env.agent_selection).legal_actions[0])
        first, order = f"player_{env.view('player_0').turn}", []
        for agent in env.agent_iter():
            order.append(agent)
            env.step(None)
        assert order == [first, *(each for each in env.possible_agents if each != first)]
        firsts.add(first)
    assert len(firsts) > 2


def step_on(thing):
    if isinstance(thing, dominoes_env.Game):
        return thing.step(thing.legal_actions()[0]) or thing.view(0)
    thing.reset()
    return thing.view(
        *{"DominoesEnv": ["player_0"], "DominoesGymEnv": []}.get(type(thing).__name__, [0])
    )


@pytest.mark.parametrize("as_buffer", [bytes, memoryview])
@pytest.mark.parametrize(
    "make",
    [
        dominoes_env.Game,
        dominoes_env.env,
        lambda: dominoes_env.batch(2),
        lambda: gymnasium.make(ID, opponents="learned").unwrapped,
        lambda: gymnasium.make_vec(ID, 2, opponents="learned"),
    ],
)
def test_a_pickle_with_lent_buffers_is_an_environment_of_its_own(make, as_buffer):
    thing, buffers = make(), []
    step_on(thing)
    untouched = copy.deepcopy(thing)
    data = pickle.dumps(thing, 5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=[as_buffer(buffer.raw()) for buffer in buffers])
    assert step_on(twin) == step_on(thing) == step_on(untouched)


@pytest.mark.parametrize("call", ["step", "reset", "action_masks", "hidden", "set_opponents"])
def test_a_second_thread_gets_an_error_and_spoils_nothing(call):
    errors, armed = [], False
    arguments = {"step": [[0] * 8], "set_opponents": ["smart"]}.get(call, [])

    def intrude():
        with pytest.raises(RuntimeError, match="Another thread is using") as caught:
            getattr(envs, call)(*arguments)
        errors.append(caught)

    def opponent(observations, masks):
        if armed:  # in the middle of a step
            (thread := threading.Thread(target=intrude)).start()
            thread.join()
        return masks.argmax(1)

    envs = gymnasium.make_vec(ID, 8, opponents=opponent)
    envs.reset(seed=0)
    armed = True
    envs.step(envs.step(envs.action_masks().argmax(1))[4]["action_mask"].argmax(1))
    assert errors


def test_threads_that_share_a_game_may_be_refused_moves_but_never_break_it():
    game = dominoes_env.Game(dominoes_env.Rules(target_score=2000), seed=0)

    def play():
        while game.winner is None:
            with contextlib.suppress(dominoes_env.IllegalMove, IndexError):
                game.step(game.legal_actions()[0])
                view = game.view(0)
                assert sum(view.hand_sizes) + view.boneyard_size + len(view.line) == 28

    with ThreadPoolExecutor(3) as pool:
        for each in [pool.submit(play) for _ in range(3)]:
            each.result()
    assert max(game.scores) >= 2000
