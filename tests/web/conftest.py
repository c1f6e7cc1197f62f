"""A real server on a free local port, and a real Chromium to visit it."""

import itertools
import os
import shutil
import threading
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from dominoes_training.web.app import HOST, TableServer, listen
from dominoes_training.web.lobby import Lobby
from dominoes_training.web.roster import Roster
from tests.web.visitor import Visitor

PATIENCE_MS = 60_000  # only a failure waits this long
TOKEN = "the-token-of-these-tests"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


def client_of(address, token=TOKEN):
    headers = {"Authorization": f"Bearer {token}"}
    options = {"trust_env": False, "timeout": PATIENCE_MS / 1000, "verify": False}
    return httpx.Client(base_url=address, headers=headers, **options)


@contextmanager
def serving(lobby, port=0, token=TOKEN):
    with listen(port) as listener:
        server = TableServer(lobby, token)
        thread = threading.Thread(target=server.run, args=[[listener]])
        address = f"http://{HOST}:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def _shared_lobby(tmp_path_factory):
    roster = Roster()
    roster.warm_up()
    return Lobby(roster, tmp_path_factory.mktemp("data"))


@pytest.fixture
def lobby(_shared_lobby):
    """That of the server at `address`: empty, and in this test's own data folder."""
    _shared_lobby.__init__(_shared_lobby.roster)
    return _shared_lobby


@pytest.fixture(scope="session")
def address(_shared_lobby):
    with serving(_shared_lobby) as served:
        yield served


@pytest.fixture(autouse=True)
def _repeatable_deals(monkeypatch):
    numbers = itertools.count()
    monkeypatch.setattr("dominoes_training.web.lobby.token_hex", lambda: str(next(numbers)))


@pytest.fixture(scope="session")
def client(address):
    with client_of(address) as session:
        yield session


# Not for the whole session: Playwright keeps an event loop running in the main thread.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM") or "chromium")
    if path is None:
        give_up = pytest.fail if "CI" in os.environ else pytest.skip
        give_up("Chromium was not found: put it on PATH, or set CHROMIUM to its path.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser, address, lobby):
    """Opens the table in a new browser profile. No page may throw or ask another server."""
    contexts, faults = [], []

    def open_page(address=address, width=800, height=640, pace="instant", **options):
        context = browser.new_context(viewport={"width": width, "height": height}, **options)
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda thrown: faults.append(thrown.error))
        context.on("request", lambda sent: address in sent.url or faults.append(sent.url))
        page = context.new_page()
        page.goto(f"{address}/?token={TOKEN}")
        expect(page.locator("#start")).to_be_visible()
        page.select_option("#pace", pace, force=True)
        return Visitor(page, lobby)

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
