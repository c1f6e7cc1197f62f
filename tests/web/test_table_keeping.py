"""No slip of the hand, reload, other tab or restart loses a match or its result."""

import json
import time

import pytest
from playwright.sync_api import expect

from dominoes_agents import load
from dominoes_env import Rules
from dominoes_training.web.lobby import Lobby, Setup
from dominoes_training.web.roster import Roster, offers
from tests.web.arranged import Stalling, dealt, step
from tests.web.conftest import serving
from tests.web.test_kept_matches import FIRST, SECOND
from tests.web.test_table_layout import check
from tests.web.test_table_truth import write_run


def press_twice(person, way, target, between):
    """Two presses that are stamped 100 ms apart, however long `between` takes."""
    box, start = target.bounding_box(), time.time()
    spot = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2, "button": "left"}
    send = person.page.context.new_cdp_session(person.page).send
    if way != "click":
        target.focus()
    for number in (1, 2):
        stamp = {"timestamp": start + number / 10}
        if way == "click":
            for kind in ("mousePressed", "mouseReleased"):
                send("Input.dispatchMouseEvent", {"type": kind, "clickCount": 1, **spot, **stamp})
        else:
            key = {"key": way, "text": "\r" if way == "Enter" else way, **stamp}
            for kind in ("keyDown", "keyUp"):
                send("Input.dispatchKeyEvent", {"type": kind, **key})
        if number == 1:
            between()


def posts_of(page):
    """A function that lists what the page has posted since this call."""
    page.evaluate("""() => {
      const plain = fetch;
      window.posted = [];
      window.fetch = (path, options) => {
        if (options.method === "POST") posted.push(path.split("/").at(-1));
        return plain(path, options);
      };
    }""")
    return lambda: page.evaluate("posted")


@pytest.mark.parametrize("way", ["click", "Enter", "l"])
def test_a_doubled_press_plays_one_tile(visit, way):
    person = visit()
    person.by_mouse(person.sit_at(dealt("66 15 12 00", "56 11 33 34")))
    person.settle(0)
    posts = posts_of(person.page)

    def slide_another_under_the_pointer():
        person.settle(2)
        person.tile("1-2").evaluate(
            "(tile, at) => Object.assign(tile.style, at)",
            {"position": "fixed", "left": f"{box['x']}px", "top": f"{box['y']}px", "zIndex": "9"},
        )

    box = person.tile("1-5").bounding_box()
    press_twice(person, way, person.tile("1-5"), slide_another_under_the_pointer)
    assert posts() == ["play", "advance"]


@pytest.mark.parametrize("target", [10, 100], ids=["match", "round"])
def test_a_second_enter_leaves_the_summary_on_show(visit, target):
    person = visit()
    person.sit_at(dealt("66", "56", target_score=target))
    posts = posts_of(person.page)
    press_twice(person, "Enter", person.tile("6-6"), lambda: person.settle(0))
    if target == 10:  # however late it comes
        person.page.keyboard.press("Shift")
        person.page.keyboard.press("Enter")
    assert posts() == ["play"]
    expect(person.page.locator("#result")).to_be_visible()


def test_a_double_click_on_the_last_pass_does_not_press_what_takes_its_place(visit):
    person = visit()
    match = dealt("66 00", "56 11", draw=False, target_score=1)
    person.by_mouse(person.sit_at(match))
    turn = person.settle(0)
    posts = posts_of(person.page)
    press_twice(person, "click", person.page.locator("#pass"), lambda: person.settle(2))
    assert turn["forced"] == "pass"
    assert "matches" not in posts()
    assert person.page.evaluate("history.state.screen") == "play"
    expect(person.page.locator("#result")).to_contain_text("the match")


def test_the_summary_survives_a_reload_and_back_stays_on_the_site(visit):
    person = visit()
    page = person.page
    person.by_mouse(person.sit_at(dealt("66", "56", target_score=10)))
    person.settle(0)
    page.reload()
    expect(page.locator("#download")).to_be_visible()
    page.click("#replay")
    person.expect_position(0)
    page.go_back()
    expect(page.locator("#result")).to_contain_text("You win the match")
    page.go_back()
    expect(page.locator("#matchesPlayed")).to_have_text("1")


