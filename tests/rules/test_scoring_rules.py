"""Scoring, tie-breaks and the end of a match: each rule on an explicit deal."""

import pytest

from dominoes_env import Rules
from tests.rules.twin import Twin, deal, moves

TIE_RULES = ["fewer-tiles", "no-score"]


def block_rules(players, hand_size=2, **changes):
    return Rules(players=players, hand_size=hand_size, draw=False, **changes)


def blocked_round(twin):
    """Play a round in which nobody can follow the opening 6-6."""
    result = twin.play("66L" + " pass" * twin.game.rules.players)
    assert result.blocked
    return result.winner, result.points


def won_by(seat, players):
    """A deal of two tiles each that `seat` wins by a block, with or without teams."""
    hands = ["34 25", "45 55", "35 44"][: players - 1]
    hands.insert(seat, "66 00")
    return deal(*hands)


def blocked_round_led_by(leader, hands, **changes):
    """Winner and points of `hands`, blocked at once, after a round that `leader` won."""
    rules = block_rules(len(hands), target_score=1000, **changes)
    twin = Twin(rules, [won_by(leader, len(hands)), deal(*hands)])
    assert blocked_round(twin)[0] == leader
    return blocked_round(twin)


# Domino


@pytest.mark.parametrize("blocked_score", ["difference", "rivals"])
def test_domino_scores_the_pips_of_all_rivals(blocked_score):
    rules = block_rules(3, blocked_score=blocked_score)
    twin = Twin(rules, [deal("45 55", "66 12", "26 34")])
    result = twin.play("66L 26R pass 12R")
    assert (result.winner, result.points, result.blocked) == (1, 19 + 7, False)
    assert twin.game.scores == (0, 26, 0)


def test_domino_leaves_out_the_partner_and_scores_for_both():
    twin = Twin(block_rules(4, teams=True), [deal("45 55", "01 02", "66 16", "00 03")])
    result = twin.play("66L pass pass pass 16R")
    assert (result.winner, result.points) == (2, 3 + 3)
    assert twin.game.scores == (6, 0, 6, 0)


def test_domino_against_a_lone_double_blank_is_a_win_for_no_points():
    rules = Rules.preset("draw-2p", hand_size=2)
    twin = Twin(rules, [deal("00 26", "66 12"), deal("55 01", "23 34")])
    result = twin.play("66L 26R 12R")
    assert (result.winner, result.points) == (1, 0)
    assert (twin.game.turn, twin.game.legal_actions()) == (1, moves("23L 34L"))


# Blocked


@pytest.mark.parametrize(("blocked_score", "points"), [("rivals", 17), ("difference", 17 - 3)])
def test_fewest_pips_win_a_blocked_round_even_with_more_tiles(blocked_score, points):
    twin = Twin(block_rules(2, 3, blocked_score=blocked_score), [deal("66 45 35", "00 01 02")])
    assert blocked_round(twin) == (1, points)
    assert twin.game.scores == (0, points)


@pytest.mark.parametrize(("blocked_score", "points"), [("rivals", 26), ("difference", 26 - 3)])
def test_own_pips_are_taken_once_from_the_sum_of_all_rivals(blocked_score, points):
    twin = Twin(block_rules(3, blocked_score=blocked_score), [deal("66 55", "45 34", "01 02")])
    assert blocked_round(twin) == (2, points)


@pytest.mark.parametrize("blocked_tie", TIE_RULES)
def test_a_tie_above_the_lowest_total_does_not_matter(blocked_tie):
    twin = Twin(block_rules(3, blocked_tie=blocked_tie), [deal("66 55", "14 23", "01 02")])
    assert blocked_round(twin) == (2, 20 - 3)


@pytest.mark.parametrize(("blocked_score", "points"), [("rivals", 6), ("difference", 0)])
def test_level_pips_go_to_fewer_tiles_before_the_leader(blocked_score, points):
    twin = Twin(block_rules(2, 3, blocked_score=blocked_score), [deal("01 02 03", "66 11 13")])
    assert blocked_round(twin) == (1, points)


def test_level_pips_under_no_score_give_no_winner():
    twin = Twin(block_rules(2, 3, blocked_tie="no-score"), [deal("01 02 03", "66 11 13")])
    assert blocked_round(twin) == (None, 0)
    assert (twin.game.scores, twin.game.round) == ((0, 0), 1)


# The leader. In each of these deals two seats are level on pips and on tiles; the opener has
# fewer tiles than either, which must not count as it is not among the lowest.


@pytest.mark.parametrize(
    ("hands", "winner"),
    [
        (["01 12", "02 11", "66 55"], 0),
        (["01 12", "66 55", "02 11"], 0),
        (["66 55", "01 12", "02 11"], 1),
    ],
)
def test_seat_0_leads_until_a_round_is_won(hands, winner):
    assert blocked_round(Twin(block_rules(3), [deal(*hands)])) == (winner, 10)


