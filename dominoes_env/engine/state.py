"""What a game is made of. One record is a whole game, rules and randomness included."""

from typing import Annotated, Protocol

from dominoes_env.engine.dtypes import Array, Key, Seat, TileSet, dtype_of
from dominoes_env.engine.tiles import MAX_NUMBERS, MAX_TILES

MAX_SEATS = 4
# Each tile can be drawn, played and followed by three passes; one more pass blocks the round.
MAX_HISTORY = 5 * MAX_TILES + 1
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
    """All that is public. Anything computed from a table and one hand cannot leak a tile."""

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
    draw: bool

    # The round's flags
    best_opens: bool  # the best tile dealt must open
    drew: bool  # the last action was a draw, so only the seat on turn knows if that tile fits
    over: bool
    blocked: bool

    # The match
    round: int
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
    length: int  # of the history
    ends: Annotated[Array, "i8", 2]
    sizes: PerSeat
    played: PerSeat  # tile sets

    # What the round has given away about each hand
    lacks: PerSeat  # tile sets that the seat is known to lack
    may_hold: PerSeatAndNumber  # it has at most this many tiles showing the number
    covered: PerSeatAndNumber  # how often it played on the number, drawn tiles aside
    declined: PerSeatAndNumber  # how often it played on the other end instead

    history: Annotated[Array, "i1", MAX_HISTORY]  # actions; the seats follow from the opener


class RoundEnd(Protocol):
    """How the points of the round just over were arrived at."""

    signs: Annotated[
        Array, "i1", MAX_SEATS
    ]  # each seat's pips are added (1), taken off (-1) or not
    level: bool  # of a blocked round: several held the fewest pips
    fewest: int


class State(Protocol):
    """A table and what is hidden on it."""

    key: Key  # of the deals
    hands: PerSeat  # tile sets
    deck: Annotated[Array, "i1", MAX_TILES]  # this round's deal: each hand, then the boneyard
    reckoning: RoundEnd
    table: Table


class Sight(Protocol):
    """What one seat may know."""

    seat: Seat
    hand: TileSet
    table: Table


TABLE = dtype_of(Table)
STATE = dtype_of(State)
SIGHT = dtype_of(Sight)
