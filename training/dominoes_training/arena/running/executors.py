"""Where work runs: the calling thread, more threads, other processes, or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, TypeVar

from dominoes_agents import stopping
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import count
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


class WorkerDied(InputError):
    """A call's process ended under it. The next call gets a new one."""


class _Processes(ThreadPoolExecutor):
    """Each thread hands its calls to a process of its own, which can be ended in mid-call."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self._own, self._starting = threading.local(), threading.Lock()
        self._started: list[BaseProcess] = []
        self._ended = False

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, partial(function, *args, **kwargs))

    def end(self) -> None:
        with self._starting:
            self._ended = True
        for process in self._started:
            process.kill()
        self.shutdown(cancel_futures=True)
        for process in self._started:
            process.join()

    def _call(self, call: Callable[[], T]) -> T:
        pipe = self._own.pipe = getattr(self._own, "pipe", None) or self._start()
        try:
            pipe.send(call)
            result: T
            result, error = pipe.recv()
        except (EOFError, ConnectionError):
            self._own.pipe = None
            raise WorkerDied(
                "A worker process died. Either an agent crashed it, or a script that starts "
                "workers lacks the guard `if __name__ == '__main__':`. One worker needs no process."
            ) from None
        if error is not None:
            raise error
        return result

    def _start(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        with self._starting, theirs:
            if not self._ended:
                (process := context.Process(target=_serve, args=[theirs])).start()
                self._started.append(process)
        return ours


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_seldom()
    os.dup2(2, 1)  # whatever an agent prints must stay out of the results
    threading.Thread(target=_end_with_parent, daemon=True).start()
    while True:
        try:
            pipe.send((pipe.recv()(), None))
        except Exception as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            pipe.send((None, error))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _processes(number: int) -> Iterator[Workers]:
    executor = _Processes(number)
    try:
        yield Workers(executor, lambda: number, bytes)
    finally:
        executor.end()
