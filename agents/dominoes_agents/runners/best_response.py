"""What an exact best response wins from an agent in one round, for given hands of its own."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.packed import PackedBots
from dominoes_agents.compiled.loops import best_response as tree
from dominoes_env import Views
from dominoes_env.actions import tile_index, tiles_in
from dominoes_env.engine.dtypes import Array, Seat, TileSet
from dominoes_env.engine.single import begin_state
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.engine.tiles import OUTRANKING
from dominoes_env.rules import empty_table
from dominoes_env.views import sights_in

_MOST_NODES, _MOST_CASES, _MOST_ASKED = 2048, 200_000, 4096  # at once


@cache
def subsets(items: int, size: int) -> Array:
    """Every way to take `size` of `items` things, as rows of indices."""
    return np.array(list(combinations(range(items), size)), np.int8)


def best_response_points(agent: Agent, hands: Sequence[tuple[Seat, TileSet]]) -> Array:
    """For each seat and hand: the mean points of a best response, and of the agent in its place."""
    rules, walk = agent.rules, _Walk(agent)
    points = np.zeros((len(hands), 2))
    for row, (seat, hand) in zip(points, hands, strict=True):
        others = np.array([1 << i for i in range(len(rules.tiles)) if not hand >> i & 1])
        rivals = others[subsets(len(others), rules.hand_size)].sum(1)
        outranking = np.bitwise_and.reduce([OUTRANKING[tile_index(t)] for t in tiles_in(hand)])
        rival_opens = rivals & outranking != 0
        for opener, dealt in [(seat, rivals[~rival_opens]), (1 - seat, rivals[rival_opens])]:
            if len(dealt):
                root, cases = np.zeros(1, tree.NODE), np.empty(len(dealt), tree.CASE)
                cases["hand"], cases["weight"] = dealt, 1 / len(rivals)
                root["responder"], root["stop"] = seat, len(cases)
                root["state"]["table"], root["state"]["hands"][0, seat] = empty_table(rules), hand
                begin_state(root["state"], opener)
                row += walk.values(root, cases, responding=opener == seat)[0]
    return points


class _Walk:
    """Depth first, a batch of nodes at a time, so that memory is bounded and batches are large."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._bots = agent, PackedBots([agent])
        self._most_actions = 4 * agent.rules.hand_size

    def values(self, nodes: Array, cases: Array, *, responding: bool) -> Array:
        """(nodes, 2): the points of the best response and of the agent, summed over the cases."""
        stopping.check()
        sizes = nodes["stop"] - nodes["start"]
        if len(nodes) > _MOST_NODES or (len(nodes) > 1 and sizes.sum() > _MOST_CASES):
            halves = nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :]
            return np.concatenate([self.values(h, cases, responding=responding) for h in halves])
        options = self._options(nodes, cases, len(nodes) if responding else int(sizes.sum()))
        actions = self._most_actions if responding else self._agent.rules.num_actions
        room = len(nodes) * actions if responding else min(len(nodes) * actions, len(options))
        edges, children = np.empty(room, tree.EDGE), np.empty(room, tree.NODE)
        if responding:
            made, kept = tree.branch_responder(nodes, cases, options, edges, children)
        else:
            cases, places = np.empty(len(options), tree.CASE), np.zeros(actions, np.int64)
            made, kept = tree.branch_agent(nodes, options, places, cases, edges, children)
        edges, options = edges[:made], np.empty(0)
        found = np.repeat(edges["points"][:, None], 2, axis=1)
        if kept:
            below = self.values(children[:kept], cases, responding=not responding)
            found[edges["child"] != tree.ENDED] = below
        firsts = np.flatnonzero(np.diff(edges["parent"], prepend=-1))
        best = (np.maximum if responding else np.add).reduceat(found[:, 0], firsts)
        return np.column_stack([best, np.add.reduceat(found[:, 1] * edges["chance"], firsts)])

    def _options(self, nodes: Array, cases: Array, hands: int) -> Array:
        options = np.empty(hands * self._most_actions, tree.OPTION)
        options = options[: tree.list_options(nodes, cases, options, *self._bots.arguments())]
        if self._agent.compiled:
            return options
        known = options["action"] != NO_ACTION
        parts, asked = [options[known]], options[~known]
        for start in range(0, len(asked), _MOST_ASKED):
            parts.append(self._ask(nodes, asked[start : start + _MOST_ASKED]))
        options = np.concatenate(parts)
        return options[np.argsort(options["node"], kind="stable")]

    def _ask(self, nodes: Array, asked: Array) -> Array:
        rows, tables = np.ascontiguousarray(asked["node"]), nodes["state"]["table"]
        seats = tables["turn"][rows]
        sights = sights_in(nodes["state"], rows, seats)
        sights["hand"] = asked["hand"] & ~tables["played"][rows, seats]
        chances = self._agent.chances(Views(self._agent.rules, sights))
        which, actions = np.nonzero(chances)
        options: Array = asked[which]
        options["action"] = actions
        options["weight"] *= chances[which, actions]
        return options
