"""Write a run folder, so that every file appears whole or not at all, and resume from one.

The run's state is `resume.safetensors`, with as many lines of `history.jsonl` as that file says.
The best checkpoint and `run.json` are derived from them, and are written again if a run stopped in
between. Past 50 checkpoints, `run.json` may lag by 2% until the run stops. On Windows it also lags
while a program holds it open, and holding any other file for two seconds stops the run.
"""

import contextlib
import json
import os
import platform
import warnings
from collections.abc import Iterable
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import safetensors.torch
import tomli_w

from dominoes_agents.networks.checkpoint import (
    BEST,
    PERIODIC,
    Checkpoint,
    Lineage,
    checksum,
    periodic_path,
    read_checkpoint,
    read_header,
    stored_lineage,
)
from dominoes_env import InputError
from dominoes_env.checks.files import read_bytes
from dominoes_training.files import quoted, write_atomically, write_unless_held
from dominoes_training.trainer import runs
from dominoes_training.trainer.config import Config
from dominoes_training.trainer.methods import Learner
from dominoes_training.trainer.runs import CONFIG, HISTORY, RESUME, SUMMARY, Milestone, best_of

VERSION = 2
_SUMMARY_GROWTH = 1.02  # run.json is written whenever the history has grown by this factor.
_MAX_RESUME_BYTES = 256 << 20
_PACKAGES = ("dominoes-env", "numba", "numpy", "torch", "stable-baselines3", "sb3-contrib")


def config_bytes(config: Config) -> bytes:
    return tomli_w.dumps(config.model_dump(mode="json", exclude_none=True)).encode()


def _entry(milestone: Milestone) -> dict[str, Any]:
    return {name: value for name, value in asdict(milestone).items() if value is not None}


def _lines(history: Iterable[Milestone]) -> bytes:
    return "".join(f"{json.dumps(_entry(milestone))}\n" for milestone in history).encode()


class RunFolder:
    """One run's folder. `files` has the SHA-256 of each agent that the config names by a path."""

    def __init__(self, path: Path, config: Config, device: str, files: dict[str, str]) -> None:
        self.path, self._config, self._device, self._files = path, config, device, files
        self.history: list[Milestone] = []
        self.best: Milestone | None = None
        self.lineage = Lineage()  # This is that of the latest checkpoint.
        self.origin: dict[str, Any] = {}  # This is what `run.json` says of the run's beginning.
        self._best_saved: Checkpoint | None = None
        self._summarised = 0  # `run.json` has this many entries of the history.

    @property
    def steps(self) -> int:
        return self.history[-1].steps if self.history else 0

    def open(self) -> None:
        """Write every file that can be derived from the config and the history."""
        write_atomically(self.path / CONFIG, config_bytes(self._config))
        (self.path / PERIODIC).mkdir(exist_ok=True)
        if self.history:
            write_atomically(self.path / HISTORY, _lines(self.history))
            self._mend_best()
            self._update_best()
        else:
            (self.path / HISTORY).unlink(missing_ok=True)
        self._write_summary()

    def close(self) -> None:
        if self._summarised < len(self.history):
            self._write_summary()

    def save(self, checkpoint: Checkpoint, milestone: Milestone, learner: Learner) -> None:
        """Add a checkpoint. On average, the cost does not grow with the number of earlier ones."""
        checkpoint = replace(checkpoint, lineage=self.lineage)
        data = checkpoint.to_bytes()
        write_atomically(periodic_path(self.path, checkpoint.steps), data)
        with (self.path / HISTORY).open("ab") as file:
            file.write(_lines([milestone]))
            file.flush()
            os.fsync(file.fileno())
        about = {"version": VERSION, "checkpoints": len(self.history) + 1, "files": self._files}
        about["lineage"] = asdict(self.lineage)
        write_atomically(self.path / RESUME, _learner_bytes(learner, about))
        self.history.append(milestone)
        self.best = best_of([self.best or milestone, milestone])
        if self.best is milestone:
            self._best_saved = checkpoint
            write_atomically(self.path / BEST, data)
        self._update_best()
        if len(self.history) > _SUMMARY_GROWTH * self._summarised:
            self._write_summary()

    def _write_summary(self) -> None:
        about = {
            "format": "dominoes-run",
            "version": VERSION,
            "seed": self._config.seed,
            "device": self._device,
            "versions": {"python": platform.python_version()}
            | {name: version(name) for name in _PACKAGES},
            "lineage": self.origin,
            "best_by": self._config.selection.by,
            "best": self.best and self.best.steps,
            "history": [_entry(milestone) for milestone in self.history],
        }
        if write_unless_held(self.path / SUMMARY, json.dumps(about, indent=2).encode() + b"\n"):
            self._summarised = len(self.history)

    def _update_best(self) -> None:
        """Give the best checkpoint the lineage of the whole run, from which it was picked."""
        if self._best_saved and self._best_saved.lineage not in (None, self.lineage):
            self._best_saved = replace(self._best_saved, lineage=self.lineage)
            write_atomically(self.path / BEST, self._best_saved.to_bytes())

    def _mend_best(self) -> None:
        """Restore either copy of the best checkpoint from the other, if it is damaged or stale."""
        steps = best_of(self.history).steps
        periodic, best = periodic_path(self.path, steps), self.path / BEST
        sound: list[Path] = []
        for path in (periodic, best):
            with contextlib.suppress(InputError):
                if (saved := read_checkpoint(path)).steps == steps:
                    sound, self._best_saved = [*sound, path], saved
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
            about = _restore_learner(learner, path, data)
            entries = about["history"] if about["version"] == 1 else self._log(about["checkpoints"])
            self.history = runs.as_history(entries)
            self.best, begun_with = best_of(self.history), dict(about.get("files", {}))
            if "lineage" in about:
                self.lineage = stored_lineage(about["lineage"])
            else:
                self.lineage = runs.older_lineage(self.path, self.steps)
        except Exception as error:  # safetensors and torch each raise their own kinds.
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

    def _log(self, count: int) -> list[dict[str, Any]]:
        """Read the history's first `count` lines. Any more come from a save that was cut short."""
        lines = (self.path / HISTORY).read_bytes().splitlines()[:count]
        if len(lines) < count:
            raise ValueError(f"{HISTORY} has {len(lines)} of its {count} lines")
        return [json.loads(line) for line in lines]


def _learner_bytes(learner: Learner, about: dict[str, Any]) -> bytes:
    """Return the weights and the optimiser's state as safetensors, with `about` in the header."""
    tensors = {f"module.{name}": value for name, value in learner.module.state_dict().items()}
    for index, state in learner.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer.{index}.{name}": value for name, value in state.items()}
    notes = json.dumps(about | {"sha256": _checksum(tensors)})
    return safetensors.torch.save(tensors, {"run": notes})


def _restore_learner(learner: Learner, path: Path, data: bytes) -> dict[str, Any]:
    """Load `data`, the contents of `path`, into `learner`, and return the file's header."""
    tensors = safetensors.torch.load(data)
    if (about := read_header(path, "run", VERSION, _MAX_RESUME_BYTES)) is None:
        raise ValueError("it does not hold the state of a run")
    if about["version"] > 1 and about["sha256"] != _checksum(tensors):
        raise ValueError("it is damaged: its tensors do not match their checksum")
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
    return about


def _checksum(tensors: dict[str, Any]) -> str:
    return checksum(tensors[name].numpy(force=True) for name in sorted(tensors))
