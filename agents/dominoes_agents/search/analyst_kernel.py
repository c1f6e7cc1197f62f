"""Walk through the deals that fit a view, and play out every choice on each.

A deal is weighted by how likely it makes the other seats' plays. Late in a round of four, hardly
one deal in a thousand explains them well, so the walk changes a deal step by step, by the
Metropolis-Hastings rule. A step proposes a whole new deal, which is often accepted in a duel, and
then some swaps of two tiles, which keep the walk moving in larger games.

Each other seat plays in one of three styles, and which one is unknown: like the quick network, like
Master, or at random. The last keeps a weak player's moves from being taken as evidence.
"""

from typing import Annotated, Protocol

from dominoes_agents.bots.scripted import master
from dominoes_agents.bots.seats import Bots, Packed, unpacked
from dominoes_agents.chances import Formula, match_chance
from dominoes_agents.networks.forward import best_of, chance_of_action, score_plays
from dominoes_agents.search.exact import wins_at_once
from dominoes_env.engine import Action, Seat, TileSet
from dominoes_env.engine.belief import (
    Belief,
    Clue,
    PerTile,
    draw_deck,
    form_belief,
    hand_from,
    imagine,
)
from dominoes_env.engine.play import play
from dominoes_env.engine.state import MAX_SEATS, Sight, State
from dominoes_env.engine.table import NO_ACTION, choices, forced_action
from dominoes_env.engine.tiles import MAX_TILES, count_plays
from dominoes_env.jit.bits import has, lowest, only, size, without, without_lowest
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import inline, kernel, outline
from dominoes_env.jit.streams import Key, below, derive, fraction

_LIKE_NETWORK, _LIKE_MASTER, _LIKE_CHANCE = 0.45, 0.2, 0.35  # the styles' chances at first
_SHARPNESS = 1.7  # the network's scores times this are the logits of its style
_NETWORK_LAPSE, _MASTER_LAPSE = 0.1, 0.04  # how often a seat of that style plays at random
_SWAPS = 3  # proposed in a step
_STEPS_PER_CLUE = 2  # steps of burn-in, which are taken before the first deal counts
_MOST_MISSES = 1_000_000  # draws without one deal that fits, before giving up

PerSeatChance = Annotated[Array, "f8", MAX_SEATS]


class Walk(Protocol):
    formula: Formula
    held: Annotated[Array, "f8", (MAX_SEATS, MAX_TILES)]  # how many deals gave a seat each tile
    likelihoods: PerSeatChance  # of each seat's plays, under the present deal
    proposed: PerSeatChance  # the same under `deck`
    deck: Annotated[Array, "i1", MAX_TILES]  # the proposed deal
    places: PerTile  # where the present deal has each tile
    belief: Belief
    state: State  # the present deal
    branch: State


WALK = dtype_of(Walk)


@inline
def _network_chance(clue: Clue, hand: TileSet, bots: Bots) -> float:
    kinds, weights, scratch = bots
    plays = score_plays(kinds[0].network, weights, clue.table, clue.table.turn, hand, scratch)
    for i in range(plays):
        scratch.scores[i] *= _SHARPNESS
    return chance_of_action(scratch, plays, clue.action)


@outline
def _likelihood(walk: Walk, clues: Array, seat: Seat, needed: float, bots: Bots) -> float:
    """Return the chance of the seat's plays under the proposed deal, or 0 if below `needed`."""
    network, scripted, at_random = _LIKE_NETWORK, _LIKE_MASTER, _LIKE_CHANCE
    for i in range(walk.belief.clues):
        clue = clues[i]
        if clue.table.turn != seat:
            continue
        hand = hand_from(walk.deck, clue.places, clue.table, seat)
        plays = count_plays(choices(clue.table, hand))
        if plays > 1:
            as_network = _network_chance(clue, hand, bots)
            as_master = master(clue.table, seat, hand) == clue.action
            network *= (1 - _NETWORK_LAPSE) * as_network + _NETWORK_LAPSE / plays
            scripted *= (1 - _MASTER_LAPSE) * as_master + _MASTER_LAPSE / plays
            at_random /= plays
            if network + scripted + at_random < needed:
                return 0.0
    return network + scripted + at_random


@outline
def _consider(walk: Walk, clues: Array, changed: int, bar: float, bots: Bots) -> None:
    """Accept the proposed deal, which differs in the places `changed`, if `bar` times as likely."""
    table, given = walk.state.table, walk.belief.given
    for seat in range(table.players):
        bar *= walk.likelihoods[seat] if given[seat] & changed else 1.0
    for seat in range(table.players):
        walk.proposed[seat] = walk.likelihoods[seat]
        if given[seat] & changed:
            walk.proposed[seat] = _likelihood(walk, clues, seat, bar, bots)
            if walk.proposed[seat] <= bar:
                return
            bar /= walk.proposed[seat]
    for seat in range(table.players):
        walk.likelihoods[seat] = walk.proposed[seat]
    while changed:
        place, changed = lowest(changed), without_lowest(changed)
        walk.state.deck[place], walk.places[walk.deck[place]] = walk.deck[place], place


