"""A learner's weights and optimiser as safetensors, with notes and a checksum in the header."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch

from dominoes_agents.networks.checkpoint import checksum
from dominoes_env.checks.values import require_version
from dominoes_training.trainer.methods import Learner


def learner_bytes(learner: Learner, about: dict[str, Any]) -> bytes:
    tensors = {f"module.{name}": value for name, value in learner.module.state_dict().items()}
    for index, state in learner.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer.{index}.{name}": value for name, value in state.items()}
    notes = json.dumps(about | {"sha256": _checksum(tensors)})
    return safetensors.torch.save(tensors, {"run": notes})


def restore_learner(learner: Learner, path: Path, data: bytes, newest: int) -> dict[str, Any]:
    """Load `data`, the contents of `path`, and return its notes."""
    tensors = safetensors.torch.load(data)
    with safetensors.safe_open(path, "numpy") as file:
        about: dict[str, Any] = json.loads(file.metadata()["run"])
    require_version(about, newest)
    if about["version"] > 1 and about["sha256"] != _checksum(tensors):
        raise ValueError("it is damaged: its tensors do not match their checksum")
    _load_tensors(tensors, learner)
    return about


def _checksum(tensors: dict[str, Any]) -> str:
    return checksum(tensors[name].numpy(force=True) for name in sorted(tensors))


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
