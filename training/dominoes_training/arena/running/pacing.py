"""Cutting series into jobs, each sized by how long the last ones took."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from heapq import heappop, heappush

from dominoes_training.arena.running.dispatch import Dispatcher
from dominoes_training.arena.running.series import Job, JobResult, Series

JOB_SECONDS = 0.25
JOB_MATCHES = 4096
_JOBS_AHEAD = 3  # for each slot, so that none idles while an earlier job is awaited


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
