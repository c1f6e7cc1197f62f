"""The chances of the analyst and of `search` come true under rules that are no preset."""

import pytest

from benchmarks.analyst import true_chance
from dominoes_agents import load
from dominoes_agents.chances import Formula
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


def test_the_fit_repeats_and_leaves_the_presets_alone():
    assert formula_for(ROTATING) == formula_for.__wrapped__(ROTATING)
    assert formula_for(Rules.preset("partners")) == Formula(2.15)


@pytest.mark.parametrize("target", [1, 10_000])
def test_any_target_gets_a_chance(target):
    rules = Rules(max_pip=3, hand_size=3, opening="winner", target_score=target)
    [move] = advise("3-3 0-1 1-2", rules=rules, budget=100).moves
    assert 0.3 < move.win_chance < 0.9
