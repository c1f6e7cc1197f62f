"""MaskablePPO `.zip` files as agents, read without running anything that is in them.

`MaskablePPO.load` unpickles a dozen fields and reseeds the global generators. This reader takes the
zip's plain JSON and its tensors alone. `POLICY_KINDS` then makes an agent of those, which plays
without Stable-Baselines3.
"""

import contextlib
import hashlib
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.bots.agent import Agent, Description, Source
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.named_rules import require_fit
from dominoes_agents.loaders.logits import MlpAgent, require_sizes
from dominoes_agents.networks.checkpoint import is_sound, scorer_weights
from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief, naming, require_extra
from dominoes_env.checks.files import read_bytes
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import RULES_ON_SPACE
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
_STOCK_TENSOR = re.compile(r"(mlp_extractor\.(policy|value)_net\.\d+|(action|value)_net)\.\w+")


class SavedModel(NamedTuple):
    """The parts of a zip that are safe to read."""

    settings: dict[str, Any]  # its JSON, in which the pickled fields stay as text
    module: str  # that of its policy's class
    options: dict[str, Any]  # its `policy_kwargs`
    policy: bytes  # its policy's tensors, as torch saved them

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
        return SavedModel(settings, module, dict(settings["policy_kwargs"]), policy)
    except (KeyError, TypeError, ValueError):
        raise InputError("not a Stable-Baselines3 model: its data names no policy.") from None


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


def _describe_scorer(saved: SavedModel) -> Description:
    space = saved.settings.get("observation_space")
    rules = stored_rules(space.get(RULES_ON_SPACE) if isinstance(space, dict) else None)
    return replace(NetworkBot.about, rules=rules)


def _build_scorer(
    saved: SavedModel, name: str, rules: Rules, about: Description, seed: int, sample: bool
) -> Agent:
    weights = scorer_weights(saved.tensors(), about.rules or rules)
    return NetworkBot(name, rules, weights, about, seed, sample)


def _build_mlp(
    saved: SavedModel, name: str, rules: Rules, about: Description, seed: int, sample: bool
) -> Agent:
    agent = MlpAgent(name, rules, about, seed, sample)
    agent.activation, agent.layers = _activation(saved.options), _layers(saved.tensors(), rules)
    return agent


class PolicyKind(NamedTuple):
    """One kind of policy that a zip may hold."""

    describe: Callable[[SavedModel], Description]  # reads the settings alone, without torch
    build: Callable[[SavedModel, str, Rules, Description, int, bool], Agent]


POLICY_KINDS = {  # by the module of the policy's class
    "dominoes_training.trainer.policy": PolicyKind(_describe_scorer, _build_scorer),
    "sb3_contrib.common.maskable.policies": PolicyKind(lambda saved: MlpAgent.about, _build_mlp),
}


def read_zip(name: str, path: Path) -> Source:
    """Read a zip's settings. Its tensors, which need torch, are read when the agent is built."""
    data, name = read_bytes(path, MAX_BYTES), str(path)  # `name` may lack the suffix
    with naming(path):
        saved = _unzip(data)
        if (kind := POLICY_KINDS.get(saved.module)) is None:
            raise InputError(
                f"its policy, from {brief(saved.module)}, is not MaskablePPO's. {_OWN_POLICY}"
            )
        about = replace(kind.describe(saved), digest=hashlib.sha256(data).hexdigest())

    def build(rules: Rules, seed: int, sample: bool) -> Agent:
        require_extra("train", "Reading a MaskablePPO zip", "torch")
        require_fit(name, about.rules, rules)
        with naming(path):
            agent = kind.build(saved, name, rules, about, seed, sample)
        if saved.settings.get("_last_original_obs") is not None:
            warnings.warn(
                f"{path} was trained under VecNormalize, whose statistics a zip does not hold. "
                "Unless norm_obs was False, it makes other moves here than the model did. Pass the "
                "live model, with its VecNormalize as its env, in place of the zip.",
                stacklevel=3,
            )
        return agent

    return Source(about, build)


def _activation(options: dict[str, Any]) -> str:
    """Return the activation's name, from the text that SB3 writes beside a pickled class."""
    extractor = options.get("features_extractor_class")
    if extractor not in (None, "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"):
        raise InputError(f"its features extractor is not the stock one. {_OWN_POLICY}")
    if "activation_fn" not in options:
        return "Tanh"
    for name in _ACTIVATIONS:
        home = "linear" if name == "Identity" else "activation"
        if options["activation_fn"] == f"<class 'torch.nn.modules.{home}.{name}'>":
            return name
    raise InputError(
        f"its activation, {brief(options['activation_fn'])}, is not one of torch.nn's plain "
        f"ones, which have no weights or arguments. {_OWN_POLICY}"
    )


def _layers(tensors: dict[str, Array], rules: Rules) -> list[tuple[Array, Array]]:
    """Check the tensors of a stock `MlpPolicy`, and return its actor's weights and biases."""
    if other := [name for name in tensors if not _STOCK_TENSOR.fullmatch(name)]:
        raise InputError(f"a stock MlpPolicy has no tensor {brief(other[0])}. {_OWN_POLICY}")
    if sum(tensor.nbytes for tensor in tensors.values()) > MAX_UNPACKED_BYTES:
        raise InputError(f"its tensors pass the limit of {MAX_UNPACKED_BYTES:,} bytes.")
    hidden = sum(name.startswith("mlp_extractor.policy_net") for name in tensors) // 2
    if hidden > MAX_HIDDEN_LAYERS:
        raise InputError(f"it has more hidden layers than the limit of {MAX_HIDDEN_LAYERS}.")
    layers: list[tuple[Array, Array]] = []
    for name in [*(f"mlp_extractor.policy_net.{2 * i}" for i in range(hidden)), "action_net"]:
        weight, bias = (tensors.get(f"{name}.{part}", np.empty(())) for part in ("weight", "bias"))
        inputs = layers[-1][1].shape if layers else weight.shape[-1:]
        if weight.ndim != 2 or bias.ndim != 1 or weight.shape != bias.shape + inputs:
            raise InputError(f"its layer {name} is missing or has the wrong shape.")
        if max(weight.shape) > MAX_WIDTH:
            raise InputError(f"its layer {name} is wider than the limit of {MAX_WIDTH:,}.")
        if not (is_sound(weight) and is_sound(bias)):
            raise InputError(f"its layer {name} holds NaN, infinite or absurdly large weights.")
        layers.append((np.ascontiguousarray(weight.T, np.float32), bias.astype(np.float32)))
    advice = " A zip does not say which rules it was trained on; name them."
    require_sizes((len(layers[0][0]),), len(layers[-1][1]), rules, advice)
    return layers
