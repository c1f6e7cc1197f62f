"""A set of plays: for each end of the line, the tiles that may go on it.

Only this module and `table.playable` know how many ends that is.
"""

from typing import TypeAlias

from dominoes_env.engine.bits import has, has_several, lowest, nth, only_lowest, size
from dominoes_env.engine.dtypes import Action, End, TileId, TileSet
from dominoes_env.engine.kernel import inline
from dominoes_env.engine.tiles import LEFT, RIGHT, end_of, play_id, tile_of

Plays: TypeAlias = tuple[TileSet, TileSet]


@inline
def tiles_of(plays: Plays) -> TileSet:
    """The tiles that fit any end."""
    return plays[LEFT] | plays[RIGHT]


@inline
def any_play(plays: Plays) -> bool:
    return tiles_of(plays) != 0


@inline
def count_plays(plays: Plays) -> int:
    return size(plays[LEFT]) + size(plays[RIGHT])


@inline
def several_plays(plays: Plays) -> bool:
    return has_several(tiles_of(plays)) | (plays[LEFT] & plays[RIGHT] != 0)


@inline
def has_play(plays: Plays, action: Action) -> bool:
    return has(plays[RIGHT] if end_of(action) else plays[LEFT], tile_of(action))


@inline
def ends_for(plays: Plays, tile: TileId) -> int:
    """The set of ends that `tile` fits."""
    return has(plays[LEFT], tile) << LEFT | has(plays[RIGHT], tile) << RIGHT


@inline
def first_play(plays: Plays) -> Action:
    """The lowest action id among these plays."""
    tile = lowest(tiles_of(plays))
    return play_id(tile, 1 * has(~plays[LEFT], tile))  # RIGHT unless it fits LEFT


@inline
def take_play(plays: Plays) -> tuple[Action, Plays]:
    """`first_play` and the plays that remain: a loop over it goes by ascending id."""
    left, right = plays
    tile = only_lowest(left | right)
    taken_right = tile & ~left
    return first_play(plays), (left & ~tile, right & ~taken_right)


@inline
def nth_play(plays: Plays, n: int) -> Action:
    """Play number `n`, counting end by end."""
    left, right = plays
    end: End = RIGHT if n >= size(left) else LEFT
    return play_id(nth(right if end else left, n - end * size(left)), end)
