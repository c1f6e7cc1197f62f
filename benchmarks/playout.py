"""Random play without observations: the engine at its barest."""

from dominoes_env.engine.bits import nth, size
from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.play import new_match, next_round, play
from dominoes_env.engine.state import NOBODY, Table
from dominoes_env.engine.streams import Stream, below, derive
from dominoes_env.engine.table import playable, stuck_action
from dominoes_env.engine.tiles import play_id

_BOTS = int(Stream.BOTS)


@inline
def random_action(table: Table, hand: int, key: int) -> int:
    """Each legal action is equally likely."""
    left, right = playable(table, hand)
    if not left | right:
        return stuck_action(table)
    index = below(key, size(left) + size(right))
    end = index >= size(left)
    return play_id(nth(right if end else left, index - end * size(left)), 1 * end)


@kernel
def play_randomly(states: Array, key: int, matches: int, no_decks: Array) -> int:
    """Play whole matches one after another, and return the number of actions taken."""
    state, steps = states[0], 0
    table, choices_key = state.table, derive(key, _BOTS)
    for match in range(matches):
        new_match(state, derive(key, match))
        while table.winner == NOBODY:
            next_round(state, no_decks)
            while not table.over:
                hand = state.hands[table.turn]
                play(state, random_action(table, hand, derive(choices_key, steps)))
                steps += 1
    return steps
