"""Draw deals that fit everything that one seat has seen.

A deal puts each tile in one place of the deck: in a starting hand or in the boneyard. The history
says who drew from each place. Plays, passes, draws and the opening rule out some places for each
tile. A deal fits exactly when every tile has a place of its own that is not ruled out.
"""

from typing import Annotated, Protocol, TypeAlias

from dominoes_env.engine import Action, Seat, TileSet
from dominoes_env.engine.state import PerSeat, Sight, State, Table
from dominoes_env.engine.table import (
    action_at,
    announce,
    as_choice,
    clear,
    fitting,
    is_empty,
    unseen,
    whole_set,
)
from dominoes_env.engine.tiles import DRAW, MAX_TILES, OUTRANKING, best_opener, tile_of
from dominoes_env.jit.bits import (
    has,
    lowest,
    nth,
    only,
    only_if,
    size,
    span,
    without,
    without_lowest,
)
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import inline, kernel
from dominoes_env.jit.streams import Key, below, derive, fraction

Places: TypeAlias = int  # a set of places in the deck
PerTile = Annotated[Array, "i8", MAX_TILES]


class Clue(Protocol):
    """A clue records another seat's play, and all that it knew then apart from its tiles."""

    action: Action
    places: Places  # where the tiles that it had been given come from
    table: Table


class Belief(Protocol):
    """A belief holds the places of the deck where each tile may lie, as one seat knows them."""

    clues: int
    tiles: int  # how many tiles the viewer has never held
    order: PerTile  # those tiles, the most constrained first
    possible: PerTile  # sets of places
    given: PerSeat  # the places of each seat's tiles, played ones too
    free: Places  # the places that were not the viewer's
    table: Table  # scratch space for replaying the round


CLUE = dtype_of(Clue)
BELIEF = dtype_of(Belief)


@inline
def _rule_out(belief: Belief, tiles: TileSet, places: Places) -> None:
    while tiles:
        belief.possible[lowest(tiles)] &= ~places
        tiles = without_lowest(tiles)


@inline
def line_up(belief: Belief, tiles: TileSet) -> None:
    """Append `tiles` to `belief.order`, starting with those that have the fewest places."""
    for room in range(MAX_TILES + 1):
        rest = tiles
        while rest:
            if size(belief.possible[lowest(rest)] & belief.free) == room:
                belief.order[belief.tiles] = lowest(rest)
                belief.tiles += 1
            rest = without_lowest(rest)


@kernel
def form_belief(sight: Sight, belief: Belief, clues: Array, trusted: int) -> None:
    """Replay the round as the seat saw it, and fill in `belief` and `clues`.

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
    """Return the tiles at `places` of the deck that `seat` has not yet played."""
    hand = 0
    while places:
        hand |= only(deck[lowest(places)])
        places = without_lowest(places)
    return hand & ~table.played[seat]  # type: ignore[no-any-return]


@inline
def imagine(sight: Sight, belief: Belief, state: State) -> None:
    """Set `state` to the present position under the deal that is in `state.deck`."""
    copy_record(state.table, sight.table)
    for seat in range(sight.table.players):
        state.hands[seat] = hand_from(state.deck, belief.given[seat], sight.table, seat)
    state.hands[sight.seat] = sight.hand


_PILOT_DEALS = 400  # this many acceptable deals are discarded first, to find the greatest weight
_MOST_MISSES = 20_000_000


@kernel
def find_places(sights: Array, beliefs: Array, clues: Array, trusted: int) -> None:
    """Set `belief.possible` to the possible places of every tile, the seat's own included."""
    sight, belief = sights[0], beliefs[0]
    form_belief(sight, belief, clues, trusted)
    own = sight.hand | sight.table.played[sight.seat]
    for tile in range(sight.table.tiles):
        belief.possible[tile] &= ~belief.free if has(own, tile) else belief.free


@inline
def _with_own_tiles(sight: Sight, belief: Belief) -> None:
    """Add the seat's own tiles to those to place, as a view does not say which it drew when."""
    belief.free = whole_set(sight.table)
    for turn in range(sight.table.length):
        action = action_at(sight.table, turn)
        if action > DRAW and has(sight.table.played[sight.seat], tile_of(action)):
            belief.order[belief.tiles] = tile_of(action)
            belief.tiles += 1
    line_up(belief, sight.hand)


@inline
def _opener_is_right(state: State) -> bool:
    """Before a required opening, say whether the opener holds the best tile dealt."""
    table = state.table
    if not (table.best_opens and is_empty(table)):
        return True
    dealt: TileSet = 0
    for seat in range(table.players):
        dealt |= state.hands[seat]
    return has(state.hands[table.opener], best_opener(dealt))


@kernel
def sample_states(sights: Array, beliefs: Array, key: Key, states: Array) -> bool:
    """Fill `states` with random deals that fit, or return false. Call `find_places` first.

    This is rejection sampling. Its ceiling is the greatest weight seen, and it starts over if a
    greater one appears, so the only bias is from deals too rare to have turned up at all.
    """
    sight, belief = sights[0], beliefs[0]
    _with_own_tiles(sight, belief)
    ceiling, total, draws, kept, misses = 0.0, 0.0, 0, 0, 0
    while kept < len(states) and misses < _MOST_MISSES:
        state, draw = states[kept], derive(key, draws)
        weight = draw_deck(belief, derive(draw, 0), state.deck)
        draws, total, misses = draws + 1, total + weight, misses + 1
        if weight > ceiling:
            ceiling, kept = weight, 0
        elif total > _PILOT_DEALS * ceiling and weight > ceiling * fraction(derive(draw, 1)):
            imagine(sight, belief, state)
            if _opener_is_right(state):
                state.key, kept, misses = derive(draw, 2), kept + 1, 0
    return kept == len(states)
