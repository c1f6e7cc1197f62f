"""Where the played tiles lie in a picture. Lengths are in half tiles, and y runs downwards."""

from collections.abc import Sequence
from typing import NamedTuple

from dominoes_env.actions import Tile

SHORTEST_REACH = 6  # with less, a row of `pinwheel` may have no room for a tile between its turns


class Placed(NamedTuple):
    """A tile by its top left corner, with `halves[0]` at the top or the left."""

    x: float
    y: float
    upright: bool
    halves: Tile

    @property
    def right(self) -> float:
        return self.x + (1 if self.upright else 2)

    @property
    def bottom(self) -> float:
        return self.y + (2 if self.upright else 1)


def snake(line: Sequence[Tile], first: int, row: int) -> list[Placed]:
    """A line with two ends, in rows of `row` squares that are centred on x = 0.

    The opening tile, `line[first]`, keeps its place, so that a video does not jump at every play.
    """
    start = row // 2 - 2 * first
    placed = []
    for index, (left, right) in enumerate(line):
        one, other = _track(start + 2 * index, row), _track(start + 2 * index + 1, row)
        x, y = min(one, other)
        halves = (left, right) if one < other else (right, left)
        placed.append(Placed(x - row / 2, y, one[0] == other[0], halves))
    return placed


def pinwheel(
    line: Sequence[Tile], arms: Sequence[Sequence[Tile]], spinner: Tile, reach: float
) -> list[Placed]:
    """The spinner at the origin, then its left, right, up and down arms, each running outwards.

    No tile lies further than `reach` to either side. Each arm winds in a quarter of its own, so
    none can meet another: left in the upper left, up in the upper right, and so on round.
    """
    hub = line.index(spinner)
    left = [(inner, outer) for outer, inner in reversed(line[:hub])]
    up, down = arms
    return [
        Placed(-0.5, -1, True, spinner),
        *map(_opposite, _arm(left, reach, upright_first=False)),
        *_arm(line[hub + 1 :], reach, upright_first=False),
        *map(_flipped, _arm(up, reach, upright_first=True)),
        *map(_mirrored, _arm(down, reach, upright_first=True)),
    ]


def _track(place: int, row: int) -> tuple[int, int]:
    """Square `place` of an endless snake: `row` squares across, two down, and back again."""
    lap, along = divmod(place, row + 2)
    x = min(along, row - 1)
    return (row - 1 - x if lap % 2 else x), 3 * lap + along - x


def _arm(tiles: Sequence[Tile], reach: float, *, upright_first: bool) -> list[Placed]:
    """An arm in the lower right quarter, which leaves the spinner downwards or to the right."""
    # An arm that leaves downwards starts as if it had just come from the right and had to turn.
    edge, heading, wall = (-0.5, -1, -0.5) if upright_first else (0.5, 1, 1.5)
    middle, bottom, turned = 0.0, 1.0, False
    placed = []
    for inner, outer in tiles:
        across = inner == outer and not turned  # after a turn, flat is crosswise
        ahead = edge + heading * (1 if across else 2)
        turned = ahead > reach if heading > 0 else ahead < wall
        if turned:
            tile = Placed(min(edge, edge - heading), bottom, True, (inner, outer))
            middle, heading = tile.bottom + 0.5, -heading
        else:
            halves = (inner, outer) if heading > 0 else (outer, inner)
            tile = Placed(min(edge, ahead), middle - (1 if across else 0.5), across, halves)
            edge = ahead
        bottom = tile.bottom
        placed.append(tile)
    return placed


def _mirrored(tile: Placed) -> Placed:
    """Left for right."""
    one, other = tile.halves
    return tile._replace(x=-tile.right, halves=(one, other) if tile.upright else (other, one))


def _flipped(tile: Placed) -> Placed:
    """Top for bottom."""
    one, other = tile.halves
    return tile._replace(y=-tile.bottom, halves=(other, one) if tile.upright else (one, other))


def _opposite(tile: Placed) -> Placed:
    return _mirrored(_flipped(tile))
