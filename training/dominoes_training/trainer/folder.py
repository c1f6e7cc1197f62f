"""A run folder. Every file appears whole or not at all.

`resume.safetensors` is what counts: the best checkpoint and `run.json` are derived from it, and
written again if a run stopped in between.
"""

import json
import os
import platform
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import safetensors.torch
import tomli_w

from dominoes_agents.bots.checkpoint import BEST, PERIODIC, Checkpoint, periodic_path
from dominoes_env import InputError
from dominoes_env.inputs import read_bytes, require_version
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.learner import Learner

VERSION = 1
CONFIG = "config.toml"
ABOUT = "run.json"
RESUME = "resume.safetensors"
_MAX_RESUME_BYTES = 256 << 20
_PACKAGES = ("dominoes-env", "numba", "numpy", "torch", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Milestone:
    """A periodic checkpoint, and how it did on the deals kept for selection."""

    steps: int
    seconds: float  # of training so far
    win_rate: float
    ci95: tuple[float, float]


def best_of(history: list[Milestone]) -> Milestone:
    return max(history, key=lambda milestone: (milestone.win_rate, milestone.steps))


def write_atomically(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def config_bytes(config: Config) -> bytes:
    return tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)).encode()


class RunFolder:
    def __init__(self, path: Path, config: Config, device: str) -> None:
        self.path, self._config, self._device = path, config, device
        self.history: list[Milestone] = []

    @property
    def steps(self) -> int:
        return self.history[-1].steps if self.history else 0

    def publish(self) -> None:
        """Write all that follows from the config and the history."""
        write_atomically(self.path / CONFIG, config_bytes(self._config))
        (self.path / PERIODIC).mkdir(exist_ok=True)
        best = best_of(self.history).steps if self.history else None
        if best is not None and periodic_path(self.path, best).exists():  # it may have been pruned
            write_atomically(self.path / BEST, periodic_path(self.path, best).read_bytes())
        about = {
            "format": "dominoes-run",
            "version": VERSION,
            "seed": self._config.seed,
            "device": self._device,
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in _PACKAGES},
            "best": best,
            "history": [asdict(milestone) for milestone in self.history],
        }
        write_atomically(self.path / ABOUT, json.dumps(about, indent=2).encode() + b"\n")

    def save(self, checkpoint: Checkpoint, milestone: Milestone, learner: Learner) -> None:
        write_atomically(periodic_path(self.path, checkpoint.steps), checkpoint.to_bytes())
        history = [*self.history, milestone]
        tensors = {f"module.{name}": value for name, value in learner.module.state_dict().items()}
        for index, state in learner.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer.{index}.{name}": value for name, value in state.items()}
        about = json.dumps({"version": VERSION, "history": [asdict(each) for each in history]})
        write_atomically(self.path / RESUME, safetensors.torch.save(tensors, {"run": about}))
        self.history = history
        self.publish()

    def restore(self, learner: Learner) -> None:
        """Load the last save, if the run got as far as one."""
        path = self.path / RESUME
        if not path.exists() and not (self.path / BEST).exists():
            return
        data = read_bytes(path, _MAX_RESUME_BYTES)
        try:
            tensors = safetensors.torch.load(data)
            with safetensors.safe_open(path, "numpy") as file:
                about = json.loads(file.metadata()["run"])
            require_version(about, VERSION)
            self.history = [
                Milestone(**each | {"ci95": tuple(each["ci95"])}) for each in about["history"]
            ]
            _load_tensors(tensors, learner)
        except Exception as error:  # safetensors and torch each have their own
            raise InputError(
                f"{path}: cannot be resumed ({error}). A new run can take up its weights with "
                "--set start_from=RUN."
            ) from None


def _load_tensors(tensors: dict[str, Any], learner: Learner) -> None:
    weights: dict[str, Any] = {}
    moments: dict[int, dict[str, Any]] = {}
    for key, value in tensors.items():
        if not value.isfinite().all():
            raise ValueError(f"{key} is not finite")
        owner, name = key.split(".", 1)
        if owner == "module":
            weights[name] = value
        else:
            index, name = name.split(".")
            moments.setdefault(int(index), {})[name] = value.clone()
    learner.module.load_state_dict(weights)
    learner.optimizer.load_state_dict(learner.optimizer.state_dict() | {"state": moments})
