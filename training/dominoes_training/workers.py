"""Running jobs on the calling thread, on more threads or processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import lru_cache, partial
from importlib.metadata import version
from itertools import islice
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, TypeVar

from dominoes_agents import Agent, stopping
from dominoes_env import InputError
from dominoes_env.checks.errors import brief, require_extra
from dominoes_env.checks.values import count
from dominoes_training.collector import collect_seldom
from dominoes_training.output import printable

MAX_WORKERS = 1024
CHECK_SECONDS = 0.5
ATTEMPTS = 3  # at a job whose process dies; a Dask cluster makes about as many
CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60
J = TypeVar("J")
T = TypeVar("T")
_log = logging.getLogger("dominoes_training")
_one_at_a_time = threading.Lock()


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the work, and `result` holds what was finished.

    The arena calls that result `report`, `review` calls it `review`, and `solve` `solution`.
    """

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = self.report = self.review = self.solution = result


@contextmanager
def keeping(so_far: Callable[[], object]) -> Iterator[None]:
    """If Ctrl-C or an error ends the block, give it `so_far()` as its `report`.

    Ctrl-C becomes `Interrupted`. `so_far` returns the finished results, or None if there are none.
    """
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted(so_far()) from None
    except Exception as error:
        vars(error)["report"] = so_far()
        raise


class WorkerDied(InputError):
    """One job ended several workers in turn. Other jobs are not affected."""


class Workers(NamedTuple):
    """An executor, with the means to send it agents and to run jobs on it.

    Attributes:
        slots: Returns how many jobs can run at once.
        share: Turns bytes into an argument that is cheap to pass to many jobs. It is None if the
            jobs run in this process.
        check: Is called now and then during a wait, and raises if the wait would never end.
        crashes: The errors that the executor raises in place of `WorkerDied`.
        client: Tells this use of a cluster from earlier ones, whose agents must not play again.
    """

    executor: Executor
    slots: Callable[[], int]
    share: Callable[[bytes], Any] | None = None
    check: Callable[[], object] = lambda: None
    crashes: tuple[type[Exception], ...] = ()
    client: str = ""

    def send(self, agent: Agent) -> Any:
        """Return what stands for `agent` in any number of calls to `submit`."""
        return self.share(_pack(agent)) if self.share else agent

    def submit(self, call: Callable[..., T], *sent: Any) -> Future[T]:
        """Start `call` on a worker, with the agents that were `sent` as its arguments."""
        job = partial(_call_with_agents, call, self.client) if self.share else call
        return self.executor.submit(job, *sent)

    def run(
        self,
        jobs: Iterable[J],
        start: Callable[[J], Future[T]],
        *,
        in_order: bool = False,
        per_slot: int = 1,
        if_dead: Callable[[WorkerDied], T] | None = None,
    ) -> Iterator[tuple[J, T]]:
        """Start jobs as workers become free, and yield each job with its result.

        Args:
            jobs: They are read only as they are needed. If this is a deque, jobs are taken from its
                left, and the caller may add more between results.
            start: Passes one job to `submit`.
            in_order: Yield in the order of the jobs. By default they come as they finish.
            per_slot: How many jobs to hand out for each of several slots, so that none is idle.
            if_dead: Makes the result of a job that crashed its workers. By default that raises.
        """
        running: dict[Future[T], J] = {}
        source = jobs if isinstance(jobs, deque) else iter(jobs)
        while True:
            slots = self.slots()
            free = max((per_slot * slots if slots > 1 else 1) - len(running), 0)
            if isinstance(source, deque):
                taken = [source.popleft() for _ in range(min(free, len(source)))]
            else:
                taken = list(islice(source, free))
            running.update((start(job), job) for job in taken)
            if not running:
                return
            for future in self._finished(list(running)[: 1 if in_order else None]):
                try:
                    result = self.result(future)
                except WorkerDied as error:
                    if if_dead is None:
                        raise
                    result = if_dead(error)
                yield running.pop(future), result

    def result(self, future: Future[T]) -> T:
        """Wait for one call, and return its result."""
        self._finished([future])
        try:
            return future.result()
        except self.crashes:
            raise WorkerDied("One job crashed several workers in turn; see their logs.") from None

    def _finished(self, futures: Iterable[Future[T]]) -> set[Future[T]]:
        """Wait until at least one of `futures` is done, and return those that are."""
        while not (done := wait(futures, CHECK_SECONDS, FIRST_COMPLETED).done):
            self.check()
        return done


