"""Which of two agents is stronger, in as few matches as will tell."""

from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Unpack

from dominoes_agents.loaders.specs import AgentSpec
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_training.arena.contest import Contest, Options
from dominoes_training.arena.report import Report
from dominoes_training.arena.statistics.intervals import mean
from dominoes_training.arena.statistics.sprt import Sprt, Verdict
from dominoes_training.arena.statistics.tally import Result, group_scores


@dataclass(frozen=True, kw_only=True)
class Comparison(Report):
    """The `Report` of `compare`. Its results are each agent's against the other.

    Attributes:
        agent, opponent: Their names.
        verdict: Whether `agent` is "stronger", "weaker" or "level", or else "undecided".
        matches_played: In all, up to the verdict.
        score: (1 + the agent's win rate - the opponent's) / 2, so 0.5 is even. It is None if no
            match was finished.
        margin, alpha, beta: As they were given.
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
    agent: AgentSpec,
    opponent: AgentSpec,
    *,
    matches: int = 1_000_000,
    margin: float = 0.01,
    alpha: float = 0.05,
    beta: float = 0.05,
    **options: Unpack[Options],
) -> Comparison:
    """Play until a sequential test finds `agent` "stronger" or "weaker" than `opponent`, or
    "level".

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
    margin, alpha, beta = _small("margin", margin), _small("alpha", alpha), _small("beta", beta)
    contest = Contest([agent, opponent], matches, options)
    first, second = map(contest.field.enter, (agent, opponent))
    series = contest.series(first, second, both_ways=True)
    test = Sprt(series.group_size, margin=margin, alpha=alpha, beta=beta)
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
        margin=margin,
        alpha=alpha,
        beta=beta,
        llr_stronger=test.ratios[0],
        llr_weaker=test.ratios[1],
        llr_bounds=test.bounds,
    )


def _small(name: str, value: object) -> float:
    if not isinstance(value, Real) or value < 1e-6 or not value <= 0.25:
        raise InputError(
            f"{name} must be a fraction from 0.000001 to 0.25, such as 0.05 for 5%, "
            f"not {brief(value)}."
        )
    return float(value)
