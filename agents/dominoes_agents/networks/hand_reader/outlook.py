"""Describe each play by the scores, by who probably holds what and, in a duel, by the replies.

The `Of...` classes name these inputs in order. Checkpoints depend on these very numbers.
"""

from typing import Annotated, NamedTuple, Protocol

import numpy as np

from dominoes_agents.networks.hand_reader.holders import Holders, chance_of_none
from dominoes_env.engine import Action, Number, Seat, TileSet
from dominoes_env.engine.features import harmful_replies
from dominoes_env.engine.observation import put
from dominoes_env.engine.scoring import most_points
from dominoes_env.engine.shape import shape_after
from dominoes_env.engine.state import MAX_SEATS, Table
from dominoes_env.engine.table import (
    drawable,
    ends_after,
    facing,
    fitting_after,
    is_empty,
    seat_after,
    unseen,
)
from dominoes_env.engine.tiles import (
    HIGH,
    LOW,
    MAX_NUMBERS,
    PIPS,
    TILES,
    end_of,
    pips_in,
    suit,
    tile_of,
)
from dominoes_env.jit.bits import has, has_several, lowest, size, without, without_lowest
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.intrinsics import natural
from dominoes_env.jit.kernel import inline, outline

_MANY = 6  # tiles that fit, beyond which more make no difference
_NUMBERS = range(MAX_NUMBERS)
TILE_WITH = np.array([[TILES.index((min(a, b), max(a, b))) for a in _NUMBERS] for b in _NUMBERS])
_PREFERENCE = np.array([[1 + (a + b) / 6 + 2 * (a == b) for a in _NUMBERS] for b in _NUMBERS])

PerEnds = Annotated[Array, "f4", (MAX_NUMBERS, MAX_NUMBERS)]
PerStepAndEnds = Annotated[Array, "f4", (MAX_SEATS, MAX_NUMBERS, MAX_NUMBERS)]


class OfOutlook(NamedTuple):
    """For each play, the scorer reads the move scorer's inputs and then these."""

    stuck_next_turn: float  # by the forecast
    choice_next_turn: float
    match_chance: float
    opened_round: float
    moves_so_far: float
    own_made: float  # how often the mover has made this end before
    own_other: float
    own_covered: float
    own_last_made_other: float
    pips_would_end_match: float


class OfReading(NamedTuple):
    """Then it reads these for each other seat. They follow from the reader's chances."""

    chance_of_stuck: float
    stuck_in_turn: float  # by the forecast, on the ends that will be there by then
    chance_of_harmless: float
    void_in_made: float
    void_in_other: float
    void_in_covered: float
    holds_made: float  # the expected number of tiles
    holds_other: float
    holds_double_of_made: float
    holds_bridge: float
    pips_behind: float
    certainty: float
    last_made_made: float
    last_made_other: float
    last_made_covered: float
    pips_would_end_match: float
    points_in_reply: float  # if plays score: summed over its tiles


class OfSuit(NamedTuple):
    """The suits layer reads these for each number. The scorer reads the sum of its outputs last."""

    value: float
    held: float
    any_held: float
    double_held: float
    out: float
    is_made: float
    is_other: float
    reached_from_made: float  # the mover holds the tile that leads from that end to this number
    reached_from_other: float
    best_block: float  # the next seat's likeliest void among the ends that the mover makes from it
    open_next_turn: float
    own_made: float
    tiles_left: float
    held_of_made: float
    held_of_other: float


class OfReply(NamedTuple):
    """The suits layer also reads these for each other seat."""

    from_made: float  # the chance that it holds the tile that leads from that end to this number
    from_other: float
    void: float
    holds: float


class OfDuel(NamedTuple):
    """With two seats, the scorer reads these too. Most are chances over the rival's replies."""

    rival_passes: float
    shuts_out: float  # the mover's next play can leave ends that no out tile fits
    nearly_shuts_out: float  # or that at most one fits
    best_block: float  # the rival will hold nothing for the ends that this next play leaves
    own_stuck: float
    own_shut_out: float
    safe_entries: float  # the mover's tiles with a number that is nowhere out
    pips_out_ahead: float
    rival_goes_out: float


class OfExchange(NamedTuple):
    """With two seats, the suits layer reads these for each end's reply that makes its number."""

    chance: float
    own_fitting: float
    narrowest: float  # grows as the mover's next play can leave fewer out tiles that fit
    shuts_out: float
    best_block: float


