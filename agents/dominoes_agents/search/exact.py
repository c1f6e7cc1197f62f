"""Work out exactly whether a play wins at once, and how a duel with nothing hidden ends."""

from typing import Protocol

import numpy as np

from dominoes_agents.chances import Formula, match_chance
from dominoes_env.engine import Action, Seat
from dominoes_env.engine.play import play
from dominoes_env.engine.scoring import points_for_play
from dominoes_env.engine.shape import shape_after
from dominoes_env.engine.state import Sight, State, Table
from dominoes_env.engine.table import NO_ACTION, choices, forced_action, stuck_action, unseen
from dominoes_env.engine.tiles import DRAW, MAX_PLAYS, MAX_TILES, any_play, take_play
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import inline, kernel

MAX_DEPTH = MAX_TILES + 1
MOST_STEPS = 2_000_000  # which take a fraction of a second


class Node(Protocol):
    """A node is a position with a real choice. Its values are the searcher's chances."""

    tried: int  # how many of its choices have been searched
    least: float  # alpha: what the searcher can make sure of, here or earlier on the line
    most: float  # beta: what the rival can hold it to
    state: State


NODE = dtype_of(Node)


@inline
def wins_at_once(table: Table, action: Action) -> bool:
    """Say whether the points that `action` itself scores win the match for the seat on turn."""
    if not table.plays_score or action <= DRAW:
        return False
    points = points_for_play(table, shape_after(table.shape, action))
    return table.scores[table.turn] + points >= table.target_score  # type: ignore[no-any-return]


@inline
def _untried(node: Node) -> Action:
    table = node.state.table
    plays, action = choices(table, node.state.hands[table.turn]), NO_ACTION
    for _ in range(node.tried + 1):
        if not any_play(plays):
            return NO_ACTION
        action, plays = take_play(plays)
    return action


@inline
def _follow(node: Node, action: Action, child: Node) -> None:
    copy_record(child.state, node.state)
    child.tried, child.least, child.most = 0, node.least, node.most
    table = child.state.table
    while action != NO_ACTION:
        play(child.state, action)
        action = NO_ACTION if table.over else forced_action(table, child.state.hands[table.turn])


@inline
def _value_of(
    nodes: Array, action: Action, seat: Seat, formula: Formula, steps: int
) -> tuple[float, int]:
    """Return the alpha-beta value of one action at `nodes[0]`, and the `steps` that are left."""
    depth = 0
    while steps > 0:
        if action != NO_ACTION:
            _follow(nodes[depth], action, nodes[depth + 1])
            depth, steps = depth + 1, steps - 1
        node = nodes[depth]
        table = node.state.table
        action = NO_ACTION if table.over or node.least >= node.most else _untried(node)
        node.tried += 1
        if action == NO_ACTION:
            value = node.least if table.turn == seat else node.most
            value, depth = match_chance(table, seat, formula) if table.over else value, depth - 1
            if not depth:
                return value, steps
            if nodes[depth].state.table.turn == seat:
                nodes[depth].least = max(nodes[depth].least, value)
            else:
                nodes[depth].most = min(nodes[depth].most, value)
    return 0.0, -1


@kernel
def _solve(
    sights: Array, formula: Formula, steps: int, nodes: Array, actions: Array, values: Array
) -> int:
    """Write each choice and its chance of winning. Return their number, or 0 if `steps` run out."""
    sight: Sight = sights[0]
    root, count = nodes[0], 0
    copy_record(root.state.table, sight.table)
    root.tried, root.least, root.most = 0, 0.0, 1.0
    root.state.hands[sight.seat] = sight.hand
    root.state.hands[1 - sight.seat] = unseen(sight.table, sight.hand)
    action = _untried(root) if _untried(root) != NO_ACTION else stuck_action(sight.table)
    while action != NO_ACTION:
        values[count], steps = _value_of(nodes, action, sight.seat, formula, steps)
        if steps < 0:
            return 0
        actions[count], count, root.tried = action, count + 1, count + 1
        action = _untried(root)
    return count


def perfect_play(sights: Array, formula: Formula, steps: int) -> dict[int, float]:
    """Return each real choice's chance of winning the match, if both seats play perfectly.

    It searches to the end of the round. The result is empty unless this is a duel without a
    boneyard, and `steps` are enough.
    """
    table = sights["table"][0]
    if table["players"] > 2 or table["boneyard_size"]:
        return {}
    actions, chances = np.empty(MAX_PLAYS, np.int64), np.empty(MAX_PLAYS)
    plays = _solve(sights, formula, steps, np.zeros(MAX_DEPTH, NODE), actions, chances)
    return dict(zip(actions[:plays].tolist(), chances[:plays].tolist(), strict=True))
