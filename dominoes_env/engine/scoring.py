"""How a round ends: who wins it, and how its points add up. Nothing else works a score out."""

from dominoes_env.engine.dtypes import Seat, TileSet
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.state import (
    MAX_SEATS,
    NOBODY,
    SCORE_DIFFERENCE,
    TIE_SCORES_NOTHING,
    State,
    Table,
)
from dominoes_env.engine.table import same_side, seat_after
from dominoes_env.engine.tiles import pips_in


@inline
def _side_tiles(state: State, seat: Seat) -> TileSet:
    table = state.table
    tiles: TileSet = state.hands[seat]
    if table.sides < table.players:
        tiles |= state.hands[seat_after(table, seat, 2)]
    return tiles


@inline
def _blocked_winner(state: State) -> Seat:
    """Go round from the leader, so that among equals the first one reached stays the best."""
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
    if level and table.blocked_tie == TIE_SCORES_NOTHING:
        return NOBODY
    if table.sides < table.players:
        partner = seat_after(table, best, 2)
        if pips_in(state.hands[partner]) < pips_in(state.hands[best]):
            return partner
    return best


@inline
def award(table: Table, seat: Seat, points: int) -> None:
    """Give points to the side of `seat`, which may win the match with them."""
    for anyone in range(table.players):
        table.scores[anyone] += points * same_side(table, anyone, seat)
    if table.scores[seat] >= table.target_score:
        table.winner = seat


@inline
def _add_up(state: State, winner: Seat) -> int:
    """The rivals' pips, less the winning side's own where the rules say so."""
    table = state.table
    own = -1 if table.blocked and table.blocked_score == SCORE_DIFFERENCE else 0
    ours, held = _side_tiles(state, winner), 0
    for seat in range(MAX_SEATS):
        state.reckoning.signs[seat] = own if same_side(table, seat, winner) else 1
        held |= state.hands[seat]
    points = pips_in(held & ~ours)
    return max(points - pips_in(ours), 0) if own else points


@kernel
def end_round(state: State, last: Seat) -> None:
    """Score a round that `last` has ended, by going out or with the pass that blocks it."""
    table = state.table
    table.over, table.blocked = True, state.hands[last] != 0
    winner = _blocked_winner(state) if table.blocked else last
    table.round_winner, table.points = winner, 0
    if winner != NOBODY:
        table.leader, table.points = winner, _add_up(state, winner)
        award(table, winner, table.points)