def _pack(agent: Agent) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps((agent, agent.digest)))
    except Exception as error:
        raise InputError(
            f"{printable(agent.name)} cannot be sent to other processes ({error}). "
            "Name it as module:attribute, or use one worker."
        ) from error


def _unpack(packed: bytes) -> Agent:
    sent: tuple[Agent, str | None] = pickle.loads(packed)
    agent, digest = sent
    if agent.digest != digest:
        raise InputError(f"A worker has another version of {printable(agent.name)}. Update it.")
    return agent


@lru_cache(maxsize=2)
def _unpacker(client: str) -> Callable[[bytes], Agent]:
    """Return a function that unpacks each of one client's agents only once."""
    return lru_cache(maxsize=64)(_unpack)


def _call_with_agents(call: Callable[..., T], client: str, *packed: bytes) -> T:
    """Unpack agents on a worker and pass them to `call`, alone if they are not thread-safe."""
    agents = list(map(_unpacker(client), packed))
    with nullcontext() if all(agent.about.thread_safe for agent in agents) else _one_at_a_time:
        return call(*agents)


def worker_count(workers: object, scheduler: object) -> int:
    """Check the options `workers` and `scheduler`, and return `workers` as a number."""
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


@contextmanager
def open_workers(
    number: int, scheduler: str | None, *, threads_will_do: bool, needs: str
) -> Iterator[Workers]:
    """Start `number` workers, or connect to a cluster. Leaving the context ends all jobs.

    Local workers are threads if `threads_will_do`, and else processes. A cluster's workers must be
    able to import the module `needs`.
    """
    if scheduler is not None:
        with _cluster(scheduler, needs) as workers:
            yield workers
    elif number == 1:
        yield Workers(_ThisThread(), lambda: 1)
    elif threads_will_do:
        stop = threading.Event()
        threads = ThreadPoolExecutor(number, initializer=stopping.stop_on, initargs=(stop,))
        try:
            yield Workers(threads, lambda: number)
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)
    else:
        with closing(_Processes(number)) as processes:
            yield Workers(processes, lambda: number, bytes)


