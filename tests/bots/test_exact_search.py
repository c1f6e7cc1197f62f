"""Once a duel's boneyard is empty, search plays perfectly."""

import random
from dataclasses import replace

import pytest

from dominoes_agents import load
from dominoes_env import Game, Rules
from dominoes_env.positions.view import real_choices
from dominoes_training import advise

pytestmark = pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")


def minimax(game, action, seat):
    """Return 1 or 0, as any points win the match. A round without points leaves it even."""
    game = game.copy()
    if result := game.step(action):
        assert game.winner is not None or not result.points
        return 0.5 if game.winner is None else float(game.winner == seat)
    pick = max if game.turn == seat else min
    return pick(minimax(game, each, seat) for each in game.legal_actions())


@pytest.mark.parametrize("changes", [{}, {"spinner": True}, {"draw": False, "hand_size": 5}])
def test_its_values_are_those_of_minimax(changes):
    rules = replace(Rules(max_pip=3, hand_size=4, target_score=1), **changes)
    bot, rng, told_apart = load("search", rules), random.Random(0), 0
    for seed in range(200):
        game = Game(rules, seed=seed)
        while game.winner is None and not game.round:
            view = game.view(game.turn)
            if not view.boneyard_size and len(real_choices(view)) > 1:
                expected = {a: minimax(game, a, view.seat) for a in view.legal_actions}
                assert bot.values(view) == pytest.approx(expected)
                advice = advise(view, budget=100)
                assert advice.solved
                assert {a: advice.candidate(a).win_chance for a in expected} == bot.values(view)
                told_apart += len(set(expected.values())) > 1
            game.step(rng.choice(view.legal_actions))
    assert told_apart >= 5


def test_a_round_too_long_to_solve_is_played_out_instead():
    game = Game(Rules(max_pip=7, hand_size=18), seed=0)
    game.step(game.legal_actions()[0])
    view = game.view(game.turn)
    assert len(set(load("search:50", game.rules).values(view).values())) > 1
    assert not advise(view, budget=100).solved


def test_of_equal_moves_it_takes_the_one_that_a_fallible_rival_makes_most_of():
    rules = Rules(max_pip=4, hand_size=7, target_score=1)
    bot, master, gained = load("search", rules), load("master", rules), 0

    def won_against_master(game, action):
        game, seat = game.copy(), game.turn
        while not game.step(action):
            action = (bot if game.turn == seat else master).act(game.view(game.turn))
        return game.winner == seat

    for seed in range(300):
        game = Game(rules, seed=seed)
        while game.winner is None and not game.round:
            view = game.view(game.turn)
            if not view.boneyard_size and len(real_choices(view)) > 1:
                values, chosen = bot.values(view), bot.act(view)
                first = max(values, key=values.get)
                assert values[chosen] == values[first]
                gained += won_against_master(game, chosen) - won_against_master(game, first)
            game.step(master.act(view))
    assert gained >= 5
