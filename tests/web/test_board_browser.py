"""The analysis board keeps what was entered, and says nothing that misleads."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dominoes_env import DRAW, Game, play_action
from dominoes_training import advise
from tests.web.arranged import round_over, seated, tiles, until
from tests.web.test_coach_browser import HAND, click, deal_in, enter, expect_state
from tests.web.test_table_layout import check

SAMPLE = Path(__file__).parents[1] / "data" / "browser-board-v1.json"
DUEL = {"preset": "classic-duel", "target": 100, "tiles": tiles("66 16 44 03 22 05 01")}
DUEL |= {"opener": 0, "round": 0, "scores": [0, 0], "moves": [play_action((6, 6), 0)]}


def at_board(person, **changes):
    entered = DUEL | changes
    person.go(screen="analysis", entered=entered).expect_position(len(entered["moves"]))
    return person.page


def field(page, name):
    return page.locator(f'main:not([hidden]) [name="{name}"]')


def expect_values(page, **values):
    for name, value in values.items():
        expect(field(page, name)).to_have_value(value)


def scores(page):
    return [box.input_value() for box in field(page, "score").all()]


def ended_round(preset, blocked):
    """The board's fields for a whole first round, and its result."""
    for seed in range(200):
        match = until(seated(Game(preset, seed=seed)), round_over)
        if (result := round_over(match)).blocked == blocked:
            moves, hand = [a for _, a in result.history], match.position(0).game.hands[0]
            return {
                "preset": preset,
                "opener": result.opener,
                "tiles": hand,
                "moves": moves,
            }, result
    raise AssertionError("No such round was found.")


def test_the_menu_back_and_a_new_tab_all_find_the_round(visit):
    person = visit()
    page = deal_in(person, HAND[:3])
    click(page, "#entry .menu")
    click(page, "#analyse")
    expect(page.locator("#dealt :checked")).to_have_count(3)
    for name in HAND[3:]:
        click(page, f'#dealt [value="{name}"]')
    page.click("#begin")
    person.expect_position(0)
    enter(person, "6-6")
    click(page, "#menu")
    click(page, "#analyse")
    person.expect_position(1)
    enter(person, "draw")
    page.go_back()
    page.go_back()
    person.expect_position(2)
    tab = person.new_tab()
    tab.page.click("#analyse")
    expect(tab.page.locator("#log li")).to_have_text(["1. You: 6-6", "2. Rival: draw"])


def test_the_stored_sample_opens_and_a_newer_one_is_left_alone(visit):
    page = visit().page
    store = "text => localStorage['dominoes-table/board'] = text"
    page.evaluate(store, SAMPLE.read_text())
    page.click("#analyse")
    expect(page.locator("#log li")).to_have_text(["1. You: 6-6", "2. Rival: 3-6 on L"])
    expect(page.locator(".score")).to_have_text(["score 20", "score 10"])
    page.evaluate(store, newer := json.dumps({"version": 2}))
    page.reload()
    page.check('#dealt [value="6-6"]')
    assert page.evaluate("localStorage['dominoes-table/board']") == newer


def test_a_score_and_a_dealt_tile_are_corrected_without_losing_the_moves(visit):
    person = visit()
    page = at_board(person)
    enter(person, "3-6 left", "0-3")
    page.keyboard.press("e")
    field(page, "score").last.fill("35")
    page.uncheck('#dealt [value="2-2"]')
    page.check('#dealt [value="2-3"]')
    check(page)
    page.get_by_role("button", name="Back to the 3 moves").click()
    person.expect_position(3)
    assert "2-3" in person.tiles("#hand")
    expect(page.locator("#seat-1 .score")).to_have_text("score 35")

    click(page, "#edit")
    page.uncheck('#dealt [value="0-3"]')
    page.check('#dealt [value="1-3"]')
    page.click("#begin")
    expect(page.get_by_role("alert")).to_have_text(
        "Move 3 (You: 0-3 on L) is impossible. 0-3 is not among the tiles that you held then."
    )
    expect(page.locator("#begin")).to_have_text("Back to the 3 moves")
    expect(page.locator("#kept-moves")).to_have_text("1. 6-6, 2. 3-6 on L, 3. 0-3 on L")
    check(page)
    page.get_by_role("button", name="Delete the moves from 3 on").click()
    person.expect_position(2)


