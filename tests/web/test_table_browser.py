"""The page in Chromium: playing, keeping the record, replaying, and fitting the screen."""

import datetime
import json
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dominoes_agents import load
from dominoes_env import action_name, play_action
from dominoes_env.records import read_records
from dominoes_env.render.picture import Placed
from dominoes_training import advise
from dominoes_training.web.lobby import Lobby, Setup
from dominoes_training.web.roster import Roster, offers
from tests.web.arranged import choice, dealt, finished, four_ends
from tests.web.conftest import serving
from tests.web.geometry import check_arms, spinner_tables
from tests.web.visitor import names

SAMPLE = Path(__file__).parents[1] / "data" / "browser-record-v1.json"


def totals_of(record):
    """What the page should have counted for seat 0, by replaying the record."""
    game = record.start()
    results = [game.step(action) for played in record.rounds for action in played.actions]
    won = [result.points for result in results if result and result.winner == 0]
    return {
        "matchesPlayed": 1,
        "matchesWon": int(game.winner == 0),
        "roundsWon": len(won),
        "bestRound": max(won, default=0),
    }


def test_a_whole_match_by_mouse_is_counted_once_and_can_be_downloaded(visit):
    person = visit()
    page = person.page
    person.start(target=30)
    match = person.match

    def act(turn):
        if turn["state"] == "round-over":
            assert person.tiles("#seat-1") == names(match.position(match.latest).result.hands[1])
            page.reload()
        person.by_mouse(turn)

    person.play_until("match-over", act)
    assert match.game.round > 0
    expect(page.locator("#result h2")).to_contain_text("the match")
    expect(page.locator("#near .score")).to_have_text(f"score {match.game.scores[0]}")
    with page.expect_download() as download:
        page.click("#download")
    (record,) = read_records(download.value.path())
    assert record == match.record()
    assert person.saved["totals"] == totals_of(record)

    page.click("#again")
    expect(page.locator("#facts")).to_have_text("Round 1 Target 30 Boneyard 14")
    page.click("#menu")
    expect(page.locator("#matchesPlayed")).to_have_text("1")
    expect(page.locator("#unfinished li")).to_contain_text(["Round 1. You: 0, Nova (Smart): 0"])
    assert person.saved["settings"]["target"] == 30


def test_a_whole_match_by_keyboard(visit):
    person = visit()
    keyboard, pressed = person.page.keyboard, set()
    person.page.get_by_role("radio", name="Draw").press("Space")
    person.page.get_by_role("radio", name="4").press("Space")
    person.page.get_by_label("Target score").fill("40")
    keyboard.press("Enter")
    person.settle()
    match = person.match

    def act(turn):
        keyboard.press("Shift")  # two quick Enters in a row would count as one
        keys = ["Enter"]
        if turn["forced"]:
            keys = [turn["forced"][0]]
        elif turn["tiles"]:
            name, both = turn["tiles"][-1]
            keyboard.press("ArrowLeft")  # from the first tile round to the last
            assert person.page.evaluate("document.activeElement.dataset.tile") == name
            keys += ["lr"[turn["position"] % 2]] * both
        for key in keys:
            keyboard.press(key)
        pressed.update(keys)

    person.play_until("match-over", act)
    assert match.game.winner is not None
    assert pressed >= {"Enter", "d", "p"}
    for _ in ("Play again", "Review", "Replay"):  # from the result
        keyboard.press("Tab")
    keyboard.press("Enter")
    person.expect_position(0)


def test_a_tile_dropped_on_an_end_that_it_does_not_fit_goes_back(visit):
    person = visit()
    person.sit_at(match := choice())
    person.drag("1-6", "#end-right")
    expect(person.page.locator("#status")).to_have_text("1-6 does not fit on R. Try L.")
    expect(person.page.locator("#hand .dragged")).to_have_count(0)
    assert (match.latest, "1-6" in person.tiles("#hand")) == (4, True)


def test_a_round_by_drag(visit):
    person = visit()
    person.sit_at(match := choice())
    person.drag("1-6", "#menu")  # off the felt, so it goes back
    person.drag("4-6", "#end-right")
    person.settle(4)
    assert match.position(4).next_action == play_action((4, 6), 1)

    def act(turn):
        if turn["tiles"]:
            person.drag(turn["tiles"][0][0], "#felt")
        else:
            person.by_mouse(turn)

    person.play_until("round-over", act)
    assert person.tiles("#line") == names(match.position(match.latest).result.line)


