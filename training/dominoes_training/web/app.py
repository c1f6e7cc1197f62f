"""Serve the table on a local port. The routes for advice and reviews are in `coach.py`.

Every request to `/api` needs the header `Authorization: Bearer TOKEN`, or it is answered with 401.

Programs may rely on the routes, whose docstrings say what they take and return. Most return a
*frame*: one position as JSON, with the match's `id` and its `position` number. `frames.py`
describes its keys. A move names the position that it is for, so a stale or repeated move is
refused. A refusal has a status of 400 or more, and its cause in `error`.

Rules that are not a preset have an id that starts with `custom-`. An agent's id, such as `guest-1`,
may mean another agent after a restart. To notice that, send the `edition` from `/api/options` in
the header `Table-Edition`. A server with other agents or games then answers 412.
"""

import asyncio
import errno
import mimetypes
import socket
from pathlib import Path
from typing import Annotated
from weakref import WeakKeyDictionary

import uvicorn
from fastapi import FastAPI, Query, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict

from dominoes_env import InputError
from dominoes_env.checks.values import whole
from dominoes_training.advice.advice import advise
from dominoes_training.web.access import Access
from dominoes_training.web.background import Background
from dominoes_training.web.coach import coach_routes, opinion
from dominoes_training.web.frames import Json, every_move, frame, move
from dominoes_training.web.lobby import Lobby, Setup, recorded_match
from dominoes_training.web.match import HUMAN, LiveMatch
from dominoes_training.web.refusals import MAX_RECORD_BYTES, RECORDS_PATH, Conflict, add_refusals

HOST = "127.0.0.1"
STATIC = Path(__file__).with_name("static")


class PositionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    position: int


class PlayRequest(PositionRequest):
    action: int


def create_app(lobby: Lobby, background: Background, access: Access) -> FastAPI:
    """Build the application with all its routes.

    Anything that may be slow, such as a call to an agent, runs in the background. Matches and the
    lobby are changed only here, on the event loop, so they need not be thread-safe.
    """
    roster = lobby.roster
    advancing: WeakKeyDictionary[LiveMatch, asyncio.Lock] = WeakKeyDictionary()
    app = FastAPI(openapi_url=None)
    add_refusals(app, access, lobby.edition)

    @app.post("/api/session")
    async def session(response: Response) -> Json:
        """Give the page a cookie and a `key`, which together stand in for the token."""
        return {"key": access.grant(response)}

    @app.get("/api/options")
    async def options() -> Json:
        """List the games and agents on offer, with the server's `edition`.

        `presets` has each game's `id` and rules, and `games` its `title`, `about` and `requested`.
        Each of the `agents` has the `presets` that it plays, `requested`, and an `identity` that
        stays the same after a restart.
        """
        return {**lobby.options(), "recordLimit": MAX_RECORD_BYTES, "edition": lobby.edition}

    @app.get("/api/matches")
    async def listing() -> Json:
        """List the person's `matches`, the last played first, and name their `folder`."""
        return {"matches": lobby.listing(), "folder": str(lobby.folder.path)}

    @app.post("/api/matches")
    async def start(setup: Setup) -> Json:
        """Start a match, and return its first frame.

        It takes `preset`, `target` and `bots`, and optionally `watch` or `daily`.
        """
        return lobby.newest(lobby.add(await background.run(lambda: lobby.deal(setup))))

    @app.post(RECORDS_PATH)
    async def open_record(request: Request, number: Annotated[int, Query(ge=1)] = 1) -> Json:
        """Read a record file, count its `matches`, and return the last frame of match `number`.

        If that match is damaged, the refusal's `following` is the first valid one of the next ten.
        """
        data = await request.body()
        match, held = await background.run(lambda: recorded_match(data, number))
        return {**lobby.newest(lobby.add(match)), "matches": held}

    @app.get("/api/matches/{match_id}")
    async def resume(match_id: str) -> Json:
        """Return the match's newest frame."""
        return lobby.newest(match_id)

    @app.delete("/api/matches/{match_id}")
    async def discard(match_id: str) -> Json:
        """Delete the match for good, and return its `id`."""
        lobby.discard(match_id)
        return {"id": match_id}

    @app.post("/api/matches/{match_id}/play")
    async def play(match_id: str, chosen: PlayRequest) -> Json:
        """Make the person's move `action` at `position`, and return the frame after it."""
        with lobby.changing(match_id) as match:
            match.play(chosen.position, chosen.action)
        return lobby.newest(match_id)

    @app.post("/api/matches/{match_id}/advance")
    async def advance(match_id: str, step: PositionRequest) -> Json:
        """At `position`, let a bot move or deal the next round, and return the next frame."""
        match = lobby.find(match_id)
        async with advancing.setdefault(match, asyncio.Lock()):  # no bot is asked twice for a move
            decision = await background.run(lambda: match.decide(step.position))
            with lobby.changing(match_id) as current:  # another server may have moved meanwhile
                current.advance(step.position, decision)
        return lobby.newest(match_id)

    @app.post("/api/matches/{match_id}/hint")
    async def hint(match_id: str, step: PositionRequest) -> Json:
        """List the person's moves at `position` as `options`, each with a `value` and `stderr`."""
        match = lobby.find(match_id)
        match.require_turn(step.position)
        view = match.game.view(HUMAN)
        return {"options": every_move(await background.run(lambda: advise(view)))}

    @app.get("/api/matches/{match_id}/positions/{number}")
    async def earlier(match_id: str, number: int, agent: str | None = None) -> Json:
        """Return the frame of position `number`, with its `next` move, `advisers` and `opinion`.

        The opinion is that of `agent`, if one is named. It has a `title`, `options` and, from
        Search, `win_chances`.
        """
        match = lobby.find(match_id)
        if match.secret:
            raise Conflict("A match can be replayed when it is over.")
        position = match.position(number)
        shown = {
            "id": match_id,
            **frame(match, position, open_hands=True),
            "next": None if position.next_action is None else move(position.next_action),
            "advisers": [entry.id for entry in roster.able(match.game.rules)],
            "opinion": None,
        }
        if not position.result:
            shown["opinion"] = await background.run(lambda: opinion(roster, match, position, agent))
        return shown

    @app.get("/api/matches/{match_id}/record")
    async def record(match_id: str) -> Response:
        """Return the finished match as a record file."""
        line = lobby.find(match_id).record().to_line()
        headers = {"Content-Disposition": 'attachment; filename="dominoes-match.jsonl"'}
        return Response(f"{line}\n", headers=headers, media_type="application/jsonl")

    app.include_router(coach_routes(lobby, background))
    # Windows may have .js registered as text/plain, and browsers refuse to run that as a module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app


def listen(port: int) -> socket.socket:
    """Open a socket that only this computer can reach. Port 0 takes any free port."""
    try:
        listener = socket.create_server((HOST, whole("--port", port, 0, 65535)))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            cause = "is in use. If your table is already running, open the address that it printed."
        else:
            cause = f"cannot be opened ({error.strerror})."
        raise InputError(
            f"Port {port} {cause}\nChoose another with --port N, or any free one with --port 0."
        ) from None
    # Connections inherit this option. Without it, each reply waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class TableServer(uvicorn.Server):
    """A server to `run` on a socket from `listen`. It shuts down without waiting for a bot."""

    def __init__(self, lobby: Lobby, token: str) -> None:
        self._background = Background()
        config = uvicorn.Config(
            create_app(lobby, self._background, Access(token)),
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=5,  # for a request that never finishes arriving
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._background.close()
        await super().shutdown(sockets)
