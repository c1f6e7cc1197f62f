"""Check a run's settings, then train, score and save one checkpoint after another."""

import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.logger import Logger

from dominoes_agents import Agent, feature_names, load
from dominoes_agents.bots.builtin import NetworkBot, ScriptedBot
from dominoes_agents.loaders.specs import describe, holds_path
from dominoes_agents.networks.checkpoint import BEST, Checkpoint, Lineage, is_sound, periodic_path
from dominoes_agents.networks.modules import BATCHES, export_weights, import_weights
from dominoes_agents.networks.shipped import VERSIONS, nearest_checkpoint
from dominoes_agents.play.rollouts import PLAYS_PER_TURN
from dominoes_agents.search.bot import SearchBot
from dominoes_env import InputError
from dominoes_env.checks.errors import brief, naming
from dominoes_env.checks.files import user_path
from dominoes_env.checks.memory import require_memory
from dominoes_env.checks.values import flag, fold
from dominoes_env.jit.streams import Stream, derive_key
from dominoes_training import arena
from dominoes_training.files import holding, is_empty, quoted
from dominoes_training.solver.best_responses import exploitability, require_exact
from dominoes_training.trainer.config import Config, override, read_config, require_read
from dominoes_training.trainer.folder import RunFolder
from dominoes_training.trainer.methods import Learner, RunSetup
from dominoes_training.trainer.monitor import Monitor
from dominoes_training.trainer.pool import AgentObjects, OpponentPool
from dominoes_training.trainer.runs import (
    CONFIG,
    RUNS,
    Milestone,
    best_of,
    lineage_of,
    name_in_lineage,
    read_summary,
)

_MAY_CHANGE = {"steps", "checkpoints", "device", "threads"}  # A resumed run may change these.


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
        """Return the file of the best checkpoint."""
        return self.path / BEST


