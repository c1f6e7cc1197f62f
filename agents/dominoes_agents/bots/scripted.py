"""Casual, Smart and Master. Their play is frozen, and this is its definition.

Casual picks one of its playable tiles at random, all equally likely, and then in the same way one
of the ends that the tile fits.

Smart and Master give each legal play a value and take the highest. Among equal values they take the
lowest action id. Let H be the hand left after the play, E the tiles that would then match an open
end, and U the tiles that the seat has not seen. The value is this weighted sum:

| term                                                                  | Smart | Master |
|-----------------------------------------------------------------------|-------|--------|
| pips on the tile                                                      | 1     | 0.5    |
| tiles in both H and E                                                 | 0.1   | 1      |
| 1 if there is any such tile                                           |       | 2      |
| 1 if the tile is a double                                             |       | 4      |
| different numbers showing in H                                        |       | 1      |
| tiles in both U and E                                                 |       | -0.3   |
| P, the chance that the next seat holds nothing in E                   |       | 8      |
| in Fives, the points that the play scores                             | 3     | 1      |
| in Fives, R, the points that the next seat can expect to have in hand |       | -1     |

For P, Master treats the next seat's h tiles as a uniform draw from U, leaving out the tiles that
the seat is known to lack. If N tiles remain and k of them are in E, then P = C(N - k, h) / C(N, h).
For R, take the most that each of the N tiles could score if it were played next, add those up, and
multiply by h / N. What a seat is known to lack is defined in docs/rules.md.

The code scales values to whole numbers, so that equal plays are exactly equal. Master's stay below
2,000 * CHOOSE[27, 54], which fits an int64.
"""

from dominoes_env.engine import Action, Seat, Shape, TileSet
from dominoes_env.engine.scoring import most_points, points_for_play
from dominoes_env.engine.shape import fitting_any, shape_after
from dominoes_env.engine.state import Table
from dominoes_env.engine.table import choices, fitting_after, playable, seat_after, unseen
from dominoes_env.engine.tiles import (
    CHOOSE,
    HIGH,
    LOW,
    PIPS,
    any_play,
    ends_for,
    is_double,
    play_id,
    suit,
    take_play,
    tile_of,
    tiles_of,
)
from dominoes_env.jit.bits import has_several, lowest, nth, only_if, size, without, without_lowest
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline, outline
from dominoes_env.jit.streams import Key, below, derive


@inline
def casual(table: Table, hand: TileSet, key: Key) -> Action:
    plays = playable(table, hand)
    tile = nth(tiles_of(plays), below(key, size(tiles_of(plays))))
    ends = ends_for(plays, tile)
    if has_several(ends):
        return play_id(tile, nth(ends, derive(key, 0) % size(ends)))
    return play_id(tile, lowest(ends))


@outline
def _reply_points(table: Table, shape: Shape, tiles: TileSet) -> int:
    tiles, total = tiles & fitting_any(shape), 0
    while tiles:
        total += most_points(table, shape, lowest(tiles))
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
        if table.plays_score:
            value += 30 * points_for_play(table, shape_after(table.shape, action))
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
        if table.plays_score:
            shape = shape_after(table.shape, action)
            hands_with_a_tile = CHOOSE[held - 1, size(candidates) - 1]  # `all_hands` * h / N
            value += 10 * points_for_play(table, shape) * all_hands
            value -= 10 * _reply_points(table, shape, candidates) * hands_with_a_tile
        if value > best_value:
            best, best_value = action, value
    return best
