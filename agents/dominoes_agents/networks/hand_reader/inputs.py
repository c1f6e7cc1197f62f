"""The inputs that the hand reader adds, in order. Checkpoints depend on these very numbers.

`holders.py` works out the reader's, and `outlook.py` the rest.
"""

from typing import NamedTuple


class OfHolding(NamedTuple):
    """The reader has a row for each other seat and each tile that it may hold. This comes first."""

    share: float  # the chance that it does, by the rules alone
    oldest: float  # whether the tile might have been in the hand for longest
    pips: float
    is_double: float
    tiles_held: float
    draws: float
    moves_next: float
    is_partner: float
    moved_last: float
    passed_over: float  # how often the tile fitted, and the seat played another
    occasions: float


class OfHalf(NamedTuple):
    """That seat and one number of the tile: the lower, then the higher."""

    value: float
    made: float
    made_last: float
    covered: float
    declined: float
    played: float
    out: float


class OfOccasion(NamedTuple):
    """The last time that the seat would have passed the tile over, then the time before."""

    happened: float
    extra_pips: float  # against the tile played
    played_double: float
    same_end: float
    answers_to_played: float  # tiles with which the next seat might have gone on
    answers_to_this: float
    draws_since: float
    tiles_held: float
    extra_points: float  # if plays score


class OfOutlook(NamedTuple):
    """For each play, the scorer has the move scorer's inputs, then these."""

    stuck_next_turn: float  # by the forecast
    choice_next_turn: float
    match_chance: float
    opened_round: float
    moves_so_far: float
    own_made: float  # how often the mover has made this end before
    own_other: float
    own_covered: float
    own_last_made_other: float
    pips_would_end_match: float


class OfReading(NamedTuple):
    """Then for each other seat, what the reader makes of it."""

    chance_of_stuck: float
    stuck_in_turn: float  # by the forecast, on the ends that will be there by then
    chance_of_harmless: float
    void_in_made: float
    void_in_other: float
    void_in_covered: float
    holds_made: float  # the expected number of tiles
    holds_other: float
    holds_double_of_made: float
    holds_bridge: float
    pips_behind: float
    certainty: float
    last_made_made: float
    last_made_other: float
    last_made_covered: float
    pips_would_end_match: float
    points_in_reply: float  # if plays score: summed over its tiles


class OfSuit(NamedTuple):
    """Last come the outputs of a layer that reads each number, summed over the numbers."""

    value: float
    held: float
    any_held: float
    double_held: float
    out: float
    is_made: float
    is_other: float
    reached_from_made: float  # the mover holds the tile that leads from that end to this number
    reached_from_other: float
    best_block: float  # the next seat's likeliest void among the ends that the mover makes from it
    open_next_turn: float
    own_made: float
    tiles_left: float
    held_of_made: float
    held_of_other: float


class OfReply(NamedTuple):
    """That layer also has this for each other seat."""

    from_made: float  # the chance that it holds the tile that leads from that end to this number
    from_other: float
    void: float
    holds: float


class OfDuel(NamedTuple):
    """With two seats, the scorer has these too. Most are chances, over the rival's replies."""

    rival_passes: float
    shuts_out: float  # the mover's next play can leave ends that no out tile fits
    nearly_shuts_out: float  # or at most one
    best_block: float  # the rival's hand will have nothing for the ends of that play
    own_stuck: float
    own_shut_out: float
    safe_entries: float  # the mover's tiles with a number that is nowhere out
    pips_out_ahead: float
    rival_goes_out: float


class OfExchange(NamedTuple):
    """And each number has this for the reply that makes it from the end made, then the other."""

    chance: float
    own_fitting: float
    narrowest: float  # grows as the mover's next play can leave fewer out tiles that fit
    shuts_out: float
    best_block: float


READER_INPUTS = len(OfHolding._fields) + 2 * len(OfHalf._fields) + 2 * len(OfOccasion._fields)


def outlook_inputs(players: int) -> int:
    duel = len(OfDuel._fields) if players == 2 else 0
    return len(OfOutlook._fields) + (players - 1) * len(OfReading._fields) + duel


def suit_inputs(players: int) -> int:
    duel = 2 * len(OfExchange._fields) if players == 2 else 0
    return len(OfSuit._fields) + (players - 1) * len(OfReply._fields) + duel