@pytest.mark.parametrize(("key", "end"), [("R", 1), (None, 0)], ids=["keys", "taps"])
def test_the_ends_that_a_tile_fits_light_up_and_one_is_picked(visit, key, end):
    person = visit(width=360, has_touch=True)
    page, lit = person.page, person.page.locator(".end:enabled")
    turn = person.sit_at(match := choice())
    assert turn["tiles"] == [["2-4", False], ["1-6", False], ["4-6", True]]
    if key:
        page.keyboard.press("ArrowRight")
        expect(lit).to_have_text(["R"])
        page.keyboard.press("l")
        expect(page.get_by_role("status")).to_contain_text("2-4 does not fit on L")
        page.keyboard.press("ArrowRight")
        expect(lit).to_have_text(["L"])
        page.keyboard.press("ArrowRight")
        expect(lit).to_have_text(["L", "R"])
        page.keyboard.press(key)
    else:
        page.get_by_role("button", name="4-6, fits left or right").tap()
        page.get_by_role("button", name="Left end, showing 6").tap()
    person.settle(4)
    assert match.position(4).next_action == play_action((4, 6), end)


def test_a_whole_match_of_fives_shows_the_count_and_every_arm(visit):
    person = visit()
    page = person.page
    page.get_by_role("radio", name="Fives", exact=True).check()
    expect(page.get_by_label("Target score")).to_have_value("150")
    person.start("Fives", target=50)
    match, ends = person.match, set()

    def act(turn):
        if turn["state"] == "your-turn":
            view = match.game.view(0)
            assert person.tiles("#line") == names([*view.line, *view.arms[0], *view.arms[1]])
            assert page.locator("#count b").text_content() == str(view.count)
            ends.add(len(view.ends or ()))
        person.by_mouse(turn)

    person.play_until("match-over", act)
    assert 4 in ends
    expect(page.locator("#result h2")).to_contain_text("the match")
    expect(page.locator("#near .score")).to_have_text(f"score {match.game.scores[0]}")
    assert person.saved["totals"] == totals_of(match.record())


def test_keys_taps_and_drags_reach_the_spinners_ends(visit):
    person = visit(width=360, has_touch=True)
    page = person.page

    def by_key(end):
        person.tile("3-5").click()
        expect(page.get_by_role("status")).to_have_text("3-5 fits 3 ends. Pick one: R, U or D.")
        page.keyboard.press(end[0])

    def by_tap(end):
        page.get_by_role("button", name="3-5, fits right, up or down").tap()
        page.get_by_role("button", name=f"{end} end, showing 5").tap()

    def by_drag(end):
        person.drag("3-5", f"#end-{end}")

    for way, end in [(by_key, "up"), (by_key, "down"), (by_tap, "up"), (by_drag, "down")]:
        person.sit_at(match := four_ends())
        page.mouse.move(0, 0)
        way(end)
        person.settle(4)
        assert action_name(match.position(4).next_action) == f"3-5 {end}"


def test_one_draw_too_many_does_not_play_down(visit):
    match = four_ends("55 25 14 11 12", boneyard="45")
    person = visit()
    keyboard = person.page.keyboard
    person.sit_at(match)
    keyboard.press("d")
    person.settle(4)
    keyboard.press("d")
    expect(person.page.get_by_role("status")).to_have_text("You drew 4-5. Press Enter to play it.")
    keyboard.press("Enter")
    keyboard.press("d")
    person.settle(5)
    assert action_name(match.position(5).next_action) == "4-5 down"


def test_a_score_is_shown_as_it_is_made(visit):
    person = visit()
    match = dealt("55 14 11", "05 23 12", preset="fives-2p")
    person.sit_at(match)
    person.tile("5-5").click()
    person.settle(0)
    expect(person.page.get_by_role("status")).to_contain_text("Nova played 0-5 for 10 points.")
    expect(person.page.locator(".scored")).to_have_text(["just scored +10"] * 2)


def test_rules_from_a_file_come_first_and_their_name_stays_text(visit, tmp_path):
    (path := tmp_path / "<img src=x>.toml").write_text("max_pip = 9\ntarget_score = 35")
    with serving(Lobby(Roster(games=offers([str(path)])))) as address:
        page = visit(address).page
        expect(page.get_by_role("radio", name="<img src=x>")).to_be_checked()
        expect(page.locator("img")).to_have_count(0)
        page.click("#deal")
        expect(page.locator("#facts")).to_have_text("Round 1 Target 35 Boneyard 41")


