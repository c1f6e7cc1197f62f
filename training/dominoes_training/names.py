"""Telling apart things that share a name."""

from collections.abc import Iterator
from itertools import count


def numbered(name: str) -> Iterator[str]:
    """`name`, `name (2)`, `name (3)` and so on. Take the first that is free."""
    yield name
    yield from (f"{name} ({number})" for number in count(2))
