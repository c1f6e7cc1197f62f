"""Score a method on a task, by the arena or `exploitability` with the task's fixed settings."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean

from dominoes_agents import Agent, trained_rules
from dominoes_agents.bots.agent import Description
from dominoes_agents.bots.named_rules import differences
from dominoes_agents.loaders.specs import AgentSpec, read
from dominoes_agents.networks.checkpoint import read_checkpoint
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import count, pick
from dominoes_env.jit.streams import Stream
from dominoes_training.arena import Interrupted, Options, Report, Result
from dominoes_training.arena.contest import AgentSpecs, Contest, Progress, as_list, require_pairings
from dominoes_training.arena.intervals import half_width
from dominoes_training.benchmarking.tasks import MATCHES, MAX_STATED, TASKS, Task, track_of
from dominoes_training.output import printable
from dominoes_training.solver.best_responses import exploitability
from dominoes_training.trainer.runs import whole_training

FORMAT = "dominoes-benchmark"
_USES_SHIPPED = re.compile(r"\s*(learned|search)\s*([:@].*)?", re.IGNORECASE)
Estimate = tuple[float, tuple[float, float]]  # An estimate is a score and its 95% interval.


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
        ci95: The 95% interval across the agents or, for one agent, across its deals.
        matches: How many were asked for in each pairing.
        track, breaches: "2M" or "open", and how the training broke the terms of both tracks.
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
    command: str | None


def benchmark(
    task: str,
    agents: AgentSpecs,
    *,
    name: str | None = None,
    matches: int = MATCHES,
    sample: bool = False,
    steps: int | None = None,
    seconds: int | None = None,
    command: str | None = None,
    on_illegal: str = "raise",
    move_seconds: float | None = None,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Benchmark:
    """Score one agent, or several seeds of one method, on a task such as "duel-v1".

    `agents` is one spec or a list of them, as for `dominoes_agents.load`. `name` is the method's,
    by default that of the first agent. `matches` plays only the first so many of each pairing.
    With `sample` the agents draw their moves, while the task's bots never do. `steps` and `seconds`
    say what training each agent took, where no run folder tells, and `command` how to make the
    agents again. `on_illegal`, `move_seconds`, `workers`, `scheduler` and `progress` are as for
    `evaluate`.

    It returns a `Benchmark`, whose `to_json()` is the file that `scoreboard` reads.

    An unknown task, or an agent that is given twice or was made for other rules, is an
    `InputError`. An agent's failure is an `AgentError` and Ctrl-C an `Interrupted`, each with a
    `report` of what is done.
    """
    chosen, specs = TASKS[pick("task", task, TASKS)], as_list("agent", agents)
    rules, matches = Rules.resolve(chosen.rules), count("matches", matches, 1, MATCHES)
    require_pairings(len(specs) * len(chosen.pairings))
    steps = None if steps is None else count("steps", steps, 0, MAX_STATED)
    seconds = None if seconds is None else count("seconds", seconds, 0, MAX_STATED)
    for text in (name, command):
        if text is not None and not (isinstance(text, str) and text.strip()):
            raise InputError(f"A name or a command must be some text, not {brief(text)}.")
    options = Options(rules=rules, seed=chosen.number, sample=sample, fresh_deals=True)
    options |= Options(on_illegal=on_illegal, move_seconds=move_seconds, progress=progress)
    options |= Options(workers=workers, scheduler=scheduler)
    for spec in specs:
        _require_made_for(spec, chosen, rules)
    contest = Contest(specs, matches, options, root=Stream.BENCHMARK)
    entered = {each: contest.agents[each] for each in map(contest.enter, specs)}
    _require_distinct(list(entered.values()), len(specs))
    trained = {each: _training_of(agent.about) for each, agent in entered.items()}

    exact: dict[str, float] = {}
    stopped, results = False, []
    try:
        for each, agent in () if chosen.scored else entered.items():
            measured = exploitability(agent, rules=rules, workers=workers, scheduler=scheduler)
            exact[each] = measured.points
        results = _play(contest, chosen, list(trained))
    except KeyboardInterrupt:
        stopped = True

    scores = []
    for each, (own_steps, own_seconds, _) in trained.items():
        if found := _estimate(chosen, exact.get(each), [r for r in results if r.agent == each]):
            took = steps if own_steps is None else own_steps, own_seconds or seconds
            scores.append(AgentScore(each, entered[each].digest, *found, *took))
    score, ci95 = across(chosen, scores) if scores else (None, None)
    report = contest.report(
        Benchmark,
        results=tuple(results),
        task=chosen.name,
        name=printable(next(iter(trained)) if name is None else name.strip()),
        score=score,
        ci95=ci95,
        agents=tuple(scores),
        matches=matches,
        track=track_of(each.steps for each in scores),
        breaches=tuple(f"{each}: {breach}" for each, (*_, breach) in trained.items() if breach),
        command=command,
    )
    if stopped:
        raise Interrupted(replace(report, interrupted=True))
    return report


def _training_of(about: Description) -> tuple[int | None, float | None, str]:
    """Return the steps and seconds that an agent's files state, and any breach of the tracks.

    A checkpoint within a run counts as that run, since the whole run was there to pick from.
    `search` counts as a shipped network, since it plays by them.
    """
    if not about.run:
        return about.steps, None, ""
    steps, seconds, lineage = whole_training(about.run)
    agents = lineage["agents"].items()
    met = ", ".join(n for n, sha in agents if _USES_SHIPPED.fullmatch(n) or sha in _shipped())
    return steps, seconds, met and f"its training used {met}"


@cache
def _shipped() -> list[str | None]:
    return [read_checkpoint(path).digest for path in WEIGHTS.rglob("*.safetensors")]


def _require_made_for(spec: AgentSpec, task: Task, rules: Rules) -> None:
    if (own := trained_rules(spec)) and own != rules:
        changes = [field for field, _, _ in differences(own, rules)]
        raise InputError(
            f"{brief(str(spec))} was made for other rules than {task.name} has ({task.rules}): "
            f"they differ in {', '.join(changes)}."
        )


def _require_distinct(agents: Sequence[Agent], given: int) -> None:
    """Refuse an agent that is given twice, which would narrow the interval across seeds."""
    # Objects are not compared by hash, since all of one class have that of its source file.
    files = [agent.digest for agent in agents if agent.digest and not agent.about.in_python]
    if len(agents) < given or len(set(files)) < len(files):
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


def across(task: Task, agents: Sequence[AgentScore]) -> Estimate:
    """Return the mean score of `agents` on `task`, with Student's 95% interval across them.

    They meet the same deals, whose luck need not show in their spread. So the interval is never
    narrower than that of the mean of so many independent agents' matches.
    """
    scores = [each.score for each in agents]
    if len(agents) == 1:
        return scores[0], agents[0].ci95
    luck = math.hypot(*((high - low) / 2 for low, high in (a.ci95 for a in agents))) / len(agents)
    mean, reach = fmean(scores), max(half_width(scores), luck)
    return mean, (max(mean - reach, 0.0), min(mean + reach, 1.0 if task.scored else math.inf))
