from types import SimpleNamespace

import numpy as np

from dominoes_env import Rules
from dominoes_training.arena.series import JOB_MATCHES, JobResult, Series, batches


def job_sizes(groups, *, start_up, per_group, slots=1):
    """The groups in each job, when jobs claim to have taken so many seconds."""

    def submit(job):
        size = job.stop - job.start
        return JobResult(np.empty((size, 2)), [], start_up + per_group * size)

    series = [Series(Rules(), "a", "b", seed=0)]
    dispatcher = SimpleNamespace(
        submit=submit,
        result=lambda done: done,
        slots=lambda: slots,
        wants_large_jobs=lambda series: False,
    )
    done = batches(dispatcher, series, groups, batch_size=None, record=False)
    sizes = [len(batch.outcomes) for _, batch in done]
    assert sum(sizes) == groups
    return sizes


def test_a_slow_agent_gets_small_jobs():
    assert max(job_sizes(100, start_up=0, per_group=1, slots=2)) == 3


def test_a_quick_agent_gets_full_jobs_at_once():
    assert job_sizes(100_000, start_up=1e-4, per_group=2e-5)[2] == JOB_MATCHES // 2


def test_jobs_grow_when_starting_one_is_what_takes_the_time():
    assert len(job_sizes(5000, start_up=2, per_group=1e-4)) < 12


def test_every_worker_gets_a_share_of_a_short_run():
    assert max(job_sizes(400, start_up=1e-4, per_group=2e-5, slots=4)) == 100
