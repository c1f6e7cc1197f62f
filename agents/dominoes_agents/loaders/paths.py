"""Reading an agent from a file or folder, by the table of their kinds."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from dominoes_agents.bots.agent import Agent, Source
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.bots.named_rules import require_fit
from dominoes_agents.loaders.onnx_model import is_onnx, read_onnx
from dominoes_agents.loaders.sb3_zip import is_zip, read_zip
from dominoes_agents.networks.checkpoint import BEST, Lineage, read_checkpoint, run_checkpoints
from dominoes_agents.solver.solution import is_solution, read_solution
from dominoes_env import InputError, Rules

# A checkpoint's name ends in its steps, but RL Zoo's Dominoes-v1.zip is no checkpoint.
_NUMBERED = re.compile(r"(?P<series>.*?)(?<!-v)(?<![0-9])(?P<steps>[0-9]+)(?P<unit>_steps)?")


def _read_checkpoint(name: str, path: Path) -> Source:
    saved = read_checkpoint(path)
    lineage = saved.lineage or Lineage(saved.steps)
    about = replace(
        NetworkBot.about, rules=saved.rules, digest=saved.digest, steps=saved.steps, lineage=lineage
    )

    def build(rules: Rules, seed: int, sample: bool | None) -> Agent:
        require_fit(name, saved.rules, rules)
        return NetworkBot(name, rules, saved.weights, about, seed, sample)

    return Source(about, build)


def _described(source: Source, **changes: Any) -> Source:
    """Return `source` with changes to its description, and to that of each agent built from it."""

    def build(rules: Rules, seed: int, sample: bool | None) -> Agent:
        agent = source.build(rules, seed, sample)
        agent.about = replace(agent.about, **changes)
        return agent

    return Source(replace(source.about, **changes), build)


def _read_run(name: str, folder: Path) -> Source:
    """Read one of our run folders, for which its best checkpoint stands."""
    if not (folder / BEST).is_file():
        raise InputError(f"{folder}: this folder has no {BEST}, zip or ONNX file, so it is no run.")
    return _described(_read_checkpoint(name, folder / BEST), run=folder.resolve())


def _models_in(folder: Path) -> list[Path]:
    """Return a folder's zips, or else its ONNX files. One of our own runs has neither."""
    if not folder.is_dir() or (folder / BEST).exists() or run_checkpoints(folder):
        return []
    files = sorted([*folder.glob("[!.]*"), *folder.glob("best_model/best_model.*")])
    return [file for file in files if file.suffix.lower() == ".zip"] or list(filter(is_onnx, files))


def _numbered_models(folder: Path) -> list[tuple[int, Path]]:
    """Return the steps and file of each checkpoint in a folder of zips or ONNX files, in order."""
    names = {
        file: found for file in _models_in(folder) if (found := _NUMBERED.fullmatch(file.stem))
    }
    names = {file: name for file, name in names.items() if name["unit"]} or names
    if len(series := {name["series"]: file.name for file, name in names.items()}) > 1:
        first, second, *_ = series.values()
        raise InputError(
            f"{folder} holds checkpoints of several runs, such as {first} and {second}. "
            "Give each run its own folder."
        )
    numbered = sorted((int(name["steps"]), file) for file, name in names.items())
    if all(name["unit"] or is_onnx(file) for file, name in names.items()):
        return numbered
    # The number may count epochs, while the steps in a zip start again with each call of `learn`.
    return [(max(n, read_zip(str(file), file).about.steps or 0), file) for n, file in numbered]


def _read_models(name: str, folder: Path) -> Source:
    """Read a folder of zips or ONNX files, for which its best model stands, or its only one."""
    files = _models_in(folder)
    best = [file for file in files if file.stem == "best_model"]
    final = [file for file in [Path(f"{folder}.zip")] if file.is_file()]
    if not (best or final) and len(files) > 1:
        raise InputError(
            f"{folder}: this folder has no best_model{files[0].suffix}. Name one of its files, "
            "or measure them all with --checkpoints."
        )
    source = read_path(name, (best or final or files)[0])
    if not best:
        return source
    # The best was picked from the whole run, whose length only its checkpoints show.
    own, reached = source.about.steps or 0, [steps for steps, _ in _numbered_models(folder)]
    if reached:
        return _described(source, steps=max(own, *reached))
    return _described(source, steps=None, lineage=Lineage(own, complete=True))


class Loader(NamedTuple):
    """One kind of agent file or folder."""

    recognises: Callable[[Path], bool]
    read: Callable[[str, Path], Source]  # takes the agent's name and the path
    checkpoints: Callable[[Path], list[tuple[int, Path]]] | None = None  # only a run has these


# The first row that recognises a path reads it. The last takes whatever is left, and so explains
# a file that is missing or too damaged to recognise.
LOADERS = (
    Loader(lambda path: bool(_models_in(path)), _read_models, _numbered_models),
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
        raise InputError(f"{path} holds no periodic checkpoints, such as model_5000_steps.zip.")
    return found


def as_saved(path: Path) -> Path:
    """Add the `.zip` that SB3's `model.save("name")` adds, unless the path itself is an agent."""
    zipped = f"{path}.zip"
    taken = os.path.isfile(path) or os.path.isfile(path / BEST)  # noqa: PTH113  (these never raise)
    return path if taken or not os.path.isfile(zipped) or _models_in(path) else Path(zipped)  # noqa: PTH113
