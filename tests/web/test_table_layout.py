"""Every screen fits a desktop, a tablet and a small phone either way up."""

from pathlib import Path

from playwright.sync_api import expect

from dominoes_env import Rules
from tests.web.arranged import biggest_hand, choice, dealt, finished, long_line, step

LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
SIZES = [(1280, 720), (800, 900), (360, 560), (740, 360)]


def check(page):
    for width, height in SIZES:
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate(LAYOUT_FAULTS) == [], (width, height)


def test_the_start_screen_fits(visit):
    person = visit()
    person.start("Partners", players=4)
    person.page.click("#menu")
    expect(person.page.locator("#unfinished")).to_contain_text("Partners")
    check(person.page)


def test_crowded_tables_fit(visit):
    person = visit()
    # 27 is the longest line of a double-six round, since some hand always keeps a tile.
    for match in [
        choice(),
        biggest_hand(),
        long_line(Rules.preset("draw-2p"), 27),
        long_line(Rules(max_pip=7, players=4, hand_size=9), 28),
        long_line(Rules.preset("fives-4p"), 12),
        long_line(Rules.preset("cuban"), 30),
        finished("partners"),
        finished("fives-partners", target=100),
    ]:
        person.sit_at(match)
        check(person.page)


def test_the_hand_stays_in_view_under_a_long_hint(visit):
    person = visit()
    step(match := dealt("06 16 26 36 46 56 00", "66 11 12 13 14 15 22"))
    person.sit_at(match)
    person.page.click("#hint")
    expect(person.page.locator("#advice li")).to_have_count(12)
    check(person.page)


def test_a_replay_of_four_fits(visit):
    person = visit()
    match = finished("partners")
    person.open_record(f"{match.record().to_line()}\n".encode() * 1000)
    person.expect_position(0)
    check(person.page)
    person.page.fill("#scrub", str(match.latest))
    person.expect_position(match.latest)
    check(person.page)
