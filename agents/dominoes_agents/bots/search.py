"""The `search` bot."""

from collections.abc import Iterable

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.builtin import NetworkBot, ScriptedBot
from dominoes_agents.bots.packed import PackedBots
from dominoes_agents.bots.shipped import nearest_checkpoint
from dominoes_agents.compiled.bots import ASK_CHOICES
from dominoes_agents.compiled.search.lookahead import NO_DEAL, SEARCH, UNFINISHED, search_one
from dominoes_env import InputError, Rules, View, Views
from dominoes_env.engine.belief import CLUE
from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.tiles import MAX_TILES
from dominoes_env.inputs import count
from dominoes_env.view import same_choice

DUEL_BUDGET = 3000  # shared out among the other seats, as each makes a rollout dearer
MAX_BUDGET = 10**8


class SearchBot(Agent):
    """Looks ahead on deals that fit its view, with at most `budget` rollouts a move.

    What it makes of a view depends on that view, the budget and the seed alone. Given a compiled
    `rival`, it takes every rival seat to play by that policy.
    """

    kind = ASK_CHOICES
    thread_safe = True

    def __init__(
        self,
        rules: Rules,
        *,
        seed: int = 0,
        budget: int | str | None = None,
        network: Agent | None = None,
        rival: Agent | None = None,
    ) -> None:
        default = DUEL_BUDGET // (rules.players - 1)
        budget = default if budget is None else budget
        self.budget = count("The budget in search:BUDGET", budget, 1, MAX_BUDGET)
        name = "search" if self.budget == default else f"search:{self.budget}"
        if network is None:
            checkpoint = nearest_checkpoint(rules)
            network = NetworkBot("learned", rules, checkpoint.layers, digest=checkpoint.digest)
        elif isinstance(network, NetworkBot):
            name += f"@{network.name}"
        else:
            raise InputError(
                f"In search@AGENT, the agent is a checkpoint, and {network.name} is none."
            )
        super().__init__(name, rules, seed=seed, digest=network.digest)
        self._knows_rivals = rival is not None
        self._styles = PackedBots(
            [network, rival or ScriptedBot("master", rules)]
        )  # in the styles' order

    def values(self, view: View) -> dict[int, float]:
        """For each legal action, the estimated chance of then winning the match."""
        values = self._search(self._checked(view), self._key)
        return {
            action: min(max(values[same_choice(view, action)], 0.0), 1.0)
            for action in view.legal_actions
        }

    def act(self, view: View) -> int:
        sights = self._checked(view)
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        return int(self.choose(sights, np.array([self._key]))[0])

    def act_batch(self, views: Iterable[View]) -> Array:
        return np.array([self.act(view) for view in Views.of(views)], np.int64)

    def choose(self, sights: Array, keys: Array) -> Array:
        found = (self._search(sights[i : i + 1], key) for i, key in enumerate(keys.tolist()))
        return np.array([max(values, key=values.__getitem__) for values in found], np.int64)

    def _search(self, sights: Array, key: int) -> dict[int, float]:
        searches, clues = np.zeros(1, SEARCH), np.zeros(MAX_TILES, CLUE)
        searches["knows_rivals"] = self._knows_rivals
        bots, outcome = self._styles.arguments(), UNFINISHED
        while outcome == UNFINISHED:
            stopping.check()
            outcome = search_one(sights, key, self.budget, searches, clues, *bots)
        if outcome == NO_DEAL:
            raise InputError(f"No deal of the tiles leads to {View(self.rules, sights)}.")
        plays = searches["plays"][0]
        actions, values = (searches[name][0, :plays].tolist() for name in ("actions", "values"))
        return dict(zip(actions, values, strict=True))
