"""Win rates of agents against opponents."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Unpack

from dominoes_agents.bots.checkpoint import run_checkpoints
from dominoes_agents.bots.specs import AgentSpec, spec_path
from dominoes_env import InputError
from dominoes_env.errors import brief
from dominoes_env.inputs import flag
from dominoes_training.arena.contest import Contest, Options
from dominoes_training.arena.field import AgentSpecs, as_list
from dominoes_training.arena.report import Report


@dataclass(frozen=True, kw_only=True)
class Evaluation(Report):
    """A result for each agent against each opponent, all on the same deals."""

    _format = "dominoes-evaluation"

    runs: dict[str, tuple[str, ...]]  # with `checkpoints`, the agents that each run folder gave


def evaluate(
    agents: AgentSpecs,
    against: AgentSpecs = ("master",),
    *,
    matches: int = 10_000,
    checkpoints: bool = False,
    **options: Unpack[Options],
) -> Evaluation:
    """Play each agent on one side against a table of each opponent, with the seats rotated.

    `agents` and `against` each take one agent spec or a list. `matches` is for each pairing, and
    is rounded up to whole deal groups. With `checkpoints`, a run folder among `agents` stands for
    all its checkpoints and not only the best. See `Options` for the other keywords.
    """
    agents, against = as_list("agent", agents), as_list("opponent", against)
    runs = _runs(agents) if flag("checkpoints", checkpoints) else {}
    entries: list[tuple[int | None, AgentSpec]] = [each for run in runs.values() for each in run]
    entries += [(None, spec) for spec in agents if str(spec) not in runs]
    contest = Contest([*(spec for _, spec in entries), *against], matches, options)
    enter = contest.field.enter
    steps_of = {enter(spec): steps for steps, spec in entries}
    opponents = dict.fromkeys(map(enter, against))
    standings = contest.play([contest.series(a, b) for a in steps_of for b in opponents])
    return contest.report(
        Evaluation,
        results=tuple(
            replace(result, steps=steps_of[result.agent])
            for standing in standings
            for result in standing.results()
        ),
        runs={name: tuple(enter(path) for _, path in run) for name, run in runs.items()},
    )


def _runs(specs: list[AgentSpec]) -> dict[str, list[tuple[int, Path]]]:
    runs: dict[str, list[tuple[int, Path]]] = {}
    for spec in specs:
        if isinstance(spec, str | PathLike) and (folder := spec_path(spec)) and folder.is_dir():
            runs[str(spec)] = run_checkpoints(folder)
            if not runs[str(spec)]:
                raise InputError(f"{folder} holds no periodic checkpoints.")
    if not runs:
        raise InputError(f"checkpoints needs a run folder among the agents, not {brief(specs)}.")
    return runs
