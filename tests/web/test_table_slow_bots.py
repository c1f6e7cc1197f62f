"""A bot that is slow, hangs or exits holds up nothing but its own moves."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from dominoes_agents import load
from dominoes_env import InputError, Rules
from dominoes_training.web.lobby import Lobby
from dominoes_training.web.roster import Roster
from tests.web.arranged import Stalling, dealt, finished
from tests.web.conftest import client_of, serving

stalling = Stalling()


class Leaving:
    def act(self, view):
        sys.exit(3)


class LeavingAtOnce:
    def __init__(self):
        sys.exit(4)


@pytest.fixture
def bot():
    """The bot behind the spec `stalling`, which is let go after the test."""
    stalling.__init__()
    yield stalling
    stalling.release.set()


def against(bot):
    """A match that `bot` opens."""
    return dealt("00 05", "66 56", bot=load(bot, Rules(hand_size=2)))


def test_others_are_served_while_a_bot_hangs_and_it_is_asked_once(client, lobby, bot):
    path = f"/api/matches/{lobby.add(against(bot))}"
    with ThreadPoolExecutor() as pool:
        replies = [pool.submit(client.post, f"{path}/advance", json={"position": 0}) for _ in "ab"]
        try:
            assert bot.asked.acquire(timeout=60)
            assert client.get(path).json()["position"] == 0
            assert client.get(f"/api/matches/{lobby.add(finished())}/positions/0").is_success
        finally:
            bot.release.set()
    assert sorted(reply.result().status_code for reply in replies) == [200, 409]
    assert not bot.asked.acquire(blocking=False)


def test_a_users_code_gets_one_question_at_a_time_and_the_server_closes(bot, monkeypatch):
    monkeypatch.setattr("dominoes_training.web.background.AGENT_WAIT_SECONDS", 0.01)
    setup = {"preset": "block-2p", "target": 9, "bots": ["guest-1"] * 2, "watch": True}
    with ThreadPoolExecutor() as pool, client_of("") as client:
        with serving(Lobby(Roster([f"{__name__}:stalling"]))) as address:
            matches = f"{address}/api/matches"
            ids = [client.post(matches, json=setup).json()["id"] for _ in range(2)]
            hung = pool.submit(client.post, f"{matches}/{ids[0]}/advance", json={"position": 0})
            assert bot.asked.acquire(timeout=60)
            second = client.post(f"{matches}/{ids[1]}/advance", json={"position": 0})
            assert (second.status_code, "still busy" in second.text) == (503, True)
        assert "has been closed" in hung.result().text


def test_a_bot_that_exits_is_a_failed_bot(client, lobby, caplog):
    path = f"/api/matches/{lobby.add(against(Leaving()))}"
    assert client.post(f"{path}/advance", json={"position": 0}).status_code == 502
    assert "called sys.exit(3)" in caplog.text
    assert client.get(path).json()["position"] == 0
    with pytest.raises(InputError, match=r"LeavingAtOnce' called sys.exit\(4\)"):
        Roster([f"{__name__}:LeavingAtOnce"])


def test_the_page_says_who_is_thinking_and_goes_on_after_a_reload(visit, lobby, bot):
    person = visit().go(screen="play", id=lobby.add(against(bot)))
    busy = person.page.locator("#busy")
    expect(busy).to_have_text("Nova is thinking…")
    person.page.click("#menu")
    expect(busy).to_be_empty()
    person.page.go_back()
    person.page.reload()
    expect(busy).to_have_text("Nova is thinking…")
    bot.release.set()
    assert person.settle(0)["position"] == 1
    expect(person.page.locator("#notice")).to_be_hidden()


def test_a_replay_goes_on_when_a_hanging_adviser_is_dropped(visit, bot):
    with serving(Lobby(Roster([f"{__name__}:stalling"]))) as address:
        person = visit(address)
        person.open_record(finished().record().to_line().encode())
        person.page.select_option("#adviser", "guest-1")
        expect(person.page.locator("#busy")).to_have_text("Loading…")
        person.page.select_option("#adviser", "casual")
        expect(person.page.locator("#advice h2")).to_have_text("How Casual would play")


def test_a_slow_record_shows_that_it_is_opening(visit):
    person, held = visit(), []
    person.page.route("**/api/records*", lambda route: held.append(route))
    person.open_record(finished().record().to_line().encode())
    expect(person.page.locator("#busy")).to_have_text("Opening match 1…")
    held[0].continue_()
    person.expect_position(0)
    expect(person.page.locator("#busy")).to_be_empty()
