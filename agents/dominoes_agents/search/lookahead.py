"""Play out every choice on many deals that fit the view, and keep the choice that does best.

The rivals may be playing like Master or like a network. Each deal is drawn with one of the two
styles, and kept with the chance that this style would have made the rivals' plays with those
tiles. So the deals that count explain the round, and the playouts go on in the style that did.
"""

from typing import Annotated, Protocol

import numpy as np

from dominoes_agents.bots.seats import SAMPLING, Bots, Packed, bot_action, play_on, unpacked
from dominoes_agents.chances import STANDARD, Formula, chance_if, chance_per_point, match_chance
from dominoes_agents.networks.forward import best_of, chance_of_action, score_plays
from dominoes_agents.search.exact import wins_at_once
from dominoes_env.engine import Action, TileSet
from dominoes_env.engine.belief import Belief, Clue, draw_deck, form_belief, hand_from, imagine
from dominoes_env.engine.play import play
from dominoes_env.engine.state import PerSeat, Sight, State
from dominoes_env.engine.table import action_at, choices, same_side, stuck_action, unseen
from dominoes_env.engine.tiles import MAX_PLAYS, count_plays
from dominoes_env.jit.bits import has, has_several, size, span, without
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import inline, kernel, splice
from dominoes_env.jit.streams import Key, derive, fraction

UNFINISHED, FINISHED, NO_DEAL = range(3)
# The bots are the strong network, whose scores are the prior; the quick one, which plays the
# searcher's side in playouts; the rivals' two styles; and a seat that waits for `_own_choice`.
STRONG, QUICK, NETWORK_STYLE, MASTER_STYLE, SEARCHER = range(5)

_DRAWS_PER_PLAYOUT = 5  # drawing this many deals costs one playout of the budget
# With more unplayed tiles than this, playouts by the quick network add little to the prior, so its
# weight grows by this power, which is fitted to `cuban`.
_SHORT_ROUND, _LONG_ROUND_POWER = 28, 6
_FEW_DEALS = 20.0  # with fewer deals, the chance by the scores stands in for the missing ones
_LEAST_DEALS = 40.0  # before any choice is dropped
_CLEAR_GAP = 2.5  # in standard errors
_CERTAIN = 100.0  # an offset that ranks sure results beyond all chances, and keeps their order
_MOST_MISSES = 1_000_000  # draws without one deal that fits, before giving up
_DRAWS_PER_CALL = 2000  # so that Python can notice Ctrl-C within hundredths of a second

_CACHE_SIZE = 1 << 14  # for the views that the searcher meets in playouts
_OFTEN = 3  # a view met this often is given to the strong network

PerPlay = Annotated[Array, "f8", MAX_PLAYS]


class Search(Protocol):
    random_share: float  # how often a seat plays at random, and not in its style
    formula: Formula
    prior_deals: float  # the prior weighs as much as this many deals
    draws: int  # of deals so far
    playouts: int
    plays: int
    alive: int  # the set of choices not yet dropped
    max_weight: float  # the greatest weight of any deal so far, which counts as 1
    deals: float  # kept so far
    noise: float  # the variance between the choices' results, summed over those deals
    actions: Annotated[Array, "i8", MAX_PLAYS]
    prior: PerPlay  # the network's values, up to a constant
    totals: PerPlay  # of the results
    gaps: PerPlay  # to the best choice
    values: PerPlay
    seating: PerSeat
    belief: Belief
    state: State
    branch: State
    views: Annotated[Array, "i8", _CACHE_SIZE]  # a table of their hashes
    visits: Annotated[Array, "i4", _CACHE_SIZE]
    answers: Annotated[Array, "i2", _CACHE_SIZE]


SEARCH = dtype_of(Search)


@splice
def _likelihood(search: Search, clue: Clue, hand: TileSet, key: Key, bots: Bots) -> float:
    """Return the chance that the seat makes the clue's play, with `hand` and in its style."""
    kinds, weights, scratch = bots
    table = clue.table
    style, plays = search.seating[table.turn], count_plays(choices(table, hand))
    if plays == 1:
        return 1.0
    if style == QUICK or kinds[style].kind == SAMPLING:
        score_plays(kinds[style].network, weights, table, table.turn, hand, scratch)
        chance = chance_of_action(scratch, plays, clue.action)
    else:
        chance = 1.0 * (bot_action(bots, style, table, hand, key) == clue.action)
    return (1 - search.random_share) * chance + search.random_share / plays


@splice
def _keep_deal(search: Search, clues: Array, key: Key, bots: Bots) -> bool:
    """Draw a deal, and say whether rejection sampling against the heaviest deal so far keeps it."""
    deck = search.state.deck
    weight = draw_deck(search.belief, derive(key, 0), deck)
    needed: float = search.max_weight * fraction(derive(key, 1))
    for i in range(search.belief.clues):
        if weight <= needed:
            break
        clue = clues[i]
        hand = hand_from(deck, clue.places, clue.table, clue.table.turn)
        weight *= _likelihood(search, clue, hand, key, bots)
    if weight > search.max_weight:  # the deals so far were kept too readily
        shrink = search.max_weight / weight
        search.deals *= shrink
        search.noise *= shrink
        for i in range(search.plays):
            search.totals[i] *= shrink
        search.max_weight = weight
    return weight > needed


