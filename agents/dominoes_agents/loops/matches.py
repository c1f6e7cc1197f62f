"""A batch of whole matches between agents."""

from collections.abc import Callable, Sequence

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.builtin import PackedBots
from dominoes_agents.loops.matches_kernel import (
    ASKING,
    MATCH_SLOT,
    OUTCOME,
    PAUSED,
    advance_matches,
)
from dominoes_env import Deal, RoundResult, Rules
from dominoes_env.deal import NO_DECKS
from dominoes_env.envs.options import new_episodes
from dominoes_env.game import round_result, snapshot
from dominoes_env.jit.dtypes import Array, repeat


def play_matches(
    rules: Rules,
    agents: Sequence[Agent],
    seating: Array,
    deal_keys: Array,
    play_keys: Array,
    on_round: Callable[[int, Deal, RoundResult], object] | None = None,
) -> Array:
    """Play match `i` with `agents[seating[i, seat]]` in each seat, and return the `OUTCOME`s.

    A match depends on its own seating and keys alone. Its deals are those of a `Game` seeded with
    its deal key; its play key drives the agents' randomness.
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
    while advance_matches(matches, outcomes, on_round is not None, NO_DECKS, arguments):
        stopping.check()
        if on_round is not None:
            for i in np.flatnonzero(matches["phase"] == PAUSED).tolist():
                game = snapshot(rules, states[i : i + 1])
                on_round(i, game.deal, round_result(game))
        packed.ask(matches, states, np.flatnonzero(matches["phase"] == ASKING))
    return outcomes
