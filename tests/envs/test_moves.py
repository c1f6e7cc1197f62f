"""The moves encoding, and random moves in place of illegal ones."""

import copy
import json
import pickle
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import assume, example, given, settings

import dominoes_agents
import dominoes_env
from dominoes_agents import feature_names, move_features
from dominoes_env import (
    DRAW,
    PRESETS,
    Game,
    IllegalMove,
    InputError,
    Layout,
    MalformedAction,
    Rules,
    Views,
    decode_play,
)
from dominoes_env.positions.view import real_choices
from dominoes_training import MoveScoringPolicy, make_vec_env
from tests.playing import choices, pick, pick_each, positions, replayed, reshuffled
from tests.strategies import any_rules, seeds

V0, V1 = "dominoes_agents:Dominoes-v0", "dominoes_agents:Dominoes-v1"
SAMPLES = (Path(__file__).parents[1] / "data/moves-v1.jsonl").read_text().splitlines()
# These have the longest lists and the largest entries.
LARGEST_HANDS = replace(PRESETS["fives-2p"], max_pip=9, hand_size=27, first_opening="any")
LONGEST_DRAWS = replace(PRESETS["fives-2p"], max_pip=9, hand_size=1)
quickly = settings(max_examples=40, derandomize=True, deadline=None)


def assert_shows(view, vector, mask):
    assert np.array_equal(vector, view.observation(encoding="moves"))
    assert np.array_equal(mask, view.action_mask(encoding="moves"))


@pytest.mark.parametrize(
    "sample", [json.loads(line) for line in SAMPLES], ids=lambda sample: sample["id"]
)
def test_the_stored_layout_keeps_its_names_order_and_values(sample):
    rules = Rules.from_dict(sample["rules"])
    layout, game = Layout(rules, encoding="moves"), Game(rules, seed=sample["seed"])
    assert (layout.id, layout.version) == (sample["id"], sample["version"])
    assert (layout.num_actions, list(layout.names)) == (sample["actions"], list(sample["entries"]))
    for listed, place in sample["turns"]:
        assert list(game.view(game.turn).listed_actions) == listed
        game.step(listed[place])
    vector = game.view(game.turn).observation(encoding="moves")
    assert vector == pytest.approx(list(sample["entries"].values()), abs=1e-5)


def effect(game, action):
    """What a move comes to, whichever of several like ends it is made on."""
    game = copy.copy(game)
    seat, ended = game.turn, game.step(action)
    view, tile = game.view(seat), decode_play(action)[0] if action > DRAW else action
    return tile, game.scores, None if ended else (tuple(sorted(view.ends)), view.count)


@quickly
@given(any_rules, seeds)
@example(LARGEST_HANDS, 0)
@example(Rules(hand_size=14, first_opening="any"), 0)
def test_every_distinct_legal_move_has_one_action(rules, seed):
    actions = Layout(rules, "moves").num_actions
    for game in positions(rules, seed, rounds=1):
        view = game.view(game.turn)
        listed = view.listed_actions
        assert sorted(listed) == real_choices(view)
        effects = {action: effect(game, action) for action in view.legal_actions}
        assert {effects[action] for action in listed} == set(effects.values())
        assert view.action_mask("moves").tolist() == [i < len(listed) for i in range(actions)]
        assert game.view((game.turn + 1) % rules.players).listed_actions == ()


@quickly
@given(any_rules, seeds)
@example(LARGEST_HANDS, 0)
def test_the_entries_are_the_move_scorers_inputs_in_the_stated_order(rules, seed):
    layout, names = Layout(rules, "moves"), feature_names(rules)
    for view in choices(rules, seed, rounds=2)[:20]:
        _, actions, features = move_features([view.observation()], [view.action_mask()], rules)
        column = dict(zip(names, features.T, strict=True))
        keys = ("hand.fitting", "play.pips", "play.is_double", "shape.points")
        order = np.lexsort([actions, *(-column[key] for key in keys if key in column)])
        assert view.listed_actions == tuple(actions[order])
        expected = dict.fromkeys(layout.names, 0.0)
        expected |= {f"more_than.{count}": len(order) > count for count in range(1, 6)}
        for name, values in column.items():
            expected[f"move0.{name}"], *later = values[order]
            # A difference without an entry would lengthen the dict.
            differences = enumerate(np.subtract(later[:4], values[order[0]]), 1)
            expected |= {f"move{i}.{name}": value for i, value in differences if value}
        assert view.observation("moves").tolist() == list(expected.values())


