"""Where work runs: the calling thread, more threads, other processes, or a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, TypeVar

from dominoes_agents import stopping
from dominoes_env import InputError
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import count
from dominoes_training.collector import collect_seldom

MAX_WORKERS = 1024
CHECK_SECONDS = 0.5
ATTEMPTS = 3  # at a call whose process dies, much as a Dask cluster makes
CRASHED = "One job crashed several workers in turn; see their logs."
T = TypeVar("T")


class WorkerDied(InputError):
    """One call ended several workers in turn. Other calls are not affected."""


class Workers(NamedTuple):
    executor: Executor
    slots: Callable[[], int]  # how many calls can run at once
    # In other processes: makes bytes an argument that is cheap to pass to many calls.
    share: Callable[[bytes], Any] | None = None
    check: Callable[[], object] = lambda: None  # raises if waiting on would be in vain
    crashes: tuple[type[Exception], ...] = ()  # what the executor raises in place of `WorkerDied`

    def result(self, future: Future[T]) -> T:
        """For a caller that goes on after `WorkerDied`."""
        try:
            return future.result()
        except self.crashes:
            raise WorkerDied(CRASHED) from None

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


class _Process:
    """A worker, which answers pickled calls one at a time."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        try:
            self._pipe, theirs = context.Pipe()
            with theirs:
                self._process = context.Process(target=_serve, args=[theirs])
                self._process.start()
        except OSError as error:
            raise InputError(f"A worker cannot be started ({error}). Ask for fewer.") from None
        self.ready = False  # whether it has got through the imports of its start

    def ask(self, call: bytes) -> bytes | None:
        """None if the process has died."""
        try:
            self.ready = self.ready or self._receive() == b"ready"
            self._pipe.send_bytes(call)
            return self._receive()
        except (EOFError, OSError):
            return None

    def _receive(self) -> bytes:
        while not self._pipe.poll(CHECK_SECONDS):
            if not self._process.is_alive():  # a child of its own keeps the pipe open
                raise EOFError
        return self._pipe.recv_bytes()

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> int | None:
        """Wait for its end, and return its exit status: minus the signal, if one ended it."""
        self._pipe.close()
        self._process.join(CHECK_SECONDS * 10)  # in which Python prints why it stops
        self._process.kill()
        self._process.join()
        return self._process.exitcode


class _Processes(ThreadPoolExecutor):
    """Each thread hands its calls to a process of its own, which can be ended in mid-call.

    Unlike `ProcessPoolExecutor`, it outlives a dead worker, and may have over 61 on Windows.
    """

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self._own, self._changing = threading.local(), threading.Lock()
        self._living: set[_Process] = set()
        self._ended = False

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, partial(function, *args, **kwargs))

    def end(self) -> None:
        with self._changing:
            self._ended = True
            for process in self._living:
                process.kill()
        self.shutdown(cancel_futures=True)
        for process in self._living:
            process.close()

    def _call(self, call: Callable[[], Any]) -> Any:
        sent = pickle.dumps(call)
        for attempt in range(1, ATTEMPTS + 1):
            process = self._process()
            if (answer := process.ask(sent)) is not None:
                result, error = pickle.loads(answer)
                if error is not None:
                    raise error
                return result
            cause = self._bury(process)
            if attempt < ATTEMPTS:
                logging.getLogger("dominoes_training").warning(
                    "A worker process died %s. Another takes over its job.", cause
                )
        raise WorkerDied(
            f"A worker process died at the same job {ATTEMPTS} times, lastly {cause}. An agent may "
            "have crashed it, or the memory may have run out."
        )

    def _process(self) -> _Process:
        with self._changing:
            if self._ended:
                raise CancelledError
            if getattr(self._own, "process", None) not in self._living:
                self._own.process = _Process()
                self._living.add(self._own.process)
        process: _Process = self._own.process
        return process

    def _bury(self, process: _Process) -> str:
        """Say how it died, or raise if another would do no better."""
        with self._changing:
            if self._ended:
                raise CancelledError
            self._living.remove(process)
            status = process.close() or 0
        if status < 0:
            return f"of signal {-status} ({signal.strsignal(-status)})"
        if not process.ready:
            raise InputError(
                "A worker process stopped as it began, which is when it imports the main script. "
                "That must be a file, and start workers only under `if __name__ == '__main__':`."
            )
        return f"with exit status {status}"


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_seldom()
    os.dup2(2, 1)  # whatever an agent prints must stay out of the results
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        pipe.send_bytes(b"ready")
        while True:
            pipe.send_bytes(_answer(pipe.recv_bytes()))


def _answer(call: bytes) -> bytes:
    """The result and the error, one of which is None. `SystemExit` too is the caller's to hear."""
    try:
        return pickle.dumps((pickle.loads(call)(), None))
    except BaseException as error:
        try:
            copy = pickle.loads(pickle.dumps(error))
        except Exception:  # it holds a lock, say, or its class takes other arguments
            plain = isinstance(error, InputError)
            copy = (
                InputError(str(error))
                if plain
                else RuntimeError(f"{type(error).__name__}: {error}")
            )
        copy.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return pickle.dumps((None, copy))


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
