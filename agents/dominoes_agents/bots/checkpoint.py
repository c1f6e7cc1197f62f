"""Checkpoints: a move-scoring network and what it was trained for, in one safetensors file."""

import contextlib
import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from dominoes_agents.bots.weights import MAX_HIDDEN_LAYERS, MAX_WIDTH, Weights, layer_widths
from dominoes_agents.compiled.network import inputs
from dominoes_env import InputError, Layout, Rules
from dominoes_env.engine.dtypes import Array
from dominoes_env.errors import brief, naming
from dominoes_env.files import read_bytes
from dominoes_env.inputs import require_version, whole
from dominoes_env.rules import has_shape, stored_rules

FORMAT = "dominoes-checkpoint"
VERSION = 1
MAX_BYTES = 64 << 20
MAX_HEADER_BYTES = 1 << 20
MAX_WEIGHT = 1e6  # training stays near 1
BEST = "best.safetensors"
PERIODIC = "checkpoints"
_KINDS = {1: "move-scorer", 2: "hand-reader"}
_IN_FILE = {"scorer": "layers", "suits": "suits", "reader": "reader"}


def _architecture(network: int, rules: Rules) -> dict[str, Any]:
    features = inputs.WITH_SHAPE if has_shape(rules) else inputs.VERSION
    return {"kind": _KINDS[network], "features": features, "activation": "relu"}


@dataclass(frozen=True, eq=False)
class Checkpoint:
    rules: Rules
    weights: Weights
    steps: int
    digest: str | None = None  # SHA-256 of the file that it was read from

    def to_bytes(self) -> bytes:
        weights = self.weights
        about = {
            "version": VERSION,
            "rules": self.rules.to_dict(),
            "observation": Layout(self.rules).id,
            "architecture": _architecture(weights.network, self.rules) | {"hidden": weights.hidden},
            "steps": self.steps,
            "weights_sha256": checksum(weights.tensors()),
        }
        tensors = {
            f"{_IN_FILE[part]}.{index}.{name}": np.ascontiguousarray(tensor, np.float32)
            for part, layers in weights._asdict().items()
            for index, layer in enumerate(layers)
            for name, tensor in zip(("weight", "bias"), layer, strict=True)
        }
        # One key, since safetensors writes several in a random order and equal runs would differ.
        return safetensors.numpy.save(tensors, {FORMAT: json.dumps(about)})


def checksum(tensors: Iterable[Array]) -> str:
    return hashlib.sha256(
        b"".join(np.asarray(t, np.float32).tobytes() for t in tensors)
    ).hexdigest()


def is_sound(weights: Array) -> bool:
    return weights.dtype.kind == "f" and bool((np.abs(weights) <= MAX_WEIGHT).all())


def read_checkpoint(path: Path) -> Checkpoint:
    """The checkpoint in a file, or a run folder's best."""
    if path.is_dir():
        if not (path / BEST).is_file():
            raise InputError(f"{path}: this folder has no {BEST}, so it is not a trained run.")
        path /= BEST
    data = read_bytes(path, MAX_BYTES)
    with naming(path):
        return _parse(path, data)


def run_checkpoints(run: Path) -> list[tuple[int, Path]]:
    """A run's periodic checkpoints with their step counts, in order."""
    paths = (run / PERIODIC).glob("*.safetensors")
    found = ((re.fullmatch(r"step-([0-9]+)", path.stem), path) for path in paths)
    return sorted((int(match[1]), path) for match, path in found if match)


def periodic_path(run: Path, steps: int) -> Path:
    return run / PERIODIC / f"step-{steps:010d}.safetensors"


def _parse(path: Path, data: bytes) -> Checkpoint:
    if not data:
        raise InputError("the file is empty.")
    about = _read_header(path)
    require_version(about, VERSION)
    rules = stored_rules(about.get("rules"))
    if about.get("observation") != Layout(rules).id:
        raise InputError(
            f"it is for observation layout {brief(about.get('observation'))}, "
            f"but this release gives {Layout(rules).id!r} under its rules."
        )
    widths = _widths(about.get("architecture"), rules)
    try:
        tensors = safetensors.numpy.load(data)
    except Exception as error:  # the library's own, or a KeyError for a type that NumPy lacks
        raise InputError(f"the file is truncated or damaged ({error}).") from None
    weights = _weights(tensors, widths, lambda part, index: f"{_IN_FILE[part]}.{index}")
    found = checksum(weights.tensors())
    if about.get("weights_sha256", found) != found:  # early files have none
        raise InputError("the file is damaged: its weights do not match their checksum.")
    steps = whole("its step count", about.get("steps"), 0, 2**63 - 1)
    return Checkpoint(rules, weights, steps, hashlib.sha256(data).hexdigest())


def _read_header(path: Path) -> dict[str, Any]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(FORMAT)
    except (safetensors.SafetensorError, OSError) as error:
        raise InputError(
            f"the file is truncated, damaged or in another format than safetensors ({error})."
        ) from None
    if text is None:
        raise InputError("a safetensors file, but not a dominoes checkpoint.")
    if len(text) > MAX_HEADER_BYTES:
        raise InputError(f"its header is larger than the limit of {MAX_HEADER_BYTES:,} bytes.")
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(about := json.loads(text), dict):
            return about
    raise InputError("its header is damaged.")


def _widths(architecture: Any, rules: Rules) -> dict[str, list[int]]:
    stated = architecture if isinstance(architecture, dict) else {}
    networks = [n for n in _KINDS if _architecture(n, rules).items() <= stated.items()]
    if not networks or not isinstance(hidden := stated.get("hidden"), list):
        raise InputError(f"its architecture, {brief(architecture)}, is unknown to this release.")
    whole("its number of hidden layers", len(hidden), 0, MAX_HIDDEN_LAYERS)
    return layer_widths(
        networks[0], rules, [whole("a layer's width", w, 1, MAX_WIDTH) for w in hidden]
    )


def scorer_weights(tensors: dict[str, Array], rules: Rules) -> Weights:
    """The network among the tensors of a `MoveScoringPolicy`, where ReLUs take the odd numbers."""
    layers = sum(name.startswith("scorer.") for name in tensors) // 2
    hidden = [np.size(tensors.get(f"scorer.{2 * i}.bias", ())) for i in range(layers - 1)]
    widths = _widths(_architecture(1, rules) | {"hidden": hidden}, rules)
    return _weights(tensors, widths, lambda part, index: f"{part}.{2 * index}")


def _weights(
    tensors: dict[str, Array], widths: dict[str, list[int]], name: Callable[[str, int], str]
) -> Weights:
    parts = {
        part: tuple(
            (
                _tensor(tensors, f"{name(part, index)}.weight", (outputs, width_in)),
                _tensor(tensors, f"{name(part, index)}.bias", (outputs,)),
            )
            for index, (width_in, outputs) in enumerate(pairwise(sizes))
        )
        for part, sizes in widths.items()
    }
    return Weights(**parts)


def _tensor(tensors: dict[str, Array], name: str, shape: tuple[int, ...]) -> Array:
    tensor = tensors.get(name)
    if tensor is None or tensor.shape != shape or tensor.dtype != np.float32:
        raise InputError(f"its architecture needs a float32 tensor {name} of shape {shape}.")
    if not is_sound(tensor):
        raise InputError(f"{name} holds NaN, infinite or absurdly large weights.")
    return tensor
