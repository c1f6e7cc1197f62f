"""Read values as people write them, and check them against their limits."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from dominoes_env.checks.errors import InputError, brief, unknown

MAX_SEED = 2**64 - 1

_COUNT = re.compile(r"[+-]?\d+(_\d+)*(\.\d+)?([eE]\+?\d{1,2})?", re.ASCII)


def whole(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`. Bools and floats are refused."""
    if type(value) is int and low <= value <= high:  # the usual case, without the slow checks
        return value
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(
            f"{name} must be a whole number from {low:,} to {high:,}, not {brief(value)}."
        )
    return int(value)


def count(name: str, value: object, low: int, high: int) -> int:
    """Check a number as `whole` does, but also accept `1e6` and `"1_000_000"`."""
    text = str(value).strip() if isinstance(value, str | float) else ""
    if _COUNT.fullmatch(text) and len(text) < 40:
        number = Decimal(text)
        # "1.000" is one in some countries and a thousand in others.
        if number == int(number) and not re.fullmatch(r".*\.\d{3}", text):
            value = int(number)
    return whole(name, value, low, high)


def real(name: str, value: object, low: float, high: float) -> float:
    """Return `value` as a float from `low` to `high`. Bools, text and NaN are refused."""
    if isinstance(value, bool) or not isinstance(value, Real) or value < low or not value <= high:
        least, most = (f"{Decimal(str(limit)):,f}" for limit in (low, high))
        raise InputError(f"{name} must be a number from {least} to {most}, not {brief(value)}.")
    return float(value)


def require_version(entries: Mapping[str, Any], newest: int, default: int | None = None) -> None:
    """Refuse a format that is too new. Call this first, as it may have unknown keys."""
    given = next((value for key, value in entries.items() if fold(str(key)) == "version"), default)
    if (version := count("The version", given, 1, 10**9)) > newest:
        raise InputError(
            f"version {version} is newer than this release reads ({newest}). Upgrade dominoes-env."
        )


def flag(name: str, value: object) -> bool:
    """Return `value` if it is a bool. Others, such as "false" or 0, are likely mistakes."""
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {brief(value)}.")
    return value


def fold(name: str) -> str:
    """Normalise a name, so that case and the choice of hyphen or underscore do not matter."""
    return name.strip().lower().replace("_", "-")


def pick(kind: str, name: object, valid: Iterable[str]) -> str:
    """Return the entry of `valid` that equals `name` after `fold`, or raise an `InputError`."""
    names = {fold(entry): entry for entry in valid}
    if isinstance(name, str) and fold(name) in names:
        return names[fold(name)]
    raise unknown(kind, name, names.values())


def pick_keys(kind: str, entries: Mapping[str, Any], valid: Iterable[str]) -> dict[str, Any]:
    """Return `entries` with each key spelt as in `valid`. Refuse unknown or repeated keys."""
    names = list(valid)
    picked: dict[str, Any] = {}
    for key, value in entries.items():
        name = pick(kind, key, names)
        if name in picked:
            raise InputError(f"The {kind} {name!r} is given twice, once as {brief(key)}.")
        picked[name] = value
    return picked


def numbered(name: str) -> Iterator[str]:
    """Yield `name`, `name (2)`, `name (3)` and so on, to tell apart things of one name."""
    yield name
    yield from (f"{name} ({number})" for number in itertools.count(2))
