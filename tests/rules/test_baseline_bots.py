"""Casual, Smart and Master choose exactly as the rules page says."""

import random
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import HealthCheck, given, settings
from scipy.stats import chisquare

from dominoes_agents import load
from dominoes_env import PRESETS, Rules
from tests import reference
from tests.rules.twin import Twin, deal, moves, tiles
from tests.strategies import any_rules, seeds, varied_rules

REFERENCE_BOTS = {"smart": reference.smart, "master": reference.master}


def compare_every_decision(rules, seed, rounds):
    """Ask all three bots at each turn, and go on with the choice of any one."""
    bots = {name: load(name, rules, seed=0) for name in ("casual", *REFERENCE_BOTS)}
    twin, rng = Twin(rules, seed=seed, check_views=False), random.Random(seed)
    model = twin.model
    while model.winner is None and model.round < rounds:
        view = twin.game.view(model.turn)
        chosen = {name: bot.act(view) for name, bot in bots.items()}
        for name, choose in REFERENCE_BOTS.items():
            assert chosen[name] == choose(model), f"{name} in\n{twin.game}"
        chances = reference.casual_chances(model)
        assert chosen["casual"] in chances
        if len(chances) > 1:
            assert bots["casual"].probabilities(view) == pytest.approx(chances)
        next_seat = model.after(model.turn)
        assert not model.hands[next_seat] & model.lacks[next_seat], "Master believes a falsehood"
        twin.step(rng.choice(list(chosen.values())))


@pytest.mark.parametrize("preset", PRESETS)
def test_every_decision_on_every_preset(preset):
    compare_every_decision(Rules.preset(preset, target_score=10_000), seed=1, rounds=40)


@pytest.mark.parametrize(
    "changes",
    [
        {"spinner": False},
        {"scoring": "rounds"},
        {"draw_limit": 1, "reserve": 2},
        {"players": 4, "teams": True, "max_pip": 9, "hand_size": 12},
    ],
    ids=["muggins", "spinner alone", "few draws", "double-nine"],
)
def test_every_decision_in_variants_of_fives(changes):
    rules = Rules.preset("fives-2p", target_score=10_000, **changes)
    compare_every_decision(rules, seed=2, rounds=4 if rules.teams else 12)


@settings(
    derandomize=True, deadline=None, max_examples=150, suppress_health_check=[HealthCheck.too_slow]
)
@given(any_rules, seeds)
def test_every_decision_under_any_rules(rules, seed):
    compare_every_decision(rules, seed, rounds=5)


