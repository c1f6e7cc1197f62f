"""A set of plays: for each end of the line, the tiles that may go on it.

Up and down are empty until a spinner opens them.
"""

from typing import TypeAlias

from dominoes_env.engine.bits import has, has_several, lowest, only_if, only_lowest, size
from dominoes_env.engine.dtypes import Action, TileId, TileSet
from dominoes_env.engine.kernel import inline
from dominoes_env.engine.tiles import (
    DOWN,
    FIRST_ARM_ACTION,
    LEFT,
    RIGHT,
    UP,
    end_of,
    tile_of,
)

Plays: TypeAlias = tuple[TileSet, TileSet, TileSet, TileSet]


@inline
def tiles_of(plays: Plays) -> TileSet:
    """The tiles that fit any end."""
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
    """The set of ends that `tile` fits."""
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
    """Within two ends: the lowest play's offset among their ids, and what remains of each."""
    tile = only_lowest(one | other)
    on_other = tile & ~one
    return 2 * lowest(tile) + (on_other != 0), one & ~tile, other & ~on_other


@inline
def take_play(plays: Plays) -> tuple[Action, Plays]:
    """The lowest action id among these plays, and the plays that remain."""
    left, right, up, down = plays
    if not left | right:
        offset, up, down = _take_of_pair(up, down)
        return FIRST_ARM_ACTION + offset, (left, right, up, down)
    offset, left, right = _take_of_pair(left, right)
    return 2 + offset, (left, right, up, down)


@inline
def first_play(plays: Plays) -> Action:
    return take_play(plays)[0]
