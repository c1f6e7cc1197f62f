"""Play a batch of whole matches between agents, and tally each."""

from collections.abc import Callable, Sequence
from typing import Annotated, Protocol

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent, drawn
from dominoes_agents.bots.builtin import PackedBots, turn_keys
from dominoes_agents.bots.seats import Bots, Packed, play_on, unpacked
from dominoes_env import Rules
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine import Action, Seat
from dominoes_env.engine.episode import Episode, begin, run
from dominoes_env.engine.play import play
from dominoes_env.engine.state import MAX_SEATS, NOBODY, PerSeat, Table
from dominoes_env.engine.table import NO_ACTION, side_of
from dominoes_env.envs.options import new_episodes
from dominoes_env.game import snapshot
from dominoes_env.jit.dtypes import Array, dtype_of, repeat
from dominoes_env.jit.kernel import inline, kernel, splice
from dominoes_env.jit.streams import Key
from dominoes_env.layout import legal_masks
from dominoes_env.records import RoundRecord
from dominoes_env.views import sights_in

ON_ILLEGAL = ("raise", "forfeit", "random")
OnRound = Callable[[int, RoundRecord], object]
UNDEALT, PLAYING, ASKING, PAUSED = range(4)  # PAUSED is at the end of a round


class Outcome(Protocol):
    winner: Seat
    first_opener: Seat  # who opened the first round
    rounds: int
    blocked: int  # how many rounds were blocked
    scores: PerSeat
    rounds_won: PerSeat  # by side, like the next two
    opened: PerSeat
    opened_won: PerSeat
    illegal: PerSeat  # each side's illegal moves, which Python counts


class MatchSlot(Protocol):
    phase: int
    answer: Action  # the action that Python gives while the phase is ASKING
    key: Key  # for the bots' random numbers
    seating: Annotated[Array, "i8", MAX_SEATS]
    episode: Episode


OUTCOME = dtype_of(Outcome)
MATCH_SLOT = dtype_of(MatchSlot)


@inline
def _tally(table: Table, outcome: Outcome) -> None:
    if table.round == 0:
        outcome.first_opener = table.opener
    outcome.winner = table.winner
    outcome.rounds += 1
    outcome.blocked += table.blocked
    opening_side = side_of(table, table.opener)
    outcome.opened[opening_side] += 1
    if table.round_winner != NOBODY:
        side = side_of(table, table.round_winner)
        outcome.rounds_won[side] += 1
        outcome.opened_won[side] += side == opening_side
    for seat in range(table.players):
        outcome.scores[seat] = table.scores[seat]


@splice
def _take_turns(episode: Episode, players: tuple[MatchSlot, Outcome, bool, Bots]) -> bool:
    match, outcome, pause, bots = players
    state = episode.state
    if match.phase == ASKING:
        play(state, match.answer)
    if match.phase != PAUSED:
        play_on(state, match.seating, match.key, bots)
        if not state.table.over:
            match.phase = ASKING
            return False
        _tally(state.table, outcome)
        if pause:
            match.phase = PAUSED
            return False
    match.phase = PLAYING
    return True


@kernel
def advance_matches(
    matches: Array, outcomes: Array, pause: bool, no_decks: Array, packed: Packed
) -> int:
    """Play each match until it ends, Python must be asked or, with `pause`, a round ends.

    Returns how many have not finished.
    """
    bots, unfinished = unpacked(packed), 0
    for i in range(len(matches)):
        match = matches[i]
        if match.phase == UNDEALT:
            begin(match.episode, no_decks)
        run(match.episode, no_decks, _take_turns, (match, outcomes[i], pause, bots))
        unfinished += not match.episode.done
    return unfinished


def play_matches(
    rules: Rules,
    agents: Sequence[Agent],
    seating: Array,
    deal_keys: Array,
    play_keys: Array,
    on_round: OnRound | None = None,
    on_illegal: str = "raise",
) -> Array:
    """Play match `i` with `agents[seating[i, seat]]` in each seat, and return the `OUTCOME`s.

    A match depends on its own seating and keys alone. Its deals are those of a `Game` seeded with
    its deal key; its play key drives the agents' randomness. `on_round` is called with a match's
    number and each of its rounds. A forfeit cuts the last round short.
    """
    for agent in agents:
        agent.require_rules(rules)
    packed = PackedBots(agents)
    blank = np.zeros(1, MATCH_SLOT)
    blank["episode"] = new_episodes(rules)
    matches = repeat(blank, len(seating))
    matches["seating"][:, : rules.players] = np.arange(len(agents))[seating]  # checks the range
    states = matches["episode"]["state"]
    matches["episode"]["seed"], matches["key"] = deal_keys, play_keys
    outcomes = np.zeros(len(matches), OUTCOME)
    arguments = packed.arguments()

    def record(which: Array) -> None:
        if on_round is not None:
            for i in which.tolist():
                game = snapshot(rules, states[i : i + 1])
                on_round(i, RoundRecord(game.deal, tuple(a for _, a in game.view(0).history)))

    while advance_matches(matches, outcomes, on_round is not None, NO_DECKS, arguments):
        stopping.check()
        record(np.flatnonzero(matches["phase"] == PAUSED))
        asking = np.flatnonzero(matches["phase"] == ASKING)
        packed.ask(matches, states, asking, forgiving=on_illegal != "raise")
        if len(failed := asking[matches["answer"][asking] == NO_ACTION]):
            seats = states["table"]["turn"][failed]
            outcomes["illegal"][failed, seats % rules.sides] += 1
            if on_illegal == "random":
                masks = legal_masks(sights_in(states, failed, seats), rules)
                matches["answer"][failed] = drawn(masks, turn_keys(matches, states, failed))
            else:
                record(failed)
                _forfeit(matches, outcomes, failed, rules.sides)
    return outcomes


def _forfeit(matches: Array, outcomes: Array, which: Array, sides: int) -> None:
    """End these matches. Of the rivals of the seat on turn, the first with the most points wins."""
    tables = matches["episode"]["state"]["table"][which]
    rows = np.arange(len(which))
    rivals = (tables["turn"][:, None] + np.arange(1, sides)) % sides
    outcomes["winner"][which] = rivals[rows, tables["scores"][rows[:, None], rivals].argmax(1)]
    first = tables["round"] == 0
    outcomes["first_opener"][which[first]] = tables["opener"][first]
    matches["episode"]["done"][which], matches["phase"][which] = True, PLAYING