@settings(
    derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
@given(varied_rules, seeds)
def test_every_decision_under_mixes_of_fives_and_house_rules(rules, seed):
    compare_every_decision(rules, seed, rounds=3)


def position(text, *hands, boneyard="", **changes):
    rules = Rules(players=len(hands), hand_size=len(tiles(hands[0])), **changes)
    twin = Twin(rules, [deal(*hands, boneyard=boneyard, max_pip=rules.max_pip)])
    twin.play(text)
    return twin


def choice(name, twin):
    action = load(name, twin.game.rules).act(twin.game.view(twin.game.turn))
    assert action == REFERENCE_BOTS[name](twin.model)
    return [action]


# Casual


def test_casual_is_uniform_over_tiles_and_then_over_ends():
    twin = position("55L 35L 23L", "55 23 00 01 11", "35 25 24 56 13")
    expected = dict(zip(moves("24L 25L 25R 56R"), [1 / 3, 1 / 6, 1 / 6, 1 / 3], strict=True))
    bot, view = load("casual", twin.game.rules, seed=0), twin.game.view(1)
    assert bot.probabilities(view) == pytest.approx(expected)
    seen = Counter(bot.act(view) for _ in range(3000))
    assert set(seen) == set(expected)
    assert chisquare([seen[a] for a in expected], [3000 * p for p in expected.values()])[1] > 1e-4


def test_casual_uses_both_of_two_equal_ends():
    twin = position("66L", "66 00 01", "16 26 34")
    bot, view = load("casual", twin.game.rules, seed=0), twin.game.view(1)
    seen = Counter(bot.act(view) for _ in range(2000))
    assert set(seen) == set(moves("16L 16R 26L 26R"))
    assert chisquare(list(seen.values()))[1] > 1e-4


def test_casual_is_uniform_over_all_four_ends_that_a_tile_fits():
    twin = position("55L 35L 25R", "55 25 00 01", "35 45 23 13", spinner=True)
    expected = dict(zip(moves("13L 23L 23R 45U 45D"), [1 / 3, *[1 / 6] * 4], strict=True))
    bot, view = load("casual", twin.game.rules, seed=0), twin.game.view(1)
    assert bot.probabilities(view) == pytest.approx(expected)
    seen = Counter(bot.act(view) for _ in range(1500))
    assert set(seen) == set(expected)
    assert chisquare([seen[a] for a in expected], [1500 * p for p in expected.values()])[1] > 1e-4


# Smart


@pytest.mark.parametrize(("scoring", "move"), [("rounds", "56L"), ("fives", "05L")])
def test_smart_puts_points_before_pips(scoring, move):
    assert choice("smart", position("55L", "55 12", "05 56", scoring=scoring)) == moves(move)


def test_smart_puts_one_pip_before_tiles_to_follow():
    twin = position("66L", "66 00 02 03 04", "16 26 11 13 14")
    assert choice("smart", twin) == moves("26L")


def test_smart_settles_equal_pips_by_tiles_to_follow():
    twin = position("55L 35L 23L", "55 23 00 01", "35 24 15 11")
    assert twin.game.legal_actions() == moves("24L 15R")
    assert choice("smart", twin) == moves("15R")  # 24L leaves 1-5 to follow; this 2-4 and 1-1


def test_smart_takes_the_lowest_id_among_equals():
    twin = position("55L 35L 23L", "55 23 00 01", "35 24 15 03")
    assert choice("smart", twin) == moves("24L")


# Master


def test_masters_value_worked_by_hand():
    twin = position("66L", "66 00 01", "16 26 12")
    # After 1-6 the hand is 2-6 and 1-2, and both fit. Of 24 unseen tiles 9 fit, and seat 0 has two.
    by_hand = Fraction(7, 2) + 2 + 2 + 3 - Fraction(3, 10) * 9 + 8 * Fraction(15 * 14, 24 * 23)
    assert reference.master_value(twin.model, *moves("16L")) == by_hand
    assert choice("master", twin) == moves("26L")  # the same but for one more pip; left is lower


def test_masters_value_in_fives_worked_by_hand():
    rounds, fives = (position("66L", "66 00", "36 46", scoring=s) for s in ("rounds", "fives"))
    # 3-6 scores 15. Seat 0 holds one of 25 unseen tiles, of which only 2-6 could then score: 5.
    gain = 15 - Fraction(1, 25) * 5
    without, with_fives = (reference.master_value(t.model, *moves("36L")) for t in (rounds, fives))
    assert with_fives == without + gain
    assert (choice("master", rounds), choice("master", fives)) == (moves("46L"), moves("36L"))


def test_master_takes_the_lowest_id_in_a_tie_that_floats_would_break():
    twin = position("11L 16L 13R", "03 00 04 56 16", "25 35 13 23 11")
    for action in moves("03R 56L"):  # summed as floats, the first is 9.299999999999999
        assert reference.master_value(twin.model, action) == Fraction(93, 10)
    assert choice("master", twin) == moves("03R")


def test_a_forced_opening_shows_that_nobody_holds_a_better_tile():
    assert position("44L", "44 01", "12 23").model.lacks == [set(tiles("55 66"))] * 2
    better = tiles("00 11 22 33 44 55 66 56 46 36")
    assert position("45L", "45 01", "12 23").model.lacks == [set(better)] * 2


def test_passes_add_to_what_a_seat_is_known_to_lack():
    model = position("44L pass 24L pass", "44 24 00", "01 13 35", draw=False).model
    assert model.lacks[1] == model.matching((2, 4)) | set(tiles("55 66"))


def test_a_draw_that_fits_adds_to_the_knowledge_and_one_that_does_not_replaces_it():
    fits = position("44L draw", "44 00", "01 13", boneyard="24").model
    assert fits.lacks[1] == fits.matching((4, 4)) | set(tiles("55 66"))
    misses = position("44L draw", "44 00", "01 13", boneyard="55").model
    assert misses.lacks[1] == misses.matching((4, 4))
