"""A whole match in Firefox. It runs where `geckodriver` and `firefox` are on the path."""

import json
import shutil
import subprocess
import time

import httpx
import pytest

from tests.web.conftest import TOKEN
from tests.web.visitor import SETTLED

# Firefox would look up its makers' servers in the background.
OPTIONS = {"args": ["-headless"], "prefs": {"network.dns.disabled": True}}


class Firefox:
    """The few WebDriver commands that a match needs."""

    def __init__(self, client):
        self._client, self._session = client, ""
        wanted = {"alwaysMatch": {"moz:firefoxOptions": OPTIONS}}
        self._session = f"/{self.send('', capabilities=wanted)['sessionId']}"

    def send(self, command, **body):
        reply = self._client.post(f"/session{self._session}{command}", json=body)
        assert reply.is_success, reply.text
        return reply.json()["value"]

    def wait_for(self, function, *arguments):
        script = f"return ({function})(...arguments)"
        for _ in range(1200):
            if found := self.send("/execute/sync", script=script, args=arguments):
                return found
            time.sleep(0.05)
        raise AssertionError(f"This never held: {function}")

    def text(self, selector):
        shown = "(found) => found?.checkVisibility() && found.textContent"
        return self.wait_for(f"selector => ({shown})(document.querySelector(selector))", selector)

    def click(self, selector):
        target = self.send("/element", using="css selector", value=selector)
        away = {"type": "pointerMove", "x": 0, "y": 0}  # or two clicks would be a double click
        steps = [away, away | {"origin": target}]
        steps += [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.send("/execute/sync", script="arguments[0].scrollIntoView()", args=[target])
        self.send("/actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def close(self):
        self._client.delete(f"/session{self._session}")


@pytest.fixture
def firefox():
    if not (shutil.which("geckodriver") and shutil.which("firefox")):
        pytest.skip("geckodriver and firefox were not found on PATH.")
    command = ["geckodriver", "--port", "0", "--websocket-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
        try:
            address = f"http://{driver.stdout.readline().split()[-1]}"
            with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
                yield (browser := Firefox(client))
                browser.close()
        finally:
            driver.terminate()


@pytest.mark.slow
def test_a_whole_match_with_a_hint_a_break_and_a_review(firefox, address, lobby, monkeypatch):
    monkeypatch.setattr("dominoes_training.web.coach.REVIEW_BUDGET", 300)
    firefox.send("/url", url=f"{address}/?token={TOKEN}")
    firefox.text("#deal")
    firefox.wait_for("() => document.getElementById('pace').value = 'instant'")
    firefox.wait_for("() => document.forms.setup.target.value = 50")
    firefox.click("#deal")
    position, hinted = -1, False
    while (turn := json.loads(firefox.wait_for(SETTLED, position)))["state"] != "match-over":
        position = turn["position"]
        if turn["state"] == "round-over":
            firefox.click("#menu")
            assert "Classic for 2, to 50" in firefox.text("#unfinished li")
            firefox.click("#unfinished .primary")
            firefox.text("#result")
        if len(turn["tiles"]) > 1 and not hinted:
            firefox.click("#hint")
            hinted = "%" in firefox.text("#advice .marked")
        name, both = turn["tiles"][-1] if turn["tiles"] else (None, False)
        firefox.click(f'#hand [data-tile="{name}"]' if name else f"#{turn['forced'] or 'next'}")
        if both:
            firefox.click(".end:enabled")
    game = lobby.find(firefox.wait_for("() => history.state.id")).game
    assert (hinted, game.round > 0) == (True, True)
    assert firefox.text("#result h2") == ["You win the match", "Nova wins the match"][game.winner]
    firefox.click("#review")
    assert firefox.text("#summary").split()[3::2] == [f"{game.scores[0]},", f"{game.scores[1]}."]
