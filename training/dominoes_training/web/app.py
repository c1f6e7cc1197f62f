"""The table's routes, on which programs may rely. Those of advice and reviews are in `coach.py`.

Each route's docstring says what it takes and gives. Most give a *frame*: one position as JSON, with
the match's `id` and its `position` number. `frames.py` describes its keys. A move names the
position that it answers, so a stale or doubled one is refused. A refusal has a status of 400 or
more, and its cause in `error`.

Rules that are not a preset have an id that starts with `custom-`. An agent's id, such as `guest-1`,
may mean another agent after a restart. To notice that, send the `edition` from `/api/options` in
the header `Table-Edition`. A server with other agents or games then answers 412.
"""

import asyncio
import mimetypes
from pathlib import Path
from typing import Annotated
from weakref import WeakKeyDictionary

from fastapi import FastAPI, Query, Request, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict

from dominoes_training.advice.advice import advise
from dominoes_training.web.background import Background
from dominoes_training.web.coach import coach_routes
from dominoes_training.web.frames import Json, every_move, frame, move
from dominoes_training.web.lobby import Lobby, Setup
from dominoes_training.web.match import HUMAN, Conflict, LiveMatch
from dominoes_training.web.opinions import opinion
from dominoes_training.web.refusals import MAX_RECORD_BYTES, RECORDS_PATH, add_refusals
from dominoes_training.web.uploads import recorded_match

STATIC = Path(__file__).with_name("static")


class PositionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    position: int


class PlayRequest(PositionRequest):
    action: int


def create_app(lobby: Lobby, background: Background) -> FastAPI:
    """The server's application.

    Whatever may be slow, such as any call to an agent, runs in the background. Matches and the
    lobby are changed only here, on the event loop, so they need not be thread-safe.
    """
    roster = lobby.roster
    advancing: WeakKeyDictionary[LiveMatch, asyncio.Lock] = WeakKeyDictionary()
    app = FastAPI(openapi_url=None)
    add_refusals(app, lobby)

    @app.get("/api/options")
    async def options() -> Json:
        """What is on offer, and the server's `edition`.

        `presets` has each game's `id` and rules, and `games` its `title`, `about` and `requested`.
        Each of the `agents` has the `presets` that it plays, and `requested`.
        """
        return {**lobby.options(), "recordLimit": MAX_RECORD_BYTES, "edition": lobby.edition}

    @app.get("/api/matches")
    async def listing() -> Json:
        """The person's `matches`, the last played first, and their `folder`."""
        return {"matches": lobby.listing(), "folder": str(lobby.folder.path)}

    @app.post("/api/matches")
    async def start(setup: Setup) -> Json:
        """Start a match, and give its first frame.

        It takes `preset`, `target` and `bots`, and optionally `watch` or `daily`.
        """
        return lobby.newest(lobby.add(await background.run(lambda: lobby.deal(setup))))

    @app.post(RECORDS_PATH)
    async def open_record(request: Request, number: Annotated[int, Query(ge=1)] = 1) -> Json:
        """Take a record file. Give the last frame of match `number`, and its count of `matches`.

        The refusal of a damaged match has `following`, the first sound one of the next ten.
        """
        data = await request.body()
        match, held = await background.run(lambda: recorded_match(data, number))
        return {**lobby.newest(lobby.add(match)), "matches": held}

    @app.get("/api/matches/{match_id}")
    async def resume(match_id: str) -> Json:
        """The match's newest frame."""
        return lobby.newest(match_id)

    @app.delete("/api/matches/{match_id}")
    async def discard(match_id: str) -> Json:
        """Delete the match for good, and give its `id`."""
        lobby.discard(match_id)
        return {"id": match_id}

    @app.post("/api/matches/{match_id}/play")
    async def play(match_id: str, chosen: PlayRequest) -> Json:
        """Make the person's move `action` at `position`, and give the frame after it."""
        with lobby.changing(match_id) as match:
            match.play(chosen.position, chosen.action)
        return lobby.newest(match_id)

    @app.post("/api/matches/{match_id}/advance")
    async def advance(match_id: str, step: PositionRequest) -> Json:
        """At `position`, let a bot move or deal the next round, and give the frame after that."""
        match = lobby.find(match_id)
        async with advancing.setdefault(match, asyncio.Lock()):  # no bot is asked twice for a move
            decision = await background.run(lambda: match.decide(step.position))
            with lobby.changing(match_id) as current:  # another server may have moved meanwhile
                current.advance(step.position, decision)
        return lobby.newest(match_id)

    @app.post("/api/matches/{match_id}/hint")
    async def hint(match_id: str, step: PositionRequest) -> Json:
        """The person's moves at `position` as `options`, each with its `value` and `stderr`."""
        match = lobby.find(match_id)
        match.require_turn(step.position)
        view = match.game.view(HUMAN)
        return {"options": every_move(await background.run(lambda: advise(view)))}

    @app.get("/api/matches/{match_id}/positions/{number}")
    async def earlier(match_id: str, number: int, agent: str | None = None) -> Json:
        """The frame of position `number`, with the `next` move, the `advisers` and an `opinion`.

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
        """The finished match as a record file."""
        line = lobby.find(match_id).record().to_line()
        headers = {"Content-Disposition": 'attachment; filename="dominoes-match.jsonl"'}
        return Response(f"{line}\n", headers=headers, media_type="application/jsonl")

    app.include_router(coach_routes(lobby, background))
    # Windows may have .js registered as text/plain, and browsers refuse to run that as a module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app
