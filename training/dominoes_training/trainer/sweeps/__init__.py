"""Train every setting of a grid with several seeds, and compare the settings.

One job trains one run from a checkpoint to the next, on whichever worker is free. It takes the
run's files along and brings the new ones back. So workers need no shared disk, a lost worker costs
only one job, and since resuming is exact, the weights do not depend on which worker did what.
"""

import tempfile
import threading
import traceback
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from dominoes_agents import AgentError, load
from dominoes_agents.loaders.specs import describe
from dominoes_agents.networks.checkpoint import BEST, PERIODIC
from dominoes_env import InputError
from dominoes_env.checks.errors import naming
from dominoes_env.checks.files import user_path
from dominoes_env.checks.values import count
from dominoes_training import arena
from dominoes_training.arena.contest import MAX_MATCHES
from dominoes_training.files import holding, write_atomically, write_unless_held
from dominoes_training.output import printable
from dominoes_training.trainer.config import Config, override, read_config, require_read
from dominoes_training.trainer.folder import config_bytes
from dominoes_training.trainer.loop import require_trainable, train_to_next_checkpoint
from dominoes_training.trainer.pool import PAST
from dominoes_training.trainer.runs import (
    CONFIG,
    HISTORY,
    RESUME,
    SUMMARY,
    best_of,
    parse_summary,
    read_summary,
)
from dominoes_training.trainer.sweeps.plan import MAX_RUNS, default_root, grid, is_begun, places
from dominoes_training.trainer.sweeps.results import (
    Failure,
    RunResult,
    SettingResult,
    Sweep,
    require_own_files,
)
from dominoes_training.workers import WorkerDied, Workers, keeping, open_workers, worker_count

Files = dict[str, bytes]  # The keys are paths within a run's folder.
_one_at_a_time = threading.Lock()  # torch and SB3 draw from generators of the whole process.


