"""A checkpoint is one safetensors file with a network and the rules that it was trained for."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.forward import MAX_HIDDEN_LAYERS, MAX_WIDTH
from dominoes_agents.networks.kind import Kind, Layers, Weights
from dominoes_agents.networks.move_scorer import MOVE_SCORER
from dominoes_env import InputError, Layout, Rules
from dominoes_env.checks.errors import brief, naming
from dominoes_env.checks.files import json_object, read_bytes
from dominoes_env.checks.values import require_version, whole
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import stored_rules

FORMAT = "dominoes-checkpoint"
VERSION = 1
MAX_BYTES = 64 << 20
MAX_HEADER_BYTES = 1 << 20
MAX_WEIGHT = 1e6  # trained weights stay near 1
BEST = "best.safetensors"
PERIODIC = "checkpoints"


def _architecture(kind: Kind, rules: Rules) -> dict[str, Any]:
    return {"kind": kind.name, "features": kind.features(rules), "activation": "relu"}


def _stored_name(part: str, index: int) -> str:
    return f"{'layers' if part == 'scorer' else part}.{index}"


@dataclass(frozen=True)
class Lineage:
    """All the training that went into some weights, with that of the runs that they started from.

    It holds no time and no path, so equal runs write equal files. The defaults claim nothing.
    """

    steps: int = 0  # the real choices that are known to have been made or simulated for the learner
    counted: bool = False  # there were no others
    # This has the name and any SHA-256 of each agent that the training started from, played or was
    # chosen against, and of each agent that went into those. A file's name is its SHA-256.
    agents: dict[str, str | None] = field(default_factory=dict, hash=False)
    complete: bool = False  # there were no others
    privileged: bool | None = None  # the training saw hidden tiles or copied states
    # These measures chose it or an ancestor: "exploitability", or the rival of a win rate.
    chosen_by: list[str] | None = field(default=None, hash=False)


def stored_lineage(stored: Any) -> Lineage:
    """Check a `Lineage` that was read from JSON, and return it."""
    match stored:
        case {
            "steps": int(steps),
            "counted": bool(),
            "agents": dict(agents),
            "complete": bool(),
            "privileged": bool() | None,
            "chosen_by": list() | None as measures,
        } if steps >= 0 and all(
            isinstance(text, str) for text in (*filter(None, agents.values()), *(measures or ()))
        ):
            return Lineage(**{each.name: stored[each.name] for each in fields(Lineage)})
    raise InputError("its lineage is damaged.")


@dataclass(frozen=True, eq=False)
class Checkpoint:
    rules: Rules
    weights: Weights
    steps: int
    digest: str | None = None  # SHA-256 of the file that it was read from
    lineage: Lineage | None = None  # older files have none

    def to_bytes(self) -> bytes:
        weights = self.weights
        architecture = _architecture(NETWORKS[weights.network], self.rules)
        about = {
            "version": VERSION,
            "rules": self.rules.to_dict(),
            "observation": Layout(self.rules).id,
            "architecture": architecture | {"hidden": weights.hidden},
            "steps": self.steps,
            "weights_sha256": checksum(weights.tensors()),
        }
        if self.lineage:
            about["lineage"] = asdict(self.lineage)
        tensors = {
            f"{_stored_name(part, index)}.{name}": np.ascontiguousarray(tensor, np.float32)
            for part, layers in weights.parts.items()
            for index, layer in enumerate(layers)
            for name, tensor in zip(("weight", "bias"), layer, strict=True)
        }
        # One key, since safetensors writes several in a random order and equal runs would differ.
        return safetensors.numpy.save(tensors, {FORMAT: json.dumps(about)})


def checksum(tensors: Iterable[Array]) -> str:
    data = b"".join(np.asarray(tensor, np.float32).tobytes() for tensor in tensors)
    return hashlib.sha256(data).hexdigest()


def is_sound(weights: Array) -> bool:
    return weights.dtype.kind == "f" and bool((np.abs(weights) <= MAX_WEIGHT).all())


def read_header(
    path: Path, key: str, newest: int, limit: int = MAX_HEADER_BYTES
) -> dict[str, Any] | None:
    """Return the JSON under `key` in a safetensors header, or None for any other file.

    Raises `InputError` if that JSON is damaged, longer than `limit` or newer than `newest`.
    """
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get(key)
    except (safetensors.SafetensorError, OSError):
        return None
    if text is None:
        return None
    if len(text) > limit:
        raise InputError(f"its header is larger than the limit of {limit:,} bytes.")
    if (about := json_object(text)) is None:
        raise InputError("its header is damaged.")
    require_version(about, newest)
    return about


def read_checkpoint(path: Path) -> Checkpoint:
    """Read the checkpoint in a file, or raise an `InputError` that says what is wrong with it."""
    data = read_bytes(path, MAX_BYTES)
    with naming(path):
        if not data:
            raise InputError("the file is empty.")
        about = read_header(path, FORMAT, VERSION)
        try:
            tensors = safetensors.numpy.load(data)
        except Exception as error:  # the library's own, or a KeyError for a type that NumPy lacks
            cause = f"truncated, damaged or in another format than safetensors ({error})"
            raise InputError(f"the file is {cause}.") from None
        if about is None:
            raise InputError("a safetensors file, but not a dominoes checkpoint.")
        rules = stored_rules(about.get("rules"))
        if about.get("observation") != Layout(rules).id:
            raise InputError(
                f"it is for observation layout {brief(about.get('observation'))}, "
                f"but this release gives {Layout(rules).id!r} under its rules."
            )
        kind, widths = _widths(about.get("architecture"), rules)
        weights = Weights(kind.name, _parts(tensors, widths, _stored_name))
        found = checksum(weights.tensors())
        if about.get("weights_sha256", found) != found:  # early files have none
            raise InputError("the file is damaged: its weights do not match their checksum.")
        steps = whole("its step count", about.get("steps"), 0, 2**63 - 1)
        lineage = stored_lineage(about["lineage"]) if "lineage" in about else None
    return Checkpoint(rules, weights, steps, hashlib.sha256(data).hexdigest(), lineage)


def run_checkpoints(run: Path) -> list[tuple[int, Path]]:
    """Return the step count and path of each of a run's periodic checkpoints, in order."""
    paths = (run / PERIODIC).glob("*.safetensors")
    found = ((re.fullmatch(r"step-([0-9]+)", path.stem), path) for path in paths)
    return sorted((int(match[1]), path) for match, path in found if match)