def test_entries_made_during_a_request_all_count_even_after_the_menu(visit):
    person, held = visit(), []
    page = at_board(person)
    page.route("**/analysis/frame", lambda route: held.append(route))
    for _ in range(3):
        page.click("#draw")
    page.keyboard.press("d")
    page.keyboard.press("d")
    page.keyboard.press("z")
    page.dblclick('#picker [data-tile="3-6"]')
    page.keyboard.press("r")
    click(page, "#menu")
    assert len(held) == 1
    held[0].abort()
    page.unroute("**/analysis/frame")
    click(page, "#analyse")
    person.expect_position(6)
    expect(page.locator("#log b")).to_have_text(["6-6", *["draw"] * 4, "3-6 on R"])
    page.keyboard.press("p")
    expect(page.get_by_role("alert")).to_have_text("Move 7 could not be entered as “pass”.")


def test_changing_the_game_keeps_what_was_typed(visit):
    person = visit()
    page = deal_in(person, [*HAND[:2], "7-9"], "cuban", opener="1")
    field(page, "target").fill("75")
    field(page, "round").fill("4")
    field(page, "score").last.fill("30")
    for game, typed, picked in [("fives-3p", ["0", "30", "0"], 2), ("cuban", ["0", "30"], 3)]:
        field(page, "preset").select_option(game)
        expect_values(page, target="75", round="4", opener="1")
        assert scores(page) == typed
        expect(page.locator("#dealt :checked")).to_have_count(picked)
    click(page, "#entry .menu")
    page.get_by_label("Target score").fill("75")
    page.get_by_role("radio", name="Fives partners").check()
    expect(page.get_by_label("Target score")).to_have_value("75")
    expect(page.locator("#about")).to_contain_text("Two against two")


def test_scores_a_tie_and_a_free_first_lead_decide_which_tiles_may_open(visit):
    person = visit()
    page = deal_in(person, game="draw-2p")

    def expect_openings(count):
        click(page, "#begin")
        expect(page.locator("#advice li")).to_have_count(count)
        expect(page.locator("#hand .playable")).to_have_count(count)

    field(page, "score").first.fill("20")
    expect(page.locator("#implied")).to_contain_text("now round 2")
    expect_openings(7)
    advice = advise(HAND, rules="draw-2p", scores=(20, 0))
    expect(page.locator("#advice li b").first).to_have_text(f"{advice.moves[0].win_chance:.1%}")
    click(page, "#edit")
    page.get_by_label("The round before was tied").check()
    check(page)
    expect_openings(1)
    click(page, "#edit")
    field(page, "round").fill("1")
    field(page, "first_opening").select_option("any")
    expect_openings(7)
    check(page)


def test_a_round_that_was_won_leads_to_the_next_by_keys_alone(visit):
    person = visit()
    fields, result = ended_round("block-2p", blocked=False)
    page = at_board(person, **fields, scores=[10, 20])
    winner = ["You", "Rival"][result.winner]
    expect(page.locator("#status")).to_contain_text(
        f"{winner} played the last tile and won the round."
    )
    page.keyboard.press("Enter")
    expect(field(page, "points")).to_be_focused()
    page.keyboard.type("9")
    check(page)
    page.keyboard.press("Enter")
    expect_values(page, round="2", opener=str(result.winner), leader=str(result.winner))
    assert scores(page) == [["19", "20"], ["10", "29"]][result.winner]
    expect(page.locator("#dealt :checked")).to_have_count(0)
    expect(page.locator("#begin")).to_have_text("Enter the moves")


def test_mistyped_points_never_cost_the_match(visit):
    person = visit()
    fields, result = ended_round("block-2p", blocked=False)
    page = at_board(person, **fields, round=3, scores=[80, 80])
    page.click("#next")
    winner, alert = ["You", "Rival"][result.winner], page.get_by_role("alert")
    for typed, words in [("1200", "cannot score 1200"), ("21", f"{winner} won the match with")]:
        field(page, "points").fill(typed)
        page.keyboard.press("Enter")
        page.keyboard.press("Shift")  # or the next would count as a doubled press
        page.keyboard.press("Enter")
        expect(alert).to_contain_text(words)
    click(page, "#notice-act")
    expect_values(page, round="1")
    page.reload()
    click(page, "#last-round")
    field(page, "points").fill("12")
    expect(page.locator("#tallied")).to_contain_text(f"{winner}: 92")
    click(page, "#go-on")
    expect_values(page, round="5")
    click(page, "#last-round")
    click(page, "#to-moves")
    person.expect_position(len(fields["moves"]))


