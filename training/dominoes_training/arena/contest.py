"""Playing series to their end: the part that `evaluate`, `tournament` and `compare` share."""

import platform
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from copy import deepcopy
from importlib.metadata import version
from os import PathLike
from typing import Any, TypeAlias, TypedDict, TypeVar

from dominoes_agents.bots.specs import AgentSpec
from dominoes_env import InputError, Layout
from dominoes_env.errors import brief
from dominoes_env.inputs import MAX_SEED, count, pick_keys
from dominoes_env.rules import RulesSpec
from dominoes_training.arena.field import Field
from dominoes_training.arena.output.files import new_file
from dominoes_training.arena.report import Interrupted, Report
from dominoes_training.arena.running.dispatch import Dispatcher
from dominoes_training.arena.running.executors import Workers, open_workers
from dominoes_training.arena.running.pacing import batches
from dominoes_training.arena.running.series import Outcomes, Series
from dominoes_training.arena.statistics.tally import Standing

MAX_MATCHES = 10**12
MAX_WORKERS = 1024
MAX_BATCH_SIZE = 100_000
MAX_SERIES = 10_000

Progress: TypeAlias = Callable[[int, int], None]
R = TypeVar("R", bound=Report)


class Options(TypedDict, total=False):
    """The keyword options of `evaluate`, `tournament` and `compare`."""

    rules: "RulesSpec | None"  # default: those the agents were trained on, else classic-duel
    seed: int  # default 0
    sample: bool  # networks sample their moves; by default they play greedily
    record: str | PathLike[str] | None  # a new file for a record of every match
    # These never change a result:
    workers: int  # default 1
    scheduler: str | None  # the address of a Dask scheduler
    batch_size: int | None  # matches in a job; by default set by how long jobs take
    progress: Progress | None  # called with (matches played, matches planned)


class Contest:
    """Checked options, a field of agents, and the means to play series between them."""

    def __init__(self, specs: Sequence[AgentSpec], matches: int, options: Options) -> None:
        given = pick_keys("option", options, Options.__annotations__)
        self._matches = count("matches", matches, 1, MAX_MATCHES)
        self._seed = count("seed", given.get("seed", 0), 0, MAX_SEED)
        self._sample = given.get("sample", False)
        self._workers = count("workers", given.get("workers", 1), 1, MAX_WORKERS)
        self._record, self._progress = given.get("record"), given.get("progress")
        self._scheduler, self._batch_size = given.get("scheduler"), given.get("batch_size")
        if self._batch_size is not None:
            self._batch_size = count("batch_size", self._batch_size, 1, MAX_BATCH_SIZE)
        if self._scheduler is not None:
            if not isinstance(self._scheduler, str) or ":" not in self._scheduler:
                raise InputError(
                    "scheduler must be an address such as tcp://127.0.0.1:8786, "
                    f"not {brief(self._scheduler)}."
                )
            if self._workers > 1:
                raise InputError("Give workers or scheduler, not both: a cluster has its workers.")
        self.field = Field(specs, given.get("rules"), seed=self._seed, sample=self._sample)
        self._interrupted = False

    def series(
        self, agent: str, opponent: str, *, stream: int = 0, both_ways: bool = False
    ) -> Series:
        """A series between two of the field's names."""
        return Series(self.field.rules, agent, opponent, self._seed, stream, both_ways)

    def play(
        self,
        all_series: Sequence[Series],
        enough: Callable[[Outcomes], int | None] | None = None,
    ) -> list[Standing]:
        """Play each series until every rotated agent has its matches, or until Ctrl-C.

        `enough` sees each batch and may end the contest, by saying how many of its groups count.
        """
        if len(all_series) > MAX_SERIES:
            raise InputError(f"{len(all_series):,} pairings pass the limit of {MAX_SERIES:,}.")
        groups = -(-self._matches // self.field.rules.sides)
        played, planned = 0, groups * sum(series.group_size for series in all_series)
        standings = [Standing(series) for series in all_series]
        try:
            with ExitStack() as stack:
                write = (
                    None if self._record is None else stack.enter_context(new_file(self._record))
                )
                dispatcher = Dispatcher(
                    stack.enter_context(self._open_workers()), self.field.agents
                )
                for index, (outcomes, lines, _) in batches(
                    dispatcher, all_series, groups, batch_size=self._batch_size, record=bool(write)
                ):
                    last = enough(outcomes) if enough else None
                    outcomes = outcomes[:last]
                    # Counted in a copy, so that Ctrl-C cannot leave a batch half counted.
                    standing = deepcopy(standings[index])
                    standing.add(outcomes)
                    if write:
                        write("".join(f"{line}\n" for line in lines[: outcomes.size]).encode())
                    standings[index] = standing
                    played += outcomes.size
                    if self._progress:
                        self._progress(played, planned)
                    if last is not None:
                        break
        except KeyboardInterrupt:
            self._interrupted = True
        return standings

    def _open_workers(self) -> AbstractContextManager[Workers]:
        """Threads would neither speed up agents written in Python nor keep them apart."""
        safe = all(agent.thread_safe for agent in self.field.agents.values())
        return open_workers(self._workers, self._scheduler, threads_will_do=safe)

    def report(self, kind: type[R], **fields: Any) -> R:
        """A report with this contest's settings. After Ctrl-C it is raised in `Interrupted`."""
        report = kind(
            rules=self.field.rules,
            seed=self._seed,
            sample=self._sample,
            versions={name: version(name) for name in ("dominoes-env", "numba", "numpy")}
            | {"python": platform.python_version(), "observation": Layout(self.field.rules).id},
            sha256={name: agent.digest for name, agent in self.field.agents.items()},
            interrupted=self._interrupted,
            **fields,
        )
        if self._interrupted:
            raise Interrupted(report)
        return report
