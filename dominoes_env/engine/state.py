"""Define the engine's records. One `State` is a whole game, with its rules and random key."""

from typing import Annotated, Protocol

from dominoes_env.engine import Seat, Shape, TileSet
from dominoes_env.engine.tiles import MAX_NUMBERS, MAX_TILES
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.streams import Key

MAX_SEATS = 4
# Each tile can be drawn with a pass after that, and played with three passes after that.
MAX_HISTORY = 6 * MAX_TILES
NOBODY = -1
NO_END = -1

# A rule with named options is stored as the option's index.
OPENINGS = ("highest-double", "winner", "rotate")
BLOCKED_SCORES = ("difference", "rivals")
BLOCKED_TIES = ("fewer-tiles", "no-score")
WINNER_OPENS = OPENINGS.index("winner")
OPENER_ROTATES = OPENINGS.index("rotate")
SCORE_DIFFERENCE = BLOCKED_SCORES.index("difference")
TIE_SCORES_NOTHING = BLOCKED_TIES.index("no-score")

PerSeat = Annotated[Array, "i8", MAX_SEATS]
PerSeatAndNumber = Annotated[Array, "i1", (MAX_SEATS, MAX_NUMBERS)]


class Table(Protocol):
    """A table holds all that is public, so code with a table and one hand cannot leak a tile."""

    # The rules
    players: int
    sides: int
    hand_size: int
    numbers: int  # max_pip + 1
    tiles: int  # how many the set has
    target_score: int
    opening: int
    blocked_score: int
    blocked_tie: int
    draw_limit: int  # in one turn
    reserve: int  # tiles that are never drawn: all of them, under rules without drawing
    capicua: int
    scoring: Annotated[int, "i1"]
    plays_score: bool
    spinner: bool
    by_hand: bool
    all_pips: bool
    free_first: bool  # seat 0 opens the first round, with any tile

    # The round's flags
    best_opens: bool  # the best tile dealt must open
    over: bool
    blocked: bool

    # The match
    round: int
    last_scoring_round: int
    leader: Seat
    winner: Seat
    scores: PerSeat  # partners hold the same

    # The round
    opener: Seat
    round_winner: Seat  # of the last round to end
    points: int
    turn: Seat
    passes: int  # in a row
    boneyard_size: int
    length: int  # how many actions the history has
    drawn: int  # tiles drawn in this turn; only the seat knows whether the last one fits
    ends: Annotated[Array, "i8", 2]  # left and right
    shape: Shape
    mirrors: int  # with a shape: the set of ends that are like an earlier one
    sizes: PerSeat
    played: PerSeat  # tile sets

    # What the round has revealed about each hand
    lacks: PerSeat  # tile sets that the seat is known to lack
    may_hold: PerSeatAndNumber  # it has at most this many tiles showing the number
    covered: PerSeatAndNumber  # how often it played on the number, drawn tiles aside
    declined: PerSeatAndNumber  # how often it played on another end instead

    history: Annotated[Array, "u1", MAX_HISTORY]  # actions; the seats follow from the opener


class RoundEnd(Protocol):
    """This record says how the points of the round just over were worked out.

    `signs`, `subtotal` and `bonus` hold only if it has a winner, and was not won `in_play`.
    """

    # Each seat's pips are added (1), taken off (-1) or left out.
    signs: Annotated[Array, "i1", MAX_SEATS]
    level: bool  # in a blocked round, whether rivals tied for the fewest pips
    in_play: bool  # a play's score won the match, so nothing was added up
    fewest: int  # in a blocked round, the pips that decided it
    subtotal: int  # before rounding
    bonus: int


class State(Protocol):
    """A state holds a table and all that is hidden: the hands, the deck and the random key."""

    key: Key  # decides the shuffles
    hands: PerSeat  # tile sets
    deck: Annotated[Array, "i1", MAX_TILES]  # this round's deal: each hand, then the boneyard
    reckoning: RoundEnd
    table: Table


class Sight(Protocol):
    """A sight holds what one seat may know: the table and its own hand."""

    seat: Seat
    hand: TileSet
    table: Table


TABLE = dtype_of(Table)
STATE = dtype_of(State)
SIGHT = dtype_of(Sight)
