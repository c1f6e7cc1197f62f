"""Read and write match records, which are JSON Lines. Reading checks each by replaying it."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from dominoes_env.checks.errors import InputError, brief, naming
from dominoes_env.checks.files import json_number, user_path
from dominoes_env.checks.values import count, pick_keys, require_version
from dominoes_env.deal import Deal, as_decks
from dominoes_env.game import Game
from dominoes_env.positions.view import RoundResult
from dominoes_env.rules import Rules, stored_rules

FORMAT = "dominoes-match"
VERSION = 1
MAX_LINE_CHARACTERS = 1 << 22
MAX_NAME_CHARACTERS = 4096
_BINARY = re.compile("[\x00-\x08\ufffd]")


class Turn(NamedTuple):
    """A turn holds one action of a replayed match, and the game before and after it."""

    before: Game  # a copy
    action: int
    result: RoundResult | None  # if the action ended a round
    after: Game  # not a copy, so the next turn changes it


@dataclass(frozen=True)
class RoundRecord:
    """A round's record has its `deal` and all its `actions`, draws and passes included."""

    deal: Deal
    actions: tuple[int, ...]


@dataclass(frozen=True)
class MatchRecord:
    """Record a match under `rules`, or its start: the last of its `rounds` may be unfinished.

    `players` has a name for each seat.
    """

    rules: Rules
    players: tuple[str, ...]
    rounds: tuple[RoundRecord, ...]

    def to_line(self) -> str:
        """Return the record as one line of ASCII JSON, without the line break."""
        rounds = [
            {"hands": each.deal.hands, "boneyard": each.deal.boneyard, "actions": each.actions}
            for each in self.rounds
        ]
        fields = {
            "format": FORMAT,
            "version": VERSION,
            "rules": self.rules.to_dict(),
            "players": self.players,
            "rounds": rounds,
        }
        return json.dumps(fields, separators=(",", ":"))

    def start(self) -> Game:
        """Return a game at the first position, which will deal the recorded deals."""
        return Game(self.rules, seed=0, deals=[each.deal for each in self.rounds])

    def turns(self) -> Iterator[Turn]:
        """Yield a `Turn` for each action. An illegal action is an `InputError`."""
        return play_back(self.start(), (each.actions for each in self.rounds))


def play_back(game: Game, rounds: Iterable[Sequence[int]]) -> Iterator[Turn]:
    """Take each round's actions in `game`. An illegal one is an error that names its place."""
    ended = True
    for number, actions in enumerate(rounds, game.round + 1):
        if not ended:
            raise InputError(f"round {number - 1} stops before its end, yet another follows it.")
        if game.winner is not None:
            raise InputError(f"round {number} comes after the end of the match.")
        ended = False
        for move, action in enumerate(actions, 1):
            if ended:
                raise InputError(f"round {number}, move {move} comes after the end of the round.")
            before = game.copy()
            try:
                result = game.step(action)
            except InputError as error:
                raise type(error)(f"round {number}, move {move}: {error}") from None
            ended = result is not None
            yield Turn(before, action, result, game)


def parse_record(data: bytes, source: str, number: int) -> MatchRecord:
    """Return match `number`, from 1, of a record file's contents. The others are not checked."""
    return _pick(_data_lines(data, source), source, number)


def count_records(data: bytes, source: str) -> int:
    """Count the matches in a record file's contents, damaged ones included."""
    return sum(1 for _ in _data_lines(data, source))


def read_records(path: str | PathLike[str]) -> Iterator[MatchRecord]:
    """Yield a `MatchRecord` for each match in the file at `path`, checked one at a time.

    A damaged one is an `InputError` that names its line.
    """
    for place, line in _file_lines(user_path(path)):
        yield _parse(line, place)


def read_records_up_to(path: str | PathLike[str], limit: int, refusal: str) -> list[MatchRecord]:
    """Return all matches in a file. If it has more than `limit`, refuse it before any check."""
    lines = list(islice(_file_lines(user_path(path)), limit + 1))
    if len(lines) > limit:
        raise InputError(f"{path}: too many matches. {refusal}")
    return [_parse(line, place) for place, line in lines]


def read_record(path: str | PathLike[str], number: int | str) -> MatchRecord:
    """Return match `number`, from 1, of the file at `path`. The others are not checked."""
    number = count("match", number, 1, 10**12)
    return _pick(_file_lines(user_path(path)), str(path), number)


