"""A training run from start to end."""

import shlex
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.logger import Logger

from dominoes_agents import Agent, feature_names, load, trained_rules
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.networks.checkpoint import BEST, Checkpoint, is_sound, periodic_path
from dominoes_agents.networks.kind import Weights
from dominoes_agents.networks.modules import export_weights, import_weights
from dominoes_agents.networks.shipped import VERSIONS, nearest_checkpoint
from dominoes_agents.specs import holds_path
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_env.checks.files import user_path
from dominoes_env.checks.values import flag, fold
from dominoes_env.jit.streams import Stream, derive_key
from dominoes_training import arena
from dominoes_training.trainer.config import Config, override, read_config
from dominoes_training.trainer.device import choose_device, require_room_for_updates
from dominoes_training.trainer.folder import CONFIG, Milestone, RunFolder, best_of, recorded_device
from dominoes_training.trainer.methods import RunSetup
from dominoes_training.trainer.monitor import Monitor
from dominoes_training.trainer.pool import Guests, OpponentPool
from dominoes_training.writing import LOCK, holding

_MAY_CHANGE = {"steps", "checkpoints", "device", "threads"}  # when a run is resumed
RUNS = Path("runs")


@dataclass(frozen=True)
class Run:
    """A finished run. `path` and `checkpoint` both name its best bot wherever an agent is named."""

    path: Path
    history: tuple[Milestone, ...]
    best: Milestone

    @property
    def checkpoint(self) -> Path:
        return self.path / BEST


@dataclass(frozen=True)
class SavedCheckpoint(Milestone):
    """What a run's callback is told."""

    path: Path
    is_best: bool  # so far


