"""Whole matches between bots, with a tally of each."""

from typing import Annotated, Protocol

from dominoes_agents.compiled.bots import play_on
from dominoes_env.engine.dtypes import Array, dtype_of
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.play import new_match, next_round, play
from dominoes_env.engine.state import MAX_SEATS, NOBODY, PerSeat, State, Table
from dominoes_env.engine.table import side_of

UNDEALT, ASKING, ROUND_ENDED, FINISHED = range(4)


class Outcome(Protocol):
    winner: int  # a seat
    first_opener: int  # the seat that opened the first round
    rounds: int
    blocked: int  # rounds
    scores: PerSeat
    rounds_won: PerSeat  # by side, like the next two
    opened: PerSeat
    opened_won: PerSeat


class MatchSlot(Protocol):
    phase: int
    answer: int  # Python's action, when ASKING
    key: int  # of the bots
    seating: Annotated[Array, "i8", MAX_SEATS]
    state: State


OUTCOME = dtype_of(Outcome)
MATCH_SLOT = dtype_of(MatchSlot)


@inline
def _tally(table: Table, outcome: Outcome) -> None:
    if table.round == 0:
        outcome.first_opener = table.opener
    outcome.winner = table.winner
    outcome.rounds += 1
    outcome.blocked += table.blocked
    opening_side = side_of(table, table.opener)
    outcome.opened[opening_side] += 1
    if table.round_winner != NOBODY:
        side = side_of(table, table.round_winner)
        outcome.rounds_won[side] += 1
        outcome.opened_won[side] += side == opening_side
    for seat in range(table.players):
        outcome.scores[seat] = table.scores[seat]


@kernel
def advance_matches(
    matches: Array,
    outcomes: Array,
    pause: bool,
    no_decks: Array,
    bots: Array,
    weights: Array,
    scratches: Array,
) -> int:
    """Play each match until it ends, Python must be asked or, with `pause`, a round ends.

    Returns how many have not finished.
    """
    unfinished = 0
    for i in range(len(matches)):
        match = matches[i]
        state = match.state
        if match.phase == UNDEALT:
            new_match(state, state.key)
        while match.phase != FINISHED:
            if match.phase == ASKING:
                play(state, match.answer)
            elif state.table.winner == NOBODY:
                next_round(state, no_decks)
            else:
                match.phase = FINISHED
                break
            play_on(state, match.seating, match.key, bots, weights, scratches[0])
            match.phase = ROUND_ENDED if state.table.over else ASKING
            if state.table.over:
                _tally(state.table, outcomes[i])
            if pause or match.phase == ASKING:
                unfinished += 1
                break
    return unfinished
