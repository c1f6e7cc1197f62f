"""What the order of a round's moves gave away, gathered by going through them again."""

from typing import Annotated, Protocol

from dominoes_env.engine.bits import has, only, only_if
from dominoes_env.engine.dtypes import Action, Array
from dominoes_env.engine.intrinsics import copy_record, natural
from dominoes_env.engine.kernel import inline
from dominoes_env.engine.shape import open_numbers
from dominoes_env.engine.state import MAX_SEATS, NO_END, PerSeat, PerSeatAndNumber, Table
from dominoes_env.engine.table import (
    action_at,
    announce,
    clear,
    ends_after,
    facing,
    fitting,
    fitting_after,
    is_empty,
    on_turn,
    seat_after,
    unseen,
    whole_set,
)
from dominoes_env.engine.tiles import (
    DRAW,
    LEFT,
    MAX_NUMBERS,
    MAX_TILES,
    OUTRANKING,
    RIGHT,
    end_of,
    tile_of,
)

PerOccasion = Annotated[Array, "i8", MAX_TILES]


class Traces(Protocol):
    """An occasion is a play that may have been a choice: no drawn tile or required opening."""

    occasions: int
    open_at: Annotated[Array, "i8", MAX_NUMBERS]  # the set of occasions when the number was open
    chose_at: PerSeat  # the set of the seat's occasions
    draws: PerSeat
    last_made: PerSeat  # the number that the seat's last play left at its end, or `NO_END`
    made: PerSeatAndNumber  # how often it made that end, drawn tiles aside
    # For each tile in the seat's hand, the oldest first: the set of tiles that it might be.
    slots: Annotated[Array, "i8", (MAX_SEATS, MAX_TILES)]

    tile: PerOccasion
    covered: PerOccasion  # `NO_END` for an opening
    numbers: PerOccasion  # the set of those that were open
    shape: PerOccasion
    matching: PerOccasion  # the tiles that fitted afterwards
    answers: PerOccasion  # the tiles that the next seat was not known to lack
    held: PerOccasion  # how many tiles the seat had
    draws_before: PerOccasion

    table: Table  # as it stood, move by move


@inline
def _narrow_slots(traces: Traces, action: Action) -> None:
    table = traces.table
    seat = on_turn(table)
    slots, held = traces.slots[seat], natural(table.sizes[seat])
    if action <= DRAW:
        for i in range(held):
            slots[i] &= ~fitting(table)
        slots[held] = whole_set(table)  # which counts only if a tile is drawn
        traces.draws[seat] += action == DRAW
    elif is_empty(table) and table.best_opens:
        for anyone in range(table.players):
            for i in range(held):
                traces.slots[anyone, i] &= ~OUTRANKING[tile_of(action)]
    elif not table.drawn:
        # Each slot's set lies within the next one's, so taking the oldest rules out no deal.
        taken = False
        for i in range(held - 1):
            taken |= has(slots[i], tile_of(action))
            slots[i] = slots[i + taken]


@inline
def _note_occasion(traces: Traces, action: Action) -> None:
    table, at = traces.table, natural(traces.occasions)
    seat = on_turn(table)
    if is_empty(table):
        numbers = only(MAX_NUMBERS) - 1
    elif table.shape:
        numbers = open_numbers(table.shape)
    else:
        numbers = only(table.ends[LEFT]) | only(table.ends[RIGHT])
    for number in range(MAX_NUMBERS):
        traces.open_at[number] |= only_if(at, has(numbers, number))
    traces.chose_at[seat] |= only(at)
    traces.tile[at], traces.covered[at] = tile_of(action), facing(table, end_of(action))[0]
    traces.numbers[at], traces.shape[at] = numbers, table.shape
    traces.matching[at] = fitting_after(table, action)
    traces.answers[at] = unseen(table, 0) & ~table.lacks[seat_after(table, seat, 1)]
    traces.held[at], traces.draws_before[at] = table.sizes[seat], traces.draws[seat]
    traces.occasions += 1


@inline
def gather_traces(now: Table, traces: Traces) -> None:
    copy_record(traces.table, now)
    table = traces.table
    clear(table, now.opener, now.best_opens)
    traces.occasions = 0
    traces.open_at.fill(0)
    traces.chose_at.fill(0)
    traces.draws.fill(0)
    traces.last_made.fill(NO_END)
    traces.made.fill(0)
    for seat in range(table.players):
        for i in range(table.hand_size):
            traces.slots[seat, i] = whole_set(table)
    for turn in range(now.length):
        seat, action = on_turn(table), action_at(now, turn)
        _narrow_slots(traces, action)
        if action > DRAW:
            made, other = ends_after(table, action)
            traces.last_made[seat] = made
            if not table.drawn and not (is_empty(table) and table.best_opens):
                traces.made[seat, natural(made)] += 1
                traces.made[seat, natural(other)] += is_empty(table)
                _note_occasion(traces, action)
        announce(table, action)
