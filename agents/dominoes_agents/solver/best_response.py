"""Compute what an exact best response wins from an agent in one round.

One walk over the tree of public moves serves two purposes. With all hands of both seats it gives
the exact figure, and asks the agent about each position once. With one hand for the responder it
gives one sample of a game that is too large for that.
"""

from collections.abc import Sequence
from math import comb

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError, one_hot
from dominoes_agents.bots.seats import CASUAL, GREEDY, MASTER, SAMPLING, SMART
from dominoes_agents.solver import public_tree_kernel as kernels
from dominoes_agents.solver.public_tree import NEVER, Batch, Buffers, Opening, first_openings
from dominoes_agents.solver.public_tree_kernel import BOTH_SEATS, BySeat
from dominoes_agents.solver.solution import SolutionAgent
from dominoes_env import Rules, Views
from dominoes_env.engine import Seat, TileSet
from dominoes_env.engine.state import SIGHT
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import has_shape

_MOST_NODES = 4096  # in a batch; more would fill the memory, and fewer take longer
_MOST_ASKED = 4096  # positions in one call of the agent
_ASKED_AGAIN = 32  # An agent that should always answer alike is asked twice about 1 position in 32.
_SPOT_CHECKS = 32  # in a batch, the positions at which an agent's moves are counted
_LEEWAY = 0.03  # between a move's share and its probability, beyond one standard error


class PlaysLikeliest(AgentError):
    """An agent with probabilities does not draw from them, but plays its likeliest move."""


def whole_response(agent: Agent, opening: Opening, *, mixed: bool) -> float:
    """Return a best response's points, summed over both seats and the deals with this opening.

    With `mixed` the agent's probabilities are measured, and otherwise its moves.
    """
    hands = [opening.hands(agent.rules, seat) for seat in range(2)]
    return sum(_Walk(agent, BOTH_SEATS, mixed).points(opening, hands)[0])


def best_response_points(
    agent: Agent, hands: Sequence[tuple[Seat, TileSet]], *, mixed: bool
) -> Array:
    """Return a row for each seat and hand, averaged over all that the rival may hold.

    A row has the points of a best response with that hand, and those of the agent itself with it.
    """
    rules, walks = agent.rules, [_Walk(agent, seat, mixed) for seat in range(2)]
    openings, points = first_openings(rules), np.zeros((len(hands), 2))
    for row, (seat, hand) in zip(points, hands, strict=True):
        for opening in openings:
            if opening.allows(seat, hand) and len(rivals := opening.hands(rules, 1 - seat, hand)):
                own = np.array([hand])
                best, lead = walks[seat].points(opening, [rivals, own] if seat else [own, rivals])
                row += best[seat], -lead if seat else lead
    return points / rival_hands(rules)


def rival_hands(rules: Rules) -> int:
    """Return how many hands the rival may have been dealt, given one's own."""
    return comb(len(rules.tiles) - rules.hand_size, rules.hand_size)


class _Walk:
    """Walk the tree depth first, a batch of nodes at a time, which bounds the memory.

    `responder` is the seat whose best response is wanted, or `BOTH_SEATS`. Each seat has a stack of
    the sequences on the way to the batch. `_reach` holds the agent's chance of playing each, and
    `_values` what a best response has so far won with it.
    """

    def __init__(self, agent: Agent, responder: Seat, mixed: bool) -> None:
        self._agent, self._responder = agent, responder
        self._chances = _checked_policy if mixed else _checked_moves
        self._mirrors_from, self._buffers = _mirrors_from(agent), Buffers()

    def points(self, opening: Opening, hands: list[Array]) -> tuple[list[float], float]:
        """Return what a best response wins in each seat, and seat 0's lead if the agent has both.

        `hands` has a list for each seat, and the points are summed over the deals that they allow.
        """
        sizes = [len(each) for each in hands]
        self._reach = np.ones(max(sizes)), np.ones(max(sizes))
        self._values = np.zeros(max(sizes)), np.zeros(max(sizes))
        lead = self._descend(*opening.root(self._agent.rules, hands), sizes, 0)
        return [float(self._values[seat][: sizes[seat]].sum()) for seat in range(2)], lead

    def _descend(self, nodes: Array, hands: Array, tops: list[int], depth: int) -> float:
        """Credit each hand's sequence with its best points from these nodes on.

        Return seat 0's lead from the endings below them, if the agent plays both seats.
        """
        kernels.prune(nodes, hands, self._reach, self._responder)
        lead = 0.0
        while len(nodes):
            batch = Batch(
                nodes[:_MOST_NODES], hands, tops, self._mirrors_from, self._buffers, depth
            )
            nodes = nodes[len(batch.nodes) :]
            if (size := max(batch.sequences)) > len(self._values[0]):
                self._reach, self._values = _grown(self._reach, size), _grown(self._values, size)
            for seat, (top, new_top) in enumerate(zip(tops, batch.sequences, strict=True)):
                self._reach[seat][top:new_top] = self._values[seat][top:new_top] = 0
                self._ask(batch.nodes, batch.decisions[seat], self._reach[seat])
            lead += kernels.credit(*batch.endings(), self._reach, self._values)
            lead += self._descend(*batch.children(), batch.sequences, depth + 1)
            for decisions, values in zip(batch.decisions, self._values, strict=True):
                kernels.credit_best(decisions, values)
        return lead

    def _ask(self, nodes: Array, decisions: Array, reach: Array) -> None:
        """Ask the agent about the decisions that it can come to, and fill in `reach` after them."""
        if not len(decisions):
            return
        decisions = decisions.take(np.flatnonzero(reach[decisions["parent"]]))
        for start in range(0, len(decisions), _MOST_ASKED):
            asked = decisions[start : start + _MOST_ASKED]
            kernels.write_sights(nodes, asked, sights := np.empty(len(asked), SIGHT))
            given = self._chances(self._agent, Views(self._agent.rules, sights))
            given = np.ascontiguousarray(given, np.float64)
            kernels.take_chances(nodes, asked, given, self._mirrors_from, reach)


