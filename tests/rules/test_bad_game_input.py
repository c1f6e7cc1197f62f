"""Mistakes in actions, rules and deals get an error that names the cause, and change nothing."""

import dataclasses
import random

import numpy as np
import pytest
from hypothesis import given, settings

from dominoes_env import PRESETS, Deal, Game, IllegalMove, InputError, MalformedAction, Rules
from dominoes_env.checks.files import json_object
from dominoes_env.checks.values import real
from tests.rules.twin import Twin, deal, moves, tiles
from tests.strategies import any_rules, seeds

SMALL = Rules(hand_size=2, max_pip=2)


def at_a_choice():
    """Seat 1 may play 0-0 left (action 2) or 2-6 right."""
    twin = Twin(Rules(hand_size=4), [deal("66 01 34 45", "16 00 26 55")])
    twin.play("66L 16L 01L")
    return twin


def refuse(twin, action, error=IllegalMove, match=None):
    before = twin.game.view(0).observation()
    with pytest.raises(error, match=match) as raised:
        twin.game.step(action)
    twin.check()
    assert np.array_equal(twin.game.view(0).observation(), before)
    return raised.value


# Actions


@pytest.mark.parametrize(
    "action", [np.int8(2), np.uint8(2), np.int64(2), np.uint64(2), np.array(2), np.array(2, "u2")]
)
def test_numpy_integers_are_actions(action):
    twin = at_a_choice()
    twin.game.step(action)
    twin.model.step(2)
    twin.check()
    assert type(twin.game.view(0).history[-1][1]) is int


@pytest.mark.parametrize(
    "action",
    [
        *(2.0, 2.5, float("nan"), np.float32(2), np.array(2.0), 2 + 0j),
        *(True, False, np.True_, np.array(True)),
        *(None, "2", b"\2", [2], (0, 0), np.array([2]), np.array([[2]]), np.array([2, 2])),
        *(-1, 58, 2 - 58, 2**32 + 2, 2**64 + 2, np.int64(-1), np.uint64(2**64 - 1), np.array(58)),
        pytest.param(10**5000, id="huge"),
    ],
    ids=repr,
)
def test_malformed_actions(action):
    error = refuse(at_a_choice(), action, MalformedAction, match="integer|0 to 57")
    assert isinstance(error, ValueError)
    assert len(str(error)) < 300


@pytest.mark.parametrize("as_bool", [bool, np.bool_, lambda flag: np.array(flag, bool)])
@pytest.mark.parametrize("draw", [True, False])
def test_true_is_not_draw_and_false_is_not_pass(draw, as_bool):
    twin = Twin(Rules(hand_size=2, draw=draw), [deal("66 01", "12 34")])
    twin.play("66L")
    refuse(twin, as_bool(*twin.game.legal_actions()), MalformedAction)


@pytest.mark.parametrize(
    ("draw", "played", "move", "cause"),
    [
        (True, "", "01L", "must open with 6-6"),
        (True, "", "66R", "on the left"),
        (True, "", "pass", "can be played"),
        (True, "", "draw", "can be played"),
        (True, "66L", "46L", "not in its hand"),
        (True, "66L", "23L", "does not match the left end"),
        (True, "66L", "pass", "can be played"),
        (True, "66L", "draw", "can be played"),
        (True, "66L 36L", "pass", "must draw"),
        (False, "66L 36L", "draw", "no drawing"),
    ],
)
def test_illegal_moves_say_why(draw, played, move, cause):
    twin = Twin(Rules(hand_size=2, draw=draw), [deal("66 01", "36 23")])
    for action in moves(played):
        twin.step(action)
    error = refuse(twin, *moves(move), match=cause)
    assert not isinstance(error, MalformedAction)


@pytest.mark.parametrize(
    ("played", "move"),
    [("", "55U"), ("55L", "35U"), ("55L 35L", "25D"), ("55L 35L 25R", "13U")],
)
def test_up_and_down_take_only_a_matching_tile_and_only_once_open(played, move):
    twin = Twin(Rules(hand_size=3, spinner=True), [deal("55 25 00", "35 45 13")])
    for action in moves(played):
        twin.step(action)
    assert not isinstance(refuse(twin, *moves(move)), MalformedAction)


