"""Apply the public half of the rules: find the legal actions, and update the table."""

import numpy as np

from dominoes_env.engine import Action, End, Number, Seat, Shape, TileSet
from dominoes_env.engine.shape import (
    ARMS_OPEN,
    ENDS,
    NOTHING_PLAYED,
    SPINNER_TO_COME,
    first_alike,
    fitting_any,
    number_at,
    open_numbers,
    shape_after,
)
from dominoes_env.engine.state import MAX_SEATS, NO_END, OPENER_ROTATES, WINNER_OPENS, Table
from dominoes_env.engine.tiles import (
    DOWN,
    DRAW,
    HIGH,
    LEFT,
    LOW,
    MAX_NUMBERS,
    OUTRANKING,
    PASS,
    PIPS,
    RIGHT,
    UP,
    Plays,
    any_play,
    best_opener,
    end_of,
    first_play,
    has_play,
    play_id,
    several_plays,
    suit,
    tile_of,
)
from dominoes_env.jit.bits import has, only, only_if, span, without
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline, outline

NO_ACTION = -1


@inline
def on_turn(table: Table) -> Seat:
    return natural(table.turn)


@inline
def seat_after(table: Table, seat: Seat, steps: int) -> Seat:
    """Return the seat `steps` turns later. `steps` must be below the number of players."""
    seat += steps
    return natural(seat - table.players if seat >= table.players else seat)


@inline
def next_to_act(table: Table, seat: Seat, action: Action) -> Seat:
    """Return the seat on turn after `action`. Only a draw keeps the turn."""
    return seat_after(table, seat, action != DRAW)


@inline
def side_of(table: Table, seat: Seat) -> int:
    return seat - table.sides if seat >= table.sides else seat


@inline
def same_side(table: Table, seat: Seat, other: Seat) -> bool:
    return side_of(table, seat) == side_of(table, other)


@inline
def whole_set(table: Table) -> TileSet:
    return span(0, table.tiles)


@inline
def unseen(table: Table, hand: TileSet) -> TileSet:
    """Return the tiles in the other hands and the boneyard."""
    seen = hand
    for seat in range(MAX_SEATS):
        seen |= table.played[seat]
    return whole_set(table) & ~seen


@inline
def action_at(table: Table, turn: int) -> Action:
    """Return an action of the history as a signed integer. It is stored as a byte."""
    return np.int64(table.history[turn])  # type: ignore[return-value]


@inline
def is_empty(table: Table) -> bool:
    """Say whether the round's first tile is still to come."""
    return table.ends[LEFT] == NO_END  # type: ignore[no-any-return]


@inline
def fitting(table: Table) -> TileSet:
    """Return all tiles that match an open end."""
    if table.shape & ARMS_OPEN:
        return fitting_any(table.shape)
    return suit(table.ends[LEFT]) | suit(table.ends[RIGHT])


@inline
def playable(table: Table, hand: TileSet) -> Plays:
    """Return the plays that the seat on turn has with `hand`."""
    if is_empty(table):
        return (only(best_opener(hand)) if table.best_opens else hand), 0, 0, 0
    left, right = hand & suit(table.ends[LEFT]), hand & suit(table.ends[RIGHT])
    if table.shape & ARMS_OPEN:
        return (
            left,
            right,
            hand & suit(number_at(table.shape, UP)),
            hand & suit(number_at(table.shape, DOWN)),
        )
    return left, right, 0, 0


@inline
def choices(table: Table, hand: TileSet) -> Plays:
    """Return the plays as `playable` does, but on only the first of ends that are alike."""
    left, right, up, down = playable(table, hand)
    if table.shape:
        return (
            left,
            0 if has(table.mirrors, RIGHT) else right,
            0 if has(table.mirrors, UP) else up,
            0 if has(table.mirrors, DOWN) else down,
        )
    return left, 0 if table.ends[LEFT] == table.ends[RIGHT] else right, 0, 0


@inline
def as_choice(table: Table, action: Action) -> Action:
    """Return the play among `choices` that has the same effect as a legal play."""
    if table.shape:
        return play_id(tile_of(action), first_alike(table.shape, end_of(action), table.plays_score))
    return play_id(tile_of(action), LEFT) if table.ends[LEFT] == table.ends[RIGHT] else action


@inline
def drawable(table: Table) -> int:
    """Return how many tiles can still be drawn in this round."""
    return max(table.boneyard_size - table.reserve, 0)


@inline
def stuck_action(table: Table) -> Action:
    """Return the action of a seat that has no tile that fits: a draw or a pass."""
    return DRAW if drawable(table) and table.drawn < table.draw_limit else PASS


@inline
def is_blocked(table: Table) -> bool:
    return table.passes == table.players


@inline
def forced_action(table: Table, hand: TileSet) -> Action:
    """Return the seat's only action, or `NO_ACTION` if it has a real choice."""
    plays = choices(table, hand)
    if not any_play(plays):
        return stuck_action(table)
    return NO_ACTION if several_plays(plays) else first_play(plays)


@inline
def is_legal(table: Table, hand: TileSet, action: Action) -> bool:
    plays = playable(table, hand)
    if not any_play(plays):
        return action == stuck_action(table)
    return action > DRAW and tile_of(action) < table.tiles and has_play(plays, action)


@inline
def facing(table: Table, end: End) -> tuple[Number, Number]:
    """Return the number at `end`, and the number at the opposite end."""
    if end >= UP:
        return number_at(table.shape, end), number_at(table.shape, UP + DOWN - end)
    left, right = table.ends[LEFT], table.ends[RIGHT]
    return (right, left) if end else (left, right)


