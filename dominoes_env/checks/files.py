"""Find users' files, and read them however an editor saved them."""

import json
import re
import tomllib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from dominoes_env.checks.errors import InputError, brief, naming
from dominoes_env.checks.values import fold

MAX_TOML_BYTES = 1 << 20


class _Float(float):
    """This float keeps its text from a TOML file, so that `count` can read it exactly."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


def user_path(path: str | PathLike[str], base: Path | None = None) -> Path:
    """Return `path` with `~` expanded. A relative path starts from `base`."""
    try:
        if "\0" in str(path):
            raise ValueError("it holds a null character")
        found = Path(base or "") / Path(path).expanduser()
        found.exists()  # raises for a name that the system cannot take
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{brief(str(path))} is not a usable path: {cause}.") from None
    return found


def named_file(
    spec: str | PathLike[str], names: Iterable[str], base: Path | None = None
) -> Path | None:
    """Return the file that `spec` names, or None if it is a name, even a misspelt one."""
    path = user_path(spec, base)
    if not isinstance(spec, str):
        return path
    like_a_path = re.search(r"[/\\.~]", spec) or path.is_file()
    return path if like_a_path and fold(spec) not in map(fold, names) else None


def shipped_files(kind: str) -> dict[str, Path]:
    """Return the files of `configs/KIND` by name, from the package or from a checkout."""
    inside, above = (folder / "configs" for folder in Path(__file__).parents[1:3])
    folder = (inside if inside.is_dir() else above) / kind
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_bytes(path: Path, limit: int) -> bytes:
    """Return a file's contents. A file of more than `limit` bytes is refused unread."""
    try:
        with path.open("rb") as file:
            data = b"" if (large := path.stat().st_size > limit) else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if large or len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit:,} bytes.")
    return data


def json_object(data: str | bytes) -> dict[str, Any] | None:
    """Parse a JSON object, or return None if `data` is damaged or holds anything else.

    Bytes may be UTF-8 or UTF-16, with or without a byte-order mark.
    """
    try:
        found = json.loads(data)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def json_number(text: str) -> int | float:
    """Read a JSON number that has a point, as an int if it is whole. JSON has only one kind."""
    return int(number) if (number := float(text)).is_integer() else number


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file in UTF-8 or UTF-16, with any line endings."""
    data = read_bytes(path, MAX_TOML_BYTES)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8 text. Save it as UTF-8.") from None
    with naming(path):
        entries = parse_toml(text)
    if not entries:
        raise InputError(f"{path}: the file sets nothing. For the defaults, write: version = 1")
    return entries


def parse_toml(text: str) -> dict[str, Any]:
    lines = re.split(r"\r*\n|\r", text)
    try:
        return tomllib.loads("\n".join(lines), parse_float=_Float)
    except (ValueError, RecursionError) as error:
        # Quoted with escapes, the line shows what an editor hides, such as a non-breaking space.
        where = re.search(r"at line (\d+), column \d+\)$", str(error))
        line = f" The line is {lines[int(where[1]) - 1][:200]!a}." if where else ""
        raise InputError(f"not valid TOML: {error}.{line}") from None
