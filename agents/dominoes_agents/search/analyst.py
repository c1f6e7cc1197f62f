"""The analyst estimates the chance of winning after each choice, with an error for each figure.

Unlike `search`, it drops no choice and mixes in no network's scores. A chance is the plain mean of
playouts, and all choices meet the same deals. So a certain result is exact, and choices that always
end alike are equal. The deals of one walk (see analyst_kernel.py) resemble each other, but walks
are independent, so the errors come from the spread between walks and cover the sampling of deals.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from dominoes_agents import stopping
from dominoes_agents.bots.builtin import NetworkBot, PackedBots
from dominoes_agents.networks.shipped import nearest_checkpoint
from dominoes_agents.search.analyst_kernel import WALK, take_walk
from dominoes_agents.search.exact import MOST_STEPS, perfect_play
from dominoes_agents.search.formulas import formula_for
from dominoes_env import InputError, Rules, View
from dominoes_env.engine.belief import CLUE
from dominoes_env.engine.tiles import MAX_TILES
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import Stream, derive_key, derive_keys
from dominoes_env.positions.view import real_choices, sights_of

_LEAST_WALKS = 32  # so that an error is itself known to about an eighth
_LONGEST_WALK = 200  # in deals, so that Python can notice Ctrl-C within hundredths of a second
_DEALS_FOR_NO_ERROR = 2000  # a figure that has not varied is tried on at least this many
_EVEN_DEALS = 4.0  # `_spread_evenly` weighs as much as this many sampled deals


class Estimate(NamedTuple):
    """These are the figures for a view's real choices, the best first, with standard errors."""

    actions: list[int]
    chances: list[float]  # of then winning the match
    errors: list[float]
    loss_errors: list[float]  # the error of each choice's gap to the best
    holders: Array  # (seats, tiles): the chance that another seat holds an unseen tile
    solved: bool  # whether the round was worked out to its end, with nothing hidden


class Analyst:
    """This weighs positions with the nearest preset's network. Threads may share it."""

    def __init__(self, rules: Rules) -> None:
        self._formula = formula_for(rules)
        self._bots = PackedBots([NetworkBot("quick", rules, nearest_checkpoint(rules, 1).weights)])

    def estimate(self, view: View, budget: int, seed: int) -> Estimate:
        """Weigh the choices of the seat on turn with about `budget` playouts.

        The result depends on the three arguments alone. It is an `InputError` if no deal of the
        tiles leads to `view`.
        """
        if solved := perfect_play(sights_of(view), self._formula, MOST_STEPS):
            actions, chances = zip(*sorted(solved.items(), key=lambda pair: -pair[1]), strict=True)
            exact, holders = [0.0] * len(solved), np.ones((2, len(view.rules.tiles)))
            return Estimate(list(actions), list(chances), exact, exact, holders, True)
        # Finding a deal takes about as long as a playout for each hidden hand.
        deals = budget // (len(real_choices(view)) + view.rules.players - 1)
        found = self._sample(view, deals, seed)
        if deals < _DEALS_FOR_NO_ERROR and not all(found.errors + found.loss_errors[1:]):
            return self._sample(view, _DEALS_FOR_NO_ERROR, seed)
        return found

    def _sample(self, view: View, deals: int, seed: int) -> Estimate:
        length = min(max(deals // _LEAST_WALKS, 1), _LONGEST_WALK)
        count = max(ceil(deals / length), _LEAST_WALKS)
        keys = derive_keys(derive_key(seed, Stream.BOTS), np.arange(count))
        actions, sights = np.array(real_choices(view)), sights_of(view)
        totals, walks = np.zeros((count, len(actions))), np.zeros(1, WALK)
        walks["formula"] = self._formula
        shared = walks, np.zeros(MAX_TILES, CLUE), self._bots.arguments()
        for key, row in zip(keys.tolist(), totals, strict=True):
            stopping.check()
            if not take_walk(sights, key, length, actions, row, *shared):
                raise InputError(f"No deal of the tiles leads to {view}.")
        order = np.argsort(-totals.mean(axis=0), kind="stable")
        means = totals[:, order] / length
        held = walks["held"][0] + _EVEN_DEALS * _spread_evenly(walks)
        holders = held[: view.rules.players] / (count * length + _EVEN_DEALS)
        spreads = (each.std(axis=0, ddof=1) for each in (means, means[:, :1] - means))
        figures = means.mean(axis=0), *(spread / np.sqrt(count) for spread in spreads)
        chances, errors, loss_errors = (each.round(12).tolist() for each in figures)
        return Estimate(
            actions[order].tolist(), chances, errors, loss_errors, holders.round(12), False
        )


def _spread_evenly(walks: Array) -> Array:
    """Return a (seats, tiles) array that shares each tile among the seats that can hold it.

    Sampled deals miss what is rare, and would call it impossible. A tile can take another's place
    in the walk's last deal exactly if that one can move on, and so on until its own is filled.
    Scaling rows and columns in turn then gives each tile one place in all, and each place one tile.
    """
    belief = walks["belief"][0]
    tiles = belief["order"][: belief["tiles"]]
    places = walks["places"][0, tiles]
    reach = fits = (belief["possible"][tiles, None] >> places & 1).astype(float)
    for _ in range(MAX_TILES.bit_length()):
        reach = np.sign(reach @ reach)
    shares = fits * reach.T
    while True:
        shares /= shares.sum(axis=1, keepdims=True)
        if (taken := shares.sum(axis=0)).max() < 1 + 1e-7:
            break
        shares /= taken
    spread = np.zeros(walks["held"][0].shape)
    spread[:, tiles] = (belief["given"][:, None] >> places & 1) @ shares.T
    return spread