@dataclass(frozen=True)
class SavedCheckpoint(Milestone):
    """A `Milestone` as a callback gets it, with its file and whether it is the best so far."""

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
        InputError: For a bad setting or one that the run would not read, before the folder is
            touched; and if the weights diverge or the folder cannot be written.
    """
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, not {brief(callback)}.")
    objects = AgentObjects(overrides or {})
    path = None if out is None else user_path(out)
    if flag("resume", resume) and not (path and is_empty(path)):
        path = path or _latest_folder()
        settings = _resumed(path, config, objects.overrides)
    else:
        settings = override(read_config("default" if config is None else config), objects.overrides)
        require_read(config, [settings], objects.overrides)
        _require_empty(path := path or _free_folder(settings))
        if resume:
            print(f"{path} holds no run yet, so one begins there.", file=sys.stderr)
        resume = False
    if progress:
        rules = ", ".join(dict.fromkeys(each.name for each in settings.mix))
        print(f"Training on {rules}" + f" in {path}" * (out is None), file=sys.stderr)
    with _torch_threads(settings.threads):
        return _run(path, settings, objects, resume, callback, progress)


def train_to_next_checkpoint(path: Path) -> None:
    """Train the run in `path` until its next checkpoint."""
    config = read_config(path / CONFIG)
    with _torch_threads(config.threads):
        _run(path, config, AgentObjects({}), resume=True, callback=lambda saved: False)


def require_trainable(config: Config, begun: bool) -> None:
    """Raise whatever `train` would refuse, without training or writing anything."""
    _prepare(config, AgentObjects({}), None)
    if config.start_from and not begun:
        _starting_agent(config)


def _prepare(
    config: Config, objects: AgentObjects, former_device: str | None
) -> tuple[RunSetup, Learner, dict[str, Agent]]:
    """Check a config. Return its setup, a new learner, and the agents that it plays, by spec."""
    first, against = config.mix[0], config.selection.against
    if all(rules.hand_size == 1 for rules in config.mix):
        raise InputError("With one tile each no seat has a choice, so there is nothing to learn.")
    if config.selection.by == "exploitability":
        with naming('selection.by = "exploitability" needs a game where it is exact, like small'):
            require_exact(first)
    pool = OpponentPool(config.opponents, first, objects)
    agents = pool.named(first) | {against: objects.load(against, first)}
    # An update holds activations, their gradients, and the batches that paired rollouts keep.
    inputs = config.kind.widths(first, config.hidden)["scorer"][0]
    floats = 2 * sum(config.hidden) + BATCHES * inputs
    require_memory(config.chosen_method.batch_size, 4 * PLAYS_PER_TURN * floats, "turns in a batch")
    device = choose_device(config.device, former_device)
    torch.manual_seed(derive_key(config.seed, Stream.TRAINING) % 2**63)
    shared = config.mix, config.kind, config.hidden, config.steps, config.threads
    setup = RunSetup(*shared, pool, device, Logger(None, []))
    return setup, config.chosen_method.learner(setup), agents


def choose_device(wanted: str, former: str | None = None) -> str:
    """Return "cpu" or "cuda". For "auto", a new run takes a GPU if one works.

    A resumed run keeps its `former` device instead, since another would round sums differently.
    """
    device = wanted
    if wanted == "auto":
        device = former or ("cuda" if torch.cuda.is_available() else "cpu")
    if device == "cpu":
        return "cpu"
    try:
        if not torch.cuda.is_available():
            raise RuntimeError("torch finds no GPU")
        torch.ones(2, device="cuda").sum().item()
    except Exception as error:  # torch raises many kinds, and its build without CUDA asserts.
        cause = str(error).strip().partition("\n")[0]
        if wanted == "cuda":
            raise InputError(f'device is "cuda", which fails: {cause}. Use "cpu".') from None
        warnings.warn(f"Training on the CPU, as the GPU fails: {cause}.", stacklevel=2)
        return "cpu"
    return "cuda"


def _run(
    path: Path,
    config: Config,
    objects: AgentObjects,
    resume: bool,
    callback: Callable[[SavedCheckpoint], object] | None,
    progress: bool = False,
) -> Run:
    """Train to the end, or until the callback stops the run. All checks come before any writing."""
    former, key = read_summary(path), derive_key(config.seed, Stream.TRAINING)
    setup, learner, agents = _prepare(config, objects, former.device)
    # Only agents in files must stay the same, since a shipped bot may change with the release.
    files = {spec: sha for spec, each in agents.items() if (sha := _file_digest(spec, each))}
    folder = RunFolder(path, config, setup.device, files)
    if resume:
        folder.restore(learner)
        _check_changes(folder, config, setup.device, former.device)
    start = _starting_agent(config) if config.start_from and not folder.steps else None
    if start and start.weights:
        import_weights(learner.parts, start.weights)
    _begin_lineage(folder, config, agents, start)
    folder.origin = (folder.steps and former.lineage) or folder.origin

    def advice() -> str:
        return " The last checkpoint is intact; go on with --resume." * (path / BEST).exists()

    def checkpoints() -> Generator[SavedCheckpoint, None, None]:
        with holding(path, "trained", advice), closing(folder):
            if not resume:
                _require_empty(path)  # Another process may have begun a run here since the check.
            folder.open()
            began = time.perf_counter() - (folder.history[-1].seconds if folder.history else 0)
            saved_steps = [m.steps for m in folder.history if periodic_path(path, m.steps).exists()]
            with Monitor(path, config, folder.steps, setup.logger, progress) as monitor:
                while (steps := folder.steps) < config.steps:
                    setup.pool.load_past(path, saved_steps)
                    until = config.next_checkpoint(steps)
                    steps = learner.learn(steps, until, derive_key(key, steps), monitor.report)
                    _extend_lineage(folder, config, agents, steps + learner.simulated)
                    weights = export_weights(config.network, learner.parts)
                    checkpoint = Checkpoint(config.mix[0], weights, steps)
                    milestone = _score(checkpoint, agents[config.selection.against], config, began)
                    folder.save(checkpoint, milestone, learner)
                    is_best = milestone is folder.best
                    saved_steps.append(steps)
                    monitor.reached(milestone, is_best)
                    file = periodic_path(path, steps)
                    yield SavedCheckpoint(**vars(milestone), path=file, is_best=is_best)

    try:  # The callback runs outside `holding`, which would blame its errors on the folder.
        with closing(checkpoints()) as run:
            for saved in run:
                if callback and (answer := callback(saved)) is not None and not answer:
                    break
    except KeyboardInterrupt:
        again = f"dominoes-rl train --resume --out {quoted(path)}"
        raise KeyboardInterrupt(f"Stopped. To go on: {again}") from None
    return Run(path, tuple(folder.history), best_of(folder.history))


def _score(checkpoint: Checkpoint, opponent: Agent, config: Config, began: float) -> Milestone:
    """Score a checkpoint on the selection deals, which neither training nor `evaluate` uses."""
    if not all(map(is_sound, checkpoint.weights.tensors())):
        raise InputError("Training diverged: the weights blew up. Lower the learning_rate.")
    rules, selection = checkpoint.rules, config.selection
    bot = NetworkBot("checkpoint", rules, checkpoint.weights)
    seed = derive_key(config.seed, Stream.SELECTION) % 2**64
    [won] = arena.evaluate(bot, opponent, rules=rules, matches=selection.matches, seed=seed).results
    exact = exploitability(bot, rules=rules).points if selection.by == "exploitability" else None
    seconds = time.perf_counter() - began
    return Milestone(checkpoint.steps, seconds, won.win_rate, won.ci95, exploitability=exact)


def _file_digest(spec: str, agent: Agent) -> str | None:
    """Return the SHA-256 of the file that `spec` names, also in `search@PATH`, or None."""
    if not holds_path(spec):
        return None
    source = describe(spec.partition("@")[2]) if isinstance(agent, SearchBot) else agent
    return source.about.digest


def _name(spec: str, agent: Agent) -> str:
    """Return an agent's name for a lineage. One of our bots keeps its own, also as an object."""
    ours = isinstance(agent, ScriptedBot | SearchBot)
    return name_in_lineage(agent.name if ours else spec, agent.digest)


