"""The public half of the rules: which actions a hand has, and what each does to the table."""

from dominoes_env.engine.bits import lowest, without_lowest
from dominoes_env.engine.kernel import inline
from dominoes_env.engine.state import MAX_SEATS, NO_END, Table
from dominoes_env.engine.tiles import (
    DRAW,
    HIGH,
    LEFT,
    LOW,
    MAX_NUMBERS,
    OUTRANKING,
    PASS,
    PIPS,
    RIGHT,
    SUIT,
    best_opener,
    end_of,
    play_id,
    tile_of,
)

NO_ACTION = -1


@inline
def seat_after(table: Table, seat: int, steps: int) -> int:
    """`steps` is below the number of players, which spares a division."""
    seat += steps
    return seat - table.players if seat >= table.players else seat


@inline
def side_of(table: Table, seat: int) -> int:
    return seat - table.sides if seat >= table.sides else seat


@inline
def whole_set(table: Table) -> int:
    return (1 << table.tiles) - 1


@inline
def unseen(table: Table, hand: int) -> int:
    """The tiles in other hands and the boneyard."""
    seen = hand
    for seat in range(MAX_SEATS):
        seen |= table.played[seat]
    return whole_set(table) & ~seen


@inline
def playable(table: Table, hand: int) -> tuple[int, int]:
    """The tiles that the seat on turn may play on the left, and on the right."""
    if table.ends[LEFT] == NO_END:
        return (1 << best_opener(hand) if table.best_opens else hand), 0
    return hand & SUIT[table.ends[LEFT]], hand & SUIT[table.ends[RIGHT]]


@inline
def choices(table: Table, hand: int) -> tuple[int, int]:
    """`playable` without mirror images: on equal ends, the left plays alone."""
    left, right = playable(table, hand)
    return left, 0 if table.ends[LEFT] == table.ends[RIGHT] else right


@inline
def first_play(left: int, right: int) -> int:
    """The lowest action id among these plays."""
    tile = lowest(left | right)
    return play_id(tile, ~left >> tile & 1)


@inline
def take_play(left: int, right: int) -> tuple[int, int, int]:
    """`first_play` and the plays that remain: a loop over it goes by ascending id."""
    first = (left | right) & -(left | right)
    return first_play(left, right), left & ~first, right & ~(first & ~left)


@inline
def stuck_action(table: Table) -> int:
    """What a seat does when no tile fits."""
    return DRAW if table.draw and table.boneyard_size else PASS


@inline
def forced_action(table: Table, hand: int) -> int:
    """The action of a seat without a real choice, else `NO_ACTION`."""
    left, right = choices(table, hand)
    if not left | right:
        return stuck_action(table)
    if without_lowest(left | right) | (left & right):
        return NO_ACTION
    return first_play(left, right)


@inline
def is_legal(table: Table, hand: int, action: int) -> bool:
    left, right = playable(table, hand)
    if not left | right:
        return action == stuck_action(table)
    if action <= DRAW or tile_of(action) >= table.tiles:
        return False
    return (right if end_of(action) else left) >> tile_of(action) & 1 == 1


@inline
def _facing(table: Table, end: int) -> tuple[int, int]:
    """The number at `end`, and at the other."""
    left, right = table.ends[LEFT], table.ends[RIGHT]
    return (right, left) if end else (left, right)


@inline
def ends_after(table: Table, action: int) -> tuple[int, int]:
    """The end that a play makes, and the other one."""
    tile = tile_of(action)
    if table.ends[LEFT] == NO_END:
        return LOW[tile], HIGH[tile]
    covered, other = _facing(table, end_of(action))
    return PIPS[tile] - covered, other


@inline
def clear(table: Table, opener: int, best_opens: bool) -> None:
    """Ready the table for a round's first tile."""
    table.opener = table.turn = opener
    table.best_opens = best_opens
    table.drew = table.over = table.blocked = False
    table.passes = table.length = 0
    table.boneyard_size = table.tiles - table.players * table.hand_size
    table.ends[LEFT] = table.ends[RIGHT] = NO_END
    table.sizes.fill(table.hand_size)
    table.may_hold.fill(table.hand_size)
    table.played.fill(0)
    table.lacks.fill(0)
    table.covered.fill(0)
    table.declined.fill(0)
    table.history.fill(0)


@inline
def _lay_tile(table: Table, action: int) -> None:
    seat, tile, end = table.turn, tile_of(action), end_of(action)
    covered = _facing(table, end)[0]
    made, other = ends_after(table, action)
    table.ends[LEFT], table.ends[RIGHT] = (other, made) if end else (made, other)
    table.played[seat] |= 1 << tile
    table.sizes[seat] -= 1
    if table.drew:  # the tile came from the boneyard and says nothing of the hand
        return
    table.may_hold[seat, LOW[tile]] -= 1
    table.may_hold[seat, HIGH[tile]] -= LOW[tile] != HIGH[tile]
    if covered != NO_END:
        table.covered[seat, covered] += 1
        table.declined[seat, other] += other != covered
    elif table.best_opens:
        for anyone in range(MAX_SEATS):
            table.lacks[anyone] = OUTRANKING[tile] & whole_set(table)


@inline
def _note_stuck(table: Table) -> None:
    seat, left, right = table.turn, table.ends[LEFT], table.ends[RIGHT]
    if table.drew:  # only now is it public that the drawn tile did not fit, and stays in hand
        table.lacks[seat] = 0
        for number in range(MAX_NUMBERS):
            table.may_hold[seat, number] += 1
    table.lacks[seat] |= (SUIT[left] | SUIT[right]) & whole_set(table)
    table.may_hold[seat, left] = table.may_hold[seat, right] = 0


@inline
def announce(table: Table, action: int) -> None:
    """Make a legal action of the seat on turn public."""
    table.history[table.length] = action
    table.length += 1
    if action > DRAW:
        _lay_tile(table, action)
    else:
        _note_stuck(table)
    table.drew = action == DRAW
    table.passes = table.passes + 1 if action == PASS else 0
    if action == DRAW:
        table.sizes[table.turn] += 1
        table.boneyard_size -= 1
    else:
        table.turn = seat_after(table, table.turn, 1)
