"""A training run from start to end."""

import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import torch
from stable_baselines3.common.logger import Logger

from dominoes_agents import Agent, feature_names, load, trained_rules
from dominoes_agents.loaders.specs import holds_path
from dominoes_agents.networks.checkpoint import BEST, Checkpoint, periodic_path
from dominoes_agents.networks.modules import export_weights, import_weights
from dominoes_agents.networks.shipped import VERSIONS, nearest_checkpoint
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_env.checks.files import user_path
from dominoes_env.checks.values import flag, fold
from dominoes_env.jit.streams import Stream, derive_key
from dominoes_training.files import holding, is_empty, quoted
from dominoes_training.trainer.config import Config, override, read_config
from dominoes_training.trainer.device import choose_device, require_room_for_updates
from dominoes_training.trainer.folder import CONFIG, Milestone, RunFolder, best_of, recorded
from dominoes_training.trainer.lineage import recorded_lineage, trace
from dominoes_training.trainer.methods import Learner, RunSetup
from dominoes_training.trainer.monitor import Monitor
from dominoes_training.trainer.pool import Guests, OpponentPool
from dominoes_training.trainer.selection import require_selectable, score
from dominoes_training.trainer.unread import warn_of_unread

_MAY_CHANGE = {"steps", "checkpoints", "device", "threads"}  # when a run is resumed
RUNS = Path("runs")


@dataclass(frozen=True)
class Run:
    """A finished run. `path` and `checkpoint` both name its best bot wherever an agent is named.

    `history` has a `Milestone` for each checkpoint, and `best` is the one that selection chose.
    """

    path: Path
    history: tuple[Milestone, ...]
    best: Milestone

    @property
    def checkpoint(self) -> Path:
        """The file of the best checkpoint."""
        return self.path / BEST


@dataclass(frozen=True)
class SavedCheckpoint(Milestone):
    """What a run's callback is told: the `Milestone`, its file, and whether it is best so far."""

    path: Path
    is_best: bool


