"""Finding and checking the statistics of SB3's `VecNormalize`, which a model's zip lacks."""

import glob
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.loaders.pickles import floats, unpickled
from dominoes_env import InputError, Layout
from dominoes_env.jit.dtypes import Array

_ENOUGH = 1000  # Statistics of this many observations are not taken for a new VecNormalize's.


class Statistics(NamedTuple):
    """What a `VecNormalize` does to observations, and how many of them it has seen."""

    mean: Array
    spread: Array
    clip: float
    seen: float

    def normalised(self, observations: Array) -> Array:
        values = (observations - self.mean) / self.spread
        return np.asarray(values.clip(-self.clip, self.clip, out=values), np.float32)


def live_statistics(env: Any) -> Statistics | None:
    """Return the statistics of a model's `VecNormalize`, if that changes observations."""
    if env is None or not env.norm_obs:
        return None
    spread = np.sqrt(env.obs_rms.var + env.epsilon)
    return Statistics(env.obs_rms.mean, spread, env.clip_obs, env.obs_rms.count)


def read_statistics(data: bytes, layout: Layout) -> Statistics | None:
    """Read what `VecNormalize.save` wrote. Return None if it normalised only the rewards."""
    try:
        env = unpickled(data).state
        if not env["norm_obs"]:
            return None
        mean, variance, [seen] = (
            floats(env["obs_rms"].state[key]) for key in ("mean", "var", "count")
        )
        [epsilon], [clip] = floats(env["epsilon"]), floats(env["clip_obs"])
        if not len(mean) == len(variance) == layout.size:
            raise InputError(f"it is for {len(mean)} entries, but the model takes {layout.size}.")
        if not (np.isfinite(mean).all() and (variance + epsilon > 0).all() and clip > 0):
            raise ValueError("its numbers are out of range")
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(
            f"not a saved VecNormalize, or a damaged one: {str(error)[:80]}."
        ) from None
    return Statistics(mean, np.sqrt(variance + epsilon), clip, seen)


def statistics_file(model: Path, steps: int) -> Path | None:
    """Return the file with the statistics of the zip `model`, by the first pattern that fits."""
    stem = model.name.removesuffix(".zip")
    name, prefix = glob.escape(stem), re.fullmatch(r"(.*)_\d+_steps", stem)
    patterns = [
        f"{name}_vec*normalize.pkl",
        f"{name}/vecnormalize.pkl",  # RL Zoo's, for its last model
        # CheckpointCallback's, which also serves a model that was saved at the same step.
        f"{glob.escape(prefix[1]) if prefix else '*'}_vecnormalize_{steps}_steps.pkl",
        "vec*normalize.pkl",
        "*-v[0-9]/vecnormalize.pkl",  # RL Zoo's, for its other models
    ]
    if model.parent.name == stem:  # as in logs/best_model/best_model.zip
        patterns += [f"../{pattern}" for pattern in patterns]
    for pattern in patterns:
        match sorted(file for file in model.parent.glob(pattern) if file.is_file()):
            case [file]:
                return file
            case [first, second, *_]:
                raise InputError(
                    f"its VecNormalize statistics may be {first} or {second}. "
                    f"Copy the right ones to {stem}_vecnormalize.pkl beside it."
                )
    return None


def was_normalised(fields: Mapping[str, Any], last: Array | None, layout: Layout) -> bool | None:
    """Say whether a model learnt from normalised observations, or None if nothing shows it.

    `fields` are those that SB3 saves, and `last` is the last observation that the model saw.
    """
    if last is not None:
        entries = last.reshape(-1, layout.size)
        if layout.encoding == "plain":
            return bool((entries < 0).any())
        return not np.isin(entries[:, layout.slices["more_than"]], (0, 1)).all()
    # Loading a model onto an environment drops `last`. Only VecNormalize sets the next field,
    # except in an algorithm with a replay buffer.
    if fields.get("_last_original_obs") is None:
        return False
    return None if "buffer_size" in fields else True


def require_statistics(
    statistics: Statistics | None, needed: bool | None, steps: int, advice: str
) -> None:
    """Refuse a model whose statistics are `needed` but missing, or have seen next to nothing."""
    if statistics is None and needed:
        raise InputError(
            "it was trained on normalised observations, but its VecNormalize statistics are "
            f"missing. {advice}"
        )
    if statistics and needed is not False and statistics.seen < min(steps, _ENOUGH):
        raise InputError(
            f"its VecNormalize statistics are blank: they cover {statistics.seen:.0f} "
            f"observations, but it was trained for {steps:,} steps. {advice}"
        )
