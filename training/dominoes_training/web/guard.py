"""What every request must satisfy before the table looks at it."""

import re

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.middleware.base import RequestResponseEndpoint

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
    return JSONResponse({"error": message, **details}, status)


async def guard(request: Request, call_next: RequestResponseEndpoint) -> Response:
    response = _objection(request) or await call_next(request)
    response.headers.update(_HEADERS)
    return response


def _objection(request: Request) -> Response | None:
    host = request.headers.get("host", "")
    if not _LOCAL_HOST.fullmatch(host):
        return refusal(403, "The table answers only as 127.0.0.1 or localhost.")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "The table answers only its own page.")
    if "transfer-encoding" in request.headers:
        return refusal(411, "A request must state its Content-Length.")
    limit = MAX_RECORD_BYTES if request.url.path == RECORDS_PATH else MAX_BODY_BYTES
    if int(request.headers.get("content-length", 0)) > limit:
        return refusal(413, f"That is larger than the limit of {limit:,} bytes.")
    return None
