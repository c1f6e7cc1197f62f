"""A match out of a record file that the page has sent."""

from contextlib import suppress

from dominoes_env import InputError
from dominoes_env.records import count_records, parse_record
from dominoes_training.web.games import shorten
from dominoes_training.web.match import LiveMatch, Player

SOURCE = "The record"
LOOK_AHEAD = 10  # how many lines past a damaged one are tried for a sound match


class DamagedMatch(InputError):
    """A line that is no match. `following` is the number of the next one that is, if any."""

    def __init__(self, message: str, following: int | None) -> None:
        super().__init__(message)
        self.following = following


def recorded_match(data: bytes, number: int) -> tuple[LiveMatch, int]:
    """Match `number`, counted from 1, and how many the file holds. The others are not checked."""
    held = count_records(data, SOURCE)
    if number > held:
        raise InputError(f"The record has no match {number}: it holds {held}.")
    try:
        record = parse_record(data, SOURCE, number)
    except InputError as error:
        raise DamagedMatch(str(error), _next_sound(data, number, held)) from None
    return LiveMatch.from_record(record, _players(record.players)), held


def _next_sound(data: bytes, number: int, held: int) -> int | None:
    for later in range(number + 1, min(number + LOOK_AHEAD, held) + 1):
        with suppress(InputError):
            parse_record(data, SOURCE, later)
            return later
    return None


def _players(names: tuple[str, ...]) -> list[Player]:
    """Short, distinct names head their seats. Otherwise they go in the small print."""
    labels = [shorten(name) for name in names]
    plain = len(set(labels)) == len(labels) and all(0 < len(label) <= 12 for label in labels)
    return [
        Player(label, f"Seat {seat}", name) if plain else Player(f"Seat {seat}", label, name)
        for seat, (label, name) in enumerate(zip(labels, names, strict=True))
    ]
