"""The chances of the analyst and of `search` come true under presets and house rules."""

import pytest

from benchmarks.analyst import true_chance
from dominoes_agents import load
from dominoes_agents.search.formulas import formula_for
from dominoes_env import Rules, View
from dominoes_training import advise

pytestmark = pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")
SMALL = Rules.resolve("small")
ROTATING = Rules.preset("block-2p", max_pip=4, hand_size=4, opening="rotate", target_score=30)
LONG = Rules.preset("block-2p", max_pip=4, hand_size=4, opening="highest-double", target_score=400)


@pytest.mark.parametrize(
    ("rules", "scores"),
    [(SMALL, (40, 60)), (SMALL, (85, 70)), (ROTATING, (22, 25)), (LONG, (200, 160))],
)
def test_the_chances_come_true(rules, scores):
    view = View.from_moves(rules, "4-4 0-2 1-3 2-3", "", scores=scores, round=10, leader=0)
    best = advise(view, budget=4000).moves[0]
    won = true_chance(view, best.action, 1500)
    assert best.win_chance == pytest.approx(won, abs=0.04)
    assert load("search", rules).values(view)[best.action] == pytest.approx(won, abs=0.06)


@pytest.mark.parametrize(
    ("rules", "hand", "scores"),
    [
        ("classic-4p", "6-6 0-2 1-3 2-3 5-6 1-6 0-4", (60, 10, 10, 10)),
        ("block-4p", "4-4 0-2 1-3 2-3 5-6 1-6 0-4", (60, 10, 10, 10)),
    ],
)
def test_the_chances_come_true_with_four_seats(rules, hand, scores):
    view = View.from_moves(rules, hand, "", scores=scores, round=3, leader=0)
    best = advise(view, budget=4000).moves[0]
    assert best.win_chance == pytest.approx(true_chance(view, best.action, 1500), abs=0.04)


def test_the_fit_finds_that_opening_helps_in_fives():
    assert formula_for(Rules.preset("fives-partners")).winner_lead > 0


def test_the_fit_repeats():
    assert formula_for(ROTATING) == formula_for.__wrapped__(ROTATING)


@pytest.mark.parametrize("target", [1, 10_000])
def test_any_target_gets_a_chance(target):
    rules = Rules(max_pip=3, hand_size=3, opening="winner", target_score=target)
    [move] = advise("3-3 0-1 1-2", rules=rules, budget=100).moves
    assert 0.3 < move.win_chance < 0.9
