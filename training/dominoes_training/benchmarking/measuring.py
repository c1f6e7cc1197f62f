"""Score a method on a task, by the arena or `exploitability` with the task's fixed settings."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from statistics import fmean

from dominoes_agents import Agent
from dominoes_agents.bots.named_rules import differences
from dominoes_agents.loaders.specs import AgentSpec, describe, read
from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import count, pick
from dominoes_env.jit.streams import Stream
from dominoes_training.arena import Options, Report, Result
from dominoes_training.arena.contest import AgentSpecs, Contest, Progress, as_list, require_pairings
from dominoes_training.arena.intervals import Estimate, across_seeds
from dominoes_training.benchmarking.claims import any_of, as_aids, training_of
from dominoes_training.benchmarking.tasks import (
    MATCHES,
    MAX_STATED,
    STEPS_SOURCES,
    TASKS,
    Task,
    track_of,
)
from dominoes_training.output import printable
from dominoes_training.solver.best_responses import exploitability

FORMAT = "dominoes-benchmark"
# A command may have lines and tabs, but none of these, which a terminal or a file would not keep.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class AgentScore:
    """One seed of a method: its `name` and `sha256`, and its `score` with the 95% interval `ci95`.

    `steps` and `seconds` are those of its training, and None if unknown.
    """

    name: str
    sha256: str | None
    score: float
    ci95: tuple[float, float]
    steps: int | None
    seconds: float | None


@dataclass(frozen=True, kw_only=True)
class Benchmark(Report):
    """The result of the method `name` on `task`. `results` has every pairing of every agent.

    Attributes:
        agents: An `AgentScore` for each seed.
        score: The mean of their scores, or None if it was stopped before any had one.
        ci95: The 95% interval across the agents or, for one agent, across its deals. Several
            exact scores that are all equal have none.
        matches: How many were asked for in each pairing.
        track, breaches: "2M", "open" or "neither", and how the training broke the terms of both.
        encoding: "plain" or "moves" if all agents read that observation, or else "own".
        steps_source: Whether the steps are "recorded" in the agents' files, "stated" or "unknown".
        privileged: Whether any training saw hidden tiles or copied states, or None if unknown.
        selected: Whether any checkpoint was chosen by the task's own measure, or None if unknown.
        command: How to make the agents again, if that was given.
    """

    _format = FORMAT

    task: str
    name: str
    score: float | None
    ci95: tuple[float, float] | None
    agents: tuple[AgentScore, ...]
    matches: int
    track: str
    breaches: tuple[str, ...]
    encoding: str
    steps_source: str
    privileged: bool | None
    selected: bool | None
    command: str | None


def benchmark(
    task: str,
    agents: "AgentSpecs",
    *,
    name: str | None = None,
    matches: int = MATCHES,
    sample: bool | None = None,
    steps: int | None = None,
    seconds: int | None = None,
    aids: str | Sequence[str] | None = None,
    command: str | None = None,
    on_illegal: str = "raise",
    move_seconds: float | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Benchmark:
    """Score one agent, or several seeds of one method, on a task such as "duel-v1".

    Args:
        task: The task's name. docs/benchmark.md lists them.
        agents: One spec or a list of them, as for `dominoes_agents.load`.
        name: The method's name; by default that of the first agent.
        matches: Play only the first so many of each pairing.
        sample: As for `dominoes_agents.load`. The task's bots never sample their moves.
        steps, seconds: What each agent's training took. Steps count only where they are more than
            its files record, and seconds where no run folder tells.
        aids: What the training had beyond its own seat's games: "none", or any of "privileged" (it
            saw hidden tiles or copied states) and "selected" (the task's own measure chose its
            checkpoint). An aid that a checkpoint records always counts.
        command: How to make the agents again.
        on_illegal, move_seconds, workers, scheduler, progress: As for `evaluate`.

    Returns:
        A `Benchmark`, whose `to_json()` is the file that `scoreboard` reads.

    Raises:
        InputError: For an unknown task, or an agent that is given twice or was made for other
            rules. An agent's failure is an `AgentError`, with a `report` of what is done.
        Interrupted: After Ctrl-C, with such a `report`.
    """
    chosen, specs = TASKS[pick("task", task, TASKS)], as_list("agent", agents)
    rules, matches = Rules.resolve(chosen.rules), count("matches", matches, 1, MATCHES)
    require_pairings(len(specs) * len(chosen.pairings))
    steps = None if steps is None else count("steps", steps, 0, MAX_STATED)
    seconds = None if seconds is None else count("seconds", seconds, 0, MAX_STATED)
    for text in (name, command):
        if text is not None and not (isinstance(text, str) and text.strip()):
            raise InputError(f"A name or a command must be some text, not {brief(text)}.")
    if command and CONTROL.search(command):
        raise InputError(f"A command cannot hold control characters, as {brief(command)} does.")
    options = Options(rules=rules, seed=chosen.number, sample=sample, fresh_deals=True)
    options |= Options(on_illegal=on_illegal, move_seconds=move_seconds, progress=progress)
    options |= Options(workers=workers, scheduler=scheduler)
    stated, sources = as_aids(aids), [describe(spec) for spec in specs]
    for spec, source in zip(specs, sources, strict=True):
        _require_made_for(spec, source.about.rules, chosen)
    contest = Contest(sources, matches, options, root=Stream.BENCHMARK)
    entered = {each: contest.agents[each] for each in map(contest.enter, sources)}
    _require_distinct(specs, list(entered.values()))
    trained = {each: training_of(entered[each], chosen, steps, seconds, stated) for each in entered}

    exact: dict[str, float] = {}
    results: list[Result] = []
    with contest.until_stopped():
        for each, agent in () if chosen.scored else entered.items():
            measured = exploitability(agent, rules=rules, workers=workers, scheduler=scheduler)
            exact[each] = measured.points
        results = _play(contest, chosen, list(entered))

    scores = []
    for each, own in trained.items():
        if found := _estimate(chosen, exact.get(each), [r for r in results if r.agent == each]):
            scores.append(AgentScore(each, entered[each].digest, *found, own.steps, own.seconds))
    score, ci95 = across(chosen, scores) if scores else (None, None)
    seeds, encodings = trained.values(), {agent.about.encoding for agent in entered.values()}
    breaches = tuple(
        f"{each}: its training used {', '.join(own.shipped)}"
        for each, own in trained.items()
        if own.shipped
    )
    shown = all(own.shown for own in seeds)
    return contest.report(
        Benchmark,
        results=tuple(results),
        task=chosen.name,
        name=printable(next(iter(entered)) if name is None else name.strip()),
        score=score,
        ci95=ci95,
        agents=tuple(scores),
        matches=matches,
        track=track_of((own.steps for own in seeds), shown=shown, breaches=breaches),
        breaches=breaches,
        encoding=encodings.pop() if len(encodings) == 1 else "own",
        steps_source=max((own.steps_source for own in seeds), key=STEPS_SOURCES.index),
        privileged=any_of([own.privileged for own in seeds]),
        selected=any_of([own.selected for own in seeds]),
        command=command,
    )


def _require_made_for(spec: AgentSpec, own: Rules | None, task: Task) -> None:
    if changes := own and [field for field, _, _ in differences(own, Rules.resolve(task.rules))]:
        raise InputError(
            f"{brief(str(spec))} was made for other rules than {task.name} has ({task.rules}): "
            f"they differ in {', '.join(changes)}."
        )


def _require_distinct(specs: Sequence[AgentSpec], agents: Sequence[Agent]) -> None:
    """Refuse an agent that is given twice, which would narrow the interval across seeds."""
    given = {str(spec) if isinstance(spec, str | PathLike) else id(spec) for spec in specs}
    # Objects are not compared by hash, since all of one class may have that of its source file.
    files = [agent.digest for agent in agents if agent.digest and not agent.about.in_python]
    if len(given) < len(specs) or len(set(files)) < len(files):
        raise InputError("Several agents stand for several seeds, but one of them is given twice.")


def _play(contest: Contest, task: Task, names: list[str]) -> list[Result]:
    """Play the task's pairings. Every agent meets the same deals, and no two pairings share any."""
    specs = dict.fromkeys(each for pairing in task.pairings for each in pairing if each)
    # Unlike `load`, `build` gives a bot that the contest never loads again to sample its moves.
    bots = {each: contest.enter(read(each).build(contest.rules, 0, False)) for each in specs}
    series = [
        replace(contest.series(name, bots[opponent], partner=bots.get(partner or "")), stream=place)
        for name in names
        for place, (opponent, partner) in enumerate(task.pairings)
    ]
    return [
        replace(result, opponent=pairing.opponent, partner=pairing.partner)
        for standing, pairing in zip(contest.play(series), task.pairings * len(names), strict=True)
        for result in standing.results()
    ]


def _estimate(task: Task, exact: float | None, results: list[Result]) -> Estimate | None:
    """Return one agent's score. Pairings have independent deals, so their errors add as squares."""
    if exact is not None:
        return exact, (exact, exact)
    scored = [r for r in results if (r.opponent, r.partner) in task.pairings[: task.scored]]
    if not scored or len(scored) < task.scored:
        return None
    mean = fmean(each.win_rate for each in scored)
    below, above = (
        math.hypot(*(each.ci95[side] - each.win_rate for each in scored)) / len(scored)
        for side in (0, 1)
    )
    return mean, (mean - below, mean + above)


def across(task: Task, agents: Sequence[AgentScore]) -> tuple[float, tuple[float, float] | None]:
    """Return the mean score of `agents`, who all met the deals of `task`, and its 95% interval."""
    seeds, most = [(each.score, each.ci95) for each in agents], 1.0 if task.scored else math.inf
    return seeds[0] if len(seeds) == 1 else across_seeds(seeds, same_deals=True, most=most)