@pytest.mark.parametrize(("leader", "winner"), [(0, 0), (1, 2), (2, 2), (3, 0)])
def test_a_full_tie_goes_to_the_first_seat_from_the_leader(leader, winner):
    hands = ["01 12", "66 55", "02 11", "34 45"]
    assert blocked_round_led_by(leader, hands) == (winner, 10 + 16)


def test_a_domino_for_no_points_makes_a_leader():
    rules = block_rules(2, 3)
    twin = Twin(rules, [deal("00 26 13", "66 12 34"), deal("66 01 12", "36 02 11")])
    assert twin.play("66L 26R 12R 13R 34R").points == 0
    assert twin.play("66L 36R pass pass").winner == 1  # two tiles and four pips each


def test_the_leader_does_not_open():
    twin = Twin(block_rules(2), [won_by(1, 2), deal("33 01", "22 56")])
    blocked_round(twin)
    assert twin.game.turn == 0


# Blocked, with teams


@pytest.mark.parametrize(("blocked_score", "points"), [("rivals", 19), ("difference", 19 - 11)])
def test_sides_are_compared_and_the_lighter_partner_is_the_winner(blocked_score, points):
    rules = block_rules(4, teams=True, blocked_score=blocked_score, opening="winner")
    twin = Twin(rules, [deal("66 00", "02 14", "45 55", "01 12")])  # 0, 7, 19 and 4 pips
    assert blocked_round(twin) == (3, points)
    assert twin.game.scores == (0, points, 0, points)
    assert twin.game.turn == 3


@pytest.mark.parametrize("blocked_tie", TIE_RULES)
@pytest.mark.parametrize(("leader", "winner"), [(0, 1), (1, 1), (2, 3), (3, 3)])
def test_of_level_partners_the_first_from_the_leader_wins(leader, winner, blocked_tie):
    hands = ["66 55", "01 12", "34 45", "02 11"]
    found = blocked_round_led_by(leader, hands, teams=True, blocked_tie=blocked_tie)
    assert found == (winner, 26 - 8)


def test_level_partners_are_not_told_apart_by_tiles():
    hands = ["55 44", "01 12", "34 45", "66 13"]
    assert blocked_round(Twin(block_rules(4, teams=True), [deal(*hands)])) == (1, 34 - 8)


@pytest.mark.parametrize(("blocked_tie", "winner"), [("fewer-tiles", 3), ("no-score", None)])
def test_level_sides(blocked_tie, winner):
    rules = block_rules(4, teams=True, blocked_tie=blocked_tie)
    twin = Twin(rules, [deal("00 01", "03 04", "23 14", "66 22")])  # 1 + 10 against 7 + 4
    assert blocked_round(twin) == (winner, 0)


@pytest.mark.parametrize(("leader", "winner"), [(0, 2), (1, 1), (2, 2), (3, 1)])
def test_sides_level_on_tiles_too_go_to_the_leaders_side(leader, winner):
    rules = block_rules(4, teams=True, target_score=1000)
    twin = Twin(rules, [won_by(leader, 4), deal("66 45", "36 00", "01 02", "25 14")])
    blocked_round(twin)
    result = twin.play("66L 36R pass pass pass pass")  # 9 + 3 against 0 + 12, three tiles each
    assert (result.winner, result.points) == (winner, 0)


def test_the_leader_outlasts_a_round_with_no_winner():
    rules = block_rules(4, teams=True, blocked_tie="no-score", target_score=1000)
    level_sides = deal("00 01", "03 04", "23 14", "66 22")
    level_partners = deal("66 55", "01 12", "34 45", "02 11")
    twin = Twin(rules, [won_by(2, 4), level_sides, level_partners])
    assert [blocked_round(twin)[0] for _ in range(3)] == [2, None, 3]


# The match


@pytest.mark.parametrize(("target", "winner"), [(27, 1), (28, 1), (29, None)])
def test_scores_add_up_and_reaching_the_target_wins_at_once(target, winner):
    twin = Twin(block_rules(2, target_score=target), [won_by(1, 2), won_by(0, 2), won_by(1, 2)])
    for scores in [(0, 14), (14, 14), (14, 28)]:
        assert twin.game.winner is None
        blocked_round(twin)
        assert twin.game.scores == scores
    assert twin.game.winner == winner
    assert bool(twin.game.legal_actions()) == (winner is None)


def test_the_match_winner_is_the_partner_who_won_the_last_round():
    twin = Twin(block_rules(4, teams=True, target_score=15), [won_by(0, 4), won_by(2, 4)])
    assert [blocked_round(twin) for _ in range(2)] == [(0, 11), (2, 21)]
    assert (twin.game.winner, twin.game.scores) == (2, (32, 0, 32, 0))


def test_a_match_outlasts_hundreds_of_scoreless_rounds():
    rules = block_rules(3, blocked_tie="no-score", target_score=1)
    scoreless = [deal("66 55", "01 12", "02 11")] * 300
    twin = Twin(rules, [*scoreless, won_by(2, 3)], check_views=False)
    assert {blocked_round(twin) for _ in scoreless} == {(None, 0)}
    blocked_round(twin)
    assert (twin.game.round, twin.game.winner) == (300, 2)
