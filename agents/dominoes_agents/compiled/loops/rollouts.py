"""Training data from paired rollouts: every choice of a turn, played out on the same deal."""

from typing import Annotated, Protocol, TypeAlias

from dominoes_agents.compiled.bots import Bots, draw_index, play_on
from dominoes_agents.compiled.chances import STEEPNESS, chance_at, match_chance, worth
from dominoes_agents.compiled.loops.learner import seat_lineup
from dominoes_agents.compiled.network.features import MAX_PLAYS
from dominoes_agents.compiled.network.forward import (
    Scratch,
    best_of,
    is_second,
    score_plays,
    softmax,
)
from dominoes_env.engine.bits import has
from dominoes_env.engine.dtypes import (
    Array,
    Key,
    dtype_of,
)
from dominoes_env.engine.episode import Episode, begin, net_points, run
from dominoes_env.engine.intrinsics import copy_record
from dominoes_env.engine.kernel import inline, kernel, splice
from dominoes_env.engine.play import play
from dominoes_env.engine.state import MAX_SEATS, NOBODY, State
from dominoes_env.engine.streams import Stream, derive
from dominoes_env.engine.table import same_side, seat_after

LEARNER = 0  # its network's index among the bots
_BOTS = int(Stream.BOTS)
_MAX_IDLE_ROUNDS = 100_000


class Explorer(Protocol):
    matches: int
    wins: int
    turns: int  # of the learner, recorded so far
    rows: int  # their choices
    holdings: int  # rows for the reader
    idle: int  # rounds since the last turn
    scored: int  # how many plays of the present turn the scratch record already has
    key: Key  # of the bots
    seating: Annotated[Array, "i8", MAX_SEATS]  # with the learner's seat left to this file
    actions: Annotated[Array, "i8", MAX_PLAYS]
    episode: Episode
    branch: State


EXPLORER = dtype_of(Explorer)


Notes: TypeAlias = tuple[Array, ...]
"""`counts` to `labels` of `Explored`, in runners/rollouts.py."""


@inline
def _note_inputs(explorer: Explorer, scratch: Scratch, plays: int, notes: Notes) -> None:
    _, features, suits, _, _, _ = notes
    for i in range(plays):
        row, explorer.actions[i] = explorer.rows + i, scratch.actions[i]
        for column in range(features.shape[1]):
            features[row, column] = scratch.features[i, column]
        for number in range(suits.shape[1]):
            for column in range(suits.shape[2]):
                suits[row, number, column] = scratch.suits[i, number, column]


@inline
def _note_holdings(explorer: Explorer, scratch: Scratch, notes: Notes) -> None:
    """The reader's rows and what was true of them, for as many turns as there is room for."""
    holdings, labels, holders, state = notes[4], notes[5], scratch.holders, explorer.episode.state
    if explorer.holdings + holders.rows > len(holdings):
        return
    for steps in range(1, state.table.players):
        hand = state.hands[seat_after(state.table, state.table.turn, steps)]
        for row in range(holders.first_row[steps], holders.first_row[steps + 1]):
            at, tile = explorer.holdings + row, holders.tile[row]
            labels[at, 0], labels[at, 1] = holders.chance[steps, tile], has(hand, tile)
            for column in range(holdings.shape[1]):
                holdings[at, column] = holders.features[row, column]
    explorer.holdings += holders.rows


@splice
def _play_out(explorer: Explorer, bots: Bots, key: Key) -> float:
    """What `branch` is worth to the learner, in points.

    For the first network, those are the round's. The second stops at its next choice and takes its
    own value there, in which there is less luck, and its points stand for the chance of the match.
    """
    kinds, weights, scratch = bots
    start, branch, network = explorer.episode.state.table, explorer.branch, kinds[LEARNER].network
    seat, table, explorer.scored = start.turn, branch.table, 0
    while True:
        play_on(branch, explorer.seating, key, bots)
        if table.over:
            break
        plays = score_plays(network, weights, table, seat, branch.hands[seat], scratch)
        best = best_of(scratch.scores[:], plays)
        if is_second(network):
            explorer.scored = plays
            value: float = scratch.values[best]
            return worth(start, seat, chance_at(table, seat, value)) if table.fives else value
        play(branch, scratch.actions[best])
    if is_second(network):
        return worth(start, seat, match_chance(table, seat, STEEPNESS))
    return net_points(table, start.scores, seat, 1)


@splice
def _try_choices(explorer: Explorer, bots: Bots, notes: Notes) -> None:
    """Note each choice and the result of its rollout, then take one."""
    kinds, weights, scratch = bots
    state, key = explorer.episode.state, derive(explorer.key, -1 - explorer.turns)
    seat, network = state.table.turn, kinds[LEARNER].network
    plays = explorer.scored
    if not plays:
        plays = score_plays(network, weights, state.table, seat, state.hands[seat], scratch)
    _note_inputs(explorer, scratch, plays, notes)
    if is_second(network):
        _note_holdings(explorer, scratch, notes)
    softmax(scratch.scores[:], plays)
    taken = draw_index(scratch.scores[:], plays, key)
    for later in range(plays):
        i = (taken + 1 + later) % plays  # the one taken comes last
        copy_record(explorer.branch, state)
        play(explorer.branch, explorer.actions[i])
        notes[3][explorer.rows + i] = _play_out(explorer, bots, key)
    if is_second(network):  # its rollout has already gone just as far as the match would
        explorer.episode.state = explorer.branch
    else:
        play(state, explorer.actions[taken])
    notes[0][explorer.turns] = plays
    explorer.turns += 1
    explorer.rows += plays
    explorer.idle = 0


@splice
def _take_turns(episode: Episode, players: tuple[Explorer, Bots, Notes]) -> bool:
    explorer, bots, notes = players
    explorer.idle += 1
    while True:
        play_on(episode.state, explorer.seating, explorer.key, bots)
        full = explorer.turns == len(notes[0]) or explorer.rows + MAX_PLAYS > len(notes[1])
        if full or explorer.idle > _MAX_IDLE_ROUNDS:
            return False
        if episode.state.table.over:
            return True
        _try_choices(explorer, bots, notes)


@kernel
def explore(
    explorers: Array,
    key: Key,
    no_decks: Array,
    lineups: Array,
    chances: Array,
    kinds: Array,
    weights: Array,
    scratches: Array,
    notes: Notes,
) -> None:
    """Play matches until the `notes` have no room for another turn, or choices never arise."""
    explorer, bots = explorers[0], (kinds, weights, scratches[0])
    episode, table = explorer.episode, explorer.episode.state.table
    while True:
        episode.seed, episode.number = derive(key, explorer.matches), 0
        begin(episode, no_decks)
        seat = seat_lineup(table, episode.seed, NOBODY, lineups, chances, explorer.seating)
        explorer.key = derive(episode.seed, _BOTS)
        run(episode, no_decks, _take_turns, (explorer, bots, notes))
        if not episode.done:
            return
        explorer.matches += 1
        explorer.wins += same_side(table, table.winner, seat)
