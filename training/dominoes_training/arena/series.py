"""Duplicate play between two agents, cut into jobs that are sized by how long they take."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dominoes_agents import Agent
from dominoes_agents.play.matches import play_matches
from dominoes_env import Rules
from dominoes_env.jit.streams import Stream, derive_key, derive_keys
from dominoes_env.records import MatchRecord, RoundRecord
from dominoes_training.workers import Workers

Outcomes = NDArray[np.void]  # as `play_matches` gives them, shaped (groups, matches in a group)
JOB_SECONDS = 0.25
JOB_MATCHES = 4096
_JOBS_PER_SLOT = 3  # so that no worker idles while an earlier job is awaited


@dataclass(frozen=True)
class Series:
    """An endless list of deal groups. A group is one deal sequence, played once per rotation.

    In rotation r the agent holds side r and the opponent every other side. With `both_ways` and
    more than two sides, as many rotations follow with the roles swapped. With `fresh_deals`, each
    rotation has a deal sequence of its own. With a `partner`, the agent holds one seat of its side:
    the first in even groups, and the second in odd ones.
    """

    rules: Rules
    agent: str
    opponent: str
    seed: int
    stream: int = 0  # series with equal seeds and streams get equal deals
    both_ways: bool = False
    fresh_deals: bool = False
    partner: str | None = None
    on_illegal: str = "raise"
    root: Stream = Stream.ARENA  # the branch under `seed` that all deals come from

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the agent, the opponent and any partner."""
        return self.agent, self.opponent, *([] if self.partner is None else [self.partner])

    @property
    def group_size(self) -> int:
        """The number of matches in a group."""
        return self.rules.sides * (2 if self.both_ways and self.rules.sides > 2 else 1)

    def seating(self, groups: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return who sits where in each match of these groups, as indices of `names`."""
        sides, seats = self.rules.sides, np.arange(self.rules.players)
        rotations = seats % sides != np.arange(sides)[:, None]
        group = np.concatenate([rotations, ~rotations])[: self.group_size].astype(np.int64)
        seating = np.tile(group, (len(groups), 1))
        if self.partner is not None:
            other_seat = seats // sides != groups.repeat(self.group_size)[:, None] % 2
            seating[(seating == 0) & other_seat] = 2
        return seating

    def split(self, outcomes: Outcomes) -> tuple[Outcomes, ...]:
        """Return the agent's matches and, with `both_ways`, the opponent's. Column r is side r."""
        sides = self.rules.sides
        if not self.both_ways:
            return (outcomes,)
        return outcomes[:, :sides], outcomes[:, sides:] if sides > 2 else outcomes[:, ::-1]


class Job(NamedTuple):
    """Groups `start` to `stop` of a series. Its outcomes depend on nothing else."""

    series: Series
    start: int
    stop: int
    record: bool


class JobResult(NamedTuple):
    """The outcomes of a job's matches, and how many seconds they took."""

    outcomes: Outcomes
    lines: list[str]  # a record per match, if the job asked for them
    seconds: float


def play(job: Job, *agents: Agent) -> JobResult:
    """Play a job on this thread, with an agent for each of its series' `names`."""
    began = time.perf_counter()
    series, groups = job.series, np.arange(job.start, job.stop, dtype=np.int64)
    streams = 2 * series.stream + np.arange(2, dtype=np.int64)
    size = series.group_size
    # Rotations that share deals share the agents' random numbers too, to take that luck out.
    sequences = (
        np.arange(job.start * size, job.stop * size) if series.fresh_deals else groups.repeat(size)
    )
    deal_keys, play_keys = (
        derive_keys(key, sequences)
        for key in derive_keys(derive_key(series.seed, series.root), streams).tolist()
    )
    seating, names = series.seating(groups), series.names
    rounds: dict[int, list[RoundRecord]] = {}

    def note(match: int, played: RoundRecord) -> None:
        rounds.setdefault(match, []).append(played)

    on_round = note if job.record else None
    outcomes = play_matches(
        series.rules, agents, seating, deal_keys, play_keys, on_round, series.on_illegal
    )
    records = [
        MatchRecord(series.rules, tuple(names[who] for who in seating[match]), tuple(played))
        for match, played in sorted(rounds.items())
    ]
    return JobResult(
        outcomes.reshape(len(groups), -1),
        [record.to_line() for record in records],
        time.perf_counter() - began,
    )


class _JobSizer:
    """How far a series has been handed out, and how many groups its next job gets."""

    def __init__(self, series: Series, agents: Sequence[Agent]) -> None:
        # Large jobs pay if some agent's cost is per call, and no agent is slow for each position.
        batched = any(agent.about.batched for agent in agents)
        self._fixed = batched and all(agent.about.batched or agent.compiled for agent in agents)
        self.issued = 0
        self.size = math.ceil(JOB_MATCHES / series.group_size) if self._fixed else 1
        self._largest = JOB_MATCHES // series.group_size
        self._quickest = math.inf

    def observe(self, batch: JobResult) -> None:
        """Size the next job by how long this one took."""
        if not self._fixed:
            seconds = max(batch.seconds, 1e-6)
            self._quickest = min(self._quickest, seconds)
            # The quickest job bounds the cost of starting one, which must not be most of a job.
            aim = max(JOB_SECONDS, 3 * self._quickest)
            self.size = max(1, min(round(len(batch.outcomes) * aim / seconds), self._largest))


def batches(
    workers: Workers,
    agents: Mapping[str, Agent],
    all_series: Sequence[Series],
    groups: int,
    *,
    record: bool,
) -> Iterator[tuple[int, JobResult]]:
    """Play the first `groups` groups of each series, and yield (index of the series, batch).

    Each series yields its batches in order. The series advance together, so that stopping early
    leaves something of each. With `record` they come one after another, so that the order of the
    records does not depend on timing.
    """
    sent = {name: workers.send(agent) for name, agent in agents.items()}
    sizers = [_JobSizer(series, [agents[name] for name in series.names]) for series in all_series]

    def jobs() -> Iterator[tuple[int, Job]]:
        waiting = [(0, index) for index in range(len(sizers))]  # a heap, the furthest behind first
        while waiting:
            _, index = heappop(waiting)
            sizer, share = sizers[index], math.ceil(groups / workers.slots())
            first = sizer.issued
            sizer.issued = min(first + min(sizer.size, share), groups)
            if sizer.issued < groups:
                heappush(waiting, (0 if record else sizer.issued, index))
            yield index, Job(all_series[index], first, sizer.issued, record)

    def start(numbered: tuple[int, Job]) -> Future[JobResult]:
        _, job = numbered
        return workers.submit(partial(play, job), *(sent[name] for name in job.series.names))

    for (index, _), batch in workers.run(jobs(), start, in_order=True, per_slot=_JOBS_PER_SLOT):
        sizers[index].observe(batch)
        yield index, batch
