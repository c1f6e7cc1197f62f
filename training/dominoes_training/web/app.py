"""The table's routes. docs/table.md lists them, and programs may rely on them."""

import asyncio
import logging
import mimetypes
import re
from pathlib import Path
from typing import Annotated
from weakref import WeakKeyDictionary

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ConfigDict
from starlette.middleware.base import RequestResponseEndpoint

from dominoes_agents import AgentError
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_training.analysis.advice import advise
from dominoes_training.web.background import Background, Unavailable
from dominoes_training.web.coach import coach_routes
from dominoes_training.web.entered import ImpossibleEntry
from dominoes_training.web.frames import Json, every_move, frame, move
from dominoes_training.web.lobby import Lobby, Setup, UnknownMatch
from dominoes_training.web.match import HUMAN, Conflict, LiveMatch
from dominoes_training.web.opinions import opinion
from dominoes_training.web.uploads import DamagedMatch, recorded_match

MAX_BODY_BYTES = 4 << 10
MAX_RECORD_BYTES = 8 << 20
RECORDS_PATH = "/api/records"

# Any port will do, so that a forwarded one works. It is the name that stops DNS rebinding.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.ASCII | re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def refusal(status: int, message: str, **details: object) -> JSONResponse:
    """The reply that refuses a request, with `message` as its `error`."""
    return JSONResponse({"error": message, **details}, status)


def _objection(request: Request, edition: str) -> Response | None:
    host = request.headers.get("host", "")
    if not _LOCAL_HOST.fullmatch(host):
        return refusal(403, "The table answers only as 127.0.0.1 or localhost.")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "The table answers only its own page.")
    if request.headers.get("table-edition", edition) != edition:
        return refusal(412, "The table has been restarted with other agents or games.")
    if "transfer-encoding" in request.headers:
        return refusal(411, "A request must state its Content-Length.")
    limit = MAX_RECORD_BYTES if request.url.path == RECORDS_PATH else MAX_BODY_BYTES
    if int(request.headers.get("content-length", 0)) > limit:
        return refusal(413, f"That is larger than the limit of {limit:,} bytes.")
    return None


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
    app.exception_handler(InputError)(_refuse_input)
    app.exception_handler(RequestValidationError)(_refuse_shape)

    @app.middleware("http")
    async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = _objection(request, lobby.edition) or await call_next(request)
        response.headers.update(_HEADERS)
        return response

    @app.get("/api/options")
    async def options() -> Json:
        return {**lobby.options(), "recordLimit": MAX_RECORD_BYTES, "edition": lobby.edition}

    @app.get("/api/matches")
    async def listing() -> Json:
        return {"matches": lobby.listing(), "folder": str(lobby.folder.path)}

    @app.post("/api/matches")
    async def start(setup: Setup) -> Json:
        return lobby.newest(lobby.add(await background.run(lambda: lobby.deal(setup))))

    @app.post(RECORDS_PATH)
    async def open_record(request: Request, number: Annotated[int, Query(ge=1)] = 1) -> Json:
        data = await request.body()
        match, held = await background.run(lambda: recorded_match(data, number))
        return {**lobby.newest(lobby.add(match)), "matches": held}

    @app.get("/api/matches/{match_id}")
    async def resume(match_id: str) -> Json:
        return lobby.newest(match_id)

    @app.delete("/api/matches/{match_id}")
    async def discard(match_id: str) -> Json:
        lobby.discard(match_id)
        return {"id": match_id}

    @app.post("/api/matches/{match_id}/play")
    async def play(match_id: str, chosen: PlayRequest) -> Json:
        with lobby.changing(match_id) as match:
            match.play(chosen.position, chosen.action)
        return lobby.newest(match_id)

    @app.post("/api/matches/{match_id}/advance")
    async def advance(match_id: str, step: PositionRequest) -> Json:
        match = lobby.find(match_id)
        async with advancing.setdefault(match, asyncio.Lock()):  # no bot is asked twice for a move
            decision = await background.run(lambda: match.decide(step.position))
            with lobby.changing(match_id) as current:  # another server may have moved meanwhile
                current.advance(step.position, decision)
        return lobby.newest(match_id)

    @app.post("/api/matches/{match_id}/hint")
    async def hint(match_id: str, step: PositionRequest) -> Json:
        match = lobby.find(match_id)
        match.require_turn(step.position)
        view = match.game.view(HUMAN)
        return {"options": every_move(await background.run(lambda: advise(view)))}

    @app.get("/api/matches/{match_id}/positions/{number}")
    async def earlier(match_id: str, number: int, agent: str | None = None) -> Json:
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
        line = lobby.find(match_id).record().to_line()
        headers = {"Content-Disposition": 'attachment; filename="dominoes-match.jsonl"'}
        return Response(f"{line}\n", headers=headers, media_type="application/jsonl")

    app.include_router(coach_routes(lobby, background))
    # Windows may have .js registered as text/plain, and browsers refuse to run that as a module.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    return app


async def _refuse_input(_: Request, error: InputError) -> Response:
    if isinstance(error, AgentError):
        # Its message describes the bot's position, hand included.
        logging.getLogger(__name__).error("%s", error)
        return refusal(502, "A bot failed to move. The terminal that runs the table says why.")
    if isinstance(error, DamagedMatch):
        return refusal(400, str(error), following=error.following)
    if isinstance(error, ImpossibleEntry):
        return refusal(400, str(error), sound=error.sound)
    statuses: dict[type, int] = {UnknownMatch: 404, Conflict: 409, Unavailable: 503}
    return refusal(statuses.get(type(error), 400), str(error))


async def _refuse_shape(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return refusal(400, f"Bad request: {brief(first['loc'][-1])}: {first['msg']}.")
