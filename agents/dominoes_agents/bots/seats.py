"""The kernels that choose moves for bots, in a game or for many views at once."""

from typing import Any, Protocol, TypeAlias

from dominoes_agents.bots.scripted import casual, master, smart
from dominoes_agents.networks.forward import (
    Network,
    Scratch,
    best_of,
    sample_index,
    score_plays,
    softmax,
)
from dominoes_env.engine import Action, Seat, TileSet
from dominoes_env.engine.play import play
from dominoes_env.engine.state import NOBODY, State, Table
from dominoes_env.engine.table import NO_ACTION, forced_action, on_turn, seat_after
from dominoes_env.engine.tiles import DRAW
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline, kernel, splice
from dominoes_env.jit.streams import Key, Stream, below, derive

# The last two kinds are played from Python: on every turn, or only where there is a choice.
CASUAL, SMART, MASTER, GREEDY, SAMPLING, ASK_ALWAYS, ASK_CHOICES = range(7)


class Bot(Protocol):
    kind: int
    network: Network  # of the kinds GREEDY and SAMPLING


BOT = dtype_of(Bot)
Bots: TypeAlias = tuple[Array, Array, Scratch]
"""A kernel takes bots as `BOT` records, packed weights, and working memory for the networks."""
Packed: TypeAlias = tuple[Array, Array, Array]  # Python passes the `Scratch` in an array of one

# Casual's random numbers depend on this, so it must not change even if rounds get longer.
_TURNS_PER_ROUND = 276
_SEATS = int(Stream.SEATS)


@splice
def unpacked(packed: Packed) -> Bots:
    return packed[0], packed[1], packed[2][0]


@inline
def turn_number(round_index: Any, length: Any) -> Any:
    """Number a turn uniquely within its match. From Python, this also takes arrays."""
    return round_index * _TURNS_PER_ROUND + length


@inline
def turn_key(table: Table, key: Key) -> Key:
    """Return the random key of the current turn, in the match whose bots have `key`."""
    return derive(key, turn_number(table.round, table.length))


@inline
def _network_action(
    bot: Bot, weights: Array, table: Table, hand: TileSet, key: Key, scratch: Scratch
) -> Action:
    plays = score_plays(bot.network, weights, table, table.turn, hand, scratch)
    if bot.kind == GREEDY:
        return scratch.actions[best_of(scratch.scores[:], plays)]  # type: ignore[no-any-return]
    softmax(scratch.scores[:], plays)
    return scratch.actions[sample_index(scratch.scores[:], plays, key)]  # type: ignore[no-any-return]


@splice
def bot_action(bots: Bots, index: int, table: Table, hand: TileSet, key: Key) -> Action:
    """Return the move of bot `index` with `hand`, or `NO_ACTION` if Python must be asked."""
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
def choose_each(sights: Array, keys: Array, packed: Packed, actions: Array) -> None:
    """Write the first bot's move for each of `sights`."""
    for i in range(len(sights)):
        sight = sights[i]
        actions[i] = bot_action(unpacked(packed), 0, sight.table, sight.hand, keys[i])


@kernel
def write_forced(sights: Array, actions: Array) -> None:
    """Write the action of each seat that has no real choice, and `NO_ACTION` for the others."""
    for i in range(len(sights)):
        actions[i] = forced_action(sights[i].table, sights[i].hand)


@kernel
def write_policy(sights: Array, packed: Packed, chances: Array) -> None:
    """Write the first bot's policy into rows of zeros. Each seat must have a tile to play."""
    kinds, weights, scratch = unpacked(packed)
    for i in range(len(sights)):
        sight = sights[i]
        plays = score_plays(kinds[0].network, weights, sight.table, sight.seat, sight.hand, scratch)
        softmax(scratch.scores[:], plays)
        for row in range(plays):
            chances[i, scratch.actions[row]] = scratch.scores[row]


@inline
def seat_lineup(
    table: Table, key: Key, fixed_seat: Seat, lineups: Array, chances: Array, seating: Array
) -> Seat:
    """Draw the learner's seat and a lineup, seat the lineup from there, and return that seat."""
    key = derive(key, _SEATS)
    learner = below(derive(key, 0), table.players) if fixed_seat == NOBODY else fixed_seat
    lineup = lineups[sample_index(chances, len(chances), derive(key, 1))]
    for steps in range(table.players):
        seating[seat_after(table, learner, steps)] = lineup[steps]
    return learner