def test_without_a_spinner_up_is_no_action():
    twin = Twin(Rules(hand_size=3, scoring="fives"), [deal("55 25 00", "35 45 13")])
    twin.play("55L 35L 25R")
    refuse(twin, *moves("45U"), MalformedAction, match="0 to 57")


def test_a_refusal_does_not_tell_where_a_hidden_tile_is():
    messages = set()
    for hidden in "66 46", "66 01":
        twin = Twin(Rules(hand_size=2), [deal(hidden, "36 23")])
        twin.play("66L")
        messages.add(str(refuse(twin, *moves("46L"))))
    assert len(messages) == 1


@settings(derandomize=True, deadline=None, max_examples=15)
@given(any_rules, seeds)
def test_every_action_that_is_not_legal_is_refused(rules, seed):
    twin, rng = Twin(rules, seed=seed), random.Random(seed)
    while twin.model.round == 0 and (legal := twin.model.legal_actions()):
        for action in set(range(-1, rules.num_actions + 1)) - set(legal):
            with pytest.raises(IllegalMove):
                twin.game.step(action)
        twin.step(rng.choice(legal))


def test_stepping_after_the_end():
    twin = Twin(Rules(hand_size=1, target_score=1), [deal("56", "11")])
    twin.play("11L")
    for action in range(58):
        refuse(twin, action, match="match is over")


@pytest.mark.parametrize("seat", [-1, 2, 0.0, True, "0", None])
def test_view_of_no_seat(seat):
    with pytest.raises(InputError, match="seat"):
        Game("classic-duel").view(seat)


@pytest.mark.parametrize("seed", [-1, 2**64, 1.0, True, "1"])
def test_bad_seeds(seed):
    with pytest.raises(InputError, match="seed"):
        Game("classic-duel", seed=seed)


# Rules


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("players", value) for value in (1, 5, 2.5, "two", None, True)),
        *(("hand_size", value) for value in (0, -1, 15, True)),
        *(("max_pip", value) for value in (1, 10)),
        *(("target_score", value) for value in (0, 10_001, float("inf"), 2**64 + 100)),
        *(("draw", value) for value in ("false", 0, None)),
        *(("teams", value) for value in (True, "no")),
        ("opening", "loser"),
        ("opening", 0),
        ("blocked_score", "no-score"),
        ("blocked_tie", None),
        *(("scoring", value) for value in ("threes", 5)),
        *(("blocked_by", value) for value in ("seat", True)),
        *((field, value) for field in ("spinner", "all_pips") for value in (1, "yes", None)),
        *((field, value) for field in ("draw_limit", "reserve") for value in (-1, 56, 1.5, True)),
        *(("capicua", value) for value in (-1, 10_001, True)),
    ],
)
def test_impossible_rules_name_the_field(field, value):
    for build in (
        Rules,
        lambda **changes: Rules.preset("draw-2p", **changes),
        lambda **changes: Rules.from_dict(changes),
        lambda **changes: dataclasses.replace(Rules(), **changes),
    ):
        with pytest.raises(InputError, match=field):
            build(**{field: value})


@pytest.mark.parametrize(
    "mix", [{"all_pips": True, "blocked_score": "difference"}, {"capicua": 25, "spinner": True}]
)
def test_a_forbidden_mix_names_both_fields(mix):
    with pytest.raises(InputError) as raised:
        Rules.preset("draw-2p", **mix)
    for field, value in mix.items():
        assert field in str(raised.value)
        assert getattr(Rules.preset("draw-2p", **{field: value}), field) == value


def test_rules_that_never_score_are_given_up_after_2000_rounds():
    game = Game(Rules(hand_size=1, max_pip=2), deals=[deal("11", "00", max_pip=2)] * 2000)
    (opening,) = moves("11L")
    assert {game.step(opening).points for _ in range(1999)} == {0}
    with pytest.raises(InputError, match=r"2,?000"):
        game.step(opening)


def test_teams_need_four_players():
    with pytest.raises(InputError, match="teams"):
        Rules.preset("partners", players=3)


@pytest.mark.parametrize(("players", "hand_size", "max_pip"), [(2, 3, 2), (3, 5, 4), (4, 13, 9)])
def test_no_more_tiles_are_dealt_than_the_set_holds(players, hand_size, max_pip):
    size = len(Rules(players=players, hand_size=hand_size, max_pip=max_pip).tiles)
    with pytest.raises(InputError, match=rf"\b{size}\b"):
        Rules(players=players, hand_size=hand_size + 1, max_pip=max_pip)


