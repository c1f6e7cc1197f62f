"""Limits on drawing and other ways to score a round: each rule on an explicit deal."""

import pytest

from dominoes_env import DRAW, PASS, Rules
from tests.rules.test_scoring_rules import TIE_RULES, blocked_round, blocked_round_led_by
from tests.rules.twin import Twin, deal, moves, tiles


def match(*hands, boneyard="", **changes):
    rules = Rules.preset("draw-2p", players=len(hands), hand_size=len(tiles(hands[0])), **changes)
    return Twin(rules, [deal(*hands, boneyard=boneyard)])


def partners(*hands, **changes):
    return match(*hands, teams=True, draw=False, **changes)


# Drawing


def test_a_seat_passes_at_the_draw_limit_and_may_draw_again_next_turn():
    twin = match("66 56 00", "01 02 12", boneyard="03 04 13 14", draw_limit=2)
    for turn in "66L draw draw", "pass 56R draw draw":
        twin.play(turn)
        assert (twin.game.turn, twin.game.legal_actions()) == (1, [PASS])


def test_the_last_tile_allowed_must_be_played_if_it_fits():
    twin = match("66 00", "01 02", boneyard="03 36", draw_limit=2)
    twin.play("66L draw draw")
    assert twin.game.legal_actions() == moves("36L 36R")


def test_passes_with_a_draw_between_them_do_not_block_the_round():
    twin = match("66 00", "01 02", draw_limit=1)
    assert twin.play("66L" + " draw pass" * 4) is None
    assert twin.game.legal_actions() == [DRAW]


def test_a_pass_that_follows_the_last_draw_counts_towards_a_block():
    twin = match("66 00", "01 02", draw_limit=1, reserve=22)
    assert twin.play("66L draw pass draw pass pass").blocked


def test_the_reserve_is_never_drawn():
    twin = match("66 00", "01 02", boneyard="03 04 36", reserve=22)
    twin.play("66L draw draw")
    assert (twin.game.view(1).boneyard_size, twin.game.legal_actions()) == (22, [PASS])
    result = twin.play("pass pass")
    assert (result.winner, result.points, result.blocked) == (0, 10, True)


@pytest.mark.parametrize(("reserve", "action"), [(23, DRAW), (24, PASS), (55, PASS)])
def test_a_reserve_of_the_whole_boneyard_leaves_nothing_to_draw(reserve, action):
    twin = match("66 00", "01 02", reserve=reserve)
    twin.play("66L")
    assert twin.game.legal_actions() == [action]


def test_a_draw_limit_allows_no_draw_where_there_is_no_drawing():
    twin = match("66 00", "01 02", draw=False, draw_limit=2)
    twin.play("66L")
    assert twin.game.legal_actions() == [PASS]


# Blocked by hand


@pytest.mark.parametrize(
    ("blocked_by", "blocked_score", "expected"),
    [("side", "rivals", (3, 19)), ("hand", "rivals", (0, 11)), ("hand", "difference", (0, 0))],
)
def test_the_lightest_hand_wins_even_on_the_heavier_side(blocked_by, blocked_score, expected):
    hands = ["66 00", "02 14", "45 55", "01 12"]  # 0, 7, 19 and 4 pips
    twin = partners(*hands, blocked_by=blocked_by, blocked_score=blocked_score)
    assert blocked_round(twin) == expected


def test_the_difference_takes_off_the_pips_of_both_partners():
    hands = ["66 01", "45 55", "02 03", "34 44"]
    twin = partners(*hands, blocked_by="hand", blocked_score="difference")
    assert blocked_round(twin) == (0, 34 - 6)


def test_level_sides_are_no_tie_between_hands():
    twin = partners("00 01", "03 04", "23 14", "66 22", blocked_by="hand")
    assert blocked_round(twin) == (0, 11)


@pytest.mark.parametrize(("tie", "expected"), [("fewer-tiles", (1, 13)), ("no-score", (None, 0))])
def test_level_rivals_are_a_tie_of_seat_against_seat(tie, expected):
    twin = partners("66 45", "36 04", "01 12", "25 24", blocked_by="hand", blocked_tie=tie)
    result = twin.play("66L 36R pass pass pass pass")  # each side is left with three tiles
    assert (result.winner, result.points) == expected


