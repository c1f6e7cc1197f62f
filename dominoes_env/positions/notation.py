"""Read tiles and moves as people type them. `action_name` writes the same notation."""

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
_NUMBERS = ["blank|zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
# Unicode's domino tiles, lying down and standing up.
_PICTURES = {start + i: f" {i // 7}-{i % 7} " for start in (0x1F031, 0x1F063) for i in range(49)}
# Each pattern is replaced by its plain form, in this order.
_PLAIN_FORMS = {
    r"""["'`*\N{BULLET}\u2018-\u201f]""": " ",
    r"[^\S\n]+": " ",
    r"^\s*(?:your |my )?(?:hand|moves)\b ?:?": "",  # a heading
    r"^\s*(?:-|none)\s*$": "",
    r"(?s)^\s*(?:\[(?!\s*\d\s*\W?\s*\d\s*\])|\{)(.*)[\]}]\s*$": r"\1",  # a program's list
    **{rf"\b(?:{words})\b": str(number) for number, words in enumerate(_NUMBERS)},
    r"\bdouble[ -]?(\d)\b": r"\1-\1",
    r"(?<!draw )\b(\d) ?[x\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}] ?(\d)\b": r"\1-\2",
    r"(?m)(^|[,;]) ?(\d) (\d)(?= ?(?:[,;]|$))": r"\1 \2-\3",  # "6 4", alone between commas
    r"(?m)-+>|=>|\N{RIGHTWARDS ARROW}|\b(?:and|then)\b|[!?]|^ ?- ": ",",
    r"\b(?:passes|passed|knock(?:s|ed)?)\b": "pass",
    r"\b(\d\d?) ?x? draws\b|\b(\d\d?) ?x draw\b": r"draw x\1\2",
    r"\b(?:draws?|drew) \(?(\d)\)?(?: tiles?)?(?! ?[-|:/\d])": r"draw x\1",
    r"\b(?:draws|drew)\b(?! [\[(]?\d)": "draw",  # "drew 3-1" might name the tile, or a play
    r"(?:\(|\b(?:on|to|at) (?:the )?)(left|right|up|down|[lrud])\b(?: end| side)?\)?": r" \1",
    r"\(?(?:\bon the\b|\bon\b|@) ?(\d)\b\)?": r" on \1",
    r"\(?(?:\+|\bscor(?:es|ed) |\bfor )\d+(?: ?pts| points)?\)?": "",  # the engine works it out
}
_APART = re.compile(r"[\s,;.]*")
# This matches the name of the mover, as in "seat 1: 6-4", "Ann plays 6-4", "I pass" and "2: 6-4".
_PLAYER = re.compile(
    r"""
    (?: (?P<player> seat [ ]? (?P<seat> \d)
                  | (?! (?: pass | draw | play(s|ed)? ) \b ) [^\W\d] \w* (?: [ ] \d )? )
        (?: [ ]? : | (?= [ ] (?: play(s|ed)? | pass | draw ) \b ) )
      | (?P<label> \d) : (?= [ ] (?: \d \W \d | [a-z] ) ) )?
    \s* (?: play(s|ed)? [ ] (?: the [ ] )? )?
    """,
    re.VERBOSE,
)
_ITEM = re.compile(
    r"""
    (?: (?P<word> pass | draw ) (?: [ ]? x [ ]? (?P<times> \d\d? ) )?
      | (?: [\[(] \s* (?P<a> \d) \s* [-|:/,]? \s* (?P<b> \d) \s* [\])]
          | (?P<c> \d) (?: [ ]* [-|:/] [ ]* )? (?P<d> \d) (?! \d) )
        (?: \s* (?P<end> left | right | up | down | [lrud] ) (?! [a-z\d] | [ ]? : ) )?
        (?: \s* on \s* (?P<on> \d) )?
    ) (?: (?<= [\])]) | (?= [\s,;.\[(] | $) )
    """,
    re.VERBOSE | re.ASCII,
)


class TypedMove(NamedTuple):
    """This is a move as typed. A play may name its end, the number that it covers, or neither."""

    text: str
    tile: Tile | None = None  # None for a pass or a draw
    end: str | None = None
    covers: int | None = None
    player: str | None = None  # the name written before the move
    seat: int | None = None  # its number, if the name is such as "seat 1"


def read_hand(hand: Any) -> list[Tile]:
    """Return the tiles in a text, or in a list of texts and pairs."""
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
    """Return the moves in a text, or in a list of texts and action ids."""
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
    """Yield the moves in a text. Numbering must run from 1 upwards, as "12." is also a tile."""
    text, at, number = _plain(text), 0, 1
    while (at := _APART.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if numbered := re.compile(rf"(?:move |#)?{number}[.)]\s*|move {number}:").match(text, at):
            at, number = numbered.end(), number + 1
            continue
        who = _PLAYER.match(text, at)
        found = who and _ITEM.match(text, who.end())
        if not who or not found:
            rest = re.split(r"[,;\n]", text[at : at + 20])[0].strip()
            raise InputError(
                f"In the {name}, {rest!r} cannot be read. "
                "Write a tile as 6-4, and a move as pass, draw, 6-4, 6-4 left or 6-4 on 6."
            )
        at, halves = found.end(), [int(half) for half in found.group(*"abcd") if half]
        yield from int(found["times"] or 1) * [
            TypedMove(
                text=found["word"] or " ".join(found[0].split()),
                tile=as_tile(halves) if halves else None,
                end=found["end"] and _END_WORDS[found["end"][0]],
                covers=int(found["on"]) if found["on"] else None,
                player=who["player"] or who["label"],
                seat=int(who["seat"]) if who["seat"] else None,
            )
        ]


def _plain(text: str) -> str:
    """Rewrite text in the plain notation, without what phones and word processors put in."""
    kinds = {"Pd": "-", "Cf": ""}
    text = unicodedata.normalize("NFKC", text).lower().replace("\N{MINUS SIGN}", "-")
    text = "".join(kinds.get(unicodedata.category(c), c) for c in text.translate(_PICTURES))
    for form, plain in _PLAIN_FORMS.items():
        text = re.sub(form, plain, text)
    return text