def sweep(
    config: str | PathLike[str] | None = None,
    *,
    seeds: int,
    vary: Mapping[str, Sequence[Any]] | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
    against: str | PathLike[str] = "master",
    matches: int = 10_000,
    workers: int = 1,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Sweep:
    """Train every combination of the values in `vary` with `seeds` seeds, and compare them.

    The same call again goes on where the last one stopped, and tries its failed runs again.

    Args:
        config, overrides: What all runs share, as for `train`.
        seeds: The runs of each setting. Their seeds count up from the config's.
        vary: A list of values for each of some keys, such as `{"ppo.n_epochs": [1, 4]}`.
        out: The sweep's folder. By default one under `runs` that is named after the settings.
        against, matches: The opponent of each run's best checkpoint, and how often they play.
        workers, scheduler: A number of local processes, or the address of a Dask cluster.
        progress: Called with the steps trained and the steps planned.

    Returns:
        A `Sweep`, with a result for each setting. A run that fails gives a warning and is listed
        in its `failures`, and the others go on.

    Raises:
        InputError: Before any training, for whatever is known to fail, and for a setting that no
            run reads. Later, only if the folder cannot be written or the workers cannot be had.
            Then it has a `report`, as Ctrl-C has: the `Sweep` of the runs measured so far, or None.
    """
    overrides, vary = overrides or {}, {} if vary is None else vary
    base = override(read_config("default" if config is None else config), overrides)
    settings = grid(base, vary, count("seeds", seeds, 1, MAX_RUNS))
    matches, workers = count("matches", matches, 1, MAX_MATCHES), worker_count(workers, scheduler)
    for rules in {each.configs[0].mix[0] for each in settings}:
        opponent = printable(load(against, rules).name)
    root = default_root(settings) if out is None else user_path(out)
    rows = list(zip(settings, places(root, settings), strict=True))
    if not is_begun(root, settings):  # A stored sweep must go on, even with an unread setting.
        require_read(config, [each.configs[0] for each in settings], overrides, vary)
    require_own_files(root)
    with open_workers(1, scheduler, threads_will_do=False, needs=__name__) as pool:
        for setting, row in rows:
            with naming(setting.name):
                _check_setting(pool, [_Run(*place) for place in row])
    ends: dict[Path, RunResult | Failure] = {}

    def end_of(folder: Path, config: Config) -> RunResult | Failure:
        return ends.get(folder) or Failure(config.seed, str(folder), "It was not yet measured.")

    def so_far() -> Sweep:
        each = (SettingResult.of(one, opponent, [end_of(*at) for at in row]) for one, row in rows)
        return Sweep(root, matches, tuple(each))

    try:
        with keeping(lambda: so_far() if ends else None), holding(root, "swept"):
            runs = {folder: _Run(folder, each) for _, row in rows for folder, each in row}
            with open_workers(workers, scheduler, threads_will_do=False, needs=__name__) as pool:
                _train(pool, list(runs.values()), progress)
            options = arena.Options(workers=workers, scheduler=scheduler)
            for folder, run in runs.items():
                ends[folder] = run.measure(against, matches, options)
            require_own_files(root)
            for name, data in so_far().files().items():
                write_unless_held(root / name, data)
    except KeyboardInterrupt as stop:
        stop.args = (f"Stopped. The same command goes on in {root}.",)
        raise
    return so_far()


class _Run:
    """One run of the sweep, and how far it has come."""

    def __init__(self, folder: Path, config: Config) -> None:
        self.folder, self.config = folder, config
        self.history = read_summary(folder).history
        self.failure: Failure | None = None

    @property
    def steps(self) -> int:
        """Return the steps trained so far, but no more than were asked for."""
        return min(self.history[-1].steps, self.config.steps) if self.history else 0

    @property
    def planned(self) -> int:
        return self.steps if self.failure else self.config.steps

    def fail(self, cause: object) -> Failure:
        self.failure = Failure(self.config.seed, str(self.folder), str(cause))
        warnings.warn(f"{self.folder} failed, and the sweep goes on. {cause}", stacklevel=2)
        return self.failure

    def files_to_send(self) -> Files:
        """Return the files needed to train to the next checkpoint."""
        config = {CONFIG: config_bytes(self.config)}
        if not (self.folder / RESUME).exists():
            return config
        paths = [self.folder / name for name in (RESUME, HISTORY, SUMMARY, BEST)]
        if self.config.opponents.get(PAST):
            paths += (self.folder / PERIODIC).glob("*.safetensors")
        return _read_files(self.folder, paths) | config

    def measure(
        self, against: str | PathLike[str], matches: int, options: arena.Options
    ) -> RunResult | Failure:
        """Play the best checkpoint on deals of its own seed, so intervals cover the deals' luck."""
        if self.failure:
            return self.failure
        try:
            best = describe(self.folder)
        except InputError as error:
            return self.fail(f"{error} `train --resume` may mend it.")
        more = options | arena.Options(rules=self.config.mix[0], seed=self.config.seed)
        try:
            [result] = arena.evaluate(best, against, matches=matches, **more).results
        except (AgentError, WorkerDied) as error:
            return self.fail(error)
        curve = tuple((each.steps, each.win_rate) for each in self.history)
        exact = [(m.steps, m.exploitability) for m in self.history if m.exploitability is not None]
        seed, path, least = self.config.seed, str(self.folder), best_of(self.history).exploitability
        return RunResult(seed, path, result.win_rate, result.ci95, curve, least, tuple(exact))


def _check_setting(workers: Workers, runs: Sequence[_Run]) -> None:
    """Refuse a setting that is known to fail with a worker's memory, GPU and files."""
    if left := [run for run in runs if run.steps < run.planned]:
        call = partial(_check_on_worker, left[0].config, all(run.steps for run in left))
        workers.result(workers.submit(call))


def _train(
    workers: Workers, runs: Sequence[_Run], progress: Callable[[int, int], None] | None
) -> None:
    waiting = deque(run for run in runs if run.steps < run.planned)

    def start(run: _Run) -> Future[Files | str]:
        return workers.submit(partial(_train_on_worker, run.files_to_send()))

    for run, files in workers.run(waiting, start, if_dead=str):
        if isinstance(files, str):
            run.fail(files)
        else:
            _write_files(run.folder, files)
            run.history = parse_summary(files[SUMMARY]).history
        if run.steps < run.planned:
            waiting.appendleft(run)
        if progress:
            progress(sum(each.steps for each in runs), sum(each.planned for each in runs))


def _check_on_worker(config: Config, begun: bool) -> None:
    with _one_at_a_time:
        require_trainable(config, begun)


def _train_on_worker(files: Files) -> Files | str:
    """Train to the next checkpoint. Return the files that are new or changed, or why it failed.

    Since a run's failure is returned, any exception from this job is a fault of the workers.
    """
    with _one_at_a_time, tempfile.TemporaryDirectory() as scratch:
        _write_files(folder := Path(scratch), files)
        try:
            train_to_next_checkpoint(folder)
        except InputError as error:
            return str(error).replace(scratch, "RUN")
        except Exception as error:  # A GPU may run out of memory, for example.
            traceback.print_exc()
            return f"{type(error).__name__}: {error}"
        after = _read_files(folder, folder.rglob("[!.]*"))
    changed = {name: data for name, data in after.items() if data != files.get(name)}
    return changed | {name: after[name] for name in (CONFIG, SUMMARY)}


def _read_files(folder: Path, paths: Iterable[Path]) -> Files:
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in paths if p.is_file()}


def _write_files(folder: Path, files: Files) -> None:
    """Write a run's files. The resume state needs the others, and `run.json` reports on it."""
    for name in sorted(files, key=lambda name: (name == SUMMARY, name == RESUME)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (write_unless_held if name == SUMMARY else write_atomically)(folder / name, files[name])