@pytest.mark.parametrize(("leader", "winner"), [(0, 1), (1, 1), (2, 2), (3, 1)])
def test_of_rivals_level_on_tiles_too_the_first_from_the_leader_wins(leader, winner):
    hands = ["66 55", "01 12", "02 11", "34 45"]
    assert blocked_round_led_by(leader, hands, teams=True, blocked_by="hand")[0] == winner


@pytest.mark.parametrize("tie", TIE_RULES)
@pytest.mark.parametrize(("leader", "winner"), [(0, 1), (1, 1), (2, 3), (3, 3)])
def test_level_partners_are_no_tie(leader, winner, tie):
    hands = ["66 55", "01 12", "34 45", "02 11"]
    found = blocked_round_led_by(leader, hands, teams=True, blocked_by="hand", blocked_tie=tie)
    assert found == (winner, 26 - 8)


@pytest.mark.parametrize(("tie", "winner"), [("fewer-tiles", 3), ("no-score", 1)])
def test_tiles_tell_level_partners_apart_only_under_fewer_tiles(tie, winner):
    twin = partners("55 44", "01 12", "34 45", "66 13", blocked_by="hand", blocked_tie=tie)
    assert blocked_round(twin) == (winner, 34)


@pytest.mark.parametrize(("tie", "winner"), [("fewer-tiles", 3), ("no-score", None)])
def test_level_partners_and_a_level_rival_are_a_tie(tie, winner):
    twin = partners("02 11", "01 12", "34 45", "66 13", blocked_by="hand", blocked_tie=tie)
    assert blocked_round(twin)[0] == winner


# All pips


def test_all_pips_count_the_partner_of_a_seat_that_goes_out():
    twin = partners("45 55", "01 02", "66 16", "00 03", all_pips=True)
    result = twin.play("66L pass pass pass 16R")
    assert (result.winner, result.points) == (2, 19 + 3 + 3)


def test_all_pips_count_the_winners_own_hand_in_a_blocked_round():
    assert blocked_round(match("66 45", "01 02", draw=False, all_pips=True)) == (1, 9 + 3)


def test_all_pips_are_rounded_together():
    twin = match("66 25", "00 02", draw=False, all_pips=True, scoring="fives")
    assert blocked_round(twin) == (1, 10)


def test_all_pips_give_nothing_for_a_tie():
    assert blocked_round(match("66 13", "01 12", draw=False, all_pips=True)) == (None, 0)


# Capicua


@pytest.mark.parametrize(("last", "bonus"), [("12L", 25), ("12R", 25), ("13L", 0), ("22R", 0)])
def test_capicua_is_going_out_with_both_open_numbers(last, bonus):
    twin = match(f"66 16 {last[:2]}", "26 34 45", draw=False, capicua=25)
    assert twin.play(f"66L 26R 16L pass {last}").points == 16 + bonus
    assert twin.game.scores == (16 + bonus, 0)


@pytest.mark.parametrize("last", ["11", "13"])
def test_equal_ends_give_no_capicua(last):
    twin = match(f"66 16 {last}", "26 12 45", capicua=25)
    assert twin.play(f"66L 26R 16L 12R {last}L").points == 9


def test_a_tile_that_is_not_the_last_gives_no_capicua():
    twin = match("66 16 12 00", "26 34 45 55", draw=False, capicua=25)
    assert twin.play("66L 26R 16L pass 12L pass pass").points == 26


def test_a_first_tile_gives_no_capicua():
    assert match("56", "12", capicua=25).play("56L").points == 3


def test_capicua_is_added_after_rounding():
    twin = match("66 16 12", "26 34 45", draw=False, scoring="fives", capicua=7)
    assert twin.play("66L 26R 16L pass 12L").points == 15 + 7


@pytest.mark.parametrize(("target", "points"), [(10, 0), (11, 5 + 7)])
def test_a_match_won_by_the_count_has_no_capicua(target, points):
    twin = match(
        "66 16 15", "56 03 04", draw=False, scoring="fives", capicua=7, target_score=target
    )
    assert twin.play("66L 56R 16L pass 15L").points == points
    assert twin.game.scores == (10 + points, 0)
