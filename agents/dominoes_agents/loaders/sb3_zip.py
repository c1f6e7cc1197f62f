"""Stable-Baselines3's `.zip` files as agents, read without running anything that is in them.

`PPO.load` unpickles a dozen fields and reseeds the global generators. This reader takes the zip's
plain JSON and its tensors, and plays without Stable-Baselines3.
"""

import base64
import contextlib
import hashlib
import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.bots.agent import Agent, Source
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.named_rules import require_fit
from dominoes_agents.loaders.logits import LogitsAgent, fitting_layout, require_vector
from dominoes_agents.loaders.pickles import floats, unpickled
from dominoes_agents.loaders.vec_normalize import (
    Statistics,
    read_statistics,
    require_statistics,
    statistics_file,
    was_normalised,
)
from dominoes_agents.networks.checkpoint import is_sound, scorer_weights
from dominoes_env import InputError, Layout, Rules, Views
from dominoes_env.checks.errors import brief, naming, require_extra
from dominoes_env.checks.files import read_bytes, user_path
from dominoes_env.checks.values import whole
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import kernel
from dominoes_env.layout import ENCODING_ON_SPACE, RULES_ON_SPACE, as_encoding
from dominoes_env.rules import stored_rules

MAX_BYTES = 512 << 20  # of the zip, which also holds the optimiser's state
MAX_UNPACKED_BYTES = 128 << 20  # of each part that is read
MAX_WIDTH = 8192
MAX_HIDDEN_LAYERS = 32

_OWN_POLICY = "Load the model with Stable-Baselines3, and pass that in place of the zip."
# These are the activations of torch.nn that work entry by entry without weights or arguments.
_ACTIVATIONS = (
    "CELU", "ELU", "GELU", "Hardshrink", "Hardsigmoid", "Hardswish", "Hardtanh", "Identity",
    "LeakyReLU", "LogSigmoid", "Mish", "ReLU", "ReLU6", "RReLU", "SELU", "SiLU", "Sigmoid",
    "Softplus", "Softshrink", "Softsign", "Tanh", "Tanhshrink",
)  # fmt: skip
_STOCK_TENSOR = re.compile(
    r"((mlp_extractor\.(policy|value)_net|q_net(_target)?\.q_net)\.\d+|(action|value)_net)\.\w+"
)


class MlpKind(NamedTuple):
    """Where a stock `MlpPolicy` keeps the layers that choose its moves."""

    numbered: str  # the prefix of its numbered layers
    last: tuple[str, ...]  # the layer that follows those, if any
    activation: str  # its default


_ACTOR = MlpKind("mlp_extractor.policy_net.", ("action_net",), "Tanh")
MLP_KINDS = {  # by the module of the policy's class
    "sb3_contrib.common.maskable.policies": _ACTOR,
    "stable_baselines3.common.policies": _ACTOR,
    "stable_baselines3.dqn.policies": MlpKind("q_net.q_net.", (), "ReLU"),
}
_MOVE_SCORER = "dominoes_training.trainer.policy"


class SavedModel(NamedTuple):
    """The parts of a zip that are safe to read."""

    settings: dict[str, Any]  # its JSON, in which the pickled fields stay as text
    module: str  # that of its policy's class
    options: dict[str, Any]  # its `policy_kwargs`
    space: dict[str, Any]  # the attributes of its observation space
    steps: int
    policy: bytes  # its policy's tensors, as torch saved them

    def was_normalised(self, layout: Layout) -> bool | None:
        """Say whether it learnt from normalised observations, or None if nothing shows it."""
        try:
            field = self.settings.get("_last_obs")
            last = floats(unpickled(base64.b64decode(field[":serialized:"]))) if field else None
            return was_normalised(self.settings, last, layout)
        except (ValueError, LookupError, TypeError):
            raise InputError("its last observation is damaged.") from None

    def tensors(self) -> dict[str, Array]:
        """Read the policy's tensors with torch's restricted reader, which builds nothing else."""
        import torch

        try:
            state = torch.load(io.BytesIO(self.policy), map_location="cpu", weights_only=True)
            return {str(name): tensor.detach().numpy() for name, tensor in state.items()}
        except Exception:
            raise InputError(
                "its policy.pth is damaged, or holds more than plain tensors."
            ) from None