_SUIT_BEFORE_EXCHANGES = len(OfSuit._fields) + len(OfReply._fields)
# These count the inputs that the scorer and the suits layer get here, by the number of seats.
_OTHERS = np.arange(MAX_SEATS + 1) - 1
OUTLOOK_INPUTS = len(OfOutlook._fields) + _OTHERS * len(OfReading._fields)
OUTLOOK_INPUTS[2] += len(OfDuel._fields)
SUIT_INPUTS = len(OfSuit._fields) + _OTHERS * len(OfReply._fields)
SUIT_INPUTS[2] += 2 * len(OfExchange._fields)


class Forecast(Protocol):
    """This forecasts the ends at the mover's next turn. Steps count the seats from the mover.

    It is a rough guess: each other seat plays a tile that it probably holds, heavy ones and doubles
    first, and no tile is used up. Only two ends are followed.
    """

    rate: PerStepAndEnds  # how readily the seat turns the one number into the other
    stuck: PerStepAndEnds  # the chance that it cannot play on these ends
    per_rate: PerStepAndEnds  # what makes its rates on these ends into chances
    ends: PerEnds  # the chance of each pair, half of it either way round
    moved: PerEnds  # scratch
    stuck_in_turn: Annotated[Array, "f8", MAX_SEATS]


@outline
def prepare_forecast(table: Table, holders: Holders, forecast: Forecast) -> None:
    totals = holders.total
    for steps in range(1, table.players):
        rate, void = forecast.rate[steps], holders.void[steps]
        for a in range(table.numbers):
            total = 1e-9
            for b in range(table.numbers):
                rate[a, b] = holders.chance[steps, natural(TILE_WITH[a, b])] * _PREFERENCE[a, b]
                total += rate[a, b]
            totals[a] = total
        for a in range(table.numbers):
            for b in range(a + 1):
                stuck = void[a] * (1.0 if a == b else void[b])
                per_rate = (1 - stuck) / (totals[a] + totals[b])
                forecast.stuck[steps, a, b] = forecast.stuck[steps, b, a] = stuck
                forecast.per_rate[steps, a, b] = forecast.per_rate[steps, b, a] = per_rate


@outline
def forecast_ends(table: Table, made: Number, other: Number, forecast: Forecast) -> None:
    """Fill `ends` and `stuck_in_turn`, for a play that leaves `made` and `other`."""
    ends, moved = forecast.ends, forecast.moved
    ends.fill(0.0)
    ends[natural(made), natural(other)] += 0.5
    ends[natural(other), natural(made)] += 0.5
    for steps in range(1, table.players):
        rate, stuck = forecast.rate[steps], 0.0
        moved.fill(0.0)
        for a in range(table.numbers):
            for b in range(table.numbers):
                if ends[a, b]:
                    leaving = ends[a, b] * forecast.per_rate[steps, a, b]
                    for number in range(MAX_NUMBERS):
                        moved[a, number] += leaving * rate[b, number]
        for a in range(table.numbers):
            for b in range(table.numbers):
                staying = ends[a, b] * forecast.stuck[steps, a, b]
                ends[a, b], stuck = staying + moved[a, b] + moved[b, a], stuck + staying
        forecast.stuck_in_turn[steps] = stuck


@inline
def _follow_up(
    rest: TileSet, hidden: TileSet, one: Number, other: Number, void: Array
) -> tuple[int, float]:
    """Return the fewest out tiles that fit after a play on `one`, and the likeliest void then."""
    tiles, fewest, likeliest = rest & suit(one), _MANY, 0.0
    while tiles:
        made, tiles = natural(PIPS[natural(lowest(tiles))] - one), without_lowest(tiles)
        fewest = min(fewest, size(hidden & (suit(made) | suit(other))))
        likeliest = max(likeliest, void[made] * (1.0 if made == other else void[natural(other)]))
    return fewest, likeliest


@inline
def _best_follow_up(
    rest: TileSet, hidden: TileSet, one: Number, other: Number, void: Array
) -> tuple[int, float]:
    here = _follow_up(rest, hidden, one, other, void)
    there = _follow_up(rest, hidden, other, one, void)
    return min(here[0], there[0]), max(here[1], there[1])


