"""Tiles and moves as people type them. `action_name` writes what this reads."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from dominoes_env.actions import MAX_ACTIONS, Tile, action_name, as_action, as_tile
from dominoes_env.checks.errors import InputError, brief

MAX_CHARACTERS = 10_000
MAX_ITEMS = 1000

_END_WORDS = {"l": "left", "r": "right", "u": "up", "d": "down"}
_APART = re.compile(r"[\s,;.]*")
_ITEM = re.compile(
    r"""
    (?: (?P<word> pass | draw )
      | (?: [\[(] \s* (?P<a> \d) \s* [-|:/,]? \s* (?P<b> \d) \s* [\])]
          | (?P<c> \d) (?: [ ]* [-|:/] [ ]* )? (?P<d> \d) (?! \d) )
        (?: \s* (?P<end> left | right | up | down | [lrud] ) (?! [a-z])
          | \s* on \s* (?P<on> \d) )?
    ) (?: (?<= [\])]) | (?= [\s,;.\[(] | $) )
    """,
    re.VERBOSE | re.ASCII,
)


class TypedMove(NamedTuple):
    """A move as it was written. A play may name its end, the number that it covers, or neither."""

    text: str
    tile: Tile | None = None  # None for a pass or a draw
    end: str | None = None
    covers: int | None = None


def read_hand(hand: Any) -> list[Tile]:
    """The tiles in a text, or in a list of texts and pairs."""
    tiles = []
    for item in _items("hand", hand):
        if not isinstance(item, str):
            tiles.append(as_tile(item))
            continue
        for move in _scan("hand", item):
            if move.tile is None or move.end or move.covers is not None:
                raise InputError(f"The hand holds only tiles, not the move {move.text!r}.")
            tiles.append(move.tile)
    return tiles


def read_moves(moves: Any) -> list[TypedMove]:
    """The moves in a text, or in a list of texts and action ids."""
    texts = (
        item if isinstance(item, str) else action_name(as_action(item, MAX_ACTIONS))
        for item in _items("moves", moves)
    )
    return [move for text in texts for move in _scan("moves", text)]


def _items(name: str, given: Any) -> list[Any]:
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be text or a list, not {brief(given)}.")
    items = [given] if isinstance(given, str) else list(islice(given, MAX_ITEMS + 1))
    if len(items) > MAX_ITEMS:
        raise InputError(f"{name} has more than the limit of {MAX_ITEMS:,} entries.")
    if sum(len(item) for item in items if isinstance(item, str)) > MAX_CHARACTERS:
        raise InputError(f"{name} is longer than the limit of {MAX_CHARACTERS:,} characters.")
    return items


def _scan(name: str, text: str) -> Iterator[TypedMove]:
    text, at = _plain(text), 0
    while (at := _APART.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        found = _ITEM.match(text, at)
        if found is None:
            rest = re.split(r"[,;\n]", text[at : at + 20])[0].strip()
            raise InputError(
                f"In the {name}, {rest!r} cannot be read. "
                "Write a tile as 6-4, and a move as pass, draw, 6-4, 6-4 left or 6-4 on 6."
            )
        at, halves = found.end(), [int(half) for half in found.group(*"abcd") if half]
        yield TypedMove(
            text=" ".join(found[0].split()),
            tile=as_tile(halves) if halves else None,
            end=found["end"] and _END_WORDS[found["end"][0]],
            covers=int(found["on"]) if found["on"] else None,
        )


def _plain(text: str) -> str:
    """Without what phones and word processors put in: long dashes, wide or unseen characters."""
    kinds = {"Pd": "-", "Cf": ""}
    text = unicodedata.normalize("NFKC", text).lower().replace("\N{MINUS SIGN}", "-")
    return "".join(kinds.get(unicodedata.category(each), each) for each in text)
