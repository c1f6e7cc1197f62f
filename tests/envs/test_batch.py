"""The batch in which the caller plays every seat."""

import multiprocessing
import pickle

import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from hypothesis import given, settings

import dominoes_env
from dominoes_env import PASS, PRESETS, IllegalMove, InputError, MalformedAction, Rules, Views
from tests.playing import pick_each, positions
from tests.strategies import any_rules, seeds

OPTIONS = [
    {},
    {"reward": "points", "skip_forced": True},
    {"episode": "round", "reward": "points"},
]


def assert_rows(games, i, game, view):
    """Row `i` of `history` and `hidden`, against the game and view that it describes."""
    rules, padding = game.rules, [-1] * (game.rules.longest_round - len(view.history))
    assert games.history()[i].tolist() == [action for _, action in view.history] + padding
    assert games.history_seats()[i].tolist() == [seat for seat, _ in view.history] + padding
    hands = [game.hands[(view.seat + k) % rules.players] for k in range(1, rules.players)]
    boneyard = game.deal.boneyard[len(game.deal.boneyard) - view.boneyard_size :]
    expected = [tile in tiles for tiles in (*hands, boneyard) for tile in rules.tiles]
    assert games.hidden()[i].tolist() == expected


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("rules", [*PRESETS, Rules(hand_size=1, max_pip=2)])
def test_it_equals_the_aec_environment_step_for_step(rules, options):
    rules = Rules.from_dict(Rules.resolve(rules).to_dict() | {"target_score": 20})
    games, rng = dominoes_env.batch(3, rules, **options), np.random.default_rng(0)
    envs = [dominoes_env.env(rules, **options) for _ in range(3)]
    step, ends = games.reset(seed=[7, 8, 2**64 - 1]), 0
    for env, seed in zip(envs, [7, 8, 2**64 - 1], strict=True):
        env.reset(seed=seed)
    while ends < 5:
        actions = pick_each(step.action_mask, rng)
        after = games.step(actions)
        for i, env in enumerate(envs):
            assert env.agent_selection == f"player_{step.seat[i]}"
            observation, view = env.last()[0], env.view(env.agent_selection)
            assert np.array_equal(observation["observation"], step.observation[i])
            assert np.array_equal(observation["action_mask"], step.action_mask[i])
            env.step(actions[i])
            assert list(env.rewards.values()) == after.rewards[i].tolist()
            assert all(env.terminations.values()) == after.terminated[i]
            if not options.get("skip_forced"):
                dealt_on = env.view("player_0").round > view.round
                assert after.round_ended[i] == (after.terminated[i] or dealt_on)
            if after.terminated[i]:
                env.reset()
                ends += 1
        step = after


@pytest.mark.parametrize("preset", PRESETS)
def test_history_and_hidden_describe_each_game(preset):
    games, rng = dominoes_env.batch(2, preset), np.random.default_rng(0)
    step = games.reset(seed=0)
    for _ in range(45):
        step = games.step(pick_each(step.action_mask, rng))
        view, views = games.view(1), games.views()
        assert (view.seat, views[-1], len(views)) == (step.seat[1], view, 2)
        assert_rows(games, 1, games.game(1), view)
        assert np.array_equal(views.observations, step.observation)
        assert np.array_equal(views.masks, step.action_mask)
        assert np.array_equal(views.history, games.history())
        assert np.array_equal(Views.of(list(views)).history_seats, games.history_seats())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_no_round_is_longer_than_its_row(rules, seed):
    longest = max(len(game.view(0).history) for game in positions(rules, seed))
    assert longest < rules.longest_round


@pytest.mark.parametrize("preset", ["classic-duel", "draw-3p", "partners"])
def test_only_hidden_and_game_change_when_hidden_tiles_are_reshuffled(preset):
    def public(games):
        views = games.views()
        arrays = views.observations, views.masks, games.history(), games.history_seats()
        return [array.tobytes() for array in arrays], [games.view(i).key() for i in range(8)]

    games, rng = dominoes_env.batch(8, preset), np.random.default_rng(0)
    step = games.reset(seed=0)
    for _ in range(9):
        step = games.step(pick_each(step.action_mask, rng))
    twins = pickle.loads(pickle.dumps(games))
    for i in range(8):
        twins._records["state"][i] = games.view(i).sample_games(1, seed=i)[0]._states[0]
    assert public(twins) == public(games)
    assert (twins.hidden() != games.hidden()).any(1).sum() >= 6
    assert [twins.game(i).hands for i in range(8)] != [games.game(i).hands for i in range(8)]


def trace(threads, size=37):
    games, rows = dominoes_env.batch(size, threads=threads), []
    step = games.reset(seed=3)
    for _ in range(200):
        step = games.step(step.action_mask.argmax(1))
        rows.append(b"".join(array.tobytes() for array in vars(step).values()))
    return rows


def test_threads_change_nothing_and_survive_a_fork():
    assert trace(1) == trace(4) == trace(64)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(trace, [4]) == trace(1)


def test_a_bad_action_names_its_game_and_moves_none():
    games = dominoes_env.batch(3)
    with pytest.raises(ResetNeeded):
        games.history()
    masks = games.reset(seed=0).action_mask
    legal = masks.argmax(1)
    masks[:] = 1  # the caller's to write on
    before = pickle.dumps(games)
    for bad, kind, words in [
        ([*legal[:2], PASS], IllegalMove, "Game 2: .*a tile can be played"),
        (np.array([legal[0], 58, legal[2]]), MalformedAction, "Game 1: Action out of range"),
        ([True, *legal[1:]], MalformedAction, "Game 0: .*not the bool"),
        (legal[:2], MalformedAction, "Expected 3 actions"),
        (legal * 1.0, MalformedAction, "integer ids"),
    ]:
        with pytest.raises(kind, match=words):
            games.step(bad)
    assert pickle.dumps(games) == before


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: dominoes_env.batch(0), "number of games"),
        (lambda: dominoes_env.batch(10**11), "GiB"),
        (lambda: dominoes_env.batch(2, threads=0), "threads"),
        (lambda: dominoes_env.batch(2, reward="wins"), "Did you mean 'win'"),
        (lambda: dominoes_env.batch(2).reset(seed=[1]), "one seed or 2"),
        (lambda: dominoes_env.batch(2).game(2), "index"),
        (lambda: Views.of([]), "one or more Views"),
    ],
)
def test_bad_options_are_named(call, words):
    with pytest.raises(InputError, match=words):
        call()
