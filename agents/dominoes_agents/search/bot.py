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
4. It blends the results with the scores of `learned`, its prior, and drops choices that are clearly
   worse. The prior counts for much more while over 28 tiles are unplayed, or if few deals are kept.
   It never outweighs a choice that won the match on every deal, or saves one that never did.

With `search@AGENT`, that checkpoint gives the prior. If it is a move scorer, it also takes the
place of `learned:1`.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.agent import Agent, Description
from dominoes_agents.bots.builtin import NetworkBot, PackedBots, ScriptedBot
from dominoes_agents.bots.named_rules import warn_of_changes
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.checkpoint import Lineage, checksum
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.shipped import nearest_checkpoint
from dominoes_agents.search.exact import MOST_STEPS, perfect_play
from dominoes_agents.search.formulas import formula_for
from dominoes_agents.search.lookahead import NO_DEAL, SEARCH, UNFINISHED, search_one
from dominoes_env import InputError, Rules, View, Views
from dominoes_env.checks.values import count
from dominoes_env.engine.belief import CLUE
from dominoes_env.engine.tiles import MAX_TILES
from dominoes_env.jit.dtypes import Array
from dominoes_env.positions.view import same_choice
from dominoes_env.views import all_sights

DUEL_BUDGET = 3000  # shared out among the other seats, as each makes a playout slower
MAX_BUDGET = 10**8
_EXACT_STEPS = 40  # this many steps of exact search take about as long as one playout
_TIE_SHARE = 10  # a tenth of the budget decides between moves that exact search finds equal
_SHARPNESS = 1.7
_RANDOM_SHARE, _RANDOM_SHARE_IF_KNOWN = 0.04, 0.002
_DUEL_TILES = 7


def _random_share(rules: Rules) -> float:
    """Return the share of the rivals' moves that are supposed to be random.

    It grows with the number of plays to explain, or hardly any deal would be kept in `cuban`.
    """
    return _RANDOM_SHARE * max((rules.players - 1) * rules.hand_size / _DUEL_TILES, 1)


def _sharpened(weights: Weights) -> Weights:
    """Return weights with the same best moves, and a smaller chance of the others."""
    *hidden, (weight, bias) = weights.parts["scorer"]
    scorer = *hidden, (weight * _SHARPNESS, bias)
    return weights._replace(parts=weights.parts | {"scorer": scorer})


def _digest(budget: int, bots: Iterable[Agent]) -> str:
    """Return the SHA-256 of a search's budget, and of the bots that it asks and supposes."""
    players = [(bot.kind, bot.weights and checksum(bot.weights.tensors())) for bot in bots]
    return hashlib.sha256(f"search:{budget} {players}".encode()).hexdigest()


class SearchBot(Agent):
    """This bot looks ahead on deals that fit its view, with at most `budget` playouts a move.

    Its move depends only on the view, the budget and the seed. Given a compiled `rival`, it
    supposes that every rival seat plays by that policy. Without a `network` of its own, it
    uses that of `learned`, with a `RulesWarning` if that was trained on other `rules`.
    """

    kind = ASK_CHOICES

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
            about = Description(lineage=checkpoint.lineage or Lineage(checkpoint.steps))
            network = NetworkBot("learned", rules, checkpoint.weights, about)
        elif isinstance(network, NetworkBot):
            name = f"{name}@{network.name}"
        else:
            raise InputError(
                f"In search@AGENT, the agent is a checkpoint, and {network.name} is none."
            )
        self._knows_rivals = rival is not None
        self._random_share = _random_share(rules) if rival is None else _RANDOM_SHARE_IF_KNOWN
        kind = NETWORKS[network.weights.network]
        self._prior_deals = kind.prior_deals
        quick = _sharpened(network.weights if kind.quick else nearest_checkpoint(rules, 1).weights)
        styles = NetworkBot("style", rules, quick, sample=True), ScriptedBot("master", rules)
        self._bots = PackedBots(
            [network, NetworkBot("ours", rules, quick), *((rival, rival) if rival else styles)],
            ASK_CHOICES,
        )
        digest = _digest(self.budget, self._bots.agents)
        about = replace(network.about, digest=digest, sampling="own", thread_safe=True)
        super().__init__(name, rules, about, seed)

    def values(self, view: View) -> dict[int, float]:
        """Return the estimated chance of winning the match after each legal action.

        A certain win is 1 and a certain loss 0. Other figures are rough, as a search stops once it
        knows its move; `advise` gives them with errors. A seat not on turn is an `InputError`.
        """
        sights, bot = self._checked(view), self.playing(view.rules)
        values = bot._solve(sights) or bot._search(sights, self._key, self.budget)
        return {
            action: min(max(values[same_choice(view, action)], 0.0), 1.0)
            for action in view.legal_actions
        }

    def act(self, view: View) -> int:
        sights = self._checked(view)
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        return self.playing(view.rules)._best(sights, self._key)

    def act_batch(self, views: Iterable[View]) -> Array:
        return np.array([self.act(view) for view in Views.of(views)], np.int64)

    def choose_moves(self, views: Views, keys: Array, forgiving: bool = False) -> Array:
        sights = all_sights(views)
        found = [self._best(sights[i : i + 1], key) for i, key in enumerate(keys.tolist())]
        return np.array(found, np.int64)

    def _best(self, sights: Array, key: int) -> int:
        """Return the best move. Playouts decide between moves that exact search finds equal."""
        found = self._solve(sights)
        if not found:
            found = self._search(sights, key, self.budget)
        elif len(best := [each for each in found if found[each] == max(found.values())]) > 1:
            played_out = self._search(sights, key, max(self.budget // _TIE_SHARE, 1))
            found = {action: played_out[action] for action in best}
        return max(found, key=found.__getitem__)

    def _solve(self, sights: Array) -> dict[int, float]:
        steps = min(_EXACT_STEPS * self.budget, MOST_STEPS)
        return {} if self._knows_rivals else perfect_play(sights, formula_for(self.rules), steps)

    def _search(self, sights: Array, key: int, budget: int) -> dict[int, float]:
        """Return each real choice's chance. Values beyond 0 and 1 rank the certain results."""
        searches, clues = np.zeros(1, SEARCH), np.zeros(MAX_TILES, CLUE)
        searches["random_share"] = self._random_share
        searches["prior_deals"], searches["formula"] = self._prior_deals, formula_for(self.rules)
        bots, outcome = self._bots.arguments(), UNFINISHED
        while outcome == UNFINISHED:
            stopping.check()
            outcome = search_one(sights, key, budget, searches, clues, bots)
        if outcome == NO_DEAL:
            raise InputError(f"No deal of the tiles leads to {View(self.rules, sights)}.")
        [found] = searches
        actions, values = (found[name][: found["plays"]].tolist() for name in ("actions", "values"))
        return dict(zip(actions, values, strict=True))
