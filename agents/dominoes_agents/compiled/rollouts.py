"""Training data from paired rollouts: every choice of a turn, played out on the same deal."""

from typing import Annotated, Protocol

from dominoes_agents.compiled.batch import seat_lineup
from dominoes_agents.compiled.bots import draw_index, play_on
from dominoes_agents.compiled.features import MAX_PLAYS
from dominoes_agents.compiled.network import Scratch, score_plays, softmax
from dominoes_agents.compiled.standing import LOGITS_PER_STAKE, roll_out, stake
from dominoes_env.engine.kernel import kernel
from dominoes_env.engine.play import new_match, next_round, play
from dominoes_env.engine.records import Array, dtype_of
from dominoes_env.engine.state import MAX_SEATS, NOBODY, State
from dominoes_env.engine.streams import Stream, derive
from dominoes_env.engine.table import side_of

_BOTS = int(Stream.BOTS)
_MAX_IDLE_ROUNDS = 100_000


class Explorer(Protocol):
    matches: int
    wins: int
    mode: int
    temperature: float
    seating: Annotated[Array, "i8", MAX_SEATS]  # with the learner's seat left to `explore`
    rollout_seating: Annotated[Array, "i8", MAX_SEATS]
    actions: Annotated[Array, "i8", MAX_PLAYS]
    state: State
    branch: State


EXPLORER = dtype_of(Explorer)


@kernel
def _try_choices(
    explorer: Explorer,
    key: int,
    bots: Array,
    weights: Array,
    scratch: Scratch,
    features: Array,
    values: Array,
) -> int:
    """Record each choice and its rollout's worth, then take one. Returns how many there were."""
    state, seat = explorer.state, explorer.state.table.turn
    plays = score_plays(bots[0].network, weights, state.table, seat, state.hands[seat], scratch)
    for i in range(plays):
        explorer.actions[i] = scratch.actions[i]
        scratch.scores[i] /= explorer.temperature
        for column in range(features.shape[1]):
            features[i, column] = scratch.features[i, column]
    softmax(scratch.scores[:], plays)
    taken = draw_index(scratch.scores[:], plays, key)
    scale, seating = LOGITS_PER_STAKE / stake(state.table, seat), explorer.rollout_seating
    for i in range(plays):
        explorer.branch = state
        values[i] = scale * roll_out(
            explorer.branch, explorer.actions[i], seating, key, bots, weights, scratch
        )
        if explorer.mode == 1:
            t = explorer.branch.table
            values[i] = 0.0 if t.round_winner == NOBODY else t.points * 1.0 * (1.0 if side_of(t, t.round_winner) == side_of(t, seat) else -1 / (t.sides - 1))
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
                if turns == len(counts) or rows + MAX_PLAYS > len(values) or idle > _MAX_IDLE_ROUNDS:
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