@pytest.mark.parametrize("take", [Rules.preset, Rules.resolve, Game])
@pytest.mark.parametrize(
    ("typed", "meant"), [("clasic-duel", "classic-duel"), ("partner", "partners")]
)
def test_an_unknown_preset_gets_the_nearest_name(take, typed, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        take(typed)


def test_an_unknown_field_or_option_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'target_score'"):
        Rules.preset("draw-2p", target_scor=50)
    with pytest.raises(InputError, match="Did you mean 'rotate'"):
        Rules(opening="rotating")


@pytest.mark.parametrize("rules", [None, 2, ["classic-duel"], ""])
def test_things_that_are_not_rules(rules):
    with pytest.raises(InputError):
        Game(rules)


def test_rules_and_presets_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        PRESETS["classic-duel"].players = 3
    with pytest.raises(TypeError):
        PRESETS["classic-duel"] = SMALL


# Deals


@pytest.mark.parametrize(
    ("hands", "boneyard", "cause"),
    [
        (["00 01", "11 02"], "12", "2-2"),
        (["00 01", "11 02"], "", "1-2"),
        (["00 01", "11 01"], "12 22", "0-1"),
        (["00 01", "11 02"], "12 22 22", "2-2"),
        (["00 00", "11 02"], "12 22", "0-0"),
        (["00 01", "11 02"], "12 22 23", "2-3"),
        (["00 01 11", "02"], "12 22", "hand"),
        (["00 01"], "11 02 12 22", "hand"),
        (["00 01", "11 02", "12 22"], "", "hand"),
    ],
)
@pytest.mark.parametrize("good_before", [0, 2])
def test_a_wrong_deal_is_refused_before_play_starts(hands, boneyard, cause, good_before):
    good = [deal("00 01", "11 02", max_pip=2)] * good_before
    with pytest.raises(InputError, match=cause):
        Game(SMALL, deals=[*good, Deal(hands=list(map(tiles, hands)), boneyard=tiles(boneyard))])


@pytest.mark.parametrize(
    "tile", [(2,), (2, 2, 2), (2, 2.0), (2, "2"), (True, 2), (-1, 2), (2, 2**70), 5, None], ids=repr
)
def test_a_deal_with_something_that_is_no_tile(tile):
    with pytest.raises(InputError, match="tile"):
        Game(SMALL, deals=[Deal([tiles("00 01"), tiles("11 02")], [(1, 2), tile])])


@pytest.mark.parametrize(("hands", "boneyard"), [(None, []), ([1, 2], []), ([[], []], None)])
def test_a_deal_of_the_wrong_shape(hands, boneyard):
    with pytest.raises(InputError):
        Game(SMALL, deals=[Deal(hands, boneyard)])


@pytest.mark.parametrize("deals", [[None], [([], [])], "deal", 3], ids=repr)
def test_deals_that_are_not_deals(deals):
    with pytest.raises(InputError, match=r"[Dd]eal"):
        Game(SMALL, deals=deals)


def test_a_game_does_not_follow_later_changes_to_the_callers_lists():
    hands, boneyard = [tiles("22 01"), tiles("00 11")], tiles("12 02")
    given_deals = [Deal(hands, boneyard)]
    game = Game(SMALL, deals=given_deals)
    for values in (*hands, boneyard, given_deals, game.legal_actions()):
        values.clear()
    for action in moves("22L draw"):
        game.step(action)
    assert game.hands == (((0, 1),), ((0, 0), (1, 1), (1, 2)))


@pytest.mark.parametrize("value", [0, 2000, float("nan"), 10**400, True, "1", None])
def test_a_real_number_must_be_one_and_in_range(value):
    assert real("limit", 1, 1e-6, 1000) == 1.0
    with pytest.raises(InputError, match=r"limit must be a number from 0\.000001 to 1,000, not"):
        real("limit", value, 1e-6, 1000)


def test_only_a_sound_json_object_is_read():
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert json_object('{"a": 1}'.encode(encoding)) == {"a": 1}
    for damaged in ("", "[1]", '{"a":', b"\xff{}", '{"a":' * 100_000):
        assert json_object(damaged) is None