def test_a_tab_that_is_behind_catches_up_and_overwrites_nothing(visit):
    old = visit()
    at_board(old)
    new = old.new_tab()
    new.page.click("#analyse")
    new.expect_position(1)
    for number, (ahead, behind, act) in enumerate([(new, old, "#undo"), (old, new, "#edit")]):
        enter(ahead, "draw")
        click(behind.page, act)
        expect(behind.page.get_by_role("alert")).to_contain_text("changed in another tab")
        behind.expect_position(number + 2)
    enter(new, "draw")
    old.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    old.expect_position(4)


def test_scores_that_go_back_to_zero_lead_back_to_the_first_rounds_opening(visit):
    person = visit()
    page = at_board(person, preset="draw-2p", round=4, scores=[20, 0], moves=[])
    expect(page.locator("#hand .playable")).to_have_count(7)
    click(page, "#edit")
    for score, number in [("", "1"), ("25", "5"), ("0", "1")]:
        field(page, "score").first.fill(score)
        expect_values(page, round=number)
    expect(page.locator("#implied")).to_contain_text("now round 1")
    expect(field(page, "first_opening")).to_be_visible()
    click(page, "#begin")
    expect(page.locator("#hand .playable")).to_have_count(1)


def test_a_drawn_tile_is_corrected_if_the_later_moves_allow_it(visit):
    person = visit()
    plays = [play_action(*each) for each in [((6, 6), 0), ((3, 6), 0), ((4, 6), 1)]]
    moves = [*plays[:2], DRAW, DRAW, plays[2], DRAW]
    page = at_board(person, tiles=tiles("66 00 01 02 05 11 12 55 46"), moves=moves)
    click(page, "#edit")
    page.get_by_label("Draw 1").select_option("3-5")
    page.click("#begin")
    expect(page.get_by_role("alert")).to_contain_text("is impossible. You held 3-5, which fits")
    page.get_by_label("Draw 1").select_option("2-5")
    check(page)
    click(page, "#begin")
    person.expect_position(6)
    assert {"2-5", "5-5"} & set(person.tiles("#hand")) == {"2-5"}


@pytest.mark.parametrize(("preset", "winner"), [("block-2p", "tie"), ("partners", "3")])
def test_a_blocked_round_asks_who_won_and_the_rules_say_who_opens(visit, preset, winner):
    person = visit()
    fields, result = ended_round(preset, blocked=True)
    page = at_board(person, **fields)
    expect(page.locator("#status")).to_contain_text("The round is blocked.")
    check(page)
    page.click("#next")
    field(page, "winner").select_option(winner)
    if winner != "tie":
        field(page, "points").fill("12")
    click(page, "#go-on")
    expect_values(page, round="2", opener="" if winner == "tie" else str((result.opener + 1) % 4))
    assert scores(page) == ["0", "0" if winner == "tie" else "12"]
    assert field(page, "after_tie").is_checked() == (winner == "tie")


def test_a_match_won_in_play_says_who_won(visit):
    person = visit()
    fives = {"preset": "fives-2p", "target": 150, "round": 1, "scores": [140, 5], "moves": []}
    page = at_board(person, **fives, tiles=tiles("55 25 35 14 11 00 66"))
    enter(person, "5-5")
    expect(page.locator("#status")).to_contain_text("You won the match.")
    check(page)
    click(page, "#afresh")
    expect_values(page, preset="fives-2p", round="1")


def test_a_rivals_draw_is_never_called_yours(visit):
    person = visit()
    plays = [((5, 5), 0), ((0, 5), 0), ((2, 5), 1)]
    moves = [*(play_action(*play) for play in plays), DRAW]
    page = at_board(
        person, preset="fives-2p", round=1, tiles=tiles("55 25 00 01 02 22 35"), moves=moves
    )
    page.focus('#picker [data-tile="4-5"]')
    page.keyboard.press("d")
    expect(page.locator("#log li").last).to_have_text("5. Rival: 4-5 on D")


@pytest.mark.parametrize(
    ("preset", "hand", "offered"),
    [
        ("draw-2p", "00 01 02 03 04 05 06", 21),
        ("draw-4p", "00 01 02 03 04", 23),
        ("cuban", "00 01 02 03 04 05 06 07 08 09", 45),
    ],
)
def test_the_picker_shows_every_tile_on_a_phone(visit, preset, hand, offered):
    person = visit()
    fields = {"preset": preset, "tiles": tiles(hand), "scores": None, "moves": []}
    page = at_board(person, **fields, round=1, opener=1)
    expect_state(page, "their-move")
    expect(page.locator("#picker button")).to_have_count(offered)
    check(page)
