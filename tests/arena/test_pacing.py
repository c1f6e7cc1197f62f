from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np

from dominoes_agents import load
from dominoes_env import Rules
from dominoes_training.arena.series import JOB_MATCHES, JobResult, Series, batches
from dominoes_training.workers import Workers


def job_sizes(groups, *, start_up, per_group, slots=1):
    """The groups in each job, when jobs claim to have taken so many seconds."""

    def submit(call, *agents):
        [job], future = call.args, Future()
        size = job.stop - job.start
        future.set_result(JobResult(np.empty((size, 2)), [], start_up + per_group * size))
        return future

    workers = Workers(SimpleNamespace(submit=submit), lambda: slots)
    series = [Series(Rules(), "a", "a", seed=0)]
    done = batches(workers, {"a": load("smart")}, series, groups, record=False)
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
