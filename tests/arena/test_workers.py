"""The job loop, and local worker processes with calls that go wrong in every way."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections import deque
from concurrent.futures import process as pool_module
from functools import partial
from itertools import count, islice
from types import SimpleNamespace

import pytest

from dominoes_env import InputError
from dominoes_training import workers as executors


class Picky(Exception):
    def __init__(self, code, text):
        super().__init__(f"{text} ({code})")


class PickyMistake(Picky, InputError):
    pass


def raising(kind):
    raise kind(7, "no luck")


def raising_a_lock():
    raise KeyError(threading.Lock())


class Unreadable:
    def __reduce__(self):
        return raising, (EOFError,)


def opened(number):
    return executors.open_workers(number, None, threads_will_do=False, needs=__name__)


@pytest.fixture
def as_on_windows(monkeypatch):
    """As far as the standard library's limit on a pool of processes goes."""
    monkeypatch.setattr(pool_module, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(ValueError, match="61"):
        pool_module.ProcessPoolExecutor(62)


@pytest.mark.slow
def test_whatever_a_call_raises_or_returns_costs_only_that_call(as_on_windows):
    with opened(62) as workers:
        worker = workers.executor.submit(os.getpid).result()
        for call, kind, message in [
            ((raising, Picky), RuntimeError, r"Picky: no luck \(7\)"),
            ((raising, PickyMistake), InputError, r"^no luck \(7\)"),
            ((raising_a_lock,), RuntimeError, "KeyError: <unlocked"),
            ((raising, ConnectionError), ConnectionError, "no luck"),
            ((sys.exit, "no model"), SystemExit, "no model"),
            ((threading.Lock,), TypeError, "cannot pickle"),
            ((Unreadable,), EOFError, "no luck"),
            ((id, Unreadable()), EOFError, "no luck"),
            ((id, threading.Lock()), TypeError, "cannot pickle"),
        ]:
            with pytest.raises(kind, match=message):
                workers.executor.submit(*call).result()
        assert worker in [child.pid for child in multiprocessing.active_children()]
    assert not multiprocessing.active_children()


@pytest.mark.slow
def test_a_dead_worker_is_replaced_and_the_cause_is_told(caplog, monkeypatch):
    monkeypatch.setattr(executors, "ATTEMPTS", 2)
    with opened(2) as workers:
        os.kill(worker := workers.executor.submit(os.getpid).result(), signal.SIGKILL)
        with pytest.raises(InputError, match="lastly with exit status 3") as caught:
            workers.executor.submit(os._exit, 3).result()
        assert "__main__" not in str(caught.value)
        assert workers.executor.submit(os.getpid).result() != worker
        calls = [partial(os._exit, 3), partial(int, 7)]
        ends = workers.run(calls, workers.submit, in_order=True, if_dead=type)
        assert [result for _, result in ends] == [executors.WorkerDied, 7]
    assert "A worker process died" in caplog.text


@pytest.mark.slow
def test_a_script_without_the_guard_is_told_so_at_once(tmp_path):
    (script := tmp_path / "unguarded.py").write_text(
        "from dominoes_training.workers import open_workers\n"
        "with open_workers(2, None, threads_will_do=False, needs='') as workers:\n"
        "    workers.executor.submit(int).result()\n"
    )
    said = subprocess.run([sys.executable, script], capture_output=True, text=True).stderr
    assert "as it began" in said.splitlines()[-1]
    assert "takes over" not in said


def threads(number):
    return executors.open_workers(number, None, threads_will_do=True, needs=__name__)


@pytest.mark.parametrize("in_order", [True, False])
def test_results_come_in_order_or_as_they_finish(in_order):
    release = threading.Event()
    calls = {"slow": partial(release.wait, 0.1 if in_order else 60), "quick": int}
    with threads(2) as workers:
        ends = workers.run(calls, lambda job: workers.submit(calls[job]), in_order=in_order)
        assert next(ends)[0] == ("slow" if in_order else "quick")
        release.set()
        assert len(list(ends)) == 1


def test_jobs_are_read_only_as_needed():
    jobs = count()
    with threads(2) as workers:
        ends = workers.run(jobs, lambda n: workers.submit(partial(str, n)), in_order=True)
        assert list(islice(ends, 2)) == [(0, "0"), (1, "1")]
    assert next(jobs) == 3


def test_a_job_added_after_the_last_result_still_runs():
    jobs, seen = deque([3]), []
    with threads(2) as workers:
        for job, less in workers.run(jobs, lambda n: workers.submit(lambda: n - 1)):
            seen.append(job)
            jobs.extend([less] if less else [])
    assert seen == [3, 2, 1]