def periodic_path(run: Path, steps: int) -> Path:
    return run / PERIODIC / f"step-{steps:010d}.safetensors"


def _widths(architecture: Any, rules: Rules) -> tuple[Kind, dict[str, list[int]]]:
    stated = architecture if isinstance(architecture, dict) else {}
    kinds = [k for k in NETWORKS.values() if _architecture(k, rules).items() <= stated.items()]
    if not kinds or not isinstance(hidden := stated.get("hidden"), list):
        raise InputError(f"its architecture, {brief(architecture)}, is unknown to this release.")
    whole("its number of hidden layers", len(hidden), 0, MAX_HIDDEN_LAYERS)
    widths = [whole("a layer's width", each, 1, MAX_WIDTH) for each in hidden]
    return kinds[0], kinds[0].widths(rules, widths)


def scorer_weights(tensors: dict[str, Array], rules: Rules) -> Weights:
    """Pick the move scorer out of the tensors of a `MoveScoringPolicy`."""
    layers = sum(name.startswith("scorer.") for name in tensors) // 2
    hidden = [np.size(tensors.get(f"scorer.{2 * i}.bias", ())) for i in range(layers - 1)]
    kind, widths = _widths(_architecture(MOVE_SCORER, rules) | {"hidden": hidden}, rules)
    # Its layers have the even numbers, since a ReLU lies between each two.
    return Weights(kind.name, _parts(tensors, widths, lambda part, index: f"{part}.{2 * index}"))


def _parts(
    tensors: dict[str, Array], widths: dict[str, list[int]], name: Callable[[str, int], str]
) -> dict[str, Layers]:
    return {
        part: tuple(
            (
                _tensor(tensors, f"{name(part, index)}.weight", (outputs, width_in)),
                _tensor(tensors, f"{name(part, index)}.bias", (outputs,)),
            )
            for index, (width_in, outputs) in enumerate(pairwise(sizes))
        )
        for part, sizes in widths.items()
    }


def _tensor(tensors: dict[str, Array], name: str, shape: tuple[int, ...]) -> Array:
    tensor = tensors.get(name)
    if tensor is None or tensor.shape != shape or tensor.dtype != np.float32:
        raise InputError(f"its architecture needs a float32 tensor {name} of shape {shape}.")
    if not is_sound(tensor):
        raise InputError(f"{name} holds NaN, infinite or absurdly large weights.")
    return tensor
