"""Whole games that fit a sight, each as likely as any other."""

from dominoes_env.engine.belief import Belief, draw_deck, form_belief, imagine, line_up
from dominoes_env.engine.bits import has
from dominoes_env.engine.dtypes import Array, Key, TileSet
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.state import Sight, State
from dominoes_env.engine.streams import derive, fraction
from dominoes_env.engine.table import action_at, is_empty, whole_set
from dominoes_env.engine.tiles import DRAW, best_opener, tile_of

_PILOT_DEALS = 400  # none is kept until so many would have been, which settles the ceiling
_MOST_MISSES = 20_000_000


@kernel
def find_places(sights: Array, beliefs: Array, clues: Array, trusted: int) -> None:
    """Leave in `possible` the places of every tile, the seat's own too."""
    sight, belief = sights[0], beliefs[0]
    form_belief(sight, belief, clues, trusted)
    own = sight.hand | sight.table.played[sight.seat]
    for tile in range(sight.table.tiles):
        belief.possible[tile] &= ~belief.free if has(own, tile) else belief.free


@inline
def _with_own_tiles(sight: Sight, belief: Belief) -> None:
    """A view does not say which of its tiles the seat drew when, so that is drawn as well."""
    belief.free = whole_set(sight.table)
    for turn in range(sight.table.length):
        action = action_at(sight.table, turn)
        if action > DRAW and has(sight.table.played[sight.seat], tile_of(action)):
            belief.order[belief.tiles] = tile_of(action)
            belief.tiles += 1
    line_up(belief, sight.hand)


@inline
def _opener_is_right(state: State) -> bool:
    """Before a required opening, all that is known is who holds the best tile."""
    table = state.table
    if not (table.best_opens and is_empty(table)):
        return True
    dealt: TileSet = 0
    for seat in range(table.players):
        dealt |= state.hands[seat]
    return has(state.hands[table.opener], best_opener(dealt))


@kernel
def sample_states(sights: Array, beliefs: Array, key: Key, states: Array) -> bool:
    """Fill `states`, after `find_places`. Returns false if no deal that fits turns up.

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
