"""`tournament`, which plays every agent against every other and fits Bradley-Terry ratings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Unpack

import numpy as np

from dominoes_env import InputError
from dominoes_env.checks.values import fold
from dominoes_training.arena.contest import AgentSpecs, Contest, Options, as_list, require_pairings
from dominoes_training.arena.intervals import Z95, Bools, Floats, bisect, mean, variance
from dominoes_training.arena.report import Report
from dominoes_training.arena.tally import Result

ANCHOR = "master"
_ELO = 400 / math.log(10)
_NEWTON_STEPS = 200
_FAR = 64.0  # a log strength beyond any interval


@dataclass(frozen=True)
class Rating:
    """The `elo` of `agent` above Master, with its 95% interval `ci95`.

    A limit is None where no result bounds the rating on that side, as after a perfect score.
    """

    agent: str
    elo: float
    ci95: tuple[float | None, float | None]


def fit_ratings(
    names: Sequence[str], sides: int, scores: Mapping[tuple[int, int], Sequence[int]]
) -> tuple[Rating, ...]:
    """Return ratings, best first, fitted to each pair's histogram of its first agent's scores.

    Pairs must have played independent deals. The first name is the anchor, and agents with no chain
    of pairs to it are left out.
    """
    anchor, pairs = 0, np.array(list(scores), np.int64).reshape(-1, 2)
    rated = _reachable(anchor, np.concatenate([pairs, pairs[:, ::-1]]), len(names))
    free = np.flatnonzero(rated & (np.arange(len(names)) != anchor))
    ratings = [Rating(names[anchor], 0.0, (0.0, 0.0))]
    if len(free):
        counts = np.array(list(scores.values()), np.float64)
        design = (pairs[:, :1] == free) * 1.0 - (pairs[:, 1:] == free)
        strengths, limits = _fit(design, counts, sides)
        score = mean(counts)
        beat = np.concatenate([pairs[score > 0], pairs[score < 1, ::-1]])  # (winner, loser)
        capped = _reachable(anchor, beat, len(names))
        floored = _reachable(anchor, beat[:, ::-1], len(names))
        for agent, elo, (low, high) in zip(
            free.tolist(), (_ELO * strengths).tolist(), (_ELO * limits).tolist(), strict=True
        ):
            ci95 = (low if floored[agent] else None, high if capped[agent] else None)
            ratings.append(Rating(names[agent], elo, ci95))
    return tuple(sorted(ratings, key=lambda rating: -rating.elo))


def _fit(design: Floats, counts: Floats, sides: int) -> tuple[Floats, Floats]:
    """Return log strengths and their (low, high) limits. `design` maps strengths to pairs' gaps."""
    extremes = np.zeros(counts.shape[1])
    extremes[[0, -1]] = 1
    # One made-up match a pair, half won and half lost, keeps a perfect score's rating finite.
    padded = counts + extremes / (2 * sides)
    groups, score, handicap = padded.sum(1), mean(padded), math.log(sides - 1)

    def log_likelihood(strengths: Floats) -> Floats:
        gaps = strengths @ design.T
        totals = np.logaddexp(handicap, gaps) + np.logaddexp(handicap, -gaps)
        return np.asarray(((score - 0.5) * gaps - totals / 2) @ groups)

    best = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        odds = np.exp(design @ best)
        first, second = odds / (odds + sides - 1), 1 / (1 + (sides - 1) * odds)
        slopes = groups * (first * (1 - first) + second * (1 - second)) / 2
        inverse = np.linalg.inv(design.T * slopes @ design)
        step = inverse @ design.T @ (groups * (score - (1 + first - second) / 2))
        longest = np.abs(step).max()
        best += step / max(longest, 1)
        if longest < 1e-10:
            break

    # The likelihood takes matches to be independent; the sandwich variance over groups rescales it.
    # A made-up group won and one lost keep a variance for a pair whose groups all ended alike.
    spread = np.minimum(variance(counts + extremes), score * (1 - score))
    scale = (inverse @ design.T) ** 2 @ (groups * spread) / np.diag(inverse)
    floor = log_likelihood(best) - scale * Z95**2 / 2
    # Row i moves strength i by 1, and the others as far as suits the likelihood best at its peak.
    paths = inverse / np.diag(inverse)[:, None]
    reach = bisect(
        lambda shift: log_likelihood(best + shift[..., None] * paths) >= floor,
        np.zeros((2, len(best))),
        np.array([[-_FAR], [_FAR]]),
    )
    return best, (best + reach).T


def _reachable(start: int, edges: np.ndarray, nodes: int) -> Bools:
    """Mark the nodes that a path of (from, to) `edges` leads to from `start`."""
    reached: Bools = np.arange(nodes) == start
    for _ in range(nodes):
        reached[edges[reached[edges[:, 0]], 1]] = True
    return reached


@dataclass(frozen=True, kw_only=True)
class Tournament(Report):
    """The `Report` of `tournament`, with a result for each ordered pair of agents.

    `ratings` has a `Rating` for each agent, from the best down.
    """

    _format = "dominoes-tournament"

    ratings: tuple[Rating, ...]

    def standings(self) -> list[str]:
        """Return the agents' names from the best down. Any that Ctrl-C left unrated come last."""
        return list(dict.fromkeys([*(rating.agent for rating in self.ratings), *self.sha256]))

    def _row(self, result: Result) -> dict[str, Any]:
        rating = next((each for each in self.ratings if each.agent == result.agent), None)
        elo, ci95 = (rating.elo, rating.ci95) if rating else (None, (None, None))
        return super()._row(result) | {"agent_elo": elo, "agent_elo_ci95": ci95}


def tournament(
    agents: "AgentSpecs", *, matches: int = 10_000, **options: Unpack[Options]
) -> Tournament:
    """Play every agent against a table of every other, and rate them with Master at 0.

    Args:
        agents: Specs, as for `dominoes_agents.load`. Master joins if it is not among them.
        matches: How many to play for each cell of the cross-table. Each pair has its own deals.
        options: See `Options`.

    Returns a `Tournament`, and raises the errors of `evaluate`.
    """
    specs = [
        ANCHOR if isinstance(spec, str) and fold(spec) == ANCHOR else spec
        for spec in as_list("agent", agents)
    ]
    require_pairings(len(specs) * (len(specs) - 1) // 2)
    contest = Contest(specs, matches, options)
    names = list(dict.fromkeys(map(contest.enter, [ANCHOR, *specs])))
    if len(names) < 2:
        raise InputError("A tournament needs at least one agent besides master.")
    pairs = list(combinations(range(len(names)), 2))
    # Each pair has deals of its own, since the ratings' intervals take pairs to be independent.
    standings = contest.play(
        [
            contest.series(names[a], names[b], stream=number, both_ways=True)
            for number, (a, b) in enumerate(pairs, 1)
        ]
    )
    scores = {
        pair: standing.scores.tolist()
        for pair, standing in zip(pairs, standings, strict=True)
        if standing.scores.any()
    }
    return contest.report(
        Tournament,
        results=tuple(result for standing in standings for result in standing.results()),
        ratings=fit_ratings(names, contest.rules.sides, scores),
    )
