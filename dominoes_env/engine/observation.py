"""Write and read the plain observation vector, and write the action mask.

`sections` names the parts; `encode` writes them in that order and `decode` reads them back.
Per-seat parts start with the observer and follow the turns. Every entry lies in [0, 1].
"""

from dominoes_env.engine import Seat, TileSet
from dominoes_env.engine.shape import (
    ARMS_OPEN,
    ENDS,
    LONE_DOUBLE,
    NOTHING_PLAYED,
    SPINNER_TO_COME,
    count_of,
    halves_at,
    number_at,
    spinner_at,
    with_end,
)
from dominoes_env.engine.state import NO_END, Table
from dominoes_env.engine.table import (
    playable,
    seat_after,
    stuck_action,
    take_shape,
    unseen,
    whole_set,
)
from dominoes_env.engine.tiles import DOWN, LEFT, PASS, RIGHT, TILES, UP, any_play, take_play
from dominoes_env.jit.bits import lowest, only, only_if, size
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import (
    BITS_AT_ONCE,
    COUNTS_AT_ONCE,
    call_at,
    natural,
    store_bits,
    store_counts,
)
from dominoes_env.jit.kernel import inline, kernel, outline, splice

PLAIN = 0  # in place of the address of another encoding's kernel
VERSION = 1
WITH_SHAPE = 2  # for Fives and spinners: the parts of version 1, and then more


def sections(players: int, numbers: int, with_shape: bool) -> dict[str, list[str]]:
    """Return the vector's parts in order, each with a label for every entry."""
    digits = [str(number) for number in range(numbers)]
    tiles = [f"{low}-{high}" for low, high in TILES if high < numbers]
    seats = ["self", *(f"seat+{steps}" for steps in range(1, players))]
    first = {
        "hand": tiles,
        "played": _pairs(seats, tiles),
        "lacks": _pairs(seats[1:], tiles),
        "ends": _pairs(["left", "right"], digits),
        "turn": seats,
        "opener": seats,
        "leader": seats,
        "may_hold": _pairs(seats, digits),
        "covered": _pairs(seats, digits),
        "declined": _pairs(seats, digits),
        "hand_sizes": seats,
        "scores": seats,
        "boneyard_size": [""],
    }
    more = {
        "arms": _pairs(["up", "down"], digits),
        "halves": ["left", "right", "up", "down"],
        "at_spinner": ["left", "right"],
        "spinner_to_come": [""],
        "count": [""],
        "count_mod_5": list("01234"),
    }
    return first | more if with_shape else first


def _pairs(groups: list[str], labels: list[str]) -> list[str]:
    return [f"{group}.{label}" for group in groups for label in labels]


@inline
def put(out: Array, at: int, values: tuple[float, ...]) -> int:
    """Write `values` to `out` from index `at`, and return the next index."""
    for i in range(len(values)):
        out[at + i] = values[i]
    return at + len(values)


# These two write past the end of their part. The later parts overwrite that, and even with the
# smallest set they are long enough to contain it.
@inline
def _put_set(out: Array, at: int, members: int, width: int) -> int:
    store_bits(out, at, members)
    if width > BITS_AT_ONCE:
        store_bits(out, at + BITS_AT_ONCE, members >> BITS_AT_ONCE)
    return at + width


@inline
def _put_counts(out: Array, at: int, counts: Array, most: int, numbers: int) -> int:
    store_counts(out, at, counts, 0, most, 1 / numbers)
    rest = numbers - COUNTS_AT_ONCE
    if rest > 0:
        store_counts(out, at + rest, counts, rest, most, 1 / numbers)
    return at + numbers


@inline
def _seat_bit(table: Table, seat: Seat, other: Seat) -> int:
    return only(other - seat if other >= seat else other - seat + table.players)


@outline
def _put_shape(table: Table, out: Array) -> None:
    shape, numbers, count = table.shape, table.numbers, count_of(table.shape)
    out[: 2 * numbers] = 0.0
    if shape & ARMS_OPEN:
        out[number_at(shape, UP)] = out[numbers + number_at(shape, DOWN)] = 1.0
    at = 2 * numbers
    for end in range(ENDS):
        out[at + end] = halves_at(shape, end) / 2
    at += ENDS
    out[at], out[at + 1] = spinner_at(shape, LEFT), spinner_at(shape, RIGHT)
    out[at + 2] = shape & SPINNER_TO_COME != 0
    out[at + 3] = count / (2 * ENDS * numbers)
    for remainder in range(5):
        out[at + 4 + remainder] = count % 5 == remainder


