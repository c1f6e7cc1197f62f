"""OpenSpiel's IS-MCTS with random rollouts, which plays each round for its points.

It is not tuned, since it is too slow to tell close settings apart. `UCT_C` is near the spread of a
round's points. More simulations would make it stronger, and its row slower still.
"""

import random

import numpy as np
from open_spiel.python.algorithms import ismcts, mcts

from benchmarks.peers.spiel_round import Duel, Round, Turn
from dominoes_env import View

UCT_C = 20.0


class Searcher:
    """Its random numbers depend on the view alone, so its results repeat."""

    skip_forced = True

    def __init__(self, simulations: int = 100) -> None:
        self._simulations = simulations

    def act(self, view: View) -> int:
        if len(choices := Turn(view).legal_actions()) == 1:
            return choices[0]
        seed, duel = int(view.key()[:8], 16), Duel(view.rules)
        worlds = (Round(duel, game) for game in view.sample_games(1 + self._simulations, seed))
        # Without chance nodes, Python's quicker generator serves the rollouts as well as NumPy's.
        rollouts = mcts.RandomRolloutEvaluator(random_state=random.Random(seed))
        numbers = np.random.RandomState(seed)
        bot = ismcts.ISMCTSBot(duel, rollouts, UCT_C, self._simulations, random_state=numbers)
        bot.set_resampler(lambda state, seat: next(worlds))
        return int(bot.step(next(worlds)))
