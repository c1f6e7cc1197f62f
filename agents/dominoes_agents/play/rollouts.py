"""Paired rollouts play out each choice of a network's turn on the same deal."""

from collections.abc import Sequence

import numpy as np

from dominoes_agents.bots.builtin import NetworkBot, PackedBots
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.loaders.specs import Opponents, load_lineups
from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.forward import MAX_ROWS
from dominoes_agents.networks.kind import RolloutData, writer_code
from dominoes_agents.play.rollouts_kernel import EXPLORER, explore
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.tiles import MAX_PLAYS
from dominoes_env.envs.options import new_episodes
from dominoes_env.rules import Rules, empty_table

PLAYS_PER_TURN = 4  # the rows that are kept for an average turn
EXAMPLES_PER_TURN = 8  # likewise; once these rows are full, further turns give no examples
_TALLIED = "turns", "simulated", "matches", "wins"


class PairedRollouts:
    def __init__(
        self, learner: NetworkBot, opponents: Opponents, mix: Sequence[Rules] = ()
    ) -> None:
        """Play each match under one of the rules in `mix`, or else under the learner's."""
        self._tables = np.stack([empty_table(rules) for rules in mix or [learner.rules]])
        self._rules, self._kind = learner.rules, NETWORKS[learner.weights.network]
        self.tallies: list[list[int]] = []  # `_TALLIED`, for each call
        agents, lineups, chances = load_lineups(opponents, learner.rules)
        self._bots = PackedBots([learner, *agents], ASK_CHOICES)
        self._seating = lineups + 1, chances  # the opponents come after the learner

    def explore(self, key: int, turns: int, room: int) -> RolloutData:
        """Play up to `turns` turns, while their choices fit in arrays sized for `room` turns."""
        explorers = np.zeros(1, EXPLORER)
        explorers["episode"] = new_episodes(self._rules)
        explorers["writer_code"] = writer_code(self._kind)
        features, extras, examples = self._kind.columns(self._rules)
        rows = PLAYS_PER_TURN * room + MAX_PLAYS
        data = RolloutData(
            counts=np.empty(turns, np.int64),
            points=np.empty(rows, np.float32),
            features=np.empty((rows, features), np.float32),
            extras=np.empty((rows, extras), np.float32),
            examples=np.empty((EXAMPLES_PER_TURN * room + MAX_ROWS, examples), np.float32),
        )
        bots = self._bots.arguments()
        explore(explorers, key, self._tables, NO_DECKS, *self._seating, bots, data)
        [done] = explorers
        self.tallies.append([int(done[name]) for name in _TALLIED])
        filled = ("turns", "rows", "rows", "rows", "examples")
        return RolloutData._make(array[: done[n]] for array, n in zip(data, filled, strict=True))
