"""The keys work whichever control had the focus last."""

from playwright.sync_api import expect

from tests.web.arranged import choice, finished


def test_keys_play_after_the_pace_menu(visit):
    person = visit()
    person.sit_at(match := choice())
    person.page.focus("#pace")
    person.page.keyboard.press("ArrowRight")
    person.page.focus("#pace")
    person.page.keyboard.press("Enter")
    person.settle(4)
    assert (2, 4) not in match.game.hands[0]
    expect(person.page.locator("#pace")).to_have_value("instant")


def test_escape_puts_the_tile_back_and_the_prompt_follows_the_choice(visit):
    person = visit()
    keyboard, status = person.page.keyboard, person.page.get_by_role("status")
    person.sit_at(match := choice())
    for key in ("Escape", "ArrowRight"):
        person.tile("4-6").click()
        expect(status).to_contain_text("4-6 fits both ends")
        keyboard.press(key)
        expect(status).to_contain_text("Your turn.")
    expect(person.tile("2-4")).to_be_focused()
    for key in ("Escape", "Enter", "h"):
        keyboard.press(key)
    expect(person.page.locator("#advice li")).to_have_count(4)
    assert match.latest == 4


def test_keys_step_and_run_after_each_control_of_a_replay(visit):
    person = visit(pace="slow")
    page = person.page
    person.open_record(finished().record().to_line().encode())
    person.expect_position(0)
    for number, control in enumerate(["#pace", "#adviser", "#number", "#scrub", "#back"], 1):
        page.focus(control)
        page.keyboard.press("ArrowRight")
        person.expect_position(number)
    expect(page.locator("#adviser")).to_have_value("")
    page.click("#back")
    page.focus("#back")
    page.keyboard.press("Space")
    expect(page.locator("#run")).to_have_text("Pause")
