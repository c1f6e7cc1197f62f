"""Read what a run folder records of its training. This needs no torch; `folder.py` writes it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from dominoes_agents.bots.agent import Description
from dominoes_agents.loaders.specs import holds_path
from dominoes_agents.networks.checkpoint import Lineage
from dominoes_env import InputError
from dominoes_env.checks.files import read_bytes, read_toml
from dominoes_training.trainer.pool import names_an_object

RUNS = Path("runs")  # New runs and sweeps go here by default.
CONFIG, SUMMARY, HISTORY, RESUME = "config.toml", "run.json", "history.jsonl", "resume.safetensors"
_MAX_SUMMARY_BYTES = 16 << 20


@dataclass(frozen=True)
class Milestone:
    """The score of one periodic checkpoint.

    `steps` and `seconds` count the training so far. `win_rate` and its interval `ci95` are against
    `selection.against`, on the deals kept for selection. `exploitability` is exact, in points a
    round of greedy play, and None unless the run chooses its best checkpoint by it.
    """

    steps: int
    seconds: float
    win_rate: float
    ci95: tuple[float, float]
    exploitability: float | None = field(default=None, kw_only=True)


class Summary(NamedTuple):
    """The parts of `run.json` that are read again. Runs of version 0.1.0 have no `lineage`."""

    history: tuple[Milestone, ...] = ()
    device: str | None = None
    lineage: dict[str, Any] | None = None


def best_of(history: Iterable[Milestone]) -> Milestone:
    """Return the least exploitable checkpoint if that was measured, or the one that won most."""

    def merit(each: Milestone) -> tuple[float, int]:
        return each.win_rate if each.exploitability is None else -each.exploitability, each.steps

    return max(history, key=merit)


def as_history(entries: Iterable[Any]) -> list[Milestone]:
    return [Milestone(**each | {"ci95": tuple(each["ci95"])}) for each in entries]


def parse_summary(data: bytes) -> Summary:
    """Read the contents of a `run.json`. If they are damaged, return an empty `Summary`."""
    try:
        stored = json.loads(data)
        history = tuple(as_history(stored["history"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return Summary()
    match lineage := stored.get("lineage"):
        case None | {"earlier_steps": int() | None, "agents": dict(), "complete": bool()}:
            return Summary(history, stored.get("device"), lineage)
    return Summary()


def read_summary(run: Path) -> Summary:
    """Read a run's `run.json`. If it is missing or damaged, return an empty `Summary`."""
    try:
        return parse_summary(read_bytes(run / SUMMARY, _MAX_SUMMARY_BYTES))
    except InputError:
        return Summary()


def name_in_lineage(spec: str, digest: str | None) -> str:
    """Return the name under which a `Lineage` records an agent. It holds no path."""
    if Path(spec).is_absolute() or names_an_object(spec):
        return digest or "unidentified"
    return spec.partition("@")[0]


def lineage_of(about: Description) -> Lineage | None:
    """Return an agent's lineage, or None if its files show nothing of one."""
    if about.run and about.lineage and about.lineage == Lineage(about.lineage.steps):
        history = read_summary(about.run).history
        return older_lineage(about.run, history[-1].steps) if history else about.lineage
    return about.lineage


def older_lineage(run: Path, steps: int) -> Lineage:
    """Work out the lineage after `steps` of a run whose checkpoints hold none, from its folder.

    Such a run counted no playouts, and shows too little of the runs that went into it.
    """
    try:
        config, stored = read_toml(run / CONFIG), read_summary(run).lineage or {}
        start, selection = config.get("start_from"), config["selection"]
        met = [spec for spec, weight in config["opponents"].items() if weight]
        met += filter(None, [selection["against"], start])
        agents = stored.get("agents") or dict.fromkeys(met)
        exact, rollouts = selection.get("by") == "exploitability", config["method"] == "rollouts"
        rival = name_in_lineage(selection["against"], None)
        counted = not (start or rollouts)
        return Lineage(
            steps=int(steps) + (stored.get("earlier_steps") or 0),
            counted=counted,
            agents={name_in_lineage(spec, sha): sha for spec, sha in agents.items()},
            complete=counted and (stored.get("complete") or not any(map(holds_path, agents))),
            privileged=rollouts or (None if start else False),
            chosen_by=None if start else ["exploitability" if exact else rival],
        )
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise InputError(f"{run}: its {SUMMARY} or {CONFIG} is missing or damaged.") from None