@inline
def ends_after(table: Table, action: Action) -> tuple[Number, Number]:
    """Return the number that a play leaves open, and the number at the opposite end."""
    tile = tile_of(action)
    if is_empty(table):
        return LOW[tile], HIGH[tile]
    covered, other = facing(table, end_of(action))
    return PIPS[tile] - covered, other


@inline
def fitting_after(table: Table, action: Action) -> TileSet:
    """Return all tiles that match an open end after a play."""
    if table.shape:
        return fitting_any(shape_after(table.shape, action))
    made, other = ends_after(table, action)
    return suit(made) | suit(other)


@inline
def first_shape(table: Table) -> Shape:
    if table.spinner:
        return NOTHING_PLAYED | SPINNER_TO_COME
    return NOTHING_PLAYED if table.plays_score else 0


@inline
def opens_with_best(table: Table, after_win: bool) -> bool:
    """Say whether the best tile dealt must open. `after_win` means the last round was won."""
    if table.round == 0:
        return not table.free_first
    return table.opening != OPENER_ROTATES and not (table.opening == WINNER_OPENS and after_win)


@inline
def clear(table: Table, opener: Seat, best_opens: bool) -> None:
    """Reset the table for a round's first tile."""
    table.opener = table.turn = opener
    table.best_opens = best_opens
    table.over = table.blocked = False
    table.passes = table.drawn = table.length = table.mirrors = 0
    table.shape = first_shape(table)
    table.boneyard_size = table.tiles - table.players * table.hand_size
    table.ends[LEFT] = table.ends[RIGHT] = NO_END
    table.sizes.fill(table.hand_size)
    table.may_hold.fill(table.hand_size)
    table.played.fill(0)
    table.lacks.fill(0)
    table.covered.fill(0)
    table.declined.fill(0)


@outline
def _change_shape(table: Table, action: Action) -> Number:
    """Do what `_change_ends` does, for a table with a shape."""
    covered = NO_END if is_empty(table) else number_at(table.shape, end_of(action))
    if not table.drawn:
        passed_over = without(open_numbers(table.shape), max(covered, 0))
        declined = table.declined[on_turn(table)]
        for number in range(MAX_NUMBERS):
            declined[number] += has(passed_over, number)
    take_shape(table, shape_after(table.shape, action))
    return covered


@inline
def _change_ends(table: Table, action: Action) -> Number:
    """Update the ends for a play, and return the number that it covers, or `NO_END`."""
    tile, on_right = tile_of(action), end_of(action) == RIGHT
    left, right = table.ends[LEFT], table.ends[RIGHT]
    if left == NO_END:
        table.ends[LEFT], table.ends[RIGHT] = LOW[tile], HIGH[tile]
        return NO_END
    covered, other = (right, left) if on_right else (left, right)
    made = PIPS[tile] - covered
    table.ends[LEFT], table.ends[RIGHT] = (other, made) if on_right else (made, other)
    table.declined[on_turn(table), natural(other)] += (other != covered) & (not table.drawn)
    return natural(covered)


@inline
def take_shape(table: Table, shape: Shape) -> None:
    """Set the table's shape, and the `ends` and `mirrors` that follow from it."""
    mirrors = 0
    for end in range(ENDS):
        mirrors |= only_if(end, first_alike(shape, end, table.plays_score) != end)
    table.shape, table.mirrors = shape, mirrors
    table.ends[LEFT], table.ends[RIGHT] = number_at(shape, LEFT), number_at(shape, RIGHT)


@inline
def _lay_tile(table: Table, action: Action) -> None:
    seat, tile = on_turn(table), tile_of(action)
    covered = _change_shape(table, action) if table.shape else _change_ends(table, action)
    table.played[seat] |= only(tile)
    table.sizes[seat] -= 1
    if table.drawn:  # the tile came from the boneyard and says nothing of the hand
        return
    low, high = natural(LOW[tile]), natural(HIGH[tile])
    table.may_hold[seat, low] -= 1
    table.may_hold[seat, high] -= low != high
    if covered != NO_END:
        table.covered[seat, natural(covered)] += 1
    elif table.best_opens:
        for anyone in range(MAX_SEATS):
            table.lacks[anyone] = OUTRANKING[tile] & whole_set(table)


@inline
def _note_stuck(table: Table) -> None:
    seat = on_turn(table)
    if table.drawn:  # only now is it public that the drawn tile did not fit, and stays in hand
        table.lacks[seat] = 0
        for number in range(MAX_NUMBERS):
            table.may_hold[seat, number] += 1
    table.lacks[seat] |= fitting(table) & whole_set(table)
    left, right = natural(table.ends[LEFT]), natural(table.ends[RIGHT])
    table.may_hold[seat, left] = table.may_hold[seat, right] = 0
    if table.shape & ARMS_OPEN:
        up, down = facing(table, UP)
        table.may_hold[seat, up] = table.may_hold[seat, down] = 0


@inline
def announce(table: Table, action: Action) -> None:
    """Apply the public effects of a legal action by the seat on turn."""
    table.history[natural(table.length)] = action
    table.length += 1
    if action > DRAW:
        _lay_tile(table, action)
    else:
        _note_stuck(table)
    table.passes = table.passes + 1 if action == PASS else 0
    if action == DRAW:
        table.drawn += 1
        table.sizes[on_turn(table)] += 1
        table.boneyard_size -= 1
    else:
        table.drawn, table.turn = 0, seat_after(table, table.turn, 1)
