"""ONNX files as agents, run by ONNX Runtime."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError, Source, digest_of, first_choice
from dominoes_agents.bots.named_rules import require_fit, sent_rules
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.loaders.logits import LogitsAgent, fitting_layout
from dominoes_env import InputError, Layout, Rules, Views
from dominoes_env.checks.errors import brief, naming, require_extra
from dominoes_env.checks.files import read_bytes
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import as_encoding

MAX_BYTES = 1 << 30  # of a model with its side files
RULES_KEY, ENCODING_KEY = "dominoes-rules", "dominoes-encoding"
_ROWS = 1024  # in one run, which bounds the memory that a large model takes
_MOST_FIXED_ROWS = 65_536
_HISTORIES = ("history", "history_seats")
_SLACK = 0.02  # in a sum of probabilities, which may have been worked out in half precision


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def read_onnx(name: str, path: Path) -> Source:
    """Read a model and its side files. Building the agent also tries it on a few positions."""
    model = _parsed(path)
    metadata = {each.key: each.value for each in model.metadata_props}
    with naming(f"{path}: {RULES_KEY}"):
        trained = _own_rules(metadata[RULES_KEY]) if RULES_KEY in metadata else None
    with naming(path):
        stated = as_encoding(metadata[ENCODING_KEY]) if ENCODING_KEY in metadata else None
        digest = digest_of([path, *_load_side_files(model, path)])
        inputs = _inputs(model)
    encoding = "own" if inputs.keys() & _HISTORIES else stated or "plain"
    about = replace(OnnxAgent.about, rules=trained, encoding=encoding, digest=digest, batched=True)

    def build(rules: Rules, seed: int, sample: bool | None) -> Agent:
        require_fit(name, trained, rules)
        with naming(path):
            layout = fitting_layout(rules, stated, inputs["observations"].width, None)
            for array, each in inputs.items():
                _require_room(each, array, layout)
        agent = OnnxAgent(name, layout, about, seed, sample)
        agent.model, agent.inputs = model.SerializeToString(), inputs
        views = Views.of([first_choice(rules, deal)[0] for deal in range(8)], layout.encoding)
        if (real := views.masks.sum(1) > 1).any():  # it is never asked about a forced turn
            views = views[real]
        agent.gives_probabilities = _are_probabilities(agent.logits(views))
        agent.policy(views)
        return agent

    return Source(about, build)


class Input(NamedTuple):
    """One input of a model. A dimension that it leaves open is None."""

    name: str
    dtype: np.dtype[Any]
    rows: int | None
    width: int | None


class OnnxAgent(LogitsAgent):
    """An ONNX model. The agent holds all of it, so that a worker needs no file."""

    kind = ASK_CHOICES
    model: bytes
    inputs: dict[str, Input]  # by the array of `Views` that each gets
    gives_probabilities = False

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
        rows = max(each.rows or 0 for each in self.inputs.values())
        size = rows or _ROWS
        arrays = {
            each.name: getattr(views, array).astype(each.dtype, copy=False)
            for array, each in self.inputs.items()
        }
        if rows:  # the last batch is filled up from the first positions
            whole = -(-len(views) // size) * size
            arrays = {name: np.resize(a, (whole, a.shape[1])) for name, a in arrays.items()}
        parts = [
            self._run({name: array[start : start + size] for name, array in arrays.items()})
            for start in range(0, len(views), size)
        ]
        outputs = np.concatenate(parts)[: len(views)]
        if not self.gives_probabilities:
            return outputs
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.log(outputs, dtype=float))

    def _run(self, feed: dict[str, Array]) -> Array:
        """Return the first output that has a float for each action."""
        expected = len(next(iter(feed.values()))), self.layout.num_actions
        try:
            outputs = [np.asarray(each) for each in self._session.run(None, feed)]
        except InputError:
            raise
        except Exception as error:
            raise AgentError(f"ONNX Runtime cannot run {self.name}: {error}") from None
        for output in outputs:
            if output.shape == expected and output.dtype.kind == "f":
                return output
        raise AgentError(
            f"{self.name} must give logits or probabilities, floats of shape (N, {expected[1]}) "
            f"under {self.rules.name} rules in the {self.layout.encoding!r} encoding. For N = "
            f"{expected[0]} its first output is {outputs[0].dtype} of shape {outputs[0].shape}."
        )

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


def _own_rules(text: str) -> Rules:
    try:
        given = json.loads(text) if str(text).lstrip().startswith(("{", '"')) else text
    except (ValueError, RecursionError):
        raise InputError(f"{brief(text)} is not valid JSON.") from None
    return sent_rules(given)


def _are_probabilities(rows: Array) -> bool:
    return bool((rows >= 0).all() and (abs(rows.sum(1, dtype=float) - 1) < _SLACK).all())


def _inputs(model: Any) -> dict[str, Input]:
    """Return a model's inputs, by the array of `Views` that each gets."""
    weights = {each.name for each in model.graph.initializer}
    given = [each for each in model.graph.input if each.name not in weights]
    inputs = {}
    for each in given:
        array = "masks" if "mask" in each.name.lower() else each.name
        inputs[array if len(given) > 1 and array in ("masks", *_HISTORIES) else "observations"] = (
            each
        )
    if len(inputs) < len(given) or "observations" not in inputs:
        raise InputError(
            f"its inputs are {brief([each.name for each in given])}. It must take the observation, "
            "and may take action_mask, history and history_seats. In torch.onnx.export, name them "
            "with input_names."
        )
    return {array: _input(each.name, each.type.tensor_type) for array, each in inputs.items()}


