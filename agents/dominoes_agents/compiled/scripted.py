"""Casual, Smart and Master. Their play is frozen: docs/rules.md defines it.

Values are scaled to whole numbers, so that equal plays are exactly equal.
"""

from math import comb

import numpy as np

from dominoes_env.engine.bits import nth, size
from dominoes_env.engine.kernel import inline
from dominoes_env.engine.state import Table
from dominoes_env.engine.streams import below, derive
from dominoes_env.engine.table import choices, ends_after, playable, seat_after, take_play, unseen
from dominoes_env.engine.tiles import DOUBLES, HIGH, LOW, MAX_TILES, PIPS, SUIT, play_id, tile_of

# CHOOSE[k, n] is n choose k. The largest Master value, 520 * CHOOSE[27, 54], fits an int64.
CHOOSE = np.array(
    [[comb(n, k) for n in range(MAX_TILES + 1)] for k in range(MAX_TILES + 1)], np.int64
)


@inline
def casual(table: Table, hand: int, key: int) -> int:
    left, right = playable(table, hand)
    tile = nth(left | right, below(key, size(left | right)))
    if (left & right) >> tile & 1:
        return play_id(tile, derive(key, 0) & 1)
    return play_id(tile, right >> tile & 1)


@inline
def _matching(table: Table, action: int) -> int:
    """The tiles that match either end after a play."""
    made, other = ends_after(table, action)
    tiles: int = SUIT[made] | SUIT[other]
    return tiles


@inline
def smart(table: Table, hand: int) -> int:
    left, right = choices(table, hand)
    best, best_value = 0, -1
    while left | right:
        action, left, right = take_play(left, right)
        tile = tile_of(action)
        value = 10 * PIPS[tile] + size(hand & ~(1 << tile) & _matching(table, action))
        if value > best_value:
            best, best_value = action, value
    return best


@inline
def master(table: Table, seat: int, hand: int) -> int:
    hidden = unseen(table, hand)
    follower = seat_after(table, seat, 1)
    candidates, held = hidden & ~table.lacks[follower], table.sizes[follower]
    all_hands = CHOOSE[held, size(candidates)]
    left, right = choices(table, hand)
    best, best_value = 0, -(2**63 - 1)
    while left | right:
        action, left, right = take_play(left, right)
        tile, matching = tile_of(action), _matching(table, action)
        rest = hand & ~(1 << tile)
        # Only numbers that leave with the tile tell plays apart, so count those and not the rest.
        numbers_lost = size(
            (rest & SUIT[LOW[tile]] == 0) << LOW[tile]
            | (rest & SUIT[HIGH[tile]] == 0) << HIGH[tile]
        )
        tenths = (
            5 * PIPS[tile]
            + 40 * (DOUBLES >> tile & 1)
            + 10 * size(rest & matching)
            + 20 * (rest & matching != 0)
            - 10 * numbers_lost
            - 3 * size(hidden & matching)
        )
        value = tenths * all_hands + 80 * CHOOSE[held, size(candidates & ~matching)]
        if value > best_value:
            best, best_value = action, value
    return best
