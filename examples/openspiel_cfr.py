"""OpenSpiel's CFR+ on the double-two set, with two tiles each. Needs the `openspiel` extra."""

import argparse

import pyspiel

import dominoes_env.openspiel  # noqa: F401  (registers the game)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--iterations", type=int, default=20)
iterations = parser.parse_args().iterations

game = pyspiel.load_game("dominoes_env(rules=block-2p,max_pip=2,hand_size=2,unordered=true)")
solver = pyspiel.CFRPlusSolver(game)
for iteration in range(1, iterations + 1):
    solver.evaluate_and_update_policy()
    if iteration in (1, iterations):
        points = pyspiel.exploitability(game, solver.average_policy())
        print(f"after {iteration}: a best response wins {points:.4f} points a round")
