import random

import numpy as np
import pytest
from hypothesis import given, settings

import dominoes_agents
import dominoes_env
from dominoes_env import DRAW, PRESETS, Layout, Rules
from dominoes_env.engine.entry import observe_sights
from dominoes_env.layout import encoder
from dominoes_env.positions.view import sights_of
from tests.playing import positions, replayed, reshuffled
from tests.rules.twin import deal, moves
from tests.strategies import any_rules, seeds


def parts(view):
    vector, slices = view.observation(), Layout(view.rules).slices
    return {name: vector[where] for name, where in slices.items()}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_the_named_slices_say_what_the_view_says_and_nothing_false(rules, seed):
    tiles, numbers, players = rules.tiles, rules.max_pip + 1, rules.players
    for turn, game in enumerate(positions(rules, seed, rounds=2)):
        view = game.view(turn % players)
        got, seats = parts(view), [(view.seat + k) % players for k in range(players)]
        laid = [(s, dominoes_env.decode_play(a)[0]) for s, a in view.history if a > DRAW]
        opener = view.history[0][0] if view.history else view.turn
        ends = (*(view.ends or ()), -1, -1, -1, -1)
        expected = {
            "hand": [tile in view.hand for tile in tiles],
            "played": [(seat, tile) in laid for seat in seats for tile in tiles],
            "ends": [n == end for end in ends[:2] for n in range(numbers)],
            "turn": [seat == view.turn for seat in seats],
            "opener": [seat == opener for seat in seats],
            "hand_sizes": [view.hand_sizes[seat] / len(tiles) for seat in seats],
            "scores": [view.scores[seat] / rules.target_score for seat in seats],
            "boneyard_size": [view.boneyard_size / len(tiles)],
        }
        if "arms" in got:
            expected["arms"] = [n == end for end in ends[2:4] for n in range(numbers)]
            expected["spinner_to_come"] = [rules.spinner and view.spinner is None]
        if view.count is not None:
            expected["count"] = [view.count / (8 * numbers)]
            expected["count_mod_5"] = np.arange(5) == view.count % 5
        for name, values in expected.items():
            assert np.allclose(got[name], values), name
        assert view.observation() in Layout(rules).space()
        assert np.flatnonzero(view.action_mask()).tolist() == list(view.legal_actions)
        if view.history and view.history[-1][1] == DRAW:
            continue  # the tile just drawn is not counted until its fate is public
        held = [[sum(n in tile for tile in game.hands[s]) for n in range(numbers)] for s in seats]
        assert (np.round(got["may_hold"] * numbers) >= np.ravel(held)).all()
        assert not got["lacks"] @ [tile in game.hands[s] for s in seats[1:] for tile in tiles]


def test_what_a_draw_gives_away():
    rules = Rules(max_pip=3, hand_size=2)
    game = dominoes_env.Game(
        rules, deals=[deal("33 02", "01 11", boneyard="22 23 00 12 03 13", max_pip=3)]
    )
    for action in moves("33L draw draw 23L"):
        game.step(action)
    got = parts(game.view(0))
    # Seat 1 had two tiles without a 3 and kept a third. Only the tile it then played showed a 3.
    assert (got["may_hold"][4:] * 4).tolist() == [3, 3, 3, 0]
    assert [tile for tile, lacks in zip(rules.tiles, got["lacks"], strict=True) if lacks] == [
        (0, 3),
        (1, 3),
        (2, 3),
        (3, 3),
    ]
    assert not got["covered"].any()


def test_what_a_play_gives_away():
    rules = Rules(max_pip=3, hand_size=3)
    game = dominoes_env.Game(
        rules, deals=[deal("33 02 00", "23 11 01", boneyard="22 12 03 13", max_pip=3)]
    )
    for action in moves("33L 23L 02L"):
        game.step(action)
    got = parts(game.view(0))
    assert (got["covered"] * 4).tolist() == [0, 0, 1, 0, 0, 0, 0, 1]
    assert (got["declined"] * 4).tolist() == [0, 0, 0, 1, 0, 0, 0, 0]
    assert got["leader"].tolist() == [1, 0]


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("max_pip", range(2, 10))
@pytest.mark.parametrize("spinner", [False, True])
def test_encoding_fills_the_vector_and_writes_nothing_past_it(players, max_pip, spinner):
    rules = Rules(players=players, hand_size=1, max_pip=max_pip, spinner=spinner)
    size = Layout(rules).size
    vectors, masks = np.full((1, size + 64), -7, np.float32), np.zeros((1, 222), np.int8)
    sights = sights_of(dominoes_env.Game(rules, seed=0).view(0))
    observe_sights(sights, encoder("plain"), np.empty(0, np.int64), vectors, masks)
    assert (vectors[0, :size] >= 0).all()
    assert (vectors[0, size:] == -7).all()


@pytest.mark.parametrize("preset", PRESETS)
def test_reshuffling_hidden_tiles_changes_nothing_that_a_seat_gets(preset):
    rules, rng, different = PRESETS[preset], random.Random(0), 0
    names = ("casual", "smart", "master", "learned", "search:200")
    for turn, game in enumerate(positions(rules, 1, rounds=1)):
        seat = game.turn if turn % 3 else (game.turn + 1) % rules.players
        history, seen = game.view(0).history, []
        other = reshuffled(game, seat, rng)
        different += replayed(rules, other, history).hands != game.hands
        for each in (game.deal, other):
            env, agent = dominoes_env.env(rules), f"player_{seat}"
            env.reset(seed=len(seen), options={"deals": [each]})
            for _, action in history:
                env.step(action)
            view, arrays = env.view(agent), env.observe(agent)
            bots = [dominoes_agents.load(name, rules) for name in names if seat == game.turn]
            played = [bot.act(view) for bot in bots]
            raw = sights_of(view).tobytes()
            seen.append([view, raw, [a.tolist() for a in arrays.values()], env.infos, played])
        assert seen[0] == seen[1]
    assert different >= 8
