"""Work out who probably holds each tile, from the moves that each seat has made.

The `Of...` classes name the reader's inputs in order. Checkpoints depend on these very numbers.
"""

from typing import Annotated, NamedTuple, Protocol

import numpy as np

from dominoes_agents.networks.forward import MAX_ROWS
from dominoes_env.engine import Action, Number, Seat, TileId, TileSet
from dominoes_env.engine.observation import put
from dominoes_env.engine.scoring import most_points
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
    same_side,
    seat_after,
    unseen,
    whole_set,
)
from dominoes_env.engine.tiles import (
    DRAW,
    HIGH,
    LEFT,
    LOW,
    MAX_NUMBERS,
    MAX_TILES,
    OUTRANKING,
    PIPS,
    RIGHT,
    end_of,
    is_double,
    suit,
    tile_of,
)
from dominoes_env.jit.bits import has, highest, lowest, only, only_if, size, without, without_lowest
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import copy_record, natural
from dominoes_env.jit.kernel import inline, outline

_BALANCINGS = 3
_MOST_EVIDENCE = 10.0
_TINY = 1e-9
PerOccasion = Annotated[Array, "i8", MAX_TILES]


class OfHolding(NamedTuple):
    """The reader has a row for each other seat and each tile that it may hold. These begin it."""

    share: float  # the chance that the seat holds the tile, by the rules alone
    oldest: float  # whether the tile might have been in the hand for longest
    pips: float
    is_double: float
    tiles_held: float
    draws: float
    moves_next: float
    is_partner: float
    moved_last: float
    passed_over: float  # how often the tile fitted, and the seat played another
    occasions: float


class OfHalf(NamedTuple):
    """These describe that seat and one of the tile's numbers: the lower, then the higher."""

    value: float
    made: float
    made_last: float
    covered: float
    declined: float
    played: float
    out: float


class OfOccasion(NamedTuple):
    """These describe the last time that the seat passed the tile over, then the time before."""

    happened: float
    extra_pips: float  # beyond those of the tile that was played
    played_double: float
    same_end: float
    answers_to_played: float  # tiles with which the next seat might have gone on
    answers_to_this: float
    draws_since: float
    tiles_held: float
    extra_points: float  # if plays score


READER_INPUTS = len(OfHolding._fields) + 2 * len(OfHalf._fields) + 2 * len(OfOccasion._fields)


class Traces(Protocol):
    """This is what the round's moves reveal. An occasion is a play that may have been a choice."""

    occasions: int  # drawn tiles and required openings are not among them
    open_at: Annotated[Array, "i8", MAX_NUMBERS]  # the set of occasions when the number was open
    chose_at: PerSeat  # the set of the seat's occasions
    draws: PerSeat
    last_made: PerSeat  # the number that the seat's last play left at its end, or `NO_END`
    made: PerSeatAndNumber  # how often it made that end, drawn tiles aside
    # Each tile in a seat's hand has a slot, the oldest first, with the set of tiles that it may be.
    slots: Annotated[Array, "i8", (MAX_SEATS, MAX_TILES)]

    tile: PerOccasion
    covered: PerOccasion  # `NO_END` for an opening
    numbers: PerOccasion  # the set of those that were open
    shape: PerOccasion
    matching: PerOccasion  # the tiles that fitted afterwards
    answers: PerOccasion  # the tiles that the next seat was not known to lack
    held: PerOccasion  # how many tiles the seat had
    draws_before: PerOccasion

    table: Table  # on which the round is replayed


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
def _record_occasion(traces: Traces, action: Action) -> None:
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
                _record_occasion(traces, action)
        announce(table, action)


class Holders(Protocol):
    """A holding is another seat and a tile that it may hold. Rows go by seat, in turn order."""

    rows: int
    first_row: Annotated[Array, "i8", MAX_SEATS + 1]  # by steps from the mover
    tile: Annotated[Array, "i8", MAX_ROWS]
    weight: Annotated[Array, "f8", MAX_ROWS]
    features: Annotated[Array, "f4", (MAX_ROWS, READER_INPUTS)]
    total: Annotated[Array, "f8", MAX_TILES]  # scratch
    # These are indexed by how many steps the seat is from the mover.
    chance: Annotated[Array, "f8", (MAX_SEATS, MAX_TILES)]
    holds: Annotated[Array, "f8", (MAX_SEATS, MAX_NUMBERS)]  # expected tiles with the number
    void: Annotated[Array, "f8", (MAX_SEATS, MAX_NUMBERS)]
    pips: Annotated[Array, "f8", MAX_SEATS]
    certainty: Annotated[Array, "f8", MAX_SEATS]
    traces: Traces


