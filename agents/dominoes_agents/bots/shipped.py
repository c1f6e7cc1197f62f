"""The weights behind `learned` and `search`: one checkpoint for each preset."""

from functools import cache
from pathlib import Path

from dominoes_agents.bots.checkpoint import Checkpoint, read_checkpoint
from dominoes_env import PRESETS, Rules
from dominoes_env.rules import has_shape

WEIGHTS = Path(__file__).parents[1] / "weights"


def nearest_checkpoint(rules: Rules) -> Checkpoint:
    """That of the preset most like `rules`. Features name no tile, so any set of tiles will do."""

    def differences(name: str) -> list[bool]:
        preset = PRESETS[name]
        fields = ("players", "teams", "blocked_by", "draw", "hand_size", "opening", "blocked_score")
        inputs_differ = has_shape(preset) != has_shape(rules)
        return [inputs_differ, *(getattr(preset, each) != getattr(rules, each) for each in fields)]

    return _read(min(PRESETS, key=differences))


@cache
def _read(preset: str) -> Checkpoint:
    return read_checkpoint(WEIGHTS / f"{preset}.safetensors")
