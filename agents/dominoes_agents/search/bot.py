"""The `search` bot.

In a duel with an empty boneyard nothing is hidden, so it works the round out by minimax (exact.py),
and breaks ties by playouts. If a tile is hidden, or minimax would pass the budget, it does this
(lookahead.py):

1. It draws deals uniformly from those that fit every play, pass and draw, and the required opening.
2. It supposes that the rivals play like Master or roughly like `learned:1`, with at least one move
   in 25 at random. It keeps each deal with the chance that they would then have made this round's
   plays.
3. It plays every choice out to the round's end on each deal kept, and turns the scores into a
   chance of winning the match. In these playouts the quick `learned:1` moves for its own seat.
   Where the same position keeps coming up, the stronger `learned` is asked once, and its answer is
   kept.
4. It blends that with the opinion of `learned`, and drops choices that are clearly worse. The
   opinion counts for much more while over 28 tiles are unplayed, or if few deals are kept. It never
   outweighs a choice that won the match on every deal, or saves one that never did.

With `search@AGENT`, that checkpoint gives the opinion. If it is a move scorer, it also takes the
place of `learned:1`.
"""

from collections.abc import Iterable

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.builtin import NetworkBot, PackedBots, ScriptedBot
from dominoes_agents.bots.named_rules import warn_of_changes
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.shipped import STEEPNESS, nearest_checkpoint, nearest_preset
from dominoes_agents.search.exact import MOST_STEPS, perfect_play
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


class SearchBot(Agent):
    """Looks ahead on deals that fit its view, with at most `budget` playouts a move.

    What it makes of a view depends on that view, the budget and the seed alone. Given a compiled
    `rival`, it takes every rival seat to play by that policy. Without a `network` of its own
    it takes that of `learned`, with a `RulesWarning` if that was trained on other `rules`.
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
            warn_of_changes("search", checkpoint.rules, rules)
            network = NetworkBot("learned", rules, checkpoint.weights, digest=checkpoint.digest)
        elif isinstance(network, NetworkBot):
            name += f"@{network.name}"
        else:
            raise InputError(
                f"In search@AGENT, the agent is a checkpoint, and {network.name} is none."
            )
        super().__init__(name, rules, seed=seed, digest=network.digest)
        self._knows_rivals = rival is not None
        self._steepness = STEEPNESS[nearest_preset(rules)]
        kind = NETWORKS[network.weights.network]
        self._opinion = kind.opinion
        quick = _sharpened(network.weights if kind.quick else nearest_checkpoint(rules, 1).weights)
        styles = NetworkBot("style", rules, quick, sample=True), ScriptedBot("master", rules)
        self._bots = PackedBots(
            [network, NetworkBot("ours", rules, quick), *((rival, rival) if rival else styles)],
            ASK_CHOICES,
        )

    def values(self, view: View) -> dict[int, float]:
        """For each legal action, the estimated chance of then winning the match.

        A certain win is 1 and a certain loss 0. Other figures are rough, as a search stops once it
        knows its move; `advise` gives them with errors. A seat not on turn is an `InputError`.
        """
        sights = self._checked(view)
        values = self._solve(sights) or self._search(sights, self._key, self.budget)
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
        found = self._solve(sights)
        if not found:
            found = self._search(sights, key, self.budget)
        elif len(best := [each for each in found if found[each] == max(found.values())]) > 1:
            played_out = self._search(sights, key, max(self.budget // _TIE_SHARE, 1))
            found = {action: played_out[action] for action in best}
        return max(found, key=found.__getitem__)

    def _solve(self, sights: Array) -> dict[int, float]:
        steps = min(_EXACT_STEPS * self.budget, MOST_STEPS)
        return {} if self._knows_rivals else perfect_play(sights, self._steepness, steps)

    def _search(self, sights: Array, key: int, budget: int) -> dict[int, float]:
        """Each real choice's chance. Those past 0 or 1 still say which is to be preferred."""
        searches, clues = np.zeros(1, SEARCH), np.zeros(MAX_TILES, CLUE)
        searches["surprise"] = _SURPRISE_IF_KNOWN if self._knows_rivals else _surprise(self.rules)
        searches["prior_deals"], searches["steepness"] = self._opinion, self._steepness
        bots, outcome = self._bots.arguments(), UNFINISHED
        while outcome == UNFINISHED:
            stopping.check()
            outcome = search_one(sights, key, budget, searches, clues, bots)
        if outcome == NO_DEAL:
            raise InputError(f"No deal of the tiles leads to {View(self.rules, sights)}.")
        [found] = searches
        actions, values = (found[name][: found["plays"]].tolist() for name in ("actions", "values"))
        return dict(zip(actions, values, strict=True))
