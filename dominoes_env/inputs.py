"""Values and files from outside, read as people write them and within stated limits."""

import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from dominoes_env.errors import InputError, brief, naming, unknown

MAX_TOML_BYTES = 1 << 20
MAX_SEED = 2**64 - 1

_COUNT = re.compile(r"[+-]?\d+(_\d+)*(\.\d+)?([eE]\+?\d{1,2})?", re.ASCII)


class _Float(float):
    """A float from a TOML file, which remembers how it was written."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __repr__(self) -> str:
        return self.text


def whole(name: str, value: object, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`. Bools and floats are refused."""
    if type(value) is int and low <= value <= high:  # the usual case, without the slow checks
        return value
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {brief(value)}."
        )
    return int(value)


def count(name: str, value: object, low: int, high: int) -> int:
    """Like `whole`, for what people type: `1e6` and `"1_000_000"` will do too."""
    text = str(value).strip() if isinstance(value, str | float) else ""
    if _COUNT.fullmatch(text) and len(text) < 40:
        number = Decimal(text)
        # "1.000" is one in some countries and a thousand in others.
        if number == int(number) and not re.fullmatch(r".*\.\d{3}", text):
            value = int(number)
    return whole(name, value, low, high)


def require_version(entries: Mapping[str, Any], newest: int, default: int | None = None) -> None:
    """Refuse a format that is too new. Call it first, as that may have keys unknown here."""
    given = next((value for key, value in entries.items() if fold(str(key)) == "version"), default)
    if (version := count("The version", given, 1, 10**9)) > newest:
        raise InputError(
            f"version {version} is newer than this release reads ({newest}). Upgrade dominoes-env."
        )


def flag(name: str, value: object) -> bool:
    """`value`, which must be a bool: "false" and 0 are too easily mistakes."""
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {brief(value)}.")
    return value


def fold(name: str) -> str:
    """A name without the differences that never matter: case, and hyphen or underscore."""
    return name.strip().lower().replace("_", "-")


def pick(kind: str, name: object, valid: Iterable[str]) -> str:
    """The entry of `valid` that `name` spells."""
    names = {fold(entry): entry for entry in valid}
    if isinstance(name, str) and fold(name) in names:
        return names[fold(name)]
    raise unknown(kind, name, names.values())


def pick_keys(kind: str, entries: Mapping[str, Any], valid: Iterable[str]) -> dict[str, Any]:
    """`entries` under the keys' proper spellings. None is ignored and none may come twice."""
    names = list(valid)
    picked: dict[str, Any] = {}
    for key, value in entries.items():
        name = pick(kind, key, names)
        if name in picked:
            raise InputError(f"The {kind} {name!r} is given twice, once as {brief(key)}.")
        picked[name] = value
    return picked


def user_path(path: str | PathLike[str], base: Path | None = None) -> Path:
    """`path` with `~` expanded, taken from `base` if it is relative."""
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
    """The file that `spec` means, or None if it is one of `names` or looks like a try at one."""
    path = user_path(spec, base)
    if not isinstance(spec, str):
        return path
    like_a_path = re.search(r"[/\\.~]", spec) or path.is_file()
    return path if like_a_path and fold(spec) not in map(fold, names) else None


def shipped_files(kind: str) -> dict[str, Path]:
    """The files of `configs/KIND` by name: inside an installed package, or atop a checkout."""
    inside, above = (folder / "configs" for folder in Path(__file__).parents[:2])
    folder = (inside if inside.is_dir() else above) / kind
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's contents, refused without reading on if they pass `limit` bytes."""
    try:
        with path.open("rb") as file:
            data = b"" if (large := path.stat().st_size > limit) else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if large or len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit:,} bytes.")
    return data


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file in UTF-8 or UTF-16, with any line endings."""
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
