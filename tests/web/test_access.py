"""Only those who have the token get anything from the table."""

from pathlib import Path
from queue import SimpleQueue
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from dominoes_env import InputError
from dominoes_training.web.access import TOKEN_VARIABLE, Access, browser_at, table_token
from dominoes_training.web.app import create_app
from dominoes_training.web.background import Background
from dominoes_training.web.lobby import Lobby
from tests.web.conftest import TOKEN, client_of, serving
from tests.web.test_table_server import refused, start
from tests.web.visitor import Visitor


def test_no_route_gives_anything_without_the_token(address, client, lobby):
    match_id, reply = start(client)["id"], client.post("/api/session")
    cookie, key = reply.headers["Set-Cookie"].split(";")[0], reply.json()["key"]
    paths = create_app(lobby, Background(), Access(TOKEN)).openapi()["paths"]
    assert {"/api/options", "/api/analysis/advice"} <= set(paths)
    attempts = [
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Bearer é".encode()},
        {"Table-Key": key},
        # This is all that a server on another port could learn, and could then send.
        {"Cookie": cookie, "Origin": address, "Sec-Fetch-Site": "same-origin"},
        {"Cookie": cookie, "Table-Key": cookie.split("=")[1]},
        {"Authorization": f"Bearer {cookie.split('=')[1]}"},
    ]
    with client_of(address) as stranger:
        del stranger.headers["Authorization"]
        for template, methods in paths.items():
            path = template.format(match_id=match_id, number=0)
            for method in methods:
                for headers in attempts:
                    reply = stranger.request(method, path, headers=headers)
                    refused(reply, 401, "needs its token")
                    assert (list(reply.json()), list(reply.cookies)) == (["error"], [])
        owner = {"Cookie": cookie, "Table-Key": key}
        assert stranger.get(f"/api/matches/{match_id}", headers=owner).json()["position"] == 0


def test_the_token_is_kept_privately_or_comes_from_the_variable(tmp_path, monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    token, file = table_token(tmp_path), tmp_path / "token"
    assert (table_token(tmp_path), file.stat().st_mode & 0o777) == (token, 0o600)
    file.chmod(0o644)
    assert table_token(tmp_path) != token
    assert file.stat().st_mode & 0o777 == 0o600
    for damage in (b"", b"\xff"):
        file.write_bytes(damage)
        assert len(table_token(tmp_path)) > 40
    assert table_token(file / "no folder") != table_token(file / "no folder")
    monkeypatch.setenv(TOKEN_VARIABLE, "mine\n")
    assert table_token(tmp_path) == "mine"
    monkeypatch.setenv(TOKEN_VARIABLE, "two words")
    with pytest.raises(InputError, match=TOKEN_VARIABLE):
        table_token(tmp_path)


def test_the_token_is_in_no_command_line_and_leaves_the_address_bar(browser, address, monkeypatch):
    monkeypatch.setattr("webbrowser.open", (opened := SimpleQueue()).put)
    with browser.new_page() as page, browser_at(f"{address}/?token={TOKEN}"):
        page.goto(address)
        expect(page.get_by_role("alert")).to_contain_text("printed in its terminal")
        argument = opened.get(timeout=60)
        file = Path(urlsplit(argument).path)
        assert (TOKEN in argument, file.parent.stat().st_mode & 0o077) == (False, 0)
        page.goto(argument, wait_until="commit")
        expect(page.locator("#start")).to_be_visible()
        assert page.url == f"{address}/"
        assert TOKEN not in str(page.context.storage_state())
        page.goto(f"{address}/?token=stale")  # such a link does not lock the owner out
        expect(page.locator("#start")).to_be_visible()
    assert not file.exists()


def test_two_tables_work_at_once_and_neither_page_acts_at_the_other(
    browser, address, client, lobby
):
    advance = f"{address}/api/matches/{start(client)['id']}/advance"
    context = browser.new_context(bypass_csp=True)
    with context, serving(Lobby(lobby.roster), token="another") as second:
        pages = [context.new_page(), context.new_page()]
        pages[0].goto(f"{address}/?token={TOKEN}")
        pages[1].goto(f"{second}/?token=another")
        for page in pages * 2:
            expect(page.locator("#unfinished li")).to_have_count(1)
            page.reload()
        send = "([url, method]) => fetch(url, {method, mode: 'no-cors', credentials: 'include'})"
        for url, method, status in [(advance, "POST", 403), (f"{address}/api/matches", "GET", 401)]:
            with pages[1].expect_response(url) as sent:
                pages[1].evaluate(f"given => ({send})(given).catch(() => null)", [url, method])
            assert sent.value.status == status


def test_a_browser_that_stores_nothing_can_still_play(browser, address, lobby):
    with browser.new_page() as page:
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 1; }})")
        page.goto(f"{address}/?token={TOKEN}")
        assert Visitor(page, lobby).start()["state"] == "your-turn"