@kernel
def encode(table: Table, seat: Seat, hand: TileSet, out: Array) -> None:
    players, numbers, tiles = natural(table.players), natural(table.numbers), natural(table.tiles)
    at = _put_set(out, 0, hand, tiles)
    for k in range(players):
        at = _put_set(out, at, table.played[seat_after(table, seat, k)], tiles)
    for k in range(1, players):
        at = _put_set(out, at, table.lacks[seat_after(table, seat, k)], tiles)
    left, right = table.ends[LEFT], table.ends[RIGHT]
    ends = 0 if left == NO_END else only(left) | only(numbers + right)
    roles = (
        _seat_bit(table, seat, table.turn)
        | _seat_bit(table, seat, table.opener) << players
        | _seat_bit(table, seat, table.leader) << 2 * players
    )
    at = _put_set(out, at, ends | roles << 2 * numbers, 2 * numbers + 3 * players)
    for k in range(players):
        other = seat_after(table, seat, k)
        at = _put_counts(out, at, table.may_hold[other], min(table.sizes[other], numbers), numbers)
    for k in range(players):
        at = _put_counts(out, at, table.covered[seat_after(table, seat, k)], numbers, numbers)
    for k in range(players):
        at = _put_counts(out, at, table.declined[seat_after(table, seat, k)], numbers, numbers)
    for k in range(players):
        other = seat_after(table, seat, k)
        out[natural(at + k)] = table.sizes[other] / tiles
        out[natural(at + players + k)] = min(table.scores[other] / table.target_score, 1.0)
    out[at + 2 * players] = table.boneyard_size / tiles
    if table.shape:
        _put_shape(table, out[at + 2 * players + 1 :])


@inline
def _get_set(vector: Array, at: int, width: int) -> int:
    members, part = 0, vector[at:]
    for i in range(width):
        members |= only_if(i, part[i] > 0.5)
    return members


@inline
def _get_count(entry: float, scale: int) -> int:
    """Read a scaled count. It is clipped to 0 to `scale`, as counts are used as indices."""
    return int(min(entry, 1.0) * scale + 0.5) if entry > 0 else 0


@inline
def _get_shape(part: Array, table: Table) -> None:
    numbers, laid = table.numbers, size(whole_set(table) & ~unseen(table, 0))
    at = 2 * numbers + ENDS
    shape = SPINNER_TO_COME if table.spinner and part[at + 2] > 0.5 else 0
    if table.ends[LEFT] == NO_END:
        table.shape, table.mirrors = shape | NOTHING_PLAYED, 0
        return
    for end in range(2):
        halves = _get_count(part[2 * numbers + end], 2)
        at_spinner = table.spinner and part[at + end] > 0.5
        shape = with_end(shape, end, max(table.ends[end], 0), halves, at_spinner)
        arm, halves = _get_set(part, end * numbers, numbers), _get_count(part[at - 2 + end], 2)
        if arm and table.spinner:
            shape = with_end(shape, UP + end, lowest(arm), halves, False)
    take_shape(table, shape | LONE_DOUBLE if laid == 1 and halves_at(shape, LEFT) == 2 else shape)


@inline
def decode(vector: Array, table: Table) -> TileSet:
    """Fill `table`, whose rules are set, with the observer as seat 0, and return the hand.

    The table has no history or turn, so it is enough to rate plays but not to continue the game.
    """
    players, numbers, tiles = table.players, table.numbers, table.tiles
    for seat in range(players):
        table.played[seat] = _get_set(vector, (1 + seat) * tiles, tiles)
    for seat in range(1, players):
        table.lacks[seat] = _get_set(vector, (players + seat) * tiles, tiles)
    at = 2 * players * tiles
    table.ends[LEFT] = table.ends[RIGHT] = NO_END
    for end in range(2):
        for number in range(numbers):
            if vector[at + end * numbers + number] > 0.5:
                table.ends[end] = number
    if table.ends[RIGHT] == NO_END:  # only in a made-up vector; NO_END must not become an index
        table.ends[LEFT] = NO_END
    at += 2 * numbers + 3 * players
    per_number = players * numbers
    for seat in range(players):
        for number in range(numbers):
            here = at + seat * numbers + number
            table.may_hold[seat, number] = _get_count(vector[here], numbers)
            table.covered[seat, number] = _get_count(vector[here + per_number], numbers)
            table.declined[seat, number] = _get_count(vector[here + 2 * per_number], numbers)
        here = at + 3 * per_number + seat
        table.sizes[seat] = _get_count(vector[here], tiles)
        table.scores[seat] = _get_count(vector[here + players], table.target_score)
    table.boneyard_size = _get_count(vector[at + 3 * per_number + 2 * players], tiles)
    if table.plays_score or table.spinner:
        _get_shape(vector[at + 3 * per_number + 2 * players + 1 :], table)
    return _get_set(vector, 0, tiles)


@inline
def mark_legal(table: Table, seat: Seat, hand: TileSet, mask: Array) -> None:
    """Set the seat's legal actions in a zeroed `mask`.

    Once play is over the mask allows a pass, since samplers fail on an empty one.
    """
    if table.over:
        mask[PASS] = 1
    elif seat == table.turn:
        plays = playable(table, hand)
        if not any_play(plays):
            mask[stuck_action(table)] = 1
        while any_play(plays):
            action, plays = take_play(plays)
            mask[natural(action)] = 1


@splice
def write_observation(
    encoder: int, table: Table, seat: Seat, hand: TileSet, vector: Array, mask: Array, listed: Array
) -> None:
    """Fill `vector` and a zeroed `mask`. `encoder` is `PLAIN` or the address of `encode_moves`."""
    if encoder == PLAIN:
        encode(table, seat, hand, vector)
        mark_legal(table, seat, hand, mask)
    else:
        call_at(encoder, (table, seat, hand, vector, mask, listed))
