"""`advise`, on positions as people type them."""

import json
import subprocess
import sys
import threading

import pytest

from dominoes_agents import load, stopping
from dominoes_env import Game, InputError, Rules, RulesWarning, View
from dominoes_env.positions.view import real_choices
from dominoes_training import advise
from dominoes_training.advice.advice import ADVICE_BUDGET, label
from dominoes_training.advice.display import _chance, _with_error

HAND, MOVES = "6-1 4-4 3-0 2-2 5-0 1-0", "6-6, 6-3"
TYPED = ("advise", "--hand", HAND, "--moves", MOVES, "--budget", 200)
pytestmark = pytest.mark.filterwarnings("ignore::dominoes_env.RulesWarning")


def first_choice(rules):
    game = Game(rules, seed=1)
    while len(real_choices(view := game.view(game.turn))) < 2 or len(view.history) < 4:
        game.step(view.legal_actions[0])
    return view


@pytest.mark.parametrize(
    "rules", ["classic-duel", "draw-3p", "partners", "fives-4p", "cuban", "double-nine", "tiny"]
)
def test_every_real_choice_is_weighed_and_every_hidden_hand_is_accounted_for(rules):
    view = first_choice(rules)
    advice = advise(view, budget=200)
    chances = [move.win_chance for move in advice.moves]
    assert sorted(move.action for move in advice.moves) == sorted(real_choices(view))
    assert chances == sorted(chances, reverse=True)
    assert 0 <= chances[-1] <= chances[0] <= 1
    assert [move.loss for move in advice.moves] == [chances[0] - each for each in chances]
    assert view.seat not in advice.holders
    for seat, tiles in advice.holders.items():
        assert sum(tiles.values()) == pytest.approx(view.hand_sizes[seat])


def test_reshuffling_the_hidden_tiles_changes_nothing():
    games = View.from_moves("classic-duel", HAND, MOVES).sample_games(4, seed=0)
    assert len({game.hands[1] for game in games}) == 4
    typed = advise(HAND, MOVES, budget=200)
    assert all(advise(game.view(0), budget=200) == typed for game in games)
    assert advise(HAND, MOVES, budget=200, seed=1).moves != typed.moves


def test_scores_without_a_round_mean_a_later_one_and_the_command_says_so(command):
    position = ("advise", "--hand", f"{HAND} 6-6", "--rules", "draw-2p", "--budget", 100)
    later = (*position, "--scores", "40,25")
    _, out, errors = command(*later, "--json")
    assert (len(json.loads(out)["moves"]), "later round" in errors) == (7, True)
    assert "later round" in " ".join(command(*later)[1].split())
    for told in (position, (*later, "--round", 3), (*later, "--after-tie")):
        assert "later" not in command(*told)[1]


def test_after_a_tie_the_best_tile_opens(command):
    position = {"rules": "block-2p", "scores": (24, 32), "budget": 100}
    hand, moves = "0-0 1-3 0-4 4-5 1-6 3-6", "3-3, 3-5"
    assert advise(hand, moves, **position).holders[1][6, 6] > 0
    assert advise(hand, moves, after_tie=True, **position).holders[1][6, 6] == 0
    typed = ("advise", "--hand", f"{HAND} 6-6", "--rules", "block-2p", "--budget", 100, "--json")
    found = json.loads(command(*typed, "--after-tie", "--leader", 1)[1])
    assert ([move["name"] for move in found["moves"]], found["position"]["leader"]) == (
        ["6-6 left"],
        1,
    )


def test_the_printed_moves_are_read_back_with_their_opener(command):
    typed = ("advise", "--hand", "2-3", "--budget", 100)
    moves = "66 06l 00l 56r 45r 04r 01l 11l 13l 03r draw draw draw 34l 14l 12l"
    first = command(*typed, "--moves", moves, "--opener", 1)
    assert "as good" in first[1]
    [printed] = (line[6:] for line in first[1].splitlines() if line.startswith("moves"))
    assert command(*typed, "--moves", printed) == first


def test_only_what_is_certain_is_printed_as_certain():
    shown = [_chance(each, 0) for each in (0, 0.004, 0.5, 0.996, 1)]
    assert shown == ["0", "<1", "50", ">99", "100"]
    assert [_chance(each, 1) for each in (0.0004, 0.9996, 1)] == ["<0.1", ">99.9", "100.0"]
    assert [_with_error("5", each) for each in (0, 0.0001)] == ["5 ± 0.0", "5 ± 0.1"]


