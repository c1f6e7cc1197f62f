"""ONNX files as agents, run by ONNX Runtime."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError, Source, digest_of, first_choice
from dominoes_agents.bots.named_rules import require_fit, sent_rules
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.loaders.logits import LogitsAgent
from dominoes_env import InputError, Layout, Rules, Views
from dominoes_env.checks.errors import brief, naming, require_extra
from dominoes_env.checks.files import read_bytes
from dominoes_env.jit.dtypes import Array

MAX_BYTES = 1 << 30  # of a model with its side files
RULES_KEY = "dominoes-rules"
_ROWS = 1024  # in one run, which bounds the memory that a large model takes
_MOST_FIXED_ROWS = 65_536
# Each name of an input gets this array of `Views`. torch.nn.Sequential names its input "input".
_ARRAYS = {
    "observation": "observations",
    "input": "observations",
    "action_mask": "masks",
    "history": "history",
    "history_seats": "history_seats",
}


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def read_onnx(name: str, path: Path) -> Source:
    """Read a model and its side files. Building the agent also tries it on one position."""
    model = _parsed(path)
    trained = _own_rules(model, path)
    with naming(path):
        digest = digest_of([path, *_load_side_files(model, path)])
    about = replace(OnnxAgent.about, rules=trained, digest=digest, batched=True)

    def build(rules: Rules, seed: int, sample: bool) -> Agent:
        require_fit(name, trained, rules)
        agent = OnnxAgent(name, rules, about, seed, sample)
        with naming(path):
            agent.inputs, agent.rows = _inputs(model, rules)
        agent.model = model.SerializeToString()
        agent.probabilities_batch(first_choice(rules))
        return agent

    return Source(about, build)


class OnnxAgent(LogitsAgent):
    """An ONNX model. The agent holds all of it, so that a worker needs no file."""

    kind = ASK_CHOICES
    model: bytes
    inputs: dict[str, np.dtype[Any]]
    rows: int | None  # if it was exported for batches of one size only

    @cached_property
    def _session(self) -> Any:
        require_extra("onnx", "An ONNX agent", "onnxruntime")
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it would report to its maker
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # `workers` says how many cores to use
        options.log_severity_level = 4  # its errors come as exceptions too
        return onnxruntime.InferenceSession(self.model, options, ["CPUExecutionProvider"])

    def logits(self, views: Views) -> Array:
        size = self.rows or _ROWS
        arrays = {
            name: getattr(views, _ARRAYS[name]).astype(dtype, copy=False)
            for name, dtype in self.inputs.items()
        }
        if self.rows:  # the last batch is filled up from the first positions
            whole = -(-len(views) // size) * size
            arrays = {name: np.resize(a, (whole, a.shape[1])) for name, a in arrays.items()}
        parts = [
            self._run({name: array[start : start + size] for name, array in arrays.items()})
            for start in range(0, len(views), size)
        ]
        return np.concatenate(parts)[: len(views)]

    def _run(self, feed: dict[str, Array]) -> Array:
        expected = len(next(iter(feed.values()))), self.rules.num_actions
        try:
            logits = np.asarray(self._session.run(None, feed)[0])
        except InputError:
            raise
        except Exception as error:
            raise AgentError(f"ONNX Runtime cannot run {self.name}: {error}") from None
        if logits.shape != expected or logits.dtype.kind != "f":
            raise AgentError(
                f"The first output of {self.name} must be logits, floats of shape (N, "
                f"{expected[1]}) under {self.rules.name} rules. For N = {expected[0]} "
                f"it gave {logits.dtype} of shape {logits.shape}."
            )
        return logits

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_session"}


def _parsed(path: Path) -> Any:
    require_extra("onnx", "An ONNX agent", "onnx", "onnxruntime")
    import onnx

    data = read_bytes(path, MAX_BYTES)
    try:
        model = onnx.load_model_from_string(data)
    except Exception:
        model = None
    if model is None or not model.graph.output:
        raise InputError(f"{path}: not an ONNX model, or a damaged one.")
    return model


def _own_rules(model: Any, path: Path) -> Rules | None:
    text = next((each.value for each in model.metadata_props if each.key == RULES_KEY), None)
    if text is None:
        return None
    with naming(f"{path}: {RULES_KEY}"):
        try:
            given = json.loads(text) if str(text).lstrip().startswith(("{", '"')) else text
        except (ValueError, RecursionError):
            raise InputError(f"{brief(text)} is not valid JSON.") from None
        return sent_rules(given)


def _inputs(model: Any, rules: Rules) -> tuple[dict[str, np.dtype[Any]], int | None]:
    """Return the type of each input, and the size of a batch if that is fixed."""
    from onnx.helper import tensor_dtype_to_np_dtype

    weights = {each.name for each in model.graph.initializer}
    inputs = {each.name: each.type.tensor_type for each in model.graph.input}
    inputs = {name: tensor for name, tensor in inputs.items() if name not in weights}
    if inputs.keys() - _ARRAYS.keys() or len(inputs.keys() & {"observation", "input"}) != 1:
        raise InputError(
            f"its inputs are {brief(list(inputs))}. It must take observation, and may take "
            "action_mask, history and history_seats. In torch.onnx.export, name them with "
            "input_names."
        )
    widths = {"observations": Layout(rules).size, "masks": rules.num_actions}
    dtypes, rows = {}, None
    for name, tensor in inputs.items():
        width = widths.get(_ARRAYS[name], rules.longest_round)
        shape = [dim.dim_value if dim.dim_value > 0 else "N" for dim in tensor.shape.dim]
        if tensor.HasField("shape") and shape[1:] not in ([width], ["N"]):
            raise InputError(
                f"its input {name} has the shape ({', '.join(map(str, shape))}), but "
                f"{rules.name} rules give (N, {width}). If it is for other rules, give them "
                f"as --rules or in its metadata as {RULES_KEY}."
            )
        try:
            dtypes[name] = tensor_dtype_to_np_dtype(tensor.elem_type)
        except KeyError:
            raise InputError(f"its input {name} is not a tensor of numbers.") from None
        if _ARRAYS[name] == "observations" and dtypes[name].kind != "f":
            raise InputError(f"its input {name} must be float32, not {dtypes[name]}.")
        if shape and isinstance(shape[0], int):
            rows = shape[0]
    if rows and rows > _MOST_FIXED_ROWS:
        raise InputError(f"its batch of {rows:,} is past the limit of {_MOST_FIXED_ROWS:,}.")
    return dtypes, rows


def _load_side_files(model: Any, path: Path) -> list[Path]:
    """Move weights from other files into `model`, and return those files in order of name."""
    from onnx.external_data_helper import load_external_data_for_tensor

    files, total = set(), path.stat().st_size
    for tensor in list(_external_tensors(model)):
        where = {entry.key: entry.value for entry in tensor.external_data}
        location = str(where.get("location", ""))
        file = path.parent / location
        try:
            if not file.resolve().is_relative_to(path.parent.resolve()):
                raise ValueError("a side file must lie in the model's folder")
            total += min(file.stat().st_size, int(where.get("length", MAX_BYTES)))
            if max(total, file.stat().st_size) > MAX_BYTES:
                raise ValueError(f"the model is larger than the limit of {MAX_BYTES:,} bytes")
            load_external_data_for_tensor(tensor, str(path.parent))
        except Exception as error:
            cause = getattr(error, "strerror", None) or str(error).rstrip(".")
            raise InputError(f"its weights in {brief(location)} cannot be read: {cause}.") from None
        tensor.ClearField("data_location")  # onnx 1.17 leaves it pointing at the file
        files.add(file)
    return sorted(files)


def _external_tensors(message: Any) -> Iterator[Any]:
    """Yield every tensor that has a side file, at any depth, so that ONNX Runtime opens no file."""
    from onnx import TensorProto

    if isinstance(message, TensorProto):
        if message.data_location == TensorProto.EXTERNAL:
            yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _external_tensors(part)