def test_the_hint_gives_the_advice_and_chooses_its_tile(visit):
    person = visit()
    person.sit_at(match := choice())
    values = {move.action: move.win_chance for move in advise(match.game.view(0)).moves}
    person.page.keyboard.press("h")
    expect(person.page.locator("#advice li")).to_have_count(4)
    for action, value in values.items():
        shown = person.page.locator(f'#advice [data-action="{action}"] b').inner_text()
        assert float(shown.rstrip("%")) == pytest.approx(100 * value, abs=0.051)
    best = max(values, key=values.get)
    expect(person.page.locator("#advice .marked")).to_have_attribute("data-action", str(best))
    person.page.keyboard.press("lr"[best % 2])  # the hint has chosen the tile
    person.settle(4)
    assert match.position(4).next_action == best


def test_the_daily_match_goes_by_the_local_date_and_survives_a_reload(visit, lobby):
    person = visit(timezone_id="Pacific/Auckland")
    person.page.clock.set_fixed_time(datetime.datetime(2026, 3, 13, 20, tzinfo=datetime.UTC))
    turn = person.start(button="#daily")
    setup = Setup(preset="classic-duel", target=100, bots=["casual"], daily="2026-03-14")
    assert person.match.game.deal == lobby.deal(setup).game.deal
    expect(person.page.locator("#facts")).to_contain_text("Daily")

    person.by_mouse(turn)
    turn = person.settle(turn["position"])
    person.page.reload()
    assert person.settle() == turn
    view = person.match.game.view(0)
    assert (person.tiles("#hand"), person.tiles("#line")) == (names(view.hand), names(view.line))


def test_the_saved_record_is_read_mended_and_never_downgraded(visit):
    person = visit()
    page, totals = person.page, person.page.locator("#totals dd")
    person.store(SAMPLE.read_text())
    expect(totals).to_have_text(["12", "5", "41", "63"])
    expect(page.locator("#record-title")).to_have_text("Your record")
    expect(page.get_by_role("radio", name="Block")).to_be_checked()
    expect(page.get_by_label("Target score")).to_have_value("150")
    expect(page.get_by_role("combobox", name="Nova")).to_have_value("master")
    expect(page.get_by_role("combobox", name="Rex")).to_have_value("casual")
    expect(page.locator("#pace")).to_have_value("fast")

    person.sit_at(dealt("66", "56", target_score=10))
    person.tile("6-6").click()
    person.settle(0)
    assert list(person.saved["totals"].values()) == [13, 6, 42, 63]

    person.store('{"version": 1, "totals": {"matchesPlayed": "x", "roundsWon": 3}, "settings": 4}')
    expect(totals).to_have_text(["0", "0", "3", "0"])
    person.store("{")
    expect(totals).to_have_text(["0", "0", "0", "0"])

    person.store(json.dumps(newer := {"version": 2, "totals": [1]}))
    expect(page.locator("#record-title")).to_contain_text("not saved")
    page.click("#deal")
    expect(page.locator("#table")).to_be_visible()
    assert person.saved == newer


def test_a_replay_shows_hands_and_probabilities_and_keeps_names_as_text(visit):
    person = visit()
    page, match = person.page, finished()
    record = replace(match.record(), players=("<img src=x>", "casual"))
    person.open_record(b"[1]")
    expect(page.get_by_role("alert")).to_contain_text("line 1: not a match record")
    person.open_record(f"{finished(seed=1).record().to_line()}\n{record.to_line()}".encode())
    person.expect_position(0)
    page.fill("#number", "2")
    page.press("#number", "Enter")
    expect(page.locator("#near .name")).to_have_text("<img src=x>")
    expect(page.locator("img")).to_have_count(0)

    games = (match.position(number) for number in range(match.latest))
    at = next(p for p in games if p.game.turn == 1 and len(p.game.legal_actions()) > 1)
    page.fill("#scrub", str(at.number - 1))
    page.click("#forward")
    person.expect_position(at.number)
    assert [person.tiles("#hand"), person.tiles("#seat-1")] == list(map(names, at.game.hands))
    chances = load("casual").probabilities(at.game.view(1))
    shares = [f"{100 * chance:.1f}%" for chance in sorted(chances.values(), reverse=True)]
    expect(page.locator("#advice li b")).to_have_text(shares)
    expect(page.locator("#advice .marked")).to_have_attribute("data-action", str(at.next_action))
    page.select_option("#adviser", "master")
    expect(page.locator("#advice li b").first).to_have_text("100%")

    page.reload()
    person.expect_position(at.number)
    page.keyboard.press("ArrowLeft")
    person.expect_position(at.number - 1)


