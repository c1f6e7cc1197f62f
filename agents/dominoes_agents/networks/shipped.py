"""The checkpoints behind `learned:N` and `search`, one for each preset and version.

A version's folder holds only the checkpoints that changed. The rest come from earlier versions.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from dominoes_agents.networks.checkpoint import Checkpoint, read_checkpoint
from dominoes_env import PRESETS, Rules
from dominoes_env.rules import has_shape

WEIGHTS = Path(__file__).parents[1] / "weights"
VERSIONS = (1, 2, 3)  # a version never changes, and `learned` is the last
# The `steepness` of `chance_if` for each preset, as fitted by `python -m benchmarks.steepness`.
STEEPNESS = {
    "classic-duel": 1.6, "classic-4p": 1.95, "draw-2p": 1.55, "draw-3p": 1.1, "draw-4p": 1.25,
    "block-2p": 1.55, "block-3p": 1.6, "block-4p": 1.45, "partners": 2.15, "fives-2p": 4.05,
    "fives-3p": 3.75, "fives-4p": 4.3, "fives-partners": 4.45, "cuban": 1.6,
}  # fmt: skip


def nearest_checkpoint(rules: Rules, version: int = VERSIONS[-1]) -> Checkpoint:
    """Return the checkpoint of the preset most like `rules`. Its network fits any set of tiles."""
    files = _files(version)
    return _read(files[nearest_preset(rules, [name for name in PRESETS if name in files])])


def nearest_preset(rules: Rules, among: Iterable[str] = PRESETS) -> str:
    def differences(name: str) -> list[bool]:
        preset = PRESETS[name]
        fields = ("players", "teams", "blocked_by", "draw", "hand_size", "opening", "blocked_score")
        inputs_differ = has_shape(preset) != has_shape(rules)
        return [inputs_differ, *(getattr(preset, each) != getattr(rules, each) for each in fields)]

    return min(among, key=differences)


@cache
def _files(version: int) -> dict[str, Path]:
    folders = (WEIGHTS / f"learned-{each}" for each in VERSIONS if each <= version)
    return {path.stem: path for folder in folders for path in folder.glob("*.safetensors")}


_read = cache(read_checkpoint)
