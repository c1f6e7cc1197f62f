"""The analyst's figures: exact where certain, equal where alike, and with errors that hold."""

import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from dominoes_agents import load
from dominoes_agents.bots.seats import unpacked
from dominoes_agents.search import analyst_kernel as model
from dominoes_env import DRAW, PRESETS, Deal, Game, Rules, View
from dominoes_env.jit.kernel import kernel
from dominoes_env.positions.view import real_choices, same_choice
from dominoes_training import advise
from dominoes_training.advice.advice import advice_on
from tests.bots.test_search import fitting_deals
from tests.playing import choices, positions, replayed

pytestmark = pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")


def ending(rules, wanted):
    """The first real choice of random play that ends a round as `wanted(view, game after)` says."""
    for seed in range(2000):
        game, rng = Game(rules, seed=seed), random.Random(seed)
        while game.winner is None:
            actions = game.legal_actions()
            action = rng.choice(actions)
            view = game.view(game.turn) if len(actions) > 1 else None
            result = game.step(action)
            if result and view and len(real_choices(view)) > 1 and wanted(view, game):
                return view, action
    raise AssertionError("No such ending")


def scores_after(view, action):
    games = view.sample_games(30, seed=0)
    for game in games:
        game.step(action)
    return [game.scores for game in games]


@pytest.mark.parametrize("rules", PRESETS)
def test_a_play_that_is_sure_to_win_the_match_is_exact(rules):
    def sure(view, after):
        if view.rules.scoring == "fives":  # won in play, as tiles are left and nobody passed
            return len(view.hand) > 1 and after.winner is not None
        rivals = [
            seat for seat in range(view.rules.players) if (seat - view.seat) % view.rules.sides
        ]
        least = sorted(map(sum, view.rules.tiles))[: sum(view.hand_sizes[seat] for seat in rivals)]
        return view.scores[view.seat] + sum(least) >= view.rules.target_score

    view, action = ending(rules, sure)
    move = advise(view, budget=100).candidate(action)
    assert (move.win_chance, move.stderr, move.loss, move.label) == (1, 0, 0, None)
    search = load("search:50", rules)
    assert search.values(view)[action] == 1
    assert all(
        each[view.seat] >= view.rules.target_score for each in scores_after(view, search.act(view))
    )


@pytest.mark.parametrize("rules", PRESETS)
def test_a_last_tile_that_scores_the_same_on_either_end_is_the_same(rules):
    def alike(view, after):
        found = {tuple(scores_after(view, each)) for each in real_choices(view)}
        return len(found) == 1 and after.winner is None

    view, _ = ending(rules, alike)
    moves = advise(view, budget=100).moves
    assert len({(move.win_chance, move.stderr) for move in moves}) == 1
    assert {(move.loss, move.loss_stderr, move.label) for move in moves} == {(0, 0, None)}
    assert len(set(load("search:50", rules).values(view).values())) == 1


def test_a_win_that_takes_two_moves_is_exact_in_either_order():
    # The rival lacks 6, 5 and 4, and so has to watch 4-4 and 6-6 go down.
    rules = Rules.preset("block-2p", hand_size=4)
    view = View.from_moves(rules, "4-4 6-6", "5-6, pass, 4-5, pass", scores=(99, 99))
    assert [(m.win_chance, m.stderr) for m in advise(view, budget=100).moves] == [(1, 0)] * 2
    assert set(load("search", view.rules).values(view).values()) == {1}


_playout_action = model._playout_action


@kernel
def playout_action(states, packed):
    return _playout_action(states[0], unpacked(packed))


def test_playouts_take_a_play_that_wins_the_match():
    rules = Rules.preset("fives-2p", target_score=20)
    network, missed = load("learned:1", rules), 0

    def wins(game, action):
        twin = game.copy()
        return twin.step(action) and twin.winner == game.turn

    for game in (game for seed in range(100) for game in positions(rules, seed, rounds=1)):
        if len(game.hands[game.turn]) > 1 and any(wins(game, a) for a in game.legal_actions()):
            assert wins(game, playout_action(game._states, network.arguments()))
            missed += not wins(game, network.act(game.view(game.turn)))
    assert missed  # by the network alone


