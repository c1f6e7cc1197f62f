"""`compare`, and the sequential test with which it tells which of two agents is stronger."""

import math
from dataclasses import dataclass, fields
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from dominoes_agents.loaders.specs import AgentSpec
from dominoes_env.checks.values import real
from dominoes_training.arena.contest import Contest, Options
from dominoes_training.arena.intervals import log_likelihood, mean
from dominoes_training.arena.report import Report
from dominoes_training.arena.tally import Result, group_scores

Verdict = Literal["stronger", "weaker", "level", "undecided"]

# The test is worked out for this many groups at once: enough to be quick, and few to waste.
_BLOCK = 1024


class Sprt:
    """Sobel and Wald's test: two SPRTs, of an even score against 0.5 + margin and 0.5 - margin.

    Level agents are called stronger or weaker with a chance of at most `alpha`; a lead of `margin`
    or more is missed with a chance of at most `beta`. Each hypothesis stands for its likeliest
    distribution of groups, as in Fishtest's generalised SPRT. The test is applied after every
    group, so where it stops does not depend on how the groups are batched.
    """

    def __init__(self, size: int, *, margin: float, alpha: float, beta: float) -> None:
        self.verdict: Verdict = "undecided"
        self.bounds = (math.log(beta), math.log(2 / alpha))
        self.ratios = [0.0, 0.0]  # the log-likelihood ratios for "stronger" and for "weaker"
        self._rates = (0.5 + margin, 0.5 - margin)
        self._counts = np.zeros(size + 1, np.int64)

    def take(self, scores: NDArray[np.int64]) -> int | None:
        """Add groups, each scored 0 to `size`. On a verdict, return how many of them it took."""
        for start in range(0, len(scores), _BLOCK):
            if used := self._take_block(scores[start : start + _BLOCK]):
                return start + used
        return None

    def _take_block(self, scores: NDArray[np.int64]) -> int | None:
        low, high = self.bounds
        counts = self._counts + np.cumsum(scores[:, None] == np.arange(len(self._counts)), axis=0)
        even = log_likelihood(counts, 0.5)
        paths = np.empty((2, len(scores)))
        for path, ratio, rate in zip(paths, self.ratios, self._rates, strict=True):
            # A test that has accepted the even score stays where it stopped.
            path[:] = ratio if ratio <= low else log_likelihood(counts, rate) - even
            if len(stopped := np.flatnonzero(path <= low)):
                path[stopped[0] :] = path[stopped[0]]
        decided = np.flatnonzero((paths >= high).any(0) | (paths <= low).all(0))
        last = int(decided[0]) if len(decided) else len(scores) - 1
        self._counts, self.ratios = counts[last], paths[:, last].tolist()
        if not len(decided):
            return None
        stronger, weaker = (ratio >= high for ratio in self.ratios)
        self.verdict = "stronger" if stronger else "weaker" if weaker else "level"
        return last + 1


@dataclass(frozen=True, kw_only=True)
class Comparison(Report):
    """The `Report` of `compare`. Its results are each agent's against the other.

    Their intervals are wider than `evaluate`'s, to allow for the test's choice of when to stop.

    Attributes:
        agent, opponent: Their names.
        verdict: Whether `agent` is "stronger", "weaker" or "level", or else "undecided".
        matches_played: How many matches were played in all, up to the verdict.
        score: (1 + the agent's win rate - the opponent's) / 2, so 0.5 is even. It is None if no
            match was finished.
        margin, alpha, beta: The arguments of `compare`.
        llr_stronger, llr_weaker: The log-likelihood ratios of those two verdicts against "level".
        llr_bounds: log(beta) and log(2 / alpha). The agents are level once both ratios have fallen
            to the first, and are told apart once either reaches the second.
    """

    _format = "dominoes-comparison"

    agent: str
    opponent: str
    verdict: Verdict
    matches_played: int
    score: float | None
    margin: float
    alpha: float
    beta: float
    llr_stronger: float
    llr_weaker: float
    llr_bounds: tuple[float, float]

    def _row(self, result: Result) -> dict[str, Any]:
        own = fields(self)[len(fields(Report)) :]
        return super()._row(result) | {"test": {f.name: getattr(self, f.name) for f in own}}


def compare(
    agent: "AgentSpec",
    opponent: "AgentSpec",
    *,
    matches: int = 1_000_000,
    margin: float = 0.01,
    alpha: float = 0.05,
    beta: float = 0.05,
    **options: Unpack[Options],
) -> Comparison:
    """Play until a sequential test finds `agent` "stronger", "weaker" or "level" with `opponent`.

    Args:
        agent, opponent: Specs, as for `dominoes_agents.load`.
        matches: The verdict is "undecided" once each has played so many.
        margin: The smallest lead that matters. "level" means a score within this of 0.5.
        alpha: Level agents are told apart with at most this chance.
        beta: Given enough matches, a lead of `margin` is missed with at most this chance.
        options: See `Options`.

    Returns a `Comparison`, and raises the errors of `evaluate`. `margin`, `alpha` and `beta` must
    each be from 0.000001 to 0.25.
    """
    limits = {"margin": margin, "alpha": alpha, "beta": beta}
    limits = {name: real(name, value, 1e-6, 0.25) for name, value in limits.items()}
    contest = Contest([agent, opponent], matches, options)
    first, second = map(contest.enter, (agent, opponent))
    series = contest.series(first, second, both_ways=True)
    test = Sprt(series.group_size, **limits)
    (standing,) = contest.play([series], lambda batch: test.take(group_scores(series, batch)))
    played = int(standing.scores.sum()) * series.group_size
    return contest.report(
        Comparison,
        results=tuple(standing.results()),
        agent=first,
        opponent=second,
        verdict=test.verdict,
        matches_played=played,
        score=float(mean(standing.scores)) if played else None,
        **limits,
        llr_stronger=test.ratios[0],
        llr_weaker=test.ratios[1],
        llr_bounds=test.bounds,
    )
