"""Paired rollouts: each choice of a network's turns, played out on the same deal."""

from collections.abc import Sequence

import numpy as np

from dominoes_agents.bots.builtin import NetworkBot, PackedBots
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.loaders.lineups import Opponents, load_lineups
from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.forward import MAX_PLAYS, MAX_ROWS
from dominoes_agents.networks.kind import Notes, note_code
from dominoes_agents.play.rollouts_kernel import EXPLORER, explore
from dominoes_env.deal import NO_DECKS
from dominoes_env.envs.options import new_episodes
from dominoes_env.rules import Rules, empty_table

PLAYS_PER_TURN = 4  # the room kept, on average
LESSONS_PER_TURN = 8  # the same; turns past that room give none


class PairedRollouts:
    def __init__(
        self, learner: NetworkBot, opponents: Opponents, mix: Sequence[Rules] = ()
    ) -> None:
        """Each match takes one of the rules in `mix`, or else the learner's."""
        self._tables = np.stack([empty_table(rules) for rules in mix or [learner.rules]])
        self._rules, self._kind = learner.rules, NETWORKS[learner.weights.network]
        self.tallies: list[list[int]] = []  # for each call: turns, matches and wins
        agents, lineups, chances = load_lineups(opponents, learner.rules)
        self._bots = PackedBots([learner, *agents], ASK_CHOICES)
        bots_before_the_opponents = 1
        self._seating = lineups + bots_before_the_opponents, chances

    def explore(self, key: int, turns: int, room: int) -> Notes:
        """Up to `turns` turns, whose choices fit in the arrays kept for `room` turns."""
        explorers = np.zeros(1, EXPLORER)
        explorers["episode"] = new_episodes(self._rules)
        explorers["note_code"] = note_code(self._kind)
        rows, (features, extras, lessons) = (
            PLAYS_PER_TURN * room + MAX_PLAYS,
            self._kind.columns(self._rules),
        )
        shapes = (
            rows,
            (rows, features),
            (rows, extras),
            (LESSONS_PER_TURN * room + MAX_ROWS, lessons),
        )
        notes = Notes(np.empty(turns, np.int64), *(np.empty(shape, np.float32) for shape in shapes))
        explore(
            explorers, key, self._tables, NO_DECKS, *self._seating, self._bots.arguments(), notes
        )
        self.tallies.append([int(explorers[0][name]) for name in ("turns", "matches", "wins")])
        filled = ("turns", "rows", "rows", "rows", "lessons")
        return Notes._make(array[: explorers[0][n]] for array, n in zip(notes, filled, strict=True))
