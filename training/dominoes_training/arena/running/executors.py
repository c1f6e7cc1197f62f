"""Where work runs: the calling thread, more threads, other processes, or a Dask cluster."""

import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar

from dominoes_env import InputError
from dominoes_env.errors import brief, require_extra
from dominoes_env.inputs import count

MAX_WORKERS = 1024
CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 60
T = TypeVar("T")


class Workers(NamedTuple):
    executor: Executor
    slots: Callable[[], int]  # how many calls can run at once
    # In other processes: makes bytes an argument that is cheap to pass to many calls.
    share: Callable[[bytes], Any] | None = None

    def finished(self, futures: Iterable[Future[T]]) -> set[Future[T]]:
        """Wait for at least one of these."""
        return wait(futures, return_when=FIRST_COMPLETED).done


def worker_count(workers: object, scheduler: object) -> int:
    """`workers` as a number, once it and `scheduler` are checked."""
    number = count("workers", workers, 1, MAX_WORKERS)
    if scheduler is not None:
        if not isinstance(scheduler, str) or ":" not in scheduler:
            raise InputError(
                "scheduler must be an address such as tcp://127.0.0.1:8786, "
                f"not {brief(scheduler)}."
            )
        if number > 1:
            raise InputError("Give workers or scheduler, not both: a cluster has its workers.")
    return number


def open_workers(
    number: int, scheduler: str | None, *, threads_will_do: bool
) -> AbstractContextManager[Workers]:
    """Leaving it drops the calls that have not started."""
    if scheduler is not None:
        return _cluster(scheduler)
    if number == 1:
        return nullcontext(Workers(_ThisThread(), lambda: 1))
    return _threads(number) if threads_will_do else _processes(number)


class _ThisThread(Executor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@contextmanager
def _threads(number: int) -> Iterator[Workers]:
    executor = ThreadPoolExecutor(number)
    try:
        yield Workers(executor, lambda: number)
    finally:
        executor.shutdown(cancel_futures=True)


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # whatever an agent prints must stay out of the results


@contextmanager
def _processes(number: int) -> Iterator[Workers]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    executor = ProcessPoolExecutor(number, get_context("spawn"), _prepare_process)
    try:
        yield Workers(executor, lambda: number, bytes)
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