@outline
def describe_exchanges(
    table: Table,
    rest: TileSet,
    hidden: TileSet,
    ends: tuple[Number, Number],
    holders: Holders,
    out: Array,
    suits: Array,
) -> None:
    """Write `OfDuel` to `out`, and to each row of `suits` the replies that make its number.

    A duel is often decided by shutting the rival out, so that it must draw the whole boneyard.
    """
    chances, void, held = holders.chance[1], holders.void[1], size(hidden) - table.boneyard_size
    matching = hidden & (suit(ends[0]) | suit(ends[1]))
    stuck = chance_of_none(holders, 1, held, matching)
    in_hand, tiles = 0.0, matching
    while tiles:
        in_hand, tiles = in_hand + chances[natural(lowest(tiles))], without_lowest(tiles)
    per_held = (1 - stuck) / max(in_hand, 1e-9)
    per_drawn = stuck * (drawable(table) > 0) / max(size(matching), 1)
    passes = stuck if not drawable(table) or not matching else 0.0
    fewest, likeliest = _best_follow_up(rest, hidden, ends[0], ends[1], void)
    shuts, narrows, blocks = passes * (fewest == 0), passes * (fewest <= 1), passes * likeliest
    own_stuck = own_shut = 0.0
    alone = 0  # the mover's tiles with a number that is nowhere out
    for number in range(table.numbers):
        alone |= rest & suit(number) if hidden & suit(number) == 0 else 0
        at = 0
        for end in range(2):
            tile, kept = natural(TILE_WITH[natural(ends[end]), number]), ends[1 - end]
            chance, fewest, likeliest, fitting = 0.0, _MANY, 0.0, 0
            if has(hidden, tile):
                chance = chances[tile] * per_held + per_drawn
                chance *= 0.5 if number == kept or ends[0] == ends[1] else 1.0  # it fits both ends
                left, fitting = without(hidden, tile), suit(number) | suit(kept)
                fewest, likeliest = _best_follow_up(rest, left, number, kept, void)
                own_shut += chance * ((rest | left) & fitting == 0)
                own_stuck += chance * (rest & fitting == 0)
                shuts, narrows = shuts + chance * (fewest == 0), narrows + chance * (fewest <= 1)
                blocks += chance * likeliest
            exchange = OfExchange(
                chance=chance * 5,
                own_fitting=min(size(rest & fitting), 3) * 0.7,
                narrowest=(_MANY - fewest) * 0.4,
                shuts_out=2.0 * (fewest == 0),
                best_block=likeliest * 2,
            )
            at = put(suits[number], natural(at), exchange)
    duel = OfDuel(
        rival_passes=passes * 2,
        shuts_out=shuts * 4,
        nearly_shuts_out=narrows * 3,
        best_block=blocks * 3,
        own_stuck=own_stuck * 4,
        own_shut_out=own_shut * 5,
        safe_entries=size(alone) * 0.5,
        pips_out_ahead=min((pips_in(hidden) - pips_in(rest)) * 0.025, 2.0),
        rival_goes_out=(1 - stuck) * (held == 1) * 3,
    )
    put(out, 0, duel)


@inline
def _would_end_match(table: Table, winner: Seat, pips: float) -> float:
    """Return from -1, if `pips` are far short of what `winner` needs, to 1 if well beyond it."""
    return min(max((pips + table.scores[winner] - table.target_score) * 0.06, -1.0), 1.0)


@inline
def _points_in_reply(table: Table, action: Action, tiles: TileSet, chances: Array) -> float:
    shape, total = shape_after(table.shape, action), 0.0
    while tiles:
        total += chances[lowest(tiles)] * most_points(table, shape, lowest(tiles))
        tiles = without_lowest(tiles)
    return total


@inline
def _own_prospects(table: Table, rest: TileSet, forecast: Forecast) -> tuple[float, float]:
    """Return the chances that no tile fits on the mover's next turn, and that several do."""
    stuck = several = 0.0
    for a in range(table.numbers):
        for b in range(table.numbers):
            fitting = rest & (suit(a) | suit(b))
            stuck += forecast.ends[a, b] * (fitting == 0)
            several += forecast.ends[a, b] * has_several(fitting)
    return stuck, several