@inline
def _half(table: Table, traces: Traces, them: Seat, number: Number, hidden: TileSet) -> OfHalf:
    return OfHalf(
        value=number * 0.2 - 0.6,
        made=traces.made[them, number] * 1.0,
        made_last=1.0 * (traces.last_made[them] == number),
        covered=table.covered[them, number] * 1.0,
        declined=table.declined[them, number] * 1.0,
        played=size(table.played[them] & suit(number)) * 0.7,
        out=size(hidden & suit(number)) * 0.4 - 1.2,
    )


@inline
def _occasion(table: Table, traces: Traces, them: Seat, tile: TileId, at: int) -> OfOccasion:
    played, low, high = natural(traces.tile[at]), LOW[tile], HIGH[tile]
    on = low if has(traces.numbers[at], low) else high
    left_open = without(traces.numbers[at], on) or traces.numbers[at]
    other = on if traces.covered[at] < 0 else lowest(left_open)
    answers, extra_points = without(without(traces.answers[at], tile), played), 0
    if table.plays_score and traces.covered[at] >= 0:
        shape = traces.shape[at]
        extra_points = most_points(table, shape, tile) - most_points(table, shape, played)
    return OfOccasion(
        happened=1.0,
        extra_pips=(PIPS[tile] - PIPS[played]) * 0.3,
        played_double=1.0 * is_double(played),
        same_end=1.0 * (on == traces.covered[at]),
        answers_to_played=size(answers & traces.matching[at]) * 0.25 - 1.5,
        answers_to_this=size(answers & (suit(low + high - on) | suit(other))) * 0.25 - 1.5,
        draws_since=min(traces.draws[them] - traces.draws_before[at], 4) * 0.7,
        tiles_held=min(traces.held[at], 10) * 0.3 - 1.5,
        extra_points=min(max(extra_points * 0.2, -2.0), 2.0),
    )


@inline
def _spread_slots(holders: Holders, them: Seat, held: int, hidden: TileSet) -> TileSet:
    """Share each slot among the tiles that it might be, in `total`, and return all those tiles."""
    slots, candidates, run = holders.traces.slots[them], 0, 0
    holders.total.fill(0.0)
    for i in range(held):
        run += 1
        if i + 1 == held or slots[i + 1] != slots[i]:
            tiles = slots[i] & hidden
            candidates, share, run = candidates | tiles, run / max(size(tiles), 1), 0
            while tiles:
                holders.total[natural(lowest(tiles))] += share
                tiles = without_lowest(tiles)
    return candidates


@outline
def describe_holdings(table: Table, seat: Seat, hand: TileSet, holders: Holders) -> None:
    """Write the reader's rows, each with the `weight` that the rules alone give it."""
    traces, hidden, rows = holders.traces, unseen(table, hand), 0
    gather_traces(table, traces)
    for steps in range(1, table.players):
        them, holders.first_row[steps] = seat_after(table, seat, steps), rows
        tiles = _spread_slots(holders, them, table.sizes[them], hidden)
        while tiles:
            tile, tiles, row = natural(lowest(tiles)), without_lowest(tiles), natural(rows)
            low, high, out = natural(LOW[tile]), natural(HIGH[tile]), holders.features[row]
            occasions = (traces.open_at[low] | traces.open_at[high]) & traces.chose_at[them]
            holders.tile[row], holders.weight[row], rows = tile, holders.total[tile], rows + 1
            values = OfHolding(
                share=holders.total[tile] * 3 - 1,
                oldest=1.0 * has(traces.slots[them, 0], tile),
                pips=PIPS[tile] * 0.25 - 1.5,
                is_double=1.0 * is_double(tile),
                tiles_held=min(table.sizes[them], 10) * 0.3 - 1.5,
                draws=min(traces.draws[them], 6) * 0.4,
                moves_next=1.0 * (steps == 1),
                is_partner=1.0 * same_side(table, them, seat),
                moved_last=1.0 * (steps == table.players - 1),
                passed_over=size(occasions) * 0.8,
                occasions=size(traces.chose_at[them]) * 0.4 - 1,
            )
            at = put(out, 0, values)
            at = put(out, at, _half(table, traces, them, low, hidden))
            at = put(out, at, _half(table, traces, them, high, hidden))
            for column in range(at, READER_INPUTS):
                out[column] = 0.0
            while occasions and at < READER_INPUTS:
                last = natural(highest(occasions))
                at = put(out, natural(at), _occasion(table, traces, them, tile, last))
                occasions = without(occasions, last)
    holders.rows = holders.first_row[table.players] = rows


