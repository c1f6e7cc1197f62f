"""What `Game` and `View` are asked at every step, as Python objects.

A `record` is the bytes of a `Sight`.
"""

from collections.abc import Callable

from dominoes_env.engine.bits import lowest, size, without_lowest
from dominoes_env.engine.dtypes import Array, Seat, TileSet
from dominoes_env.engine.kernel import atomic_kernel, inline
from dominoes_env.engine.objects import (
    Object,
    failed,
    give_item,
    item_of,
    new_bytes,
    new_int,
    new_tuple,
    record_reader,
)
from dominoes_env.engine.play import look
from dominoes_env.engine.plays import any_play, count_plays, take_play
from dominoes_env.engine.state import MAX_SEATS, SIGHT, Sight, Table
from dominoes_env.engine.table import action_at, next_to_act, playable, stuck_action

_SIGHT_BYTES = SIGHT.itemsize
_sight_in: Callable[[Object], Sight] = record_reader(SIGHT)


@atomic_kernel
def record_of(states: Array, seat: Seat) -> Object:
    record = new_bytes(0, _SIGHT_BYTES)
    if not failed():
        look(states[0], seat, _sight_in(record))
    return record


@inline
def _legal(table: Table, seat: Seat, hand: TileSet) -> Object:
    plays, action = playable(table, hand), stuck_action(table)
    count = 0 if table.over or seat != table.turn else max(count_plays(plays), 1)
    actions = new_tuple(count)
    for i in range(0 if failed() else count):
        if any_play(plays):
            action, plays = take_play(plays)
        give_item(actions, i, new_int(action))
    return actions


@atomic_kernel
def actions_in_state(states: Array) -> Object:
    table = states[0].table
    return _legal(table, table.turn, states[0].hands[table.turn])


@atomic_kernel
def actions_in_record(record: Object) -> Object:
    sight = _sight_in(record)
    return _legal(sight.table, sight.seat, sight.hand)


@atomic_kernel
def hand_in_record(record: Object, tiles: Object) -> Object:
    """Items of `tiles`, which has one for each index."""
    rest = _sight_in(record).hand
    hand = new_tuple(size(rest))
    for i in range(0 if failed() else size(rest)):
        give_item(hand, i, item_of(tiles, lowest(rest)))
        rest = without_lowest(rest)
    return hand


@atomic_kernel
def history_in_record(record: Object, moves: Object) -> Object:
    """Items of `moves`, which has one at each `MAX_SEATS * action + seat`."""
    table = _sight_in(record).table
    history, seat = new_tuple(table.length), table.opener
    for turn in range(0 if failed() else table.length):
        action = action_at(table, turn)
        give_item(history, turn, item_of(moves, MAX_SEATS * action + seat))
        seat = next_to_act(table, seat, action)
    return history
