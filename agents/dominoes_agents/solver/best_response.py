"""What an exact best response wins from an agent in one round.

There are two walks. One takes a hand of the responder at a time, which suits a sample of a large
game's hands. The other takes all hands at once, and so asks the agent about each position once.
"""

from collections.abc import Sequence
from math import comb

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent, AgentError
from dominoes_agents.bots.builtin import PackedBots
from dominoes_agents.bots.seats import CASUAL, GREEDY, MASTER, SAMPLING, SMART
from dominoes_agents.solver import best_response_kernel as tree
from dominoes_agents.solver import public_tree_kernel as public
from dominoes_agents.solver.public_tree import NEVER, Batch, Opening, Rooms, opens_freely, subsets
from dominoes_agents.solver.public_tree_kernel import BySeat
from dominoes_agents.solver.solution import SolutionAgent
from dominoes_env import Views
from dominoes_env.actions import outranking, tiles_in
from dominoes_env.engine import Seat, TileSet
from dominoes_env.engine.entry import begin_state
from dominoes_env.engine.state import SIGHT
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import empty_table, has_shape
from dominoes_env.views import sights_in

_MOST_NODES, _ENOUGH_CASES, _MOST_ASKED = 2048, 50_000, 4096  # at once
_ASKED_AGAIN = 32  # one position in so many, of an agent that should always answer alike


def _chances(agent: Agent, sights: Array) -> Array:
    """What the agent does at each sight, by action id."""
    chances = agent.chances(Views(agent.rules, sights))
    if not agent.has_policy and not agent.compiled:
        rows = np.arange(len(sights))[::-_ASKED_AGAIN]
        again = Views(agent.rules, sights)[rows]
        for row in np.flatnonzero((agent.chances(again) != chances[rows]).any(1))[:1]:
            raise AgentError(
                f"Agent {agent.name!r} made two different moves at {again[row]}, so it draws them "
                "or remembers earlier ones. A best response needs the chance of each move: give "
                "the agent probabilities_batch(views) or probabilities(view)."
            )
    return chances


def _mirrors_from(agent: Agent) -> int:
    """While both seats hold so many tiles, it may play otherwise in a position's mirror image."""
    if isinstance(agent, SolutionAgent):
        return NEVER
    if has_shape(agent.rules):  # networks see what is opposite, and the planner prefers the left
        return 0
    if agent.kind in (CASUAL, GREEDY, SAMPLING):
        return NEVER
    # These break ties to the left. No tie counts once either seat is down to its last tile.
    return tree.BEFORE_THE_LAST if agent.kind in (SMART, MASTER) else 0


def whole_response(agent: Agent, opening: Opening) -> float:
    """The points of a best response, summed over both seats and the deals with this opening."""
    nodes, hands = opening.root(agent.rules)
    sizes = (nodes["stop"] - nodes["start"])[0].tolist()
    walk = _WholeWalk(agent, sizes)
    walk.solve(nodes, hands, sizes, 0)
    return float(sum(walk.values[seat][: sizes[seat]].sum() for seat in range(2)))


class _WholeWalk:
    """Depth first, a batch of nodes at a time, with the agent and a best response in each seat.

    Each seat has a stack of the sequences on the way to the batch. `_reach` is the agent's chance
    of playing each, and `values` what a best response has so far won with it.
    """

    def __init__(self, agent: Agent, sizes: list[int]) -> None:
        self._agent, self._mirrors_from, self._rooms = agent, _mirrors_from(agent), Rooms()
        self._reach = np.ones(max(sizes)), np.ones(max(sizes))
        self.values = np.zeros(max(sizes)), np.zeros(max(sizes))

    def solve(self, nodes: Array, hands: Array, tops: list[int], depth: int) -> None:
        """Credit each hand's sequence with its best points from these nodes on."""
        public.prune(nodes, hands, self._reach)
        while len(nodes):
            batch = Batch(nodes, hands, tops, self._mirrors_from, self._rooms, depth)
            nodes = nodes[len(batch.nodes) :]
            if (size := max(batch.sequences)) > len(self.values[0]):
                self._reach, self.values = _grown(self._reach, size), _grown(self.values, size)
            for seat, (top, new_top) in enumerate(zip(tops, batch.sequences, strict=True)):
                self._reach[seat][top:new_top] = self.values[seat][top:new_top] = 0
                self._ask(batch.nodes, batch.decisions[seat], self._reach[seat])
            public.credit(*batch.endings(), self._reach, self.values)
            self.solve(*batch.children(), batch.sequences, depth + 1)
            for decisions, values in zip(batch.decisions, self.values, strict=True):
                public.credit_best(decisions, values)

    def _ask(self, nodes: Array, decisions: Array, reach: Array) -> None:
        """Fill in `reach` below those of the decisions that the agent comes to."""
        if not len(decisions):
            return
        decisions = decisions.take(np.flatnonzero(reach[decisions["parent"]]))
        for start in range(0, len(decisions), _MOST_ASKED):
            asked = decisions[start : start + _MOST_ASKED]
            public.look_at(nodes, asked, sights := np.empty(len(asked), SIGHT))
            given = np.ascontiguousarray(_chances(self._agent, sights), np.float64)
            public.take_chances(nodes, asked, given, self._mirrors_from, reach)


def _grown(stacks: BySeat, size: int) -> BySeat:
    return np.resize(stacks[0], 2 * size), np.resize(stacks[1], 2 * size)


def best_response_points(
    agent: Agent, hands: Sequence[tuple[Seat, TileSet]], every: int = 1
) -> Array:
    """For each seat and hand: the mean points of a best response, and of the agent in its place.

    With `every`, the agent holds only one in so many of its hands, which tells how long all take.
    """
    rules, walk = agent.rules, _Walk(agent)
    points = np.zeros((len(hands), 2))
    for row, (seat, hand) in zip(points, hands, strict=True):
        others = np.array([1 << i for i in range(len(rules.tiles)) if not hand >> i & 1])
        rivals = others[subsets(len(others), rules.hand_size)[every // 2 :: every]].sum(1)
        rival_opens = rivals & outranking(tiles_in(hand)) != 0
        if opens_freely(rules):
            rival_opens[:] = seat != 0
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
        self._mirrors_from, self._rooms = _mirrors_from(agent), Rooms()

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
            children = self._rooms(
                ("nodes", depth), tree.NODE, by_agent + taken * self._most_actions
            )
            theirs = self._rooms(("cases", depth), tree.CASE, seen + len(options) + 1)
            if kept := tree.branch(batch, cases, options, self._mirrors_from, children, theirs):
                self.solve(children[:kept], theirs, depth + 1)
                tree.back_up(children[:kept], batch)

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
        chances = _chances(self._agent, sights)
        which, actions = np.nonzero(chances)
        options: Array = asked[which]
        options["action"] = actions
        options["weight"] *= chances[which, actions]
        return options
