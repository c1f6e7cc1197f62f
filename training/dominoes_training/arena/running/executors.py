"""Where work runs: the calling thread, more threads, other processes, or a Dask cluster."""

import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

from dominoes_env import InputError
from dominoes_env.errors import brief, require_extra

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 60


class Workers(NamedTuple):
    executor: Executor
    slots: Callable[[], int]  # how many calls can run at once
    # In other processes: makes bytes an argument that is cheap to pass to many calls.
    share: Callable[[bytes], Any] | None = None


def open_workers(
    count: int, scheduler: str | None, *, threads_will_do: bool
) -> AbstractContextManager[Workers]:
    """Leaving it drops the calls that have not started."""
    if scheduler is not None:
        return _cluster(scheduler)
    if count == 1:
        return nullcontext(Workers(_ThisThread(), lambda: 1))
    return _threads(count) if threads_will_do else _processes(count)


class _ThisThread(Executor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **kwargs))
        return future


@contextmanager
def _threads(count: int) -> Iterator[Workers]:
    executor = ThreadPoolExecutor(count)
    try:
        yield Workers(executor, lambda: count)
    finally:
        executor.shutdown(cancel_futures=True)


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # whatever an agent prints must stay out of the results


@contextmanager
def _processes(count: int) -> Iterator[Workers]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    executor = ProcessPoolExecutor(count, get_context("spawn"), _prepare_process)
    try:
        yield Workers(executor, lambda: count, bytes)
    except BrokenProcessPool:
        raise InputError(
            "A worker process died. Either an agent crashed it, or a script that starts workers "
            "lacks the guard `if __name__ == '__main__':`. One worker needs no process."
        ) from None
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    require_extra("cluster", "Playing on a cluster", "distributed")
    from distributed import Client, KilledWorker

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
        try:
            yield Workers(
                client.get_executor(pure=False),
                lambda: max(sum(client.nthreads().values()), 1),
                # A task, not scattered data: the scheduler can send it again if a worker is lost.
                lambda data: client.submit(bytes, data),
            )
        except KilledWorker:
            raise InputError("One job crashed several workers in turn; see their logs.") from None
        except (CancelledError, OSError):
            raise InputError(
                f"The scheduler at {address} dropped the jobs or was lost; see its log."
            ) from None
