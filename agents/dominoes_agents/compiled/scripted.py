"""Casual, Smart and Master. Their play is frozen: docs/rules.md defines it.

Values are scaled to whole numbers, so that equal plays are exactly equal.
"""

from math import comb

import numpy as np

from dominoes_env.engine.bits import (
    has,
    has_several,
    lowest,
    nth,
    only_if,
    size,
    without,
    without_lowest,
)
from dominoes_env.engine.dtypes import Action, Key, Seat, Shape, TileId, TileSet
from dominoes_env.engine.intrinsics import natural
from dominoes_env.engine.kernel import inline, outline
from dominoes_env.engine.plays import any_play, ends_for, take_play, tiles_of
from dominoes_env.engine.shape import ENDS, fitting_any, fitting_at, fives_points, shape_after
from dominoes_env.engine.state import Table
from dominoes_env.engine.streams import below, derive
from dominoes_env.engine.table import choices, fitting_after, playable, seat_after, unseen
from dominoes_env.engine.tiles import HIGH, LOW, MAX_TILES, PIPS, is_double, play_id, suit, tile_of

# CHOOSE[k, n] is n choose k. Master's values stay below 2,000 * CHOOSE[27, 54]: an int64.
CHOOSE = np.array(
    [[comb(n, k) for n in range(MAX_TILES + 1)] for k in range(MAX_TILES + 1)], np.int64
)


@inline
def casual(table: Table, hand: TileSet, key: Key) -> Action:
    plays = playable(table, hand)
    tile = nth(tiles_of(plays), below(key, size(tiles_of(plays))))
    ends = ends_for(plays, tile)
    if has_several(ends):
        return play_id(tile, nth(ends, derive(key, 0) % size(ends)))
    return play_id(tile, lowest(ends))


@outline
def most_points(shape: Shape, tile: TileId) -> int:
    """The most that `tile` could score in Fives if it were played next."""
    most = 0
    for end in range(ENDS):
        if has(fitting_at(shape, end), tile):
            most = max(most, fives_points(shape_after(shape, play_id(tile, end))))
    return most


@outline
def _reply_points(shape: Shape, tiles: TileSet) -> int:
    tiles, total = tiles & fitting_any(shape), 0
    while tiles:
        total += most_points(shape, lowest(tiles))
        tiles = without_lowest(tiles)
    return total


@inline
def smart(table: Table, hand: TileSet) -> Action:
    plays = choices(table, hand)
    best, best_value = 0, -1
    while any_play(plays):
        action, plays = take_play(plays)
        tile = tile_of(action)
        value = 10 * PIPS[tile] + size(without(hand, tile) & fitting_after(table, action))
        if table.fives:
            value += 30 * fives_points(shape_after(table.shape, action))
        if value > best_value:
            best, best_value = action, value
    return best


@inline
def master(table: Table, seat: Seat, hand: TileSet) -> Action:
    hidden = unseen(table, hand)
    follower = seat_after(table, seat, 1)
    candidates, held = hidden & ~table.lacks[follower], natural(table.sizes[follower])
    all_hands = CHOOSE[held, size(candidates)]
    plays = choices(table, hand)
    best, best_value = 0, -(2**63 - 1)
    while any_play(plays):
        action, plays = take_play(plays)
        tile, matching = tile_of(action), fitting_after(table, action)
        rest = without(hand, tile)
        # Only numbers that leave with the tile tell plays apart, so count those and not the rest.
        numbers_lost = size(
            only_if(LOW[tile], rest & suit(LOW[tile]) == 0)
            | only_if(HIGH[tile], rest & suit(HIGH[tile]) == 0)
        )
        tenths = (
            5 * PIPS[tile]
            + 40 * is_double(tile)
            + 10 * size(rest & matching)
            + 20 * (rest & matching != 0)
            - 10 * numbers_lost
            - 3 * size(hidden & matching)
        )
        value = tenths * all_hands + 80 * CHOOSE[held, size(candidates & ~matching)]
        if table.fives:
            shape = shape_after(table.shape, action)
            hands_with_a_tile = CHOOSE[held - 1, size(candidates) - 1]  # `all_hands` * h / N
            value += 10 * fives_points(shape) * all_hands
            value -= 10 * _reply_points(shape, candidates) * hands_with_a_tile
        if value > best_value:
            best, best_value = action, value
    return best
