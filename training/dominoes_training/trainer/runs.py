"""Read what a run folder records of its training. This needs no torch; `folder.py` writes it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from dominoes_env import InputError
from dominoes_env.checks.files import read_bytes, read_toml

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


class Lineage(TypedDict):
    """What went into a run's weights besides its own steps.

    It is worked out when the run begins, so it outlives the files and runs that it names.
    """

    earlier_steps: int | None  # These led to `start_from`, in all its runs. None means unknown.
    # This has the SHA-256, if any, of each agent that the run started from, played or was chosen
    # against, and of each agent that went into those.
    agents: dict[str, str | None]
    complete: bool  # This is False if one of those agents is a file whose run cannot be found.


class Summary(NamedTuple):
    """The parts of `run.json` that are read again. Runs of version 0.1.0 have no `lineage`."""

    history: tuple[Milestone, ...] = ()
    device: str | None = None
    lineage: Lineage | None = None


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


def whole_training(run: Path) -> tuple[int | None, float, Lineage]:
    """Return a run's steps with those of the runs before it, its own seconds, and its lineage.

    The steps are None if the earlier ones are unknown. A damaged folder is an `InputError`.
    """
    config, summary = read_toml(run / CONFIG), read_summary(run)
    try:
        last, lineage = summary.history[-1], summary.lineage or _lineage_in(config)
        earlier = lineage["earlier_steps"]
        return None if earlier is None else int(last.steps) + earlier, float(last.seconds), lineage
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise InputError(f"{run}: its {SUMMARY} or {CONFIG} is missing or damaged.") from None


def _lineage_in(config: Mapping[str, Any]) -> Lineage:
    """Work out the lineage of a run of version 0.1.0 from its config."""
    names = [name for name, weight in config["opponents"].items() if weight]
    names += filter(None, [config["selection"]["against"], config.get("start_from")])
    earlier = None if "start_from" in config else 0
    return Lineage(earlier_steps=earlier, agents=dict.fromkeys(names), complete=False)
