"""How a round ended."""

from collections import namedtuple
from dataclasses import dataclass, field

from dominoes_env.actions import Tile
from dominoes_env.engine.entry import PAIRS, ending
from dominoes_env.engine.state import NOBODY, RoundEnd
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import Direct
from dominoes_env.positions.view import Arms, Line

_ENDING = Direct(ending)
Reckoning = namedtuple("Reckoning", RoundEnd.__annotations__)  # type: ignore[misc]


@dataclass(frozen=True)
class RoundResult:
    """How a round ended.

    `winner` is a seat, or None after a tie that scores nothing, and `points` is what its side got
    for the round's end. `blocked` says that nobody could play, and `opener` who began. `hands` are
    the tiles left, and `line`, `arms`, `spinner`, `history` and `play_points` are as in a `View`.
    """

    winner: int | None
    points: int
    blocked: bool
    opener: int
    hands: tuple[tuple[Tile, ...], ...]
    line: Line
    history: tuple[tuple[int, int], ...]
    reckoning: RoundEnd | None = field(default=None, compare=False, repr=False)
    arms: Arms = field(default=((), ()), repr=False)
    spinner: Tile | None = field(default=None, repr=False)
    play_points: tuple[int, ...] = field(default=(), compare=False, repr=False)


def result_of(states: Array) -> RoundResult:
    """Of a round that is over and not yet cleared away.

    The fields are set directly, since the `__init__` of a frozen class would double the cost.
    """
    result = object.__new__(RoundResult)
    it = result.__dict__
    (
        (winner, it["points"], it["blocked"], it["opener"]),
        (it["hands"], it["history"], (it["line"], it["arms"], it["spinner"], it["play_points"])),
        reckoning,
    ) = _ENDING.call(states, PAIRS)
    it["winner"] = None if winner == NOBODY else winner
    it["reckoning"] = tuple.__new__(Reckoning, reckoning)
    return result