def is_zip(path: Path) -> bool:
    """Recognise a zip by its suffix or, since `model.save` may add none, by its first bytes."""
    if path.suffix.lower() == ".zip":
        return True
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(4) == b"PK\x03\x04"
    return False


def _unzip(data: bytes) -> SavedModel:
    if not data:
        raise InputError("the file is empty.")
    if not b"PK".startswith(data[:2]):
        raise InputError("not a zip: the file is in another format.")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if all(entry.header_offset for entry in archive.infolist()):
            raise InputError("the zip is truncated.")  # what zipfile found is a zip inside it
        text, policy = _part(archive, "data"), _part(archive, "policy.pth")
        # policy.pth is itself a zip, which torch will unpack.
        _limit("policy.pth", zipfile.ZipFile(io.BytesIO(policy)).infolist())
        settings = json.loads(text)
    except InputError:
        raise
    except Exception as error:  # zipfile and zlib have many kinds
        raise InputError(f"the zip is truncated or damaged: {brief(str(error))}.") from None
    try:
        module = str(settings["policy_class"]["__module__"])
        options, space = dict(settings["policy_kwargs"]), dict(settings["observation_space"])
    except (KeyError, TypeError, ValueError):
        raise InputError("not a Stable-Baselines3 model: its data names no policy.") from None
    steps = whole("its num_timesteps", settings.get("num_timesteps"), 0, 2**63 - 1)
    return SavedModel(settings, module, options, space, steps, policy)