@inline
def _present_weight(walk: Walk) -> float:
    """Return the weight that `draw_deck` would have given the present deal."""
    belief = walk.belief
    free, weight = belief.free, 1.0
    for i in range(belief.tiles):
        weight *= size(belief.possible[belief.order[i]] & free)
        free = without(free, walk.places[belief.order[i]])
    return weight


@outline
def _step(walk: Walk, clues: Array, key: Key, bots: Bots) -> None:
    belief = walk.belief
    weight = draw_deck(belief, derive(key, 0), walk.deck)
    if weight:
        bar = fraction(derive(key, 1)) * _present_weight(walk) / weight
        _consider(walk, clues, belief.free, bar, bots)
    hidden = belief.tiles - belief.clues  # the tiles that were played come first in its order
    table = walk.state.table
    drawn = table.tiles - table.boneyard_size > table.players * table.hand_size
    first = 0 if drawn else belief.clues  # a played tile may have been dealt, or drawn
    for swap in range(_SWAPS):
        swap_key = derive(key, 2 + swap)
        one = belief.order[belief.clues + below(derive(swap_key, 0), hidden)]
        other = belief.order[first + below(derive(swap_key, 1), belief.tiles - first)]
        here, there = walk.places[one], walk.places[other]
        if one != other and has(belief.possible[one], there) and has(belief.possible[other], here):
            for place in range(MAX_TILES):
                walk.deck[place] = walk.state.deck[place]
            walk.deck[here], walk.deck[there] = other, one
            _consider(walk, clues, only(here) | only(there), fraction(derive(swap_key, 2)), bots)


@inline
def _shuffle_boneyard(walk: Walk, key: Key) -> None:
    """Shuffle the boneyard. No play depends on its order, so every step may change it."""
    deck, table = walk.state.deck, walk.state.table
    first = table.tiles - table.boneyard_size
    for place in range(first, table.tiles):
        other = first + below(derive(key, place), place - first + 1)
        deck[place], deck[other] = deck[other], deck[place]
        walk.places[deck[place]], walk.places[deck[other]] = place, other


@inline
def _playout_action(state: State, bots: Bots) -> Action:
    """Return a play that wins the match, which the network cannot see, or else its best move."""
    kinds, weights, scratch = bots
    table, hand = state.table, state.hands[state.table.turn]
    action = forced_action(table, hand)
    if action != NO_ACTION:
        return action
    plays = score_plays(kinds[0].network, weights, table, table.turn, hand, scratch)
    best = best_of(scratch.scores[:], plays)
    for i in range(plays):
        best = i if wins_at_once(table, scratch.actions[i]) else best
    return scratch.actions[best]  # type: ignore[no-any-return]


@inline
def _play_out(walk: Walk, action: Action, bots: Bots) -> float:
    copy_record(walk.branch, walk.state)
    while action != NO_ACTION:
        play(walk.branch, action)
        action = NO_ACTION if walk.branch.table.over else _playout_action(walk.branch, bots)
    return match_chance(walk.branch.table, walk.state.table.turn, walk.formula)


@kernel
def take_walk(
    sights: Array,
    key: Key,
    deals: int,
    actions: Array,
    totals: Array,
    walks: Array,
    clues: Array,
    packed: Packed,
) -> bool:
    """Add each action's results on `deals` deals to `totals`. Return False if no deal fits."""
    sight: Sight = sights[0]
    walk, bots = walks[0], unpacked(packed)
    belief = walk.belief
    if not belief.tiles:  # all walks of a view share it
        form_belief(sight, belief, clues, sight.table.length)
        copy_record(walk.state.table, sight.table)
    misses = 0
    while not draw_deck(belief, derive(derive(key, 0), misses), walk.deck):
        misses += 1
        if misses == _MOST_MISSES:
            return False
    walk.likelihoods.fill(1.0)
    _consider(walk, clues, belief.free, 0.0, bots)
    for step in range(-_STEPS_PER_CLUE * belief.clues - 1, deals):
        _step(walk, clues, derive(derive(key, 1), step), bots)
        if step < 0:
            continue
        _shuffle_boneyard(walk, derive(derive(key, 2), step))
        imagine(sight, belief, walk.state)
        for seat in range(sight.table.players):
            hand = walk.state.hands[seat]
            while hand:
                walk.held[seat, lowest(hand)] += 1
                hand = without_lowest(hand)
        for i in range(len(actions)):
            totals[i] += _play_out(walk, actions[i], bots)
    return True
