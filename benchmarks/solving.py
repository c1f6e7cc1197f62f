"""Solving and exact exploitability, and OpenSpiel's C++ CFR+ on the same game."""

import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np
import pyspiel

from benchmarks.timing import one_core, rates
from dominoes_env import Deal, Game, Rules, RulesWarning, Views
from dominoes_env.positions.view import real_choices
from dominoes_training import exploitability, solve

TARGET = 0.001


def as_efg(rules: Rules) -> pyspiel.Game:
    """The first round as a tree that OpenSpiel holds in C++, and as small as the one we solve.

    Player 1 is the opener. There is one chance node, and no forced move or mirror image.
    """
    lines: list[str] = []
    known: list[dict[str, int]] = [{}, {}]

    def write(game: Game, action: int | None = None) -> None:
        over = action is not None and game.step(action)
        while not over:
            view = game.view(game.turn)
            choices = real_choices(view)
            if len(choices) > 1 and (len(view.hand) > 1 or view.count is not None):
                number = known[view.seat].setdefault(view.key(), len(known[view.seat]) + 1)
                names = " ".join(f'"{each}"' for each in choices)
                lines.append(f'p "" {view.seat + 1} {number} "{view.key()}" {{ {names} }} 0')
                for each in choices:
                    write(game.copy(), each)
                return
            over = game.step(choices[0])
        lead = game.scores[0] - game.scores[1]
        lines.append(f't "" {len(lines) + 1} "" {{ {lead} {-lead} }}')

    games = []
    for first in combinations(rules.tiles, rules.hand_size):
        rest = sorted(set(rules.tiles) - set(first))
        for second in combinations(rest, rules.hand_size):
            games.append(Game(rules, seed=0, deals=[Deal([first, second], {*rest} - {*second})]))
    games = [game for game in games if game.turn == 0]
    for game in games:
        write(game)
    chances = " ".join(f'"{index}" 1/{len(games)}' for index in range(len(games)))
    head = ['EFG 2 R "dominoes" { "opener" "follower" } ""', f'c "" 1 "" {{ {chances} }} 0']
    return pyspiel.load_efg_game("\n".join(head + lines) + "\n")


def cfr_plus_seconds(game: pyspiel.Game) -> tuple[float, int]:
    """Until it reaches the target, and the iterations. The time to measure that is not counted."""
    solver, seconds, iterations = pyspiel.CFRPlusSolver(game), 0.0, 0
    while iterations % 5 or pyspiel.exploitability(game, solver.average_policy()) > TARGET:
        start = time.perf_counter()
        solver.evaluate_and_update_policy()
        seconds, iterations = seconds + time.perf_counter() - start, iterations + 1
    return seconds, iterations


class Perceptron:
    """A sampling policy in NumPy, with 64 hidden units and random weights."""

    def __init__(self) -> None:
        self._weights: list[np.ndarray] = []

    def probabilities_batch(self, views: Views) -> np.ndarray:
        if not self._weights:
            rng = np.random.default_rng(0)
            shapes = (views.observations.shape[1], 64), (64, views.masks.shape[1])
            self._weights = [rng.normal(0, 0.2, shape).astype(np.float32) for shape in shapes]
        hidden = np.maximum(views.observations @ self._weights[0], 0)
        odds = np.exp(hidden @ self._weights[1]) * views.masks
        return odds / odds.sum(1, keepdims=True)


def _seconds(work: Callable[[], object], repeats: int) -> float:
    """The median of several calls after a first one, or else the time of a single call."""
    if repeats > 1:
        return 1 / rates({"": lambda: bool(work())}, repeats)[""]
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def solving() -> None:
    warnings.simplefilter("ignore", RulesWarning)
    jobs: dict[str, Callable[[str], object]] = {
        "`solve`": solve,
        "`exploitability` of a sampling NumPy network": lambda rules: exploitability(
            Perceptron(), rules=rules, sample=True
        ),
        "`exploitability learned:2`": lambda rules: exploitability("learned:2", rules=rules),
    }
    print("\n| seconds, on one core | `tiny` | `small` | `medium` |\n| --- | --- | --- | --- |")
    found, repeats = {}, {"tiny": 9, "small": 3, "medium": 1}
    with one_core():
        for name, work in jobs.items():
            found[name] = [_seconds(lambda w=work, r=r: w(r), n) for r, n in repeats.items()]
            print(f"| {name} |", " | ".join(f"{each:.3g}" for each in found[name]), "|", flush=True)
        # With this opening every round is like the first, which is all that OpenSpiel is given.
        first_round = replace(Rules.resolve("tiny"), opening="highest-double")
        ours = _seconds(lambda: solve(first_round), 9)
        theirs, iterations = cfr_plus_seconds(as_efg(first_round))
    print(
        f"\nThe first round of `tiny` takes `solve` {ours:.3g} s, and OpenSpiel's C++ CFR+ "
        f"{theirs:.3g} s ({iterations} iterations): {theirs / ours:.0f}x as long."
    )
    two = _seconds(lambda: solve("medium", workers=2), 1)
    print(f"Two workers solve `medium` {found['`solve`'][-1] / two:.2f}x as quickly as one.")
