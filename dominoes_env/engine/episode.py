"""An episode: the loop that plays its rounds, where it ends, and what it pays."""

from collections.abc import Callable
from typing import Annotated, Protocol, TypeVar

from dominoes_env.engine.dtypes import (
    Action,
    Array,
    Key,
    Seat,
    dtype_of,
)
from dominoes_env.engine.kernel import atomic_kernel, inline, kernel, splice
from dominoes_env.engine.observation import encode, mark_legal
from dominoes_env.engine.play import new_match, next_round, play
from dominoes_env.engine.state import MAX_SEATS, NOBODY, State, Table
from dominoes_env.engine.streams import Stream, derive
from dominoes_env.engine.table import (
    NO_ACTION,
    forced_action,
    is_legal,
    same_side,
    side_of,
    whole_set,
)
from dominoes_env.engine.tiles import pips_in

T = TypeVar("T")
_EPISODES = int(Stream.EPISODES)


class Episode(Protocol):
    whole_match: bool
    pay_points: bool
    skip_forced: bool
    done: bool
    round_ended: bool  # since the rewards were last collected
    seed: Key
    number: int  # of episodes begun under this seed
    given: int  # how many of the given decks this episode uses
    rewards: Annotated[Array, "f8", MAX_SEATS]  # not yet collected
    state: State


EPISODE = dtype_of(Episode)


@inline
def begin(episode: Episode, decks: Array) -> None:
    """Deal the seed's next episode. Its first is the game that `Game` plays with that seed."""
    key = episode.seed
    if episode.number:
        key = derive(derive(key, _EPISODES), episode.number)
    episode.number += 1
    episode.given = len(decks)
    episode.done = episode.round_ended = False
    episode.rewards.fill(0.0)
    new_match(episode.state, key)
    next_round(episode.state, decks)


@inline
def loser_share(table: Table) -> float:
    """What each losing seat pays for every 1 that a winning seat gets."""
    return 1 / (table.sides - 1)


@inline
def share(table: Table, seat: Seat) -> float:
    """The part of the last round's prize that goes to `seat`. The seats' shares sum to zero."""
    if table.round_winner == NOBODY:
        return 0.0
    return 1.0 if same_side(table, seat, table.round_winner) else -loser_share(table)


@kernel
def close_round(episode: Episode, decks: Array) -> None:
    """Book the rewards of the round just over, and deal on if the episode continues."""
    table = episode.state.table
    episode.round_ended = True
    episode.done = table.winner != NOBODY or not episode.whole_match
    amount = table.points / table.target_score if episode.pay_points else 1.0 * episode.done
    for seat in range(table.players):
        episode.rewards[seat] += amount * share(table, seat)
    if not episode.done:
        next_round(episode.state, decks[: episode.given])


@inline
def forfeit(episode: Episode, seat: Seat) -> None:
    """End the episode, charging `seat` at least what the worst play could cost it."""
    table = episode.state.table
    amount = 1.0
    if episode.pay_points:
        # Every rival side stops one point short, then one takes every pip in the set.
        points = pips_in(whole_set(table))
        for side in range(table.sides):
            if episode.whole_match and side != side_of(table, seat):
                points += table.target_score - 1 - table.scores[side]
        amount = points / table.target_score
    episode.rewards[seat] -= amount * loser_share(table)
    episode.done = episode.round_ended = table.over = True


@splice
def run(
    episode: Episode, decks: Array, take_turns: Callable[[Episode, T], bool], players: T
) -> None:
    """The round loop: play round after round until the episode is done or Python is needed.

    `take_turns(episode, players)` plays on within the present round. It returns true if that is
    over, and false to stop here; the next `run` then calls it again in the same position.
    """
    while not episode.done and take_turns(episode, players):
        close_round(episode, decks)


@splice
def _take_forced_turns(episode: Episode, players: None) -> bool:
    state = episode.state
    while episode.skip_forced and not state.table.over:
        action = forced_action(state.table, state.hands[state.table.turn])
        if action == NO_ACTION:
            break
        play(state, action)
    return state.table.over


@kernel
def begin_turns(episode: Episode, decks: Array) -> None:
    """Begin an episode in which Python plays every seat."""
    begin(episode, decks)
    run(episode, decks, _take_forced_turns, None)
    if episode.done:  # no seat had a choice, yet rewards need a step to arrive on
        episode.number -= 1
        begin(episode, decks)


@splice
def take_turn(episode: Episode, action: Action, decks: Array) -> bool:
    """Take a legal action in such an episode. Returns whether rewards are due."""
    play(episode.state, action)
    run(episode, decks, _take_forced_turns, None)
    due, episode.round_ended = episode.round_ended, False
    return due


@atomic_kernel
def reset_one(episodes: Array, decks: Array) -> Seat:
    """Begin an episode and return the seat on turn."""
    begin_turns(episodes[0], decks)
    turn: Seat = episodes[0].state.table.turn
    return turn


@atomic_kernel
def step_one(episodes: Array, action: Action, decks: Array) -> tuple[Seat, bool]:
    """The seat then on turn (`NOBODY` if `action` is illegal), and whether rewards are due."""
    episode = episodes[0]
    table = episode.state.table
    if table.over or not is_legal(table, episode.state.hands[table.turn], action):
        return NOBODY, False
    due = take_turn(episode, action, decks)
    return table.turn, due


@atomic_kernel
def observe_one(episodes: Array, seat: Seat, vector: Array, mask: Array) -> None:
    state = episodes[0].state
    encode(state.table, seat, state.hands[seat], vector)
    mark_legal(state.table, seat, state.hands[seat], mask)
