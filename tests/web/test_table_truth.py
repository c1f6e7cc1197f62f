"""What the table says about bots, record files and its own server is so."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from dominoes_agents.networks.checkpoint import BEST, Checkpoint
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.move_scorer.inputs import feature_count
from dominoes_env import Rules
from dominoes_env.records import MAX_LINE_CHARACTERS
from dominoes_training.web.coach import opinion
from dominoes_training.web.lobby import Lobby, Setup, recorded_match
from dominoes_training.web.roster import Roster
from tests.web.arranged import finished, round_over
from tests.web.conftest import serving

PNG = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01"


class Rotating:
    """Its probabilities follow from how often it has moved, which no fresh copy knows."""

    def __init__(self):
        self.moves = 0

    def act(self, view):
        self.moves += 1
        return view.legal_actions[(self.moves - 1) % len(view.legal_actions)]

    def probabilities(self, view):
        return {view.legal_actions[self.moves % len(view.legal_actions)]: 1.0}


def write_run(folder, preset="classic-duel", weight=1.0):
    rules = Rules.preset(preset)
    layer = (np.full((1, feature_count(rules)), weight), np.zeros(1))
    folder.mkdir(exist_ok=True)
    (folder / BEST).write_bytes(
        Checkpoint(rules, Weights("move-scorer", {"scorer": (layer,)}), steps=0).to_bytes()
    )
    return str(folder)


def watched(spec):
    """A roster with one guest, and a round that two of it have played."""
    lobby = Lobby(Roster([spec]))
    setup = Setup(preset="classic-duel", target=100, bots=["guest-1"] * 2, watch=True)
    match = lobby.deal(setup)
    while not round_over(match):
        match.advance(match.latest, match.decide(match.latest))
    return lobby.roster, match


def opinions(roster, match):
    positions = map(match.position, range(match.latest))
    return [(at.next_action, opinion(roster, match, at, None)) for at in positions]


@pytest.mark.parametrize("spec", ["search:5", f"{__name__}:Rotating"])
def test_the_players_opinion_is_the_move_that_it_played(spec):
    roster, match = watched(spec)
    for played, shown in opinions(roster, match):
        assert (shown["options"][0]["action"], shown["options"][0]["value"]) == (played, 1)
        assert shown["title"].endswith("chose")


def test_a_recorded_search_is_not_asked_again(lobby):
    record = replace(finished(target=1).record(), players=("search", "search"))
    match, _ = recorded_match(record.to_line().encode(), 1)
    for played, shown in opinions(lobby.roster, match):
        assert shown["options"][0]["action"] == played


def test_a_run_answers_with_the_weights_that_played_or_says_that_they_are_todays(tmp_path):
    roster, match = watched(write_run(tmp_path))
    before = opinions(roster, match)
    write_run(tmp_path, weight=-1.0)
    assert opinions(roster, match) == before
    match.chances.clear()  # as in a record
    after = opinions(roster, match)
    assert [shown["options"] for _, shown in after] != [shown["options"] for _, shown in before]
    assert all(shown["title"].endswith("would play today") for _, shown in after)


@pytest.mark.parametrize("damage", ["{", "x" * (MAX_LINE_CHARACTERS + 9)], ids=["cut", "long"])
def test_a_damaged_line_blocks_no_other_match(client, damage):
    data = f"{damage}\n{{\n{finished().record().to_line()}"
    assert client.post("/api/records?number=3", content=data).json()["matches"] == 3
    refusal = client.post("/api/records", content=data).json()
    assert ("line 1" in refusal["error"], refusal["following"]) == (True, 3)


def test_an_image_is_called_no_record(client):
    error = client.post("/api/records", content=PNG).json()["error"]
    assert "binary data" in error
    assert "UTF-8" not in error


def test_the_match_box_has_the_count_and_outlives_the_file(visit, tmp_path):
    person = visit()
    page, box = person.page, person.page.locator("#number")
    lines = [replace(finished().record(), players=(name, "Bo")).to_line() for name in ("Al", "Cy")]
    (path := tmp_path / "games.jsonl").write_text("\n".join(["{", *lines]))
    page.set_input_files("#file", path)
    page.get_by_role("button", name="Open match 2").click()
    expect(page.locator("#near .name")).to_have_text("Al")
    expect(page.locator("#numbering")).to_have_text("Match of 3")
    path.write_text("changed")
    for number, words in [("4", "from 1 to 3"), ("1", "line 1")]:
        box.fill(number)
        box.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(words)
        expect(box).to_have_value("2")
    box.fill("3")
    box.press("Enter")
    expect(page.locator("#near .name")).to_have_text("Cy")
    expect(page.locator("#notice")).to_be_hidden()


def test_a_record_that_stops_early_says_so(visit):
    person = visit()
    record = finished(target=100).record()
    first = record.rounds[0]
    for moves in (3, len(first.actions)):
        cut = replace(record, rounds=(replace(first, actions=first.actions[:moves]),))
        person.open_record(cut.to_line().encode())
        person.expect_position(0)
        expect(person.page.get_by_role("status")).not_to_contain_text("stops here")
        person.page.fill("#scrub", str(moves))
        expect(person.page.get_by_role("status")).to_contain_text("The record stops here")
        person.page.go_back()


def test_the_played_move_is_marked_while_watching(visit, lobby):
    match = lobby.deal(Setup(preset="block-2p", target=100, bots=["casual"] * 2, watch=True))
    person = visit().go(screen="replay", id=lobby.add(match))
    for number in range(3):
        person.expect_position(number)
        marked = person.page.locator("#advice .marked")
        expect(marked).to_be_visible()  # the first position shows before its move is made
        expect(marked).to_have_attribute("data-action", str(match.position(number).next_action))
        person.page.click("#forward")


def test_the_word_of_a_lost_server_goes_when_it_is_back(visit, lobby):
    with serving(lobby) as address:
        page = visit(address).page
    page.click("#deal")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    with serving(lobby, int(address.rpartition(":")[2])):
        expect(page.locator("#notice")).to_be_hidden()


def test_a_checkpoint_is_found_first_and_never_swapped_or_asked_silently(visit, tmp_path):
    with serving(Lobby(Roster([write_run(tmp_path / "run", "fives-3p")]))) as address:
        person = visit(address)
        page, nova = person.page, person.page.get_by_role("combobox", name="Nova")
        expect(page.get_by_role("radio", name="Fives", exact=True)).to_be_checked()
        expect(nova).to_have_value("guest-1")
        page.get_by_role("radio", name="Classic").check()
        expect(nova).to_have_value("smart")
        expect(page.locator("#absent")).to_contain_text(
            "Smart takes its seat. It plays Fives for 3"
        )
        page.get_by_role("radio", name="Fives", exact=True).check()
        page.get_by_role("radio", name="3").check()
        expect(nova).to_have_value("guest-1")

        lines = [finished(preset).record().to_line() for preset in ("fives-3p", "classic-duel")]
        person.open_record("\n".join(lines).encode())
        page.select_option("#adviser", "guest-1")
        expect(page.locator("#advice h2")).to_contain_text("run would play")
        page.fill("#number", "2")
        page.press("#number", "Enter")
        expect(page.locator(".seat")).to_have_count(1)
        expect(page.locator("#advice li").first).to_be_visible()
        expect(page.locator("#adviser")).to_have_value("")
        expect(page.locator('#adviser [value="guest-1"]')).to_have_count(0)
