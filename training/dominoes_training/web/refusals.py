"""Decide which requests the table refuses, and turn errors into replies."""

import logging
import re

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.middleware.base import RequestResponseEndpoint

from dominoes_agents import AgentError
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_training.web.access import Access

MAX_BODY_BYTES = 4 << 10
MAX_RECORD_BYTES = 8 << 20
RECORDS_PATH = "/api/records"

# Checking the host's name stops DNS rebinding. Any port is allowed, so a forwarded one works.
_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?", re.ASCII | re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_NO_TOKEN = (
    "This table needs its token. Open the whole address that “dominoes-rl play” printed in its "
    "terminal, including the part after “?token=”."
)


class Refusal(InputError):
    """A request that is refused with `status`. The reply also has the `details`."""

    status = 400

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = details


class UnknownMatch(Refusal):
    """The server does not have this match, or no longer has it."""

    status = 404


class Conflict(Refusal):
    """The request does not suit the match as it stands. The match is unchanged."""

    status = 409


class Unavailable(Refusal):
    """The request is valid, but cannot be served just now."""

    status = 503


def add_refusals(app: FastAPI, access: Access, edition: str) -> None:
    """Make `app` refuse foreign, stale, oversized and invalid requests, and say why in JSON."""
    app.exception_handler(InputError)(_refuse_input)
    app.exception_handler(RequestValidationError)(_refuse_shape)

    @app.middleware("http")
    async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = _check_headers(request, access, edition) or await call_next(request)
        response.headers.update(_HEADERS)
        return response


def _refusal(status: int, message: str, **details: object) -> JSONResponse:
    return JSONResponse({"error": message, **details}, status)


def _check_headers(request: Request, access: Access, edition: str) -> Response | None:
    host = request.headers.get("host", "")
    if not _LOCAL_HOST.fullmatch(host):
        return _refusal(403, "The table answers only as 127.0.0.1 or localhost.")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return _refusal(403, "The table answers only its own page.")
    if request.scope["path"].startswith("/api") and not access.admits(request):
        return JSONResponse({"error": _NO_TOKEN}, 401, {"WWW-Authenticate": "Bearer"})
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
        # The message shows the bot's hand, so it must not reach the page.
        logging.getLogger(__name__).error("%s", error)
        return _refusal(502, "A bot failed to move. The terminal that runs the table says why.")
    if isinstance(error, Refusal):
        return _refusal(error.status, str(error), **error.details)
    return _refusal(400, str(error))


async def _refuse_shape(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    return _refusal(400, f"Bad request: {brief(first['loc'][-1])}: {first['msg']}.")