@splice
def _own_choice(search: Search, key: Key, bots: Bots) -> Action:
    """Return the searcher's move in a playout, from the quick network or from the strong one.

    The strong network is asked about views that keep coming up, and its answers are cached.
    """
    table = search.branch.table
    view = hand = search.branch.hands[table.turn]
    for turn in range(search.state.table.length, table.length):
        view = derive(view, action_at(table, turn))
    at = view & (_CACHE_SIZE - 1)
    known = search.views[at] == view
    visits = search.visits[at] + 1 if known else 1
    action: Action = search.answers[at]
    if visits == 1 or visits == _OFTEN:
        action = bot_action(bots, QUICK if visits == 1 else STRONG, table, hand, key)
    if known or search.visits[at] < _OFTEN:  # the strong network's answers are not evicted
        search.views[at], search.visits[at], search.answers[at] = view, visits, action
    return action


@splice
def _compare_choices(search: Search, key: Key, bots: Bots) -> int:
    """Play out each remaining choice on the present deal, and return how many there are."""
    count, total, squares = 0, 0.0, 0.0
    search.seating[search.state.table.turn] = SEARCHER
    for i in range(search.plays):
        if has(search.alive, i):
            copy_record(search.branch, search.state)
            action = search.actions[i]
            while True:
                play(search.branch, action)
                play_on(search.branch, search.seating, key, bots)
                if search.branch.table.over:
                    break
                action = _own_choice(search, key, bots)
            result = match_chance(search.branch.table, search.state.table.turn, search.formula)
            search.totals[i] += result
            count, total, squares = count + 1, total + result, squares + result * result
    search.deals += 1
    search.noise += max(squares - total * total / count, 0.0) / max(count - 1, 1)
    return count


@inline
def _rank(search: Search) -> None:
    """Update the values, and drop the choices that are clearly worse than the best.

    Whatever its prior, a choice that wins on every deal comes first, and one that never does last.
    """
    evidence = search.deals + search.prior_deals
    for i in range(search.plays):
        estimate = (search.totals[i] + search.prior_deals * search.prior[i]) / evidence
        search.values[i] = estimate if has(search.alive, i) else -np.inf
    best = best_of(search.values, search.plays)
    table = search.state.table
    missing = max(_FEW_DEALS - search.deals, 0.0)
    by_scores = missing * chance_if(table, table.turn, table.turn, 0.0, search.formula)
    top, chance = search.values[best], (search.totals[best] + by_scores) / (search.deals + missing)
    error = np.sqrt(2 * search.noise / search.deals / evidence)
    enough = search.deals >= _LEAST_DEALS
    for i in range(search.plays):
        always_won = has(search.alive, i) and search.totals[i] == search.deals
        if has(search.alive, i):
            search.gaps[i] = top - search.values[i]
            if enough and not always_won and search.gaps[i] > _CLEAR_GAP * error:
                search.alive = without(search.alive, i)
        level = chance
        if wins_at_once(table, search.actions[i]):
            level = 3 * _CERTAIN
        elif always_won and (enough or size(search.state.hands[table.turn]) == 1):
            level = 2 * _CERTAIN
        elif enough and not search.totals[i]:
            level = -_CERTAIN
        search.values[i] = level - search.gaps[i]


@splice
def _begin(search: Search, sight: Sight, bots: Bots) -> None:
    kinds, weights, scratch = bots
    network = kinds[STRONG].network
    plays = score_plays(network, weights, sight.table, sight.seat, sight.hand, scratch)
    unplayed = size(unseen(sight.table, 0))
    search.prior_deals *= max(unplayed / _SHORT_ROUND, 1.0) ** _LONG_ROUND_POWER
    if plays and size(sight.hand) == 1:  # the play ends the round, so playouts need no prior
        search.prior_deals = 0.0
    # The network scores plays in points.
    slope = search.formula.steepness / np.sqrt(search.formula.pace)
    scale = chance_per_point(sight.table, sight.seat) * slope / STANDARD.steepness
    for i in range(plays):
        search.actions[i], search.prior[i] = scratch.actions[i], scratch.scores[i] * scale
    if not plays:
        plays, search.actions[0], search.prior[0] = 1, stuck_action(sight.table), 0.0
    search.plays, search.alive = plays, span(0, plays)


@kernel
def search_one(
    sights: Array, key: Key, budget: int, searches: Array, clues: Array, packed: Packed
) -> int:
    """Run a slice of the search. Call it again for as long as it returns `UNFINISHED`.

    The record in `searches` starts as zeros but for its first three fields, and receives `plays`,
    `actions` and `values`. `budget` counts playouts.
    """
    sight, search, bots = sights[0], searches[0], unpacked(packed)
    table = sight.table
    if not search.draws:
        form_belief(sight, search.belief, clues, table.length)
        _begin(search, sight, bots)
    for _ in range(_DRAWS_PER_CALL):
        if search.deals and search.playouts + search.draws // _DRAWS_PER_PLAYOUT >= budget:
            return FINISHED
        if not search.deals and search.draws == _MOST_MISSES:
            return NO_DEAL
        rival_style = MASTER_STYLE if search.draws % 2 else NETWORK_STYLE
        for seat in range(table.players):
            ours = same_side(table, seat, sight.seat)
            search.seating[seat] = QUICK if ours else rival_style
        search.draws += 1
        draw = derive(key, search.draws)
        if _keep_deal(search, clues, draw, bots):
            imagine(sight, search.belief, search.state)
            search.playouts += _compare_choices(search, derive(draw, 2), bots)
            _rank(search)
            settled = not has_several(search.alive) or size(sight.hand) == 1
            if settled and search.deals >= _LEAST_DEALS:
                return FINISHED
    return UNFINISHED
