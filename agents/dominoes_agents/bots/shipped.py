"""The weights behind `learned` and `search`: for each preset, a checkpoint of each network."""

from functools import cache
from pathlib import Path

from dominoes_agents.bots.checkpoint import Checkpoint, read_checkpoint
from dominoes_env import PRESETS, Rules
from dominoes_env.rules import has_shape

WEIGHTS = Path(__file__).parents[1] / "weights"


def nearest_checkpoint(rules: Rules, network: int = 2) -> Checkpoint:
    """That of the preset most like `rules`. Tiles share their weights, so any set will do."""

    def differences(name: str) -> list[bool]:
        preset = PRESETS[name]
        fields = ("players", "teams", "blocked_by", "draw", "hand_size", "opening", "blocked_score")
        inputs_differ = has_shape(preset) != has_shape(rules)
        return [inputs_differ, *(getattr(preset, each) != getattr(rules, each) for each in fields)]

    return _read(min(PRESETS, key=differences), network)


@cache
def _read(preset: str, network: int) -> Checkpoint:
    return read_checkpoint(WEIGHTS / str(network) / f"{preset}.safetensors")