class _ThisThread(Executor):
    """An executor that makes each call at once, on the calling thread."""

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(function(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class _Process:
    """A worker process, which answers pickled calls one at a time."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        try:
            self._pipe, theirs = context.Pipe()
            with theirs:
                self._process = context.Process(target=_serve, args=[theirs])
                self._process.start()
        except OSError as error:
            raise InputError(f"A worker cannot be started ({error}). Ask for fewer.") from None
        self.ready = False  # whether it has finished starting up

    def ask(self, call: bytes) -> bytes | None:
        """Send a pickled call and return the answer, or None if the process has died."""
        try:
            self.ready = self.ready or self._receive() == b"ready"
            self._pipe.send_bytes(call)
            return self._receive()
        except (EOFError, OSError):
            return None

    def _receive(self) -> bytes:
        while not self._pipe.poll(CHECK_SECONDS):
            if not self._process.is_alive():  # a child that it started may keep the pipe open
                raise EOFError
        return self._pipe.recv_bytes()

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> int | None:
        """Wait for the process to end, and return its exit status, or minus the signal's number."""
        self._pipe.close()
        self._process.join(CHECK_SECONDS * 10)  # time for Python to print why it stops
        self._process.kill()
        self._process.join()
        return self._process.exitcode


class _Processes(ThreadPoolExecutor):
    """An executor whose threads each pass calls to their own process, which can be ended mid-call.

    In the standard library's pool and in loky's, one dead worker fails every call, and Windows
    allows at most 61 workers. This one has neither limit.
    """

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self._own, self._changing = threading.local(), threading.Lock()
        self._living: set[_Process] = set()
        self._ended = False

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._call, partial(function, *args, **kwargs))

    def close(self) -> None:
        """End every process, even in the middle of a call."""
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
            cause = self._remove_dead(process)
            if attempt < ATTEMPTS:
                _log.warning("A worker process died %s. Another takes over its job.", cause)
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

    def _remove_dead(self, process: _Process) -> str:
        """Remove a dead process and say how it died. Raise if a new one would fail as well."""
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
    """Answer calls in a worker process, until the pipe closes or the parent ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_seldom()
    os.dup2(2, 1)  # whatever an agent prints must stay out of the results
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        pipe.send_bytes(b"ready")
        while True:
            pipe.send_bytes(_answer(pipe.recv_bytes()))


def _answer(call: bytes) -> bytes:
    """Make a pickled call, and return (result, error) pickled. `SystemExit` counts as an error."""
    try:
        return pickle.dumps((pickle.loads(call)(), None))
    except BaseException as error:
        try:
            copy = pickle.loads(pickle.dumps(error))
        except Exception:  # it holds a lock, say, or its class takes other arguments
            copy = RuntimeError(f"{type(error).__name__}: {error}")
            if isinstance(error, InputError):
                copy = InputError(str(error))
        copy.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return pickle.dumps((None, copy))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _cluster(address: str, needs: str) -> Iterator[Workers]:
    require_extra("cluster", "Working on a cluster", "distributed")
    from distributed import Client, KilledWorker
    from distributed.comm.core import CommClosedError

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {brief(address)}: {error}") from None
    with client:
        try:
            watch = _ClusterWatch(client, address, needs)
            while not watch.count_workers():
                time.sleep(0.2)
            yield Workers(
                client.get_executor(pure=False),
                lambda: max(watch.count_workers(), 1),
                # A task, not scattered data: the scheduler can send it again if a worker is lost.
                lambda data: client.submit(bytes, data),
                watch.count_workers,
                (KilledWorker,),
                client.id,
            )
        except (CancelledError, ConnectionError, CommClosedError, TimeoutError):
            raise InputError(
                f"The scheduler at {address} dropped the jobs or was lost; see its log."
            ) from None


class _ClusterWatch:
    """Checks a cluster's workers as they join, and gives up if it is too long without one."""

    def __init__(self, client: Any, address: str, needs: str) -> None:
        def installed() -> str:
            """Describe a worker's install. As a local function it runs without this package."""
            import importlib.metadata

            try:
                importlib.import_module(needs)
                return f"has dominoes-env {importlib.metadata.version('dominoes-env')}"
            except Exception as error:
                return f"cannot import dominoes-env with all that this needs ({error})"

        self._client, self._address, self._installed = client, address, installed
        self._checked: set[str] = set()
        self._empty_since: float | None = None

    def count_workers(self) -> int:
        """Check any new workers, and return how many threads all the workers have."""
        if self._client.status != "running":
            raise ConnectionError
        try:
            threads: dict[str, int] = self._client.nthreads()
        except (OSError, AttributeError) as error:  # AttributeError if it was lost just now
            raise ConnectionError from error
        if new := sorted(threads.keys() - self._checked):
            self._checked.update(new)
            answers = self._client.run(self._installed, workers=new, on_error="ignore")
            for worker, answer in answers.items():
                if answer != f"has dominoes-env {(release := version('dominoes-env'))}":
                    raise InputError(f"The worker {worker} {answer}. Install {release} there.")
        if threads:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            _log.warning(
                "The scheduler at %s has no worker. Waiting %d seconds for one.",
                self._address,
                NO_WORKER_SECONDS,
            )
        elif time.monotonic() - self._empty_since > NO_WORKER_SECONDS:
            raise InputError(
                f"The scheduler at {self._address} had no worker for {NO_WORKER_SECONDS} seconds. "
                "Start one with `dask worker`."
            )
        return sum(threads.values())