def test_a_new_match_keeps_the_unfinished_ones_until_they_are_discarded(visit):
    person = visit()
    page, rows = person.page, person.page.locator("#unfinished li")
    person.start("Block")
    first = person.match
    page.click("#menu")
    person.start(button="#daily")
    page.click("#menu")
    expect(rows).to_contain_text(["Daily Match of", "Block for 2, to 100"])
    page.once("dialog", lambda dialog: dialog.dismiss())
    rows.last.get_by_text("Discard").click()
    page.once("dialog", lambda dialog: dialog.accept())
    rows.first.get_by_text("Discard").click()
    expect(rows).to_have_count(1)
    page.mouse.move(0, 0)
    rows.get_by_text("Resume").click()
    person.settle()
    assert person.match is first


def test_a_match_saved_by_the_first_release_can_be_resumed(visit, lobby):
    person, match = visit(), dealt("66", "56")
    person.store(json.dumps({"version": 1, "match": lobby.add(match), "counted": []}))
    person.page.get_by_role("button", name="Resume").click()
    person.settle()
    assert person.match is match


def test_tabs_keep_their_own_matches_even_after_a_restart(visit, lobby):
    with serving(lobby) as address:
        old = visit(address)
        turn = old.start()
    with serving(restarted := Lobby(lobby.roster), int(address.rpartition(":")[2])):
        old.lobby = restarted
        tabs = [old.new_tab(), old.new_tab()]
        for tab in tabs:
            tab.start()
        matches = [tab.match for tab in tabs]
        old.by_mouse(turn)
        old.settle(turn["position"])
        for tab, match in zip(tabs, matches, strict=True):
            tab.page.reload()
            tab.settle()
            assert tab.match is match
        assert matches[0] is not matches[1]
        old.page.reload()
        assert old.settle()["position"] > turn["position"]


def test_a_match_goes_on_in_another_browser_at_another_port(visit, lobby):
    first = visit()
    turn = first.start("Block", target=70)
    hand = first.tiles("#hand")
    with serving(Lobby(lobby.roster)) as address:
        person = visit(address)
        expect(person.page.locator("#unfinished li")).to_contain_text("Block for 2, to 70")
        assert person.tiles("#unfinished") == hand
        person.page.get_by_role("button", name="Resume").click()
        assert person.settle() == turn


def test_a_discarded_match_cannot_be_played_on_in_its_own_tab(visit):
    person = visit()
    turn = person.start()
    other = person.new_tab().page
    other.once("dialog", lambda dialog: dialog.accept())
    other.get_by_role("button", name="Discard").click()
    expect(other.locator("#unfinished")).to_be_hidden()
    person.by_mouse(turn)
    expect(person.page.get_by_role("alert")).to_contain_text("discarded")
    expect(person.page.locator("#deal")).to_be_visible()


def test_a_match_that_a_bot_wins_behind_the_menu_is_counted_and_shown_as_won(visit, lobby):
    bot = Stalling()
    match = dealt("56", "66", target_score=10, bot=load(bot, Rules(hand_size=1)))
    page = visit().go(screen="play", id=lobby.add(match)).page
    try:
        expect(page.locator("#busy")).to_have_text("Nova is thinking…")
        page.click("#menu")
        expect(page.locator("#unfinished li")).to_contain_text("Round 1")
    finally:
        bot.release.set()
    expect(page.locator("#unfinished li")).to_contain_text("Nova wins the match")
    expect(page.locator("#matchesPlayed")).to_have_text("1")
    page.get_by_role("button", name="Result").click()
    expect(page.locator("#result")).to_be_visible()
    page.click("#menu")
    expect(page.locator("#matchesPlayed")).to_have_text("1")
    expect(page.locator("#unfinished")).to_be_hidden()


def test_matches_that_the_table_cannot_find_or_open_are_named(visit, lobby):
    person = visit()
    lobby.folder.create()
    lobby.folder.file("cut").write_text("{")
    person.store(json.dumps({"version": 1, "match": "gone"}))
    rows = person.page.locator("#unfinished li")
    expect(rows).to_contain_text(["cut.json cannot be opened", "1 unfinished match not found"])
    check(person.page)
    person.page.get_by_role("button", name="Forget").click()
    expect(rows).to_have_count(1)


