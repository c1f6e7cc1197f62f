"""Seats filled by bots, and the loop that lets them play."""

from typing import Any, Protocol, TypeAlias

from dominoes_agents.compiled.network.forward import Network, Scratch, best_of, score_plays, softmax
from dominoes_agents.compiled.scripted import casual, master, smart
from dominoes_env.engine.dtypes import (
    Action,
    Array,
    Key,
    TileSet,
    dtype_of,
)
from dominoes_env.engine.intrinsics import natural
from dominoes_env.engine.kernel import inline, kernel, splice
from dominoes_env.engine.play import play
from dominoes_env.engine.state import State, Table
from dominoes_env.engine.streams import derive, fraction
from dominoes_env.engine.table import NO_ACTION, forced_action, on_turn
from dominoes_env.engine.tiles import DRAW

# The last two kinds are played from Python: on every turn, or only where there is a choice.
CASUAL, SMART, MASTER, GREEDY, SAMPLING, ASK_ALWAYS, ASK_CHOICES = range(7)


class Bot(Protocol):
    kind: int
    network: Network  # of the kinds GREEDY and SAMPLING


BOT = dtype_of(Bot)
Bots: TypeAlias = tuple[Array, Array, Scratch]
"""The `BOT` records, their networks' packed weights, and room to run those."""

# Casual's random numbers follow from this, so it stays the same however long a round may get.
_TURNS_PER_ROUND = 276


@inline
def draw_index(chances: Array, count: int, key: Key) -> int:
    """An index below `count`, drawn with `chances`, which sum to one."""
    left = fraction(key)
    for i in range(count - 1):
        left -= chances[i]
        if left < 0:
            return i
    return count - 1


@inline
def turn_number(round_index: Any, length: Any) -> Any:
    """Tells a turn from the others of its match; in Python, also for arrays."""
    return round_index * _TURNS_PER_ROUND + length


@inline
def turn_key(table: Table, key: Key) -> Key:
    """The randomness of the turn now due, in the match whose bots have `key`."""
    return derive(key, turn_number(table.round, table.length))


@inline
def _network_action(
    bot: Bot, weights: Array, table: Table, hand: TileSet, key: Key, scratch: Scratch
) -> Action:
    plays = score_plays(bot.network, weights, table, table.turn, hand, scratch)
    if bot.kind == GREEDY:
        return scratch.actions[best_of(scratch.scores[:], plays)]  # type: ignore[no-any-return]
    softmax(scratch.scores[:], plays)
    return scratch.actions[draw_index(scratch.scores[:], plays, key)]  # type: ignore[no-any-return]


@splice
def bot_action(bots: Bots, index: int, table: Table, hand: TileSet, key: Key) -> Action:
    """What bot `index` does on turn with `hand`, or `NO_ACTION` if Python must be asked."""
    kinds, weights, scratch = bots
    bot = kinds[natural(index)]
    if bot.kind == ASK_ALWAYS:
        return NO_ACTION
    action = forced_action(table, hand)
    if bot.kind == CASUAL and (action == NO_ACTION or action > DRAW):  # it picks among equal ends
        return casual(table, hand, turn_key(table, key))
    if action != NO_ACTION or bot.kind == ASK_CHOICES:
        return action
    if bot.kind == MASTER:
        return master(table, table.turn, hand)
    if bot.kind == SMART:
        return smart(table, hand)
    return _network_action(bot, weights, table, hand, turn_key(table, key), scratch)


@kernel
def play_on(state: State, seating: Array, key: Key, bots: Bots) -> None:
    """Play until the round is over or Python must be asked. `seating` indexes `bots` by seat."""
    table = state.table
    while not table.over:
        seat = on_turn(table)
        action = bot_action(bots, seating[seat], table, state.hands[seat], key)
        if action == NO_ACTION:
            return
        play(state, action)


@kernel
def choose_each(
    sights: Array, keys: Array, kinds: Array, weights: Array, scratches: Array, actions: Array
) -> None:
    for i in range(len(sights)):
        sight = sights[i]
        actions[i] = bot_action((kinds, weights, scratches[0]), 0, sight.table, sight.hand, keys[i])


@kernel
def network_chances(sights: Array, kinds: Array, weights: Array, scratches: Array) -> int:
    """Leave the first bot's policy in the scratch record, and return the number of plays."""
    sight, scratch = sights[0], scratches[0]
    plays = score_plays(kinds[0].network, weights, sight.table, sight.seat, sight.hand, scratch)
    softmax(scratch.scores[:], plays)
    return plays
