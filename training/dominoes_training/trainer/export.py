"""A model that was trained elsewhere, as a checkpoint."""

from os import PathLike
from pathlib import Path
from typing import Any

from dominoes_agents.bots.checkpoint import Checkpoint, is_sound
from dominoes_env import InputError
from dominoes_env.errors import brief
from dominoes_env.files import user_path
from dominoes_training.trainer.policy import MoveScoringPolicy
from dominoes_training.trainer.scorer import export_weights
from dominoes_training.trainer.writing import write_atomically


def save_checkpoint(model: Any, path: str | PathLike[str]) -> Path:
    """Write a model's `MoveScoringPolicy`, or such a policy itself, as a checkpoint file.

    Like `model.save`, it makes missing folders and replaces a file of that name.
    """
    policy, target = getattr(model, "policy", model), user_path(path)
    if not isinstance(policy, MoveScoringPolicy):
        raise InputError(
            f"Only a MoveScoringPolicy can be a checkpoint, not {brief(type(policy).__name__)}. "
            "Any other model is an agent as it is."
        )
    normalizer = None if model is policy else model.get_vec_normalize_env()
    if normalizer is not None and normalizer.norm_obs:
        raise InputError(
            "The model was trained on observations that VecNormalize changed, which "
            "MoveScoringPolicy cannot read. Train it with norm_obs=False."
        )
    weights = export_weights({"scorer": policy.scorer})
    if not all(map(is_sound, weights.tensors())):
        raise InputError("The model has NaN, infinite or absurdly large weights.")
    data = Checkpoint(policy.rules, weights, getattr(model, "num_timesteps", 0)).to_bytes()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target, data)
    except (OSError, ValueError) as error:
        raise InputError(f"{target}: cannot be written: {error}.") from None
    return target
