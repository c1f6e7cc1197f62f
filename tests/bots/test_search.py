from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given, settings

import dominoes_agents
from dominoes_agents.search.lookahead import SEARCH
from dominoes_env import DRAW, PASS, Deal, Game, InputError, Rules, View, play_action
from dominoes_env.deal import from_deck
from dominoes_env.engine.belief import CLUE, draw_deck, form_belief
from dominoes_env.jit.kernel import kernel
from dominoes_env.jit.streams import derive
from dominoes_env.positions.view import sights_of
from dominoes_training import arena
from tests.playing import choices, positions, replayed
from tests.rules.twin import deal, moves
from tests.strategies import any_rules, seeds

pytestmark = pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")


@kernel
def draw_decks(sights, searches, clues, decks, weights):
    form_belief(sights[0], searches[0].belief, clues, sights[0].table.length)
    for i in range(len(decks)):
        weights[i] = draw_deck(searches[0].belief, derive(0, i), decks[i])


def sampled(game, count):
    """Draw weighted deals for the seat on turn. Its own places keep their true tiles."""
    decks, weights = np.tile(game._states["deck"], (count, 1)), np.zeros(count)
    sights = sights_of(game.view(game.turn))
    draw_decks(sights, np.zeros(1, SEARCH), np.zeros(55, CLUE), decks, weights)
    return decks[weights > 0], weights[weights > 0]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_sampled_deals_never_contradict_what_was_seen(rules, seed):
    for game in positions(rules, seed, rounds=1):
        view = game.view(game.turn)
        decks, _ = sampled(game, 200)
        assert len(decks)
        for deck in decks[:2]:
            assert replayed(rules, from_deck(deck, rules), view.history).view(view.seat) == view


def fitting_deals(game):
    """Find every deal that gives the seat on turn this view, by trying them all."""
    rules, view = game.rules, game.view(game.turn)
    own = game.deal.hands[view.seat]

    def hands_from(tiles, count):
        if not count:
            yield [], tiles
            return
        for hand in combinations(tiles, rules.hand_size):
            for hands, rest in hands_from([t for t in tiles if t not in hand], count - 1):
                yield [hand, *hands], rest

    draws = sum(action == DRAW for _, action in view.history)
    for hands, rest in hands_from([t for t in rules.tiles if t not in own], rules.players - 1):
        hands = [*hands[: view.seat], own, *hands[view.seat :]]
        for drawn in permutations(rest, draws):
            boneyard = [*drawn, *(tile for tile in rest if tile not in drawn)]
            twin = replayed(rules, Deal(hands, boneyard), view.history)
            if twin and twin.view(view.seat) == view:
                yield twin.hands


@pytest.mark.parametrize(
    ("rules", "telling"),
    [
        (Rules(max_pip=3, hand_size=3), DRAW),
        (Rules(players=3, max_pip=3, hand_size=2), DRAW),
        (Rules(players=3, max_pip=3, hand_size=3, draw=False), PASS),
    ],
)
def test_sampled_frequencies_match_exact_enumeration(rules, telling):
    checked = 0
    for game in (game for seed in range(200) for game in positions(rules, seed, rounds=1)):
        told = [seat for seat, action in game.view(0).history if action == telling]
        if not 2 <= len(told) <= 3 or set(told) == {game.turn}:
            continue
        exact = Counter(fitting_deals(game))
        if len(exact) < 3:
            continue
        decks, weights = sampled(game, 40_000)
        as_numbers = decks[:, : len(rules.tiles)] @ 10 ** np.arange(len(rules.tiles))
        _, firsts, which = np.unique(as_numbers, return_index=True, return_inverse=True)
        decks = decks[firsts]
        found = Counter()
        for deck, weight in zip(decks, np.bincount(which.ravel(), weights), strict=True):
            found[replayed(rules, from_deck(deck, rules), game.view(0).history).hands] += weight
        assert found.keys() == exact.keys()
        for hands, ways in exact.items():
            assert found[hands] / found.total() == pytest.approx(ways / exact.total(), abs=0.012)
        if (checked := checked + 1) == 5:
            break
    assert checked == 5


@settings(max_examples=25, derandomize=True, deadline=None)
@given(any_rules, seeds)
def test_it_values_every_legal_action_under_any_rules(rules, seed):
    bot = dominoes_agents.load("search:30", rules)
    for game in positions(rules, seed, rounds=2):
        view = game.view(game.turn)
        values = bot.values(view)
        assert tuple(values) == view.legal_actions
        assert all(0 <= value <= 1 for value in values.values())
        assert values[bot.act(view)] == max(values.values())


def test_with_nothing_hidden_it_finds_the_win():
    rules = Rules(max_pip=2, hand_size=3, target_score=1)
    game = Game(rules, deals=[deal("22 01 00", "12 02 11", max_pip=2)])
    for action in moves("22L 02L"):
        game.step(action)
    # After 0-0 the rival must play 1-2, and 0-1 goes out. After 0-1 the rival goes out first.
    values = dominoes_agents.load("search", rules).values(game.view(0))
    assert values[play_action((0, 0), 0)] == 1
    assert values[play_action((0, 1), 0)] < 0.6


def test_the_seed_and_the_budget_decide_the_result():
    views = choices("classic-duel", 0)[:4]

    def values(spec, seed):
        return list(map(dominoes_agents.load(spec, seed=seed).values, views))

    assert values("search:300", 0) == values("search:3e2", 0) == values("Search:3_00", 0)
    assert values("search:300", 0) != values("search:300", 1)
    assert values("search:300", 0) != values("search:30", 0)
    with pytest.raises(InputError, match="budget"):
        dominoes_agents.load("search:0")


@pytest.mark.slow
def test_even_a_small_search_beats_master():
    assert arena.evaluate("search:100", matches=150).results[0].ci95[0] > 0.6


def test_a_position_that_no_deal_fits_is_refused():
    game = Game("block-2p", deals=[deal("66 65 64 00 01 02 03", "11 12 13 14 15 22 23")])
    for action in moves("66L"):
        game.step(action)
    game.step(PASS)
    sights = sights_of(game.view(0))
    sights["table"]["hand_size"] = 14  # no boneyard, so the seat that passed holds the other sixes
    with pytest.raises(InputError, match="No deal of the tiles leads to"):
        dominoes_agents.load("search", "block-2p").values(View(game.rules, sights))


def test_early_in_a_round_of_a_large_set_search_seldom_overrules_its_network():
    search, learned = (dominoes_agents.load(name, rules="cuban") for name in ("search", "learned"))
    overruled = 0
    for seed in range(10):
        game = Game("cuban", seed=seed)
        for _ in range(6):
            view = game.view(game.turn)
            overruled += search.act(view) != (action := learned.act(view))
            game.step(action)
    assert overruled <= 3
