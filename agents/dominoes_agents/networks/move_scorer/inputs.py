"""The name of each of the network's inputs, in order. `features.py` works out their values.

Every value is scaled to a size of about one. "Out" tiles are those that the mover cannot see.
"""

from functools import cache
from typing import NamedTuple

from dominoes_env.rules import Rules, has_shape

VERSION = 1
WITH_SHAPE = 2  # the version for rules with a shape: the first, and more inputs after it


class OfPlay(NamedTuple):
    pips: float
    is_double: float
    makes_ends_equal: float
    opens_round: float
    keeps_bridge: float  # the tile that fits both new ends
    bridge_is_out: float
    pips_left: float
    mean_pips_out: float
    drawable: float  # tiles in the boneyard, under rules with drawing
    nothing_drawable: float
    points_needed: float
    known_void_in_made: float  # the others know that the mover lacks this number
    known_void_in_other: float


class OfHand(NamedTuple):
    """The hand that the play leaves."""

    tiles: float
    nearly_empty: float
    doubles: float
    double_risk: float  # grows as the tiles that its doubles could follow run out
    numbers: float
    longest_suit: float
    openings: float  # out tiles for each number that it holds, summed
    lone_tiles: float  # that share no number with another
    pips_of_highest: float
    fitting: float  # tiles that match a new end
    any_fitting: float
    fitting_out: float
    no_fitting_out: float
    blocks_round: float


class OfNumber(NamedTuple):
    """Given for the end that the play makes, for the end opposite, and for the number covered."""

    value: float
    held: float
    any_held: float
    out: float
    none_out: float
    double_held: float
    double_out: float


class OfEvidence(NamedTuple):
    """What is known of another seat and a number. Given for the end made and for the other."""

    chance_of_void: float
    candidates: float  # tiles with the number that it may hold
    untested: float  # of those, the ones that it never had a chance to play
    untested_double: float
    covered: float
    declined: float
    played: float


class OfSeat(NamedTuple):
    """Another seat, after the play."""

    chance_of_stuck: float
    expected_draws: float
    chance_of_harmless: float  # that each of its replies leaves the mover a play
    chance_of_void_in_covered: float
    tiles: float
    one_tile: float
    two_tiles: float
    share_of_candidates: float
    pips_behind: float
    points_needed: float  # 0 for a partner


class OfShape(NamedTuple):
    """The ends in full, after the play. Points are 0 unless plays score."""

    points: float
    wins_match: float
    count_of_ends: float
    arms_open: float
    spinner_to_come: float
    spinner_uncovered: float
    open_numbers: float
    best_own_reply: float  # the most that the mover could score if the ends stayed so
    own_scoring_tiles: float
    best_reply_out: float  # the most that any out tile would score
    mean_reply_out: float


class OfThreat(NamedTuple):
    """What another seat could score if it played next."""

    expected_best: float
    chance_of_scoring: float
    chance_of_winning: float


@cache
def input_names(players: int, with_shape: bool) -> tuple[str, ...]:
    """Such as `play.pips` or `seat+1.made.declined`, where `seat+1` follows the mover."""
    groups = [("play", OfPlay._fields), ("hand", OfHand._fields)]
    groups += [(number, OfNumber._fields) for number in ("made", "other", "covered")]
    for steps in range(1, players):
        groups += [(f"seat+{steps}.{end}", OfEvidence._fields) for end in ("made", "other")]
        groups.append((f"seat+{steps}", OfSeat._fields))
    if with_shape:
        groups.append(("shape", OfShape._fields))
        groups += [(f"seat+{steps}.threat", OfThreat._fields) for steps in range(1, players)]
    return tuple(f"{group}.{name}" for group, names in groups for name in names)


def feature_count(rules: Rules) -> int:
    return len(input_names(rules.players, has_shape(rules)))


def feature_version(rules: Rules) -> int:
    return WITH_SHAPE if has_shape(rules) else VERSION
