"""Track the open ends in detail, for rules in which plays score or there is a spinner.

A shape is one integer, so a bot can try a play on it cheaply. It has a byte for each end, with the
number that it shows, how many halves of its tile count, and whether the spinner lies there.
Under other rules the shape stays 0.
"""

from dominoes_env.engine import Action, End, Number, Shape, TileSet
from dominoes_env.engine.tiles import DOWN, HIGH, LEFT, LOW, PIPS, RIGHT, UP, end_of, suit, tile_of
from dominoes_env.jit.bits import lowest, only_if
from dominoes_env.jit.kernel import inline, outline

ENDS = 4
# These bits are in each end's byte. A double counts two halves, and an empty arm none.
_NUMBER, _HALF, _HALVES, _OPEN, _AT_SPINNER = 0x0F, 0x10, 0x30, 0x40, 0x80
# These flags come above the four bytes.
NOTHING_PLAYED = 1 << 32
SPINNER_TO_COME = 1 << 33
LONE_DOUBLE = 1 << 34  # it lies at both ends, and counts once
ARMS_OPEN = _OPEN << 8 * UP
_SIDE_UNCOVERED = _AT_SPINNER << 8 * LEFT | _AT_SPINNER << 8 * RIGHT


@inline
def _end(shape: Shape, end: End) -> int:
    return shape >> 8 * end & 0xFF


@inline
def with_end(shape: Shape, end: End, number: Number, halves: int, at_spinner: bool) -> Shape:
    byte = _OPEN | number | halves * _HALF | at_spinner * _AT_SPINNER
    return shape & ~(0xFF << 8 * end) | byte << 8 * end


@inline
def is_open(shape: Shape, end: End) -> bool:
    return _end(shape, end) & _OPEN != 0


@inline
def number_at(shape: Shape, end: End) -> Number:
    return _end(shape, end) & _NUMBER


@inline
def halves_at(shape: Shape, end: End) -> int:
    return (_end(shape, end) & _HALVES) // _HALF


@inline
def spinner_at(shape: Shape, end: End) -> bool:
    """Say whether a long side of the spinner is still uncovered at `end`."""
    return _end(shape, end) & _AT_SPINNER != 0


@inline
def fitting_at(shape: Shape, end: End) -> TileSet:
    return suit(number_at(shape, end)) * is_open(shape, end)


@outline
def fitting_any(shape: Shape) -> TileSet:
    tiles = 0
    for end in range(ENDS):
        tiles |= fitting_at(shape, end)
    return tiles


@inline
def open_numbers(shape: Shape) -> int:
    numbers = 0
    for end in range(ENDS):
        numbers |= only_if(number_at(shape, end), is_open(shape, end))
    return numbers


@inline
def first_alike(shape: Shape, end: End, plays_score: bool) -> End:
    """Return the first end on which every play has the same effect as on `end`."""
    telling, alike = 0xFF if plays_score else 0xFF & ~_HALVES, 0
    for other in range(ENDS):
        alike |= only_if(other, (_end(shape, other) ^ _end(shape, end)) & telling == 0)
    return lowest(alike)


@outline
def shape_after(shape: Shape, action: Action) -> Shape:
    tile, end = tile_of(action), end_of(action)
    double = LOW[tile] == HIGH[tile]
    halves, spins = 1 + double, double and shape & SPINNER_TO_COME != 0
    if spins:
        shape &= ~SPINNER_TO_COME
    if shape & NOTHING_PLAYED:
        shape = with_end(shape & ~NOTHING_PLAYED, LEFT, LOW[tile], halves, spins)
        return with_end(shape, RIGHT, HIGH[tile], halves, spins) | double * LONE_DOUBLE  # type: ignore[no-any-return]
    covered, was_spinner = number_at(shape, end), spinner_at(shape, end)
    shape = with_end(shape & ~LONE_DOUBLE, end, PIPS[tile] - covered, halves, spins)
    if was_spinner and not shape & _SIDE_UNCOVERED:
        shape = with_end(with_end(shape, UP, covered, 0, False), DOWN, covered, 0, False)
    return shape


@inline
def count_of(shape: Shape) -> int:
    count = 0
    for end in range(ENDS):
        count += number_at(shape, end) * halves_at(shape, end)
    return count // 2 if shape & LONE_DOUBLE else count
