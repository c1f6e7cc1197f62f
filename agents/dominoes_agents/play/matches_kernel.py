"""Whole matches between bots, with a tally of each."""

from typing import Annotated, Protocol

from dominoes_agents.bots.seats import Bots, Packed, play_on, unpacked
from dominoes_env.engine import Action, Seat
from dominoes_env.engine.episode import Episode, begin, run
from dominoes_env.engine.play import play
from dominoes_env.engine.state import MAX_SEATS, NOBODY, PerSeat, Table
from dominoes_env.engine.table import side_of
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.kernel import inline, kernel, splice
from dominoes_env.jit.streams import Key

UNDEALT, PLAYING, ASKING, PAUSED = range(4)  # PAUSED is at the end of a round


class Outcome(Protocol):
    winner: Seat
    first_opener: Seat  # of the first round
    rounds: int
    blocked: int  # rounds
    scores: PerSeat
    rounds_won: PerSeat  # by side, like the next two
    opened: PerSeat
    opened_won: PerSeat
    illegal: PerSeat  # moves, by side; Python counts them


class MatchSlot(Protocol):
    phase: int
    answer: Action  # Python's, when ASKING
    key: Key  # of the bots
    seating: Annotated[Array, "i8", MAX_SEATS]
    episode: Episode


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


@splice
def _take_turns(episode: Episode, players: tuple[MatchSlot, Outcome, bool, Bots]) -> bool:
    match, outcome, pause, bots = players
    state = episode.state
    if match.phase == ASKING:
        play(state, match.answer)
    if match.phase != PAUSED:
        play_on(state, match.seating, match.key, bots)
        if not state.table.over:
            match.phase = ASKING
            return False
        _tally(state.table, outcome)
        if pause:
            match.phase = PAUSED
            return False
    match.phase = PLAYING
    return True


@kernel
def advance_matches(
    matches: Array, outcomes: Array, pause: bool, no_decks: Array, packed: Packed
) -> int:
    """Play each match until it ends, Python must be asked or, with `pause`, a round ends.

    Returns how many have not finished.
    """
    bots, unfinished = unpacked(packed), 0
    for i in range(len(matches)):
        match = matches[i]
        if match.phase == UNDEALT:
            begin(match.episode, no_decks)
        run(match.episode, no_decks, _take_turns, (match, outcomes[i], pause, bots))
        unfinished += not match.episode.done
    return unfinished