def _begin_lineage(
    folder: RunFolder, config: Config, agents: Mapping[str, Agent], start: Agent | None
) -> None:
    """Add the agent that a run starts from, and the `agents` that it plays, to its lineage."""
    specs = [spec for spec, weight in config.opponents.items() if weight and spec in agents]
    specs += [config.selection.against] * (config.selection.by == "win-rate")
    met, lineage = {spec: agents[spec] for spec in specs}, folder.lineage
    if start:
        met[str(config.start_from)], steps = start, start.about.steps
        lineage = lineage_of(start.about) or Lineage(steps or 0, counted=steps is not None)
    elif not folder.steps:
        lineage = Lineage(counted=True, complete=True, privileged=False, chosen_by=[])
    theirs = [lineage, *filter(None, (lineage_of(agent.about) for agent in met.values()))]
    names = {name: sha for each in theirs for name, sha in each.agents.items()}
    names |= {_name(spec, agent): agent.digest for spec, agent in met.items()}
    complete = all(each.complete for each in theirs)
    privileged = config.chosen_method.privileged or lineage.privileged
    folder.lineage = replace(lineage, agents=names, complete=complete, privileged=privileged)
    earlier = lineage.steps if lineage.counted else None
    folder.origin = {"earlier_steps": earlier, "agents": names, "complete": complete}


def _extend_lineage(
    folder: RunFolder, config: Config, agents: Mapping[str, Agent], reached: int
) -> None:
    """Count the choices since the last checkpoint. From the second on, there is one to choose."""
    lineage, by, against = folder.lineage, config.selection.by, config.selection.against
    measure = by if by == "exploitability" else _name(against, agents[against])
    chosen_by = lineage.chosen_by
    if folder.steps and measure not in (chosen_by or []):
        chosen_by = [*(chosen_by or []), measure]
    steps = lineage.steps + reached - folder.steps
    folder.lineage = replace(lineage, steps=steps, chosen_by=chosen_by)


def _check_changes(folder: RunFolder, config: Config, device: str, used: str | None) -> None:
    """Refuse to resume to fewer steps than are done, and warn of other threads or devices."""
    path, stored = folder.path, read_config(folder.path / CONFIG)
    if config.steps < folder.steps and config.steps != stored.steps:
        raise InputError(f"{path} has already taken {folder.steps:,} steps. Ask for more.")
    former = {"threads": stored.threads, "device": used or device}
    for name, value in {"threads": config.threads, "device": device}.items():
        if value != former[name] and 0 < folder.steps < config.steps:
            warnings.warn(
                f"{name} changes from {former[name]} to {value}. Sums may then round differently, "
                "so the run may end with other weights than an unbroken one.",
                stacklevel=4,
            )


def _starting_agent(config: Config) -> Agent:
    """Load `start_from`, where `learned` means the shipped weights of the config's network."""
    spec = str(config.start_from)
    if fold(spec) == "learned":
        shipped = {nearest_checkpoint(config.mix[0], n).weights.network: n for n in VERSIONS}
        spec = f"learned:{shipped.get(config.network, VERSIONS[-1])}"
    source = describe(spec)
    rules, own = config.mix[0], source.rules
    if own and own.max_pip != rules.max_pip and feature_names(own) == feature_names(rules):
        rules = own  # All tiles share their weights, so these suit another set of tiles too.
    agent = load(source, rules)
    if not (weights := agent.weights):
        raise InputError(f"start_from: {spec} is not a checkpoint, run or 'learned'.")
    if weights.network != config.network:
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
    """Return the config to resume with, or refuse a change that would make it another run."""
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
    # Keep the stored order of the opponents, since it decides who plays each match.
    return config.model_copy(update={"opponents": stored.opponents})


@contextmanager
def _torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)