def train(
    config: str | PathLike[str] | None = None,
    *,
    out: str | PathLike[str] | None = None,
    overrides: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: bool = False,
    callback: Callable[[SavedCheckpoint], object] | None = None,
) -> Run:
    """Train a bot, and return the `Run`, whose `checkpoint` is the best of those it saved.

    Args:
        config: A TOML file, or a shipped config's name. docs/training.md lists the keys.
        out: The run's folder, which must be new or empty. By default a new one under `runs`.
        overrides: Values that replace the config's, by keys such as "steps" or "ppo.n_envs".
            `opponents` and `selection.against` also take agent objects, such as a loaded program.
            A folder cannot hold those, so pass them again to resume.
        resume: Go on from the last checkpoint in `out`, or begin if it holds no run yet.
            Without `out`, go on with the run last written under `runs`.
        progress: Show a bar, and a line for each checkpoint, on standard error.
        callback: Called with each `SavedCheckpoint`. If it returns False, the run stops there.

    Raises:
        InputError: For a bad setting, before the folder is touched; and if the weights diverge
            or the folder cannot be written. A setting that the run does not read only warns.
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, not {brief(callback)}.")
    guests = Guests(overrides or {})
    path = None if out is None else user_path(out)
    if flag("resume", resume) and not (path and is_empty(path)):
        path = path or _latest_folder()
        settings = _resumed(path, config, guests.overrides)
    else:
        settings = override(read_config("default" if config is None else config), guests.overrides)
        _require_empty(path := path or _free_folder(settings))
        if resume:
            print(f"{path} holds no run yet, so one begins there.", file=sys.stderr)
        resume = False
    warn_of_unread([settings], guests.overrides)
    with _torch_threads(settings.threads):
        return _run(path, settings, guests, resume, progress, callback)


def train_to_next_checkpoint(path: Path) -> None:
    """Of the run whose config is in `path`."""
    config = read_config(path / CONFIG)
    with _torch_threads(config.threads):
        _run(path, config, Guests({}), resume=True, progress=False, callback=lambda saved: False)


class _Prepared(NamedTuple):
    setup: RunSetup
    yardstick: Agent
    learner: Learner


def _prepare(config: Config, guests: Guests, former_device: str | None) -> _Prepared:
    if all(rules.hand_size == 1 for rules in config.mix):
        raise InputError("With one tile each no seat has a choice, so there is nothing to learn.")
    require_selectable(config)
    pool = OpponentPool(config.opponents, config.mix[0], guests)
    yardstick = guests.load(config.selection.against, config.mix[0])
    require_room_for_updates(config)
    device = choose_device(config, former_device)
    torch.manual_seed(derive_key(config.seed, Stream.TRAINING) % 2**63)
    shared = config.mix, config.kind, config.hidden, config.steps, config.threads
    setup = RunSetup(*shared, pool, device, Logger(None, []))
    return _Prepared(setup, yardstick, config.chosen_method.learner(setup))


def rehearse(config: Config, *, begun: bool) -> None:
    """Raise whatever `train` would refuse, without training or writing anything."""
    _prepare(config, Guests({}), None)
    if config.start_from and not begun:
        _starting_agent(config)


def _run(
    path: Path,
    config: Config,
    guests: Guests,
    resume: bool,
    progress: bool,
    callback: Callable[[SavedCheckpoint], object] | None,
) -> Run:
    # All that can be refused comes before the folder is touched.
    setup, yardstick, learner = _prepare(config, guests, recorded(path, "device"))
    pool, key = setup.pool, derive_key(config.seed, Stream.TRAINING)
    agents = pool.by_spec | {config.selection.against: yardstick}
    folder = RunFolder(path, config, setup.device, _file_digests(agents))
    if resume:
        folder.restore(learner)
        _check_changes(folder, config, setup.device)
    start = _starting_agent(config) if config.start_from and not folder.steps else None
    if start and start.weights:
        import_weights(learner.parts, start.weights)
    folder.lineage = (folder.steps and recorded_lineage(path)) or trace(config, agents, start)

    def checkpoints() -> Generator[SavedCheckpoint, None, None]:
        with _writing(path, resume), closing(folder):
            folder.open()
            began = time.perf_counter() - (folder.history[-1].seconds if folder.history else 0)
            saved_steps = [m.steps for m in folder.history if periodic_path(path, m.steps).exists()]
            with Monitor(path, config, folder.steps, setup.logger, progress) as monitor:
                while (steps := folder.steps) < config.steps:
                    pool.recall(path, saved_steps)
                    until = config.next_checkpoint(steps)
                    steps = learner.learn(steps, until, derive_key(key, steps), monitor.report)
                    weights = export_weights(config.kind.name, learner.parts)
                    checkpoint = Checkpoint(config.mix[0], weights, steps)
                    won, points = score(checkpoint, yardstick, config)
                    seconds = time.perf_counter() - began
                    milestone = Milestone(
                        steps, seconds, won.win_rate, won.ci95, exploitability=points
                    )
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
            f"Stopped. To go on: dominoes-rl train --resume --out {quoted(path)}"
        ) from None
    return Run(path, tuple(folder.history), best_of(folder.history))


def _file_digests(agents: Mapping[str, Agent]) -> dict[str, str]:
    """Of those named by a path. The shipped bots may change with the release."""
    return {s: agent.digest for s, agent in agents.items() if agent.digest and holds_path(s)}


def _check_changes(folder: RunFolder, config: Config, device: str) -> None:
    """Of the settings that a resume may change."""
    path, stored = folder.path, read_config(folder.path / CONFIG)
    if config.steps < folder.steps and config.steps != stored.steps:
        raise InputError(f"{path} has already taken {folder.steps:,} steps. Ask for more.")
    former = {"threads": stored.threads, "device": recorded(path, "device") or device}
    for name, value in {"threads": config.threads, "device": device}.items():
        if value != former[name] and 0 < folder.steps < config.steps:
            warnings.warn(
                f"{name} changes from {former[name]} to {value}. Sums may then round differently, "
                "so the run may end with other weights than an unbroken one.",
                stacklevel=4,
            )


def _starting_agent(config: Config) -> Agent:
    """`learned` stands for the shipped weights of the network that is being trained."""
    spec = str(config.start_from)
    if fold(spec) == "learned":
        shipped = {nearest_checkpoint(config.mix[0], n).weights.network: n for n in VERSIONS}
        spec = f"learned:{shipped.get(config.kind.name, VERSIONS[-1])}"
    rules, own = config.mix[0], trained_rules(spec)
    if own and own.max_pip != rules.max_pip and feature_names(own) == feature_names(rules):
        rules = own  # tiles share their weights, so one set can learn from another
    agent = load(spec, rules)
    if not (weights := agent.weights):
        raise InputError(f"start_from: {spec} is not a checkpoint, run or 'learned'.")
    if weights.network != config.kind.name:
        raise InputError(f'start_from: {spec} needs network = "{weights.network}" in the config.')
    if weights.hidden != list(config.hidden):
        raise InputError(f"start_from: {spec} needs hidden = {weights.hidden} in the config.")
    return agent


def _free_folder(config: Config) -> Path:
    paths = (RUNS / (config.mix[0].name + f"-{number}" * (number > 1)) for number in count(1))
    return next(path for path in paths if not path.exists())


def _latest_folder() -> Path:
    written = [(path.stat().st_mtime_ns, path.parent) for path in RUNS.glob(f"*/{CONFIG}")]
    return max(written, default=(0, RUNS))[1]


def _require_empty(path: Path) -> None:
    if not is_empty(path):
        raise InputError(
            f"{path} already exists, and is never overwritten. Choose another --out, or add "
            "--resume to go on with a run."
        )


def _resumed(path: Path, given: str | PathLike[str] | None, overrides: Mapping[str, Any]) -> Config:
    if not (path / CONFIG).is_file():
        raise InputError(
            f"{path} holds no run to resume. Name one with --out, or an empty folder to begin in."
        )
    stored = read_config(path / CONFIG)
    config = override(stored if given is None else read_config(given), overrides)
    if refused := [name for name in config.differences(stored) if name not in _MAY_CHANGE]:
        raise InputError(
            f"{path} was begun with other settings for {', '.join(refused)}. Resume it without "
            f"them, or begin a new run with --set start_from={quoted(path)}."
        )
    # The stored opponents, since their order picks who plays each match.
    return config.model_copy(update={"opponents": stored.opponents})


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
