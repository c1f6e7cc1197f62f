"""Tables with a spinner, and what every layout of their four arms must satisfy."""

import random
from functools import cache
from itertools import combinations, pairwise
from types import SimpleNamespace

from dominoes_env import Game, Rules

SLACK = 1e-6
NINES = Rules.preset("fives-2p", max_pip=9, hand_size=27, target_score=10_000)


@cache
def spinner_tables():
    """The ends of random rounds, and tables on which one arm holds nearly all of the set."""
    views = [random_round("fives-4p", seed) for seed in range(30)]
    views += [random_round(NINES, seed) for seed in range(12)]
    views += [one_long_arm(end, seed) for end in range(4) for seed in range(2)]
    return [view for view in views if view.spinner]


def random_round(rules, seed):
    """The view before the last move of a round of random moves."""
    game, choose = Game(rules, seed=seed), random.Random(seed).choice
    while True:
        view = game.view(game.turn)
        if game.step(choose(view.legal_actions)):
            return view


def one_long_arm(end, seed):
    """Stands in for a view in which three arms have one tile, and arm `end` has 42 or more."""
    choose, arms = random.Random(seed).choice, [[]] * 4
    while len(arms[end]) < 42:
        arms = [[(9, number)] for number in range(4)]
        rest = [tile for tile in NINES.tiles if tile != (9, 9) and [tile[::-1]] not in arms]
        while fitting := [tile for tile in rest if arms[end][-1][1] in tile]:
            inner, tile = arms[end][-1][1], choose(fitting)
            arms[end].append((inner, sum(tile) - inner))
            rest.remove(tile)
    line = [*(tile[::-1] for tile in reversed(arms[0])), (9, 9), *arms[1]]
    ends = [arm[-1][1] for arm in arms]
    return SimpleNamespace(line=line, arms=arms[2:], spinner=(9, 9), ends=ends)


def gap(one, other):
    """How far apart two tiles lie. It is 0 if they touch, and negative if they overlap."""
    return max(other.x - one.right, one.x - other.right, other.y - one.bottom, one.y - other.bottom)


def half_nearest(tile, other):
    """The number on the half of `tile` that lies nearer to the middle of `other`."""
    if tile.upright:
        return tile.halves[other.y + other.bottom > tile.y + tile.bottom]
    return tile.halves[other.x + other.right > tile.x + tile.right]


def check_arms(view, placed, bounds):
    """Tiles touch just where they join, with equal numbers. Markers have halves of None."""
    left, top, right, bottom = bounds
    for tile in placed:
        assert min(tile.x - left, tile.y - top, right - tile.right, bottom - tile.bottom) > -SLACK
    assert all(gap(*pair) > -SLACK for pair in combinations(placed, 2))

    laid = {frozenset(tile.halves): tile for tile in placed if None not in tile.halves}
    runs = [view.line, *([view.spinner, *arm] for arm in view.arms)]
    joins = {frozenset(map(frozenset, pair)) for run in runs for pair in pairwise(run)}
    assert len(laid) == len(joins) + 1
    for (name, one), (other_name, other) in combinations(laid.items(), 2):
        if {name, other_name} in joins:
            assert gap(one, other) < SLACK
            assert half_nearest(one, other) == half_nearest(other, one)
        elif gap(one, other) < SLACK:  # the two neighbours of one tile may meet at a corner
            assert any({name, third} in joins and {other_name, third} in joins for third in laid)
