import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import dominoes_env
from dominoes_env import PASS, PRESETS, Game, IllegalMove, InputError, MalformedAction, Rules
from tests.playing import pick
from tests.rules.twin import deal

NO_CHOICES = Rules(hand_size=1, target_score=20)


def play_out(env, seed=0):
    """Each agent's rewards as `last` gives them, and the actions taken."""
    rng, totals, actions = np.random.default_rng(seed), dict.fromkeys(env.agents, 0.0), []
    for agent in env.agent_iter():
        observation, reward, terminated, _, _ = env.last()
        totals[agent] += reward
        actions += [] if terminated else [pick(observation["action_mask"], rng)]
        env.step(None if terminated else actions[-1])
    return list(totals.values()), actions


@pytest.mark.parametrize("episode", ["match", "round"])
@pytest.mark.parametrize("reward", ["win", "points"])
@pytest.mark.parametrize("preset", PRESETS)
def test_every_seat_gets_its_reward_exactly_once(preset, reward, episode):
    rules, env = PRESETS[preset], dominoes_env.env(preset, episode, reward)
    for seed in range(3):
        env.reset(seed=seed)
        totals, actions = play_out(env, seed)
        game = Game(rules, seed=seed)
        results = [result for action in actions if (result := game.step(action))]
        assert game.winner is not None if episode == "match" else len(results) == 1
        expected = np.zeros(rules.players)
        prizes = [(results[-1].winner, 1)]
        if reward == "points":
            prizes = [(result.winner, result.points / rules.target_score) for result in results]
            for result in results:
                plays = zip(result.history, result.play_points, strict=True)
                prizes += [(seat, points / rules.target_score) for (seat, _), points in plays]
        for winner, amount in prizes:
            if winner is not None:
                won = np.arange(rules.players) % rules.sides == winner % rules.sides
                expected += np.where(won, amount, -amount * won.sum() / (~won).sum())
        assert totals == pytest.approx(expected)


@pytest.mark.parametrize("preset", ["fives-2p", "fives-4p"])
def test_a_score_in_play_is_paid_on_the_step_that_makes_it(preset):
    rules, env = PRESETS[preset], dominoes_env.env(preset, reward="points")
    env.reset(seed=0)
    game, in_play = Game(rules, seed=0), 0
    while game.winner is None:
        before, action = np.array(game.scores), game.legal_actions()[-1]
        result = game.step(action)
        env.step(action)
        gains = (game.scores - before) / rules.target_score
        expected = gains - (gains.sum() - gains) / (rules.players - 1)
        assert list(env.rewards.values()) == pytest.approx(expected.tolist())
        assert sum(env.rewards.values()) == pytest.approx(0)
        in_play += result is None and gains.any()
    assert in_play > 5


def outcomes(game):
    """The legal actions, told apart by their tile, the number covered and how that end lies."""
    found = set()
    for action in game.legal_actions():
        view, parts = game.view(0), dominoes_env.Layout(game.rules).slices
        if action <= dominoes_env.DRAW or view.ends is None:
            found.add(action)
            continue
        (tile, end), vector = dominoes_env.decode_play(action), view.observation()
        lie = ()
        if "halves" in parts:
            lie = vector[parts["halves"]][end], end < 2 and vector[parts["at_spinner"]][end]
        found.add((tile, view.ends[end], *lie))
    return found


@pytest.mark.parametrize("preset", PRESETS)
def test_skip_forced_asks_only_for_real_choices_and_plays_the_same_game(preset):
    env = dominoes_env.env(preset, skip_forced=True)
    env.reset(seed=5)
    totals, actions = play_out(env)
    game, answers = Game(preset, seed=5), iter(actions)
    while game.winner is None:
        game.step(game.legal_actions()[0] if len(outcomes(game)) == 1 else next(answers))
    assert next(answers, None) is None
    assert totals[game.winner] == 1


@pytest.mark.parametrize("reward", ["win", "points"])
def test_an_episode_without_a_choice_is_still_played_and_paid(reward):
    skipping, plain = (
        dominoes_env.env(NO_CHOICES, "match", reward, skip) for skip in (True, False)
    )
    for seed in (3, None, None):
        skipping.reset(seed=seed)
        plain.reset(seed=seed)
        totals, actions = play_out(skipping)
        assert len(actions) == 1
        assert totals == pytest.approx(play_out(plain)[0])
        assert totals[0] != 0


