"""Bots, checkpoints and records under Fives, the spinner and the house rules."""

import json
from dataclasses import replace
from functools import partial

import gymnasium
import pytest

import dominoes_env
from dominoes_agents import feature_names, load, move_features
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import PRESETS, InputError, Layout, Rules, RulesWarning, View, play_action
from dominoes_env.game import draw_game
from dominoes_training import arena, train
from tests.playing import choices, positions
from tests.rules.twin import deal
from tests.trainer.test_train import METHODS

FIVES = PRESETS["fives-2p"]


def test_layouts_tell_the_rules_that_need_more_apart():
    muggins, house = replace(FIVES, spinner=False), Rules(draw_limit=1, reserve=2, capicua=25)
    ids = [Layout(rules).id for rules in (house, muggins, FIVES, replace(FIVES, scoring="rounds"))]
    assert ids == ["v1-2p-double6", "v2-2p-double6", *["v2-2p-double6-spinner"] * 2]


def test_a_checkpoint_is_refused_another_layout_and_warns_of_other_scoring():
    with pytest.raises(InputError, match=r"v1-2p-double6.*v2-2p-double6-spinner"):
        load(WEIGHTS / "learned-1/draw-2p.safetensors", FIVES)
    with pytest.raises(InputError, match="layout"):
        load("learned").act(choices(FIVES, 0)[0])
    with pytest.warns(RulesWarning, match="scoring rounds instead of fives"):
        load(WEIGHTS / "learned-1/fives-2p.safetensors", replace(FIVES, scoring="rounds"))


def test_the_networks_inputs_count_the_points_of_a_play():
    column = feature_names(FIVES).index("shape.points")
    for game in positions(FIVES, 0):
        view = game.view(game.turn)
        moves = move_features([view.observation()], [view.action_mask()], FIVES)
        for action, row in zip(moves.actions, moves.features, strict=True):
            after = game.copy()
            points = (after.step(action) or after.view(0)).play_points[-1]
            assert row[column] == pytest.approx(0.2 * points * (len(view.legal_actions) > 1))


def test_search_takes_a_score_that_wins_the_match():
    view = View.from_moves(FIVES, "50 54 53 11 22 33 12", "5-5", opener=1, scores=(140, 140))
    values = load("search", FIVES).values(view)
    assert values[play_action((0, 5), 0)] == values[play_action((0, 5), 1)] == 1
    assert values[play_action((4, 5), 0)] < 0.95


def test_typed_fives_positions_count_and_tell_equal_numbers_apart():
    opening = "55, 05 left, 35 right, 25 up, 33 r, 45 down, 34 R"
    view = View.from_moves(FIVES, "00 01 02 04", opening, opener=1)
    assert (view.ends, view.count, view.scores) == ((0, 4, 2, 4), 10, (15, 20))
    with pytest.raises(InputError, match=r"two ways.*right \(on 5\) or 2-5 up \(on 5\)"):
        View.from_moves(FIVES, "00 01 02 04", "55 05L 35R 34R 45R 25", opener=1)
    with pytest.raises(InputError, match="Seat 0 has scored 15 in these moves alone"):
        View.from_moves(FIVES, "00 01 02 04", opening, opener=1, scores=(0, 20))
    with pytest.raises(InputError, match="draw_limit is 1"):
        View.from_moves(Rules(draw_limit=1), "00 01 02 04 11 12", "66 draw draw")


@pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")
@pytest.mark.parametrize("method", ["ppo", "rollouts"])
def test_training_learned_and_search_work_under_all_rules_at_once(tmp_path, method):
    changes = {"spinner": True, "scoring": "fives", "draw": True, "draw_limit": 1, "reserve": 2}
    rules = Rules.preset("cuban", **changes, all_pips=True, target_score=60)
    settings = {"rules": rules, "steps": 1024, "selection.matches": 4}
    run = train(
        out=tmp_path / "run", overrides=METHODS[method] | settings | {"start_from": "learned"}
    )
    arena.evaluate([run.path, "search:10"], "learned", matches=2, record=tmp_path / "games")
    assert {record.rules for record in arena.read_records(tmp_path / "games")} == {rules}


def test_files_name_a_new_rule_exactly_where_it_is_used(tmp_path):
    """The first release refuses a rule that it does not know, so it never misreads these."""
    arena.evaluate("smart", rules="cuban", matches=2, record=tmp_path / "games")
    stored = json.loads((tmp_path / "games").read_text().splitlines()[0])["rules"]
    assert stored.keys() - Rules().to_dict().keys() == {"blocked_by"}


@pytest.mark.parametrize(
    "make", [dominoes_env.env, partial(gymnasium.make, "dominoes_agents:Dominoes-v0")]
)
def test_the_compiled_loops_give_up_a_match_in_which_nobody_scores(make):
    """Each round's two pips are rounded down to nothing."""
    env = make(rules=Rules(hand_size=1, max_pip=2, scoring="fives"), skip_forced=True)
    with pytest.raises(InputError, match="Nobody has scored in 2,000 rounds"):
        env.reset(options={"deals": [deal("22", "02", max_pip=2)] * 2000})


def test_a_finished_round_is_explained_in_text_and_picture():
    rules = Rules(hand_size=1, max_pip=2, scoring="fives")
    env = dominoes_env.env(rules, episode="round", render_mode="ansi")
    env.reset(options={"deals": [deal("22", "12", max_pip=2)]})
    env.step(play_action((2, 2), 0))
    assert env.render().endswith("seat 0 scores 3 (seat 1) = 3, rounded to 5 points")
    assert (draw_game(env._game())[400:560] == (0xF5, 0xC8, 0x5C)).all(2).any()  # in gold


@pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")
def test_learned_holds_its_own_in_fives_on_a_large_set_and_version_3_is_as_it_was():
    rules = replace(FIVES, max_pip=9, hand_size=6, draw=False)
    report = arena.evaluate(["learned", "learned:3"], "master", rules=rules, matches=400)
    newest, third = report.results
    assert third.ci95[1] < 0.5 < newest.ci95[1]
    assert load("learned:3", rules).digest == load("learned:3", FIVES).digest
    for preset in (*PRESETS, "small", "medium"):
        assert load("learned:4", preset).digest == load("learned:3", preset).digest
