"""Whole matches, move for move against the reference model."""

import random
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dominoes_env import PRESETS, Rules, action_name, decode_play, play_action
from tests import reference
from tests.rules.twin import Twin
from tests.strategies import any_rules, deal_from, deals, seeds, varied_rules

quick = settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])


def play_at_random(twin, rng, rounds):
    while twin.model.winner is None and twin.model.round < rounds:
        twin.step(rng.choice(twin.model.legal_actions()))


@pytest.mark.parametrize("given_deals", [0, 3])
@pytest.mark.parametrize("preset", PRESETS)
def test_whole_matches_on_every_preset(preset, given_deals):
    rules, rng = PRESETS[preset], random.Random(f"{preset} {given_deals}")
    for seed in range(2):
        shuffles = [rng.sample(rules.tiles, len(rules.tiles)) for _ in range(given_deals)]
        first = [deal_from(rules, tiles) for tiles in shuffles]
        twin = Twin(preset, first, seed)
        play_at_random(twin, rng, rounds=200)
        assert twin.game.winner is not None


@pytest.mark.parametrize("opening", ["highest-double", "winner", "rotate"])
@pytest.mark.parametrize(("players", "teams"), [(2, False), (3, False), (4, False), (4, True)])
def test_many_rounds_of_a_tiny_set_under_every_option(players, teams, opening):
    """The last tie-breaks need a long run of rounds, which generated rules seldom give."""
    table = Rules(players=players, teams=teams, hand_size=2, max_pip=4, target_score=10_000)
    options = product([True, False], ["difference", "rivals"], ["fewer-tiles", "no-score"])
    for seed, (draw, score, tie) in enumerate(options):
        rules = replace(table, opening=opening, draw=draw, blocked_score=score, blocked_tie=tie)
        twin = Twin(rules, seed=seed, check_views=False)
        play_at_random(twin, random.Random(seed), rounds=10 if draw else 80)


@pytest.mark.parametrize("blocked_tie", ["fewer-tiles", "no-score"])
@pytest.mark.parametrize(
    "changes",
    [
        {"draw": False, "blocked_score": "difference", "scoring": "fives", "capicua": 7},
        {"draw": False, "all_pips": True, "spinner": True},
        {"draw_limit": 1, "reserve": 4, "capicua": 25},
    ],
    ids=["fives", "all_pips", "few draws"],
)
def test_many_rounds_of_a_tiny_set_blocked_by_hand(changes, blocked_tie):
    table = Rules.preset("cuban", hand_size=2, max_pip=4, target_score=10_000)
    twin = Twin(replace(table, blocked_tie=blocked_tie, **changes), check_views=False)
    play_at_random(twin, random.Random(0), rounds=200)


@settings(quick, max_examples=60)
@given(varied_rules, seeds)
def test_seeded_deals_under_mixes_of_fives_and_house_rules(rules, seed):
    play_at_random(Twin(rules, seed=seed), random.Random(seed), rounds=4)


@settings(quick, max_examples=150)
@given(any_rules, seeds)
def test_seeded_deals_under_any_rules(rules, seed):
    play_at_random(Twin(rules, seed=seed), random.Random(seed), rounds=6)


@settings(quick, max_examples=60)
@given(any_rules, seeds, st.data())
def test_given_deals_under_any_rules(rules, seed, data):
    first = data.draw(st.lists(deals(rules), min_size=1, max_size=3))
    play_at_random(Twin(rules, first, seed), random.Random(seed), rounds=len(first) + 1)


@settings(quick, max_examples=50)
@given(any_rules)
def test_what_rules_derive(rules):
    assert rules.tiles == tuple(reference.tile_set(rules.max_pip))
    assert rules.num_actions == (112 if rules.spinner else 2) + 2 * len(rules.tiles)
    assert rules.sides == (2 if rules.teams else rules.players)


def test_action_ids():
    assert [action_name(action) for action in (0, 1)] == ["pass", "draw"]
    for low, high in reference.EVERY_TILE:
        for end, word in enumerate(["left", "right", "up", "down"]):
            action = reference.play((low, high), end)
            assert action == (2, 3, 112, 113)[end] + 2 * (high * (high + 1) // 2 + low)
            assert play_action((low, high), end) == action
            assert decode_play(action) == ((low, high), end)
            assert action_name(action) == f"{low}-{high} {word}"
