"""A small game's value by the sequence-form linear programme, from `Game` and nothing else."""

from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import dok_array, hstack

from dominoes_env import Deal, Game
from dominoes_env.positions.view import real_choices


def first_rounds(rules):
    for first in combinations(rules.tiles, rules.hand_size):
        rest = sorted(set(rules.tiles) - set(first))
        for second in combinations(rest, rules.hand_size):
            yield Game(rules, seed=0, deals=[Deal([first, second], set(rest) - set(second))])


def value_and_positions(rules):
    """The opener's points, and the real choices of the rounds that seat 0 opens."""
    sequences, parents = [{(): 0}, {(): 0}], [{}, {}]  # of the opener and the follower
    points, positions = defaultdict(float), set()

    def walk(game, opener, last, mirrored):
        view, role = game.view(game.turn), game.turn != opener
        key, real, legal = view.key(), real_choices(view), view.legal_actions
        if len(real) > 1 and not mirrored and opener == 0:
            positions.add(key)
        for action in legal:
            after, own = game.copy(), list(last)
            if len(legal) > 1:
                parents[role][key] = last[role]
                own[role] = sequences[role].setdefault((key, action), len(sequences[role]))
            if after.step(action):
                points[tuple(own)] += after.scores[opener] - after.scores[1 - opener]
            else:
                walk(after, opener, own, mirrored or action not in real)

    games = list(first_rounds(rules))
    for game in games:
        walk(game, game.turn, [0, 0], False)

    def flows(role):
        """The empty sequence has chance 1, and a choice's sequences share their parent's."""
        rows = {key: row for row, key in enumerate(parents[role], 1)}
        matrix = dok_array((1 + len(rows), len(sequences[role])))
        for key, parent in parents[role].items():
            matrix[rows[key], parent] = -1
        for sequence, column in sequences[role].items():
            matrix[rows[sequence[0]] if sequence else 0, column] = 1
        return matrix

    own, rival = flows(0), flows(1)
    payoff = dok_array((rival.shape[1], own.shape[1]))
    for (first, second), total in points.items():
        payoff[second, first] = total
    plays, prices = own.shape[1], rival.shape[0]
    found = linprog(
        -np.eye(1, plays + prices, plays)[0],
        A_ub=hstack([-payoff, rival.T]),
        b_ub=np.zeros(rival.shape[1]),
        A_eq=hstack([own, dok_array((own.shape[0], prices))]),
        b_eq=np.eye(1, own.shape[0])[0],
        bounds=[(0, None)] * plays + [(None, None)] * prices,
    )
    assert found.success
    return -found.fun / len(games), len(positions)