@inline
def _put_suits(
    out: Array,
    table: Table,
    seat: Seat,
    hand: TileSet,
    action: Action,
    holders: Holders,
    forecast: Forecast,
) -> None:
    made, other = ends_after(table, action)
    rest, hidden, blocks = without(hand, tile_of(action)), unseen(table, hand), holders.total
    for number in range(MAX_NUMBERS):
        blocks[number] = 0.0
    tiles = rest
    while tiles:
        tile, tiles = natural(lowest(tiles)), without_lowest(tiles)
        low, high = natural(LOW[tile]), natural(HIGH[tile])
        blocks[low] = max(blocks[low], holders.void[1, high])
        blocks[high] = max(blocks[high], holders.void[1, low])
    for number in range(table.numbers):
        from_made = natural(TILE_WITH[natural(made), number])
        from_other = natural(TILE_WITH[natural(other), number])
        is_open = -forecast.ends[number, number]
        for beside in range(table.numbers):
            is_open += 2 * forecast.ends[number, beside]
        values = OfSuit(
            value=number * 0.3 - 0.9,
            held=size(rest & suit(number)) * 0.8 - 0.8,
            any_held=1.0 * (rest & suit(number) != 0),
            double_held=1.5 * has(rest, TILE_WITH[number, number]),
            out=size(hidden & suit(number)) * 0.4 - 1.2,
            is_made=2.0 * (number == made),
            is_other=2.0 * (number == other),
            reached_from_made=1.5 * has(rest, from_made),
            reached_from_other=1.5 * has(rest, from_other),
            best_block=blocks[number] * 2,
            open_next_turn=is_open * 4 - 1,
            own_made=holders.traces.made[natural(seat), number] * 1.0,
            tiles_left=size(rest) * 0.3 - 1.2,
            held_of_made=min(size(rest & suit(made)), 2) - 1.0,
            held_of_other=min(size(rest & suit(other)), 2) - 1.0,
        )
        at = put(out[number], 0, values)
        for steps in range(1, table.players):
            reply = OfReply(
                from_made=holders.chance[steps, from_made] * 3,
                from_other=holders.chance[steps, from_other] * 3,
                void=holders.void[steps, number] * 2 - 0.6,
                holds=holders.holds[steps, number] * 0.8 - 0.8,
            )
            at = put(out[number], natural(at), reply)


@outline
def describe_outlook(
    table: Table,
    seat: Seat,
    hand: TileSet,
    action: Action,
    match_chance: float,
    holders: Holders,
    forecast: Forecast,
    out: Array,
    suits: Array,
) -> None:
    """Write the play's further inputs to `out`, and a row for each number to `suits`."""
    seat, tile, traces = natural(seat), tile_of(action), holders.traces
    made, other = ends_after(table, action)
    made, other = natural(made), natural(other)
    covered = natural(HIGH[tile] if is_empty(table) else facing(table, end_of(action))[0])
    hidden, pips = unseen(table, hand), pips_in(hand) - PIPS[tile]
    matching = fitting_after(table, action) & hidden
    harmful = harmful_replies(table, without(hand, tile), made, other) & hidden
    forecast_ends(table, made, other, forecast)
    stuck, several = _own_prospects(table, without(hand, tile), forecast)
    outlook = OfOutlook(
        stuck_next_turn=stuck * 4 - 1,
        choice_next_turn=several * 3 - 1.5,
        match_chance=(match_chance * table.sides - 1) * 1.5,
        opened_round=1.0 * (table.opener == seat),
        moves_so_far=(table.tiles - size(hidden) - size(hand)) * 0.15 - 1,
        own_made=traces.made[seat, made] * 1.0,
        own_other=traces.made[seat, other] * 1.0,
        own_covered=traces.made[seat, covered] * 1.0,
        own_last_made_other=1.0 * (traces.last_made[seat] == other),
        pips_would_end_match=_would_end_match(table, seat_after(table, seat, 1), pips),
    )
    at = put(out, 0, outlook)
    for steps in range(1, table.players):
        them, chances, points = seat_after(table, seat, steps), holders.chance[steps], 0.0
        if table.plays_score:
            points = _points_in_reply(table, action, matching, chances)
        reading = OfReading(
            chance_of_stuck=chance_of_none(holders, steps, table.sizes[them], matching) * 3,
            stuck_in_turn=forecast.stuck_in_turn[steps] * 4 - 0.6,
            chance_of_harmless=chance_of_none(holders, steps, table.sizes[them], harmful) * 2,
            void_in_made=holders.void[steps, made] * 2,
            void_in_other=holders.void[steps, other] * 2,
            void_in_covered=holders.void[steps, covered] * 2,
            holds_made=holders.holds[steps, made] * 0.8,
            holds_other=holders.holds[steps, other] * 0.8,
            holds_double_of_made=chances[natural(TILE_WITH[made, made])] * 3,
            holds_bridge=chances[natural(TILE_WITH[made, other])] * 3,
            pips_behind=min(max((holders.pips[steps] - pips) * 0.08, -2.0), 2.0),
            certainty=holders.certainty[steps] * 3 - 1.5,
            last_made_made=1.0 * (traces.last_made[them] == made),
            last_made_other=1.0 * (traces.last_made[them] == other),
            last_made_covered=1.0 * (traces.last_made[them] == covered),
            pips_would_end_match=_would_end_match(table, seat, holders.pips[steps]),
            points_in_reply=points * 0.15,
        )
        at = put(out, natural(at), reading)
    _put_suits(suits, table, seat, hand, action, holders, forecast)
    if table.players == 2:
        rest, further = without(hand, tile), suits[:, _SUIT_BEFORE_EXCHANGES:]
        describe_exchanges(table, rest, hidden, (made, other), holders, out[at:], further)