def test_a_position_without_a_play_has_only_the_shared_features():
    layout, seen = Layout("fives-3p", "moves"), set()
    for game in positions(layout.rules, 0):
        for view in map(game.view, range(3)):
            if max(view.legal_actions, default=0) <= DRAW:
                got = dict(zip(layout.names, view.observation("moves"), strict=True))
                assert got["move0.hand.tiles"] == pytest.approx(0.2 * len(view.hand))
                assert got["move0.play.drawable"] == pytest.approx(0.1 * view.boneyard_size)
                for name in (name for name, value in got.items() if value):
                    assert name.startswith("move0.")
                    assert name.replace("move0", "move1") not in got
                seen.add(view.legal_actions)
    assert seen >= {(), (DRAW,)}


@quickly
@given(any_rules, seeds)
@example(LARGEST_HANDS, 0)
@example(LONGEST_DRAWS, 0)
def test_entries_stay_inside_the_space_for_every_seat(rules, seed):
    space = Layout(rules, "moves").space()
    views = [game.view(seat) for game in positions(rules, seed) for seat in range(rules.players)]
    vectors = Views.of(views, "moves").observations
    assert vectors.shape[1:] == space.shape
    assert ((space.low <= vectors) & (vectors <= space.high)).all()


@quickly
@given(any_rules, seeds)
def test_the_every_seat_forms_play_the_listed_moves_and_show_the_view(rules, seed):
    options = {"episode": "round", "encoding": "moves"}
    env, games = dominoes_env.env(rules, **options), dominoes_env.batch(1, rules, **options)
    env.reset(seed=seed)
    step, game, rng = games.reset(seed=[seed]), Game(rules, seed=seed), np.random.default_rng(seed)
    while not step.terminated[0]:
        view, views = game.view(game.turn), games.views()
        assert_shows(view, step.observation[0], step.action_mask[0])
        assert_shows(view, views.observations[0], views[:1].masks[0])
        for seat, agent in enumerate(env.agents):
            assert_shows(game.view(seat), *env.observe(agent).values())
        action = pick(step.action_mask[0], rng)
        env.step(action)
        step, result = games.step([action]), game.step(view.listed_actions[action])
    last = env.last()[0]
    assert env.view("player_0").history == result.history
    assert last in env.observation_space("player_0")
    assert last["action_mask"].nonzero()[0].tolist() == [0]
    assert env.view("player_0").listed_actions == ()


@quickly
@given(any_rules, seeds)
def test_the_one_learner_forms_play_as_the_plain_one_and_show_the_view(rules, seed):
    options = {"rules": rules, "episode": "round", "reward": "points", "skip_forced": seed % 2 == 0}
    plain, single = (gymnasium.make(V0, **options, encoding=each) for each in ("plain", "moves"))
    envs = gymnasium.make_vec(V0, 1, encoding="moves", **options)
    venv = make_vec_env(1, encoding="moves", **options)
    plain.reset(seed=seed)
    vector, info = single.reset(seed=seed)
    vectors, infos = envs.reset(seed=[seed])
    theirs, _ = venv.envs.reset(seed=[seed])
    rng, ended = np.random.default_rng(seed), False
    while not ended:
        view = plain.view()
        assert_shows(view, vector, info["action_mask"])
        assert_shows(view, vectors[0], infos["action_mask"][0])
        assert_shows(view, theirs[0], venv.action_masks()[0])
        action = pick(info["action_mask"], rng)
        _, reward, ended, _, _ = plain.step((*view.listed_actions, 0)[action])
        vector, *outcome, _, info = single.step(action)
        vectors, rewards, terminated, _, infos = envs.step([action])
        theirs, _, dones, [last] = venv.step([action])
        assert [reward, ended] == outcome == [rewards[0], terminated[0]] == [reward, dones[0]]
    assert_shows(plain.view(), vector, info["action_mask"])
    assert_shows(plain.view(), last["terminal_observation"], last["action_mask"])


