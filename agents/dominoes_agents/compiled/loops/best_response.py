"""One level of the tree of public moves, for a best response in a two-seat round without draws.

A node is a position with the responder's hand, and with a run of *cases*: the hands that the agent
may have been dealt, each weighed by the chance that it was dealt that and then played as it did.
"""

from typing import Protocol

from dominoes_agents.compiled.bots import ASK_ALWAYS, CASUAL, SAMPLING, bot_action
from dominoes_agents.compiled.network.forward import score_plays, softmax
from dominoes_env.engine.bits import size
from dominoes_env.engine.dtypes import Action, Array, Seat, TileSet, dtype_of
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.play import play
from dominoes_env.engine.plays import any_play, ends_for, several_plays, take_play, tiles_of
from dominoes_env.engine.state import State
from dominoes_env.engine.table import NO_ACTION, forced_action, playable
from dominoes_env.engine.tiles import tile_of

ENDED = -1  # in place of a child


class Node(Protocol):
    responder: Seat
    start: int  # of its cases
    stop: int
    state: State  # the agent's hand in it means nothing


class Case(Protocol):
    hand: TileSet  # as it was dealt
    weight: float


class Option(Protocol):
    """An action that the agent's policy may take at a node, with some hand."""

    node: int
    action: Action  # `NO_ACTION` if Python must be asked
    hand: TileSet
    weight: float


class Edge(Protocol):
    parent: int
    child: int
    chance: float  # that the agent, in the responder's place, would go this way
    points: float  # of a round that ends here: the responder's, summed over the cases


NODE, CASE, OPTION, EDGE = map(dtype_of, (Node, Case, Option, Edge))


@inline
def _offer(
    options: Array, count: int, node: int, action: Action, hand: TileSet, weight: float
) -> int:
    option = options[count]
    option.node, option.action, option.hand, option.weight = node, action, hand, weight
    return count + 1


@kernel
def list_options(
    nodes: Array, cases: Array, options: Array, kinds: Array, weights: Array, scratches: Array
) -> int:
    """The first bot's policy for the seat on turn, with each hand it may hold. Returns how many."""
    bot, scratch, count = kinds[0], scratches[0], 0
    for n in range(len(nodes)):
        node = nodes[n]
        table = node.state.table
        responding = table.turn == node.responder
        for c in range(node.start, node.start + 1 if responding else node.stop):
            dealt = node.state.hands[table.turn] if responding else cases[c].hand
            weight = 1.0 if responding else cases[c].weight
            hand = dealt & ~table.played[table.turn]
            plays, action = playable(table, hand), forced_action(table, hand)
            if bot.kind == CASUAL and any_play(plays):
                rest = plays
                while any_play(rest):
                    action, rest = take_play(rest)
                    ways = size(tiles_of(plays)) * size(ends_for(plays, tile_of(action)))
                    count = _offer(options, count, n, action, dealt, weight / ways)
            elif weights is not None and bot.kind == SAMPLING and action == NO_ACTION:
                choices = score_plays(bot.network, weights, table, table.turn, hand, scratch)
                softmax(scratch.scores[:], choices)
                for i in range(choices):
                    share = weight * scratch.scores[i]
                    count = _offer(options, count, n, scratch.actions[i], dealt, share)
            else:
                if action == NO_ACTION or (bot.kind == ASK_ALWAYS and several_plays(plays)):
                    action = bot_action((kinds, weights, scratch), 0, table, hand, 0)
                count = _offer(options, count, n, action, dealt, weight)
    return count


@kernel
def _follow(node: Node, action: Action, cases: Array, child: Node) -> float:
    """Make `child`, whose cases are set, follow from `action`. Returns an ending's points."""
    seat, agent, total = node.responder, 1 - node.responder, 0.0
    child.responder = seat
    for c in range(child.start, child.stop):
        child.state = node.state
        child.state.hands[agent] = cases[c].hand & ~node.state.table.played[agent]
        play(child.state, action)
        if not child.state.table.over:  # whether it ends does not depend on the hidden hand
            break
        total += cases[c].weight * (
            child.state.table.scores[seat] - child.state.table.scores[agent]
        )
    return total


@inline
def _link(
    edge: Edge, parent: int, children: Array, count: int, chance: float, points: float
) -> int:
    """Keep child number `count` unless its round is over. Returns the new count."""
    over = children[count].state.table.over
    edge.parent, edge.child = parent, ENDED if over else count
    edge.chance, edge.points = chance, points
    return count if over else count + 1


@kernel
def branch_responder(
    nodes: Array, cases: Array, options: Array, edges: Array, children: Array
) -> tuple[int, int]:
    """An edge for every legal action, mirror images too. Returns the edges and the children."""
    first = made = kept = 0
    for n in range(len(nodes)):
        node, last = nodes[n], first
        while last < len(options) and options[last].node == n:
            last += 1
        plays = playable(node.state.table, node.state.hands[node.responder])
        action, more = options[first].action, True
        while more:
            if any_play(plays):
                action, plays = take_play(plays)
            more, chance = any_play(plays), 0.0
            for o in range(first, last):
                chance += options[o].weight * (options[o].action == action)
            children[kept].start, children[kept].stop = node.start, node.stop
            points = _follow(node, action, cases, children[kept])
            kept, made = _link(edges[made], n, children, kept, chance, points), made + 1
        first = last
    return made, kept


@kernel
def branch_agent(
    nodes: Array, options: Array, places: Array, cases: Array, edges: Array, children: Array
) -> tuple[int, int]:
    """Sort each node's options by action into new `cases`. `places` has a zero for each action."""
    first = made = kept = 0
    for n in range(len(nodes)):
        last = first
        while last < len(options) and options[last].node == n:
            places[options[last].action] += 1
            last += 1
        at = first
        for action in range(len(places)):
            at, places[action] = at + places[action], at
        for o in range(first, last):
            option = options[o]
            case = cases[places[option.action]]
            case.hand, case.weight = option.hand, option.weight
            places[option.action] += 1
        for action in range(len(places)):
            stop, places[action] = places[action], 0
            if stop > first:
                children[kept].start, children[kept].stop = first, stop
                points = _follow(nodes[n], action, cases, children[kept])
                kept, made = _link(edges[made], n, children, kept, 1.0, points), made + 1
                first = stop
    return made, kept
