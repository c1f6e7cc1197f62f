"""Every agent against every other, and their ratings."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Unpack

from dominoes_env import InputError
from dominoes_env.checks.values import fold
from dominoes_training.arena.contest import Contest, Options, require_pairings
from dominoes_training.arena.field import AgentSpecs, as_list
from dominoes_training.arena.report import Report
from dominoes_training.arena.statistics.ratings import Rating, fit_ratings
from dominoes_training.arena.statistics.tally import Result

ANCHOR = "master"


@dataclass(frozen=True, kw_only=True)
class Tournament(Report):
    """The `Report` of `tournament`, with a result for each ordered pair of agents.

    `ratings` has a `Rating` for each agent, from the best down.
    """

    _format = "dominoes-tournament"

    ratings: tuple[Rating, ...]

    def standings(self) -> list[str]:
        """The agents' names from the best down; any that Ctrl-C left unrated come last."""
        return list(dict.fromkeys([*(rating.agent for rating in self.ratings), *self.sha256]))

    def _row(self, result: Result) -> dict[str, Any]:
        rating = next((each for each in self.ratings if each.agent == result.agent), None)
        elo, ci95 = (rating.elo, rating.ci95) if rating else (None, (None, None))
        return super()._row(result) | {"agent_elo": elo, "agent_elo_ci95": ci95}


def tournament(
    agents: AgentSpecs, *, matches: int = 10_000, **options: Unpack[Options]
) -> Tournament:
    """Play every agent against a table of every other, and rate them with Master at 0.

    Args:
        agents: Specs, as for `dominoes_agents.load`. Master joins if it is not among them.
        matches: For each cell of the cross-table. Each pair has deals of its own.
        options: See `Options`.

    Returns a `Tournament`, and raises the errors of `evaluate`.
    """
    specs = [
        ANCHOR if isinstance(spec, str) and fold(spec) == ANCHOR else spec
        for spec in as_list("agent", agents)
    ]
    require_pairings(len(specs) * (len(specs) - 1) // 2)
    contest = Contest(specs, matches, options)
    names = list(dict.fromkeys(map(contest.field.enter, [ANCHOR, *specs])))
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
        ratings=fit_ratings(names, contest.field.rules.sides, scores),
    )
