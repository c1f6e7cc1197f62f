"""Which of two agents is stronger, in as few matches as will tell."""

from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Unpack

from dominoes_agents.specs import AgentSpec
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_training.arena.contest import Contest, Options
from dominoes_training.arena.report import Report
from dominoes_training.arena.statistics.intervals import mean
from dominoes_training.arena.statistics.sprt import Sprt, Verdict
from dominoes_training.arena.statistics.tally import Result, group_scores


@dataclass(frozen=True, kw_only=True)
class Comparison(Report):
    """The verdict on `agent`, and each one's result against the other up to that point."""

    _format = "dominoes-comparison"

    agent: str
    opponent: str
    verdict: Verdict
    matches_played: int
    score: float | None  # (1 + the agent's win rate - the opponent's) / 2; even is 0.5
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
    """Play until a sequential test finds `agent` "stronger", "weaker" or "level".

    "level" means that its score is within `margin` of 0.5. The verdict is "undecided" if each has
    played `matches` first. Level agents are told apart with a chance of at most `alpha`, and a
    lead of `margin` is missed with a chance of at most `beta`. See `Options` for the other
    keywords, and `evaluate` for the errors.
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