@quickly
@given(any_rules, seeds)
def test_reshuffling_hidden_tiles_changes_nothing(rules, seed):
    rng, games = random.Random(seed), [Game(rules, seed=seed)]
    while True:
        game = copy.copy(games[-1])
        if game.step(rng.choice(game.view(game.turn).listed_actions)):
            break
        games.append(game)
    game = rng.choice(games)
    seat, history, seen = game.turn, game.view(0).history, []
    other = reshuffled(game, seat, rng, swaps=15)
    assume(replayed(rules, other, history).hands != game.hands)
    for deal in (game.deal, other):
        env = dominoes_env.env(rules, encoding="moves")
        env.reset(seed=len(seen), options={"deals": [deal]})
        for who, action in history:
            env.step(env.view(f"player_{who}").listed_actions.index(action))
        arrays = [array.tolist() for array in env.observe(f"player_{seat}").values()]
        seen.append((arrays, env.view(f"player_{seat}").listed_actions))
    assert seen[0] == seen[1]


@pytest.mark.parametrize("encoding", ["plain", "moves"])
@pytest.mark.parametrize("preset", ["classic-duel", "fives-3p", "cuban"])
def test_every_entry_has_its_own_name_in_its_part(preset, encoding):
    layout = Layout(preset, encoding)
    assert len(set(layout.names)) == layout.size
    parts = [part for part, where in layout.slices.items() for _ in layout.names[where]]
    assert [name.split(".")[0] for name in layout.names] == parts


def test_the_plain_names_say_what_the_entries_are():
    view = choices(Rules(), 0)[3]
    got = dict(zip(Layout().names, view.observation(), strict=True))
    held = [name for name in got if name.startswith("hand.") and got[name]]
    assert held == [f"hand.{low}-{high}" for low, high in view.hand]
    assert got[f"ends.left.{view.ends[0]}"] == got[f"ends.right.{view.ends[1]}"] == 1
    assert got["hand_sizes.seat+1"] * 28 == pytest.approx(view.hand_sizes[1 - view.seat])


def test_rules_with_one_plain_layout_have_one_moves_layout():
    found = {}
    for rules in [*PRESETS.values(), Rules(hand_size=1), Rules(hand_size=14, first_opening="any")]:
        layout = Layout(rules, "moves")
        facts = layout.id, layout.names, layout.num_actions
        assert found.setdefault(Layout(rules).id, facts) == facts
    assert len({facts[0] for facts in found.values()} - found.keys()) == len(found)


def test_views_turn_actions_and_probabilities_into_plain_ids():
    plain = Views.of(choices(PRESETS["fives-2p"], 0))
    views = Views.of(plain, "moves")
    assert (views[1:].encoding, Views.of(views).encoding) == ("moves", "plain")
    counts = views.masks.sum(1)
    last = [view.listed_actions[-1] for view in views]
    assert views.plain_actions(counts - 1).tolist() == last
    for unlisted in (counts, counts * 0 - 1, counts + 99):
        assert set(views.plain_actions(unlisted)) == {-1}
    rows = np.random.default_rng(0).random(views.masks.shape)
    for view, row, got in zip(views, rows, views.plain_probabilities(rows), strict=True):
        expected = dict(zip(view.listed_actions, row, strict=False))
        assert got.tolist() == [expected.get(i, 0) for i in range(view.rules.num_actions)]
    assert plain.plain_actions(counts) is counts


def test_an_agent_answers_a_moves_environments_views_in_plain_ids():
    envs = gymnasium.make_vec(V1, 8)
    envs.reset(seed=0)
    master, views = dominoes_agents.load("master"), envs.views()
    assert master.act_batch(views).tolist() == [master.act(view) for view in views]


