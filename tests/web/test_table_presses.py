"""A press acts on what is under the finger, and on nothing else."""

import math

import pytest
from playwright.sync_api import expect

from dominoes_env import play_action
from dominoes_training.web import coach
from tests.web.arranged import choice, dealt, finished, step
from tests.web.test_table_keeping import posts_of


def touch(page, *points):
    """A broad finger that comes down on the first point, and lifts off the last."""
    send = page.context.new_cdp_session(page).send
    for number, (x, y) in enumerate(points):
        finger = {"x": x, "y": y, "radiusX": 12, "radiusY": 12}
        kind = "touchMove" if number else "touchStart"
        send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def phone(visit):
    return visit(width=360, has_touch=True, is_mobile=True)


@pytest.mark.parametrize("more", [("", ""), (" 02 03 04 05", " 33 34 35 44")], ids=["7", "11"])
def test_a_tap_on_the_edge_of_a_grey_tile_plays_nothing(phone, more):
    step(match := dealt("00 01 11 12 22 16 55" + more[0], "66 13 14 15 23 24 25" + more[1]))
    phone.sit_at(match)
    posts, box = posts_of(phone.page), phone.tile("1-6").bounding_box()
    grey = phone.page.locator('#hand .tile:has(+ [data-tile="1-6"])').bounding_box()
    touch(phone.page, (grey["x"] + grey["width"] - 2, box["y"] + box["height"] / 2))
    assert posts() == []
    expect(phone.page.locator(".chosen")).to_have_count(0)


@pytest.mark.parametrize(("slide", "plays"), [(10, 1), (20, 1), (40, 0)])
def test_a_tap_that_slides_a_little_plays_its_tile_once(phone, slide, plays):
    phone.sit_at(match := choice())
    posts, (x, y) = posts_of(phone.page), middle(phone.tile("2-4"))
    touch(phone.page, (x, y), (x + slide / 2, y), (x + slide, y))
    assert posts().count("play") == plays
    if plays:
        phone.settle(4)
        assert match.position(4).next_action == play_action((2, 4), 1)


def test_a_mouse_click_that_slides_a_little_plays_too(visit):
    person = visit()
    person.sit_at(choice())
    posts, (x, y) = posts_of(person.page), middle(person.tile("2-4"))
    person.page.mouse.move(x, y)
    person.page.mouse.down()
    person.page.mouse.move(x + 10, y)
    person.page.mouse.up()
    assert posts().count("play") == 1


def test_a_late_hint_leaves_the_dragged_tile_alone(visit, client, lobby):
    person, held = visit(), []
    page = person.page
    person.sit_at(match := choice())
    path = f"/api/matches/{page.evaluate('history.state.id')}/hint"
    best = client.post(path, json={"position": 4}).json()["options"][0]["tile"]
    tile, end = ((2, 4), 1) if best != [2, 4] else ((1, 6), 0)
    page.route("**/hint", lambda route: held.append(route))
    page.click("#hint")
    person.tile("{}-{}".format(*tile)).hover()
    page.mouse.down()
    page.mouse.move(*middle(page.locator("#felt")), steps=2)
    held[0].continue_()
    expect(page.locator("#advice li")).to_have_count(4)
    expect(page.locator(".dragged.chosen")).to_have_count(1)
    page.mouse.up()
    person.settle(4)
    assert match.position(4).next_action == play_action(tile, end)


def test_each_ring_of_a_crowded_graph_opens_its_own_move(phone, monkeypatch):
    monkeypatch.setattr(coach, "REVIEW_BUDGET", 300)
    page = phone.page
    phone.go(screen="review", id=phone.lobby.add(finished(target=150)))
    expect(page.locator("#summary")).to_be_visible()
    rings = {
        int(ring.get_attribute("data-choice")): middle(ring.locator("circle"))
        for ring in page.locator("#graph .ring").all()
    }

    def room(number):
        return min(math.dist(rings[number], rings[other]) for other in rings if other != number)

    crowded = sorted(rings, key=room)[:4]
    assert room(crowded[0]) < 10
    for number in crowded:
        expect(page.locator("#summary")).to_be_visible()
        touch(page, rings[number])
        page.wait_for_function("() => history.state.screen === 'retry'")
        assert page.evaluate("history.state.choice") == number
        page.go_back()
