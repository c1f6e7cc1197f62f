"""Each play described by the second network: by the score, and by who probably holds what."""

from dominoes_agents.compiled.network.exchanges import describe_exchanges
from dominoes_agents.compiled.network.features import harmful_replies, put
from dominoes_agents.compiled.network.forecast import TILE_WITH, Forecast, go_round
from dominoes_agents.compiled.network.holders import Holders, chance_of_none
from dominoes_agents.compiled.network.second_inputs import OfOutlook, OfReading, OfReply, OfSuit
from dominoes_agents.compiled.scripted import most_points
from dominoes_env.engine.bits import has, has_several, lowest, size, without, without_lowest
from dominoes_env.engine.dtypes import Action, Array, Seat, TileSet
from dominoes_env.engine.intrinsics import natural
from dominoes_env.engine.kernel import inline, outline
from dominoes_env.engine.shape import shape_after
from dominoes_env.engine.state import Table
from dominoes_env.engine.table import (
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
    end_of,
    pips_in,
    suit,
    tile_of,
)

_SUIT_BEFORE_EXCHANGES = len(OfSuit._fields) + len(OfReply._fields)


@inline
def _would_end_match(table: Table, winner: Seat, pips: float) -> float:
    """From -1, if `pips` are far short of what `winner` needs, to 1 if they are well beyond it."""
    return min(max((pips + table.scores[winner] - table.target_score) * 0.06, -1.0), 1.0)


@inline
def _points_in_reply(table: Table, action: Action, tiles: TileSet, chances: Array) -> float:
    shape, total = shape_after(table.shape, action), 0.0
    while tiles:
        total += chances[lowest(tiles)] * most_points(shape, lowest(tiles))
        tiles = without_lowest(tiles)
    return total


@inline
def _own_prospects(table: Table, rest: TileSet, forecast: Forecast) -> tuple[float, float]:
    """The chances that on the mover's next turn no tile fits, and that several do."""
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
    go_round(table, made, other, forecast)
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
        if table.fives:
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
