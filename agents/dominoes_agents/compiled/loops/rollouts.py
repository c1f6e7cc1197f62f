"""Training data from paired rollouts: every choice of a turn, played out on the same deal."""

from typing import Annotated, Protocol

from dominoes_agents.compiled.bots import draw_index, play_on
from dominoes_agents.compiled.loops.learner import seat_lineup
from dominoes_agents.compiled.network.features import MAX_PLAYS
from dominoes_agents.compiled.network.forward import Scratch, score_plays, softmax
from dominoes_env.engine.dtypes import Array, dtype_of
from dominoes_env.engine.episode import share
from dominoes_env.engine.kernel import inline, kernel
from dominoes_env.engine.play import new_match, next_round, play
from dominoes_env.engine.state import MAX_SEATS, NOBODY, State
from dominoes_env.engine.streams import Stream, derive
from dominoes_env.engine.table import side_of

_BOTS = int(Stream.BOTS)
_MAX_IDLE_ROUNDS = 100_000


class Explorer(Protocol):
    matches: int
    wins: int
    seating: Annotated[Array, "i8", MAX_SEATS]  # with the learner's seat left to `explore`
    rollout_seating: Annotated[Array, "i8", MAX_SEATS]
    actions: Annotated[Array, "i8", MAX_PLAYS]
    state: State
    branch: State


EXPLORER = dtype_of(Explorer)


@inline
def _try_choices(
    explorer: Explorer,
    key: int,
    bots: Array,
    weights: Array,
    scratch: Scratch,
    features: Array,
    values: Array,
) -> int:
    """Record each choice and the points of its rollout, then take one. Returns how many."""
    state, seat = explorer.state, explorer.state.table.turn
    plays = score_plays(bots[0].network, weights, state.table, seat, state.hands[seat], scratch)
    for i in range(plays):
        explorer.actions[i] = scratch.actions[i]
        for column in range(features.shape[1]):
            features[i, column] = scratch.features[i, column]
    softmax(scratch.scores[:], plays)
    taken = draw_index(scratch.scores[:], plays, key)
    for i in range(plays):
        explorer.branch = state
        play(explorer.branch, explorer.actions[i])
        play_on(explorer.branch, explorer.rollout_seating, key, bots, weights, scratch)
        values[i] = explorer.branch.table.points * share(explorer.branch.table, seat)
    play(state, explorer.actions[taken])
    return plays


@kernel
def explore(
    explorers: Array,
    key: int,
    no_decks: Array,
    lineups: Array,
    chances: Array,
    bots: Array,
    weights: Array,
    scratches: Array,
    counts: Array,
    features: Array,
    values: Array,
) -> int:
    """Play matches, filling `counts` with the number of choices at each of the learner's turns.

    Each choice gets a row in `features` and `values`. Bot 0 is the learner's network. Returns
    the number of turns, which is less than asked if the rows run out or choices never arise.
    """
    explorer, scratch = explorers[0], scratches[0]
    state, table = explorer.state, explorer.state.table
    turns = rows = idle = 0
    while True:
        match_key = derive(key, explorer.matches)
        new_match(state, match_key)
        seat = seat_lineup(table, match_key, NOBODY, lineups, chances, explorer.seating)
        for other in range(table.players):
            explorer.rollout_seating[other] = explorer.seating[other] * (other != seat)
        bot_key = derive(match_key, _BOTS)
        while table.winner == NOBODY:
            next_round(state, no_decks)
            idle += 1
            while True:
                play_on(state, explorer.seating, bot_key, bots, weights, scratch)
                if (
                    turns == len(counts)
                    or rows + MAX_PLAYS > len(values)
                    or idle > _MAX_IDLE_ROUNDS
                ):
                    return turns
                if table.over:
                    break
                counts[turns] = _try_choices(
                    explorer,
                    derive(bot_key, -1 - turns),
                    bots,
                    weights,
                    scratch,
                    features[rows:],
                    values[rows:],
                )
                rows, turns, idle = rows + counts[turns], turns + 1, 0
        explorer.matches += 1
        explorer.wins += side_of(table, table.winner) == side_of(table, seat)
