"""What needs no sampling: a play that wins on the spot, and a duel with nothing hidden."""

from typing import Protocol

import numpy as np

from dominoes_agents.chances import match_chance
from dominoes_agents.networks.forward import MAX_PLAYS
from dominoes_env.engine import Action, Seat
from dominoes_env.engine.play import play
from dominoes_env.engine.scoring import points_for_play
from dominoes_env.engine.shape import shape_after
from dominoes_env.engine.state import Sight, State, Table
from dominoes_env.engine.table import NO_ACTION, choices, forced_action, stuck_action, unseen
from dominoes_env.engine.tiles import DRAW, MAX_TILES, any_play, take_play
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import inline, kernel

MAX_DEPTH = MAX_TILES + 1
MOST_STEPS = 2_000_000  # a fraction of a second


class Fork(Protocol):
    """A position with a real choice, on the line being searched. Values are the searcher's."""

    tried: int  # of its choices
    least: float  # that the searcher can make sure of, here or earlier on the line
    most: float  # that the rival can hold it to
    state: State


FORK = dtype_of(Fork)


@inline
def wins_at_once(table: Table, action: Action) -> bool:
    """Whether what `action` itself scores wins the match for the seat on turn."""
    if not table.plays_score or action <= DRAW:
        return False
    points = points_for_play(table, shape_after(table.shape, action))
    return table.scores[table.turn] + points >= table.target_score  # type: ignore[no-any-return]


@inline
def _untried(fork: Fork) -> Action:
    table = fork.state.table
    plays, action = choices(table, fork.state.hands[table.turn]), NO_ACTION
    for _ in range(fork.tried + 1):
        if not any_play(plays):
            return NO_ACTION
        action, plays = take_play(plays)
    return action


@inline
def _follow(fork: Fork, action: Action, child: Fork) -> None:
    copy_record(child.state, fork.state)
    child.tried, child.least, child.most = 0, fork.least, fork.most
    table = child.state.table
    while action != NO_ACTION:
        play(child.state, action)
        action = NO_ACTION if table.over else forced_action(table, child.state.hands[table.turn])


@inline
def _value_of(
    forks: Array, action: Action, seat: Seat, steepness: float, steps: int
) -> tuple[float, int]:
    """Alpha-beta search below one action of `forks[0]`. Also returns the `steps` that are left."""
    depth = 0
    while steps > 0:
        if action != NO_ACTION:
            _follow(forks[depth], action, forks[depth + 1])
            depth, steps = depth + 1, steps - 1
        fork = forks[depth]
        table = fork.state.table
        action = NO_ACTION if table.over or fork.least >= fork.most else _untried(fork)
        fork.tried += 1
        if action == NO_ACTION:
            value = fork.least if table.turn == seat else fork.most
            value, depth = match_chance(table, seat, steepness) if table.over else value, depth - 1
            if not depth:
                return value, steps
            if forks[depth].state.table.turn == seat:
                forks[depth].least = max(forks[depth].least, value)
            else:
                forks[depth].most = min(forks[depth].most, value)
    return 0.0, -1


@kernel
def _solve(
    sights: Array, steepness: float, steps: int, forks: Array, actions: Array, values: Array
) -> int:
    """Each choice, and its chance of the match. Returns how many, or 0 if `steps` are too few."""
    sight: Sight = sights[0]
    root, count = forks[0], 0
    copy_record(root.state.table, sight.table)
    root.tried, root.least, root.most = 0, 0.0, 1.0
    root.state.hands[sight.seat] = sight.hand
    root.state.hands[1 - sight.seat] = unseen(sight.table, sight.hand)
    action = _untried(root) if _untried(root) != NO_ACTION else stuck_action(sight.table)
    while action != NO_ACTION:
        values[count], steps = _value_of(forks, action, sight.seat, steepness, steps)
        if steps < 0:
            return 0
        actions[count], count, root.tried = action, count + 1, count + 1
        action = _untried(root)
    return count


def perfect_play(sights: Array, steepness: float, steps: int) -> dict[int, float]:
    """Each real choice's chance of the match, if both seats play the round out perfectly.

    It is empty unless this is a duel without a boneyard, and `steps` of search are enough.
    """
    table = sights["table"][0]
    if table["players"] > 2 or table["boneyard_size"]:
        return {}
    actions, chances = np.empty(MAX_PLAYS, np.int64), np.empty(MAX_PLAYS)
    plays = _solve(sights, steepness, steps, np.zeros(MAX_DEPTH, FORK), actions, chances)
    return dict(zip(actions[:plays].tolist(), chances[:plays].tolist(), strict=True))