@inline
def chance_of_none(holders: Holders, steps: int, held: int, tiles: TileSet) -> float:
    """Return the chance that a seat holds none of `tiles`, lowered as its hand has a fixed size."""
    none, expected = 1.0, 0.0
    while tiles:
        chance = holders.chance[natural(steps), natural(lowest(tiles))]
        tiles = without_lowest(tiles)
        none, expected = none * (1 - chance), expected + chance
    return none * max(1 - expected * expected / (2 * max(held, 1)), 0.0)


@inline
def _balance(table: Table, seat: Seat, hidden: TileSet, holders: Holders) -> None:
    """Rescale the weights, so that each hand has its size and each tile is in one place."""
    weight, total = holders.weight, holders.total
    in_boneyard = table.boneyard_size / max(size(hidden), 1)
    for _ in range(_BALANCINGS):
        total.fill(in_boneyard + _TINY)
        for row in range(holders.rows):
            total[natural(holders.tile[row])] += weight[row]
        unplaced = 1.0 * size(hidden)
        for steps in range(1, table.players):
            first, stop = natural(holders.first_row[steps]), holders.first_row[steps + 1]
            expected = _TINY
            for row in range(first, stop):
                expected += weight[row] / total[natural(holders.tile[row])]
            scale = table.sizes[seat_after(table, seat, steps)] / expected
            for row in range(first, stop):
                weight[row] *= scale
            unplaced -= expected
        in_boneyard *= table.boneyard_size / max(unplaced, _TINY)
    total.fill(in_boneyard + _TINY)
    for row in range(holders.rows):
        total[natural(holders.tile[row])] += weight[row]


@outline
def weigh_holdings(
    table: Table, seat: Seat, hand: TileSet, evidence: Array, holders: Holders
) -> None:
    """Turn the reader's outputs, which are log-odds for each row, into chances."""
    hidden = unseen(table, hand)
    for row in range(holders.rows):
        holders.weight[row] *= np.exp(min(max(evidence[row, 0], -_MOST_EVIDENCE), _MOST_EVIDENCE))
    _balance(table, seat, hidden, holders)
    for steps in range(1, table.players):
        held, pips, squares = table.sizes[seat_after(table, seat, steps)], 0.0, 0.0
        holds, void = holders.holds[steps], holders.void[steps]
        holders.chance[steps].fill(0.0)
        holds.fill(0.0)
        void.fill(1.0)
        for row in range(natural(holders.first_row[steps]), holders.first_row[steps + 1]):
            tile = natural(holders.tile[row])
            chance = holders.weight[row] / holders.total[tile]
            holders.chance[steps, tile] = chance
            pips, squares = pips + chance * PIPS[tile], squares + chance * chance
            low, high = natural(LOW[tile]), natural(HIGH[tile])
            again = chance * (not is_double(tile))  # a double counts once for its number
            holds[low] += chance
            holds[high] += again
            void[low] *= 1 - chance
            void[high] *= 1 - again
        for number in range(MAX_NUMBERS):
            void[number] *= max(1 - holds[number] * holds[number] / (2 * max(held, 1)), 0.0)
        holders.pips[steps], holders.certainty[steps] = pips, squares / max(held, 1)
