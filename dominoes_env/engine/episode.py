"""Play an episode's rounds, decide when it ends, and work out its rewards."""

from collections.abc import Callable
from typing import Annotated, Protocol, TypeVar

from dominoes_env.engine import Action, Seat
from dominoes_env.engine.play import new_match, next_round, play
from dominoes_env.engine.scoring import most_for_round
from dominoes_env.engine.state import MAX_SEATS, NOBODY, PerSeat, State, Table
from dominoes_env.engine.table import NO_ACTION, forced_action, same_side, side_of
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.kernel import inline, kernel, outline, splice
from dominoes_env.jit.streams import Key, Stream, derive

T = TypeVar("T")
_EPISODES = int(Stream.EPISODES)


class Episode(Protocol):
    whole_match: bool
    pay_points: bool
    skip_forced: bool
    done: bool
    round_ended: bool  # since the rewards were last collected
    scored: bool  # whether a play has scored since then
    seed: Key
    number: int  # how many episodes have begun under this seed
    given: int  # how many of the given decks this episode uses
    rewards: Annotated[Array, "f8", MAX_SEATS]  # not yet collected
    booked: PerSeat  # the scores that the rewards so far account for
    state: State


EPISODE = dtype_of(Episode)


@inline
def begin(episode: Episode, decks: Array) -> None:
    """Deal the seed's next episode. The first is the match that `Game` plays with that seed."""
    key = episode.seed
    if episode.number:
        key = derive(derive(key, _EPISODES), episode.number)
    episode.number += 1
    episode.given = len(decks)
    episode.done = episode.round_ended = episode.scored = False
    episode.booked.fill(0)
    episode.rewards.fill(0.0)
    new_match(episode.state, key)
    next_round(episode.state, decks)


@inline
def loser_share(table: Table) -> float:
    """Return what each losing seat pays for every 1 that a winning seat gets."""
    return 1 / (table.sides - 1)


@inline
def _share(table: Table, seat: Seat, gainer: Seat) -> float:
    """Return the seat's reward when `gainer` wins 1. The seats' shares sum to zero."""
    return 1.0 if same_side(table, seat, gainer) else -loser_share(table)


@inline
def net_points(table: Table, before: Array, seat: Seat, unit: int) -> float:
    """Return the seat's share of the points scored since `before`, divided by `unit`."""
    total = 0.0
    for side in range(table.sides):
        total += (table.scores[side] - before[side]) / unit * _share(table, seat, side)
    return total


@outline
def _pay_new_points(episode: Episode) -> None:
    table = episode.state.table
    for seat in range(table.players):
        episode.rewards[seat] += net_points(table, episode.booked, seat, table.target_score)
    for side in range(table.sides):
        episode.scored |= episode.booked[side] != table.scores[side]
        episode.booked[side] = table.scores[side]


@outline
def close_round(episode: Episode, decks: Array) -> None:
    """Add the rewards of the round just over, and deal the next if the episode continues."""
    table = episode.state.table
    episode.round_ended = True
    episode.done = table.winner != NOBODY or not episode.whole_match
    if episode.pay_points:
        _pay_new_points(episode)
    elif episode.done and table.round_winner != NOBODY:
        for seat in range(table.players):
            episode.rewards[seat] += _share(table, seat, table.round_winner)
    if not episode.done:
        next_round(episode.state, decks[: episode.given])


@inline
def forfeit(episode: Episode, seat: Seat) -> None:
    """End the episode, charging `seat` at least what the worst play could cost it."""
    table = episode.state.table
    amount = 1.0
    if episode.pay_points:
        # Every rival side stops one point short, then one takes the most that a round can give.
        points = most_for_round(table)
        for side in range(table.sides):
            if (episode.whole_match or table.plays_score) and side != side_of(table, seat):
                points += table.target_score - 1 - table.scores[side]
        amount = points / table.target_score
    episode.rewards[seat] -= amount * loser_share(table)
    episode.done = episode.round_ended = table.over = True


@splice
def run(
    episode: Episode, decks: Array, take_turns: Callable[[Episode, T], bool], players: T
) -> None:
    """Play round after round until the episode is done or Python must choose a move.

    `take_turns(episode, players)` plays on within the present round. It returns true if that is
    over, and false to stop here; the next `run` then calls it again in the same position.
    """
    while not episode.done and take_turns(episode, players):
        close_round(episode, decks)
    if episode.pay_points and episode.state.table.plays_score:
        _pay_new_points(episode)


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
    if episode.done:  # no seat had a choice, so start again: only a step can return the rewards
        episode.number -= 1
        begin(episode, decks)


@splice
def take_turn(episode: Episode, action: Action, decks: Array) -> tuple[bool, bool]:
    """Take a legal action. Return whether a round ended, and whether rewards are due."""
    play(episode.state, action)
    run(episode, decks, _take_forced_turns, None)
    round_ended, due = episode.round_ended, episode.round_ended or episode.scored
    episode.round_ended = episode.scored = False
    return round_ended, due
