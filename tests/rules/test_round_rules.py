"""Presets, openings and play: each rule on an explicit deal."""

import copy
import pickle
from dataclasses import asdict, replace

import pytest

from dominoes_env import DRAW, PASS, PRESETS, Game, Rules
from tests.rules.twin import Twin, deal, moves, tiles

OPENINGS = ["highest-double", "winner", "rotate"]


def on_turn(twin):
    return twin.game.turn, twin.game.legal_actions()


def test_presets():
    classic = ("highest-double", "difference", "fewer-tiles", False)
    plain = ("winner", "rivals", "no-score", False)
    table = {
        "classic-duel": (2, 7, True, *classic),
        "classic-4p": (4, 7, True, *classic),
        "draw-2p": (2, 7, True, *plain),
        "draw-3p": (3, 5, True, *plain),
        "draw-4p": (4, 5, True, *plain),
        "block-2p": (2, 7, False, *plain),
        "block-3p": (3, 7, False, *plain),
        "block-4p": (4, 7, False, *plain),
        "partners": (4, 7, False, "rotate", "rivals", "no-score", True),
    }
    fields = ["players", "hand_size", "draw", "opening", "blocked_score", "blocked_tie", "teams"]
    assert set(PRESETS) == {*table, "fives-2p", "fives-3p", "fives-4p", "fives-partners", "cuban"}
    for name, row in table.items():
        expected = dict(zip(fields, row, strict=True))
        assert PRESETS[name] == Rules(**expected, target_score=100, max_pip=6)
        assert PRESETS[name].name == name
    assert Rules() == PRESETS["classic-duel"]
    assert Rules.preset("draw-3p", target_score=50).name == "custom"


def test_presets_that_build_on_others():
    fives = {"scoring": "fives", "spinner": True, "target_score": 150}
    table = {f"fives-{n}p": Rules.preset(f"draw-{n}p", **fives) for n in (2, 3, 4)}
    table["fives-partners"] = Rules.preset("fives-4p", teams=True)
    table["cuban"] = Rules.preset(
        "partners", max_pip=9, hand_size=10, opening="winner", blocked_by="hand"
    )
    for name, rules in table.items():
        assert (PRESETS[name], rules.name) == (rules, name)


def test_fives_and_house_rules_come_last_and_are_off_by_default():
    assert list(asdict(Rules()).items())[9:] == [
        ("scoring", "rounds"),
        ("spinner", False),
        ("draw_limit", 0),
        ("reserve", 0),
        ("blocked_by", "side"),
        ("all_pips", False),
        ("capicua", 0),
        ("first_opening", "best-tile"),
    ]


# The first round's opening


@pytest.mark.parametrize("opening", OPENINGS)
def test_round_one_is_opened_by_the_highest_double(opening):
    twin = Twin(Rules(hand_size=2, opening=opening), [deal("33 56", "44 22")])
    assert on_turn(twin) == (1, moves("44L"))


def test_the_lowest_double_outranks_the_heaviest_tile():
    assert on_turn(Twin(Rules(hand_size=2), [deal("56 46", "00 12")])) == (1, moves("00L"))


def test_without_a_double_most_pips_open():
    assert on_turn(Twin(Rules(hand_size=2), [deal("26 01", "45 12")])) == (1, moves("45L"))


@pytest.mark.parametrize(("hands", "seat"), [(("45 01", "36 12"), 1), (("36 01", "45 12"), 0)])
def test_of_equal_pips_the_higher_half_opens(hands, seat):
    assert on_turn(Twin(Rules(hand_size=2), [deal(*hands)])) == (seat, moves("36L"))


def test_a_double_nine_set_uses_the_same_ids():
    twin = Twin(Rules(hand_size=2, max_pip=9), [deal("66 89", "99 01", max_pip=9)])
    assert on_turn(twin) == (1, [110])
    twin.play("99L")
    assert on_turn(twin) == (0, [108, 109])


# Later openings. In the first deal of these, seat 0 opens and the round is blocked.

TWO_WINS = deal("66 55", "45 34", "00 01")
NOBODY_WINS = deal("66 55", "01 12", "02 11")
SECOND = deal("44 01", "12 35", "23 56")
BLOCK = "66L pass pass pass"


