"""The checkpoints behind `learned:N` and `search`, one for each preset and version.

A version's folder holds only the checkpoints that changed. The rest come from earlier versions.
Version 4 has none of its own, and only chooses among them in another way.
"""

from functools import cache
from pathlib import Path

from dominoes_agents.networks.checkpoint import Checkpoint, read_checkpoint
from dominoes_env import PRESETS, Rules
from dominoes_env.rules import has_shape

WEIGHTS = Path(__file__).parents[1] / "weights"
VERSIONS = (1, 2, 3, 4)  # a version never changes, and `learned` is the last
_LARGE_SET = 8  # a `max_pip` from which the planner's inputs lie too far outside its training


def nearest_checkpoint(rules: Rules, version: int = VERSIONS[-1]) -> Checkpoint:
    """Return the checkpoint of the preset most like `rules`. Its network fits any set of tiles."""
    if version >= 4 and rules.players == 2 and has_shape(rules) and rules.max_pip >= _LARGE_SET:
        version = 2 if rules.draw else 1  # whichever does better against Master there
    files = _files(version)

    def differences(name: str) -> list[bool]:
        preset = PRESETS[name]
        fields = ("players", "teams", "blocked_by", "draw", "hand_size", "opening", "blocked_score")
        inputs_differ = has_shape(preset) != has_shape(rules)
        return [inputs_differ, *(getattr(preset, each) != getattr(rules, each) for each in fields)]

    return _read(files[min((name for name in PRESETS if name in files), key=differences)])


@cache
def _files(version: int) -> dict[str, Path]:
    folders = (WEIGHTS / f"learned-{each}" for each in VERSIONS if each <= version)
    return {path.stem: path for folder in folders for path in folder.glob("*.safetensors")}


_read = cache(read_checkpoint)