def _grown(stacks: BySeat, size: int) -> BySeat:
    return np.resize(stacks[0], 2 * size), np.resize(stacks[1], 2 * size)


def _checked_moves(agent: Agent, views: Views) -> Array:
    """Return a row with 1 for the move in each view. Refuse an agent whose moves vary."""
    moves = agent.act_batch(views)
    if not agent.compiled:
        rows = np.arange(len(views))[::-_ASKED_AGAIN]
        for row in rows[agent.act_batch(views[rows]) != moves[rows]][:1]:
            raise AgentError(
                f"Agent {agent.name!r} made two different moves at {views[row]}, so it draws them "
                "or remembers earlier ones. A best response needs the chance of each move, from "
                "probabilities_batch(views) or probabilities(view)."
            )
    return one_hot(moves, views.rules)


def _checked_policy(agent: Agent, views: Views) -> Array:
    """Return an agent's probabilities. If it picks its own moves, check that those follow them.

    Moves are counted at some mixed positions, and wherever a first move was nearly impossible. The
    positions that look worst are counted again on ever more moves. One that agrees has a chance of
    under 1e-10 of failing all five counts.
    """
    chances = agent.probabilities_batch(views)
    if agent.about.sampling != "own" or agent.compiled:
        return chances
    mixed = np.flatnonzero(chances.max(1) < 1 - _LEEWAY)
    unlikely = np.flatnonzero(chances[np.arange(len(views)), agent.act_batch(views)] < _LEEWAY / 3)
    rows = np.append(mixed[:: len(mixed) // _SPOT_CHECKS + 1], unlikely)
    for times in 16, 64, 256, 1024, _MOST_ASKED:
        if not len(rows := rows[: _MOST_ASKED // times]):
            return chances
        moves = one_hot(agent.act_batch(views[rows.repeat(times)]), views.rules)
        shares = moves.reshape(len(rows), times, -1).mean(1)
        gaps = abs(shares - chances[rows]).max(1)
        worst = (-gaps).argsort()[: (gaps > _LEEWAY + 0.5 / times**0.5).sum()]
        rows, shares = rows[worst], shares[worst]
    for row, share in zip(rows.tolist(), shares, strict=True):
        move, stated = share.argmax(), chances[row]
        greedy = share[move] == 1 and stated[move] > stated.max() - _LEEWAY
        move = abs(share - stated).argmax()
        raise (PlaysLikeliest if greedy else AgentError)(
            f"Agent {agent.name!r} does not move as its probabilities say. At {views[row]} it "
            f"took action {move} {share[move]:.0%} of the time, not {stated[move]:.0%}. Make them "
            "agree, or give it only one of the two."
        )
    return chances


def _mirrors_from(agent: Agent) -> int:
    """Return how many tiles both seats must hold for the agent to tell mirror images apart."""
    if isinstance(agent, SolutionAgent):
        return NEVER
    if has_shape(agent.rules):  # Networks see which ends are opposite, and Master prefers the left.
        return 0
    if agent.kind in (CASUAL, GREEDY, SAMPLING):
        return NEVER
    # These break ties to the left. No tie counts once either seat is down to its last tile.
    return 2 if agent.kind in (SMART, MASTER) else 0