def test_the_heading_names_shipped_rules(command):
    typed = "--hand", "0-1 1-2 2-3", "--moves", "4-4, 4-3", "--budget", 100
    _, printed, _ = command("advise", "--rules", "small", *typed)
    assert printed.startswith("small to 100")
    assert "custom" not in printed


def test_house_rules_give_advice_no_warning_and_search_one(recwarn):
    rules = Rules(draw_limit=1)
    view = advise(HAND, MOVES, rules=rules, budget=100).view
    assert not recwarn
    with pytest.warns(RulesWarning, match="search was trained") as caught:
        list(map(load("search:10", rules).act, [view, view]))
    assert len(caught) == 1


def test_long_advice_can_be_stopped(monkeypatch):
    (event := threading.Event()).set()
    monkeypatch.setattr(stopping._this_thread, "event", event, raising=False)
    with pytest.raises(stopping.Stopped):
        advise(HAND, MOVES, budget=10**7)


def test_a_seat_that_passed_holds_nothing_that_fitted():
    advice = advise(HAND, "6-6, pass", rules="block-2p", budget=200)
    assert {chance for tile, chance in advice.holders[1].items() if 6 in tile} == {0}


def test_a_forced_draw_is_the_one_move():
    advice = advise("1-1 4-4 2-0 2-2 5-0 1-0", MOVES, budget=100)
    assert [move.name for move in advice.moves] == ["draw"]


def test_a_loss_within_the_noise_has_no_label():
    assert [label(0.06, error) for error in (0.04, 0.01)] == [None, "blunder"]
    assert [label(loss, 0) for loss in (0, 0.004, 0.01, 0.03)] == [
        *(None, None, "inaccuracy", "mistake")
    ]


@pytest.mark.parametrize("scores", ["10, 20", " 10 20 ", "10-20", "10:20", "(10, 20)"])
def test_scores_are_read_as_typed(command, scores):
    assert command(*TYPED, "--scores", scores) == command(*TYPED, "--scores", "10,20")


def test_the_command_prints_the_position_and_json(command):
    status, out, _ = command(*TYPED, "--scores", "10,20")
    assert status == 0
    assert "ends  left 3, right 6" in out
    assert "seat 1    20 pts  6 tiles" in out
    found = json.loads(command(*TYPED, "--json")[1])
    assert found == json.loads(advise("[1|6] 44 0:3 22 05 01", "66 36", budget=200).to_json())
    assert (found["format"], found["version"]) == ("dominoes-advice", 1)
    assert {"action", "name", "win_chance", "stderr"} <= found["moves"][0].keys()
    assert f"default: {ADVICE_BUDGET}" in " ".join(command("advise", "--help")[1].split())


def test_no_moves_are_an_opening(command):
    status, out, _ = command("advise", "--hand", f"{HAND} 66", "--moves", "", "--budget", 100)
    assert (status, "forced" in out) == (0, True)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--moves", "6-6"], "It is the turn of seat 1"),
        (["--moves", "6-6, 5-3"], "Move 2 (5-3): it fits no end"),
        (["--scores", "100,0"], "already won"),
        (["--scores", "-5,0"], "Write the scores as 10,20"),
        (["--scores", "ten,0"], "A score must be a whole number"),
        (["--scores", "1,2,3"], "scores must be 2 numbers"),
        (["--opener", "2"], "opener must be a whole number from 0 to 1"),
        (["--leader", "2"], "leader must be a whole number from 0 to 1"),
        (["--budget", "1e9"], "from 100 to 10,000,000"),
        (["--rules", "partner"], "Did you mean 'partners'"),
    ],
)
def test_a_bad_position_names_its_cause(command, more, cause):
    status, out, errors = command(*TYPED, *more)
    assert (status, out) == (2, "")
    assert cause in errors


def test_there_is_no_advice_after_the_end_or_on_half_a_view():
    with pytest.raises(InputError, match="The round is over"):
        advise("", "6-6", rules=Rules(hand_size=1))
    with pytest.raises(InputError, match="The match is over"):
        advise(HAND, "5-5", rules="fives-2p", scores=(150, 0), round=1)
    for more in ({"scores": (5, 5)}, {"after_tie": True}, {"leader": 0}):
        with pytest.raises(InputError, match="A View is a whole position"):
            advise(View.from_moves("classic-duel", HAND, MOVES), **more)


@pytest.mark.slow
def test_torch_is_not_needed():
    code = "import sys; from dominoes_training import advise, review; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