def _pick(lines: Iterator[tuple[str, str]], source: str, number: int) -> MatchRecord:
    held = 0
    for held, (place, line) in enumerate(lines, 1):
        if held == number:
            return _parse(line, place)
    raise InputError(f"{source}: there is no match {number:,}; the last is match {held:,}.")


def _data_lines(data: bytes, source: str) -> Iterator[tuple[str, str]]:
    return _lines(io.BufferedReader(io.BytesIO(data)), source)


def _file_lines(path: Path) -> Iterator[tuple[str, str]]:
    try:
        with path.open("rb") as file:
            yield from _lines(file, str(path))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def _lines(file: "io.BufferedReader[Any]", source: str) -> Iterator[tuple[str, str]]:
    """Yield each line that is not blank as `(place, line)`. Errors name the place.

    One that is too long is cut off just past the limit, for `_json` to refuse.
    """
    number, empty = 0, True
    with io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors="replace") as text:
        while line := text.readline(MAX_LINE_CHARACTERS + 1):
            number += 1
            place = f"{source}: line {number}"
            if len(line) > MAX_LINE_CHARACTERS:
                empty = False
                yield place, line
                while line and not line.endswith("\n"):
                    line = text.readline(MAX_LINE_CHARACTERS)
            # Files joined end to end keep their byte-order marks.
            elif line := line.lstrip("\ufeff").strip():
                empty = False
                yield place, line
    if empty:
        raise InputError(f"{source}: empty; it holds no match record.")


def _parse(line: str, place: str) -> MatchRecord:
    with naming(place):
        record = _record(_json(line))
        for _ in record.turns():
            pass
    return record


def _json(line: str) -> object:
    if not line.startswith("{") and _BINARY.search(line):
        raise InputError("not a match record: it is binary data, such as an image or an archive.")
    if len(line) > MAX_LINE_CHARACTERS:
        raise InputError(f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters.")
    if "\ufffd" in line:
        raise InputError("not UTF-8 or UTF-16 text. Save the file as UTF-8.")
    try:
        return json.loads(line, parse_float=json_number, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"not valid JSON ({error.msg}: column {error.colno}). "
            "A record file holds one whole match on each line."
        ) from None
    except (ValueError, RecursionError):
        raise InputError("not a match record: a number or the nesting is too large.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise InputError(f"The key {brief(key)} is given twice.")
        entries[key] = value
    return entries


def _record(value: object) -> MatchRecord:
    # Format and version come first: a later version may have other keys.
    head = {key.lower(): item for key, item in value.items()} if isinstance(value, dict) else {}
    if head.get("format") != FORMAT:
        raise InputError(f'not a match record: it lacks "format": "{FORMAT}".')
    require_version(head, VERSION)
    fields = _fields("record", value, "format", "version", "rules", "players", "rounds")
    rules = stored_rules(fields["rules"])
    players = _list("players", fields["players"])
    if len(players) != rules.players or not all(
        isinstance(name, str) and len(name) <= MAX_NAME_CHARACTERS for name in players
    ):
        raise InputError(
            f"players must be {rules.players} names of up to {MAX_NAME_CHARACTERS:,} characters, "
            f"not {brief(players)}."
        )
    rounds = []
    for number, each in enumerate(_list("rounds", fields["rounds"]), 1):
        with naming(f"round {number}"):
            rounds.append(_round(each, rules))
    if not rounds:
        raise InputError("The record has no rounds.")
    return MatchRecord(rules, tuple(players), tuple(rounds))


def _round(value: object, rules: Rules) -> RoundRecord:
    fields = _fields("round", value, "hands", "boneyard", "actions")
    deal = Deal(_list("hands", fields["hands"]), _list("boneyard", fields["boneyard"]))
    as_decks([deal], rules)  # checked here, so that the error names the round
    return RoundRecord(deal, tuple(_list("actions", fields["actions"])))


def _fields(kind: str, value: object, *keys: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"A {kind} must be an object, not {brief(value)}.")
    fields = pick_keys(f"{kind} key", value, keys)
    if missing := [key for key in keys if key not in fields]:
        raise InputError(f"The {kind} lacks the key {missing[0]!r}.")
    return fields


def _list(name: str, value: object) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f"{name} must be a list, not {brief(value)}.")
    return value
