"""Work out what a play scores, and who scores what for a round.

Nothing else works a score out. A way of scoring is a row of `SCORINGS`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dominoes_env.engine import Seat, Shape, TileId, TileSet
from dominoes_env.engine.shape import ENDS, count_of, fitting_at, shape_after
from dominoes_env.engine.state import (
    MAX_SEATS,
    NOBODY,
    SCORE_DIFFERENCE,
    TIE_SCORES_NOTHING,
    State,
    Table,
)
from dominoes_env.engine.table import action_at, same_side, seat_after, whole_set
from dominoes_env.engine.tiles import (
    LEFT,
    MAX_NUMBERS,
    PIPS,
    RIGHT,
    is_double,
    pips_in,
    play_id,
    tile_of,
)
from dominoes_env.jit.bits import has
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline, kernel, outline


class Scoring(NamedTuple):
    for_play: Callable[[int], int]  # gives a play's points from the count of the ends
    for_round: Callable[[int], int]  # gives a round's points from the pips that count
    pace: float  # about how many points a round's winner makes in all, for each of those pips
    about: str = ""  # what a player must know beyond "the winner scores the pips"
    outcome: str = "rounded to"  # the words between the pips and other points, in a round's sum


SCORINGS = {
    "rounds": Scoring(lambda count: 0, lambda pips: pips, pace=1),
    "fives": Scoring(
        for_play=lambda count: 0 if count % 5 else count,
        for_round=lambda pips: (pips + 2) // 5 * 5,
        pace=2,
        about="A play scores when the ends add up to a multiple of five. A round's points are "
        "rounded to fives.",
    ),
}

# Compiled code looks the rows up, by `Table.scoring`.
_COUNTS, _PIP_TOTALS = range(2 * ENDS * MAX_NUMBERS), range(PIPS.sum() + 1)
_FOR_PLAY = np.array([[row.for_play(count) for count in _COUNTS] for row in SCORINGS.values()])
_FOR_ROUND = np.array([[row.for_round(pips) for pips in _PIP_TOTALS] for row in SCORINGS.values()])
_PACE = np.array([row.pace for row in SCORINGS.values()], np.float64)
_STEP = np.maximum(np.gcd.reduce(_FOR_PLAY, axis=1), 1)
_MOST_ADDED = (_FOR_ROUND - _PIP_TOTALS).max(axis=1)
IN_PLAY = {name for name, points in zip(SCORINGS, _FOR_PLAY, strict=True) if points.any()}
"""Plays score under these ways of scoring. Compiled code reads `Table.plays_score` instead."""


@inline
def points_for_count(table: Table, count: int) -> int:
    """Return what a play scores if the ends then add up to `count`."""
    return _FOR_PLAY[natural(table.scoring), natural(count)]  # type: ignore[no-any-return]


@inline
def points_for_play(table: Table, shape: Shape) -> int:
    """Return the points for the play that leaves this shape."""
    return points_for_count(table, count_of(shape))


@outline
def most_points(table: Table, shape: Shape, tile: TileId) -> int:
    """Return the most that `tile` could score if it were played on this shape."""
    most = 0
    for end in range(ENDS):
        if has(fitting_at(shape, end), tile):
            most = max(most, points_for_play(table, shape_after(shape, play_id(tile, end))))
    return most


@inline
def points_step(table: Table) -> int:
    """Return the number that the points of every play are a multiple of."""
    return _STEP[table.scoring]  # type: ignore[no-any-return]


@inline
def scoring_pace(table: Table) -> float:
    return _PACE[table.scoring]  # type: ignore[no-any-return]


@inline
def most_for_round(table: Table) -> int:
    """Return an upper bound on the points that the end of a round gives."""
    return pips_in(whole_set(table)) + _MOST_ADDED[table.scoring] + table.capicua  # type: ignore[no-any-return]


@inline
def _side_tiles(state: State, seat: Seat) -> TileSet:
    table = state.table
    tiles: TileSet = state.hands[seat]
    if table.sides < table.players:
        tiles |= state.hands[seat_after(table, seat, 2)]
    return tiles


@inline
def _lightest_side(state: State) -> Seat:
    """Return the best seat of the side with the fewest pips, and then the fewest tiles.

    Among equal sides, the first in turn order from the leader wins.
    """
    table = state.table
    best, best_rank, level = NOBODY, (0, 0), False
    for steps in range(table.sides):
        seat = seat_after(table, table.leader, steps)
        held = table.sizes[seat]
        if table.sides < table.players:
            held += table.sizes[seat_after(table, seat, 2)]
        rank = (pips_in(_side_tiles(state, seat)), held)
        if best == NOBODY or rank[0] <= best_rank[0]:
            level = best != NOBODY and rank[0] == best_rank[0]
        if best == NOBODY or rank < best_rank:
            best, best_rank = seat, rank
    state.reckoning.fewest, state.reckoning.level = best_rank[0], level
    if table.sides < table.players:
        partner = seat_after(table, best, 2)
        if pips_in(state.hands[partner]) < pips_in(state.hands[best]):
            return partner
    return best


@inline
def _lightest_hand(state: State) -> Seat:
    """Return the seat with the fewest pips. Ties are broken as in `_lightest_side`."""
    table = state.table
    best, best_rank = NOBODY, (0, 0)
    for steps in range(table.players):
        seat = seat_after(table, table.leader, steps)
        tiles = 0 if table.blocked_tie == TIE_SCORES_NOTHING else table.sizes[seat]
        rank = (pips_in(state.hands[seat]), tiles)
        if best == NOBODY or rank < best_rank:
            best, best_rank = seat, rank
    state.reckoning.fewest, state.reckoning.level = best_rank[0], False
    for seat in range(table.players):
        if not same_side(table, seat, best) and pips_in(state.hands[seat]) == best_rank[0]:
            state.reckoning.level = True
    return best


@inline
def _blocked_winner(state: State) -> Seat:
    best = _lightest_hand(state) if state.table.by_hand else _lightest_side(state)
    tied = state.reckoning.level and state.table.blocked_tie == TIE_SCORES_NOTHING
    return NOBODY if tied else best


@inline
def _award(table: Table, seat: Seat, points: int) -> None:
    """Give points to the side of `seat`, which may win the match with them."""
    for anyone in range(table.players):
        table.scores[anyone] += points * same_side(table, anyone, seat)
    table.last_scoring_round = table.round if points else table.last_scoring_round
    if table.scores[seat] >= table.target_score:
        table.winner = seat


@inline
def _went_out_on_both_ends(table: Table) -> bool:
    """Say whether the last tile showed both open numbers, which leaves the ends equal."""
    last = action_at(table, table.length - 1)
    equal: bool = table.ends[LEFT] == table.ends[RIGHT]
    return not table.blocked and equal and not is_double(tile_of(last))


@inline
def _add_up(state: State, winner: Seat) -> int:
    """Add up the rivals' pips, add or subtract the side's own, round, and add the bonus."""
    table, reckoning = state.table, state.reckoning
    own = -1 if table.blocked and table.blocked_score == SCORE_DIFFERENCE else 1 * table.all_pips
    ours, held = _side_tiles(state, winner), 0
    for seat in range(MAX_SEATS):
        reckoning.signs[seat] = own if same_side(table, seat, winner) else 1
        held |= state.hands[seat]
    points = pips_in(held & ~ours)
    if own:
        points = max(points + own * pips_in(ours), 0)
    reckoning.subtotal = points
    reckoning.bonus = table.capicua if table.capicua and _went_out_on_both_ends(table) else 0
    return _FOR_ROUND[natural(table.scoring), natural(points)] + reckoning.bonus  # type: ignore[no-any-return]


@kernel
def end_round(state: State, last: Seat) -> None:
    """Score a round that `last` has ended: by going out, by blocking it, or by winning in play."""
    table = state.table
    state.reckoning.in_play = table.winner != NOBODY
    table.over, table.blocked = True, state.hands[last] != 0 and not state.reckoning.in_play
    winner = _blocked_winner(state) if table.blocked else last
    table.round_winner, table.points = winner, 0
    if winner != NOBODY:
        table.leader = winner
        if not state.reckoning.in_play:
            table.points = _add_up(state, winner)
            _award(table, winner, table.points)


@outline
def score_play(table: Table, seat: Seat) -> bool:
    """Score the tile just played, and return whether that wins the match."""
    _award(table, seat, points_for_play(table, table.shape))
    return table.winner != NOBODY
