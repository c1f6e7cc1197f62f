"""Plays matches at a server that is killed again and again: `python -m tests.web.killing FOLDER N`.

It is a program of its own so that it can fork each server from bots that are ready.
"""

import json
import multiprocessing
import os
import random
import re
import signal
import sys
import threading
from contextlib import suppress
from itertools import chain
from pathlib import Path

import httpx

from dominoes_training.web.app import HOST, TableServer, listen
from dominoes_training.web.lobby import Lobby
from dominoes_training.web.roster import Roster
from tests.web.conftest import TOKEN, client_of

SETUP = {"preset": "draw-2p", "target": 40, "bots": ["casual"]}


def serve(lobby, listener, fatal_call):
    """Dies in its third call of `os.<fatal_call>`, which is in the midst of writing a match."""
    if fatal_call:
        plain, calls = getattr(os, fatal_call), iter(range(2))
        die = lambda *_: os.kill(os.getpid(), signal.SIGKILL)  # noqa: E731
        setattr(
            os, fatal_call, lambda *given: (die if next(calls, None) is None else plain)(*given)
        )
    TableServer(lobby, TOKEN).run([listener])


def require_nothing_hidden(reply, frame):
    pairs = re.findall(r"\[(\d), (\d)\]", json.dumps(reply))
    seen = chain(frame["seats"][0]["hand"], frame["line"])
    assert frame["result"] or {tuple(sorted(map(int, p))) for p in pairs} <= {
        tuple(sorted(tile)) for tile in seen
    }


def play(client, told):
    """Go on with the match of the last frame in `told`, until the server dies."""

    def ask(method, path, body=None):
        return client.request(method, f"/api/matches{path}", json=body).raise_for_status().json()

    listed = ask("GET", "")["matches"]
    assert not any("error" in row for row in listed)
    assert {frame["id"] for frame in told} <= {row["id"] for row in listed}
    if told:
        last, frame = told[-1], ask("GET", f"/{told[-1]['id']}")
        # The move that was on its way is there whole, or not at all.
        assert frame == last or frame["position"] == last["position"] + 1
        require_nothing_hidden([row for row in listed if row["id"] == frame["id"]], frame)
        told.append(frame)
    while True:
        if not told or told[-1]["over"]:
            told.append(ask("POST", "", SETUP))
        frame = told[-1]
        require_nothing_hidden(frame, frame)
        body = {"position": frame["position"]}
        if frame["legal"]:
            body["action"] = frame["legal"][-1]["action"]
        told.append(ask("POST", f"/{frame['id']}/{'play' if frame['legal'] else 'advance'}", body))


def main(folder, kills):
    roster, told, chance = Roster(), [], random.Random(0)
    roster.warm_up()
    for life in range(kills):
        fatal_call = [None, "fsync", None, "replace"][life % 4]
        with listen(0) as listener:
            address = f"http://{HOST}:{listener.getsockname()[1]}"
            given = Lobby(roster, folder), listener, fatal_call
            server = multiprocessing.get_context("fork").Process(target=serve, args=given)
            server.start()
        killer = threading.Timer(60 if fatal_call else chance.uniform(0.02, 0.3), server.kill)
        try:
            with client_of(address) as client:
                client.get("/api/options")
                killer.start()
                with suppress(httpx.TransportError):
                    play(client, told)
        finally:
            killer.cancel()
            server.kill()
            server.join()
        killer.join()

    # Every frame that was ever shown is still part of its match.
    lobby = Lobby(roster, folder)
    for frame in told:
        position = lobby.find(frame["id"]).position(frame["position"])
        hand = (position.result or position.game).hands[0]
        line = (position.result or position.game.view(0)).line
        assert json.loads(json.dumps([hand, line])) == [frame["seats"][0]["hand"], frame["line"]]
    print(f"{kills} kills, {len(told)} frames, {len({frame['id'] for frame in told})} matches")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
