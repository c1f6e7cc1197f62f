"""Draw a game as an image, for `render_mode="rgb_array"` and for notebooks.

`snake` and `pinwheel` place the played tiles. Their lengths are in half tiles, and y runs
downwards.
"""

import io
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from dominoes_env.actions import Tile, action_name, decode_play
from dominoes_env.engine.tiles import DRAW, LEFT, PASS
from dominoes_env.positions.view import BareView

WIDTH, HEIGHT = 960, 704  # multiples of 16, which video encoders take without resizing
SHORTEST_REACH = 6  # with less, a row of `pinwheel` may have no room for a tile between its turns

_MARGIN = 20
_HEADER = 48
_SEAT_HEIGHT = 64
_LABEL_WIDTH = 150
_LARGEST_UNIT = 36  # pixels to half a tile
_OVERSAMPLE = 4  # Pillow draws no smooth edges, so tiles are drawn large and shrunk

_ROOM, _FELT, _PANEL, _BACK = "#0d1f1b", "#17604b", "#17302a", "#5d8277"
_IVORY, _INK, _GOLD, _MUTED = "#f8f2e2", "#1d2a2e", "#f5c85c", "#a9c4ba"

# Where each number's pips lie on a three-by-three grid, counted row by row.
_PIPS = ("", "4", "26", "246", "0268", "02468", "023568", "0234568", "01235678", "012345678")


class Placed(NamedTuple):
    """Place a tile by its top left corner, with `halves[0]` at the top or the left."""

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


def as_png(picture: NDArray[np.uint8]) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), "png")
    return file.getvalue()


def draw(
    view: BareView,
    hands: Mapping[int, Sequence[Tile]],
    winner: int | None,
    points: str | None = None,
) -> NDArray[np.uint8]:
    """Return an RGB array of shape (HEIGHT, WIDTH, 3). Hands not in `hands` lie face down."""
    image = Image.new("RGB", (WIDTH, HEIGHT), _ROOM)
    seats_top = HEIGHT - _MARGIN // 2 - view.rules.players * _SEAT_HEIGHT
    _draw_header(image, view, winner)
    _draw_line(image, view, _HEADER, seats_top - 10)
    if points:
        place = WIDTH / 2, seats_top - 22
        ImageDraw.Draw(image).text(
            place, points, _GOLD, _font(15), "mm", stroke_width=3, stroke_fill=_ROOM
        )
    for seat in range(view.rules.players):
        marked = seat == (view.turn if winner is None else winner)
        _draw_seat(image, view, seat, hands.get(seat), seats_top + seat * _SEAT_HEIGHT, marked)
    return np.array(image)


def _draw_header(image: Image.Image, view: BareView, winner: int | None) -> None:
    facts = (
        f"{view.rules.name}    Round {view.round + 1}    First to {view.rules.target_score}"
        f"    Boneyard {view.boneyard_size}"
    )
    if view.count is not None:
        facts += f"    Count {view.count}"
    news = ""
    if view.history:
        seat, action = view.history[-1]
        news = f"Seat {seat}: {action_name(action)}"
        if view.play_points[-1]:
            news += f", scores {view.play_points[-1]}"
    if winner is not None:
        how = f"scores {view.play_points[-1]} and " if view.play_points[-1] else ""
        news = f"Seat {winner} {how}wins the match"
    pen = ImageDraw.Draw(image)
    pen.text((_MARGIN, _HEADER / 2), facts, _IVORY, _font(18), "lm")
    pen.text((WIDTH - _MARGIN, _HEADER / 2), news, _GOLD, _font(18), "rm")


