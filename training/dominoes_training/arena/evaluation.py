"""`evaluate`, which measures the win rates of agents against opponents."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Unpack

from dominoes_agents.loaders.specs import AgentSpec, checkpoints_of
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import flag
from dominoes_env.rules import DEFAULT_RULES
from dominoes_training.arena.contest import AgentSpecs, Contest, Options, as_list, require_pairings
from dominoes_training.arena.intervals import across_seeds
from dominoes_training.arena.report import Report
from dominoes_training.arena.tally import Result
from dominoes_training.output import printable


@dataclass(frozen=True)
class GroupResult:
    """How a named group of agents, such as one setting's seeds, did against one opponent.

    Attributes:
        name, opponent, partner: The group's name, whom it played, and who sat opposite, if anyone.
        agents, win_rates: Its members, and the win rate of each.
        win_rate: The mean of the members' win rates.
        ci95: Its 95% interval, which covers the spread between the members and the luck of their
            matches. It is None for a group of one.
    """

    name: str
    opponent: str
    win_rate: float
    ci95: tuple[float, float] | None
    agents: tuple[str, ...]
    win_rates: tuple[float, ...]
    partner: str | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Report):
    """The `Report` of `evaluate`: a result for each agent, partner and opponent.

    Attributes:
        runs: With `checkpoints`, the names of each run folder's checkpoints, in order.
        groups: A `GroupResult` for each group, opponent and partner.
    """

    _format = "dominoes-evaluation"

    runs: dict[str, tuple[str, ...]]
    groups: tuple[GroupResult, ...] = ()

    def _row(self, result: Result) -> dict[str, Any]:
        row = super()._row(result)
        if not self.groups:
            return row
        own = (g for g in self.groups if result.agent in g.agents)
        beside = result.opponent, result.partner
        group = next((g for g in own if (g.opponent, g.partner) == beside), None)
        name, rate, ci95 = (group.name, group.win_rate, group.ci95) if group else (None,) * 3
        return row | {"group": name, "group_win_rate": rate, "group_ci95": ci95 or (None, None)}


def evaluate(
    agents: "AgentSpecs" = (),
    against: "AgentSpecs" = ("master",),
    *,
    matches: int = 10_000,
    checkpoints: bool = False,
    groups: "Mapping[str, AgentSpecs] | None" = None,
    partners: "AgentSpecs | None" = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Play each agent on one side against a table of each opponent, with the seats rotated.

    Args:
        agents, against: Each is one spec, as for `dominoes_agents.load`, or a list of them. There
            may be up to 200,000 pairings.
        matches: How many each pairing plays, up to 10**12. It is rounded up to whole deal groups.
        checkpoints: Every checkpoint of each run folder plays, and not only its best. That may be a
            folder of zips or ONNX files. In a group's mean, a run then counts by its last.
        groups: Named lists of agents, such as one setting's runs. Each list also gets a mean, and
            an interval across its agents.
        partners: Each of these in turn sits opposite each agent. The rules must have teams, and are
            by default `partners`.
        options: See `Options`.

    Returns:
        An `Evaluation`, whose `results` have a `Result` for each pairing.

    Raises:
        InputError: For a bad argument.
        AgentError, Interrupted: If an agent fails, and on Ctrl-C. These, and any other error during
            play, have a `report` of the deal groups that were finished.
    """
    members = _members(groups)
    grouped = [spec for specs in members.values() for spec in specs]
    agents = [] if grouped and agents in ((), []) else as_list("agent", agents)
    against = as_list("opponent", against)
    runs = _runs([*agents, *grouped]) if flag("checkpoints", checkpoints) else {}
    entries: list[tuple[int | None, AgentSpec]] = [each for run in runs.values() for each in run]
    entries += [(None, spec) for spec in (*agents, *grouped) if str(spec) not in runs]
    partners = [] if partners in (None, (), []) else as_list("partner", partners)
    require_pairings(len(entries) * len(against) * max(len(partners), 1))
    everyone = [*(spec for _, spec in entries), *against, *partners]
    usual_rules = "partners" if partners else DEFAULT_RULES
    contest = Contest(everyone, matches, options, usual_rules=usual_rules)
    enter = contest.enter
    steps_of = {enter(spec): steps for steps, spec in entries}
    opponents = dict.fromkeys(map(enter, against))
    mates: list[str | None] = list(dict.fromkeys(map(enter, partners))) or [None]
    tables = list(product(opponents, mates))
    standings = contest.play(
        [contest.series(a, b, partner=mate) for a in steps_of for b, mate in tables]
    )
    results = tuple(
        replace(result, steps=steps_of[result.agent])
        for standing in standings
        for result in standing.results()
    )
    last = {name: run[-1][1] for name, run in runs.items()}
    names = {
        group: list(dict.fromkeys(enter(last.get(str(spec), spec)) for spec in specs))
        for group, specs in members.items()
    }
    return contest.report(
        Evaluation,
        results=results,
        groups=tuple(_group_results(names, tables, results, contest.fresh_deals)),
        runs={name: tuple(enter(path) for _, path in run) for name, run in runs.items()},
    )


def cross_play(results: Iterable[Result]) -> dict[str, dict[str, dict[str, float]]]:
    """Return the win rates by opponent, agent and partner, or {} if only one team played."""
    rates: dict[str, dict[str, dict[str, float]]] = {}
    pairs = set()
    for each in results:
        if each.partner is not None:
            rates.setdefault(each.opponent, {}).setdefault(each.agent, {})[each.partner] = (
                each.win_rate
            )
            pairs.add((each.agent, each.partner))
    return rates if len(pairs) > 1 else {}


def _members(groups: Mapping[str, AgentSpecs] | None) -> dict[str, list[AgentSpec]]:
    if not isinstance(groups, Mapping | None):
        raise InputError(
            f"groups must be a dict of names and lists of agents, not {brief(groups)}."
        )
    return {
        printable(str(name)): as_list(f"agent for the group {brief(name)}", specs)
        for name, specs in (groups or {}).items()
    }


def _group_results(
    groups: Mapping[str, list[str]],
    tables: Iterable[tuple[str, str | None]],
    results: Iterable[Result],
    fresh_deals: bool,
) -> Iterator[GroupResult]:
    found = {(r.agent, r.opponent, r.partner): (r.win_rate, r.ci95) for r in results}
    for (name, agents), (opponent, partner) in product(groups.items(), tables):
        if played := tuple(agent for agent in agents if (agent, opponent, partner) in found):
            seeds = [found[agent, opponent, partner] for agent in played]
            mean, ci95 = across_seeds(seeds, same_deals=not fresh_deals)
            rates = tuple(rate for rate, _ in seeds)
            yield GroupResult(name, opponent, mean, ci95, played, rates, partner)


def _runs(specs: list[AgentSpec]) -> dict[str, list[tuple[int, Path]]]:
    runs = {str(spec): found for spec in specs if (found := checkpoints_of(spec))}
    if not runs:
        raise InputError(f"checkpoints needs a run folder among the agents, not {brief(specs)}.")
    return runs