def _input(name: str, tensor: Any) -> Input:
    from onnx.helper import tensor_dtype_to_np_dtype

    shape = [max(dim.dim_value, 0) or None for dim in tensor.shape.dim]
    if tensor.HasField("shape") and len(shape) != 2:
        raise InputError(f"its input {name} must have two dimensions, the first for the batch.")
    rows, width = shape or (None, None)
    if rows and rows > _MOST_FIXED_ROWS:
        raise InputError(f"its batch of {rows:,} is past the limit of {_MOST_FIXED_ROWS:,}.")
    try:
        return Input(name, tensor_dtype_to_np_dtype(tensor.elem_type), rows, width)
    except KeyError:
        raise InputError(f"its input {name} is not a tensor of numbers.") from None


def _require_room(given: Input, array: str, layout: Layout) -> None:
    """Refuse an input whose shape or type cannot hold the array of `Views` that it gets."""
    rules = layout.rules
    width, values = {
        "observations": (layout.size, np.array([-0.25, 0.25])),
        "masks": (layout.num_actions, np.arange(2)),
        "history": (rules.longest_round, np.arange(-1, rules.num_actions)),
        "history_seats": (rules.longest_round, np.arange(-1, rules.players)),
    }[array]
    if given.width not in (None, width):
        raise InputError(
            f"its input {given.name} has the shape (N, {given.width}), but {rules.name} rules give "
            f"(N, {width}) in the {layout.encoding!r} encoding."
        )
    if (values.astype(given.dtype) != values).any():
        raise InputError(
            f"its input {given.name} is {given.dtype}, which cannot hold the values from "
            f"{values[0]} to {values[-1]}. Make it float32."
        )


def _load_side_files(model: Any, path: Path) -> list[Path]:
    """Move weights from other files into `model`, and return those files in order of name.

    They must lie in the model's folder or, if the model is a link, in the folder that it leads to.
    A Hugging Face cache keeps its files so.
    """
    files, total = set(), path.stat().st_size
    stores = path.parent.resolve(), path.resolve().parent
    for tensor in list(_external_tensors(model)):
        where = {entry.key: entry.value for entry in tensor.external_data}
        location = str(where.get("location", ""))
        try:
            file = stores[not (stores[0] / location).exists()] / location
            if not any(map(file.resolve().is_relative_to, stores)):
                raise ValueError("a side file must lie in the model's folder")
            size, offset = file.stat().st_size, int(where.get("offset", 0))
            length = int(where.get("length", size - offset))
            if not (file.is_file() and 0 <= offset <= offset + length <= size):
                raise ValueError("the file is too short")
            if max(total := total + length, size) > MAX_BYTES:
                raise ValueError(f"the model is larger than the limit of {MAX_BYTES:,} bytes")
            tensor.raw_data = np.fromfile(file, np.uint8, length, offset=offset).tobytes()
        except (OSError, RuntimeError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error).rstrip(".")
            raise InputError(f"its weights in {brief(location)} cannot be read: {cause}.") from None
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")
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