def test_errors_are_the_spread_across_seeds_and_fall_with_the_root_of_the_budget():
    spreads, falls = [], []
    for rules in ("classic-duel", "partners", "fives-2p"):
        for view in choices(rules, 1, rounds=1)[1:6:2]:
            runs = [advise(view, budget=400, seed=seed) for seed in range(6)]
            for move in advise(view, budget=6400, seed=6).moves:
                same = [run.candidate(move.action) for run in runs]
                variance = np.mean([each.stderr**2 for each in same])
                spreads.append(np.var([each.win_chance for each in same], ddof=1) / variance)
                falls.append(np.sqrt(variance) / move.stderr)
    assert 0.8 < np.sqrt(np.mean(spreads)) < 1.25
    assert 3.2 < np.median(falls) < 5
    assert min(falls) > 2


@pytest.mark.parametrize(
    "rules",
    [
        Rules(max_pip=3, hand_size=3),
        Rules(players=3, max_pip=3, hand_size=2, draw_limit=1),
        Rules(players=3, max_pip=3, hand_size=3, draw=False),
    ],
)
def test_only_the_impossible_has_no_chance_and_only_the_certain_has_all(rules, monkeypatch):
    monkeypatch.setattr("dominoes_agents.search.analyst._LEAST_WALKS", 2)
    monkeypatch.setattr("dominoes_agents.search.analyst._DEALS_FOR_NO_ERROR", 0)
    seen = Counter()
    for game in (game for seed in range(5) for game in positions(rules, seed, rounds=1)):
        view = game.view(game.turn)
        if not 1 <= sum(action <= DRAW for _, action in view.history) <= 2:
            continue
        deals = list(fitting_deals(game))
        for seat, chances in advice_on(
            view, 1, 0
        ).holders.items():  # two deals show next to nothing
            for tile, chance in chances.items():
                held = {tile in hands[seat] for hands in deals}
                assert (chance > 0, chance < 1) == (True in held, False in held)
                seen[frozenset(held)] += 1
    assert len(seen) > 1  # the impossible came up


def test_a_tile_that_a_seat_holds_late_in_a_large_game_has_a_chance():
    bot = load("casual", rules="cuban", seed=1)
    for seed in range(3):
        game = Game("cuban", seed=seed)
        while len(game.view(0).history) < 24:
            game.step(bot.act(game.view(game.turn)))
        for seat, chances in advise(game.view(game.turn), budget=500).holders.items():
            assert min(chances[tile] for tile in game.hands[seat]) > 0.002


def test_the_walk_finds_each_deal_as_often_as_it_explains_the_plays():
    rules = Rules.preset("block-2p", max_pip=4, hand_size=5, opening="highest-double")
    network, master = load("learned:1", rules), load("master", rules)
    game = Game(rules, seed=3)
    for _ in range(5):
        game.step(master.act(game.view(game.turn)))
    view, rival = game.view(game.turn), 1 - game.turn
    own, weights = game.deal.hands[view.seat], Counter()
    others = [tile for tile in rules.tiles if tile not in own]
    for hand in combinations(others, rules.hand_size):
        deal = Deal([own, hand][:: 1 if rival else -1], set(others) - set(hand))
        if not (twin := replayed(rules, deal, view.history)):
            continue
        styles = np.array([model._LIKE_NETWORK, model._LIKE_MASTER, model._LIKE_CHANCE])
        lapses = np.array([model._NETWORK_LAPSE, model._MASTER_LAPSE, 1])
        for turn, (seat, action) in enumerate(view.history):
            if seat == rival:
                seen = replayed(rules, deal, view.history[:turn]).view(rival)
                odds = {a: p**model._SHARPNESS for a, p in network.probabilities(seen).items()}
                action = same_choice(seen, action)
                own_way = np.array(
                    [odds[action] / sum(odds.values()), master.act(seen) == action, 0]
                )
                styles *= (1 - lapses) * own_way + lapses / len(real_choices(seen))
        weights[twin.hands[rival]] = styles.sum()
    assert max(weights.values()) > 3 * min(weights.values())
    for tile, chance in advise(view).holders[rival].items():
        exact = sum(weight for hand, weight in weights.items() if tile in hand) / weights.total()
        assert chance == pytest.approx(exact, abs=0.02)
