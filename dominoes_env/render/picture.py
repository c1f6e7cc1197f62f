"""A game as an image, for `render_mode="rgb_array"` and for notebooks."""

import io
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from dominoes_env.actions import Tile, action_name, decode_play
from dominoes_env.engine.tiles import DRAW, LEFT, PASS
from dominoes_env.game import Game
from dominoes_env.view import View

WIDTH, HEIGHT = 960, 704  # multiples of 16, which video encoders take without resizing

_MARGIN = 20
_HEADER = 48
_SEAT_HEIGHT = 64
_LABEL_WIDTH = 150
_OVERSAMPLE = 4  # Pillow draws no smooth edges, so tiles are drawn large and shrunk

_ROOM, _FELT, _PANEL, _BACK = "#0d1f1b", "#17604b", "#17302a", "#5d8277"
_IVORY, _INK, _GOLD, _MUTED = "#f8f2e2", "#1d2a2e", "#f5c85c", "#a9c4ba"

# Where each number's pips lie on a three-by-three grid, counted row by row.
_PIPS = ("", "4", "26", "246", "0268", "02468", "023568", "0234568", "01235678", "012345678")


def draw_game(game: Game) -> NDArray[np.uint8]:
    """The line, the scores and every hand, as an RGB array of shape (HEIGHT, WIDTH, 3)."""
    return _draw(game.view(0), dict(enumerate(game.hands)), game.winner)


def draw_view(view: View) -> NDArray[np.uint8]:
    """The same with the other seats' tiles face down."""
    return _draw(view, {view.seat: view.hand}, None)


def as_png(picture: NDArray[np.uint8]) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), "png")
    return file.getvalue()


def _draw(view: View, hands: Mapping[int, Sequence[Tile]], winner: int | None) -> NDArray[np.uint8]:
    image = Image.new("RGB", (WIDTH, HEIGHT), _ROOM)
    seats_top = HEIGHT - _MARGIN // 2 - view.rules.players * _SEAT_HEIGHT
    _draw_header(image, view, winner)
    _draw_line(image, view, _HEADER, seats_top - 10)
    for seat in range(view.rules.players):
        marked = seat == (view.turn if winner is None else winner)
        _draw_seat(image, view, seat, hands.get(seat), seats_top + seat * _SEAT_HEIGHT, marked)
    return np.array(image)


def _draw_header(image: Image.Image, view: View, winner: int | None) -> None:
    facts = (
        f"{view.rules.name}    Round {view.round + 1}    First to {view.rules.target_score}"
        f"    Boneyard {view.boneyard_size}"
    )
    news = ""
    if winner is not None:
        news = f"Seat {winner} wins the match"
    elif view.history:
        seat, action = view.history[-1]
        news = f"Seat {seat}: {action_name(action)}"
    pen = ImageDraw.Draw(image)
    pen.text((_MARGIN, _HEADER / 2), facts, _IVORY, _font(18), "lm")
    pen.text((WIDTH - _MARGIN, _HEADER / 2), news, _GOLD, _font(18), "rm")


def _draw_seat(
    image: Image.Image, view: View, seat: int, hand: Sequence[Tile] | None, top: int, marked: bool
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


def _draw_line(image: Image.Image, view: View, top: int, bottom: int) -> None:
    ImageDraw.Draw(image).rounded_rectangle((_MARGIN, top, WIDTH - _MARGIN, bottom), 18, _FELT)
    if not view.line:
        return
    # The first tile keeps its place on the track, so that a video does not jump at every play.
    ends = [decode_play(action)[1] for _, action in view.history if action not in (PASS, DRAW)]
    row = 24 if len(view.rules.tiles) <= 28 else 36
    start = row // 2 - 2 * ends[1:].count(LEFT)
    cells = [_track(start + half, row) for half in range(2 * len(view.line))]

    high, low = min(y for _, y in cells), max(y for _, y in cells) + 1
    unit = min((WIDTH - 4 * _MARGIN) // row, (bottom - top - _MARGIN) // (low - high))
    left, up = (WIDTH - row * unit) // 2, (top + bottom - (high + low) * unit) // 2
    for halves, one, other in zip(view.line, cells[::2], cells[1::2], strict=True):
        first, second = halves if one < other else halves[::-1]
        tile = _tile(first, second, unit, upright=one[0] == other[0])
        x, y = min(one, other)
        image.paste(tile, (left + x * unit, up + y * unit), tile)


def _track(place: int, row: int) -> tuple[int, int]:
    """Square `place` of an endless snake: `row` squares across, two down, and back again."""
    lap, along = divmod(place, row + 2)
    x = min(along, row - 1)
    return (row - 1 - x if lap % 2 else x), 3 * lap + along - x


@lru_cache(maxsize=1024)
def _tile(first: int, second: int, unit: int, *, upright: bool) -> Image.Image:
    """A tile whose halves are `unit` pixels square, with `first` at the top or the left."""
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
