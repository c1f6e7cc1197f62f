"""Keep each match in a file, so that it outlives the server.

A file holds the seed and the actions, from which every hand follows. So only its owner may read
the folder, and a file's contents reach the page only through `frames.py`.
"""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError

from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_env.checks.files import json_object, read_bytes
from dominoes_env.checks.values import require_version
from dominoes_training.files import write_atomically
from dominoes_training.web.refusals import Unavailable

VERSION = 1
MAX_FILE_BYTES = 4 << 20
LOCK_SECONDS = 5.0

_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


class KeptBot(BaseModel):
    """A bot in a kept match. Its `spec` is compared with the agents on offer, and never loaded."""

    spec: str
    name: str  # as match records give it
    label: str  # as the page shows it


class KeptMatch(BaseModel):
    """The contents of a match's file."""

    model_config = ConfigDict(strict=True)

    format: Literal["dominoes-table-match"] = "dominoes-table-match"
    version: int = VERSION
    preset: str  # the id that its game was offered under
    title: str
    rules: dict[str, Any]
    bots: list[KeptBot]
    watch: bool
    daily: date | None
    source: str  # the text from which the seeds of the deals and the bots are derived
    rounds: list[list[int]] = [[]]  # the actions of each round that has begun

    @classmethod
    def parse(cls, data: bytes) -> "KeptMatch":
        """Read a file's contents. Raises `InputError` if they are damaged or of a newer version."""
        if (head := json_object(data)) is None:
            raise InputError("it is not valid JSON.")
        if "format" not in head:
            raise InputError("it is not a match that the table saved.")
        require_version(head, VERSION)
        try:
            return cls.model_validate_json(json.dumps(head))
        except ValidationError as error:
            place = error.errors()[0]["loc"] or ("text",)
            raise InputError(f"its {brief(place[0])} is missing or damaged.") from None


class MatchFolder:
    """The match files in the data folder `data`, which other servers may share."""

    def __init__(self, data: Path) -> None:
        self.path = data / "matches"

    def file(self, match_id: str) -> Path:
        """Return the path of the match with this id."""
        return self.path / f"{match_id}.json"

    def last_played(self) -> dict[str, float]:
        """Map each match's id to the time when it was last written, in seconds since 1970."""
        times = {}
        for file in self.path.glob("*.json"):
            with suppress(OSError):  # another server has just discarded it
                times[file.stem] = file.stat().st_mtime
        return {match_id: time for match_id, time in times.items() if _ID.fullmatch(match_id)}

    def read(self, match_id: str) -> bytes | None:
        """Return a match's file, or None if it has none. Raise `InputError` if reading fails."""
        try:
            return read_bytes(self.file(match_id), MAX_FILE_BYTES) if self._has(match_id) else None
        except InputError:
            if self._has(match_id):
                raise
            return None

    def write(self, match_id: str, kept: KeptMatch) -> bytes:
        """Replace a match's file atomically, and return its contents. Raise `OSError` on failure.

        Call this only inside `locked`.
        """
        data = f"{kept.model_dump_json()}\n".encode()
        self.create()
        write_atomically(self.file(match_id), data)
        return data

    def remove(self, match_id: str) -> None:
        """Delete a match's file, if it has one. Raises `InputError` if that fails."""
        try:
            if self._has(match_id):
                self.file(match_id).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(
                f"{self.file(match_id)} cannot be deleted: {error.strerror}."
            ) from None

    def create(self) -> None:
        """Make the folder, readable only by its owner. Raise `OSError` if that fails."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other servers from writing. The system frees the lock if a server is killed.

        Raises `Unavailable` if another holds it for `LOCK_SECONDS`.
        """
        with ExitStack() as stack:
            try:
                self.create()
                stack.enter_context(FileLock(self.path / ".lock", timeout=LOCK_SECONDS))
            except Timeout:
                raise Unavailable(f"Another table is busy in {self.path}. Try again.") from None
            except OSError:
                pass  # the folder cannot be written, which `write` will report
            yield

    def _has(self, match_id: str) -> bool:
        with suppress(OSError):
            return bool(_ID.fullmatch(match_id)) and self.file(match_id).exists()
        return False
