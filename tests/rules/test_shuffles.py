"""Seeded deals: what they depend on, and that they are uniform."""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import chi2, chisquare

from dominoes_env import Game, Rules
from tests.strategies import any_rules, seeds

RARE = 1e-4  # the p-value below which a fair shuffle is not believed
LONG = Rules(target_score=10_000)


def deals_of(game, rounds, play_seed=0):
    """The deals of the first rounds, under random play."""
    rng, found = random.Random(play_seed), [game.deal]
    while len(found) < rounds:
        if game.step(rng.choice(game.legal_actions())) is not None:
            found.append(game.deal)
    return found


def arrangement(deal):
    return (*map(frozenset, deal.hands), *deal.boneyard)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(any_rules, seeds)
def test_a_deal_holds_each_tile_once(rules, seed):
    deal = Game(rules, seed=seed).deal
    assert [len(hand) for hand in deal.hands] == [rules.hand_size] * rules.players
    assert sorted(sum(deal.hands, deal.boneyard)) == sorted(rules.tiles)


@pytest.mark.parametrize("seed", [0, 1, 2**63, 2**64 - 1])
def test_deals_do_not_depend_on_play(seed):
    first, second = (deals_of(Game(LONG, seed=seed), 10, play_seed) for play_seed in (1, 2))
    assert first == second


def test_deals_do_not_depend_on_how_rounds_are_played_or_scored():
    other = Rules.preset("block-2p", target_score=5000)
    assert deals_of(Game(other, seed=5), 10) == deals_of(Game(LONG, seed=5), 10)


def test_given_deals_take_the_place_of_the_first_seeded_ones():
    first = deals_of(Game(LONG, seed=1), 2)
    seeded = deals_of(Game(LONG, seed=2), 5)
    assert deals_of(Game(LONG, seed=2, deals=first), 5) == first + seeded[2:]


def test_the_deal_stays_as_dealt_while_the_round_is_played():
    game = Game(LONG, seed=3)
    dealt = game.deal
    while game.step(game.legal_actions()[0]) is None:
        assert game.deal == dealt


def test_no_deal_comes_twice_across_seeds_and_rounds():
    nearby = [*range(10), 2**32, 2**32 + 1, 2**63, 2**63 + 1, 2**64 - 1]
    found = [arrangement(deal) for seed in nearby for deal in deals_of(Game(LONG, seed=seed), 10)]
    assert len(set(found)) == len(found)


def test_an_unseeded_game_picks_a_seed_that_repeats_it():
    game, other = Game(LONG), Game(LONG)
    assert game.seed != other.seed
    assert deals_of(Game(LONG, seed=game.seed), 3) == deals_of(game, 3)


def test_every_order_of_a_small_set_is_equally_likely():
    rules = Rules(hand_size=1, max_pip=2, target_score=10_000)  # a round is one move
    over_seeds = [Game(rules, seed=seed).deal for seed in range(10_000)]
    over_rounds = [deal for seed in range(5) for deal in deals_of(Game(rules, seed=seed), 2000)]
    for found in over_seeds, over_rounds:
        seen = Counter(map(arrangement, found))
        assert len(seen) == 720
        assert chisquare(list(seen.values())).pvalue > RARE


@pytest.mark.parametrize("max_pip", [6, 9])
def test_every_tile_is_equally_likely_in_every_place(max_pip):
    rules = Rules(hand_size=1, max_pip=max_pip)
    index = {tile: i for i, tile in enumerate(rules.tiles)}
    size, shuffles = len(index), 3000
    seen = np.zeros((size, size))
    for seed in range(shuffles):
        deal = Game(rules, seed=seed).deal
        order = [*deal.hands[0], *deal.hands[1], *deal.boneyard]
        seen[range(size), [index[tile] for tile in order]] += 1
    # Rows and columns have fixed sums, which scales Pearson's statistic by size / (size - 1).
    statistic = chisquare(seen.ravel()).statistic * (size - 1) / size
    assert chi2.sf(statistic, (size - 1) ** 2) > RARE
