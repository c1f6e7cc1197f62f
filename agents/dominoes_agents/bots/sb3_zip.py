"""Stock MaskablePPO `.zip` files as agents, read without running anything that is in them.

`MaskablePPO.load` unpickles a dozen fields and reseeds the global generators. This reader takes the
zip's plain JSON and its tensors alone, and plays them without Stable-Baselines3.
"""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError
from dominoes_agents.bots.checkpoint import is_sound
from dominoes_env import InputError, Layout, Rules, View
from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.kernel import kernel
from dominoes_env.engine.streams import fraction
from dominoes_env.errors import brief, require_extra
from dominoes_env.inputs import read_bytes
from dominoes_env.layout import observe

MAX_BYTES = 512 << 20  # of the zip, which also holds the optimiser's state
MAX_UNPACKED_BYTES = 128 << 20  # of each part that is read
MAX_WIDTH = 8192
MAX_HIDDEN_LAYERS = 32

_OWN_POLICY = "Wrap the model in a function (observations, masks) -> actions instead."
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "LeakyReLU": lambda x: np.maximum(x, 0.01 * x),
    "ELU": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "SiLU": lambda x: x * (1 + np.tanh(x / 2)) / 2,
}
_STOCK_TENSOR = re.compile(r"(mlp_extractor\.(policy|value)_net\.\d+|(action|value)_net)\.\w+")


@kernel
def _accumulate(inputs: Array, weights: Array, sums: Array) -> None:
    """`sums += inputs @ weights`. Unlike BLAS, it rounds a row alike in a batch of any size."""
    for row in range(len(inputs)):
        for i in range(len(weights)):
            value = inputs[row, i]
            if value != 0:
                for j in range(weights.shape[1]):
                    sums[row, j] += value * weights[i, j]


class MlpAgent(Agent):
    """The actor of an `MlpPolicy`: a perceptron from the observation to a logit for each action."""

    thread_safe = True

    def __init__(
        self,
        name: str,
        rules: Rules,
        layers: list[tuple[Array, Array]],  # weights are (inputs, outputs)
        activation: str,
        *,
        seed: int,
        sample: bool,
        digest: str,
    ) -> None:
        super().__init__(name, rules, seed=seed, digest=digest)
        self._dense, self._activation, self.samples = layers, activation, sample

    def choose(self, sights: Array, keys: Array) -> Array:
        odds = self._odds(sights)
        if not self.samples:
            return np.asarray(odds.argmax(1))
        totals = odds.cumsum(1)
        draws = fraction(keys) * totals[:, -1]
        return np.asarray((totals > draws[:, None]).argmax(1))

    def probabilities(self, view: View) -> dict[int, float]:
        (odds,) = self._odds(self._checked(view))
        return {action: float(odds[action] / odds.sum()) for action in view.legal_actions}

    def _odds(self, sights: Array) -> Array:
        """Each action's chance relative to the likeliest one's; 0 if it is not legal."""
        values, masks = observe(sights, Layout(self.rules))
        for depth, (weights, bias) in enumerate(self._dense):
            inputs = _ACTIVATIONS[self._activation](values) if depth else values
            values = np.tile(bias, (len(inputs), 1))
            _accumulate(inputs, weights, values)
        if not np.isfinite(values).all():
            raise AgentError(f"Agent {self.name!r} has weights so large that its logits overflow.")
        logits = np.where(masks, values.astype(np.float64), -np.inf)
        return np.asarray(np.exp(logits - logits.max(1, keepdims=True)))


def load_zip(path: Path, rules: Rules, *, seed: int, sample: bool) -> Agent:
    """The actor of a MaskablePPO `MlpPolicy` that was trained on a table like that of `rules`."""
    require_extra("train", "Reading a MaskablePPO zip", "torch")
    data = read_bytes(path, MAX_BYTES)
    try:
        settings, policy = _unzip(data)
        activation = _activation(settings)
        layers = _layers(_tensors(policy), rules)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    digest = hashlib.sha256(data).hexdigest()
    return MlpAgent(str(path), rules, layers, activation, seed=seed, sample=sample, digest=digest)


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
    try:
        module = settings["policy_class"]["__module__"]
        options = dict(settings["policy_kwargs"])
    except (KeyError, TypeError, ValueError):
        raise InputError("not a Stable-Baselines3 model: its data names no policy.") from None
    if module != "sb3_contrib.common.maskable.policies":
        raise InputError(f"its policy, from {brief(module)}, is not MaskablePPO's. {_OWN_POLICY}")
    extractor = options.get("features_extractor_class")
    if extractor not in (None, "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"):
        raise InputError(f"its features extractor is not the stock one. {_OWN_POLICY}")
    if "activation_fn" not in options:
        return "Tanh"
    for name in _ACTIVATIONS:
        if options["activation_fn"] == f"<class 'torch.nn.modules.activation.{name}'>":
            return name
    raise InputError(
        f"its activation, {brief(options['activation_fn'])}, is not one of "
        f"{', '.join(_ACTIVATIONS)}. {_OWN_POLICY}"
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
            f"actions, but {rules.name} rules give {layout.size} and {rules.num_actions}. "
            "A zip does not say which rules it was trained on; name them."
        )
    return layers
