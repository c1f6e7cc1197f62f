"""The review and the analysis board, as a person uses them."""

import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from dominoes_training import advise, review
from dominoes_training.web import coach
from tests.web.arranged import finished
from tests.web.test_table_layout import check
from tests.web.visitor import names

BUDGET = 300
HAND = ["6-6", "1-6", "4-4", "0-3", "2-2", "0-5", "0-1"]


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(coach, "REVIEW_BUDGET", BUDGET)


def marked(name):
    tile, end = name.split()
    return f"{tile} on {end[0].upper()}"


def expect_state(page, state):
    expect(page.locator("#table")).to_have_attribute("data-state", state)


def click(page, selector):
    page.mouse.move(0, 0)  # two quick clicks on one spot would be a double click
    page.click(selector)


def deal_in(person, hand=HAND, game="classic-duel", opener="0"):
    page = person.page
    page.click("#analyse")
    page.get_by_label("Game").last.select_option(game)
    page.get_by_label("Who opens").select_option(opener)
    for name in hand:
        page.check(f'#dealt [value="{name}"]')
    return page


def enter(person, *steps):
    """Each step is a tile's name, with an end if it needs one, or a button's id."""
    page = person.page
    for step in steps:
        position = int(page.locator("#table").get_attribute("data-position"))
        name, *end = step.split()
        click(page, f'#rack .playable[data-tile="{name}"]' if "-" in name else f"#{name}")
        if end:
            click(page, f"#end-{end[0]}")
        person.expect_position(position + (-1 if name == "undo" else 1))


def test_a_match_is_reviewed_and_its_worst_move_tried_again(visit):
    person, match = visit(), finished(target=60)
    page, found = person.page, review(match.record(), budget=BUDGET)
    worst = found.seats[0].worst[0]
    person.sit_at(match)
    check(page)
    page.click("#review")
    card = page.locator('#losses [data-seat="0"]')
    expect(card).to_contain_text(f"{100 * found.seats[0].mean_loss:.2f} percentage points")
    expect(card.locator(".show").first).to_contain_text(f"{100 * worst.loss:.1f} ±")
    you, nova = match.game.scores
    expect(page.locator("#summary")).to_have_text(f"Final score. You: {you}, Nova: {nova}.")
    expect(page.locator("#graph polyline")).to_have_count(2)
    expect(page.locator("#graph .ring")).to_have_count(sum(bool(m.label) for m in found.moves))
    check(page)

    page.set_viewport_size({"width": 360, "height": 560})
    (last := page.locator("#losses .show").last).scroll_into_view_if_needed()
    place = last.bounding_box()
    last.press("Enter")
    click(page, "#leave")
    expect(last).to_be_visible()
    assert (last.bounding_box(), page.evaluate("scrollY") > 0) == (place, True)

    card.locator(".show").first.click()
    expect(page.locator("#status")).to_contain_text(f"You played {marked(worst.name)}")
    expect(page.locator("#status")).to_contain_text(f"behind {marked(worst.best_name)}")
    check(page)
    click(page, "#leave")
    card.locator(".retry").first.press("Enter")
    expect_state(page, "trying")
    expect(page.locator("#advice li")).to_have_count(0)
    check(page)
    tile, end = worst.best_name.split()
    person.tile(tile).focus()
    page.keyboard.press(end[0])
    expect(page.locator("#status")).to_contain_text(
        f"Your {marked(worst.best_name)} is the best move"
    )
    page.keyboard.press("t")
    expect_state(page, "trying")
    page.reload()
    expect_state(page, "trying")


def test_a_record_of_four_that_stops_early_is_reviewed_from_each_seat(visit):
    person, record = visit(), finished("partners", target=100).record()
    record = replace(record, players=("<b>x</b>", "b", "c", "d"), rounds=record.rounds[:2])
    page = person.page
    person.open_record(record.to_line().encode())
    page.click("#review-replay")
    expect(page.locator("#graph-note")).to_contain_text("stops before anyone has won")
    expect(page.locator("#summary")).to_contain_text("Match 1 of 1. Score where the record stops")
    expect(page.locator("#losses h2").first).to_contain_text("<b>x</b>")
    check(page)
    moves = review(record, budget=BUDGET).moves
    number, move = next(pair for pair in enumerate(moves) if pair[1].seat == 1)
    person.go(screen="retry", id=page.evaluate("history.state.id"), choice=number)
    expect(page.locator("#near .name")).to_have_text("b")
    before = list(record.turns())[move.move].before
    assert person.tiles("#hand") == names(before.hands[1])
    assert person.tiles("#others") == []


