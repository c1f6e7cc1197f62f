"""OpenSpiel's IS-MCTS against Casual, in rounds of `classic-duel`. Needs the `openspiel` extra."""

import argparse

import numpy as np
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts

import dominoes_agents
import dominoes_env.openspiel  # noqa: F401  (registers the game)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=20)
parser.add_argument("--simulations", type=int, default=100)
args = parser.parse_args()

game, rng = pyspiel.load_game("dominoes_env(rules=classic-duel)"), np.random.RandomState(0)
rollouts = mcts.RandomRolloutEvaluator(random_state=rng)
searcher = ismcts.ISMCTSBot(game, rollouts, 20.0, args.simulations, random_state=rng)
searcher.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.rand))  # seeded
casual, points = dominoes_agents.load("casual"), []

for number in range(args.rounds):
    state, seat = game.new_initial_state(), number % 2
    while not state.is_terminal():
        if state.is_chance_node():
            state.apply_action(rng.choice(state.legal_actions()))  # all are equally likely
        elif state.current_player() == seat:
            state.apply_action(searcher.step(state))
        else:
            state.apply_action(casual.act(state.view(1 - seat)))
    points.append(state.returns()[seat])
print(f"IS-MCTS scores {np.mean(points):+.1f} points a round over {args.rounds} rounds")
