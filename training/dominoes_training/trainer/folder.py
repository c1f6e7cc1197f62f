"""A run folder. Every file appears whole or not at all.

`resume.safetensors` is what counts, with as many lines of `history.jsonl` as it says. The best
checkpoint and `run.json` are derived from them, and written again if a run stopped in between.
Past 50 checkpoints, `run.json` may lag by 2% until the run stops. On Windows it also lags while a
program holds it open, and holding any other file for two seconds stops the run.
"""

import contextlib
import json
import os
import platform
import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from dominoes_agents.networks.checkpoint import (
    BEST,
    PERIODIC,
    Checkpoint,
    periodic_path,
    read_checkpoint,
)
from dominoes_env import InputError
from dominoes_env.checks.files import read_bytes
from dominoes_training.files import quoted, write_atomically, write_unless_held
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.learner_state import learner_bytes, restore_learner
from dominoes_training.trainer.methods import Learner

VERSION = 2
CONFIG = "config.toml"
ABOUT = "run.json"
HISTORY = "history.jsonl"
_REDESCRIBE = 1.02  # run.json is written whenever the history has grown by this factor
RESUME = "resume.safetensors"
_MAX_RESUME_BYTES = 256 << 20
_PACKAGES = ("dominoes-env", "numba", "numpy", "torch", "stable-baselines3", "sb3-contrib")


@dataclass(frozen=True)
class Milestone:
    """A periodic checkpoint, and how it did.

    `steps` and `seconds` are of training so far. `win_rate` and its interval `ci95` are against
    `selection.against`, on the deals kept for selection. `exploitability` is exact, in points a
    round of greedy play, and None unless the run chooses its best checkpoint by it.
    """

    steps: int
    seconds: float
    win_rate: float
    ci95: tuple[float, float]
    exploitability: float | None = field(default=None, kw_only=True)


def best_of(history: Iterable[Milestone]) -> Milestone:
    """The least exploitable where that was measured, or else the one that won most."""

    def merit(each: Milestone) -> tuple[float, int]:
        return each.win_rate if each.exploitability is None else -each.exploitability, each.steps

    return max(history, key=merit)


def as_history(entries: Iterable[Any]) -> list[Milestone]:
    return [Milestone(**each | {"ci95": tuple(each["ci95"])}) for each in entries]


def _entry(milestone: Milestone) -> dict[str, Any]:
    return {name: value for name, value in asdict(milestone).items() if value is not None}


def config_bytes(config: Config) -> bytes:
    return tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)).encode()


def recorded(run: Path, key: str) -> Any:
    """What `run.json` has under `key`, or None."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        return json.loads((run / ABOUT).read_bytes())[key]
    return None


def _lines(history: Iterable[Milestone]) -> bytes:
    return "".join(f"{json.dumps(_entry(milestone))}\n" for milestone in history).encode()


class RunFolder:
    """`files` holds the SHA-256 of each agent that the config names by a path."""

    def __init__(self, path: Path, config: Config, device: str, files: dict[str, str]) -> None:
        self.path, self._config, self._device, self._files = path, config, device, files
        self.history: list[Milestone] = []
        self.best: Milestone | None = None
        self.lineage: object = None
        self._described = 0  # how much of the history `run.json` has

    @property
    def steps(self) -> int:
        return self.history[-1].steps if self.history else 0

    def open(self) -> None:
        """Write all that follows from the config and the history."""
        write_atomically(self.path / CONFIG, config_bytes(self._config))
        (self.path / PERIODIC).mkdir(exist_ok=True)
        if self.history:
            write_atomically(self.path / HISTORY, _lines(self.history))
            self._mend_best()
        else:
            (self.path / HISTORY).unlink(missing_ok=True)
        self._describe()

    def close(self) -> None:
        if self._described < len(self.history):
            self._describe()

    def save(self, checkpoint: Checkpoint, milestone: Milestone, learner: Learner) -> None:
        """Its cost does not grow with the number of checkpoints, taken over the whole run."""
        data = checkpoint.to_bytes()
        write_atomically(periodic_path(self.path, checkpoint.steps), data)
        with (self.path / HISTORY).open("ab") as file:
            file.write(_lines([milestone]))
            file.flush()
            os.fsync(file.fileno())
        about = {"version": VERSION, "checkpoints": len(self.history) + 1, "files": self._files}
        write_atomically(self.path / RESUME, learner_bytes(learner, about))
        self.history.append(milestone)
        self.best = best_of([self.best or milestone, milestone])
        if self.best is milestone:
            write_atomically(self.path / BEST, data)
        if len(self.history) > _REDESCRIBE * self._described:
            self._describe()

    def _describe(self) -> None:
        about = {
            "format": "dominoes-run",
            "version": VERSION,
            "seed": self._config.seed,
            "device": self._device,
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in _PACKAGES},
            "lineage": self.lineage,
            "best_by": self._config.selection.by,
            "best": self.best and self.best.steps,
            "history": [_entry(milestone) for milestone in self.history],
        }
        if write_unless_held(self.path / ABOUT, json.dumps(about, indent=2).encode() + b"\n"):
            self._described = len(self.history)

    def _mend_best(self) -> None:
        """The best checkpoint is in two files. Either may be pruned, damaged or out of date."""
        steps = best_of(self.history).steps
        periodic, best = periodic_path(self.path, steps), self.path / BEST
        sound = []
        for path in (best, periodic):
            with contextlib.suppress(InputError):
                sound += [path] if read_checkpoint(path).steps == steps else []
        if sound == [periodic]:
            write_atomically(best, periodic.read_bytes())
        elif sound == [best] and periodic.exists():
            write_atomically(periodic, best.read_bytes())
        elif not sound and (best.exists() or periodic.exists()):
            warnings.warn(
                f"{self.path}: its best checkpoint so far is damaged or lost.", stacklevel=2
            )

    def restore(self, learner: Learner) -> None:
        """Load the last save, if the run got as far as one."""
        path = self.path / RESUME
        if not path.exists() and not (self.path / BEST).exists():
            return
        data = read_bytes(path, _MAX_RESUME_BYTES)
        try:
            about = restore_learner(learner, path, data, VERSION)
            entries = (
                about["history"] if about["version"] == 1 else self._logged(about["checkpoints"])
            )
            self.history = as_history(entries)
            self.best, begun_with = best_of(self.history), dict(about.get("files", {}))
        except Exception as error:  # safetensors and torch each have their own
            raise InputError(
                f"{path}: cannot be resumed ({error}). A new run can take up its weights with "
                "--set start_from=RUN."
            ) from None
        for spec, digest in self._files.items():
            if begun_with.get(spec, digest) != digest:
                raise InputError(
                    f"{spec} has changed since {self.path} was trained against it. Put the former "
                    f"file back, or begin a new run with --set start_from={quoted(self.path)}."
                )

    def _logged(self, count: int) -> list[dict[str, Any]]:
        """Lines past `count` are of a save that was cut short."""
        lines = (self.path / HISTORY).read_bytes().splitlines()[:count]
        if len(lines) < count:
            raise ValueError(f"{HISTORY} has {len(lines)} of its {count} lines")
        return [json.loads(line) for line in lines]
