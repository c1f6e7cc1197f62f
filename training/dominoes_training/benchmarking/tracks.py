"""Which track an agent is on, by what its files say of its training."""

import contextlib
import json
import re
from collections.abc import Mapping
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from dominoes_agents.loaders.specs import AgentSpec, spec_path
from dominoes_agents.networks.checkpoint import BEST, PERIODIC, read_checkpoint
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import InputError
from dominoes_env.checks.files import read_bytes, read_toml

BUDGET = 2_000_000  # real choices
_LEEWAY = 1.01  # since PPO rounds its steps up to a whole buffer
_MAX_RUN_JSON = 1 << 24
_SHIPPED = re.compile(r"\s*(learned|search)\s*([:@].*)?", re.IGNORECASE)


class Training(NamedTuple):
    """What an agent's files say of its training."""

    steps: int | None = None  # of its whole run and of those before it; None if that is unknown
    seconds: float | None = None
    breach: str | None = None  # how it broke the terms of both tracks


def track_of(steps: int | None) -> str:
    """Return "2M" if `steps` is known and within that track's budget, and else "open"."""
    return "2M" if steps is not None and steps <= BUDGET * _LEEWAY else "open"


def training_of(spec: AgentSpec) -> Training:
    """Return what the files of the agent `spec` say. A damaged run folder is an `InputError`.

    A checkpoint within a run counts as that run, since the whole run was there to pick from.
    """
    if not isinstance(spec, str | PathLike) or (path := spec_path(spec)) is None:
        return Training()
    run = path.parent if path.name == BEST else path.parents[1] if _is_periodic(path) else path
    if (run / "config.toml").is_file():
        return _of_run(run)
    with contextlib.suppress(InputError):
        return Training(read_checkpoint(path).steps)
    return Training()


def _is_periodic(path: Path) -> bool:
    return path.parent.name == PERIODIC and path.suffix == ".safetensors"


def _of_run(run: Path) -> Training:
    config = read_toml(run / "config.toml")
    try:
        about = json.loads(read_bytes(run / "run.json", _MAX_RUN_JSON))
        lineage = about.get("lineage") or _lineage_in(config)
        last, earlier = about["history"][-1], lineage["earlier_steps"]
        steps = None if earlier is None else int(last["steps"]) + int(earlier)
        met = [name for name, sha in lineage["agents"].items() if _is_shipped(name, sha)]
        breach = f"its training used {', '.join(met)}" if met else None
        return Training(steps, float(last["seconds"]), breach)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
        raise InputError(f"{run}: its run.json or config.toml is damaged.") from None


def _lineage_in(config: Mapping[str, Any]) -> dict[str, Any]:
    """For a run of version 0.1.0, whose `run.json` has none."""
    names = [name for name, weight in config["opponents"].items() if weight]
    names += filter(None, [config["selection"]["against"], config.get("start_from")])
    return {"earlier_steps": None if "start_from" in config else 0, "agents": dict.fromkeys(names)}


def _is_shipped(name: str, sha256: str | None) -> bool:
    """`search` counts, since it plays by the shipped networks."""
    return bool(_SHIPPED.fullmatch(name)) or sha256 in _shipped_digests()


@cache
def _shipped_digests() -> set[str | None]:
    return {read_checkpoint(path).digest for path in WEIGHTS.rglob("*.safetensors")}