def test_a_review_shows_its_progress_and_can_be_cancelled(visit, monkeypatch):
    judge, allowed = coach.judge, threading.Semaphore(2)
    monkeypatch.setattr(coach, "SLICE_SECONDS", 0)
    monkeypatch.setattr(coach, "judge", lambda *given: allowed.acquire() and judge(*given))
    person = visit()
    person.sit_at(finished())
    person.page.click("#review")
    try:
        expect(person.page.locator("#working-text")).to_contain_text("Judged 2 of")
        check(person.page)
        person.page.click("#cancel")
        expect(person.page.locator("#result")).to_be_visible()
    finally:
        allowed.release()


def test_a_round_is_entered_by_clicks_and_gets_the_advice_of_the_command(visit):
    person = visit()
    page = deal_in(person, HAND[:-1])
    page.click("#begin")
    expect(page.locator("#notice")).to_contain_text("You have picked 6")
    page.check(f'#dealt [value="{HAND[-1]}"]')
    page.locator("#standing input").last.fill("20")
    click(page, "#notice-close")
    check(page)
    page.click("#begin")
    person.expect_position(0)
    enter(person, "6-6")
    check(page)
    enter(person, "3-6 left")
    advice = advise(HAND[1:], "6-6, 6-3", scores=(0, 20), round=1)
    shown = [f"{100 * move.win_chance:.1f}%" for move in advice.moves]
    expect(page.locator("#advice li b")).to_have_text(shown)
    check(page)
    page.keyboard.press("w")
    likeliest = "{}-{}".format(*next(iter(advice.holders[1])))
    expect(page.locator("#advice .tile").first).to_have_attribute("aria-label", likeliest)
    check(page)

    enter(
        person,
        "0-3",
        "draw",
        "0-6 left",
        "1-6 left",
        "1-3",
    )
    expect_state(page, "your-draw")
    check(page)
    enter(person, "3-4")
    assert "3-4" in person.tiles("#hand")
    page.reload()
    person.expect_position(8)
    enter(person, "undo")
    assert "3-4" not in person.tiles("#hand")
    for _ in range(8):
        page.keyboard.press("z")
    expect(page.locator("#dealt :checked")).to_have_count(7)


def test_an_impossible_deal_is_explained_in_the_pages_words(visit):
    person = visit()
    page = deal_in(person, opener="1")
    page.click("#begin")
    expect(page.locator("#notice")).to_contain_text("Rival cannot open: you hold the best tile")
    page.uncheck('#dealt [value="6-6"]')
    page.check('#dealt [value="1-2"]')
    page.click("#begin")
    person.expect_position(0)
    expect(page.locator("#picker button")).to_have_count(2)  # 5-5 and 6-6 outrank your 4-4
    page.locator('#picker [data-tile="5-5"]').press("Enter")
    person.expect_position(1)
    expect(page.locator("#advice li")).to_have_count(1)


def test_asking_search_in_a_replay_shows_winning_chances(visit):
    person = visit()
    person.open_record(finished().record().to_line().encode())
    person.expect_position(0)
    check(person.page)
    person.page.select_option("#adviser", "search")
    expect(person.page.locator("#advice h2")).to_contain_text("Chance of winning the match")


def test_a_double_nine_table_of_four_fits(visit):
    person = visit()
    page = deal_in(person, [*HAND, "7-8", "5-9", "3-7"], "cuban", opener="1")
    page.click("#begin")
    person.expect_position(0)
    check(page)
    enter(person, "9-9", "pass", "6-9 right")
    expect(page.locator("#advice li")).to_have_count(3)
    check(page)
