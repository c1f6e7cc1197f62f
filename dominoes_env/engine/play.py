"""Apply the hidden half of the rules: deal, and move tiles into and out of the hands."""

from dominoes_env.checks.errors import InputError
from dominoes_env.engine import Action, Seat
from dominoes_env.engine.scoring import end_round, score_play
from dominoes_env.engine.state import MAX_SEATS, NOBODY, WINNER_OPENS, Sight, State
from dominoes_env.engine.table import (
    announce,
    clear,
    is_blocked,
    on_turn,
    opens_with_best,
    seat_after,
)
from dominoes_env.engine.tiles import DRAW, PASS, best_opener, tile_of
from dominoes_env.jit.bits import has, only, size, without
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import copy_record, natural
from dominoes_env.jit.kernel import inline, kernel
from dominoes_env.jit.streams import Key, below, derive

MAX_SCORELESS_ROUNDS = 2000
_NEVER_SCORES = (
    f"Nobody has scored in {MAX_SCORELESS_ROUNDS:,} rounds, so this match would never end. Under "
    "these rules, with these players, rounds are tied or their points come to nothing: try a "
    "larger set, larger hands or other scoring."
)


@inline
def new_match(state: State, key: Key) -> None:
    """Zero the scores. `next_round` then deals round 0."""
    table = state.table
    state.key = key
    table.round = table.last_scoring_round = -1
    table.leader = table.points = 0
    table.winner = table.round_winner = NOBODY
    table.scores.fill(0)


@inline
def _shuffle(deck: Array, tiles: int, key: Key) -> None:
    """Fill `deck` with a random order of the tiles, by the inside-out Fisher-Yates method."""
    for i in range(tiles):
        j = natural(below(derive(key, i), i + 1))
        deck[i] = deck[j]
        deck[j] = i


@inline
def _deal(state: State) -> None:
    table = state.table
    dealt = place = 0
    for seat in range(table.players):
        hand = 0
        while size(hand) < table.hand_size:
            hand |= only(state.deck[natural(place)])
            place += 1
        state.hands[seat] = hand
        dealt |= hand
    best_opens = opens_with_best(table, table.round_winner != NOBODY)
    if best_opens:
        opener, best = 0, best_opener(dealt)
        for seat in range(MAX_SEATS):
            opener += seat * has(state.hands[seat], best)  # no branch, which would be mispredicted
    elif table.round == 0:
        opener = 0
    elif table.opening == WINNER_OPENS:
        opener = table.round_winner
    else:
        opener = seat_after(table, table.opener, 1)
    clear(table, opener, best_opens)


@kernel
def next_round(state: State, decks: Array) -> None:
    """Deal the next round: from `decks` (rounds, tiles) while they last, then by shuffling."""
    table = state.table
    if table.round - table.last_scoring_round >= MAX_SCORELESS_ROUNDS:
        raise InputError(_NEVER_SCORES)
    table.round += 1
    if table.round < len(decks):
        for i in range(table.tiles):
            state.deck[i] = decks[table.round, i]
    else:
        _shuffle(state.deck, table.tiles, derive(state.key, table.round))
    _deal(state)


@inline
def play(state: State, action: Action) -> None:
    """Take a legal action for the seat on turn, and score whatever that earns."""
    table = state.table
    seat = on_turn(table)
    if action == DRAW:
        state.hands[seat] |= only(state.deck[natural(table.tiles - table.boneyard_size)])
    elif action != PASS:
        state.hands[seat] = without(state.hands[seat], tile_of(action))
    announce(table, action)
    won = table.plays_score and action > DRAW and score_play(table, seat)
    if won or not state.hands[seat] or is_blocked(table):
        end_round(state, seat)


@inline
def look(state: State, seat: Seat, sight: Sight) -> None:
    """Copy into `sight` what `seat` may know of `state`."""
    sight.seat, sight.hand = seat, state.hands[seat]
    copy_record(sight.table, state.table)