def second_round(opening, first, *later):
    rules = Rules.preset("block-3p", hand_size=2, opening=opening)
    twin = Twin(rules, [first, *(later or [SECOND])])
    twin.play(BLOCK)
    assert twin.game.round == 1
    return twin


def test_highest_double_forces_every_opening():
    assert on_turn(second_round("highest-double", TWO_WINS)) == (0, moves("44L"))


def test_the_winner_opens_with_any_tile():
    assert on_turn(second_round("winner", TWO_WINS)) == (2, moves("23L 56L"))


def test_after_a_round_with_no_winner_the_opening_is_forced():
    assert on_turn(second_round("winner", NOBODY_WINS)) == (0, moves("44L"))


def test_an_earlier_winner_does_not_open_after_a_round_with_no_winner():
    twin = second_round("winner", TWO_WINS, deal("01 12", "02 11", "66 55"), SECOND)
    assert twin.play(BLOCK).winner is None
    assert on_turn(twin) == (0, moves("44L"))


@pytest.mark.parametrize("first", [TWO_WINS, NOBODY_WINS])
def test_rotate_ignores_who_won(first):
    assert on_turn(second_round("rotate", first)) == (1, moves("12L 35L"))


def test_rotate_starts_from_the_forced_opener_and_wraps_round():
    twin = second_round("rotate", deal("00 01", "45 34", "66 55"), TWO_WINS, SECOND)
    assert on_turn(twin) == (0, moves("55L 66L"))
    twin.play(BLOCK)
    assert on_turn(twin) == (1, moves("12L 35L"))


# The line


def test_the_first_tile_lies_with_its_lower_half_to_the_left():
    twin = Twin(Rules(hand_size=2), [deal("36 01", "45 12")])
    assert twin.game.view(0).ends is None
    twin.play("36L")
    assert twin.game.view(0).ends == (3, 6)


def test_tiles_are_turned_to_fit():
    twin = Twin(Rules(hand_size=4), [deal("33 15 46 00", "35 34 01 02")])
    twin.play("33L 35L 15L 34R 46R")
    view = twin.game.view(1)
    assert view.line == ((1, 5), (5, 3), (3, 3), (3, 4), (4, 6))
    assert view.ends == (1, 6)


def test_a_tile_on_two_equal_ends_has_both_ids():
    twin = Twin(Rules(hand_size=2), [deal("66 01", "26 34")])
    twin.play("66L")
    assert on_turn(twin) == (1, moves("26L 26R"))


@pytest.mark.parametrize(("move", "ends"), [("25L", (5, 5)), ("25R", (2, 2))])
def test_a_tile_that_matches_both_ends_goes_on_either(move, ends):
    twin = Twin(Rules(hand_size=3), [deal("55 23 00", "35 25 01")])
    twin.play("55L 35L 23L")
    assert on_turn(twin) == (1, moves("25L 25R"))
    twin.play(move)
    assert twin.game.view(0).ends == ends


def test_a_double_is_no_spinner():
    twin = Twin(Rules(hand_size=3), [deal("66 26 00", "16 36 45")])
    twin.play("66L 16L 26R")
    assert on_turn(twin) == (1, [DRAW])  # its 3-6 has no third side of the 6-6 to go on


def test_a_double_leaves_its_end_as_it_was():
    twin = Twin(Rules(hand_size=3), [deal("66 22 00", "26 13 45")])
    twin.play("66L 26R 22R")
    assert (twin.game.view(0).ends, twin.game.turn) == ((6, 2), 1)


def test_turns_go_up_and_wrap_round():
    twin = Twin(Rules(players=4, hand_size=2), [deal("45 00", "34 01", "66 23", "56 02")])
    twin.play("66L 56R 45R 34R")
    assert [seat for seat, _ in twin.game.view(0).history] == [2, 3, 0, 1]


# Drawing and passing


def test_a_seat_that_can_play_may_neither_draw_nor_pass():
    twin = Twin(Rules(hand_size=2), [deal("36 01", "26 45")])
    twin.play("36L")
    assert on_turn(twin) == (1, moves("26R"))


