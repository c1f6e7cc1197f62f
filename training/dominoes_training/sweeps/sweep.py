"""A sweep from start to end."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from dominoes_agents import load
from dominoes_env.checks.errors import naming
from dominoes_env.checks.files import user_path
from dominoes_env.checks.values import count
from dominoes_training import arena
from dominoes_training.arena.contest import MAX_MATCHES
from dominoes_training.arena.running.executors import Workers, open_workers, worker_count
from dominoes_training.arena.statistics.intervals import mean_and_interval
from dominoes_training.sweeps.legs import Files, history_in, luggage, store, train_leg
from dominoes_training.sweeps.plan import MAX_RUNS, Setting, grid, short_hash
from dominoes_training.sweeps.results import RunResult, SettingResult, Sweep
from dominoes_training.trainer.config import Config, override, read_config
from dominoes_training.trainer.loop import RUNS
from dominoes_training.trainer.pool import Guests, OpponentPool
from dominoes_training.writing import holding, write_atomically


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

    `config` and `overrides` are as for `train`. Each run's best checkpoint then plays `matches`
    against `against`. The same call again goes on where the last one stopped. `progress` is
    called with the steps trained and planned.
    """
    base = override(read_config("default" if config is None else config), overrides or {})
    settings = grid(base, {} if vary is None else vary, count("seeds", seeds, 1, MAX_RUNS))
    matches, workers = count("matches", matches, 1, MAX_MATCHES), worker_count(workers, scheduler)
    root = RUNS / f"sweep-{short_hash((base, vary))}" if out is None else user_path(out)
    runs = {each.folder(root, run): run for each in settings for run in each.configs}
    for setting in settings:  # what can be refused is, before hours of training
        first = setting.configs[0]
        OpponentPool(first.opponents, first.mix[0], Guests({}))
        for spec in (against, first.selection.against):
            load(spec, first.mix[0])
    with _holding(root):
        steps = {folder: _steps(folder, run) for folder, run in runs.items()}
        with open_workers(workers, scheduler, threads_will_do=False, needs=__name__) as pool:
            _train(pool, runs, steps, progress)
        options = arena.Options(workers=workers, scheduler=scheduler)
        results = (_result(each, root, against, matches, options) for each in settings)
        found = Sweep(root, matches, tuple(results))
        for name, data in found.files().items():
            write_atomically(root / name, data)
    return found


def _steps(folder: Path, config: Config) -> int:
    """How far a run has come, counted up to the steps that it was asked for."""
    history = history_in(folder, config)
    return min(history[-1].steps, config.steps) if history else 0


def _train(
    workers: Workers,
    runs: Mapping[Path, Config],
    steps: dict[Path, int],
    progress: Callable[[int, int], None] | None,
) -> None:
    waiting = deque(folder for folder, config in runs.items() if steps[folder] < config.steps)
    running: dict[Future[Files], Path] = {}
    planned = sum(config.steps for config in runs.values())
    while waiting or running:
        while waiting and len(running) < workers.slots():
            folder = waiting.popleft()
            leg = partial(train_leg, luggage(folder, runs[folder]))
            running[workers.executor.submit(leg)] = folder
        for future in workers.finished(running):
            folder = running.pop(future)
            with naming(folder):
                files = future.result()
            store(folder, files)
            steps[folder] = _steps(folder, runs[folder])
            if steps[folder] < runs[folder].steps:
                waiting.appendleft(folder)
            if progress:
                progress(sum(steps.values()), planned)


def _result(
    setting: Setting, root: Path, against: str | PathLike[str], matches: int, options: arena.Options
) -> SettingResult:
    """Each seed is measured on deals of its own, so the interval covers their luck as well."""
    runs = []
    for config in setting.configs:
        folder = setting.folder(root, config)
        more = options | arena.Options(rules=config.mix[0], seed=config.seed)
        try:
            [result] = arena.evaluate(folder, against, matches=matches, **more).results
        except arena.Interrupted:
            raise KeyboardInterrupt from None
        curve = tuple((each.steps, each.win_rate) for each in history_in(folder, config))
        runs.append(RunResult(config.seed, str(folder), result.win_rate, result.ci95, curve))
    mean, ci95 = mean_and_interval([run.win_rate for run in runs])
    return SettingResult(setting.name, setting.values, result.opponent, mean, ci95, tuple(runs))


@contextmanager
def _holding(root: Path) -> Iterator[None]:
    try:
        with holding(root, "swept"):
            yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Stopped. The same command goes on in {root}.") from None