def test_copies_threads_and_partial_resets_keep_each_games_list():
    envs, rng = gymnasium.make_vec(V1, 6, episode="match", threads=2), np.random.default_rng(0)
    envs.reset(seed=0)
    for turn in range(6):
        _, info = envs.reset(options={"reset_mask": np.arange(6) == turn})
        envs = pickle.loads(pickle.dumps(envs))
        views, actions = envs.views(), pick_each(info["action_mask"], rng)
        ended = envs.step(actions)[4]["round_ended"]
        for i in np.flatnonzero(~ended):
            played = envs.view(i).history[len(views[i].history)]
            assert played == (views[i].seat, views[i].listed_actions[actions[i]])


def test_an_unlisted_action_is_refused_in_the_encodings_own_terms():
    env, games = dominoes_env.env(encoding="moves"), dominoes_env.batch(1, encoding="moves")
    single = gymnasium.make(V0, encoding="moves", on_illegal="raise")
    for form, action in [(env, int), (single, int), (games, lambda each: [each])]:
        form.reset(seed=0)
        with pytest.raises(IllegalMove, match=r'action 13: .*"moves".*"plain".* 0 \(\d-\d \w+\)'):
            form.step(action(13))
        with pytest.raises(MalformedAction, match="from 0 to 13, not 14"):
            form.step(action(14))


def test_an_unknown_encoding_or_an_array_in_the_other_is_refused_by_naming_both():
    view, env = choices(Rules(), 0)[0], gymnasium.make(V1)
    for call in (
        lambda: Layout(encoding="listed"),
        lambda: view.observation("listed"),
        lambda: view.action_mask(None),
        lambda: Views.of([view], "listed"),
        lambda: dominoes_env.env(encoding="listed"),
        lambda: dominoes_env.batch(1, encoding=["moves"]),
        lambda: make_vec_env(encoding="listed"),
        lambda: move_features([view.observation("moves")], [view.action_mask("moves")]),
        lambda: MoveScoringPolicy(env.observation_space, env.action_space, lambda _: 0.0),
    ):
        with pytest.raises(InputError, match=r"plain.*moves"):
            call()


@pytest.mark.parametrize("encoding", ["plain", "moves"])
def test_an_illegal_action_becomes_a_uniformly_drawn_legal_one(encoding):
    rules = Rules(hand_size=4, first_opening="any")
    envs = gymnasium.make_vec(V1, 2000, rules=rules, seat=0, encoding=encoding)
    masks = envs.reset(seed=0, options={"deals": [Game(rules, seed=0).deal]})[1]["action_mask"]
    legal, actions = envs.view(0).legal_actions, masks.argmin(1)
    actions[0] = masks[0].argmax()
    before = actions.copy()
    info = envs.step(actions)[4]
    assert (actions == before).all()
    assert info["illegal_action"].tolist() == [False] + [True] * 1999
    counts = Counter(envs.history()[:, 0].tolist())
    assert sorted(counts) == list(legal)
    assert all(440 < count < 560 for count in counts.values())  # three standard errors


def test_random_moves_follow_the_episodes_seed_and_can_win():
    options = {"opponents": "casual", "reward": "win"}
    env, envs = gymnasium.make(V1, **options), gymnasium.make_vec(V1, 20, **options)
    envs.reset(seed=list(range(20)))
    steps, wins = [envs.step(np.full(20, 13)) for _ in range(20)], 0
    for seed in range(20):
        env.reset(seed=seed)
        for vectors, rewards, *_ in steps:
            vector, reward, ended, _, info = env.step(13)
            assert (vector.tolist(), reward) == (vectors[seed].tolist(), rewards[seed])
            if ended:
                break
        assert (ended, info["won"]) == (True, reward > 0)
        wins += info["won"] and info["illegal_action"]
    assert wins > 3


def test_make_vec_env_raises_where_the_masks_are_ignored_unless_told_otherwise():
    for encoding in ("plain", "moves"):
        venv = make_vec_env(2, seed=0, encoding=encoding)
        venv.reset()
        with pytest.raises(IllegalMove, match=r"Environment 0: .*action_masks.*on_illegal"):
            venv.step(venv.action_masks().argmin(1))
    venv = make_vec_env(2, seed=0, on_illegal="forfeit")
    venv.reset()
    with pytest.warns(dominoes_env.IllegalActionWarning):
        assert venv.step(venv.action_masks().argmin(1))[2].all()
