"""Number the tiles and the actions, and hold sets of tiles and of plays as bits."""

from collections.abc import Callable
from math import comb
from typing import TypeAlias

import numpy as np

from dominoes_env.engine import Action, End, Number, TileId, TileSet
from dominoes_env.jit.bits import has, has_several, highest, lowest, only_if, only_lowest, size
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline

# For each end, the tiles that may go on it. Up and down are empty until a spinner opens them.
Plays: TypeAlias = tuple[TileSet, TileSet, TileSet, TileSet]

MAX_NUMBERS = 10  # a double-nine set shows 0 to 9
TILES = tuple((low, high) for high in range(MAX_NUMBERS) for low in range(high + 1))
MAX_TILES = len(TILES)
MAX_PLAYS = 56  # any of 54 tiles may open, and networks read rows in pairs

PASS = 0
DRAW = 1
LEFT = 0
RIGHT = 1
UP = 2  # these two open at a spinner
DOWN = 3
FIRST_ARM_ACTION = 2 + 2 * MAX_TILES  # plays up and down come after all on the left and right


def _tiles_where(test: Callable[[tuple[int, int]], bool]) -> TileSet:
    return sum(1 << index for index, tile in enumerate(TILES) if test(tile))


def _opening_rank(tile: tuple[int, int]) -> tuple[bool, int, int]:
    return tile[0] == tile[1], sum(tile), tile[1]


def _showing(number: Number) -> TileSet:
    return _tiles_where(lambda tile: number in tile)


def _outranking(tile: tuple[int, int]) -> TileSet:
    return _tiles_where(lambda other: _opening_rank(other) > _opening_rank(tile))


LOW = np.array([low for low, _ in TILES], np.int64)
HIGH = np.array([high for _, high in TILES], np.int64)
PIPS = LOW + HIGH
DOUBLES = _tiles_where(lambda tile: tile[0] == tile[1])
SUIT = np.array([_showing(number) for number in range(MAX_NUMBERS)], np.int64)
OUTRANKING = np.array([_outranking(tile) for tile in TILES], np.int64)
# CHOOSE[k, n] is how many hands of k tiles can be dealt from n.
CHOOSE = np.array(
    [[comb(n, k) for n in range(MAX_TILES + 1)] for k in range(MAX_TILES + 1)], np.int64
)
# For each binary digit, the tiles whose pips have it set.
_PIP_DIGITS = (PIPS >> np.arange(5)[:, None] & 1) @ (1 << np.arange(MAX_TILES))


@inline
def play_id(tile: TileId, end: End) -> Action:
    if end >= UP:
        return FIRST_ARM_ACTION + 2 * tile + end - UP
    return 2 + 2 * tile + end


@inline
def tile_of(action: Action) -> TileId:
    if action >= FIRST_ARM_ACTION:
        return natural(action - FIRST_ARM_ACTION) >> 1
    return natural(action - 2) >> 1


@inline
def end_of(action: Action) -> End:
    return UP + (action & 1) if action >= FIRST_ARM_ACTION else action & 1


@inline
def suit(number: Number) -> TileSet:
    """Return the tiles that show `number`."""
    return SUIT[natural(number)]  # type: ignore[no-any-return]


@inline
def is_double(tile: TileId) -> bool:
    return has(DOUBLES, tile)


@inline
def pips_in(tiles: TileSet) -> int:
    total = 0
    for digit in range(len(_PIP_DIGITS)):
        total += size(tiles & _PIP_DIGITS[digit]) << digit
    return total


@inline
def best_opener(tiles: TileSet) -> TileId:
    """Return the highest double, or else the tile with most pips and then the higher half."""
    if tiles & DOUBLES:
        return highest(tiles & DOUBLES)
    best = lowest(tiles)
    while tiles & OUTRANKING[best]:
        best = lowest(tiles & OUTRANKING[best])
    return best


@inline
def tiles_of(plays: Plays) -> TileSet:
    """Return the tiles that fit any end."""
    return plays[LEFT] | plays[RIGHT] | plays[UP] | plays[DOWN]


@inline
def any_play(plays: Plays) -> bool:
    return tiles_of(plays) != 0


@inline
def count_plays(plays: Plays) -> int:
    return size(plays[LEFT]) + size(plays[RIGHT]) + size(plays[UP]) + size(plays[DOWN])


@inline
def several_plays(plays: Plays) -> bool:
    left, right, up, down = plays
    if up | down:
        return count_plays(plays) > 1
    return has_several(left | right) | (left & right != 0)


@inline
def ends_for(plays: Plays, tile: TileId) -> int:
    """Return the set of ends that `tile` fits."""
    left, right, up, down = plays
    line = only_if(LEFT, has(left, tile)) | only_if(RIGHT, has(right, tile))
    return line | only_if(UP, has(up, tile)) | only_if(DOWN, has(down, tile))


@inline
def has_play(plays: Plays, action: Action) -> bool:
    if action >= FIRST_ARM_ACTION:
        return has(ends_for(plays, tile_of(action)), end_of(action))
    return has(plays[RIGHT] if end_of(action) else plays[LEFT], tile_of(action))


@inline
def _take_of_pair(one: TileSet, other: TileSet) -> tuple[int, TileSet, TileSet]:
    """Remove the lowest play on two ends. Return its id's offset and the remaining tiles."""
    tile = only_lowest(one | other)
    on_other = tile & ~one
    return 2 * lowest(tile) + (on_other != 0), one & ~tile, other & ~on_other


@inline
def take_play(plays: Plays) -> tuple[Action, Plays]:
    """Return the lowest action id among these plays, and the plays that remain."""
    left, right, up, down = plays
    if not left | right:
        offset, up, down = _take_of_pair(up, down)
        return FIRST_ARM_ACTION + offset, (left, right, up, down)
    offset, left, right = _take_of_pair(left, right)
    return 2 + offset, (left, right, up, down)


@inline
def first_play(plays: Plays) -> Action:
    return take_play(plays)[0]
