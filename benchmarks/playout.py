"""Random play without observations: the engine at its barest."""

from dominoes_env.engine import Action, TileSet
from dominoes_env.engine.play import new_match, next_round, play
from dominoes_env.engine.state import NOBODY, Table
from dominoes_env.engine.table import on_turn, playable, stuck_action
from dominoes_env.engine.tiles import DOWN, LEFT, RIGHT, UP, Plays, any_play, count_plays, play_id
from dominoes_env.jit.bits import nth, size
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import inline, kernel
from dominoes_env.jit.streams import Key, Stream, below, derive

_BOTS = int(Stream.BOTS)


@inline
def nth_play(plays: Plays, n: int) -> Action:
    """Play number `n`, counting end by end."""
    first, second, end = plays[LEFT], plays[RIGHT], LEFT
    if n >= size(first) + size(second):
        first, second, end, n = plays[UP], plays[DOWN], UP, n - size(first) - size(second)
    later = n >= size(first)
    return play_id(nth(second if later else first, n - later * size(first)), end + later)


@inline
def random_action(table: Table, hand: TileSet, key: Key) -> Action:
    """Each legal action is equally likely."""
    plays = playable(table, hand)
    if not any_play(plays):
        return stuck_action(table)
    return nth_play(plays, below(key, count_plays(plays)))


@kernel
def play_randomly(states: Array, key: Key, matches: int, no_decks: Array) -> int:
    """Play whole matches one after another, and return the number of actions taken."""
    state, steps = states[0], 0
    table, choices_key = state.table, derive(key, _BOTS)
    for match in range(matches):
        new_match(state, derive(key, match))
        while table.winner == NOBODY:
            next_round(state, no_decks)
            while not table.over:
                hand = state.hands[on_turn(table)]
                play(state, random_action(table, hand, derive(choices_key, steps)))
                steps += 1
    return steps
