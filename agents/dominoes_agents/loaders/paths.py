"""Reading an agent from a file or folder, by the table of their kinds."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dominoes_agents.bots.agent import Agent, Source
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.named_rules import require_fit
from dominoes_agents.loaders.onnx_model import is_onnx, read_onnx
from dominoes_agents.loaders.sb3_zip import is_zip, read_zip
from dominoes_agents.networks.checkpoint import BEST, PERIODIC, read_checkpoint, run_checkpoints
from dominoes_agents.solver.solution import is_solution, read_solution
from dominoes_env import InputError, Rules


def _read_checkpoint(name: str, path: Path) -> Source:
    saved = read_checkpoint(path)
    folder = path.parent if path.name == BEST else None
    if path.parent.name == PERIODIC and path.suffix == ".safetensors":
        folder = path.parents[1]
    run = folder if folder and (folder / "config.toml").is_file() else None
    about = replace(
        NetworkBot.about, rules=saved.rules, digest=saved.digest, steps=saved.steps, run=run
    )

    def build(rules: Rules, seed: int, sample: bool | None) -> Agent:
        require_fit(name, saved.rules, rules)
        return NetworkBot(name, rules, saved.weights, about, seed, sample)

    return Source(about, build)


def _read_run(name: str, folder: Path) -> Source:
    """Read one of our run folders, for which its best checkpoint stands."""
    if not (folder / BEST).is_file():
        raise InputError(f"{folder}: this folder has no {BEST}, so it is not a trained run.")
    return _read_checkpoint(name, folder / BEST)


class Loader(NamedTuple):
    """One kind of agent file or folder."""

    recognises: Callable[[Path], bool]
    read: Callable[[str, Path], Source]  # takes the agent's name and the path
    checkpoints: Callable[[Path], list[tuple[int, Path]]] | None = None  # only a run has these


# The first row that recognises a path reads it. The last takes whatever is left, and so explains
# a file that is missing or too damaged to recognise.
LOADERS = (
    Loader(Path.is_dir, _read_run, run_checkpoints),
    Loader(is_onnx, read_onnx),
    Loader(is_zip, read_zip),
    Loader(is_solution, read_solution),
    Loader(lambda path: True, _read_checkpoint),
)


def _loader(path: Path) -> Loader:
    return next(row for row in LOADERS if row.recognises(path))


def read_path(name: str, path: Path) -> Source:
    """Read and describe the agent in a file or folder."""
    return _loader(path).read(name, path)


def checkpoints_in(path: Path) -> list[tuple[int, Path]] | None:
    """Return the steps and file of each checkpoint in order, or None if `path` is not a run."""
    listing = _loader(path).checkpoints
    if (found := listing(path) if listing else None) == []:
        raise InputError(f"{path} holds no periodic checkpoints.")
    return found


def as_saved(path: Path) -> Path:
    """Add the `.zip` that SB3's `model.save("name")` adds, unless the path itself is an agent."""
    zipped = f"{path}.zip"
    taken = os.path.isfile(path) or os.path.isfile(path / BEST)  # noqa: PTH113  (these never raise)
    return Path(zipped) if not taken and os.path.isfile(zipped) else path  # noqa: PTH113
