"""How a round ends: who wins it, and for how many points."""

from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.state import (
    MAX_SEATS,
    NOBODY,
    SCORE_DIFFERENCE,
    TIE_SCORES_NOTHING,
    State,
    Table,
)
from dominoes_env.engine.table import seat_after, side_of
from dominoes_env.engine.tiles import pips_in


@inline
def _side_tiles(state: State, seat: int) -> int:
    table = state.table
    tiles: int = state.hands[seat]
    if table.sides < table.players:
        tiles |= state.hands[seat_after(table, seat, 2)]
    return tiles


@inline
def _rival_pips(state: State, seat: int) -> int:
    held = 0
    for anyone in range(MAX_SEATS):
        held |= state.hands[anyone]
    return pips_in(held & ~_side_tiles(state, seat))


@inline
def _blocked_winner(state: State) -> int:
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
    if level and table.blocked_tie == TIE_SCORES_NOTHING:
        return NOBODY
    if table.sides < table.players:
        partner = seat_after(table, best, 2)
        if pips_in(state.hands[partner]) < pips_in(state.hands[best]):
            return partner
    return best


@inline
def _award(table: Table, winner: int, points: int) -> None:
    table.over = True
    table.round_winner, table.points = winner, points
    if winner == NOBODY:
        return
    table.leader = winner
    for seat in range(table.players):
        table.scores[seat] += points * (side_of(table, seat) == side_of(table, winner))
    if table.scores[winner] >= table.target_score:
        table.winner = winner


@kernel
def score_domino(state: State, seat: int) -> None:
    _award(state.table, seat, _rival_pips(state, seat))


@kernel
def score_blocked(state: State) -> None:
    winner, points = _blocked_winner(state), 0
    if winner != NOBODY:
        points = _rival_pips(state, winner)
        if state.table.blocked_score == SCORE_DIFFERENCE:
            points = max(0, points - pips_in(_side_tiles(state, winner)))
    state.table.blocked = True
    _award(state.table, winner, points)
