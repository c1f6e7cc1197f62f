"""A batch of whole matches between agents."""

from collections.abc import Callable, Sequence

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent, drawn
from dominoes_agents.bots.builtin import PackedBots, turn_keys
from dominoes_agents.play.matches_kernel import (
    ASKING,
    MATCH_SLOT,
    OUTCOME,
    PAUSED,
    PLAYING,
    advance_matches,
)
from dominoes_env import Rules
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.envs.options import new_episodes
from dominoes_env.game import snapshot
from dominoes_env.jit.dtypes import Array, repeat
from dominoes_env.layout import legal_masks
from dominoes_env.records import RoundRecord
from dominoes_env.views import sights_in

ON_ILLEGAL = ("raise", "forfeit", "random")
OnRound = Callable[[int, RoundRecord], object]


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
    its deal key; its play key drives the agents' randomness. `on_round` gets the number of a match
    and each of its rounds, of which a forfeit cuts the last one short.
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
