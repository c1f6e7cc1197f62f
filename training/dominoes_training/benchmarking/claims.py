"""Work out what a result may say of an agent's training, from its files and the user's word."""

import re
from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

from dominoes_agents import Agent
from dominoes_agents.bots.agent import digest_of
from dominoes_agents.networks.checkpoint import Lineage
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import InputError
from dominoes_env.checks.values import pick
from dominoes_training.benchmarking.tasks import AIDS, Pairing, Task
from dominoes_training.trainer.runs import lineage_of, read_summary

_USES_SHIPPED = re.compile(r"\s*(learned|search)\s*(:.*)?", re.IGNORECASE)


class Training(NamedTuple):
    """One agent's training. The fields mean what they do in `Benchmark` and `AgentScore`."""

    steps: int | None
    steps_source: str
    seconds: float | None
    privileged: bool | None
    selected: bool | None
    shipped: list[str]  # It used these shipped networks. `search` is one, as it plays by them.
    shown: bool  # This is False for a checkpoint that cannot show all its steps and whom it met.


def as_aids(given: str | Sequence[str] | None) -> set[str] | None:
    """Check the `aids` that a user states. None means that nothing is stated."""
    named = given if isinstance(given, list | tuple) else [] if given is None else [given]
    aids = {pick("aid", each, (*AIDS, "none")) for each in named}
    if "none" in aids and len(aids) > 1:
        raise InputError('The aids are "none" or some, but not both.')
    return aids or None


def training_of(
    agent: Agent, task: Task, steps: int | None, seconds: int | None, aids: Collection[str] | None
) -> Training:
    """Join what an agent's files record with what is stated, which can add to it but not lessen."""
    about = agent.about
    # Only a checkpoint can record whom it met, so for any other agent that is the user's word.
    lineage = lineage_of(about) or Lineage(about.steps or 0, about.steps is not None, complete=True)
    if lineage.counted and (steps or 0) <= lineage.steps:
        steps, source = lineage.steps, "recorded"
    elif steps is not None and steps < lineage.steps:
        raise InputError(
            f"{agent.name} shows at least {lineage.steps:,} steps, so steps cannot be {steps:,}."
        )
    else:
        source = "unknown" if steps is None else "stated"

    whole = lineage.counted and lineage.complete and lineage.chosen_by is not None
    measure = "exploitability" if not task.scored else task.pairings[0]
    chosen_by = lineage.chosen_by or []
    selected = measure in (*chosen_by, *map(Pairing, chosen_by)) or (False if whole else None)
    privileged = lineage.privileged
    if aids is not None:
        privileged, selected = privileged or "privileged" in aids, selected or "selected" in aids

    history = read_summary(about.run).history if about.run else ()
    met = (_shipped().get(sha, name) for name, sha in lineage.agents.items())
    shipped = [name for name in dict.fromkeys(met) if _USES_SHIPPED.fullmatch(name)]
    took = history[-1].seconds if history else seconds
    return Training(steps, source, took, privileged, selected, shipped, lineage.complete)


def any_of(answers: Collection[bool | None]) -> bool | None:
    """Return True if any answer is, or else None if any is unknown, or else False."""
    return any(answers) or (None if None in answers else False)


@cache
def _shipped() -> dict[str | None, str]:
    """Return the name of each shipped network, such as "learned:1", by its SHA-256."""
    files = WEIGHTS.rglob("*.safetensors")
    return {digest_of([file]): file.parent.name.replace("-", ":") for file in files}