def train(
    config: str | PathLike[str] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: bool = False,
    callback: Callable[[SavedCheckpoint], object] | None = None,
) -> Run:
    """Train a bot as `config` says, a TOML file or a shipped config's name, with `overrides`.

    The run goes in `out`, which must be new or empty, or else in a new folder under `runs`. With
    `resume`, the run in `out` (or the last written under `runs`) goes on from its last checkpoint.
    `callback` is called after each checkpoint is saved, and ends the run there by returning False.
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, not {brief(callback)}.")
    guests = Guests(overrides or {})
    if flag("resume", resume):
        path = _latest_folder() if out is None else user_path(out)
        settings = _resumed(path, config, guests.overrides)
    else:
        settings = override(read_config("default" if config is None else config), guests.overrides)
        path = _free_folder(settings) if out is None else user_path(out)
        _require_empty(path)
    with _torch_threads(settings.threads):
        return _run(settings, guests, path, resume, progress, callback)


def _run(
    config: Config,
    guests: Guests,
    path: Path,
    resume: bool,
    progress: bool,
    callback: Callable[[SavedCheckpoint], object] | None,
) -> Run:
    # All that can be refused comes before the folder is touched.
    pool = OpponentPool(config.opponents, config.mix[0], guests)
    yardstick = guests.load(config.selection.against, config.mix[0])
    require_room_for_updates(config)
    device = choose_device(config, recorded_device(path) if resume else None)
    logger = Logger(None, [])
    key = derive_key(config.seed, Stream.TRAINING)
    torch.manual_seed(key % 2**63)
    shared = config.mix, config.kind, config.hidden, config.steps, config.threads
    learner = config.chosen_method.learner(RunSetup(*shared, pool, device, logger))
    folder = RunFolder(
        path, config, device, _file_digests(pool.by_spec | {config.selection.against: yardstick})
    )
    if resume:
        folder.restore(learner)
    if config.steps < folder.steps and config.steps != read_config(path / CONFIG).steps:
        raise InputError(f"{path} has already taken {folder.steps:,} steps. Ask for more.")
    if not folder.steps and config.start_from:
        import_weights(learner.parts, _starting_weights(config))

    def checkpoints() -> Generator[SavedCheckpoint, None, None]:
        with _writing(path, resume), closing(folder):
            folder.open()
            began = time.perf_counter() - (folder.history[-1].seconds if folder.history else 0)
            saved_steps = [m.steps for m in folder.history if periodic_path(path, m.steps).exists()]
            with Monitor(path, config, folder.steps, logger, progress) as monitor:
                while (steps := folder.steps) < config.steps:
                    pool.recall(path, saved_steps)
                    until = config.next_checkpoint(steps)
                    steps = learner.learn(steps, until, derive_key(key, steps), monitor.report)
                    weights = export_weights(config.kind.name, learner.parts)
                    checkpoint = Checkpoint(config.mix[0], weights, steps)
                    result = _held_out_result(checkpoint, yardstick, config)
                    seconds = time.perf_counter() - began
                    milestone = Milestone(steps, seconds, result.win_rate, result.ci95)
                    folder.save(checkpoint, milestone, learner)
                    is_best = milestone is folder.best
                    saved_steps.append(steps)
                    monitor.reached(milestone, is_best)
                    yield SavedCheckpoint(
                        **vars(milestone), path=periodic_path(path, steps), is_best=is_best
                    )

    try:  # the callback runs outside `_writing`, which would blame its errors on the folder
        with closing(checkpoints()) as run:
            for saved in run:
                if callback and (answer := callback(saved)) is not None and not answer:
                    break
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            f"Stopped. To go on: train --resume --out {shlex.quote(str(path))}"
        ) from None
    return Run(path, tuple(folder.history), best_of(folder.history))


def _file_digests(agents: Mapping[str, Agent]) -> dict[str, str]:
    """Of those named by a path. The shipped bots may change with the release."""
    return {s: agent.digest for s, agent in agents.items() if agent.digest and holds_path(s)}


def _held_out_result(checkpoint: Checkpoint, yardstick: Agent, config: Config) -> arena.Result:
    """Every checkpoint plays the same deals, which neither training nor `evaluate` uses."""
    if not all(map(is_sound, checkpoint.weights.tensors())):
        raise InputError("Training diverged: the weights blew up. Lower the learning_rate.")
    return arena.evaluate(
        NetworkBot("checkpoint", config.mix[0], checkpoint.weights),
        yardstick,
        rules=config.mix[0],
        matches=config.selection.matches,
        seed=derive_key(config.seed, Stream.SELECTION) % 2**64,
    ).results[0]


def _starting_weights(config: Config) -> Weights:
    """`learned` stands for the shipped weights of the network that is being trained."""
    spec = str(config.start_from)
    if fold(spec) == "learned":
        shipped = {nearest_checkpoint(config.mix[0], n).weights.network: n for n in VERSIONS}
        spec = f"learned:{shipped.get(config.kind.name, VERSIONS[-1])}"
    rules, own = config.mix[0], trained_rules(spec)
    if own and own.max_pip != rules.max_pip and feature_names(own) == feature_names(rules):
        rules = own  # tiles share their weights, so one set can learn from another
    weights = load(spec, rules).weights
    if not weights:
        raise InputError(f"start_from: {spec} is not a checkpoint, run or 'learned'.")
    if weights.network != config.kind.name:
        raise InputError(f'start_from: {spec} needs network = "{weights.network}" in the config.')
    if weights.hidden != list(config.hidden):
        raise InputError(f"start_from: {spec} needs hidden = {weights.hidden} in the config.")
    return weights


def _free_folder(config: Config) -> Path:
    paths = (RUNS / (config.mix[0].name + f"-{number}" * (number > 1)) for number in count(1))
    return next(path for path in paths if not path.exists())


def _latest_folder() -> Path:
    written = [(path.stat().st_mtime_ns, path.parent) for path in RUNS.glob(f"*/{CONFIG}")]
    return max(written, default=(0, RUNS))[1]


def _require_empty(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(each.name != LOCK for each in path.iterdir())):
        raise InputError(
            f"{path} already exists, and is never overwritten. Choose another --out, or add "
            "--resume to go on with a run."
        )


def _resumed(path: Path, given: str | PathLike[str] | None, overrides: Mapping[str, Any]) -> Config:
    if not (path / CONFIG).is_file():
        raise InputError(f"{path} holds no run to resume. Name one with --out.")
    stored = read_config(path / CONFIG)
    config = override(stored if given is None else read_config(given), overrides)
    if refused := [name for name in config.differences(stored) if name not in _MAY_CHANGE]:
        raise InputError(
            f"{path} was begun with other settings for {', '.join(refused)}. Resume it without "
            f"them, or begin a new run with --set start_from={path}."
        )
    return config


@contextmanager
def _writing(path: Path, resume: bool) -> Iterator[None]:
    def advice() -> str:
        return " The last checkpoint is intact; go on with --resume." * (path / BEST).exists()

    with holding(path, "trained", advice):
        if not resume:
            _require_empty(path)
        yield


@contextmanager
def _torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
