"""Deals that fit everything one seat has seen.

A deal puts each tile in a place of the deck: a starting hand, or a position in the boneyard, which
the history says who drew. Plays, passes, draws and the opening leave each tile a set of possible
places, and the fitting deals are exactly the ways to give every tile a place of its own from it.
"""

from typing import Annotated, Protocol, TypeAlias

from dominoes_env.engine.bits import lowest, nth, only, only_if, size, span, without, without_lowest
from dominoes_env.engine.dtypes import (
    Action,
    Array,
    Key,
    Seat,
    TileSet,
    dtype_of,
)
from dominoes_env.engine.intrinsics import copy_record
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.state import PerSeat, Sight, State, Table
from dominoes_env.engine.streams import below, derive
from dominoes_env.engine.table import (
    action_at,
    announce,
    as_choice,
    clear,
    fitting,
    unseen,
    whole_set,
)
from dominoes_env.engine.tiles import (
    DRAW,
    MAX_TILES,
    OUTRANKING,
    best_opener,
    tile_of,
)

Places: TypeAlias = int  # a set of places in the deck
PerTile = Annotated[Array, "i8", MAX_TILES]


class Clue(Protocol):
    """A play by another seat, with all that it knew but its tiles."""

    action: Action
    places: Places  # where the tiles that it had been given come from
    table: Table


class Belief(Protocol):
    clues: int
    tiles: int  # how many are not, and never were, the viewer's
    order: PerTile  # those tiles, the most constrained first
    possible: PerTile  # sets of places
    given: PerSeat  # the places of each seat's tiles, played ones too
    free: Places  # the places that were not the viewer's
    table: Table  # scratch, for going through the round again


CLUE = dtype_of(Clue)
BELIEF = dtype_of(Belief)


@inline
def _rule_out(belief: Belief, tiles: TileSet, places: Places) -> None:
    while tiles:
        belief.possible[lowest(tiles)] &= ~places
        tiles = without_lowest(tiles)


@inline
def line_up(belief: Belief, tiles: TileSet) -> None:
    for room in range(MAX_TILES + 1):
        rest = tiles
        while rest:
            if size(belief.possible[lowest(rest)] & belief.free) == room:
                belief.order[belief.tiles] = lowest(rest)
                belief.tiles += 1
            rest = without_lowest(rest)


@kernel
def form_belief(sight: Sight, belief: Belief, clues: Array, trusted: int) -> None:
    """Go through the round as the seat saw it.

    Only the first `trusted` actions rule tiles out, which lets a caller find the one to blame.
    """
    copy_record(belief.table, sight.table)
    table = belief.table
    clear(table, table.opener, table.best_opens)
    belief.clues = belief.tiles = 0
    for tile in range(table.tiles):
        belief.possible[tile] = whole_set(table)
    for seat in range(table.players):
        belief.given[seat] = span(seat * table.hand_size, table.hand_size)
    begun = sight.table.length > 0
    if table.best_opens and (trusted > 0 if begun else sight.seat == table.opener):
        opening = tile_of(action_at(sight.table, 0)) if begun else best_opener(sight.hand)
        _rule_out(belief, OUTRANKING[opening], span(0, table.players * table.hand_size))
    for turn in range(sight.table.length):
        seat, action = table.turn, action_at(sight.table, turn)
        if action <= DRAW:
            if turn < trusted:
                _rule_out(belief, unseen(table, 0) & fitting(table), belief.given[seat])
            belief.given[seat] |= only_if(table.tiles - table.boneyard_size, action == DRAW)
        else:
            tile = tile_of(action)
            belief.possible[tile] &= belief.given[seat]
            if seat != sight.seat:
                clue = clues[belief.clues]
                clue.action = as_choice(table, action)
                clue.places = belief.given[seat]
                copy_record(clue.table, table)
                belief.clues += 1
                belief.order[belief.tiles] = tile
                belief.tiles += 1
        announce(table, action)
    belief.free = whole_set(table) & ~belief.given[sight.seat]
    line_up(belief, unseen(table, sight.hand))


@inline
def draw_deck(belief: Belief, key: Key, deck: Array) -> float:
    """Put each tile in a random possible place of `deck`, and return that deal's weight.

    The weight is one over the chance of drawing this very deal, so weighted draws are exactly
    uniform over the fitting deals. It is 0 if a tile was left without a place.
    """
    free, weight = belief.free, 1.0
    for i in range(belief.tiles):
        tile = belief.order[i]
        places = belief.possible[tile] & free
        if not places:
            return 0.0
        place = nth(places, below(derive(key, i), size(places)))
        deck[place] = tile
        free = without(free, place)
        weight *= size(places)
    return weight


@inline
def hand_from(deck: Array, places: Places, table: Table, seat: Seat) -> TileSet:
    hand = 0
    while places:
        hand |= only(deck[lowest(places)])
        places = without_lowest(places)
    return hand & ~table.played[seat]  # type: ignore[no-any-return]


@inline
def imagine(sight: Sight, belief: Belief, state: State) -> None:
    """Make `state`, whose deck is drawn, the present position under that deal."""
    copy_record(state.table, sight.table)
    for seat in range(sight.table.players):
        state.hands[seat] = hand_from(state.deck, belief.given[seat], sight.table, seat)
    state.hands[sight.seat] = sight.hand