def test_a_seat_draws_in_boneyard_order_until_a_tile_fits_and_must_play_it():
    twin = Twin(Rules(hand_size=2), [deal("66 01", "12 34", boneyard="55 00 26 46")])
    twin.play("66L")
    for drawn, tile in enumerate(tiles("55 00 26"), start=1):
        assert on_turn(twin) == (1, [DRAW])
        twin.play("draw")
        assert tile in twin.game.hands[1]
        assert twin.game.view(0).hand_sizes == (1, 2 + drawn)
        assert twin.game.view(0).boneyard_size == 24 - drawn
    assert on_turn(twin) == (1, moves("26L 26R"))


def test_a_seat_that_empties_the_boneyard_in_vain_passes():
    twin = Twin(Rules(hand_size=4, max_pip=3), [deal("33 03 13 23", "00 01 02 11", max_pip=3)])
    twin.play("33L draw draw")
    assert on_turn(twin) == (1, [PASS])
    twin.play("pass")
    assert twin.game.turn == 0


def test_a_block_game_never_touches_the_boneyard():
    twin = Twin(Rules(hand_size=2, draw=False), [deal("66 16", "12 34", boneyard="26")])
    twin.play("66L")
    assert on_turn(twin) == (1, [PASS])
    twin.play("pass")
    assert twin.game.view(0).boneyard_size == 24


def test_classic_4p_has_nothing_to_draw():
    hands = [
        "66 06 16 26 36 46 56",
        "00 01 02 03 04 05 11",
        "12 13 14 15 22 23 24",
        "25 33 34 35 44 45 55",
    ]
    twin = Twin("classic-4p", [deal(*hands)])
    twin.play("66L")
    assert on_turn(twin) == (1, [PASS])


# The end of a round


def test_the_last_tile_ends_the_round_at_once_and_the_next_is_dealt():
    twin = Twin(Rules(hand_size=2), [deal("66 12", "26 16"), deal("01 02", "33 04")])
    result = twin.play("66L 26R 12R")
    assert (result.winner, result.blocked) == (0, False)
    assert result.hands == ((), ((1, 6),))
    assert on_turn(twin) == (1, moves("33L"))
    view = twin.game.view(1)
    assert (view.round, view.line, view.history) == (1, (), ())


def test_a_forced_opening_can_be_the_last_tile():
    result = Twin(Rules(hand_size=1), [deal("56", "11")]).play("11L")
    assert (result.winner, result.points) == (1, 11)


def test_a_round_is_blocked_only_when_every_seat_has_passed():
    twin = Twin(Rules.preset("block-3p", hand_size=2), [TWO_WINS])
    assert twin.play("66L pass pass") is None
    assert on_turn(twin) == (0, [PASS])
    assert twin.play("pass").blocked


def test_a_play_starts_the_count_of_passes_again():
    twin = Twin(Rules.preset("block-2p", hand_size=3), [deal("66 56 00", "12 13 14")])
    assert twin.play("66L pass 56R pass") is None
    assert twin.play("pass").blocked


def test_passes_do_not_carry_into_the_next_round():
    twin = second_round("highest-double", TWO_WINS, TWO_WINS)
    assert twin.play("66L pass pass") is None


def test_a_closed_line_has_the_boneyard_drawn_before_the_round_is_blocked():
    hands = ["44 01 24 34 00", "04 14 23 11 22"]
    twin = Twin(Rules(hand_size=5, max_pip=4), [deal(*hands, max_pip=4)])
    assert twin.play("44L 04L 01L 14L 24L 23L 34L") is None  # both ends show 4, and none is left
    result = twin.play("draw draw draw draw draw pass pass")
    assert (result.winner, result.points, result.blocked) == (0, 24, True)


def test_a_rounds_result_is_the_same_whenever_and_however_it_is_first_read():
    def first_result():
        game = Game("fives-2p", seed=2)
        while not (result := game.step(game.legal_actions()[-1])):
            pass
        return game, result

    expected = asdict(first_result()[1])
    assert expected["history"]
    game, late = first_result()
    while game.winner is None:
        game.step(game.legal_actions()[0])
    assert late.play_points == expected["play_points"]
    for read in (copy.copy, copy.deepcopy, replace, lambda r: pickle.loads(pickle.dumps(r))):
        assert asdict(read(first_result()[1])) == expected
    assert vars(first_result()[1]).keys() == expected.keys()
    assert late == first_result()[1] == late
    assert first_result()[1] == first_result()[1]
    assert hash(first_result()[1]) == hash(late)
    assert repr(first_result()[1]) == repr(late)
