"""Admit only those who have the table's token.

A program sends the token itself. The page exchanges it for a cookie and a key, and must send both.
The cookie alone admits nobody, because a browser sends it to every port of the host. The key lies
in the browser's storage, which no other port can read. Both are derived from the token, so they
outlive the server, and neither reveals it.
"""

import hmac
import os
import re
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_urlsafe
from tempfile import TemporaryDirectory
from threading import Thread

from fastapi import Request, Response

from dominoes_env import InputError

TOKEN_VARIABLE = "DOMINOES_RL_TOKEN"
COOKIE_SECONDS = 365 * 24 * 3600

_TOKEN = re.compile(r"[!-~]+")


class Access:
    """The check of requests against `token`."""

    def __init__(self, token: str) -> None:
        self._token = token
        self._name, self._cookie, self._key = (
            hmac.new(token.encode(), purpose, "sha256").hexdigest()[:32]
            for purpose in (b"name", b"cookie", b"key")
        )  # each token has a cookie of its own name, so two tables do not overwrite each other's

    def admits(self, request: Request) -> bool:
        """Say whether the request has the token, or both the cookie and the key."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return _same(token.strip(), self._token)
        cookie, key = request.cookies.get(self._name, ""), request.headers.get("table-key", "")
        return _same(cookie + key, self._cookie + self._key)

    def grant(self, response: Response) -> str:
        """Set the cookie in `response`, and return the key that goes with it."""
        response.set_cookie(
            self._name, self._cookie, COOKIE_SECONDS, path="/api", httponly=True, samesite="strict"
        )
        return self._key


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def table_token(data: Path) -> str:
    """Return the token in `TOKEN_VARIABLE`, or the one kept in the folder `data`, or a new one.

    A kept token that others could read is replaced. Call this only while the folder is locked.
    """
    if given := os.environ.get(TOKEN_VARIABLE, "").strip():
        if not _TOKEN.fullmatch(given):
            raise InputError(f"${TOKEN_VARIABLE} may hold only ASCII characters, and no spaces.")
        return given
    file, token = data / "token", token_urlsafe(32)
    with suppress(OSError, ValueError):
        private = os.name == "nt" or not file.stat().st_mode & 0o077
        if private and _TOKEN.fullmatch(kept := file.read_text().strip()):
            return kept
    with suppress(OSError):  # then the token lasts as long as this server, like its matches
        file.unlink(missing_ok=True)
        file.touch(0o600, exist_ok=False)
        file.write_text(f"{token}\n")
    return token


@contextmanager
def browser_at(address: str) -> Iterator[None]:
    """Open a browser on a private file that leads to `address`, as all can read its arguments."""
    with TemporaryDirectory(prefix="dominoes-rl-") as folder:
        page = Path(folder, "table.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={address}">')
        # Use a thread, because opening a terminal browser blocks until it quits.
        Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
