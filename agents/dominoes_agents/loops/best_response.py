"""What an exact best response wins from an agent in one round, for given hands of its own."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from math import comb

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.builtin import PackedBots
from dominoes_agents.loops import best_response_kernel as tree
from dominoes_env import Views
from dominoes_env.actions import outranking, tiles_in
from dominoes_env.engine import Seat, TileSet
from dominoes_env.engine.entry import begin_state
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import empty_table
from dominoes_env.views import sights_in

_MOST_NODES, _ENOUGH_CASES, _MOST_ASKED = 2048, 50_000, 4096  # at once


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
        rival_opens = rivals & outranking(tiles_in(hand)) != 0
        for opener, dealt in [(seat, rivals[~rival_opens]), (1 - seat, rivals[rival_opens])]:
            if len(dealt):
                root, cases = np.zeros(1, tree.NODE), np.empty(len(dealt), tree.CASE)
                cases["hand"], cases["weight"] = dealt, 1 / len(rivals)
                root["responder"], root["stop"], root["reach"] = seat, len(cases), 1
                root["state"]["table"], root["state"]["hands"][0, seat] = empty_table(rules), hand
                begin_state(root["state"], opener)
                walk.solve(root, cases)
                row += root["best"][0], root["own"][0]
    return points


class _Walk:
    """Depth first, a batch of nodes at a time, so that memory is bounded and batches are large."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._bots = agent, PackedBots([agent])
        rules = agent.rules
        rivals = comb(len(rules.tiles) - rules.hand_size, rules.hand_size)
        self._most_actions = 4 * rules.hand_size
        self._options = np.empty((_ENOUGH_CASES + rivals) * self._most_actions, tree.OPTION)
        self._rooms: dict[tuple[int, np.dtype[np.void]], Array] = {}

    def solve(self, nodes: Array, cases: Array, depth: int = 0) -> None:
        """Fill in each node's `best` and `own`."""
        while len(nodes):
            stopping.check()
            taken, seen, count = tree.list_options(
                nodes[:_MOST_NODES], cases, _ENOUGH_CASES, self._options, self._bots.arguments()
            )
            batch, nodes, options = nodes[:taken], nodes[taken:], self._options[:count]
            if not self._agent.compiled:
                options = self._answered(batch, options)
            by_agent = min(len(options), taken * self._agent.rules.num_actions)
            children = self._room(depth, tree.NODE, by_agent + taken * self._most_actions)
            theirs = self._room(depth, tree.CASE, seen + len(options) + 1)
            if kept := tree.branch(batch, cases, options, self._agent.kind, children, theirs):
                self.solve(children[:kept], theirs, depth + 1)
                tree.back_up(children[:kept], batch)

    def _room(self, depth: int, dtype: np.dtype[np.void], size: int) -> Array:
        """The depth's own array: fresh pages for each batch would cost more than filling them."""
        if len(self._rooms.get((depth, dtype), ())) < size:
            self._rooms[depth, dtype] = np.empty(size, dtype)
        return self._rooms[depth, dtype]

    def _answered(self, nodes: Array, options: Array) -> Array:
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
