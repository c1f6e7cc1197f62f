"""One level of the tree of public moves, for a best response in a two-seat round without draws.

A node is a position with the responder's hand, and with a run of *cases*: the hands that the agent
may have been dealt, each weighed by the chance that it was dealt that and then played as it did.
Mirror images are told apart while both seats hold at least `mirrors_from` tiles.
"""

from typing import Protocol

import numpy as np

from dominoes_agents.bots.seats import ASK_ALWAYS, CASUAL, SAMPLING, Packed, bot_action, unpacked
from dominoes_agents.networks.forward import score_plays, softmax
from dominoes_agents.solver.public_tree_kernel import tells_mirrors
from dominoes_env.engine import Action, Seat, TileSet
from dominoes_env.engine.play import play
from dominoes_env.engine.scoring import end_round
from dominoes_env.engine.state import NOBODY, State, Table
from dominoes_env.engine.table import NO_ACTION, as_choice, choices, forced_action, playable
from dominoes_env.engine.tiles import (
    DOUBLES,
    PASS,
    Plays,
    any_play,
    ends_for,
    first_play,
    several_plays,
    take_play,
    tile_of,
    tiles_of,
)
from dominoes_env.jit.bits import size
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import inline, kernel

BEFORE_THE_LAST = 2  # the `mirrors_from` of Smart and Master on a plain line
_BEYOND_ACTIONS = 256


class Node(Protocol):
    parent: int
    responder: Seat
    start: int  # of its cases
    stop: int
    reach: float  # the chance that the agent, in the responder's place, would have played so
    best: float  # the points of the best response, summed over the cases
    own: float  # those of the agent in its place, times `reach`
    state: State  # the agent's hand in it is that of any one case


class Case(Protocol):
    hand: TileSet  # as it was dealt
    weight: float


class Option(Protocol):
    """An action that the agent's policy may take at a node, with some hand."""

    node: int
    action: Action  # `NO_ACTION` if Python must be asked
    hand: TileSet
    weight: float


NODE, CASE, OPTION = map(dtype_of, (Node, Case, Option))


@inline
def _offer(
    options: Array, count: int, node: int, action: Action, hand: TileSet, weight: float
) -> int:
    option = options[count]
    option.node, option.action, option.hand, option.weight = node, action, hand, weight
    return count + 1


@kernel
def list_options(
    nodes: Array, cases: Array, enough: int, options: Array, packed: Packed
) -> tuple[int, int, int]:
    """The first bot's policy for the seat on turn, with each hand it may hold.

    It stops once the nodes have `enough` cases. Returns how many nodes, cases and options.
    """
    kinds, weights, scratch = unpacked(packed)
    bot, seen, count = kinds[0], 0, 0
    for n in range(len(nodes)):
        if seen >= enough:
            return n, seen, count
        node = nodes[n]
        table, seen = node.state.table, seen + node.stop - node.start
        responding = table.turn == node.responder
        # In the responder's place the agent is asked only along the lines that it would play.
        for c in range(node.start, node.start + (node.reach > 0) if responding else node.stop):
            dealt = node.state.hands[table.turn] if responding else cases[c].hand
            weight = node.reach if responding else cases[c].weight
            hand = dealt & ~table.played[table.turn]
            plays, action = playable(table, hand), forced_action(table, hand)
            if bot.kind == CASUAL and any_play(plays):
                rest = plays
                while any_play(rest):
                    action, rest = take_play(rest)
                    ways = size(tiles_of(plays)) * size(ends_for(plays, tile_of(action)))
                    count = _offer(options, count, n, action, dealt, weight / ways)
            elif bot.kind == SAMPLING and action == NO_ACTION:
                scored = score_plays(bot.network, weights, table, table.turn, hand, scratch)
                softmax(scratch.scores[:], scored)
                for i in range(scored):
                    share = weight * scratch.scores[i]
                    count = _offer(options, count, n, scratch.actions[i], dealt, share)
            else:
                if action == NO_ACTION or (bot.kind == ASK_ALWAYS and several_plays(plays)):
                    action = bot_action((kinds, weights, scratch), 0, table, hand, 0)
                count = _offer(options, count, n, action, dealt, weight)
    return len(nodes), seen, count


@inline
def _plays(table: Table, hand: TileSet, mirrors_from: int) -> Plays:
    """The plays of the seat on turn that have to be told apart."""
    if not tells_mirrors(table, mirrors_from):
        return choices(table, hand)
    left, right, up, down = playable(table, hand)
    if mirrors_from == BEFORE_THE_LAST:
        right &= ~(left & DOUBLES)  # either way, a double leaves Smart and Master the same ends
    return left, right, up, down


@inline
def _only_action(node: Node, mirrors_from: int) -> Action:
    """The one way on from a node, if that is plain without the agent, else `NO_ACTION`."""
    table = node.state.table
    if table.turn != node.responder and node.stop - node.start > 1:
        return NO_ACTION
    plays = _plays(table, node.state.hands[table.turn], mirrors_from)
    if several_plays(plays):
        return NO_ACTION
    return first_play(plays) if any_play(plays) else PASS


