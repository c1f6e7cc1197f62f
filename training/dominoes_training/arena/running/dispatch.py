"""Cutting series into jobs, each sized by how long the last ones took, and handing them out."""

import math
import pickle
import threading
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from functools import lru_cache, partial
from heapq import heappop, heappush

from dominoes_agents import Agent
from dominoes_env import InputError
from dominoes_training.arena.running.series import Job, JobResult, Series, play
from dominoes_training.workers import Workers

JOB_SECONDS = 0.25
JOB_MATCHES = 4096
_JOBS_AHEAD = 3  # for each slot, so that none idles while an earlier job is awaited
_one_at_a_time = threading.Lock()


class Dispatcher:
    def __init__(self, workers: Workers, agents: Mapping[str, Agent]) -> None:
        self.slots = workers.slots
        self._workers, self._agents = workers, agents
        self._parcels = None
        if workers.share:
            self._parcels = {name: workers.share(each) for name, each in pack(agents).items()}

    def wants_large_jobs(self, series: Series) -> bool:
        """If a side's cost is by the call, and no side takes long over each position."""
        agents = [self._agents[name] for name in series.names]
        return any(a.batched for a in agents) and all(a.batched or a.compiled for a in agents)

    def result(self, future: Future[JobResult]) -> JobResult:
        self._workers.finished([future])
        return future.result()

    def submit(self, job: Job) -> Future[JobResult]:
        names = job.series.names
        if self._parcels is None:
            return self._workers.executor.submit(play, job, *(self._agents[name] for name in names))
        parcels = (self._parcels[name] for name in names)
        return self._workers.executor.submit(partial(_play_sent, job), *parcels)


def pack(agents: Mapping[str, Agent]) -> dict[str, bytes]:
    import cloudpickle

    parcels = {}
    for name, agent in agents.items():
        try:
            parcels[name] = cloudpickle.dumps(agent)
        except Exception as error:
            raise InputError(
                f"{name} cannot be sent to other processes ({error}). "
                "Name it as module:attribute, or use one worker."
            ) from error
    return parcels


@lru_cache(maxsize=64)
def _unpack(parcel: bytes) -> Agent:
    agent: Agent = pickle.loads(parcel)
    return agent


@contextmanager
def received(*sent: Agent | bytes) -> Iterator[list[Agent]]:
    """On a worker: the agents, unpacked, and to itself if they cannot share threads."""
    agents = [_unpack(each) if isinstance(each, bytes) else each for each in sent]
    with nullcontext() if all(agent.thread_safe for agent in agents) else _one_at_a_time:
        yield agents


def _play_sent(job: Job, *parcels: bytes) -> JobResult:
    with received(*parcels) as agents:
        return play(job, *agents)


class _Pace:
    """How far a series has been handed out, and how many groups its next job gets."""

    def __init__(self, series: Series, batch_size: int | None) -> None:
        self.issued = 0
        self.size = 1 if batch_size is None else math.ceil(batch_size / series.group_size)
        self._largest = JOB_MATCHES // series.group_size
        self._fixed = batch_size is not None
        self._quickest = math.inf

    def observe(self, batch: JobResult) -> None:
        if not self._fixed:
            seconds = max(batch.seconds, 1e-6)
            self._quickest = min(self._quickest, seconds)
            # The quickest job bounds the cost of starting one, which must not be most of a job.
            aim = max(JOB_SECONDS, 3 * self._quickest)
            self.size = max(1, min(round(len(batch.outcomes) * aim / seconds), self._largest))


def batches(
    dispatcher: Dispatcher,
    all_series: Sequence[Series],
    groups: int,
    *,
    batch_size: int | None,
    record: bool,
) -> Iterator[tuple[int, JobResult]]:
    """The first `groups` groups of each series, in order, as (index of the series, batch).

    The series advance together, so that stopping early leaves something of each. With `record`
    they come one after another, so that the order of the records does not depend on timing.
    """
    paces = [
        _Pace(series, batch_size or (JOB_MATCHES if dispatcher.wants_large_jobs(series) else None))
        for series in all_series
    ]
    waiting = [(0, index) for index in range(len(all_series))]  # a heap, the furthest behind first
    running: deque[tuple[int, Future[JobResult]]] = deque()
    while waiting or running:
        slots = dispatcher.slots()
        while waiting and len(running) < (_JOBS_AHEAD * slots if slots > 1 else 1):
            _, index = heappop(waiting)
            pace = paces[index]
            start = pace.issued
            pace.issued = min(start + min(pace.size, math.ceil(groups / slots)), groups)
            if pace.issued < groups:
                heappush(waiting, (0 if record else pace.issued, index))
            running.append(
                (index, dispatcher.submit(Job(all_series[index], start, pace.issued, record)))
            )
        index, future = running.popleft()
        batch = dispatcher.result(future)
        paces[index].observe(batch)
        yield index, batch
