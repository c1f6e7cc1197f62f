"""MaskablePPO `.zip` files as agents, read without running anything that is in them.

`MaskablePPO.load` unpickles a dozen fields and reseeds the global generators. This reader takes the
zip's plain JSON and its tensors alone, and plays them without Stable-Baselines3.
"""

import contextlib
import hashlib
import io
import json
import re
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import Agent, Source
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.named_rules import require_fit, rules_name
from dominoes_agents.loaders.logits import MlpAgent
from dominoes_agents.networks.checkpoint import is_sound, scorer_weights
from dominoes_env import InputError, Layout, Rules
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
# All of torch.nn's that work entry by entry, and have neither weights nor required arguments.
_ACTIVATIONS = (
    "CELU", "ELU", "GELU", "Hardshrink", "Hardsigmoid", "Hardswish", "Hardtanh", "Identity",
    "LeakyReLU", "LogSigmoid", "Mish", "ReLU", "ReLU6", "RReLU", "SELU", "SiLU", "Sigmoid",
    "Softplus", "Softshrink", "Softsign", "Tanh", "Tanhshrink",
)  # fmt: skip
_OUR_POLICY = "dominoes_training.trainer.policy"
_STOCK_TENSOR = re.compile(r"(mlp_extractor\.(policy|value)_net\.\d+|(action|value)_net)\.\w+")


def is_zip(path: Path) -> bool:
    """By its name or, as `model.save` does not always add `.zip`, by how it begins."""
    if path.suffix.lower() == ".zip":
        return not path.is_dir()
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(4) == b"PK\x03\x04"
    return False


def read_zip(name: str, path: Path) -> Source:
    """Read a zip's settings. Its tensors, which need torch, are read when the agent is built."""
    data, name = read_bytes(path, MAX_BYTES), str(path)
    with naming(path):
        settings, policy = _unzip(data)
        trained = _own_rules(settings)
    about = MlpAgent.about if trained is None else NetworkBot.about
    about = replace(about, rules=trained, digest=hashlib.sha256(data).hexdigest())

    def build(rules: Rules, seed: int, sample: bool) -> Agent:
        require_extra("train", "Reading a MaskablePPO zip", "torch")
        agent: Agent
        with naming(path):
            if trained is None:
                agent = MlpAgent(name, rules, about, seed, sample)
                agent.activation = _activation(settings)
                agent.layers = _layers(_tensors(policy), rules)
            else:
                scorer = scorer_weights(_tensors(policy), trained)
                agent = NetworkBot(name, rules, scorer, about, seed, sample)
        if settings.get("_last_original_obs") is not None:
            warnings.warn(
                f"{path} was trained under VecNormalize, whose statistics a zip does not hold. "
                "Unless norm_obs was False, it makes other moves here than the model did. Pass the "
                "live model, with its VecNormalize as its env, in place of the zip.",
                stacklevel=3,
            )
        require_fit(name, trained, rules)
        return agent

    return Source(about, build)


def _policy_module(settings: Any) -> Any:
    try:
        dict(settings["policy_kwargs"])
        return settings["policy_class"]["__module__"]
    except (KeyError, TypeError, ValueError):
        raise InputError("not a Stable-Baselines3 model: its data names no policy.") from None


def _own_rules(settings: Any) -> Rules | None:
    if _policy_module(settings) != _OUR_POLICY:
        return None
    space = settings.get("observation_space")
    return stored_rules(space.get(RULES_ON_SPACE) if isinstance(space, dict) else None)


def _unzip(data: bytes) -> tuple[Any, bytes]:
    """The model's settings, and its policy's tensors as torch saved them."""
    if not data:
        raise InputError("the file is empty.")
    if not b"PK".startswith(data[:2]):
        raise InputError("not a zip: the file is in another format.")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if all(entry.header_offset for entry in archive.infolist()):
            raise InputError("the zip is truncated.")  # what zipfile found is a zip inside it
        settings, policy = _part(archive, "data"), _part(archive, "policy.pth")
        # That is a zip in its turn, which torch will unpack.
        _limit("policy.pth", zipfile.ZipFile(io.BytesIO(policy)).infolist())
        return json.loads(settings), policy
    except InputError:
        raise
    except Exception as error:  # zipfile and zlib have many kinds
        raise InputError(f"the zip is truncated or damaged: {brief(str(error))}.") from None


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


def _activation(settings: Any) -> str:
    """The activation's name. SB3 writes a class as text, beside the pickle that is skipped here."""
    module, options = _policy_module(settings), dict(settings["policy_kwargs"])
    if module != "sb3_contrib.common.maskable.policies":
        raise InputError(f"its policy, from {brief(module)}, is not MaskablePPO's. {_OWN_POLICY}")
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


def _tensors(policy: bytes) -> dict[str, Array]:
    import torch

    try:
        # weights_only: torch's own restricted reader, which builds tensors and calls nothing else.
        state = torch.load(io.BytesIO(policy), map_location="cpu", weights_only=True)
        return {str(name): tensor.detach().numpy() for name, tensor in state.items()}
    except Exception:
        raise InputError("its policy.pth is damaged, or holds more than plain tensors.") from None


def _layers(tensors: dict[str, Array], rules: Rules) -> list[tuple[Array, Array]]:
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
    found, layout = (len(layers[0][0]), len(layers[-1][1])), Layout(rules)
    if found != (layout.size, rules.num_actions):
        raise InputError(
            f"it is for another observation layout: it takes {found[0]} entries and has {found[1]} "
            f"actions, but {rules_name(rules)} rules give {layout.size} and {rules.num_actions}. "
            "A zip does not say which rules it was trained on; name them."
        )
    return layers