def _draw_seat(
    image: Image.Image,
    view: BareView,
    seat: int,
    hand: Sequence[Tile] | None,
    top: int,
    marked: bool,
) -> None:
    pen = ImageDraw.Draw(image)
    bottom = top + _SEAT_HEIGHT - 8
    box = (_MARGIN, top, WIDTH - _MARGIN, bottom)
    pen.rounded_rectangle(box, 10, _PANEL, _GOLD if marked else None, 2)
    pen.text((_MARGIN + 14, top + 19), f"Seat {seat}", _IVORY, _font(18), "lm")
    pen.text((_MARGIN + 14, top + 40), f"Score {view.scores[seat]}", _MUTED, _font(15), "lm")

    held = view.hand_sizes[seat]
    pitch = min(25, (WIDTH - 2 * _MARGIN - _LABEL_WIDTH - 8) // max(held, 1))
    for place in range(held):
        left, up = _MARGIN + _LABEL_WIDTH + place * pitch, (top + bottom) // 2 - pitch + 3
        if hand is None:
            pen.rounded_rectangle(
                (left + 1, up + 1, left + pitch - 4, up + 2 * pitch - 6), 3, _BACK
            )
        else:
            tile = _tile(hand[place][1], hand[place][0], pitch - 2, upright=True)
            image.paste(tile, (left, up), tile)


def _draw_line(image: Image.Image, view: BareView, top: int, bottom: int) -> None:
    ImageDraw.Draw(image).rounded_rectangle((_MARGIN, top, WIDTH - _MARGIN, bottom), 18, _FELT)
    if not view.line:
        return
    unit, placed = _fit(view, WIDTH - 4 * _MARGIN, bottom - top - _MARGIN)
    high, low = _extent(placed)
    up = (top + bottom - (high + low) * unit) // 2
    for x, y, upright, halves in placed:
        tile = _tile(*halves, unit, upright=upright)
        image.paste(tile, (int(WIDTH // 2 + x * unit), int(up + y * unit)), tile)


def _fit(view: BareView, width: int, height: int) -> tuple[int, list[Placed]]:
    """Return the most pixels for half a tile that the area allows, and where the tiles lie."""
    if view.spinner is None:
        ends = [decode_play(action)[1] for _, action in view.history if action not in (PASS, DRAW)]
        row = 24 if len(view.rules.tiles) <= 28 else 36
        placed = snake(view.line, ends[1:].count(LEFT), row)
        high, low = _extent(placed)
        return min(width // row, int(height / (low - high))), placed
    for unit in range(min(_LARGEST_UNIT, width // (2 * SHORTEST_REACH)), 0, -1):
        placed = pinwheel(view.line, view.arms, view.spinner, width / unit / 2)
        high, low = _extent(placed)
        if (low - high) * unit <= height:
            break
    return unit, placed


def _extent(placed: Sequence[Placed]) -> tuple[float, float]:
    return min(tile.y for tile in placed), max(tile.bottom for tile in placed)


@lru_cache(maxsize=1024)
def _tile(first: int, second: int, unit: int, *, upright: bool) -> Image.Image:
    """Draw a tile whose halves are `unit` pixels square, with `first` at the top or the left."""
    side = unit * _OVERSAMPLE
    image = Image.new("RGBA", (side, 2 * side))
    pen = ImageDraw.Draw(image)
    gap, radius = 0.03 * side, 0.085 * side
    pen.rounded_rectangle((gap, gap, side - gap, 2 * side - gap), side // 7, _IVORY)
    pen.line((0.15 * side, side, 0.85 * side, side), "#9c937c", side // 24)
    for half, number in enumerate((first, second)):
        for spot in _PIPS[number]:
            down, across = divmod(int(spot), 3)
            x, y = (0.26 + 0.24 * across) * side, (half + 0.26 + 0.24 * down) * side
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), _INK)
    image = image.resize((unit, 2 * unit), Image.Resampling.LANCZOS)
    return image if upright else image.transpose(Image.Transpose.ROTATE_90)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def snake(line: Sequence[Tile], first: int, row: int) -> list[Placed]:
    """Place a line with two ends in winding rows of `row` squares, centred on x = 0.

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
    """Place the spinner at the origin, and then its left, right, up and down arms outwards.

    No tile lies further than `reach` to either side. Each arm winds in a quarter of its own, so
    none can meet another: left in the upper left, up in the upper right, and so on round.
    """
    hub = line.index(spinner)
    left = [(inner, outer) for outer, inner in reversed(line[:hub])]
    up, down = arms
    return [
        Placed(-0.5, -1, True, spinner),
        *(_mirrored(_flipped(tile)) for tile in _arm(left, reach, upright_first=False)),
        *_arm(line[hub + 1 :], reach, upright_first=False),
        *map(_flipped, _arm(up, reach, upright_first=True)),
        *map(_mirrored, _arm(down, reach, upright_first=True)),
    ]


def _track(place: int, row: int) -> tuple[int, int]:
    """Return (x, y) of square `place` on a path that runs `row` across, two down, and back."""
    lap, along = divmod(place, row + 2)
    x = min(along, row - 1)
    return (row - 1 - x if lap % 2 else x), 3 * lap + along - x


def _arm(tiles: Sequence[Tile], reach: float, *, upright_first: bool) -> list[Placed]:
    """Place an arm in the lower right quarter. It leaves the spinner downwards or to the right."""
    # An arm that leaves downwards starts as if it had just come from the right and had to turn.
    edge, heading, wall = (-0.5, -1, -0.5) if upright_first else (0.5, 1, 1.5)
    middle, bottom, turned = 0.0, 1.0, False
    placed = []
    for inner, outer in tiles:
        across = inner == outer and not turned  # after a turn, a flat double is already crosswise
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
    """Reflect a tile from left to right."""
    one, other = tile.halves
    return tile._replace(x=-tile.right, halves=(one, other) if tile.upright else (other, one))


def _flipped(tile: Placed) -> Placed:
    """Reflect a tile from top to bottom."""
    one, other = tile.halves
    return tile._replace(y=-tile.bottom, halves=(other, one) if tile.upright else (one, other))
