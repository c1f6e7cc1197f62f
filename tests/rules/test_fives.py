"""The spinner and the scoring of Fives: each rule on an explicit deal."""

import pytest

from dominoes_env import DRAW, Rules
from tests.rules.twin import Twin, deal, moves, tiles


def fives(*hands, boneyard="", **changes):
    """A match of `fives-2p`, or of as many players as there are hands, that starts so."""
    rules = Rules.preset("fives-2p", players=len(hands), hand_size=len(tiles(hands[0])), **changes)
    return Twin(rules, [deal(*hands, boneyard=boneyard, max_pip=rules.max_pip)])


def counts(twin, text):
    """Make these moves. Returns the count after each."""
    found = []
    for move in text.split():
        assert twin.play(move) is None
        found.append(twin.game.view(0).count)
    return found


# The spinner


def test_up_and_down_open_once_both_long_sides_are_covered():
    twin = fives("55 34 45 01", "35 25 15 00")
    twin.play("55L 35R 34R")
    assert (twin.game.view(0).spinner, twin.game.view(0).ends) == ((5, 5), (5, 4))
    assert twin.game.legal_actions() == moves("15L 25L")
    twin.play("25L")
    assert twin.game.view(0).ends == (2, 4, 5, 5)
    assert twin.game.legal_actions() == moves("45R 45U 45D")


def test_a_spinner_in_mid_line_has_one_side_covered_already():
    twin = fives("56 46 26 01", "12 13 23 03", boneyard="66 16")
    assert counts(twin, "56L draw") == [11, 11]
    assert twin.game.view(0).spinner is None
    assert counts(twin, "66R") == [5 + 12]
    assert (twin.game.view(0).spinner, twin.game.legal_actions()) == ((6, 6), moves("26R 46R"))
    assert counts(twin, "46R draw") == [5 + 4, 5 + 4]
    assert twin.game.legal_actions() == moves("16U 16D")
    assert counts(twin, "16D") == [5 + 4 + 1]
    assert twin.game.view(0).ends == (5, 4, 6, 1)


def test_later_doubles_open_nothing():
    twin = fives("55 33 36 01", "35 34 00 02")
    twin.play("55L 35R 33R 34R")
    assert (twin.game.view(0).spinner, twin.game.view(0).ends) == ((5, 5), (5, 4))
    assert twin.game.legal_actions() == [DRAW]


def test_an_arm_grows_outwards_and_a_double_at_its_end_counts_both_halves():
    twin = fives("55 15 22 00", "05 25 26 34")
    assert counts(twin, "55L 05L 15R 25U 22U 26U") == [10, 10, 1, 1 + 2, 1 + 4, 1 + 6]
    assert twin.game.view(0).arms == (((5, 2), (2, 2), (2, 6)), ())
    assert twin.game.view(0).line == ((0, 5), (5, 5), (5, 1))


def test_a_tile_that_fits_only_up_or_down_must_be_played():
    twin = fives("55 15 00", "05 25 34")
    twin.play("55L 05L 15R")
    assert twin.game.legal_actions() == moves("25U 25D")


def test_up_and_down_have_the_same_ids_in_a_small_set():
    twin = fives("33 13 00", "03 23 22", max_pip=3)
    twin.play("33L 03L 13R")
    assert twin.game.legal_actions() == [112 + 2 * 8, 112 + 2 * 8 + 1]
    assert twin.game.rules.num_actions == 112 + 2 * 10


def test_a_spinner_without_fives_scores_only_at_the_end():
    twin = fives("55 15 24", "05 25 34", scoring="rounds")
    assert counts(twin, "55L 05L 15R 25D") == [None] * 4
    result = twin.play("24D")
    assert (result.points, result.play_points, twin.game.scores) == (7, (0,) * 5, (7, 0))
    assert (result.spinner, result.arms) == ((5, 5), ((), ((5, 2), (2, 4))))


# The count