def _part(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.namelist():
        raise InputError(f"not a Stable-Baselines3 model: the zip has no {name!r}.")
    entry = archive.getinfo(name)
    _limit(name, [entry])
    # Only for these two does zipfile stop unpacking at the size that was asked for.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(f"its {name!r} is packed by another method than store or deflate.")
    with archive.open(entry) as part:
        return part.read(entry.file_size + 1)


def _limit(name: str, entries: list[zipfile.ZipInfo]) -> None:
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise InputError(f"its {name!r} unpacks to over the limit of {MAX_UNPACKED_BYTES:,} bytes.")


def read_zip(name: str, path: Path) -> Source:
    """Read a zip's settings and find its statistics. Building the agent reads its tensors."""
    data = read_bytes(path, MAX_BYTES)
    name = name if user_path(name).is_dir() else str(path)  # `name` may lack the suffix
    with naming(path):
        saved = _unzip(data)
        kind = MLP_KINDS.get(saved.module)
        if kind is None and saved.module != _MOVE_SCORER:
            raise InputError(
                f"its policy, from {brief(saved.module)}, is not that of MaskablePPO, PPO, A2C or "
                f"DQN. {_OWN_POLICY}"
            )
        require_vector(str(saved.space.get(":type:"))[-80:].strip("'>").rpartition(".")[2])
        about = replace((LogitsAgent if kind else NetworkBot).about, steps=saved.steps)
        if RULES_ON_SPACE in saved.space:
            about = replace(about, rules=stored_rules(saved.space[RULES_ON_SPACE]))
        if kind:
            about = replace(
                about, encoding=as_encoding(saved.space.get(ENCODING_ON_SPACE, "plain"))
            )
        file = (
            statistics_file(path, saved.steps) if saved.settings.get("_last_original_obs") else None
        )
        pickled = read_bytes(file, MAX_UNPACKED_BYTES) if file else b""
    about = replace(about, digest=hashlib.sha256(data + pickled).hexdigest())

    def statistics_for(layout: Layout) -> Statistics | None:
        needed, statistics = saved.was_normalised(layout), None
        if file and needed is not False:
            with naming(file):
                statistics = read_statistics(pickled, layout)
        advice = (
            "Save them beside it as vecnormalize.pkl, or use CheckpointCallback with "
            "save_vecnormalize=True."
        )
        require_statistics(statistics, needed, saved.steps, advice)
        return statistics

    def build(rules: Rules, seed: int, sample: bool | None) -> Agent:
        require_extra("train", "Reading a Stable-Baselines3 zip", "torch")
        require_fit(name, about.rules, rules)
        with naming(path):
            if kind is None:
                if saved.was_normalised(Layout(rules)):
                    raise InputError("MoveScoringPolicy cannot play through VecNormalize.")
                weights = scorer_weights(saved.tensors(), about.rules or rules)
                return NetworkBot(name, rules, weights, about, seed, sample)
            activation, layers = _activation(saved.options, kind), _layers(saved.tensors(), kind)
            sizes = len(layers[0][0]), len(layers[-1][1])
            layout = fitting_layout(rules, about.encoding if about.rules else None, *sizes)
            agent = MlpAgent(name, layout, about, seed, sample)
            agent.activation, agent.layers = activation, layers
            agent.statistics = statistics_for(layout)
        return agent

    return Source(about, build)


@kernel
def _accumulate(inputs: Array, weights: Array, sums: Array) -> None:
    """Add `inputs @ weights` to `sums`. Unlike BLAS, this rounds alike in a batch of any size."""
    for row in range(len(inputs)):
        for i in range(len(weights)):
            value = inputs[row, i]
            if value != 0:
                for j in range(weights.shape[1]):
                    sums[row, j] += value * weights[i, j]


class MlpAgent(LogitsAgent):
    """A plain perceptron over the observation, such as the actor of an `MlpPolicy`."""

    layers: list[tuple[Array, Array]]  # weights of shape (inputs, outputs), and biases
    activation: str  # a class of torch.nn
    statistics: Statistics | None

    def logits(self, views: Views) -> Array:
        import torch

        activation, values = getattr(torch.nn, self.activation)().eval(), views.observations
        if self.statistics:
            values = self.statistics.normalised(values)
        for depth, (weights, bias) in enumerate(self.layers):
            # The batch's size can change the last digits, so use doubles and then drop those.
            inputs = (
                activation(torch.from_numpy(values).double()).float().numpy() if depth else values
            )
            values = np.tile(bias, (len(inputs), 1))
            _accumulate(inputs, weights, values)
        return values


def _activation(options: dict[str, Any], kind: MlpKind) -> str:
    """Return the activation's name, from the text that SB3 writes beside a pickled class."""
    extractor = options.get("features_extractor_class")
    if extractor not in (None, "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"):
        raise InputError(f"its features extractor is not the stock one. {_OWN_POLICY}")
    if "activation_fn" not in options:
        return kind.activation
    for name in _ACTIVATIONS:
        home = "linear" if name == "Identity" else "activation"
        if options["activation_fn"] == f"<class 'torch.nn.modules.{home}.{name}'>":
            return name
    raise InputError(
        f"its activation, {brief(options['activation_fn'])}, is not one of torch.nn's plain "
        f"ones, which have no weights or arguments. {_OWN_POLICY}"
    )


def _layers(tensors: dict[str, Array], kind: MlpKind) -> list[tuple[Array, Array]]:
    """Check the tensors of a stock `MlpPolicy`, and return its actor's weights and biases."""
    if other := [name for name in tensors if not _STOCK_TENSOR.fullmatch(name)]:
        raise InputError(f"a stock MlpPolicy has no tensor {brief(other[0])}. {_OWN_POLICY}")
    if sum(tensor.nbytes for tensor in tensors.values()) > MAX_UNPACKED_BYTES:
        raise InputError(f"its tensors pass the limit of {MAX_UNPACKED_BYTES:,} bytes.")
    numbered = sum(name.startswith(kind.numbered) for name in tensors) // 2
    names = [*(f"{kind.numbered}{2 * i}" for i in range(numbered)), *kind.last]
    if len(names) - 1 > MAX_HIDDEN_LAYERS:
        raise InputError(f"it has more hidden layers than the limit of {MAX_HIDDEN_LAYERS}.")
    layers: list[tuple[Array, Array]] = []
    for name in names or [f"{kind.numbered}0"]:
        weight, bias = (tensors.get(f"{name}.{part}", np.empty(())) for part in ("weight", "bias"))
        inputs = layers[-1][1].shape if layers else weight.shape[-1:]
        if weight.ndim != 2 or bias.ndim != 1 or weight.shape != bias.shape + inputs:
            raise InputError(f"its layer {name} is missing or has the wrong shape.")
        if max(weight.shape) > MAX_WIDTH:
            raise InputError(f"its layer {name} is wider than the limit of {MAX_WIDTH:,}.")
        if not (is_sound(weight) and is_sound(bias)):
            raise InputError(f"its layer {name} holds NaN, infinite or absurdly large weights.")
        layers.append((np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32)))
    return layers
