"""What went into a run's weights besides its own steps, as `run.json` keeps it.

It is worked out when the run begins, so it outlives the files and runs that it tells of.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from dominoes_agents import Agent
from dominoes_agents.loaders.specs import holds_path
from dominoes_agents.networks.checkpoint import BEST, PERIODIC, read_checkpoint
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.folder import recorded


class Lineage(TypedDict):
    earlier_steps: int | None  # behind `start_from`, through all its forerunners; None if unknown
    # The SHA-256, if any, of each agent that it started from, played or was chosen against, and
    # of those that went into them.
    agents: dict[str, str | None]
    complete: bool  # False if one of those is a file whose run is not there to say


def trace(config: Config, loaded: Mapping[str, Agent], start: Agent | None) -> Lineage:
    """`loaded` has the config's opponents and yardstick, and `start` is its `start_from`."""
    specs = [spec for spec, weight in config.opponents.items() if weight and spec in loaded]
    specs += [config.selection.against] * (config.selection.by == "win-rate")
    direct = {spec: loaded[spec].digest for spec in specs}
    earlier: int | None = 0
    if config.start_from:
        direct[config.start_from] = start.digest if start else None
        before = _of_file(config.start_from) if start else None
        earlier = before and before["earlier_steps"]
        if earlier is not None:
            earlier += read_checkpoint(Path(config.start_from)).steps
    theirs = [_of_file(spec) for spec in direct if holds_path(spec)]
    inherited = {spec: sha for each in theirs if each for spec, sha in each["agents"].items()}
    complete = all(each and each["complete"] for each in theirs)
    return Lineage(earlier_steps=earlier, agents=inherited | direct, complete=complete)


def _of_file(spec: str) -> Lineage | None:
    """Of the run that `spec` is, or is a checkpoint of."""
    if not holds_path(spec):
        return None
    path = Path(spec if Path(spec).is_absolute() else spec.partition("@")[2])
    if path.name == BEST:
        path = path.parent
    elif path.parent.name == PERIODIC and path.is_file():
        path = path.parents[1]
    return recorded_lineage(path)


def recorded_lineage(run: Path) -> Lineage | None:
    """None if the run has none, as those of version 0.1.0."""
    match recorded(run, "lineage"):
        case {"earlier_steps": int() | None as steps, "agents": dict(agents), "complete": complete}:
            return Lineage(earlier_steps=steps, agents=agents, complete=complete is True)
    return None
