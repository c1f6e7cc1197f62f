"""Where work runs: the calling thread, more threads, other processes, or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar, cast

from dominoes_agents import stopping
from dominoes_env import InputError
from dominoes_env.errors import brief
from dominoes_env.inputs import count
from dominoes_training.collector import collect_seldom

MAX_WORKERS = 1024
CHECK_SECONDS = 0.5
T = TypeVar("T")


class Workers(NamedTuple):
    executor: Executor
    slots: Callable[[], int]  # how many calls can run at once
    # In other processes: makes bytes an argument that is cheap to pass to many calls.
    share: Callable[[bytes], Any] | None = None
    check: Callable[[], object] = lambda: None  # raises if waiting on would be in vain

    def finished(self, futures: Iterable[Future[T]]) -> set[Future[T]]:
        """Wait for at least one of these."""
        while not (done := wait(futures, CHECK_SECONDS, FIRST_COMPLETED).done):
            self.check()
        return done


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
    number: int, scheduler: str | None, *, threads_will_do: bool, needs: str
) -> AbstractContextManager[Workers]:
    """Leaving it ends all calls. A cluster's workers must be able to import the module `needs`."""
    if scheduler is not None:
        from dominoes_training.arena.running.cluster import open_cluster

        return open_cluster(scheduler, needs)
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
    stop = threading.Event()
    executor = ThreadPoolExecutor(number, initializer=stopping.stop_on, initargs=(stop,))
    try:
        yield Workers(executor, lambda: number)
    finally:
        stop.set()
        executor.shutdown(cancel_futures=True)


def _prepare_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_seldom()
    os.dup2(2, 1)  # whatever an agent prints must stay out of the results
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _processes(number: int) -> Iterator[Workers]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    executor = ProcessPoolExecutor(number, multiprocessing.get_context("spawn"), _prepare_process)
    # Before Python 3.14 there is no public way to end a worker in the middle of a call.
    processes, results = executor._processes, cast(Any, executor._result_queue)
    try:
        yield Workers(executor, lambda: number, bytes)
    except BrokenProcessPool:
        raise InputError(
            "A worker process died. Either an agent crashed it, or a script that starts workers "
            "lacks the guard `if __name__ == '__main__':`. One worker needs no process."
        ) from None
    finally:
        for process in list(processes.values()):
            process.kill()
        results._writer.close()  # or the pool would wait for the rest of a half-sent result
        executor.shutdown(cancel_futures=True)
