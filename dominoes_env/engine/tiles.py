"""Tiles by index, sets of tiles as bit sets, and action ids."""

from collections.abc import Callable

import numpy as np

from dominoes_env.engine.bits import has, highest, lowest, size
from dominoes_env.engine.dtypes import Action, End, Number, TileId, TileSet
from dominoes_env.engine.intrinsics import natural
from dominoes_env.engine.kernel import inline

MAX_NUMBERS = 10  # a double-nine set shows 0 to 9
TILES = tuple((low, high) for high in range(MAX_NUMBERS) for low in range(high + 1))
MAX_TILES = len(TILES)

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
    """The tiles that show `number`."""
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
    """The highest double, or else the tile with most pips, the higher half breaking ties."""
    if tiles & DOUBLES:
        return highest(tiles & DOUBLES)
    best = lowest(tiles)
    while tiles & OUTRANKING[best]:
        best = lowest(tiles & OUTRANKING[best])
    return best
