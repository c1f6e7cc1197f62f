"""Which requests the table refuses, and how it says so."""

import logging
import re

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.middleware.base import RequestResponseEndpoint

from dominoes_agents import AgentError
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_training.web.background import Unavailable
from dominoes_training.web.entered import ImpossibleEntry
from dominoes_training.web.lobby import Lobby, UnknownMatch
from dominoes_training.web.match import Conflict
from dominoes_training.web.uploads import DamagedMatch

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


def add_refusals(app: FastAPI, lobby: Lobby) -> None:
    """Have `app` turn away foreign, stale and oversized requests, and word every bad one."""
    app.exception_handler(InputError)(_refuse_input)
    app.exception_handler(RequestValidationError)(_refuse_shape)

    @app.middleware("http")
    async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = _objection(request, lobby.edition) or await call_next(request)
        response.headers.update(_HEADERS)
        return response


def _refusal(status: int, message: str, **details: object) -> JSONResponse:
    """The reply that refuses a request, with `message` as its `error`."""
    return JSONResponse({"error": message, **details}, status)


def _objection(request: Request, edition: str) -> Response | None:
    host = request.headers.get("host", "")
    if not _LOCAL_HOST.fullmatch(host):
        return _refusal(403, "The table answers only as 127.0.0.1 or localhost.")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return _refusal(403, "The table answers only its own page.")
    if request.headers.get("table-edition", edition) != edition:
        return _refusal(412, "The table has been restarted with other agents or games.")
    if "transfer-encoding" in request.headers:
        return _refusal(411, "A request must state its Content-Length.")
    limit = MAX_RECORD_BYTES if request.url.path == RECORDS_PATH else MAX_BODY_BYTES
    if int(request.headers.get("content-length", 0)) > limit:
        return _refusal(413, f"That is larger than the limit of {limit:,} bytes.")
    return None


async def _refuse_input(_: Request, error: InputError) -> Response:
    if isinstance(error, AgentError):
        # Its message describes the bot's position, hand included.
        logging.getLogger(__name__).error("%s", error)
        return _refusal(502, "A bot failed to move. The terminal that runs the table says why.")
    if isinstance(error, DamagedMatch):
        return _refusal(400, str(error), following=error.following)
    if isinstance(error, ImpossibleEntry):
        return _refusal(400, str(error), sound=error.sound)
    statuses: dict[type, int] = {UnknownMatch: 404, Conflict: 409, Unavailable: 503}
    return _refusal(statuses.get(type(error), 400), str(error))


async def _refuse_shape(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return _refusal(400, f"Bad request: {brief(first['loc'][-1])}: {first['msg']}.")
