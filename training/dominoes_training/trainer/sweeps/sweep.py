"""A sweep from start to end."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from dominoes_agents import AgentError, load
from dominoes_agents.networks.checkpoint import read_checkpoint
from dominoes_env import InputError
from dominoes_env.checks.errors import naming
from dominoes_env.checks.files import user_path
from dominoes_env.checks.values import count
from dominoes_training import arena
from dominoes_training.arena.contest import MAX_MATCHES
from dominoes_training.arena.field import printable
from dominoes_training.files import holding, write_unless_held
from dominoes_training.trainer.config import override, read_config
from dominoes_training.trainer.folder import best_of
from dominoes_training.trainer.sweeps import legs
from dominoes_training.trainer.sweeps.folders import Place, default_root, places
from dominoes_training.trainer.sweeps.plan import MAX_RUNS, grid
from dominoes_training.trainer.sweeps.results import Failure, RunResult, SettingResult, Sweep
from dominoes_training.trainer.unread import warn_of_unread
from dominoes_training.workers import WorkerDied, Workers, open_workers, worker_count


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
        against, matches: Whom each run's best checkpoint then plays, and how often.
        workers, scheduler: A number of local processes, or the address of a Dask cluster.
        progress: Called with the steps trained and the steps planned.

    Returns:
        A `Sweep`, with a result for each setting. A run that fails gives a warning and is listed
        in its `failures`, and the others go on.

    Raises:
        InputError: Before any training, for whatever is known to fail. Later, only if the folder
            cannot be written or the workers cannot be had.
    """
    overrides, vary = overrides or {}, {} if vary is None else vary
    base = override(read_config("default" if config is None else config), overrides)
    settings = grid(base, vary, count("seeds", seeds, 1, MAX_RUNS))
    matches, workers = count("matches", matches, 1, MAX_MATCHES), worker_count(workers, scheduler)
    warn_of_unread([each.configs[0] for each in settings], overrides, vary)
    for rules in {each.configs[0].mix[0] for each in settings}:
        opponent = printable(load(against, rules).name)
    root = default_root(settings) if out is None else user_path(out)
    rows = list(zip(settings, places(root, settings), strict=True))
    with open_workers(1, scheduler, threads_will_do=False, needs=__name__) as pool:
        for setting, row in rows:
            with naming(setting.name):
                _rehearse(pool, [_Run(place) for place in row])
    with _holding(root):
        runs = {place.folder: _Run(place) for _, row in rows for place in row}
        with open_workers(workers, scheduler, threads_will_do=False, needs=__name__) as pool:
            _train(pool, list(runs.values()), progress)
        options = arena.Options(workers=workers, scheduler=scheduler)
        ends = {folder: run.measure(against, matches, options) for folder, run in runs.items()}
        results = (
            SettingResult.of(setting, opponent, [ends[place.folder] for place in row])
            for setting, row in rows
        )
        found = Sweep(root, matches, tuple(results))
        for name, data in found.files().items():
            write_unless_held(root / name, data)
    return found


class _Run:
    """One run of the sweep, and how far it has come."""

    def __init__(self, place: Place) -> None:
        self.folder, self.config = place
        self.history = legs.history_in(self.folder)
        self.failure: Failure | None = None

    @property
    def steps(self) -> int:
        """Counted up to those that it was asked for."""
        return min(self.history[-1].steps, self.config.steps) if self.history else 0

    @property
    def planned(self) -> int:
        return self.steps if self.failure else self.config.steps

    def fail(self, cause: object) -> Failure:
        self.failure = Failure(self.config.seed, str(self.folder), str(cause))
        warnings.warn(f"{self.folder} failed, and the sweep goes on. {cause}", stacklevel=2)
        return self.failure

    def measure(
        self, against: str | PathLike[str], matches: int, options: arena.Options
    ) -> RunResult | Failure:
        """Each seed plays deals of its own, so that the interval covers their luck as well."""
        if self.failure:
            return self.failure
        try:
            read_checkpoint(self.folder)
        except InputError as error:
            return self.fail(f"{error} `train --resume` may mend it.")
        more = options | arena.Options(rules=self.config.mix[0], seed=self.config.seed)
        try:
            [result] = arena.evaluate(self.folder, against, matches=matches, **more).results
        except arena.Interrupted:
            raise KeyboardInterrupt from None
        except (AgentError, WorkerDied) as error:
            return self.fail(error)
        return RunResult(
            self.config.seed,
            str(self.folder),
            result.win_rate,
            result.ci95,
            tuple((each.steps, each.win_rate) for each in self.history),
            best_of(self.history).exploitability,
            tuple(
                (m.steps, m.exploitability) for m in self.history if m.exploitability is not None
            ),
        )


def _rehearse(workers: Workers, runs: Sequence[_Run]) -> None:
    """One setting, here or on the cluster, whose memory, GPU and files are those that count."""
    if left := [run for run in runs if run.steps < run.planned]:
        call = partial(legs.rehearse_leg, left[0].config, all(run.steps for run in left))
        workers.finished([future := workers.executor.submit(call)])
        workers.result(future)


def _train(
    workers: Workers, runs: Sequence[_Run], progress: Callable[[int, int], None] | None
) -> None:
    waiting = deque(run for run in runs if run.steps < run.planned)
    running: dict[Future[legs.Files | str], _Run] = {}
    while waiting or running:
        while waiting and len(running) < workers.slots():
            run = waiting.popleft()
            leg = partial(legs.train_leg, legs.luggage(run.folder, run.config))
            running[workers.executor.submit(leg)] = run
        for future in workers.finished(running):
            run = running.pop(future)
            try:
                files = workers.result(future)
            except WorkerDied as error:
                files = str(error)
            if isinstance(files, str):
                run.fail(files)
            else:
                legs.store(run.folder, files)
                run.history = legs.history_after(files)
            if run.steps < run.planned:
                waiting.appendleft(run)
            if progress:
                progress(sum(each.steps for each in runs), sum(each.planned for each in runs))


@contextmanager
def _holding(root: Path) -> Iterator[None]:
    try:
        with holding(root, "swept"):
            yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Stopped. The same command goes on in {root}.") from None