def test_a_start_screen_never_seats_another_agent_than_it_names(visit):
    before, after = Lobby(Roster([FIRST])), Lobby(Roster([SECOND]))
    with serving(before) as address:
        page = visit(address).page
        nova = page.get_by_role("combobox", name="Nova").locator("option:checked")
        expect(nova).to_contain_text("FirstMove")
        # The form is sent before the page's own next look at the server.
        page.route(
            "**/api/matches", lambda r: r.abort() if r.request.method == "GET" else r.fallback()
        )
    with serving(after, int(address.rpartition(":")[2])):
        page.click("#deal")
        expect(page.get_by_role("alert")).to_contain_text("restarted with other agents")
        expect(nova).to_contain_text("Rotating")
        assert after.listing() == []


def played(lobby, setup, done):
    match_id = lobby.add(lobby.deal(setup))
    while not done(lobby.find(match_id)):
        with lobby.changing(match_id) as match:
            step(match)
    return match_id


def test_watching_never_deletes_the_persons_own_match(visit, lobby, monkeypatch):
    monkeypatch.setattr("dominoes_training.web.lobby.MAX_MATCHES", 2)
    own = played(lobby, Setup(preset="block-2p", target=1, bots=["smart"]), lambda m: m.over)
    for _ in range(3):
        lobby.add(lobby.deal(Setup(preset="block-2p", target=1, bots=["smart"] * 2, watch=True)))
    person = visit()
    person.store(json.dumps({"version": 1, "match": own}))
    expect(person.page.locator("#unfinished li")).to_contain_text("the match")


def test_the_chosen_agent_is_remembered_whatever_the_order(visit):
    games = {name: offers()[name] for name in ("classic-duel", "block-3p")}
    with serving(Lobby(Roster([FIRST, SECOND], games))) as address:
        person = visit(address)
        nova = person.page.get_by_role("combobox", name="Nova")
        nova.select_option("guest-2")
        person.page.click("#deal")
        person.settle()
        person.page.click("#menu")
    with serving(Lobby(Roster([SECOND, FIRST], games)), int(address.rpartition(":")[2])):
        person.page.reload()
        expect(nova.locator("option:checked")).to_contain_text("Rotating")


def test_an_agent_that_cannot_be_loaded_is_named_and_can_be_put_back(visit, tmp_path):
    roster = Roster([write_run(run := tmp_path / "run", "classic-duel")])
    setup = Setup(preset="classic-duel", target=50, bots=["guest-1"])
    match_id = played(Lobby(roster), setup, lambda match: match.game.turn == 1)
    run.rename(tmp_path / "moved")
    with serving(Lobby(roster)) as address:
        person = visit(address).go(screen="play", id=match_id)
        expect(person.page.get_by_role("alert")).to_contain_text("run cannot be loaded")
        (tmp_path / "moved").rename(run)
        person.page.get_by_role("button", name="Try again").click()
        assert person.settle()["state"] == "your-turn"


def test_the_offered_command_brings_back_every_agent_of_a_match(visit, lobby):
    first = Lobby(Roster([FIRST, SECOND], {"block-3p": offers()["block-3p"]}))
    first.add(first.deal(Setup(preset="block-3p", target=50, bots=["guest-1", "guest-2"])))
    command = f"dominoes-rl play {FIRST} {SECOND} --data {lobby.folder.path.parent}"
    expect(visit().page.locator("#unfinished li")).to_contain_text(command)


def test_play_again_keeps_rules_that_the_table_no_longer_offers(visit):
    games = {key: game for key, game in offers(["tiny"]).items() if game.requested}
    setup = Setup(preset=next(iter(games)), target=1, bots=["smart"])
    person = visit().go(
        screen="play", id=played(Lobby(Roster(games=games)), setup, lambda m: m.over)
    )
    over = person.match
    person.page.click("#again")
    person.page.wait_for_function("() => history.length > 3")
    assert (person.match is over, person.match.game.rules) == (False, over.game.rules)
    assert person.match.kept.title == "tiny"