@inline
def _lead(table: Table, seat: Seat) -> int:
    return table.scores[seat] - table.scores[1 - seat]  # type: ignore[no-any-return]


@inline
def _ending_points(node: Node, cases: Array, last: Seat, leader: Seat) -> float:
    """Score the round again with each further case. `leader` is from before it was scored."""
    state, table, seat = node.state, node.state.table, node.responder
    total = cases[node.start].weight * _lead(table, seat)
    winner = table.winner if state.reckoning.in_play else NOBODY
    won = 0 if table.round_winner == NOBODY else table.points
    before = _lead(table, seat) - (won if table.round_winner == seat else -won)
    for c in range(node.start + 1, node.stop):
        table.winner, table.leader = winner, leader
        table.scores[seat], table.scores[1 - seat] = before, 0
        state.hands[1 - seat] = cases[c].hand & ~table.played[1 - seat]
        end_round(state, last)
        total += cases[c].weight * _lead(table, seat)
    return total  # type: ignore[no-any-return]


@inline
def _credit(node: Node, best: float, own: float) -> None:
    """Count in what one of the node's actions is worth."""
    responding = node.state.table.turn == node.responder
    node.best = max(node.best, best) if responding else node.best + best
    node.own += own


@kernel
def _follow(
    nodes: Array, n: int, action: Action, cases: Array, child: Node, mirrors_from: int
) -> bool:
    """Make `child`, whose cases and reach are set, by `action` and the forced ones after it.

    Returns whether the round goes on. If not, its points are credited to node `n`.
    """
    node = nodes[n]
    child.parent, child.responder = n, node.responder
    copy_record(child.state, node.state)
    table, agent = child.state.table, 1 - node.responder
    child.state.hands[agent] = cases[child.start].hand & ~table.played[agent]
    while action != NO_ACTION:
        last = table.turn
        play(child.state, action)
        if table.over:  # whether it ends does not depend on the hidden hand
            points = _ending_points(child, cases, last, node.state.table.leader)
            _credit(node, points, points * child.reach)
            return False
        action = _only_action(child, mirrors_from)
    return True


@inline
def _reach(table: Table, options: Array, action: Action, mirrors_from: int) -> float:
    """The weight of `action` among a node's `options`, with its mirror if that is left out."""
    total = 0.0
    for o in range(len(options)):
        taken = options[o].action
        if taken != PASS and not tells_mirrors(table, mirrors_from):
            taken = as_choice(table, taken)
        total += options[o].weight * (taken == action)
    return total


@inline
def _first_after(options: Array, action: Action) -> Action:
    first = _BEYOND_ACTIONS
    for o in range(len(options)):
        first = min(first, options[o].action if options[o].action > action else first)
    return first


@inline
def _gather(options: Array, action: Action, cases: Array, stop: int) -> int:
    """Add the cases that take `action` at `stop`, and return the new one. It needs a spare case."""
    for o in range(len(options)):
        cases[stop].hand, cases[stop].weight = options[o].hand, options[o].weight
        stop += options[o].action == action  # no branch, which would be mispredicted
    return stop


@kernel
def branch(
    nodes: Array,
    cases: Array,
    options: Array,
    mirrors_from: int,
    children: Array,
    their_cases: Array,
) -> int:
    """A child for each action of the responder, and for each that the agent takes with any case.

    Returns how many, without those in which the round is over.
    """
    last = kept = stop = 0
    for n in range(len(nodes)):
        node, first = nodes[n], last
        while last < len(options) and options[last].node == n:
            last += 1
        table, offered = node.state.table, options[first:last]
        if table.turn == node.responder:
            node.best, node.own, start = -np.inf, 0.0, stop
            for c in range(node.start, node.stop):
                their_cases[stop], stop = cases[c], stop + 1
            plays = _plays(table, node.state.hands[table.turn], mirrors_from)
            action, more = PASS, True
            while more:
                if any_play(plays):
                    action, plays = take_play(plays)
                more, child = any_play(plays), children[kept]
                child.start, child.stop = start, stop
                child.reach = _reach(table, offered, action, mirrors_from)
                kept += _follow(nodes, n, action, their_cases, child, mirrors_from)
        else:
            node.best, node.own, action = 0.0, 0.0, _first_after(offered, NO_ACTION)
            while action != _BEYOND_ACTIONS:
                child = children[kept]
                child.start, stop = stop, _gather(offered, action, their_cases, stop)
                child.stop, child.reach = stop, node.reach
                kept += _follow(nodes, n, action, their_cases, child, mirrors_from)
                action = _first_after(offered, action)
    return kept


@kernel
def back_up(children: Array, nodes: Array) -> None:
    """Credit each solved child to its parent."""
    for c in range(len(children)):
        _credit(nodes[children[c].parent], children[c].best, children[c].own)
