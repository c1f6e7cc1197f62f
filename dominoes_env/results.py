"""How a round ended."""

from dataclasses import dataclass, field

from dominoes_env.actions import Tile
from dominoes_env.view import Arms


@dataclass(frozen=True)
class Reckoning:
    """How the engine arrived at a round's points, for whoever explains them."""

    added: dict[int, int]  # the pips of each seat whose hand counts for the winner
    taken_off: int | None  # the winning side's own pips, if they count against it
    fewest: int | None  # the pips that decided a blocked round
    level: bool  # whether rivals held that few too
    subtotal: int  # what the pips come to, and at least 0
    rounded: int  # the same, after the rounding of Fives
    bonus: int  # for a capicua
    in_play: bool  # a play's score won the match, so nothing was added up


@dataclass(frozen=True)
class RoundResult:
    """How a round ended. `winner` is a seat, or None after a tie that scores nothing."""

    winner: int | None
    points: int
    blocked: bool
    opener: int
    hands: tuple[tuple[Tile, ...], ...]
    line: tuple[tuple[int, int], ...]
    history: tuple[tuple[int, int], ...]
    reckoning: Reckoning | None = field(default=None, compare=False, repr=False)
    arms: Arms = field(default=((), ()), repr=False)
    spinner: Tile | None = field(default=None, repr=False)
    play_points: tuple[int, ...] = field(default=(), compare=False, repr=False)
