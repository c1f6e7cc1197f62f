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
from dominoes_agents.bots.seats import ASK_ALWAYS, CASUAL, GREEDY, MASTER, SAMPLING, SMART
from dominoes_agents.bots.solution import SolutionAgent
from dominoes_agents.loops import best_response_kernel as tree
from dominoes_agents.loops import public_tree_kernel as public
from dominoes_agents.loops.public_tree import NEVER, Batch, Opening, Rooms, opens_freely, subsets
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
    if agent.kind in (CASUAL, GREEDY, SAMPLING):
        return 0 if agent.rules.spinner else NEVER  # a network sees what is opposite, not the side
    # These break ties to the left. No tie counts once either seat is down to its last tile.
    return 2 if agent.kind in (SMART, MASTER) and not has_shape(agent.rules) else 0


def whole_response(agent: Agent, opening: Opening, seat: Seat) -> float:
    """The points of a best response in `seat`, summed over the deals that have this opening."""
    walk, (nodes, hands) = _WholeWalk(agent, seat), opening.root(agent.rules)
    sizes = (nodes["stop"] - nodes["start"])[0].tolist()
    walk.values = np.zeros(sizes[seat])
    walk.solve(nodes, hands, sizes[seat], 0)
    return float(walk.values[: sizes[seat]].sum())


class _WholeWalk:
    """Depth first, a batch of nodes at a time. `values` is a stack of the responder's sequences."""

    def __init__(self, agent: Agent, seat: Seat) -> None:
        self._agent, self._seat, self._rooms, self.values = agent, seat, Rooms(), np.empty(0)
        self._reading = 1 - seat, _mirrors_from(agent), agent.kind == ASK_ALWAYS

    def solve(self, nodes: Array, hands: Array, top: int, depth: int) -> None:
        """Credit each of the responder's hands with its best points from these nodes on."""
        seat = self._seat
        while len(nodes):
            batch = Batch(
                nodes, hands, [top, 0] if seat == 0 else [0, top], self._reading, self._rooms, depth
            )
            nodes, new_top = nodes[len(batch.nodes) :], batch.sequences[seat]
            if new_top > len(self.values):
                self.values = np.resize(self.values, 2 * new_top)
            self.values[top:new_top] = 0
            sequences, leads, weights = batch.endings()
            public.credit(sequences[seat], leads, weights, 1 - 2 * seat, self.values)
            self.solve(*batch.children(self._ask(batch)), new_top, depth + 1)
            public.credit_best(batch.decisions[seat], self.values)

    def _ask(self, batch: Batch) -> Array:
        """The chance of each of the agent's sequences in the batch."""
        chances = self._rooms("chances", np.float64, batch.sequences[1 - self._seat])
        decisions = batch.decisions[1 - self._seat]
        for start in range(0, len(decisions), _MOST_ASKED):
            asked = decisions[start : start + _MOST_ASKED]
            public.look_at(batch.nodes, asked, sights := np.empty(len(asked), SIGHT))
            given = np.ascontiguousarray(_chances(self._agent, sights), np.float64)
            public.take_chances(batch.nodes, asked, given, self._reading, chances)
        return chances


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
        self._rooms = Rooms()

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
            if kept := tree.branch(batch, cases, options, self._agent.kind, children, theirs):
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
