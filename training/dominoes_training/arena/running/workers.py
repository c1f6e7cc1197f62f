"""Where jobs run: the calling thread, more threads, other processes, or a Dask cluster."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import lru_cache, partial
from importlib.metadata import version
from typing import NamedTuple, TypeVar

from dominoes_agents import Agent
from dominoes_env import InputError
from dominoes_env.errors import brief, require_extra
from dominoes_training.arena.running.series import Job, JobResult, play

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 60

T = TypeVar("T")
_one_at_a_time = threading.Lock()


class Pool(NamedTuple):
    """Something that plays jobs."""

    submit: Callable[
        [Job], Callable[[], JobResult]
    ]  # starts a job; the call it returns waits for it
    slots: Callable[[], int]  # how many jobs can run at once


@contextmanager
def open_pool(agents: Mapping[str, Agent], workers: int, scheduler: str | None) -> Iterator[Pool]:
    """A pool for jobs between these agents. Leaving it drops the jobs that have not started."""
    if scheduler is not None:
        with _cluster(agents, scheduler) as pool:
            yield pool
    elif workers == 1:
        yield Pool(lambda job: partial(play, job, *_players(job, agents)), lambda: 1)
    elif all(agent.thread_safe for agent in agents.values()):
        with _threads(agents, workers) as pool:
            yield pool
    else:
        with _processes(agents, workers) as pool:
            yield pool


def _players(job: Job, agents: Mapping[str, T]) -> tuple[T, T]:
    return agents[job.series.agent], agents[job.series.opponent]


@contextmanager
def _threads(agents: Mapping[str, Agent], workers: int) -> Iterator[Pool]:
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(workers)
    try:
        yield Pool(
            lambda job: executor.submit(play, job, *_players(job, agents)).result, lambda: workers
        )
    finally:
        executor.shutdown(cancel_futures=True)


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # whatever an agent prints must stay out of the results


@contextmanager
def _processes(agents: Mapping[str, Agent], workers: int) -> Iterator[Pool]:
    """For agents written in Python, which threads would neither speed up nor keep apart."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    parcels, release = _pack(agents), version("dominoes-env")
    executor = ProcessPoolExecutor(workers, get_context("spawn"), _prepare_process)
    try:
        yield Pool(
            lambda job: executor.submit(_play_sent, release, job, *_players(job, parcels)).result,
            lambda: workers,
        )
    except BrokenProcessPool:
        raise InputError(
            "A worker process died. Either an agent crashed it, or a script that starts workers "
            "lacks the guard `if __name__ == '__main__':`. One worker needs no process."
        ) from None
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(agents: Mapping[str, Agent], address: str) -> Iterator[Pool]:
    require_extra("cluster", "Playing on a cluster", "distributed")
    from concurrent.futures import CancelledError

    from distributed import Client, KilledWorker

    parcels, release = _pack(agents), version("dominoes-env")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {brief(address)}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                f"The scheduler at {address} had no worker for {FIRST_WORKER_SECONDS} seconds. "
                "Start one with `dask worker`."
            ) from None
        # Tasks, not scattered data: the scheduler can then send them again when a worker is lost.
        sent = {name: client.submit(bytes, parcel) for name, parcel in parcels.items()}
        try:
            yield Pool(
                lambda job: (
                    client.submit(
                        partial(_play_sent, release, job), *_players(job, sent), pure=False
                    ).result
                ),
                lambda: max(sum(client.nthreads().values()), 1),
            )
        except KilledWorker:
            raise InputError("One job crashed several workers in turn; see their logs.") from None
        except (CancelledError, OSError):
            raise InputError(
                f"The scheduler at {address} dropped the jobs or was lost; see its log."
            ) from None


def _pack(agents: Mapping[str, Agent]) -> dict[str, bytes]:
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


def _play_sent(release: str, job: Job, *parcels: bytes) -> JobResult:
    if (here := version("dominoes-env")) != release:
        raise InputError(f"A worker has dominoes-env {here}. Install {release} there, as here.")
    agent, opponent = map(_unpack, parcels)
    with nullcontext() if agent.thread_safe and opponent.thread_safe else _one_at_a_time:
        return play(job, agent, opponent)