def test_watching_bots_runs_to_the_end_of_the_match(visit):
    page = visit().page
    page.get_by_role("radio", name="Partners", exact=True).check()
    page.get_by_role("radio", name="Bots only").check()
    page.get_by_label("Target score").fill("1")
    page.get_by_role("button", name="Watch").click()
    expect(page.locator("#result h2")).to_contain_text("win the match")
    expect(page.locator(".name")).to_have_text(["Rex", "Ivy", "Echo", "Nova"])
    expect(page.locator("#download-replay")).to_be_enabled()


def test_a_stale_move_and_a_lost_server_are_explained(visit, lobby):
    with serving(lobby) as address:
        person = visit(address)
        page, alert = person.page, person.page.get_by_role("alert")
        person.sit_at(match := choice())
        match.play(4, play_action((4, 6), 1))  # as another tab would
        person.tile("2-4").click()
        expect(alert).to_contain_text("moved on")
        turn = person.settle(4)
        assert "2-4" in person.tiles("#hand")
    person.by_mouse(turn)
    expect(alert).to_contain_text("does not answer")
    with serving(Lobby(lobby.roster), int(address.rpartition(":")[2])):
        expect(alert).to_contain_text("no longer has")
        expect(page.locator("#deal")).to_be_visible()
        expect(page.locator("#unfinished")).to_be_hidden()


@pytest.mark.parametrize(("motion", "moves"), [("no-preference", True), ("reduce", False)])
def test_tiles_slide_unless_motion_is_reduced(visit, motion, moves):
    person = visit(pace="slow", reduced_motion=motion)
    person.sit_at(dealt("66", "56"))
    person.page.evaluate("window.slid = false; Element.prototype.animate = () => slid = true; 0")
    person.tile("6-6").click()
    person.settle(0)
    assert person.page.evaluate("slid") == moves


def test_a_full_line_winds_without_crossing_itself_wherever_it_was_opened(visit):
    line = "00 01 11 12 22 23 33 34 44 45 55 56 66 60 02 24 46 61 13 35 50 03 36 62 25 51 14 40"
    line = [[int(half) for half in tile] for tile in line.split()]
    layouts = visit().page.evaluate(
        """async line => {
          const { wind } = await import("/js/winding.js");
          return JSON.stringify(line.flatMap((_, first) => [false, true].flatMap((crosswise) =>
            [[322, 230], [1190, 340]].map((size) =>
              ({ size, ...wind({ line, first, crosswise }, ...size) })))));
        }""",
        line,
    )
    for layout in json.loads(layouts):
        unit, (width, height) = layout["unit"], layout["size"]
        boxes = [
            (tile["left"], tile["top"], unit * (2 - tile["upright"]), unit * (1 + tile["upright"]))
            for tile in [layout["ends"]["left"], *layout["tiles"], layout["ends"]["right"]]
        ]
        assert len(boxes) == 30
        for index, (x, y, w, h) in enumerate(boxes):
            assert min(x, y, width - x - w, height - y - h) > -0.01
            for apart, (x2, y2, w2, h2) in enumerate(boxes[index + 1 :]):
                gap = max(x2 - x - w, x - x2 - w2, y2 - y - h, y - y2 - h2)
                assert gap > -0.01
                assert apart or gap < 0.01, "neighbours touch"


def test_four_arms_wind_without_crossing(visit):
    views = spinner_tables()
    frames = [
        {
            "line": view.line,
            "spinner": view.spinner,
            "arms": {"up": view.arms[0], "down": view.arms[1]},
            "ends": dict(zip(["left", "right", "up", "down"], view.ends, strict=False)),
            "crosswise": True,
        }
        for view in views
    ]
    wind_all = """async ([frames, size]) => {
      const { wind } = await import("/js/winding.js");
      return JSON.stringify(JSON.parse(frames).map((frame) => wind(frame, ...size)));
    }"""
    page = visit().page
    for width, height in [(322, 170), (1190, 340)]:
        layouts = json.loads(page.evaluate(wind_all, [json.dumps(frames), [width, height]]))
        for view, layout in zip(views, layouts, strict=True):
            unit = layout["unit"]
            placed = [
                Placed(tile["left"] / unit, tile["top"] / unit, tile["upright"], tile["halves"])
                for tile in [*layout["tiles"], *layout["ends"].values()]
            ]
            assert len(layout["ends"]) == len(view.ends)
            check_arms(view, placed, (0, 0, width / unit, height / unit))