def test_the_count_of_the_rules_page():
    twin = fives("55 35 33 34 01", "05 25 45 11 12")
    assert twin.game.view(0).count == 0
    assert counts(twin, "55L 05L 35R 25U 33R 45D 34R") == [10, 10, 3, 5, 8, 12, 10]
    assert twin.game.view(0).play_points == (10, 10, 0, 5, 0, 0, 10)
    assert twin.game.scores == (20, 15)


def test_a_first_tile_counts_both_halves_and_then_only_its_free_one():
    twin = fives("46 01", "16 02")
    assert counts(twin, "46L 16R") == [10, 5]
    assert twin.game.scores == (10, 5)


def test_drawing_and_passing_score_nothing():
    twin = fives("55 01", "12 13", draw_limit=1)
    assert counts(twin, "55L draw pass") == [10, 10, 10]
    assert (twin.game.view(0).play_points, twin.game.scores) == ((10, 0, 0), (10, 0))


def test_a_play_scores_for_both_partners():
    twin = fives("01 02", "55 03", "12 13", "14 23", teams=True)
    twin.play("55L")
    assert twin.game.scores == (0, 10, 0, 10)


def test_muggins_has_two_ends_only():
    twin = fives("55 35 33", "05 25 45", spinner=False)
    assert counts(twin, "55L 05L 35R") == [10, 10, 3]
    assert (twin.game.view(0).spinner, twin.game.view(0).ends) == (None, (0, 3))
    assert twin.game.legal_actions() == [DRAW]


@pytest.mark.parametrize(("move", "count", "points"), [("34L", 4 + 3, 0), ("34R", 6 + 4, 10)])
def test_ends_that_show_one_number_can_be_different_moves(move, count, points):
    twin = fives("33 12 34 01", "13 23 05 06", spinner=False)
    assert counts(twin, f"33L 13R 12R 23R {move}") == [6, 7, 8, 9, count]
    assert twin.game.scores == (points, 0)


# The end of a round and of the match


def test_a_play_that_reaches_the_target_ends_the_match_there():
    twin = fives("66 01", "36 45", target_score=15)
    result = twin.play("66L 36R")
    assert (result.winner, result.points, result.blocked) == (1, 0, False)
    assert (twin.game.winner, twin.game.scores, twin.game.legal_actions()) == (1, (0, 15), [])


@pytest.mark.parametrize(("target", "points"), [(10, 0), (11, 5)])
def test_a_last_tile_that_reaches_the_target_leaves_the_hands_unscored(target, points):
    twin = fives("55", "24", target_score=target)
    result = twin.play("55L")
    assert (result.winner, result.points, result.play_points) == (0, points, (10,))
    assert (twin.game.winner, twin.game.scores) == (0, (10 + points, 0))


def test_points_made_in_play_outlast_a_round_with_no_winner():
    twin = fives("55 13", "01 12", draw=False)
    assert twin.play("55L pass pass").winner is None
    assert (twin.game.scores, twin.game.view(0).count) == ((10, 0), 0)


@pytest.mark.parametrize(
    ("held", "points"),
    [("01", 0), ("02", 0), ("03", 5), ("04", 5), ("05", 5), ("25", 5), ("35", 10)],
)
def test_a_rounds_points_are_rounded_to_the_nearest_five(held, points):
    result = fives("66", held).play("66L")
    assert (result.winner, result.points) == (0, points)


@pytest.mark.parametrize(("hands", "points"), [(("66 12", "01 05"), 5), (("66 02", "01 03"), 0)])
def test_rounding_comes_after_the_subtraction(hands, points):
    result = fives(*hands, draw=False, blocked_score="difference").play("66L pass pass")
    assert (result.winner, result.points) == (0, points)


def test_a_blocked_round_is_won_on_pips_that_are_not_rounded():
    result = fives("66 15", "01 03", draw=False).play("66L pass pass")
    assert (result.winner, result.points) == (1, 5)


def test_the_pips_of_all_rivals_are_rounded_together():
    assert fives("66", "02", "11").play("66L").points == 5
