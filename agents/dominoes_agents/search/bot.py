"""The `search` bot."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.builtin import NetworkBot, PackedBots, ScriptedBot
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.forward import MAX_PLAYS
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.shipped import STEEPNESS, nearest_checkpoint, nearest_preset
from dominoes_agents.search.exact import FORK, MAX_DEPTH, solve
from dominoes_agents.search.lookahead import NO_DEAL, SEARCH, UNFINISHED, search_one
from dominoes_env import InputError, Rules, View, Views
from dominoes_env.checks.values import count
from dominoes_env.engine.belief import CLUE
from dominoes_env.engine.tiles import MAX_TILES
from dominoes_env.jit.dtypes import Array
from dominoes_env.positions.view import same_choice

DUEL_BUDGET = 3000  # shared out among the other seats, as each makes a playout dearer
MAX_BUDGET = 10**8
_EXACT_STEPS = 40  # of exact search take about as long as one playout
_MOST_EXACT_STEPS = 2_000_000  # a fraction of a second
_TIE_SHARE = 10  # a tenth of the budget decides between moves that exact search finds equal
_SHARPNESS = 1.7
_SURPRISE, _SURPRISE_IF_KNOWN = 0.04, 0.002
_DUEL_TILES = 7


def _surprise(rules: Rules) -> float:
    """The more plays a deal must explain, the more readily each is put down to chance.

    Otherwise hardly any deal would be kept in a game as large as `cuban`.
    """
    return _SURPRISE * max((rules.players - 1) * rules.hand_size / _DUEL_TILES, 1)


def _sharpened(weights: Weights) -> Weights:
    """The same best moves, and less chance of the others."""
    *hidden, (weight, bias) = weights.parts["scorer"]
    return weights._replace(
        parts=weights.parts | {"scorer": (*hidden, (weight * _SHARPNESS, bias))}
    )


class Weighing(NamedTuple):
    """What a search found for each real choice. Errors are standard errors."""

    actions: list[int]
    chances: list[float]  # of then winning the match; an estimate may lie a little past 0 or 1
    errors: list[float]
    gap_errors: list[float]  # of its gap to the best; smaller, as all are played on the same deals
    holders: Array  # (seats, tiles): the chance that the seat holds the tile
    solved: bool  # whether the round was worked out to its end, with nothing hidden


class SearchBot(Agent):
    """Looks ahead on deals that fit its view, with at most `budget` playouts a move.

    What it makes of a view depends on that view, the budget and the seed alone. Given a compiled
    `rival`, it takes every rival seat to play by that policy. With `between_equals`, its chances
    are those of a round that every seat finishes equally well.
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
        between_equals: bool = False,
    ) -> None:
        default = DUEL_BUDGET // (rules.players - 1)
        budget = default if budget is None else budget
        self.budget = count("The budget in search:BUDGET", budget, 1, MAX_BUDGET)
        name = "search" if self.budget == default else f"search:{self.budget}"
        if network is None:
            checkpoint = nearest_checkpoint(rules)
            network = NetworkBot("learned", rules, checkpoint.weights, digest=checkpoint.digest)
        elif isinstance(network, NetworkBot):
            name += f"@{network.name}"
        else:
            raise InputError(
                f"In search@AGENT, the agent is a checkpoint, and {network.name} is none."
            )
        super().__init__(name, rules, seed=seed, digest=network.digest)
        self._knows_rivals, self._between_equals = rival is not None, between_equals
        self._steepness = STEEPNESS[nearest_preset(rules)]
        kind = NETWORKS[network.weights.network]
        self._opinion = kind.opinion
        quick = _sharpened(network.weights if kind.quick else nearest_checkpoint(rules, 1).weights)
        styles = NetworkBot("style", rules, quick, sample=True), ScriptedBot("master", rules)
        self._bots = PackedBots(
            [network, NetworkBot("ours", rules, quick), *((rival, rival) if rival else styles)],
            ASK_CHOICES,
        )

    def weigh(self, view: View) -> Weighing:
        return self._weigh(self._checked(view), self._key)

    def values(self, view: View) -> dict[int, float]:
        """For each legal action, the estimated chance of then winning the match."""
        found = self.weigh(view)
        values = dict(zip(found.actions, found.chances, strict=True))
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
        found = [self._best(sights[i : i + 1], key) for i, key in enumerate(keys.tolist())]
        return np.array(found, np.int64)

    def _best(self, sights: Array, key: int) -> int:
        """Of moves that are equal against perfect play, the one that does best in playouts."""
        found = self._weigh(sights, key)
        best = np.equal(found.chances, max(found.chances))
        if found.solved and best.sum() > 1:
            played_out = self._search(sights, key, max(self.budget // _TIE_SHARE, 1))
            best = np.where(best, played_out.chances, -np.inf)
        return found.actions[np.argmax(best)]

    def _weigh(self, sights: Array, key: int) -> Weighing:
        nothing_hidden = self.rules.players == 2 and not sights["table"]["boneyard_size"][0]
        solved = self._solve(sights) if nothing_hidden and not self._knows_rivals else None
        return solved or self._search(sights, key, self.budget)

    def _solve(self, sights: Array) -> Weighing | None:
        forks, steps = np.zeros(MAX_DEPTH, FORK), min(_EXACT_STEPS * self.budget, _MOST_EXACT_STEPS)
        actions, chances = np.empty(MAX_PLAYS, np.int64), np.empty(MAX_PLAYS)
        if not (plays := solve(sights, self._steepness, steps, forks, actions, chances)):
            return None
        holders = forks["state"]["hands"][0, :2, None] >> np.arange(len(self.rules.tiles)) & 1
        exact = [0.0] * plays
        return Weighing(
            actions[:plays].tolist(), chances[:plays].tolist(), exact, exact, holders * 1.0, True
        )

    def _search(self, sights: Array, key: int, budget: int) -> Weighing:
        searches, clues = np.zeros(1, SEARCH), np.zeros(MAX_TILES, CLUE)
        searches["surprise"] = _SURPRISE_IF_KNOWN if self._knows_rivals else _surprise(self.rules)
        searches["prior_deals"] = self._opinion
        searches["between_equals"], searches["steepness"] = self._between_equals, self._steepness
        bots, outcome = self._bots.arguments(), UNFINISHED
        while outcome == UNFINISHED:
            stopping.check()
            outcome = search_one(sights, key, budget, searches, clues, bots)
        if outcome == NO_DEAL:
            raise InputError(f"No deal of the tiles leads to {View(self.rules, sights)}.")
        [found] = searches
        actions, values, errors, gap_errors = (
            found[name][: found["plays"]].tolist()
            for name in ("actions", "values", "errors", "gap_errors")
        )
        holders = found["held"][: self.rules.players, : len(self.rules.tiles)] / found["deals"]
        return Weighing(actions, values, errors, gap_errors, holders, False)
