"""The compiled loop that gathers training data from paired rollouts."""

from typing import Annotated, Protocol

from dominoes_agents.bots.seats import SAMPLING, Bots, Packed, play_on, seat_lineup, unpacked
from dominoes_agents.chances import STANDARD, chance_at, match_chance, worth
from dominoes_agents.networks.forward import Scratch, best_of, sample_index, score_plays, softmax
from dominoes_agents.networks.kind import RolloutData
from dominoes_env.engine.episode import Episode, begin, net_points, run
from dominoes_env.engine.play import play
from dominoes_env.engine.state import MAX_SEATS, NOBODY, State
from dominoes_env.engine.table import same_side, seat_after
from dominoes_env.engine.tiles import MAX_PLAYS
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.intrinsics import call_at, copy_record
from dominoes_env.jit.kernel import inline, kernel, splice
from dominoes_env.jit.streams import Key, Stream, below, derive

LEARNER = 0  # its network's index among the bots
_BOTS, _RULES = int(Stream.BOTS), int(Stream.RULES)
_MAX_IDLE_ROUNDS = 100_000


class Explorer(Protocol):
    matches: int
    wins: int
    turns: int  # how many of the learner's turns are recorded so far
    rows: int  # how many choices those turns had
    examples: int
    simulated: int  # the learner's real choices in playouts, besides the turns themselves
    writer_code: int  # the address of the `writer` of the learner's kind of network
    idle: int  # rounds since the last turn
    scored: int  # how many plays of the present turn the scratch record already has
    key: Key  # for the bots' random numbers
    seating: Annotated[Array, "i8", MAX_SEATS]  # `play_on` stops at the learner's choices
    actions: Annotated[Array, "i8", MAX_PLAYS]
    episode: Episode
    branch: State


EXPLORER = dtype_of(Explorer)


@inline
def _write_training_data(
    explorer: Explorer, scratch: Scratch, plays: int, data: RolloutData
) -> None:
    for i in range(plays):
        explorer.actions[i] = scratch.actions[i]
        for column in range(data.features.shape[1]):
            data.features[explorer.rows + i, column] = scratch.features[i, column]
    if explorer.writer_code:
        extras, examples = data.extras[explorer.rows :], data.examples[explorer.examples :]
        given = explorer.episode.state, scratch, plays, extras, examples
        explorer.examples += call_at(explorer.writer_code, given)


@inline
def _mean_value(scratch: Scratch, plays: int) -> float:
    value = 0.0
    for i in range(plays):
        value += scratch.scores[i] * scratch.values[i]
    return value


@splice
def _play_out(explorer: Explorer, bots: Bots, key: Key) -> float:
    """Play `branch` out, and return the learner's result in points.

    These are the round's points, unless the network has a value. Then the playout stops at the
    learner's next choice and returns the value there as a `worth`, which holds less luck.
    A learner that samples takes the mean value under its policy, and not the best move's.
    """
    kinds, weights, scratch = bots
    start, branch, network = explorer.episode.state.table, explorer.branch, kinds[LEARNER].network
    seat, table, explorer.scored = start.turn, branch.table, 0
    samples = kinds[LEARNER].kind == SAMPLING
    while True:
        play_on(branch, explorer.seating, key, bots)
        if table.over:
            break
        plays = score_plays(network, weights, table, seat, branch.hands[seat], scratch)
        best = best_of(scratch.scores[:], plays)
        softmax(scratch.scores[:], plays)
        if network.has_value:
            explorer.scored = plays
            value: float = _mean_value(scratch, plays) if samples else scratch.values[best]
            return worth(start, seat, chance_at(table, seat, value)) if table.plays_score else value
        if samples:
            best = sample_index(scratch.scores[:], plays, derive(key, -table.length))
        play(branch, scratch.actions[best])
        explorer.simulated += 1
    if network.has_value:
        return worth(start, seat, match_chance(table, seat, STANDARD))
    return net_points(table, start.scores, seat, 1)


@splice
def _try_choices(explorer: Explorer, bots: Bots, data: RolloutData) -> None:
    """Record each choice and the result of its rollout, and then take one of them."""
    kinds, weights, scratch = bots
    state, key = explorer.episode.state, derive(explorer.key, -1 - explorer.turns)
    seat, network = state.table.turn, kinds[LEARNER].network
    plays = explorer.scored
    if not plays:
        plays = score_plays(network, weights, state.table, seat, state.hands[seat], scratch)
        softmax(scratch.scores[:], plays)
    _write_training_data(explorer, scratch, plays, data)
    taken = sample_index(scratch.scores[:], plays, key)
    for later in range(plays):
        i = (taken + 1 + later) % plays  # the one taken comes last
        copy_record(explorer.branch, state)
        play(explorer.branch, explorer.actions[i])
        data.points[explorer.rows + i] = _play_out(explorer, bots, key)
    if network.has_value:  # its rollout has already gone just as far as the match would
        explorer.episode.state = explorer.branch
    else:
        play(state, explorer.actions[taken])
    data.counts[explorer.turns] = plays
    explorer.turns += 1
    explorer.rows += plays
    explorer.simulated += plays - network.has_value  # the rollout that the match follows is a turn
    explorer.idle = 0


@splice
def _take_turns(episode: Episode, players: tuple[Explorer, Bots, RolloutData]) -> bool:
    explorer, bots, data = players
    explorer.idle += 1
    while True:
        play_on(episode.state, explorer.seating, explorer.key, bots)
        full = explorer.turns == len(data.counts) or explorer.rows + MAX_PLAYS > len(data.points)
        if full or explorer.idle > _MAX_IDLE_ROUNDS:
            return False
        if episode.state.table.over:
            return True
        _try_choices(explorer, bots, data)


@kernel
def explore(
    explorers: Array,
    key: Key,
    tables: Array,
    no_decks: Array,
    lineups: Array,
    chances: Array,
    packed: Packed,
    data: RolloutData,
) -> None:
    """Play matches until `data` has no room for another turn, or choices never arise.

    Each match takes its rules from one of the `tables`. In a partnership, the learner is its own
    partner.
    """
    explorer, bots = explorers[0], unpacked(packed)
    episode, table = explorer.episode, explorer.episode.state.table
    while True:
        episode.seed, episode.number = derive(key, explorer.matches), 0
        copy_record(table, tables[below(derive(episode.seed, _RULES), len(tables))])
        begin(episode, no_decks)
        seat = seat_lineup(table, episode.seed, NOBODY, lineups, chances, explorer.seating)
        if table.sides < table.players:
            explorer.seating[seat_after(table, seat, 2)] = LEARNER
        explorer.key = derive(episode.seed, _BOTS)
        run(episode, no_decks, _take_turns, (explorer, bots, data))
        if not episode.done:
            return
        explorer.matches += 1
        explorer.wins += same_side(table, table.winner, seat)