def test_given_deals_come_first_and_only_once():
    rules = Rules(max_pip=2, hand_size=2)
    env = dominoes_env.env(rules)
    env.reset(
        seed=1, options={"deals": [deal("22 01", "12 00", boneyard="11 02", max_pip=2)], "other": 1}
    )
    assert env.view("player_0").hand == ((0, 1), (2, 2))
    order = env.state()[-6:]
    assert order == pytest.approx([0, 0, 5 / 6, 1, 0, 0])  # 1-1 is drawn next, 0-2 last
    assert env.state()[-12:-6].tolist() == [1, 0, 0, 0, 1, 0]
    env.reset(seed=1)
    assert env.view("player_0") == Game(rules, seed=1).view(0)


def test_a_plain_reset_goes_on_with_the_seeded_stream():
    def hands(seed):
        env, seen = dominoes_env.env(), []
        for each in (seed, None, None):
            env.reset(seed=each)
            seen.append(env.view("player_0").hand)
        return seen

    assert hands(1) == hands(1)
    assert len({*hands(1), *hands(2)}) == 6


def test_a_reset_among_the_dead_steps_is_clean():
    env, fresh = dominoes_env.env("draw-3p", "round"), dominoes_env.env("draw-3p", "round")
    env.reset(seed=0)
    while not env.terminations["player_0"]:
        env.step(env.view(env.agent_selection).legal_actions[0])
    env.step(None)
    env.reset(seed=1)
    fresh.reset(seed=1)
    assert play_out(env) == play_out(fresh)


def test_returned_arrays_are_never_overwritten():
    env, rng, kept = dominoes_env.env(), np.random.default_rng(0), []
    env.reset(seed=0)
    for _ in range(60):
        observation = env.last()[0]
        kept += [(array, array.copy()) for array in (*observation.values(), env.state())]
        assert env.state() in env.state_space
        env.step(pick(observation["action_mask"], rng))
    assert all(np.array_equal(*pair) for pair in kept)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))]
)
def test_copies_in_mid_game_play_on_alike_and_apart(clone):
    env, game = dominoes_env.env("classic-4p"), Game("classic-4p", seed=2)
    env.reset(seed=2)
    for _ in range(40):
        env.step(action := game.legal_actions()[0])
        game.step(action)
    twin, twin_game, view = clone(env), clone(game), game.view(0)
    outcome = play_out(twin)
    assert play_out(env) == outcome
    for action in outcome[1]:
        twin_game.step(action)
    assert twin_game.winner is not None
    assert game.view(0) == view == clone(view)


def test_one_seed_gives_the_same_game_in_another_process():
    script = (
        "import dominoes_env; from tests.envs.test_aec import play_out\n"
        "env = dominoes_env.env(); env.reset(seed=7); print(play_out(env))"
    )
    env = dominoes_env.env()
    env.reset(seed=7)
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True) == f"{play_out(env)}\n"
    )


@pytest.mark.parametrize(
    ("action", "error"),
    [(PASS, IllegalMove), *((bad, MalformedAction) for bad in (None, 58, -1, 2.0, True, "2", [2]))],
)
def test_a_bad_action_changes_nothing(action, error):
    env = dominoes_env.env()
    env.reset(seed=0)
    before = pickle.dumps(env)
    with pytest.raises(error):
        env.step(action)
    assert pickle.dumps(env) == before


def test_calls_out_of_order_are_explained():
    env = dominoes_env.env(episode="round")
    for call in (lambda: env.step(0), env.last, env.state, env.agent_iter, env.render):
        with pytest.raises(ResetNeeded, match="before using"):
            call()
    env.reset(seed=0)
    while not env.terminations["player_0"]:
        env.step(env.view(env.agent_selection).legal_actions[0])
    with pytest.raises(IllegalMove, match="only action left is None"):
        env.step(PASS)
    play_out(env)
    with pytest.raises(ResetNeeded, match="episode is over"):
        env.step(None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: dominoes_env.env(episode="rond"), "Did you mean 'round'"),
        (lambda: dominoes_env.env(reward="point"), "Did you mean 'points'"),
        (lambda: dominoes_env.env(render_mode="ansii"), "Did you mean 'ansi'"),
        (lambda: dominoes_env.env(skip_forced="no"), "true or false"),
        (lambda: dominoes_env.env().reset(seed=-1), "seed must be"),
        (lambda: dominoes_env.env().reset(options=[1]), "must be a dict"),
        (lambda: dominoes_env.env().action_space("player_2"), "Unknown agent"),
    ],
)
def test_bad_options_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_human_mode_prints_what_ansi_returns(capsys):
    ansi, human = (dominoes_env.env(render_mode=mode) for mode in ("ansi", "human"))
    ansi.reset(seed=0)
    human.reset(seed=0)
    assert capsys.readouterr().out == f"{ansi.render()}\n\n"
    assert "boneyard 14" in ansi.render()
