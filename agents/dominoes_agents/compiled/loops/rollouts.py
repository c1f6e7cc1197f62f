"""Training data from paired rollouts: every choice of a turn, played out on the same deal."""

from typing import Annotated, Protocol

from dominoes_agents.compiled.bots import Bots, draw_index, play_on
from dominoes_agents.compiled.loops.learner import seat_lineup
from dominoes_agents.compiled.network.features import MAX_PLAYS
from dominoes_agents.compiled.network.forward import score_plays, softmax
from dominoes_env.engine.dtypes import (
    Array,
    Key,
    dtype_of,
)
from dominoes_env.engine.episode import Episode, begin, net_points, run
from dominoes_env.engine.kernel import kernel, splice
from dominoes_env.engine.play import play
from dominoes_env.engine.state import MAX_SEATS, NOBODY, State
from dominoes_env.engine.streams import Stream, derive
from dominoes_env.engine.table import same_side

LEARNER = 0  # its network's index among the bots
_BOTS = int(Stream.BOTS)
_MAX_IDLE_ROUNDS = 100_000


class Explorer(Protocol):
    matches: int
    wins: int
    turns: int  # of the learner, recorded so far
    rows: int  # their choices
    idle: int  # rounds since the last of them
    key: Key  # of the bots
    seating: Annotated[Array, "i8", MAX_SEATS]  # with the learner's seat left to `_take_turns`
    rollout_seating: Annotated[Array, "i8", MAX_SEATS]
    actions: Annotated[Array, "i8", MAX_PLAYS]
    episode: Episode
    branch: State


EXPLORER = dtype_of(Explorer)


@splice
def _try_choices(explorer: Explorer, bots: Bots, features: Array, values: Array) -> int:
    """Record each choice and the points of its rollout, then take one. Returns how many."""
    kinds, weights, scratch = bots
    state, key = explorer.episode.state, derive(explorer.key, -1 - explorer.turns)
    seat, network = state.table.turn, kinds[LEARNER].network
    plays = score_plays(network, weights, state.table, seat, state.hands[seat], scratch)
    for i in range(plays):
        explorer.actions[i] = scratch.actions[i]
        for column in range(features.shape[1]):
            features[i, column] = scratch.features[i, column]
    softmax(scratch.scores[:], plays)
    taken = draw_index(scratch.scores[:], plays, key)
    for i in range(plays):
        explorer.branch = state
        play(explorer.branch, explorer.actions[i])
        play_on(explorer.branch, explorer.rollout_seating, key, bots)
        values[i] = net_points(explorer.branch.table, state.table.scores, seat, 1)
    play(state, explorer.actions[taken])
    return plays


@splice
def _take_turns(episode: Episode, players: tuple[Explorer, Bots, Array, Array, Array]) -> bool:
    explorer, bots, counts, features, values = players
    explorer.idle += 1
    while True:
        play_on(episode.state, explorer.seating, explorer.key, bots)
        full = explorer.turns == len(counts) or explorer.rows + MAX_PLAYS > len(values)
        if full or explorer.idle > _MAX_IDLE_ROUNDS:
            return False
        if episode.state.table.over:
            return True
        plays = _try_choices(explorer, bots, features[explorer.rows :], values[explorer.rows :])
        counts[explorer.turns] = plays
        explorer.turns += 1
        explorer.rows += plays
        explorer.idle = 0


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
    counts: Array,
    features: Array,
    values: Array,
) -> None:
    """Play matches, filling `counts` with the number of choices at each of the learner's turns.

    Each choice gets a row in `features` and `values`. The explorer's `turns` are fewer than asked
    if the rows run out or choices never arise.
    """
    explorer, bots = explorers[0], (kinds, weights, scratches[0])
    episode, table = explorer.episode, explorer.episode.state.table
    while True:
        episode.seed, episode.number = derive(key, explorer.matches), 0
        begin(episode, no_decks)
        seat = seat_lineup(table, episode.seed, NOBODY, lineups, chances, explorer.seating)
        for other in range(table.players):
            explorer.rollout_seating[other] = LEARNER if other == seat else explorer.seating[other]
        explorer.key = derive(episode.seed, _BOTS)
        run(episode, no_decks, _take_turns, (explorer, bots, counts, features, values))
        if not episode.done:
            return
        explorer.matches += 1
        explorer.wins += same_side(table, table.winner, seat)
