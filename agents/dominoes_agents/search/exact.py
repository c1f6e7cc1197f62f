"""Perfect play where nothing is hidden: two seats, and no tile left in the boneyard."""

from typing import Protocol

from dominoes_agents.chances import match_chance
from dominoes_env.engine import Action, Seat
from dominoes_env.engine.play import play
from dominoes_env.engine.state import Sight, State
from dominoes_env.engine.table import NO_ACTION, choices, forced_action, stuck_action, unseen
from dominoes_env.engine.tiles import MAX_TILES, any_play, take_play
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import inline, kernel

MAX_DEPTH = MAX_TILES + 1


class Fork(Protocol):
    """A position with a real choice, on the line being searched. Values are the searcher's."""

    tried: int  # of its choices
    least: float  # that the searcher can make sure of, here or earlier on the line
    most: float  # that the rival can hold it to
    state: State


FORK = dtype_of(Fork)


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
def solve(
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
