"""Estimate the chance of winning a match from its scores."""

from typing import NamedTuple

import numpy as np

from dominoes_env.engine import Seat
from dominoes_env.engine.episode import loser_share
from dominoes_env.engine.scoring import scoring_pace
from dominoes_env.engine.state import NOBODY, OPENER_ROTATES, WINNER_OPENS, Table
from dominoes_env.engine.table import same_side, seat_after, side_of
from dominoes_env.jit.kernel import inline


class Formula(NamedTuple):
    """The constants that turn scores into chances. search/formulas.py fits them to the rules."""

    steepness: float  # of the softmax in `chance_if`; greater where a round's points vary less
    pace: float = 1.0  # a round is taken to give this many times `typical_points`
    winner_lead: float = 0.25  # what it is worth to open the next round by winning, in rounds won
    rotating_lead: float = 0.0  # the same, where the seats open in turn


STANDARD = Formula(2.0)  # the hand reader is trained with this, so its checkpoints depend on it
_LEAST_SWING = 1e-3  # keeps `worth` small in a match that is nearly decided


@inline
def typical_points(table: Table) -> float:
    """Return roughly what a round's winner scores, its plays included."""
    pips = (table.numbers - 1) * (1.8 + 0.6 * (table.players - table.players // table.sides))
    return scoring_pace(table) * pips


@inline
def chance_if(table: Table, seat: Seat, gainer: Seat, gain: float, formula: Formula) -> float:
    """Return the chance that `seat` wins the match, if `gainer` had won `gain` more rounds.

    The players are taken to be equal. A side that needs d points needs about 1 + d / (a round's
    points) more rounds, give or take the square root of that. So the square root has the same
    spread at any score, and a softmax of it gives the chances.
    """
    own, total, points = 0.0, 0.0, formula.pace * typical_points(table)
    for side in range(table.sides):
        rounds = 1 + (table.target_score - table.scores[side]) / points
        rounds -= gain * (side == side_of(table, gainer))
        weight = np.exp(-formula.steepness * np.sqrt(rounds))
        total += weight
        own += weight * (side == side_of(table, seat))
    return own / total


@inline
def match_chance(table: Table, seat: Seat, formula: Formula) -> float:
    """Return the chance that the side of `seat` wins the match, once a round is over."""
    if table.winner != NOBODY:
        return 1.0 * same_side(table, table.winner, seat)
    if table.opening == OPENER_ROTATES:
        opener = seat_after(table, table.opener, 1)
        return chance_if(table, seat, opener, formula.rotating_lead, formula)
    lead = formula.winner_lead * (table.opening == WINNER_OPENS)
    return chance_if(table, seat, table.round_winner, lead, formula)


@inline
def chance_per_point(table: Table, seat: Seat) -> float:
    """Return the mean rise in `match_chance` for one point of this round's `points` reward."""
    lost = 0.0
    for side in range(table.sides):
        lost += chance_if(table, seat, side, 1.0, STANDARD) * (side != side_of(table, seat))
    swing = chance_if(table, seat, seat, 1.0, STANDARD) - lost / (table.sides - 1)
    return swing / (typical_points(table) * (1 + loser_share(table)))


@inline
def chance_now(table: Table, seat: Seat) -> float:
    """Return the chance that `seat` wins the match, judged by the scores alone."""
    return chance_if(table, seat, seat, 0.0, STANDARD)


@inline
def worth(table: Table, seat: Seat, chance: float) -> float:
    """Return how far a `chance` of winning lies above `chance_now`, measured in points of score."""
    return (chance - chance_now(table, seat)) / max(chance_per_point(table, seat), _LEAST_SWING)


@inline
def chance_at(table: Table, seat: Seat, points: float) -> float:
    """Return the chance whose `worth` is `points`."""
    swing = max(chance_per_point(table, seat), _LEAST_SWING)
    return min(max(chance_now(table, seat) + points * swing, 0.0), 1.0)
